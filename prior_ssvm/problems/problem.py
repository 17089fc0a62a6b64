"""What the solvers see of a structure and its data.

    P(w) = ½‖w − w0‖² + (C/n) Σ_i cost_i max_y [ L(y_i, y) − w·δΨ_i(y) ]

Weights and cuts are the structure's own objects; solvers only hand them back.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from .._native.stop import Stop
from ..data.dataset import Reals


class Offset(NamedTuple):
    """How w lies from w0."""

    distance: float  # ‖w − w0‖²
    drift: float  # w0·(w − w0)


class CuttingPlanes(Protocol):
    """What the 1-slack solver needs.

    A cut is one labelling of every example, and stands for a = (1/n) Σ cost_i δΨ_i.
    Some cuts with their amounts stand for w = w0 + Σ amount × a.
    """

    def most_violated(self, cuts: Sequence[Any], amounts: Reals, stop: Stop) -> tuple[Any, float]:
        """Return the cut that attains the risk at w, and that risk."""

    def products(self, cut: Any, cuts: Sequence[Any], stop: Stop) -> Reals:
        """Return the product of one cut with each of the others."""

    def weights(self, cuts: Sequence[Any], amounts: Reals, stop: Stop) -> Any:
        """Return w as new weights."""


class WorkingSets(Protocol):
    """The n-slack dual: each example's labellings with their α, and the w that they give."""

    @property
    def table(self) -> Any:
        """The weights w0 + Σ α δΨ. Just after `weights`, α may be the one that it used."""

    @property
    def gain(self) -> float:
        """The rise of the dual in the last sweep or polish."""

    @property
    def work(self) -> int:
        """The cost of the last sweep or polish, in any unit that does not depend on the clock."""

    def sweep(self, negligible: float) -> float:
        """Decode and step every example, and return the sum of the gaps met on the way.

        Gaps that add up to less than `negligible` may be left alone.
        """

    def polish(self) -> float:
        """Step within the working sets without decoding, and return the gaps met."""

    def restart_average(self) -> None:
        """Begin a new mean of α."""

    def weights(self, averaged: bool) -> Any:
        """Return new weights, from α or from its mean since `restart_average`."""

    def weighted_loss(self) -> float:
        """Return Σ α L, for the same α as `table`."""

    def n_support_vectors(self) -> int:
        """Count the labellings whose α is above zero."""

    def rescale(self, factor: float) -> None:
        """Multiply C, and keep α feasible."""


class Problem(Protocol):
    """What the certificate needs, and the way to what each solver needs."""

    w0_norm: float  # ‖w0‖²

    def risk(self, weights: Any, stop: Stop) -> float:
        """Return (1/n) Σ cost_i max_y [L − w·δΨ], by an exact pass."""

    def offset(self, weights: Any) -> Offset:
        """Measure how the weights lie from w0."""

    def round_weights(self, weights: Any, c: float, allowance: float) -> None:
        """Round the weights for saving, moving the primal by at most the allowance."""

    def cutting_planes(self) -> CuttingPlanes:
        """Prepare for the 1-slack solver."""

    def working_sets(self, c: float, seed: int, stop: Stop) -> WorkingSets:
        """Prepare for the n-slack solver, with every α at zero."""
