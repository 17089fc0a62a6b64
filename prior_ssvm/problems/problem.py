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


class Cut(Protocol):
    """One labelling of every example: a = (1/n) Σ cost_i δΨ_i."""

    @property
    def loss(self) -> float: ...


class WorkingSets(Protocol):
    """The n-slack dual: each example's labellings with their α, and the w that they give."""

    @property
    def table(self) -> Any:
        """w = w0 + Σ α δΨ. Just after weights(), α may be the one that it used."""

    @property
    def gain(self) -> float:
        """The rise of the dual in the last sweep or polish."""

    @property
    def work(self) -> int:
        """Its cost, in any unit that does not depend on the clock."""

    def sweep(self, negligible: float) -> float:
        """Decode and step every example. Returns the sum of the gaps met on the way.

        Gaps that add up to less than negligible may be left alone.
        """

    def polish(self) -> float:
        """Step within the working sets, without decoding."""

    def restart_average(self) -> None: ...

    def weights(self, averaged: bool) -> Any:
        """New weights, from α or from its mean since restart_average."""

    def weighted_loss(self) -> float:
        """Σ α L, for the same α as table."""

    def n_support_vectors(self) -> int: ...

    def rescale(self, factor: float) -> None:
        """Multiply C, and keep α feasible."""


class Problem(Protocol):
    w0_norm: float  # ‖w0‖²

    def risk(self, weights: Any, stop: Stop) -> float:
        """(1/n) Σ cost_i max_y [L − w·δΨ], by an exact pass."""

    def most_violated(self, weights: Any, stop: Stop) -> tuple[Cut, float]:
        """The cut that attains the risk, and the risk."""

    def combine(self, cuts: Sequence[Any], amounts: Reals, with_w0: bool, stop: Stop) -> Any:
        """Σ amount × a, plus w0 if asked."""

    def products(self, weights: Any, cuts: Sequence[Any], stop: Stop) -> Reals:
        """w·a for each cut."""

    def offset(self, weights: Any) -> Offset: ...

    def round_weights(self, weights: Any, c: float, allowance: float) -> None:
        """Round weights for saving, moving the primal by at most the allowance."""

    def working_sets(self, c: float, seed: int, stop: Stop) -> WorkingSets: ...
