"""The treatments of a prior that a search may try."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..data.structures import MULTILABEL
from ..models import decoders
from ..models.prior_weights import PriorWeights
from ..problems.task import two_digits
from .learnt_seeds import can_learn_seeds
from .target_only import Step, TargetOnly, Variant

# (C over the usual one, stiffness). They are in the order of Σ count × (w − w0)², which follows
# the loss on the source's own domain more closely than the plain norm does.
# A new label has nothing to start from, so it needs a freer first step.
_LADDERS: dict[tuple[bool, bool], Sequence[tuple[float, float]]] = {
    # by whether it is a tagger, and whether there are new labels
    (True, False): ((0.3, 0.15), (1, 0.15), (1, 0.0)),
    (True, True): ((0.3, 0.0), (1, 0.0)),
    (False, False): ((0.3, 0.3), (3, 0.3), (3, 0.0)),
    (False, True): ((3, 0.3), (3, 0.0)),
}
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


def _usual_scale(method: TargetOnly) -> float:
    """A prior's weights may keep another margin than the new model will."""
    priors, loss = method.priors, method.loss_scale
    margin = method.formulation.margin(loss)
    if any(prior.margin == 0 for prior in priors):
        usual = _CRF_LEAD * margin / _median_lead(method, method.options.prior_weights)
    else:
        usual = margin / loss * priors[0].loss_scale / priors[0].unit
    return min(two_digits(usual), 100.0)


def prior_choices(method: TargetOnly, w0: PriorWeights) -> dict[str, tuple[Any, ...]]:
    options, target = method.options, method.target
    has_new_labels, seeds, learns = w0.has_new_labels, options.seed_labels, options.learn_seeds
    if seeds is None:
        seeds = not options.c and target.schema.structure is not MULTILABEL
    if learns is None:
        learns = not options.c and has_new_labels and seeds and target.unknown is None
        learns = learns and target.schema.structure.is_sequence
        learns = learns and can_learn_seeds(method.priors, method.formulation)
    return {
        "prior_weights": (options.prior_weights,),
        "stiffness": tuple(dict.fromkeys(options.stiffness or (0.0,))),
        "prior_scale": tuple(dict.fromkeys(options.prior_scale))
        or (1.0 if options.c else _usual_scale(method),),
        "learn_seeds": (learns,),
        "seed_labels": (seeds and has_new_labels,),
    }


def prior_steps(method: TargetOnly, w0: PriorWeights, variants: Sequence[Variant]) -> list[Step]:
    """In order of departure from the prior.

    Evidence adds up over rounds: the first step shrinks with this round's share of all the
    examples, and where that is under half, the others are big.
    """
    ladder = _LADDERS[method.target.schema.structure.is_sequence, w0.has_new_labels]
    n = len(method.target)
    share = 1 if w0.has_new_labels else n / (n + method.earlier_examples)
    steps = []
    for variant in sorted(variants, key=lambda each: (-each.prior_scale, -each.stiffness)):
        for n, (c, stiffness) in enumerate(ladder):
            own = variant if method.options.stiffness else variant._replace(stiffness=stiffness)
            steps.append(Step(c, own, share < 0.5) if n else Step(c * share**0.5, own))
    return steps
