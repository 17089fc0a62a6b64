"""The search's one rule, as a pure function of trials.

Of the candidates within noise of the best, take the one that departs least from the prior.
"""

from collections.abc import Collection, Sequence

import numpy as np

from ..choice import Candidate, Trial

# In standard errors of the difference between two scores on the same examples.
NOISE = 0.5
BIG_STEP = 2.0
_TOLL = 1.0  # points that a big step must gain besides, for what it costs the old domain


def leads(rival: Trial, other: Trial, errors: float, points: float = 0) -> bool:
    """Tell whether the rival is ahead by more than so many standard errors and points."""
    error = float(np.sqrt(np.square(rival.influences - other.influences).sum()))
    return rival.score > other.score + errors * error + points + 1e-9


def first_of_the_best(
    trials: Sequence[Trial], big_steps: Collection[Candidate] = (), noise: float = NOISE
) -> Trial:
    """Choose among trials in order of departure. A big step counts only if it clearly leads."""

    def best_of(some: Sequence[Trial]) -> Trial:
        return max(some, key=lambda trial: trial.score)

    holder = best_of([t for t in trials if t.candidate not in big_steps] or trials[:1])
    counted = [
        trial
        for trial in trials
        if trial is holder
        or trial.candidate not in big_steps
        or leads(trial, holder, BIG_STEP, _TOLL)
    ]
    best = best_of(counted)
    return next(trial for trial in counted if not leads(best, trial, noise))


def no_worse_than(
    source: Trial, trials: Sequence[Trial], big_steps: Collection[Candidate]
) -> Trial:
    """Choose among the trials that score as well as the unchanged prior, and else choose that."""
    fit = [trial for trial in trials if trial.score >= source.score]
    if all(trial.candidate in big_steps for trial in fit):
        fit.insert(0, source)
    return first_of_the_best(fit, big_steps)


def is_useless(source: Trial, alone: Trial, constant: float) -> bool:
    """Tell whether the prior does no better than a constant answer, on a target that can clearly
    be learnt. To drop such a prior is no big step."""
    return source.score <= constant and leads(alone, source, BIG_STEP)
