"""Checks that a student's priors and labelled examples suit its teacher."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..adaptation.alignment import require_linear
from ..adaptation.common_input import common_input
from ..data.fingerprints import pooled
from ..data.schema import Schema
from ..data.structures.joint import CLASS_PREFIX, class_name
from ..data.tags.matching import match_tags
from ..data.tags.schemes import Tagset
from ..features.checkpoint import Checkpoint
from ..features.featuriser import with_template
from ..features.templates import Template
from ..models.base import BaseModel
from ..system.errors import DataError, OptionError, listed, warn
from ..training.inputs import Priors
from .examples import Labelled
from .teacher import input_of


def student_schema(teacher: Schema, priors: Priors, template: str | None) -> Schema:
    """Return the features of a student that reads what the teacher does, with no encoder."""
    for prior in priors:
        _check_input(prior, teacher)
    if template and teacher.input != "columns":
        raise OptionError("--template is for taggers, and this teacher reads whole texts")

    expected = common_input(priors)
    schema = expected.schema if expected else replace(teacher.plain(), template=(), folds=True)
    if teacher.conventions:  # which cut the pile
        schema = replace(schema, conventions=teacher.conventions, is_cut_by_conventions=True)
    return with_template(schema, Template.read(template) if template else None)


def _check_input(prior: BaseModel | Checkpoint, teacher: Schema) -> None:
    too_slow = "with an encoder in its prior, a student would be slow too"
    if isinstance(prior, Checkpoint):
        raise DataError(too_slow, prior.name)
    if any(extractor.KIND == "encoder" for extractor in prior.schema.extractors):
        raise DataError(too_slow, prior.path)

    kinds = {(each.input, each.structure, each.n_columns or 1) for each in (prior.schema, teacher)}
    if len(kinds) > 1:
        raise DataError("it reads another kind of input than the teacher", prior.path)
    require_linear(prior)


def check_labels(prior: BaseModel, teacher: BaseModel) -> None:
    if bool(prior.scheme) != bool(teacher.scheme):
        raise DataError("only one of it and the teacher marks entities", prior.path)
    if lost := types_lacking(teacher, prior, teacher):
        cause = f"the teacher never answers {listed(lost)}, so the student would unlearn that"
        remedy = "use a teacher that knows it, or remove it with ssvm-inspect --drop"
        raise DataError(cause, prior.path, remedy=remedy)


def types_lacking(model: BaseModel, other: BaseModel, teacher: BaseModel) -> list[str]:
    """Return the other's classes or entity types that the model lacks."""
    return sorted(set(_types(other.labels, teacher)) - set(_types(model.labels, teacher)))


def _types(labels: Sequence[str], teacher: BaseModel) -> Sequence[str]:
    """Return the classes and entity types that the labels name, read in the teacher's way."""
    if not teacher.scheme:
        return labels
    classes = [class_name(label) for label in labels if label.startswith(CLASS_PREFIX)]
    return [*Tagset(teacher.schema.structure.tag_names(labels)).types, *classes]


def matched(given: Labelled, teacher: BaseModel, exact: bool, must_fit: bool) -> Labelled:
    """Return the examples in the teacher's tag scheme and spelling."""
    gold = match_tags(given.gold, teacher.labels, teacher.scheme, exact)
    own = _types(gold.labels, teacher)
    known = _types(teacher.labels, teacher)

    if unknown := [name for name in own if name not in known]:
        if must_fit or len(unknown) == len(own):
            remedy = "adapt it to the labelled examples first, with ssvm-adapt"
            cause = f"the teacher lacks the labels {listed(unknown)}, and has {listed(known)}"
            raise DataError(cause, gold.path, remedy=remedy)
        warn("labels that the teacher lacks count as errors", gold.path, names=unknown)
    return replace(given, gold=gold)


def unseen(given: Labelled, teacher: BaseModel, others: Labelled | None = None) -> Labelled | None:
    """Return the examples that neither the teacher nor those others had, if there are any."""
    schema = input_of(teacher)
    seen = [teacher.fingerprints, None if others is None else others.fingerprints(schema)]
    places = np.flatnonzero(~np.isin(given.fingerprints(schema), pooled(seen)))
    return given.take(places.tolist()) if len(places) else None


def unseen_dev(dev: Labelled, teacher: BaseModel, labelled: Labelled | None) -> Labelled:
    """Return the dev examples on which a score is an estimate, or refuse if there are none."""
    fresh = unseen(dev, teacher, labelled)
    where = "in --labelled too, or among the teacher's training data"
    if fresh is None:
        cause = f"every example is {where}, so no score on them would be an estimate"
        raise DataError(cause, dev.gold.path)
    if n_seen := len(dev.examples) - len(fresh.examples):
        warn(f"{n_seen:,} examples are {where}, and are left out of the scores", dev.gold.path)
    return fresh
