"""Picks one of a structural SVM's candidates, and sets it beside the source's own model."""

from ...system.errors import listed, warn
from ..choice import Candidate, Choice, Trial
from . import policy
from .candidates import Candidates
from .trials import Trials


def choose(trials: Trials, candidates: Candidates) -> Choice | None:
    """Return the choice, or None if the time ran out before any candidate had a score."""
    search = trials.recipe.search
    if len(candidates.preferred) == 1:
        return _only_choice(trials, candidates.preferred[0])

    rivals = [candidates.alone] if candidates.alone else []
    tried = trials.run([*candidates.preferred, *rivals])
    preferred = [tried[each] for each in candidates.preferred if each in tried]
    if not preferred:
        return None

    if candidates.unchanged:
        alone = tried.get(candidates.alone) if candidates.alone else None
        choice = _adapted(trials, candidates, preferred, alone)
    else:
        noise = policy.NOISE if search.is_automatic else 0  # Of the user's own, the best wins.
        best = policy.first_of_the_best(preferred, noise=noise)
        choice = trials.held_out.choice(best, trials.scorer)

    if search.calibrate:
        trials.calibrate(choice)
    return choice


def _only_choice(trials: Trials, candidate: Candidate) -> Choice:
    """Calibrate a candidate that has no rival, and estimate its score from the same fits."""
    choice = Choice(candidate, trials.recipe.search.basis, measure=trials.scorer.name)
    if trials.recipe.search.calibrate:
        trials.calibrate(choice)
        for trial in trials.held_out.trials(trials.scorer):
            choice.estimate = trials.held_out.estimate(trial)
    return choice


def _adapted(
    trials: Trials, candidates: Candidates, preferred: list[Trial], alone: Trial | None
) -> Choice:
    assert candidates.unchanged
    held_out = trials.held_out
    scorer = trials.scorer
    before = trials.source_answers(candidates.unchanged.variant)
    source = Trial(candidates.unchanged, *scorer.score(held_out.examples, before))
    constant = scorer.score(held_out.examples, scorer.constant_answers(before))[0]

    big_steps = candidates.big_steps
    if alone and policy.is_useless(source, alone, constant):
        big_steps -= {alone.candidate}
    best = policy.first_of_the_best(preferred, big_steps)
    if candidates.may_keep_prior:
        safe = policy.no_worse_than(source, preferred, big_steps)
        # The prior can never give a new label, so against those it must win clearly.
        has_new_labels = trials.setting.prior and trials.setting.prior.weights.has_new_labels
        if not (safe is source and has_new_labels) or policy.leads(source, best, policy.BIG_STEP):
            best = safe
    choice = held_out.choice(best, scorer)

    if best is source:
        adapted = max(preferred, key=lambda trial: trial.score)
        warn(
            f"the prior is estimated at {source.score:.2f} and no safe step from it does as well "
            f"(the best has {adapted.score:.2f}), so its weights are kept; these examples may be "
            "too few, or its own uncorrected answers",
            trials.data.path,
        )
    choice.estimates["source-only"] = source.score
    if alone:
        choice.estimates["target-only"] = alone.score
        others = [trial for trial in preferred if trial is not alone]
        adapted = max(others, key=lambda trial: trial.score, default=alone)
        # A target of one class is always right on its own.
        if best is alone or (constant < 100 and policy.leads(alone, adapted, policy.BIG_STEP)):
            _report_harm(trials, alone, adapted, best is alone)
    choice.estimates["adapted"] = best.score
    return choice


def _report_harm(trials: Trials, alone: Trial, adapted: Trial, is_dropped: bool) -> None:
    scores = (
        f"the target alone is estimated at {alone.score:.2f} and adapted at {adapted.score:.2f}"
    )
    if lacking := trials.setting.lacking(trials.data):
        cause = (
            f"{scores}, but the target lacks {listed(lacking)}, so the prior is kept; "
            "if those labels are not wanted, use --label-map or --prior-scale 0"
        )
    else:
        remedy = "it is left out" if is_dropped else "consider a smaller --prior-scale"
        cause = f"the prior hurts: {scores}; {remedy}"
    warn(cause, trials.data.path)
