"""The steps away from a prior that a search may try, from cautious to bold."""

from collections.abc import Sequence

import numpy as np

from ...adaptation.initial_weights import inherited_weights
from ...adaptation.setting import Setting
from ...adaptation.variant import Variant
from ...data.dataset import Dataset
from ...models import decoders
from ...problems.task import two_digits
from ..choice import Candidate
from ..config import Config
from ..structures import rules_for

_CRF_LEAD = 0.9  # the median lead, in margins, that a CRF adapts best from
_ONE_LABEL_SHARE = 1 / 3  # of the first step, for a target that has only one old label
_SAMPLE = 300  # examples
_LARGE = 300  # examples, from which a target can choose among more than three steps


def adapting_steps(
    config: Config, target: Dataset, setting: Setting, variants: Sequence[Variant], usual_c: float
) -> dict[Candidate, bool]:
    """Return the steps in order of departure from the prior, with whether each is big.

    A step with no stiffness is big, since it costs the old domain most. Evidence adds up over
    rounds: the first step shrinks with this round's share of all the examples, and where that is
    under half, the others are big too.
    """
    assert setting.prior is not None
    ladder = rules_for(target).ladder
    share = len(target) / (len(target) + setting.earlier_examples)
    if setting.prior.weights.has_new_labels:  # which have nothing to start from, so need room
        ladder = [ladder[-2], ladder[0], ladder[-1]]
        share = 1.0
    elif np.count_nonzero(target.label_counts()) == 1:
        # Held-out examples of one label favour whichever step goes furthest toward a constant.
        multiple, stiffness = ladder[0]
        ladder = [(multiple * _ONE_LABEL_SHARE, stiffness)]
    elif len(target) < _LARGE:  # where a long step would win by chance
        ladder = [ladder[0], ladder[1], ladder[-1]]

    steps: dict[Candidate, bool] = {}
    for variant in sorted(variants, key=lambda each: (-each.prior_scale, -each.stiffness)):
        for rung, (multiple, stiffness) in enumerate(ladder):
            if not config.stiffness:
                variant = variant._replace(stiffness=stiffness)
            if rung == 0:
                multiple *= share**0.5
            is_big = rung > 0 and (share < 0.5 or not stiffness)
            steps.setdefault(Candidate(two_digits(usual_c * multiple), variant), is_big)
    return steps


def usual_scale(config: Config, target: Dataset, setting: Setting) -> float:
    """Return the factor that brings the priors' weights to the margin of the new model."""
    objective = setting.objective
    priors = setting.priors
    if any(prior.margin == 0 for prior in priors):  # a CRF keeps no margin
        scale = _CRF_LEAD * objective.margin / _median_lead(config, target, setting)
    else:
        scale = objective.margin / objective.loss_scale * priors[0].loss_scale / priors[0].unit
    return min(two_digits(scale), 100.0)


def _median_lead(config: Config, target: Dataset, setting: Setting) -> float:
    """Return by how much the priors' best path beats the best that gives a token another label."""
    n_priors = len(setting.priors)
    shares = config.prior_weights or (1 / n_priors,) * n_priors  # fitted ones would see the labels
    inherited = inherited_weights(target, setting, Variant(prior_weights=shares))
    sample = target.take(np.arange(min(len(target), _SAMPLE)))
    table, corpus = inherited.source_model(sample).decoder_input(sample)

    any_label = np.ones(table.n_labels, bool)
    sets = np.zeros(sample.n_tokens, np.int32)
    search = decoders.search(table, corpus, sets, any_label[None], any_label, None, any_label)
    leads = search.run(1, True)[2]
    assert leads is not None
    leads = leads[(leads > 0) & np.isfinite(leads)]
    return float(np.median(leads)) if len(leads) else _CRF_LEAD * setting.objective.loss_scale
