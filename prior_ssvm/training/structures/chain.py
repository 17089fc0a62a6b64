"""How a tagger is trained."""

from collections.abc import Sequence

import numpy as np

from ...data.dataset import Dataset, Reals
from ...models.linear import LinearModel
from .rules import Rules


class ChainRules(Rules):
    c_multiples = (1, 0.3, 3)  # the score is nearly flat around the usual C, and fits are dear
    c_without_prior = 1
    ladder = ((0.3, 0.15), (1, 0.15), (1, 0.0))
    ladder_for_new_labels = ((0.3, 0.0), (1, 0.0))

    def strata(self, data: Dataset) -> None:
        """Keep neighbours together, so that one document's names do not sit on both sides."""

    def disputes(
        self, model: LinearModel, data: Dataset, complete_types: Sequence[str]
    ) -> tuple[np.ndarray, Reals]:
        """Compare the best path with the given one, which may break its scheme."""
        from ...inference.paths import FREE, best_paths

        pins = np.where(data.is_known, data.gold, FREE)
        best = best_paths(model, data)
        given = best_paths(model, data, constrain=False, pins=pins)
        labels = np.where(data.is_known, best.labels[:, 0], data.gold)
        return labels, (best.scores - given.scores)[:, 0]


RULES = ChainRules()
