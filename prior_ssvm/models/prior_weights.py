"""The weights that adapting stays near, with where each part of them came from.

    w0 = table × mixture

The table has the priors' columns side by side. The mixture brings them to the new model's labels,
with each prior's share, the seeds of new labels and the scale.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from .._native.names import Names
from ..data.dataset import Dataset, Ids, label_order
from ..system.errors import DataError, warn
from .base import BaseModel
from .files import digest_of
from .linear import LinearModel
from .seeded import distinct
from .weights import Mixture, Weights

Origins = Mapping[str, Mapping[str, float]]  # for some labels, their shares of the priors' labels


def _parts(prior: LinearModel) -> Iterator[tuple[tuple[str, ...], Weights, Weights]]:
    """(columns, table, mixture), whose products add up to the prior's weights."""
    seeded = prior.short_form()
    if seeded:
        yield seeded.columns, seeded.table, seeded.mixture
    yield (
        prior.labels,
        seeded.change if seeded else prior.weights,
        Weights.identity(len(prior.labels)),
    )


def _table(priors: Sequence[LinearModel], rows: Sequence[Ids]) -> Weights:
    pairs = zip(priors, rows, strict=True)
    return reduce(Weights.beside, (t.rows(at) for prior, at in pairs for _, t, _ in _parts(prior)))


def pooled_labels(models: Sequence[BaseModel]) -> tuple[str, ...]:
    if len(models) == 1:
        return models[0].labels
    return label_order(list({label for model in models for label in model.labels}))


def column_names(priors: Sequence[LinearModel]) -> tuple[str, ...]:
    return distinct(name for prior in priors for names, _, _ in _parts(prior) for name in names)


@dataclass(frozen=True, eq=False)
class PriorWeights:
    priors: tuple[LinearModel, ...]
    rows: tuple[Ids, ...]  # for each feature, its row in each prior, or −1
    table: Weights  # [feature, column]
    known: tuple[str, ...]  # the priors' labels
    labels: tuple[str, ...]
    seeds: Mixture  # from the known labels to these
    loss_scale: float
    has_transitions: bool
    shares: tuple[float, ...]  # by prior
    scale: float = 1.0

    @classmethod
    def of(
        cls,
        priors: Sequence[LinearModel],
        features: Names,
        labels: tuple[str, ...],
        loss_scale: float,
        has_transitions: bool,
    ) -> "PriorWeights":
        """Features and labels are aligned by name, and new ones start from zero."""
        rows, known = tuple(p.features.ids_of(features) for p in priors), pooled_labels(priors)
        return cls(
            priors=tuple(priors),
            rows=rows,
            table=_table(priors, rows),
            known=known,
            labels=labels,
            seeds=Mixture.by_name(known, labels),
            loss_scale=loss_scale,
            has_transitions=has_transitions,
            shares=(1.0,) * len(priors),
        )

    def on_rows(self, rows: Sequence[Ids]) -> "PriorWeights":
        """The same for other features."""
        return replace(self, rows=tuple(rows), table=_table(self.priors, rows))

    @property
    def has_new_labels(self) -> bool:
        return len(self.labels) > len(self.known)

    @property
    def n_stored(self) -> int:
        """The size of the table for all of the priors' features."""
        return sum(len(table.values) for prior in self.priors for _, table, _ in _parts(prior))

    @cached_property
    def mixture(self) -> Weights:
        """[column, label], with w0's transitions."""
        parts, k = [], len(self.known)
        edges = np.zeros((k, k)) if self.has_transitions else None
        for prior, share in zip(self.priors, self.shares, strict=True):
            factor = share * self.loss_scale / prior.loss_scale
            moved = Mixture.by_name(prior.labels, self.known)
            to_known = moved.as_rows(len(prior.labels))
            parts += [mixture.times(to_known).scaled(factor) for _, _, mixture in _parts(prior)]
            if edges is not None and prior.weights.transitions is not None:
                edges[np.ix_(moved.new, moved.new)] += factor * prior.weights.transitions
        blend = replace(reduce(Weights.followed_by, parts), transitions=edges)
        return blend.mixed(self.seeds).scaled(self.scale)

    @cached_property
    def weights(self) -> Weights:
        total = None  # of the higher orders
        for prior, at, share in zip(self.priors, self.rows, self.shares, strict=True):
            if history := prior.weights.history:
                factor = share * self.scale * self.loss_scale / prior.loss_scale
                moved = Mixture.by_name(prior.labels, self.known)
                total = history.rows(at).scaled(factor).mixed(moved, len(prior.labels)).plus(total)
        return replace(
            self.table.times(self.mixture),
            transitions=self.mixture.transitions,
            history=total and total.mixed(self.seeds, len(self.known)),
        )

    def source_model(self, data: Dataset) -> LinearModel:
        """The priors' blend with their own labels, for data that has the table's features."""
        same = Mixture.by_name(self.known, self.known)
        return LinearModel(
            schema=data.schema,
            labels=self.known,
            features=data.features,
            weights=replace(self, labels=self.known, seeds=same, scale=1.0).weights,
            loss_scale=self.loss_scale,
        )

    def answering_model(self, data: Dataset) -> LinearModel:
        """Return the priors' blend as it answers that data, within the first one's limits."""
        first = self.priors[0]
        return replace(
            self.source_model(data),
            scheme=first.scheme,
            constraints=first.constraints,
            threshold=first.threshold,
        )

    def answers(self, data: Dataset) -> np.ndarray:
        """Return the answers of the priors' blend, numbered by all of the labels."""
        predicted = self.answering_model(data).predict(data)
        return replace(data, labels=self.known, targets=predicted).labelled_by(self.labels).gold

    def origins(self, renamed: Origins) -> str:
        """For a model's record: the labels that did not start from a prior's of their own name.

        renamed has the origins of the known labels, where the user renamed a prior's.
        """
        origins = {x: dict(shares) for x, shares in renamed.items() if shares != {x: 1.0}}
        for old, new, seed in zip(self.seeds.old, self.seeds.new, self.seeds.shares, strict=True):
            if (name := self.known[old]) != self.labels[new]:
                for own, share in renamed.get(name, {name: 1.0}).items():
                    origins.setdefault(self.labels[new], {})[own] = float(seed) * share
        short = {x: {old: round(s, 6) for old, s in each.items()} for x, each in origins.items()}
        return json.dumps(short, ensure_ascii=False) if short else ""


