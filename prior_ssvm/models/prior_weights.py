"""The weights that adapting stays near, with where each part of them came from.

    w0 = table × mixture

The table has the priors' columns side by side. The mixture brings them to the new model's labels,
with each prior's share, the seeds of new labels and the scale.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from .._native.names import Names
from ..data.dataset import Dataset, Ids, label_order
from ..system.errors import DataError
from .base import BaseModel
from .files import digest_of
from .linear import LinearModel
from .seeded import distinct_names
from .weights import History, Mixture, Weights

Origins = Mapping[str, Mapping[str, float]]  # for some labels, their shares of the priors' labels


class _Term(NamedTuple):
    """One table × mixture of those that add up to a prior's weights."""

    columns: tuple[str, ...]
    table: Weights
    mixture: Weights


def _terms(prior: LinearModel) -> list[_Term]:
    identity = Weights.identity(len(prior.labels))
    seeded = prior.short_form()
    if seeded is None:
        return [_Term(prior.labels, prior.weights, identity)]
    return [
        _Term(seeded.columns, seeded.table, seeded.mixture),
        _Term(prior.labels, seeded.change, identity),
    ]


def _table(priors: Sequence[LinearModel], rows: Sequence[Ids]) -> Weights:
    """Return those rows of each prior's tables, side by side."""
    tables = (
        term.table.rows(own_rows)
        for prior, own_rows in zip(priors, rows, strict=True)
        for term in _terms(prior)
    )
    return reduce(Weights.beside, tables)


def pooled_labels(models: Sequence[BaseModel]) -> tuple[str, ...]:
    """Return the labels that any of the models has."""
    if len(models) == 1:
        return models[0].labels
    return label_order(list({label for model in models for label in model.labels}))


def column_names(priors: Sequence[LinearModel]) -> tuple[str, ...]:
    """Return a name for each column of the priors' table."""
    terms = [term for prior in priors for term in _terms(prior)]
    return distinct_names(name for term in terms for name in term.columns)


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
        """Align the priors with features and labels by name. New ones start from zero."""
        rows = tuple(prior.features.ids_of(features) for prior in priors)
        known = pooled_labels(priors)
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
        """Return the same weights for other features, which have those rows in the priors."""
        return replace(self, rows=tuple(rows), table=_table(self.priors, rows))

    @property
    def has_new_labels(self) -> bool:
        return len(self.labels) > len(self.known)

    @property
    def n_stored(self) -> int:
        """The size of the table for all of the priors' features."""
        return sum(len(term.table.values) for prior in self.priors for term in _terms(prior))

    @cached_property
    def mixture(self) -> Weights:
        """The shares by [column, label], with w0's transitions."""
        n_known = len(self.known)
        transitions = np.zeros((n_known, n_known)) if self.has_transitions else None
        blocks = []
        for prior, share in zip(self.priors, self.shares, strict=True):
            factor = share * self.loss_scale / prior.loss_scale
            to_known = Mixture.by_name(prior.labels, self.known)
            matrix = to_known.as_rows(len(prior.labels))
            blocks += [term.mixture.times(matrix).scaled(factor) for term in _terms(prior)]
            if transitions is not None and prior.weights.transitions is not None:
                own_block = np.ix_(to_known.new, to_known.new)
                transitions[own_block] += factor * prior.weights.transitions

        blend = replace(reduce(Weights.followed_by, blocks), transitions=transitions)
        return blend.mixed(self.seeds).scaled(self.scale)

    @cached_property
    def weights(self) -> Weights:
        """w0 itself."""
        history = self._history()
        emissions = self.table.times(self.mixture)
        return replace(emissions, transitions=self.mixture.transitions, history=history)

    def _history(self) -> History | None:
        """Return w0's higher orders, which the table does not hold."""
        total = None
        for prior, rows, share in zip(self.priors, self.rows, self.shares, strict=True):
            if prior.weights.history:
                factor = share * self.scale * self.loss_scale / prior.loss_scale
                own = prior.weights.history.rows(rows).scaled(factor)
                to_known = Mixture.by_name(prior.labels, self.known)
                total = own.mixed(to_known, len(prior.labels)).plus(total)
        return None if total is None else total.mixed(self.seeds, len(self.known))

    def source_model(self, data: Dataset) -> LinearModel:
        """Return the priors' blend with their own labels, for data with the table's features."""
        unseeded = Mixture.by_name(self.known, self.known)
        return LinearModel(
            schema=data.schema,
            labels=self.known,
            features=data.features,
            weights=replace(self, labels=self.known, seeds=unseeded, scale=1.0).weights,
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
        """Return JSON for the record: how labels began that had no prior's label of their name.

        `renamed` has the origins of the known labels, where the user renamed a prior's.
        """
        origins = {
            label: dict(shares) for label, shares in renamed.items() if shares != {label: 1.0}
        }
        for old, new, seed in zip(self.seeds.old, self.seeds.new, self.seeds.shares, strict=True):
            known = self.known[old]
            if known == self.labels[new]:
                continue
            for original, share in renamed.get(known, {known: 1.0}).items():
                origins.setdefault(self.labels[new], {})[original] = float(seed) * share

        rounded = {
            label: {original: round(share, 6) for original, share in shares.items()}
            for label, shares in origins.items()
        }
        return json.dumps(rounded, ensure_ascii=False) if rounded else ""


def recorded_w0(model: LinearModel, given: Sequence[BaseModel]) -> Weights:
    """Return the part of an adapted model's w0 that came from these of its priors."""
    scale, shares_left, origins = _recorded_start(model)
    priors = []
    shares = []
    for prior in given:
        if not isinstance(prior, LinearModel) or (digest := digest_of(prior)) not in shares_left:
            raise DataError("this is not a prior that the model was adapted from", prior.path)
        if prior.schema.structure is not model.schema.structure:
            cause = f"its part in a {model.schema.structure} model cannot be shown"
            raise DataError(cause, prior.path, remedy="use --explain without --prior")
        priors.append(prior)
        shares.append(shares_left.pop(digest))

    w0 = PriorWeights.of(priors, model.features, model.labels, model.loss_scale, True)
    seeds = Mixture.by_name(w0.known, model.labels, origins)
    weights = replace(w0, seeds=seeds, shares=tuple(shares), scale=scale).weights

    # The model's own table × mixture is the truer w0, since its mixture may have been learnt.
    # Unless it was, though, a seeded prior's change may have left the table for the model's change.
    seeded = model.short_form()
    is_whole = "learn-seeds" in model.record or not any(prior.short_form() for prior in priors)
    if seeded and is_whole and not shares_left:
        return replace(seeded.table.times(seeded.mixture), transitions=weights.transitions)
    return weights


def _recorded_start(model: LinearModel) -> tuple[float, dict[str, float], Origins]:
    """Return w0's scale, each prior's share by its digest, and the labels' origins."""
    record = model.record
    if record.get("method") not in ("prior", "lin-int"):
        raise DataError("the model was not adapted toward a prior's weights", model.path)

    try:
        scale = float(record.get("lambda") or record.get("prior-scale", 1))
        digests = record.get("prior", "").split(",")
        shares = [float(share) for share in record.get("prior-weights", "1").split(",")]
        share_by_digest = dict(zip(digests, shares, strict=True))
        origins = {
            new: {old: float(share) for old, share in old_shares.items()}
            for new, old_shares in json.loads(record.get("prior-labels", "{}")).items()
        }
    except (ValueError, TypeError, AttributeError):
        raise DataError("its record of its priors is damaged", model.path) from None

    return scale, share_by_digest, origins
