"""Estimates on held-out examples how well each candidate does, for any kind of machine."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np

from ...data.dataset import Dataset, Ids
from ...data.joining import joined
from ...solvers.control import Control
from ...system.resources import ordered_map
from ..choice import Candidate, Choice, Trial
from ..config import Config
from .folds import Fold, fold_count, make_folds
from .scoring import Scorer

Job = TypeVar("Job")


class HeldOut:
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
        self._predictions: dict[Candidate, dict[int, Ids]] = defaultdict(dict)
        lists = config.c, config.prior_scale, config.stiffness, config.source_shares, config.gamma
        # The user's own lists get the more careful estimate.
        self.is_coarse = not config.c or all(len(each) < 2 for each in lists)
        if dev is None:
            self.data, self.basis = target, "cross-validation"
            self.folds = make_folds(
                target, config.seed, config.folds or fold_count(target, self.is_coarse)
            )
        else:
            self.data, self.basis, n = joined(target, dev), "dev", len(target)
            self.folds = [Fold(np.arange(n), np.arange(n, n + len(dev)))]
        self.examples = np.concatenate([fold.held_out for fold in self.folds])

    def count_fit(self) -> None:
        self._report(self.n_fits)

    def try_out(
        self,
        predict: Callable[[Job, Fold], dict[Candidate, Ids]],
        jobs: Iterable[Job],
        at_once: int,
    ) -> None:
        """predict labels a fold's held-out tokens for some candidates."""

        def run(pair: tuple[Job, int]) -> tuple[int, dict[Candidate, Ids]]:
            job, n = pair
            return n, {} if self.control.stop.requested else predict(job, self.folds[n])

        pairs = [(job, n) for job in jobs for n in range(len(self.folds))]
        for n, predictions in ordered_map(run, pairs, at_once):
            for candidate, labels in predictions.items():
                self._predictions[candidate][n] = labels

    def answers(self, candidate: Candidate) -> Ids:
        """For the held-out examples, in their order."""
        return np.concatenate([self._predictions[candidate][n] for n in range(len(self.folds))])

    def trials(self, scorer: Scorer) -> list[Trial]:
        """Of the candidates that were tried on every fold."""
        done = (each for each, parts in self._predictions.items() if len(parts) == len(self.folds))
        return [Trial(each, *scorer.score(self.examples, self.answers(each))) for each in done]

    def choice(self, best: Trial, scorer: Scorer) -> Choice:
        trials = self.trials(scorer)
        return Choice(best.candidate, self.basis, trials, len(self.folds), scorer.name)
