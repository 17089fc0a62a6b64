"""Renames, merges and drops the labels of a model or of data."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..data import rules
from ..data.dataset import Dataset, Reals, label_order
from ..data.tags.schemes import split_tag
from ..data.tags.spelling import outside_label, with_type
from ..models.constraints import Constraints
from ..models.findings import Findings
from ..models.linear import LinearModel
from ..models.weights import Mixture
from ..system.errors import DataError

LabelMap = Mapping[str, str]
NewNames = Sequence[str | None]  # for each label; None drops it
DROP = "O"  # as a new name, for a classifier that has no class of that name


def renamed(labels: Sequence[str], label_map: LabelMap) -> list[str]:
    """Return each label's new name. A key is a whole label, or an entity type under any prefix."""
    outside = outside_label(labels) or "O"

    def rename(label: str) -> str:
        kind = split_tag(label)[1]
        if label in label_map or kind not in label_map:
            return label_map.get(label, label)
        if label_map[kind] in ("O", outside):
            return outside
        return with_type(label, label_map[kind])

    return [rename(label) for label in labels]


def new_names(labels: Sequence[str], label_map: LabelMap, drops: bool) -> NewNames:
    """Return the renamed labels. If drops is set, those that would become O are dropped."""
    return [None if drops and name == DROP else name for name in renamed(labels, label_map)]


def split_label_map(
    label_map: LabelMap, source: Sequence[str], target: Dataset
) -> tuple[LabelMap, LabelMap]:
    """Return the source's renamings and the target's. A name that both have is the source's."""
    in_source = {*source, *(split_tag(label)[1] for label in source)}
    in_target = {*target.labels, *(split_tag(label)[1] for label in target.labels)}
    for old in label_map:
        if old not in in_source and old not in in_target:
            raise DataError(f"--label-map renames {old!r}, which neither domain has", target.path)
    return (
        {old: new for old, new in label_map.items() if old in in_source},
        {old: new for old, new in label_map.items() if old not in in_source},
    )


def rename_data(data: Dataset, label_map: LabelMap, drops: bool = False) -> Dataset:
    """Return the data under its new labels, less the examples whose class is dropped."""
    if not label_map:
        return data
    names = new_names(data.labels, label_map, drops)
    if None in names and not data.schema.structure.has_label_sets:
        kept = np.flatnonzero(np.array([name is not None for name in names])[data.gold])
        if not len(kept):
            raise DataError("--label-map drops the class of every example", data.path)
        lines = None if data.lines is None else data.lines[kept]
        data = replace(data.take(kept), lines=lines)
    return data.labelled_by(_kept(names), [name or "" for name in names])


def _kept(names: NewNames) -> tuple[str, ...]:
    return label_order(list({name for name in names if name is not None}))


def mixture_for(names: NewNames, shares: Reals) -> tuple[tuple[str, ...], Mixture]:
    """Return the new labels, each as the sum of the old ones of its name in those shares."""
    labels = _kept(names)
    place = {label: k for k, label in enumerate(labels)}
    old = np.array([k for k, name in enumerate(names) if name is not None], np.int64)
    new = np.array([place[name] for name in names if name is not None], np.int64)
    return labels, Mixture(len(labels), old, new, shares[old])


def shares_by_use(prior: LinearModel, names: NewNames, target: Dataset, threads: int) -> Reals:
    """Average merged labels by how often the prior predicts each on the target's tokens."""
    uses = prior.schema.structure.counts(prior.predict(target, threads), len(names)) + 1e-3
    groups = np.unique([name or "" for name in names], return_inverse=True)[1]
    return uses / np.bincount(groups, uses)[groups]


def rename_model(model: LinearModel, names: NewNames, shares: Reals) -> LinearModel:
    """Return the model under its new labels, in every table that names them."""
    labels, mixture = mixture_for(names, shares)
    if not labels:
        raise DataError("no label would be left", model.path)
    new_name = dict(zip(model.labels, names, strict=True))

    weights = model.weights.mixed(mixture)
    seeded = model.short_form()
    if seeded:
        seeded = replace(
            seeded, mixture=seeded.mixture.mixed(mixture), change=seeded.change.mixed(mixture)
        )
        weights = seeded.weights

    constraints = None
    if model.constraints:
        pairs = ((new_name.get(a, a), new_name.get(b, b)) for a, b in model.constraints.exceptions)
        constraints = Constraints(
            frozenset((a, b) for a, b in pairs if a is not None and b is not None)
        )

    ranked = (new_name[label] for label in model.precedence)
    return replace(
        model,
        labels=labels,
        weights=weights,
        seeded=seeded,
        constraints=constraints,
        means=None if model.means is None else model.means.moved(mixture),
        precedence=tuple(dict.fromkeys(label for label in ranked if label is not None)),
    )


def with_renamed_types(
    model: LinearModel, label_map: LabelMap, dropped: Collection[str] = ()
) -> LinearModel:
    """Rename what a model lists by type or class, and forget what it lists for dropped ones."""
    new_types = {**label_map, **dict.fromkeys(dropped, rules.FORBIDS)}
    model = replace(model, rules=rules.renamed(model.rules, new_types))
    if model.calibration is None:
        return model
    offsets: dict[str, float] = {}
    for name, offset in model.calibration.offsets.items():
        if name not in dropped and label_map.get(name) != DROP:
            offsets.setdefault(label_map.get(name, name), offset)
    held_out = _renamed_findings(model.calibration.held_out, label_map, dropped)
    calibration = model.calibration._replace(offsets=offsets, held_out=held_out)
    return replace(model, calibration=calibration)


def _renamed_findings(
    findings: Findings | None, label_map: LabelMap, dropped: Collection[str]
) -> Findings | None:
    """Forget them where types are merged or dropped, since the model then finds other things."""
    if findings is None or dropped or DROP in label_map.values():
        return None
    counts = {label_map.get(name, name): count for name, count in findings.counts.items()}
    return findings._replace(counts=counts) if len(counts) == len(findings.counts) else None
