"""Makes a joint or nested prior of a flat tagger or a classifier, with the same answers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..data.dataset import Dataset, Reals, label_order
from ..data.schema import BIAS
from ..data.structures import CHAIN, JOINT, MULTICLASS, joint, nested
from ..data.tags.schemes import SCHEMES, Tagset
from ..features.slot_words import TEXT_CONSTANT, TEXT_CONSTANT_VALUE
from ..models.class_means import ClassMeans
from ..models.constraints import Constraints
from ..models.joint import TEXT_SCALE
from ..models.linear import LinearModel
from ..models.nested import INSIDE_SHARE
from ..models.weights import Mixture, Weights
from ..system.errors import DataError

Shares = dict[str, dict[str, float]]  # for each new label, its shares of the old ones


def _check_is_tagger(prior: LinearModel, target: Dataset) -> None:
    structure = target.schema.structure
    if prior.schema.structure is not CHAIN or prior.scheme is None:
        raise DataError(f"a {structure} model cannot start from this kind of model", prior.path)
    if prior.weights.history is not None:
        raise DataError(f"a {structure} model cannot start from higher orders", prior.path)


def _tags_by_role(tagger: LinearModel) -> tuple[str, dict[str, list[str]]]:
    """Return the outside tag, and each type's tags for its first, inner, last and only token.

    A tag that the tagger lacks, as for a type that never had two tokens, has another for stand-in.
    """
    assert tagger.scheme is not None
    labels = np.array(tagger.labels)
    tagset = Tagset(tagger.labels)
    if not (tagset.type_of < 0).any():
        raise DataError("the tagger has no tag for the tokens outside entities", tagger.path)

    roles = {}
    for k, name in enumerate(tagset.types):
        is_own = tagset.type_of == k
        by_prefix = [labels[is_own & tagset.has_prefix(x)] for x in SCHEMES[tagger.scheme]]
        roles[name] = [str(next(iter(tags), labels[is_own][0])) for tags in by_prefix]
    return str(labels[tagset.type_of < 0][0]), roles


def _mixed(weights: Weights, old: Sequence[str], new: Sequence[str], shares: Shares) -> Weights:
    """Return weights for the new labels. One that the shares do not list has none."""
    return weights.mixed(Mixture.by_name(old, new, {x: shares.get(x, {}) for x in new}))


def _sum(*terms: tuple[str, float]) -> dict[str, float]:
    total: dict[str, float] = {}
    for label, share in terms:
        total[label] = total.get(label, 0.0) + share
    return total


def as_nested(tagger: LinearModel, target: Dataset) -> LinearModel:
    """Return a nested model whose outer spans score as the tagger's entities, with none inside.

    The target must have the constant feature, which takes over from the transitions.
    """
    _check_is_tagger(tagger, target)
    outside, roles = _tags_by_role(tagger)
    labels = nested.labels_of(roles)

    shares: Shares = {nested.OUTSIDE: {outside: 1.0}}
    constants = {}
    for name, (first, inner, last, only) in roles.items():
        outer = {
            "first": {first: 1.0},
            "inside": {inner: 1 / INSIDE_SHARE},
            "last": {last: 1.0},
            "only": _sum((only, 1), (first, -1), (last, -1)),
        }
        for role, constant in zip(outer, _constants(tagger, outside, roles[name]), strict=True):
            shares[f"{role}:{name}"] = outer[role]
            shares[f"inner-{role}:{name}"] = {tag: -share for tag, share in outer[role].items()}
            constants[f"{role}:{name}"] = constant
            constants[f"inner-{role}:{name}"] = -constant
        constants[f"inner-first:{name}"] -= tagger.unit

    features = tagger.features.copy()
    rows = np.full(len(labels), features.add(BIAS))
    tagger = tagger.numbered_by(features)
    weights = _mixed(replace(tagger.weights, transitions=None), tagger.labels, labels, shares)
    values = np.array([constants.get(label, 0.0) for label in labels])
    shape = weights.n_features, len(labels)
    weights = weights.plus(Weights.from_entries(shape, rows, np.arange(len(labels)), values))
    new_tags = {outside: nested.OUTSIDE}
    for name, tags in roles.items():
        for role, tag in zip(nested.ROLES, tags, strict=False):
            new_tags.setdefault(tag, f"{role}:{name}")
    lifted = _lifted(tagger, target, labels, weights)
    return replace(lifted, means=_moved_means(tagger, labels, new_tags))


def _moved_means(
    tagger: LinearModel, labels: Sequence[str], new_tags: dict[str, str]
) -> ClassMeans | None:
    if tagger.means is None:
        return None
    old = np.array([tagger.labels.index(tag) for tag in new_tags])
    new = np.array([labels.index(label) for label in new_tags.values()])
    return tagger.means.moved(Mixture(len(labels), old, new, np.ones(len(old))))


def _constants(tagger: LinearModel, outside: str, tags: Sequence[str]) -> list[float]:
    """Return what transitions add to the four roles, for a span between two outside tokens."""
    edges = tagger.weights.transitions
    if edges is None:
        return [0.0] * 4
    out, first, inner, last, only = map(tagger.labels.index, [outside, *tags])
    edges = edges - edges[out, out]

    opening = edges[out, first] + edges[first, last]
    closing = edges[last, out]
    single = edges[out, only] + edges[only, out]
    return [opening, edges[inner, inner] / INSIDE_SHARE, closing, single - opening - closing]


def _lifted(
    prior: LinearModel, target: Dataset, labels: tuple[str, ...], weights: Weights
) -> LinearModel:
    structure = target.schema.structure
    schema = replace(target.schema, conventions=prior.schema.conventions)
    return LinearModel(
        schema=schema,
        labels=labels,
        features=prior.features,
        scheme=structure.scheme,
        weights=weights.scaled(structure.loss / prior.unit),
        loss_scale=structure.loss,
        statistics=prior.statistics,
        origin=prior.origin,
        hides_rare_names=prior.hides_rare_names,
    )


def as_joint(priors: Sequence[LinearModel], target: Dataset) -> LinearModel:
    """Return one joint model of a tagger, a classifier or both. It has the target's labels too."""
    taggers = [prior for prior in priors if prior.schema.structure is not MULTICLASS]
    classifiers = [prior for prior in priors if prior.schema.structure is MULTICLASS]
    if len(taggers) > 1 or len(classifiers) > 1:
        raise DataError("a joint model can start from one tagger and one classifier", target.path)

    parts = [_joint_tagger(prior, target) for prior in taggers]
    parts += [_joint_classifier(prior, target) for prior in classifiers]
    labels = label_order(list({*target.labels, *(x for part in parts for x in part.labels)}))
    features = parts[0].features.copy()
    features.ids_of(parts[-1].features, True)

    weights = Weights.zeros(len(features), len(labels), True)
    statistics = means = None
    for part in parts:
        part = part.numbered_by(features)
        by_name = Mixture.by_name(part.labels, labels)
        weights = weights.plus(part.weights.mixed(by_name))
        if part.statistics is not None:
            statistics = part.statistics.plus(statistics) if statistics else part.statistics
        if part.means is not None:
            moved = part.means.moved(by_name)
            means = moved if means is None else means.plus(moved)

    # A tagger's slots went with every class, so the target's few examples must not rule any out.
    classes = [x for x, flag in zip(labels, joint.class_flags(labels), strict=True) if flag]
    tags = parts[0].labels if taggers else ()
    return replace(
        parts[0],
        labels=labels,
        features=features,
        weights=weights,
        constraints=Constraints(frozenset((x, tag) for x in classes for tag in tags)),
        statistics=statistics,
        means=means,
        likeness=parts[-1].likeness,
        hides_rare_names=all(part.hides_rare_names for part in parts),
    )


