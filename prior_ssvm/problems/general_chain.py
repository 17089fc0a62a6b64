"""Chains of any order, and multiclass problems, under any of the four objectives."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .._native.objective_cuts import Bundle, Piece, ready
from .._native.objective_sets import ObjectiveSets
from .._native.separation import Objective
from .._native.stop import Stop
from ..data.corpus import labelled_corpus, unlabelled_corpus
from ..data.dataset import Dataset, Flags, Reals
from ..features.templates import feature_roles
from ..models.weights import Weights
from ..system.resources import ordered_map
from .formulation import Formulation
from .planes import PlanesByWeights
from .problem import CuttingPlanes
from .table_problem import TableProblem

_PIECE_TOKENS = 4096  # sums are formed piece by piece, so that threads cannot reorder them


class PiecewiseCut(NamedTuple):
    pieces: list[Piece]
    loss: float


def _only(data: Dataset, features: Flags) -> Dataset:
    kept = features[data.ids]
    return replace(
        data,
        starts=np.append(0, np.cumsum(kept))[data.starts],
        ids=data.ids[kept],
        values=None if data.values is None else data.values[kept],
    )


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
        corpus = paired = self._corpus
        if roles := feature_roles(data.schema.template, data.features):
            # The copies that augmenting makes of a feature follow the features themselves.
            by_label, by_pair = (np.resize(flags, w0.n_features) for flags in roles)
            single = _only(data, by_label)
            corpus = labelled_corpus(single, self._w0, loss_scale, allowed, losses)
            if not formulation.every_feature:
                paired = unlabelled_corpus(_only(data, by_pair), self._w0)
        self._objective = Objective(corpus, paired, formulation.rescales_slack, formulation.squared)
        firsts = np.searchsorted(data.bounds, np.arange(0, data.n_tokens, _PIECE_TOKENS))
        self._spans = list(pairwise(np.unique(np.append(firsts, len(data))).tolist()))
        # What a cut's scale can add to its size, up to the slack of an example.
        worst = loss_scale * (1 if losses is None else float(losses.max())) * corpus.longest
        self._cut_size *= (1 + formulation.order) * max(1.0, worst / formulation.margin(worst or 1))
        self._zeros = w0.scaled(0)

    def risk(self, weights: Any, stop: Stop) -> float:
        return self.most_violated(weights, stop)[1]

    def most_violated(self, weights: Any, stop: Stop) -> tuple[PiecewiseCut, float]:
        def piece(span: tuple[int, int]) -> Piece:
            return Piece(self._objective, weights, self._shares, *span, stop)

        pieces = list(ordered_map(piece, self._spans, self._threads))
        return PiecewiseCut(pieces, sum(p.loss for p in pieces)), sum(p.risk for p in pieces)

    def _bundles(self, table: Any, cuts: Sequence[PiecewiseCut], stop: Stop) -> list[Bundle]:
        by_span = zip(*(cut.pieces for cut in cuts), strict=True)
        return [Bundle(table, pieces, stop) for pieces in by_span]

    def combine(self, cuts: Sequence, amounts: Reals, with_w0: bool, stop: Stop) -> Any:
        start = self._w0 if with_w0 else self._zeros.table()
        table = start.copy(64 * start.n_features)
        for bundle in self._bundles(table, cuts, stop):
            bundle.add_to_table(amounts)
        return ready(table)

    def products(self, weights: Any, cuts: Sequence, stop: Stop) -> Reals:
        bundles = self._bundles(weights, cuts, stop)
        return sum(ordered_map(Bundle.products, bundles, self._threads), np.zeros(len(cuts)))

    def cutting_planes(self) -> CuttingPlanes:
        return PlanesByWeights(self)

    def working_sets(self, c: float, seed: int, stop: Stop) -> Any:
        return ObjectiveSets(self._objective, self._w0, c * self._shares, seed, stop)
