"""Sets of nested spans. csrc/nested defines Ψ.

The loss counts each false span once, and each span that is missed twice.
"""

from dataclasses import replace

import numpy as np

from .._native.nested import NestedSearch
from .._native.table import Table
from ..data.dataset import Dataset, Flags, Reals
from ..data.structures.nested import NESTED, OUTSIDE, columns_of, spans_of
from ..models import nested
from ..models.constraints import Limits
from ..models.weights import Weights
from .parts import PartsProblem


class NestedProblem(PartsProblem):
    def __init__(
        self,
        data: Dataset,
        w0: Weights,
        loss_scale: float,
        threads: int,
        allowed: Flags | None = None,
        losses: Reals | None = None,
        limits: Limits | None = None,
    ) -> None:
        """The types of the labels in `allowed` are not marked, so mistakes in them cost nothing.

        `losses[gold, O]` multiplies the cost of missing a span. There are no limits to keep to.
        """
        untagged = replace(data, targets=np.zeros(data.n_tokens, np.int32), unknown=None)
        super().__init__(untagged, w0, loss_scale, threads)
        self._labels = data.labels

        spans = spans_of(data.gold, data.labels)
        spans[:, -1] = spans[:, -1] > 0  # every depth below the first has the same columns
        self._gold = spans[np.argsort(spans[:, 1], kind="stable")]

        first_labels = columns_of(data.labels)[:, 0]
        self._false_costs = np.full(len(first_labels), loss_scale, float)
        if allowed is not None:
            self._false_costs[allowed[first_labels]] = 0
        self._miss_costs = NESTED.miss_factor * self._false_costs
        if losses is not None:
            self._miss_costs *= losses[first_labels, data.labels.index(OUTSIDE)]

    def search(self, weights: Table) -> NestedSearch:
        search = nested.search(weights, self._corpus, self._labels)
        search.set_gold(self._gold, self._false_costs, self._miss_costs)
        return search

    def zeros(self) -> Table:
        return Table(self._w0.n_features, self._w0.n_labels, False)


PROBLEM = NestedProblem