def _joint_tagger(tagger: LinearModel, target: Dataset) -> LinearModel:
    """Return the tagger with IOB2 tags."""
    _check_is_tagger(tagger, target)
    outside, roles = _tags_by_role(tagger)
    shares: Shares = {joint.OUTSIDE: {outside: 1.0}}
    new_tags = {outside: joint.OUTSIDE}
    for name, (first, inner, last, only) in roles.items():
        shares[f"B-{name}"] = _sum((first, 0.5), (only, 0.5))
        shares[f"I-{name}"] = _sum((inner, 0.5), (last, 0.5))
        new_tags |= {inner: f"I-{name}", last: f"I-{name}"}
        new_tags |= {first: f"B-{name}", only: f"B-{name}"}

    labels = label_order(list(shares))
    lifted = _lifted(tagger, target, labels, _mixed(tagger.weights, tagger.labels, labels, shares))
    return replace(lifted, means=_moved_means(tagger, labels, new_tags))


def _joint_classifier(classifier: LinearModel, target: Dataset) -> LinearModel:
    """Return the classifier with its weights in the units of a joint model's texts."""
    schema = classifier.schema
    if schema.input != "documents" or any(each.KIND != "ngrams" for each in schema.extractors):
        cause = "a joint model can start from a classifier only if that weighs n-grams alone"
        raise DataError(cause, classifier.path)

    # The text's own constant takes the place of the one that every token may have.
    features = classifier.features.copy()
    constant = features.add(TEXT_CONSTANT)
    rows = classifier.features.ids_of(features)
    rows[constant] = classifier.features.get(BIAS)
    if (bias := features.get(BIAS)) >= 0:
        rows[bias] = -1
    classifier = classifier.renumbered(features, rows)

    def with_constant_times(table: Weights, factor: float) -> Weights:
        factors: Reals = np.where(table.features == constant, factor, 1.0)
        return table.with_values(table.values * factors)

    weights = with_constant_times(classifier.weights, 1 / TEXT_CONSTANT_VALUE)
    labels = tuple(map(joint.class_label, classifier.labels))
    lifted = _lifted(classifier, target, labels, weights.scaled(JOINT.class_factor / TEXT_SCALE))
    if classifier.means is None:
        return lifted
    table = with_constant_times(classifier.means.table, TEXT_CONSTANT_VALUE)
    means = ClassMeans(table, classifier.means.counts)
    return replace(lifted, means=means, likeness=classifier.likeness)
