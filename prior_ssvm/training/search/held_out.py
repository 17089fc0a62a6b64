"""Estimates on held-out examples how well each candidate does, for any kind of machine."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np

from ...data.dataset import Dataset
from ...data.fingerprints import fingerprints_of
from ...data.joining import joined
from ...solvers.control import Control
from ...system.resources import ordered_map
from ..choice import Candidate, Choice, Estimate, Trial
from ..scoring import Scorer
from .folds import Fold

Job = TypeVar("Job")
Answers = dict[Candidate, np.ndarray]


class HeldOut:
    """The folds of a search, and each candidate's answers on them."""

    def __init__(
        self,
        target: Dataset,
        dev: Dataset | None,
        folds: list[Fold],
        control: Control,
        report: Callable[[int], None],
    ) -> None:
        """Hold out the dev examples if there are any, and otherwise those folds of the target."""
        self.control = control
        self.n_fits = 0
        self._report = report
        self._answers: dict[Candidate, dict[int, np.ndarray]] = defaultdict(dict)  # by fold

        if dev is None:
            self.basis = "cross-validation"
            self.data = self.target = target
            self.folds = folds
        else:
            self.basis = "dev"
            self.data = joined(target, dev)
            self.folds = [Fold(0, np.arange(len(target)), np.arange(len(target), len(self.data)))]
            self.target = self.data.take(self.folds[0].train)  # numbered as the dev examples are
        self.examples = np.concatenate([fold.held_out for fold in self.folds])

    def count_fit(self) -> None:
        self._report(self.n_fits)

    def try_out(
        self, predict: Callable[[Job, Fold], Answers], jobs: Iterable[Job], at_once: int
    ) -> None:
        """Run each job on each fold. predict labels the held-out tokens for a job's candidates."""

        def run(pair: tuple[Job, Fold]) -> tuple[Fold, Answers]:
            job, fold = pair
            if self.control.stop.requested:
                return fold, {}
            return fold, predict(job, fold)

        pairs = [(job, fold) for job in jobs for fold in self.folds]
        for fold, answers in ordered_map(run, pairs, at_once):
            for candidate, labels in answers.items():
                self._answers[candidate][fold.number] = labels

    def answers(self, candidate: Candidate) -> np.ndarray:
        """Return the candidate's answers for the held-out examples, in their order."""
        return np.concatenate([self._answers[candidate][fold.number] for fold in self.folds])

    def trials(self, scorer: Scorer) -> list[Trial]:
        """Score the candidates that were tried on every fold."""
        done = [each for each, parts in self._answers.items() if len(parts) == len(self.folds)]
        return [Trial(each, *scorer.score(self.examples, self.answers(each))) for each in done]

    def estimate(self, trial: Trial) -> Estimate:
        """Return a trial's score and its error. Even a perfect one is unsure by one text's share.

        The copies of a text are right or wrong together, and so have one influence.
        """
        _, texts = np.unique(fingerprints_of(self.data)[self.examples], return_inverse=True)
        influences = np.bincount(texts, trial.influences)
        error = float(np.linalg.norm(influences))
        return Estimate(trial.score, max(error, 100 / len(influences)))

    def choice(self, best: Trial, scorer: Scorer) -> Choice:
        trials = self.trials(scorer)
        return Choice(
            best.candidate, self.basis, trials, len(self.folds), scorer.name, self.estimate(best)
        )
