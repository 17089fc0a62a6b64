"""Chains of any order, and multiclass problems, under any of the four objectives."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from .._native.corpus import Corpus
from .._native.objective import Objective
from .._native.objective_cuts import Bundle, Piece, ready
from .._native.objective_sets import ObjectiveSets
from .._native.stop import Stop
from ..data.corpus import labelled_corpus, unlabelled_corpus
from ..data.dataset import Dataset, Flags, Reals
from ..features.templates import feature_roles
from ..models.weights import Weights
from ..system.resources import ordered_map
from .formulation import Formulation
from .planes import PlanesByWeights
from .problem import CuttingPlanes, WorkingSets
from .table_problem import TableProblem

_PIECE_TOKENS = 4096  # sums are formed piece by piece, so that threads cannot reorder them

Cut = list[Piece]


def _with_only(data: Dataset, features: Flags) -> Dataset:
    """Return the data without the sparse features that are not flagged."""
    kept = features[data.ids]
    return replace(
        data,
        starts=np.append(0, np.cumsum(kept))[data.starts],
        ids=data.ids[kept],
        values=None if data.values is None else data.values[kept],
    )


def _piece_spans(data: Dataset) -> list[tuple[int, int]]:
    """Split the examples into runs of about the same number of tokens."""
    firsts = np.searchsorted(data.bounds, np.arange(0, data.n_tokens, _PIECE_TOKENS))
    edges = np.unique(np.append(firsts, len(data)))
    return list(pairwise(edges.tolist()))


class GeneralChainProblem(TableProblem):
    """Its weights are a HighOrderTable, or a plain Table where the chain is of first order."""

    def __init__(
        self,
        formulation: Formulation,
        data: Dataset,
        w0: Weights,
        loss_scale: float,
        threads: int,
        allowed: Flags | None = None,
        losses: Reals | None = None,
    ) -> None:
        super().__init__(data, w0, loss_scale, threads, allowed, losses)
        self._zeros = w0.scaled(0)
        self._spans = _piece_spans(data)

        # A template's lines say which features weigh labels, and which weigh pairs of them.
        corpus: Corpus = self._corpus
        paired: Corpus = self._corpus
        if roles := feature_roles(data.schema.template, data.features):
            # The copies that augmenting makes of a feature follow the features themselves.
            by_label, by_pair = (np.resize(flags, w0.n_features) for flags in roles)
            single = _with_only(data, by_label)
            corpus = labelled_corpus(single, self._w0, loss_scale, allowed, losses)
            if not formulation.every_feature:
                paired = unlabelled_corpus(_with_only(data, by_pair), self._w0)
        self._objective = Objective(corpus, paired, formulation.rescales_slack, formulation.squared)

        # A cut has the transitions of each order, and its scale can be an example's whole slack.
        worst_loss = self._loss * corpus.longest
        largest_scale = max(1.0, worst_loss / formulation.margin(worst_loss or 1))
        self._cut_size *= (1 + formulation.order) * largest_scale

    def risk(self, weights: Any, stop: Stop) -> float:
        _, risk = self.most_violated(weights, stop)
        return risk

    def most_violated(self, weights: Any, stop: Stop) -> tuple[Cut, float]:
        def piece_of(span: tuple[int, int]) -> Piece:
            return Piece(self._objective, weights, self._shares, *span, stop)

        pieces = list(ordered_map(piece_of, self._spans, self._threads))
        return pieces, sum(piece.risk for piece in pieces)

    def combine(self, cuts: Sequence[Cut], amounts: Reals, with_w0: bool, stop: Stop) -> Any:
        start = self._w0 if with_w0 else self._zeros.table()
        table = start.copy(64 * start.n_features)
        for bundle in self._bundles(table, cuts, stop):
            bundle.add_to_table(amounts)
        return ready(table)

    def products(self, weights: Any, cuts: Sequence[Cut], stop: Stop) -> Reals:
        bundles = self._bundles(weights, cuts, stop)
        return sum(ordered_map(Bundle.products, bundles, self._threads), np.zeros(len(cuts)))

    def cutting_planes(self) -> CuttingPlanes:
        return PlanesByWeights(self)

    def working_sets(self, c: float, seed: int, stop: Stop) -> WorkingSets:
        return ObjectiveSets(self._objective, self._w0, c * self._shares, seed, stop)

    def _bundles(self, table: Any, cuts: Sequence[Cut], stop: Stop) -> list[Bundle]:
        """Group the cuts' pieces by their run of examples."""
        return [Bundle(table, pieces, stop) for pieces in zip(*cuts, strict=True)]
