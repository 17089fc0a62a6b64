"""The paper's method: regularise toward the source weights.

    w0 = table × mixture

The table has the priors' columns side by side. The mixture brings them to the target's labels,
with each prior's share, the seeds of new labels and the scale. Training touches only the rows of
the target's features; the others rejoin at the end.
"""

from dataclasses import replace
from functools import cache, cached_property, reduce

import numpy as np

from .._native.names import Names
from ..data.dataset import Dataset, Reals, label_order
from ..features.standardisation import Standardisation
from ..models.linear import LinearModel
from ..models.seeded import SeededWeights, distinct
from ..models.statistics import column, statistics_of
from ..models.weights import Mixture, Weights
from ..problems.scaling import Scaling
from ..system.errors import OptionError
from .alignment import plain_mixture, seeded_mixture
from .learnt_seeds import MOST_COLUMNS, ScoreFeatures, score_names
from .priors import fitted_shares
from .stiffness import recorded_counts, source_counts
from .target_only import Ingredients, TargetOnly, Variant

_LEAST_SAVING = 50_000  # weights, for which the short form is worth its two sections


def _tables(prior: LinearModel) -> list[tuple[tuple[str, ...], Weights, Weights]]:
    """(columns, table, mixture), whose products add up to the prior's weights."""
    same, seeded = Weights.identity(len(prior.labels)), prior.short_form()
    if seeded is None:
        return [(prior.labels, prior.weights, same)]
    return [(seeded.columns, seeded.table, seeded.mixture), (prior.labels, seeded.change, same)]


