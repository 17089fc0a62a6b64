"""The search's decisions, as pure functions of trials."""

import math
from collections.abc import Sequence

from ...adaptation.target_only import Variant
from ..choice import Candidate, Trial


def best_variant(trials: Sequence[Trial], usual: Variant) -> Trial:
    """Another variant must beat the usual one by more than noise. Of Cs that tie, the middle one
    is furthest from the worse ones on either side."""

    def merit(trial: Trial) -> float:
        variant = trial.candidate.variant
        differs = variant._replace(source_share=usual.source_share) != usual
        # Less stiffness also forgets more of the source, which no held-out target example shows.
        return trial.score - trial.noise * (differs + (variant.stiffness < usual.stiffness))

    best = max(trials, key=merit)
    variant = best.candidate.variant
    tied = [t for t in trials if (t.candidate.variant, t.score) == (variant, best.score)]
    return tied[(len(tied) - 1) // 2]


def nearest_of_the_best(trials: Sequence[Trial], usual_c: float) -> Trial:
    """Of the Cs whose scores are within noise of the highest, the nearest to the usual one."""
    top = max(trials, key=lambda trial: trial.score)
    close = (trial for trial in trials if trial.score >= top.score - top.noise / 2)
    return min(close, key=lambda t: (round(abs(math.log(t.candidate.c / usual_c)), 1), -t.score))


def direction(low: Trial, high: Trial) -> tuple[Trial, float | None]:
    """The better of two Cs, and the factor to go on by if it wins clearly."""
    if high.score > low.score + max(3 * low.noise, 1):
        return high, 3.0
    return (low, 1 / 3) if leads(low, high) else (high, None)


def leads(rival: Trial, best: Trial) -> bool:
    return rival.score > best.score + best.noise / 2


def between(best: Trial, rivals: Sequence[Trial]) -> list[Candidate]:
    """The score is concave in the prior's scale, so where two scales draw level, it peaks
    between them."""
    c, usual = best.candidate
    level = [t.candidate.variant for t in rivals if t.score > best.score - best.noise / 2]
    scales = [each.prior_scale for each in level if each.prior_scale != usual.prior_scale]
    middles = (float(f"{math.sqrt(scale * usual.prior_scale):.1g}") for scale in scales)
    return [Candidate(c, usual._replace(prior_scale=scale)) for scale in middles]


def prior_hurts(alone: Trial, adapted: Trial, source: tuple[float, float], constant: float) -> bool:
    """The target's own model wins if it is clearly better, or as good where it has learnt
    something and the prior knows nothing of the target."""
    is_useless = source[0] <= constant + 2 * source[1] and alone.score > constant
    return alone.score >= adapted.score + (0 if is_useless else adapted.noise + 1e-9)
