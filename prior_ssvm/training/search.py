"""Estimates on held-out examples how well each candidate does, for any kind of machine."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..data.dataset import Dataset, Flags, Ids
from ..data.joining import joined
from ..evaluation.metrics import Tags
from ..solvers.control import Control
from ..system.resources import ordered_map
from .config import Config
from .folds import Fold, make_folds

Job = TypeVar("Job")


class Candidate(NamedTuple):
    c: float
    variant: Any  # the machine's other choices: a NamedTuple with as_options()

    def as_options(self) -> str:
        return " ".join([f"-c {self.c:.15g}", *self.variant.as_options()])


class Trial(NamedTuple):
    candidate: Candidate
    score: float
    noise: float  # about the standard error of a difference between similar models


@dataclass
class Choice:
    candidate: Candidate
    basis: str  # given, scaled, dev or cross-validation
    trials: list[Trial] = field(default_factory=list)
    n_folds: int = 0
    measure: str = "accuracy"
    estimates: dict[str, float] = field(default_factory=dict)


class Search:
    """data is the target, followed by the dev examples if they are what is held out."""

    def __init__(
        self,
        target: Dataset,
        dev: Dataset | None,
        config: Config,
        control: Control,
        report: Callable[[int], None],
    ) -> None:
        self.control, self._report, self.n_fits = control, report, 0
        if dev is None:
            self.data, self.basis = target, "cross-validation"
            self.folds = make_folds(target, config.seed, config.folds)
        else:
            self.data, self.basis, n = joined(target, dev), "dev", len(target)
            self.folds = [Fold(np.arange(n), np.arange(n, n + len(dev)))]

    def count_fit(self) -> None:
        self._report(self.n_fits)

    def try_out(
        self,
        predict: Callable[[Job, Fold], dict[Candidate, Ids]],
        jobs: Iterable[Job],
        at_once: int,
        data: Dataset,
        by_entities: bool = False,
        allowed: Flags | None = None,
    ) -> list[Trial]:
        """predict labels a fold's held-out tokens for some candidates, as data numbers them.

        Candidates that a time limit cut short are left out.
        """

        def run(pair: tuple[Job, Fold]) -> dict[Candidate, Ids]:
            return {} if self.control.stop.requested else predict(*pair)

        pooled = defaultdict(list)
        pairs = [(job, fold) for job in jobs for fold in self.folds]
        for predictions in ordered_map(run, pairs, at_once):
            for candidate, labels in predictions.items():
                pooled[candidate].append(labels)
        held_out = data.take(np.concatenate([fold.held_out for fold in self.folds]))
        return [
            Trial(candidate, *_score(held_out, np.concatenate(parts), allowed, by_entities))
            for candidate, parts in pooled.items()
            if len(parts) == len(self.folds)
        ]

    def choice(self, best: Trial, trials: Sequence[Trial], measure: str = "accuracy") -> Choice:
        return Choice(best.candidate, self.basis, list(trials), len(self.folds), measure)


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
