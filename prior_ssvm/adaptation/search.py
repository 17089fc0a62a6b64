"""Estimates on held-out examples how well each C and variant of a method does."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._kernels.decoding import best_labels
from ..data.dataset import Dataset, Flags, Ids
from ..evaluation.metrics import Tags
from ..resources import memory_limit, ordered_map
from ..solvers.control import Control
from ..structures.chain import unlabelled_corpus
from ..training import Task
from .folds import Fold
from .methods import TargetOnly, Variant


class Trial(NamedTuple):
    c: float
    variant: Variant
    score: float
    noise: float  # about the standard error of a difference between similar models


def _bytes_per_fit(task: Task) -> int:
    """A copy of the data, with room to make it, and three tables of weights."""
    per_feature = min(8 * task.start.n_labels + 64, 400)
    return 32 * len(task.data.ids) + 3 * (
        task.start.n_features * per_feature + 40 * len(task.start.values)
    )


def _score(
    data: Dataset, predicted: Ids, allowed: Flags | None, by_entities: bool
) -> tuple[float, float]:
    tags = Tags(data.labels, data.gold, predicted, data.bounds)
    if data.unknown is not None and allowed is not None:  # there, only a forbidden label is wrong
        unknown = np.int32(len(data.labels))
        gold = np.where(data.unknown, unknown, data.gold)
        predicted = np.where(data.unknown & allowed[predicted], unknown, predicted)
        tags = Tags([*data.labels, "?"], gold, predicted, data.bounds)
    score = tags.score(by_entities)
    n = len(tags.entities()[2].firsts) if by_entities else data.n_tokens
    # Two models err mostly on the same items, so take half of one score's binomial error.
    return score, math.sqrt(score * (100 - score) / max(1, n)) / 2


def try_out(
    method: TargetOnly,
    variants: Sequence[Variant],
    cs: Sequence[float],
    folds: Sequence[Fold],
    control: Control,
    report: Callable[[], None],
) -> list[Trial]:
    """Each C is for the whole target, which with a single fold is that fold's training part.

    A fold keeps C/n, and climbs the Cs with warm starts that never saw its held-out examples.
    Trials that a time limit cut short are left out.
    """
    settings = method.ingredients.settings
    whole = method.task(folds[0].train if len(folds) == 1 else None, variants[0])
    jobs = [(variant, fold) for variant in variants for fold in folds]
    at_once = max(1, min(settings.threads, len(jobs), memory_limit() // 2 // _bytes_per_fit(whole)))
    settings = replace(settings, threads=settings.threads // at_once)

    def climb(job: tuple[Variant, Fold]) -> dict[tuple[Variant, float], Ids]:
        variant, fold = job
        predictions: dict[tuple[Variant, float], Ids] = {}
        if control.stop.requested:
            return predictions
        task, held_out = method.task(fold.train, variant), method.target.take(fold.held_out)
        solver = task.solver(settings, control)
        for c in sorted(cs):
            solution = solver.solve(c * len(task.data) / len(whole.data), settings.epsilon)
            if control.stop.requested:
                break
            for outcome, table in method.outcomes(solution.weights, variant):
                corpus = unlabelled_corpus(held_out, table)
                predictions[outcome, c] = best_labels(table, corpus, settings.threads)
            report()
        return predictions

    pooled = defaultdict(list)
    for predictions in ordered_map(climb, jobs, at_once):
        for key, labels in predictions.items():
            pooled[key].append(labels)
    held_out = method.target.take(np.concatenate([fold.held_out for fold in folds]))
    by_entities = whole.scheme is not None
    return [
        Trial(c, variant, *_score(held_out, np.concatenate(parts), whole.allowed, by_entities))
        for (variant, c), parts in pooled.items()
        if len(parts) == len(folds)
    ]


def best_trial(trials: Sequence[Trial], usual: Variant) -> Trial:
    """Another variant must beat the usual one by more than noise. Of Cs that tie, the middle one
    is furthest from the worse ones on either side."""

    def merit(trial: Trial) -> float:
        return trial.score - trial.noise * (trial.variant[:2] != usual[:2])

    best = max(trials, key=merit)
    tied = [trial for trial in trials if (trial.variant, trial.score) == (best.variant, best.score)]
    return tied[(len(tied) - 1) // 2]