def recorded_w0(model: LinearModel, given: Sequence[BaseModel]) -> Weights:
    """The part of an adapted model's w0 that came from these of its priors."""
    record = model.record
    if record.get("method") not in ("prior", "lin-int"):
        raise DataError("the model was not adapted toward a prior's weights", model.path)
    try:
        scale = float(record.get("lambda") or record.get("prior-scale", 1))
        listed = map(float, record.get("prior-weights", "1").split(","))
        share_of = dict(zip(record.get("prior", "").split(","), listed, strict=True))
        origins = {
            new: {old: float(share) for old, share in shares.items()}
            for new, shares in json.loads(record.get("prior-labels", "{}")).items()
        }
    except (ValueError, TypeError, AttributeError):
        raise DataError("its record of its priors is damaged", model.path) from None
    if "prior-labels" not in record and "seed-labels" in record:
        warn("it does not record how new labels began, so they show no prior", model.path)
    priors, shares = [], []
    for prior in given:
        if not isinstance(prior, LinearModel) or (digest := digest_of(prior)) not in share_of:
            raise DataError("this is not a prior that the model was adapted from", prior.path)
        if prior.schema.structure is not model.schema.structure:
            cause = f"its part in a {model.schema.structure} model cannot be shown"
            raise DataError(cause, prior.path, remedy="use --explain without --prior")
        priors.append(prior)
        shares.append(share_of.pop(digest))
    w0 = PriorWeights.of(priors, model.features, model.labels, model.loss_scale, True)
    seeds = Mixture.by_name(w0.known, model.labels, origins)
    weights = replace(w0, seeds=seeds, shares=tuple(shares), scale=scale).weights
    # Its own mixture may have been learnt. A prior's change may have joined its own.
    is_whole = "learn-seeds" in record or not any(prior.short_form() for prior in priors)
    if (seeded := model.short_form()) and is_whole and not share_of:
        return replace(seeded.table.times(seeded.mixture), transitions=weights.transitions)
    return weights
