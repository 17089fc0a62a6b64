"""The treatments of a prior that a search may try."""

from typing import Any

import numpy as np

from ..data.structures import MULTILABEL
from ..models import decoders
from ..models.prior_weights import PriorWeights
from ..problems.task import two_digits
from .learnt_seeds import can_learn_seeds
from .mixing import equal_shares
from .target_only import TargetOnly, Variant

_CRF_LEAD = 0.9  # the median lead, in margins, that a CRF adapts best from
_SAMPLE = 300  # examples


def _median_lead(method: TargetOnly, shares: tuple[float, ...]) -> float:
    """By how much the priors' best path beats the best that gives a token another label."""
    n = len(method.priors)  # fitted shares would have seen the held-out labels
    task = method.task(None, Variant(prior_weights=shares or (1 / n,) * n))
    data = task.data.take(np.arange(min(len(task.data), _SAMPLE)))
    known = np.isin(data.labels, [x for prior in method.priors for x in prior.labels])
    table, corpus = task.model(task.w0).decoder_input(data)
    sets = np.zeros(data.n_tokens, np.int32)
    leads = decoders.search(table, corpus, sets, known[None], known, None, known).run(1, True)[2]
    assert leads is not None
    leads = leads[(leads > 0) & np.isfinite(leads)]
    return float(np.median(leads)) if len(leads) else _CRF_LEAD * task.loss_scale


def _scales(method: TargetOnly) -> tuple[float, ...]:
    """A prior's weights may keep another margin than the new model will."""
    priors, loss = method.priors, method.loss_scale
    margin = method.formulation.margin(loss)
    if any(prior.margin == 0 for prior in priors):
        lead = _median_lead(method, method.options.prior_weights)
        usual, steps = _CRF_LEAD * margin / lead, [1, 0.5, 2]
    else:
        usual, steps = margin / loss * priors[0].loss_scale / priors[0].unit, [1, 0.5]
    return tuple(min(two_digits(usual * step), 100.0) for step in steps)


def prior_choices(method: TargetOnly, w0: PriorWeights) -> dict[str, tuple[Any, ...]]:
    options, target, priors = method.options, method.target, method.priors
    free = options.search and not options.c
    has_new_labels = len(w0.labels) > len(w0.known)
    seeding: tuple[bool, ...] = (bool(options.seed_labels),)
    if free and options.seed_labels is None and target.schema.structure is not MULTILABEL:
        seeding = (True,) if target.schema.structure.is_sequence else (True, False)
    learns = options.learn_seeds
    if learns is None:
        learns = free and has_new_labels and seeding[0] and target.unknown is None
        learns = learns and can_learn_seeds(priors, method.formulation)
    # Held-out partial labels cannot show what a changed prior forgets.
    varies = free and target.unknown is None
    weights = [options.prior_weights]
    if varies and len(priors) > 1 and not options.prior_weights:
        weights.append(equal_shares(len(priors)))
    # Stiffness keeps an entity tagger from forgetting its source. But it holds back a new label's
    # weights too, of which the source says nothing.
    stiffness = (0.15, 0.0, 0.3) if priors[0].scheme and not has_new_labels else (0.0, 0.15)
    values = {
        "prior_weights": weights,
        "stiffness": options.stiffness or (stiffness if varies else (0.0,)),
        "prior_scale": options.prior_scale
        or ((1.0,) if options.c else _scales(method)[: None if varies else 1]),
        "learn_seeds": [learns],
        "seed_labels": [seed and has_new_labels for seed in seeding],
    }
    return {name: tuple(dict.fromkeys(each)) for name, each in values.items()}
