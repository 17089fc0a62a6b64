"""Brings a prior and a target onto the same labels and tag scheme."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..data.dataset import Dataset, label_order
from ..data.tags.schemes import in_scheme
from ..evaluation.metrics import Tags, Tally
from ..evaluation.mismatch import check_overlap, check_skill
from ..models.base import BaseModel
from ..models.linear import LinearModel
from ..models.prior_weights import pooled_labels
from ..models.weights import Mixture
from ..system.errors import DataError, listed, warn


def require_linear(prior: BaseModel) -> LinearModel:
    if type(prior) is LinearModel:
        return prior
    remedies = {"stacked": "adapt its source model instead", "kernel": "use ssvm-kernel --prior"}
    cause = f"a {prior.KIND} model cannot be this prior"
    raise DataError(cause, prior.path, remedy=remedies[prior.KIND])


def require_two_labels(data: Dataset) -> None:
    if len(data.labels) < 2 and not data.schema.structure.has_label_sets:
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


def in_same_scheme(prior: LinearModel, scheme: str | None, target: Dataset) -> LinearModel:
    """Return the prior in that scheme.

    Each new label gets the mean weights of the labels that it stands in for, in the prior's own
    tags for the target.
    """
    if scheme is None or prior.scheme in (None, scheme):
        return prior
    own = prior.predict(target)
    moved = in_scheme(replace(target, labels=prior.labels, targets=own), scheme)
    mixture = Mixture.of_pairs(len(moved.labels), own, moved.gold)
    weights = prior.weights.mixed(mixture)
    return replace(
        prior, labels=moved.labels, scheme=scheme, weights=weights, constraints=None, means=None
    )


def likely_renaming(prior: LinearModel, target: Dataset) -> dict[str, str]:
    """Return the target's name for each of a classifier's classes, if all seem to be renamed.

    They do if there are as many new classes as old, and the prior's answers pair them off well
    beyond chance.
    """
    counts = target.label_counts()
    used = np.flatnonzero(counts)
    names = [target.labels[k] for k in used]
    if len(names) != len(prior.labels) or not set(names).isdisjoint(prior.labels):
        return {}
    from scipy.optimize import linear_sum_assignment

    confusion = np.zeros((len(prior.labels), len(counts)), int)
    np.add.at(confusion, (prior.predict(target), target.gold), 1)
    confusion = confusion[:, used]
    old, new = linear_sum_assignment(confusion, maximize=True)

    agreement = confusion[old, new].sum() / len(target)
    chance = counts.max() / len(target)
    deviation = np.sqrt(chance * (1 - chance) / len(target))
    if agreement < max(0.5, chance + 2 * deviation):
        return {}
    return {prior.labels[i]: names[j] for i, j in zip(old, new, strict=True)}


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
