"""Estimates on held-out examples how well each candidate does, for any kind of machine."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np

from ...adaptation.methods import method_named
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
        self.is_coarse &= not config.c or not method_named(config.method).OUTCOMES
        if dev is None:
            self.data, self.basis = target, "cross-validation"
            self.folds = make_folds(
                target, config.seed, config.folds or fold_count(target, self.is_coarse)
            )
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
        folds: slice = slice(None),
    ) -> None:
        """predict labels a fold's held-out tokens for some candidates."""

        def run(pair: tuple[Job, int]) -> tuple[int, dict[Candidate, Ids]]:
            job, n = pair
            return n, {} if self.control.stop.requested else predict(job, self.folds[n])

        pairs = [(job, n) for job in jobs for n in range(len(self.folds))[folds]]
        for n, predictions in ordered_map(run, pairs, at_once):
            for candidate, labels in predictions.items():
                self._predictions[candidate][n] = labels

    def trials(self, scorer: Scorer, folds: slice = slice(None)) -> list[Trial]:
        """Of the candidates that were tried on all of those folds."""
        wanted = range(len(self.folds))[folds]
        examples = np.concatenate([self.folds[n].held_out for n in wanted])
        return [
            Trial(candidate, *scorer.score(examples, np.concatenate([parts[n] for n in wanted])))
            for candidate, parts in self._predictions.items()
            if all(n in parts for n in wanted)
        ]

    def choice(self, best: Trial, scorer: Scorer) -> Choice:
        trials = self.trials(scorer)
        return Choice(best.candidate, self.basis, trials, len(self.folds), scorer.name)
