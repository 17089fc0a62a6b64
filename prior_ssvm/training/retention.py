"""Estimates how much of what a prior knew survives adapting."""

import numpy as np

from ..adaptation.initial_weights import inherited_weights
from ..adaptation.setting import Setting
from ..adaptation.variant import Variant
from ..data.dataset import Dataset
from ..models.base import BaseModel
from .choice import Kept

_STAND_INS = 500


def kept_on_stand_ins(
    model: BaseModel, target: Dataset, setting: Setting, variant: Variant
) -> Kept | None:
    """Count the prior's right answers that remain, on fresh stand-ins for the lacking classes.

    A mean that was guessed from the prior's weights would only confirm them, so it is passed over.
    """
    assert setting.prior is not None
    priors = setting.prior.weights.priors
    guessed = {label for prior in priors for label in prior.labels_without_means()}
    places = [target.labels.index(x) for x in setting.lacking(target) if x not in guessed]
    if not places:
        return None
    labels = np.resize(np.array(places, np.int32), max(_STAND_INS, len(places)))
    stand_ins = setting.rehearsal(target).stand_ins(labels, setting.seed + 10_000)

    w0 = inherited_weights(target, setting, Variant(prior_weights=variant.prior_weights))
    was_right = setting.objective.task(target, w0.weights).model(w0.weights).predict(stand_ins)
    was_right = was_right == labels
    is_right = model.predict(stand_ins) == labels
    if not was_right.any():
        return None
    where = "on stand-ins for the classes that the target lacks"
    return Kept(int((was_right & is_right).sum()), int(was_right.sum()), where)
