"""Sets of nested spans. csrc/nested defines Ψ.

The loss counts each false span once, and each span that is missed twice.
"""

from dataclasses import replace

import numpy as np

from .._native.nested import NestedSearch
from .._native.table import Table
from ..data.corpus import unlabelled_corpus
from ..data.dataset import Dataset, Flags, Ids
from ..data.structures.nested import NESTED, columns_of, layers_of, spans_of, with_depths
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
        limits: Limits | None = None,
    ) -> None:
        """The types of the labels in `allowed` are not marked, so mistakes in them cost nothing.

        There are no limits to keep to.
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

    def search(self, weights: Table) -> NestedSearch:
        search = nested.search(weights, self._corpus, self._labels)
        search.set_gold(self._gold, self._false_costs, self._miss_costs)
        return search

    def zeros(self) -> Table:
        return Table(self._w0.n_features, self._w0.n_labels, False)


def imputed(data: Dataset, weights: Table, allowed: Flags, limits: Limits | None) -> Ids:
    """Return the targets with the spans of open types that the weights find, where those fit in."""
    assert data.unknown is not None
    is_open = allowed[columns_of(data.labels)[:, 0]]
    found, _ = nested.best_spans(weights, unlabelled_corpus(data, weights), data.labels)
    gold = spans_of(data.gold, data.labels)
    has_unknown = np.logical_or.reduceat(data.unknown, data.bounds[:-1])

    added = []
    for first, last, k, _ in found[is_open[found[:, 2]]].tolist():
        example = data.bounds.searchsorted(first, "right") - 1
        own = gold[slice(*gold[:, 0].searchsorted(data.bounds[example : example + 2]))]
        overlaps = (own[:, 0] <= last) & (first <= own[:, 1])
        covers = (own[:, 0] <= first) & (last <= own[:, 1])
        is_covered = (first <= own[:, 0]) & (own[:, 1] <= last)
        if has_unknown[example] and not (overlaps & (covers == is_covered)).any():
            added.append((first, last, k, 0))

    spans = np.vstack([gold, np.array(added, np.int32).reshape(-1, 4)])
    return layers_of(with_depths(*spans[:, :3].T), data.labels, data.n_tokens)


PROBLEM = NestedProblem