class Prior(TargetOnly):
    def __init__(self, target: Dataset, ingredients: Ingredients) -> None:
        priors = self._priors = ingredients.priors
        known = self._known = priors[0].labels
        if len(priors) > 1:
            known = self._known = label_order(list({x for prior in priors for x in prior.labels}))
        labels = known
        if not set(target.labels) <= set(known):
            labels = label_order(list({*known, *target.labels}))
        n_columns = sum(table.n_labels for prior in priors for _, table, _ in _tables(prior))
        self.can_learn_seeds = n_columns <= MOST_COLUMNS and not ingredients.formulation.looks_back
        target = replace(target, features=target.features.copy())
        names = Names(score_names(n_columns * self.can_learn_seeds))
        score_ids = target.features.ids_of(names, True)
        super().__init__(target.labelled_by(labels), ingredients)
        if self._scheme is None and labels == known:
            self._scheme = priors[0].scheme
        self._exceptions = frozenset().union(
            *(prior.constraints.exceptions for prior in priors if prior.constraints)
        )
        self._rows = [prior.features.ids_of(target.features) for prior in priors]
        self._plain = plain_mixture(known, labels)
        self._shared = self._table(self._rows)
        self._blend = cache(self._blended)
        self._scores = ScoreFeatures(self.target, self._shared, score_ids)

    def _table(self, rows: list[np.ndarray]) -> Weights:
        """For these rows of each prior."""
        pairs = zip(self._priors, rows, strict=True)
        return reduce(Weights.beside, (t.rows(r) for p, r in pairs for _, t, _ in _tables(p)))

    def _blended(self, shares: tuple[float, ...]) -> Weights:
        """From the table's columns to the priors' labels, with the blend's transitions."""
        parts, k = [], len(self._known)
        edges = np.zeros((k, k)) if self._transitions else None
        for prior, share in zip(self._priors, shares, strict=True):
            factor = share * self._loss_scale / prior.loss_scale
            moved = plain_mixture(prior.labels, self._known)
            parts += [
                m.times(moved.as_rows(len(prior.labels))).scaled(factor)
                for _, _, m in _tables(prior)
            ]
            if edges is not None and prior.weights.transitions is not None:
                edges[np.ix_(moved.new, moved.new)] += factor * prior.weights.transitions
        return replace(reduce(Weights.followed_by, parts), transitions=edges)

    def _with_history(
        self, weights: Weights, rows: list[np.ndarray], shares: tuple[float, ...], mixture: Mixture
    ) -> Weights:
        """With the blend of the priors' higher orders, for these rows of each."""
        total = None
        for prior, at, share in zip(self._priors, rows, shares, strict=True):
            if history := prior.weights.history:
                history = history.rows(at).scaled(share * self._loss_scale / prior.loss_scale)
                history = history.mixed(plain_mixture(prior.labels, self._known), len(prior.labels))
                total = history.plus(total)
        return replace(weights, history=total and total.mixed(mixture, len(self._known)))

    def _source(self, shares: tuple[float, ...]) -> LinearModel:
        """The blend of the priors, on the target's features."""
        blend, same = self._blend(shares), plain_mixture(self._known, self._known)
        weights = replace(self._shared.times(blend), transitions=blend.transitions)
        return LinearModel(
            schema=self.target.schema,
            labels=self._known,
            features=self.target.features,
            weights=self._with_history(weights, self._rows, shares, same),
            loss_scale=self._loss_scale,
        )

    def _shares(self, data: Dataset, variant: Variant) -> tuple[float, ...]:
        if variant.prior_weights or len(self._priors) == 1:
            return variant.prior_weights or (1.0,)
        gold = np.full(len(data.labels), -1)
        gold[self._plain.new] = self._plain.old
        gold = gold[data.gold]
        used = gold >= 0 if data.unknown is None else (gold >= 0) & ~data.unknown
        alone = [tuple(row) for row in np.eye(len(self._priors)).tolist()]
        if not used.any():
            return (round(1 / len(alone), 2),) * len(alone)
        return fitted_shares([self._source(one).scores(data)[used] for one in alone], gold[used])

    def _seeds(self, data: Dataset, variant: Variant) -> tuple[tuple[float, ...], Mixture]:
        """The priors' shares, and the mixture from their labels to the target's."""
        shares, mixture = self._shares(data, variant), self._plain
        if variant.seed_labels:
            predicted = self._source(shares).predict(data)
            given = slice(None) if data.unknown is None else ~data.unknown
            mixture = seeded_mixture(mixture, data.gold[given], predicted[given])
        return shares, mixture

    def _mixture(self, data: Dataset, variant: Variant) -> Weights:
        """From the table's columns to the target's labels, with w0's transitions."""
        shares, mixture = self._seeds(data, variant)
        return self._blend(shares).mixed(mixture).scaled(variant.prior_scale)

    def _origin(
        self, table: Weights, rows: list[np.ndarray], data: Dataset, variant: Variant
    ) -> Weights:
        """w0, for the table of these rows of each prior."""
        shares, seeds = self._seeds(data, variant)
        mixture = self._blend(shares).mixed(seeds).scaled(variant.prior_scale)
        weights = replace(table.times(mixture), transitions=mixture.transitions)
        shares = tuple(share * variant.prior_scale for share in shares)
        return self._with_history(weights, rows, shares, seeds)

    def _start(self, data: Dataset, variant: Variant) -> Weights:
        start = self._origin(self._shared, self._rows, data, variant)
        return self._with_prototypes(start, data, variant)

    def _with_prototypes(self, weights: Weights, data: Dataset, variant: Variant) -> Weights:
        if not (variant.seed_labels and data.dense) or self.ingredients.formulation.looks_back:
            return weights
        from .prototypes import prototype_seeds

        return weights.plus(prototype_seeds(data, self._scheme, weights, self._loss_scale))

    @cached_property
    def _columns(self) -> Standardisation:
        """A source has seen more of a column than a small target has."""
        return self._as_in_source(Standardisation.of(self.target), self._rows)

    def _as_in_source(self, columns: Standardisation, rows: list[np.ndarray]) -> Standardisation:
        """Overwrite the columns that a prior standardised. The first prior has the last word."""
        for prior, at in reversed(list(zip(self._priors, rows, strict=True))):
            if prior.statistics and prior.statistics.labels.any():
                noted = prior.statistics.rows(at)
                scales = column(noted, "scale")
                columns.centres[scales > 0] = column(noted, "centre")[scales > 0]
                columns.scales[scales > 0] = scales[scales > 0]
        return columns

    @cached_property
    def _source_counts(self) -> Reals:
        """Of the sparse features alone: every token has each of the dense ones."""
        own, pairs = self._counts(), zip(self._priors, self._rows, strict=True)
        return sum((source_counts(*pair) for pair in pairs), np.zeros(len(own))) * (own > 0)

    def _scaling(self, variant: Variant) -> Scaling | None:
        scaling = super()._scaling(variant)
        if not variant.stiffness:
            return scaling
        scaling = scaling or Scaling(Standardisation.none(len(self.target.features)))
        scales = scaling.columns.scales * (1 + self._source_counts) ** (variant.stiffness / 2)
        return replace(scaling, columns=scaling.columns._replace(scales=scales))

    def featured(self, data: Dataset, variant: Variant) -> Dataset:
        if variant.learn_seeds and not self.can_learn_seeds:
            raise OptionError(
                f"--learn-seeds needs first order, and priors of up to {MOST_COLUMNS} labels"
            )
        return self._scores.added_to(data) if variant.learn_seeds else data

    def label_origins(self, variant: Variant) -> dict[str, dict[str, float]]:
        origins: dict[str, dict[str, float]] = {}
        if variant.seed_labels:
            seeds, n = self._seeds(self.target, variant)[1], len(self._known)
            for old, new, share in zip(seeds.old[n:], seeds.new[n:], seeds.shares[n:], strict=True):
                origins.setdefault(self.target.labels[new], {})[self._known[old]] = float(share)
        return origins

    def settled(self, variant: Variant) -> Variant:
        if len(self._priors) == 1:
            return variant
        return variant._replace(prior_weights=self._shares(self.target, variant))

    def keeps_change(self, variant: Variant) -> bool:
        """A sample of the target's rows tells how much longer the table would grow."""
        if variant.learn_seeds or self.ingredients.formulation.looks_back:
            return variant.learn_seeds
        mixture, sizes = self._mixture(self.target, variant), np.diff(self._shared.starts)
        sample = self._shared.rows(np.flatnonzero(sizes)[:5000])
        growth = len(sample.times(mixture).values) / max(1, len(sample.values)) - 1
        size = sum(len(table.values) for prior in self._priors for _, table, _ in _tables(prior))
        return growth * size > _LEAST_SAVING

    def finish(self, model: LinearModel, variant: Variant) -> LinearModel:
        features = self._priors[0].features.copy()
        places = [np.arange(len(features), dtype=np.int32)]
        places += [features.ids_of(prior.features, True) for prior in self._priors[1:]]
        own = _inverse(features.ids_of(model.features, True), len(features))
        rows = [_inverse(at, len(features)) for at in places]
        table, seeded = self._table(rows), None
        if self.keeps_change(variant):
            names = distinct(
                x for prior in self._priors for each in _tables(prior) for x in each[0]
            )
            mixture = replace(self._mixture(self.target, variant), transitions=None)
            if variant.learn_seeds:
                mixture = mixture.plus(self._scores.as_mixture(model.weights))
                own[np.isin(own, self._scores.ids)] = -1
            change = self._with_prototypes(model.weights, self.target, variant)
            seeded = SeededWeights(names, table, mixture, change.rows(own))
            weights = seeded.weights
        else:
            chosen = np.where(own < 0, np.arange(len(own)), len(own) + own)
            origin = self._origin(table, rows, self.target, variant)
            weights = origin.followed_by(model.weights).rows(chosen)
        statistics = self._statistics(weights, rows, own)
        return replace(
            model, features=features, weights=weights, seeded=seeded, statistics=statistics
        )

    def _statistics(
        self, weights: Weights, rows: list[np.ndarray], own: np.ndarray
    ) -> Weights | None:
        """Counts add up, if every prior has them. Columns keep their standardisation."""
        counts, columns = None, self._as_in_source(Standardisation.none(len(own)), rows)
        recorded = [each for each in map(recorded_counts, self._priors) if each is not None]
        if self.ingredients.counts and len(recorded) == len(self._priors):
            pairs = zip([*recorded, self._counts()], [*rows, own], strict=True)
            counts = sum((np.append(each, 0)[at] for each, at in pairs), np.zeros(len(own)))
        if self.ingredients.standardise:
            for whole, part in zip(columns, self._columns, strict=True):
                whole[own >= 0] = part[own[own >= 0]]
        return statistics_of(weights, counts, columns)


def _inverse(places: np.ndarray, size: int) -> np.ndarray:
    inverse = np.full(size, -1)
    inverse[places] = np.arange(len(places))
    return inverse
