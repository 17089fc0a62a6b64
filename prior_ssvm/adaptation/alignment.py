"""Brings a prior and a target onto the same labels: renaming and merging."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from .._native.names import Names
from ..data.dataset import Dataset, label_order
from ..data.structures import MULTILABEL
from ..data.tags.schemes import in_scheme, split_tag
from ..data.tags.spelling import outside_label, with_type
from ..evaluation.metrics import Tags, Tally
from ..evaluation.mismatch import check_overlap, check_skill
from ..models.base import BaseModel
from ..models.constraints import Constraints
from ..models.linear import LinearModel
from ..models.prior_weights import pooled_labels
from ..models.weights import Mixture
from ..system.errors import DataError, listed, warn

LabelMap = Mapping[str, str]


def require_linear(prior: BaseModel) -> LinearModel:
    if type(prior) is not LinearModel:
        remedy = {"stacked": "adapt its source model instead", "kernel": "use ssvm-kernel --prior"}
        raise DataError(
            f"a {prior.KIND} model cannot be this prior; {remedy[prior.KIND]}", prior.path
        )
    return prior


def require_two_labels(data: Dataset) -> None:
    if len(data.labels) < 2 and data.schema.structure is not MULTILABEL:
        raise DataError(
            f"only one class occurs ({data.labels[0]!r}); training without a prior needs two",
            data.path,
        )


def with_labels_of(priors: Sequence[LinearModel], target: Dataset) -> Dataset:
    """Number the target by the priors' labels and its own together."""
    labels = pooled_labels(priors)
    if not set(target.labels) <= set(labels):
        labels = label_order(list({*labels, *target.labels}))
    return target.labelled_by(labels)


def renamed(labels: Sequence[str], label_map: LabelMap) -> list[str]:
    """A key is a whole label, or an entity type under any prefix."""
    outside = outside_label(labels) or "O"

    def rename(label: str) -> str:
        kind = split_tag(label)[1]
        if label in label_map or kind not in label_map:
            return label_map.get(label, label)
        return outside if label_map[kind] in ("O", outside) else with_type(label, label_map[kind])

    return [rename(label) for label in labels]


def split_label_map(
    label_map: LabelMap, source: Sequence[str], target: Dataset
) -> tuple[LabelMap, LabelMap]:
    """A name is renamed in the source if it is there, and otherwise in the target."""
    in_source, in_target = (
        {*labels, *(split_tag(x)[1] for x in labels)} for labels in (source, target.labels)
    )
    for old in label_map:
        if old not in in_source and old not in in_target:
            raise DataError(f"--label-map renames {old!r}, which neither domain has", target.path)
    return (
        {old: new for old, new in label_map.items() if old in in_source},
        {old: new for old, new in label_map.items() if old not in in_source},
    )


def rename_data(data: Dataset, label_map: LabelMap) -> Dataset:
    names = renamed(data.labels, label_map)
    return data.labelled_by(label_order(list(set(names))), names) if label_map else data


def renaming(
    prior: LinearModel, label_map: LabelMap, target: Dataset, threads: int
) -> tuple[tuple[str, ...], Mixture]:
    """The new labels, and their mixture of the old. Merged labels are averaged by how often the
    prior predicts each on the target's tokens."""
    names = renamed(prior.labels, label_map)
    labels = label_order(list(set(names)))
    new = np.array([*map(Names(labels).get, names)], np.int64)
    uses = prior.schema.structure.counts(prior.predict(target, threads), len(names)) + 1e-3
    shares = uses / np.bincount(new, uses)[new]
    return labels, Mixture(len(labels), np.arange(len(names)), new, shares)


def rename_model(
    prior: LinearModel, label_map: LabelMap, labels: tuple[str, ...], mixture: Mixture
) -> LinearModel:
    constraints = prior.constraints and Constraints(
        frozenset(tuple(renamed(pair, label_map)) for pair in prior.constraints.exceptions)  # type: ignore[misc]
    )
    return replace(
        prior,
        labels=labels,
        weights=prior.weights.mixed(mixture),
        constraints=constraints,
        means=prior.means and prior.means.moved(mixture),
    )


def in_same_scheme(prior: LinearModel, scheme: str | None, target: Dataset) -> LinearModel:
    """Each label of that scheme gets the mean weights of the labels that it stands in for, in
    the prior's own tags for the target."""
    if scheme is None or prior.scheme in (None, scheme):
        return prior
    own = prior.predict(target)
    moved = in_scheme(replace(target, labels=prior.labels, targets=own), scheme)
    mixture = Mixture.of_pairs(len(moved.labels), own, moved.gold)
    weights = prior.weights.mixed(mixture)
    return replace(
        prior, labels=moved.labels, scheme=scheme, weights=weights, constraints=None, means=None
    )


def check_prior_suits(
    prior: BaseModel, target: Dataset, threads: int, is_skewed: bool = False
) -> None:
    """Warn of a likely mix-up. On a skewed target, a constant answer beats a good prior."""
    data = target.numbered_by(prior.features)
    is_numbered = prior.schema.input == "indices"
    n_known = int(np.count_nonzero(data.ids < len(prior.features)))
    check_overlap(n_known, len(data.ids), data.path, "prior", is_numbered)
    if is_skewed or target.unknown is not None:
        return

    labels = [data.labels[k] for k in np.flatnonzero(data.label_counts())]
    if data.schema.structure.is_sequence or not set(labels).isdisjoint(prior.labels):
        predicted = prior.predict(data, threads)
        tally = Tally(by_entities=prior.scheme is not None)
        tally.add(Tags.of(data.labels, data.gold, prior.labels, predicted, data.bounds))
        check_skill(tally, data.path, "prior", is_numbered)
    elif len(labels) >= max(2, len(prior.labels) / 2):
        cause = f"its labels are all new, and will join the prior's {listed(prior.labels)}"
        warn(f"{cause}; if they are those under other names, use --label-map", data.path)
