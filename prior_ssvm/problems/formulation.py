"""Which structural SVM to solve: how far back a chain looks, and how errors bound its slack.

With L a labelling's loss and m the gold labels' margin over it, an example's slack ξ is the
largest, over labellings, of

    L − m          margin rescaling            √L − m         with squared slack
    L (1 − m)      slack rescaling             √L (1 − m)     with squared slack

and the objective has ξ or ξ². These are SVM-struct's four.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ..data.dataset import Dataset, Reals
from ..models.decoders import check_trellis
from ..models.weights import History, Weights, check_size


@dataclass(frozen=True)
class Formulation:
    order: int = 1  # of the transitions, if there are any
    pairs: bool = False  # whether features weigh pairs of labels
    every_feature: bool = False  # all of them, or else those of the template's B lines
    rescales_slack: bool = False
    squared: bool = False
    label_losses: Callable[[Sequence[str]], Reals] | None = None  # [gold, other], for some labels

    @property
    def is_higher_order(self) -> bool:
        return self.order > 1 or self.pairs

    @property
    def is_plain(self) -> bool:
        return not (self.is_higher_order or self.rescales_slack or self.squared)

    def margin(self, loss: float) -> float:
        """Return the margin that the weights are to keep over a labelling with this loss."""
        if self.rescales_slack:
            return 1.0
        return math.sqrt(loss) if self.squared else loss

    def c_factor(self, loss: float) -> float:
        """Return the factor by which C must grow to weigh a mistake as margin rescaling does."""
        return (self.margin(loss) / loss) ** 2

    def losses(self, labels: Sequence[str], factors: Reals | None) -> Reals | None:
        """Return the losses [gold, other] of these labels times the factors, or None for all 1."""
        if self.label_losses is None:
            return factors
        return self.label_losses(labels) * (1 if factors is None else factors)

    def lifted(self, w0: Weights, data: Dataset) -> Weights:
        """Return w0 with zeros for the weights of higher orders that it lacks."""
        if not self.is_higher_order:
            return w0

        check_size(w0.n_labels, self.order, data.path)
        longest = int((data.bounds[1:] - data.bounds[:-1]).max(initial=0))
        check_trellis(longest, w0.n_labels, max(self.order, 2), data.path)

        zeros = History.zeros(
            w0.n_features, w0.n_labels, self.order, self.pairs, self.every_feature
        )
        return replace(w0, history=zeros.plus(w0.history))
