"""The scales to try for priors whose weights keep another margin than the new model will."""

import numpy as np

from ..models import decoders
from ..problems.task import two_digits
from .target_only import TargetOnly, Variant

_CRF_LEAD = 0.9  # the median lead, in margins, that a CRF adapts best from
_SAMPLE = 300  # examples


def _median_lead(method: TargetOnly, shares: tuple[float, ...]) -> float:
    """By how much the priors' best path beats the best that gives a token another label."""
    n = len(method.ingredients.priors)  # fitted shares would have seen the held-out labels
    task = method.task(None, Variant(prior_weights=shares or (1 / n,) * n))
    data = task.data.take(np.arange(min(len(task.data), _SAMPLE)))
    known = np.isin(data.labels, [x for prior in method.ingredients.priors for x in prior.labels])
    table, corpus = task.model(task.start).decoder_input(data)
    sets = np.zeros(data.n_tokens, np.int32)
    leads = decoders.search(table, corpus, sets, known[None], known, None, known).run(1, True)[2]
    assert leads is not None
    leads = leads[(leads > 0) & np.isfinite(leads)]
    return float(np.median(leads)) if len(leads) else _CRF_LEAD * task.loss_scale


def prior_scales(
    method: TargetOnly, varies: bool, shares: tuple[float, ...] = ()
) -> tuple[float, ...]:
    """The first is the usual one. shares are those of several priors, if the user gave them."""
    priors, given = method.ingredients.priors, method.ingredients
    loss = given.loss_scale or priors[0].loss_scale
    margin = given.formulation.margin(loss)
    if any(prior.margin == 0 for prior in priors):
        usual, steps = _CRF_LEAD * margin / _median_lead(method, shares), [1, 0.5, 2]
    else:
        usual, steps = margin / loss * priors[0].loss_scale / priors[0].unit, [1, 0.5]
    return tuple(min(two_digits(usual * step), 100.0) for step in steps[: None if varies else 1])
