"""Fits a structural SVM's candidates on the folds, and reports on the one that the policy picks."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...adaptation.target_only import TargetOnly, Variant
from ...data.dataset import Dataset, Ids
from ...data.structures import MULTILABEL
from ...problems.task import Task
from ...system.errors import listed, warn
from ...system.resources import memory_limit
from ..choice import Candidate, Choice, Trial
from ..config import Config
from ..fitting import solver_for
from . import policy
from .folds import Fold
from .held_out import HeldOut
from .scoring import Scorer
from .space import Space
from .threshold import SetScorer

_LOOSER = 5
_MOST_COLD = 2  # Cs of one variant; more are climbed by warm starts
_KEPT_BYTES = 200 << 20  # of fits that wait to see whether their candidate is chosen
Job = tuple[Variant, Sequence[float]]


def _bytes_per_fit(task: Task) -> int:
    """A copy of the data, with room to make it, and three tables of weights."""
    per_feature = min(8 * task.w0.n_labels + 64, 400)
    return 32 * len(task.data.ids) + 3 * (
        task.w0.n_features * per_feature + 40 * len(task.w0.values)
    )


class Trials:
    def __init__(self, config: Config, method: TargetOnly, held_out: HeldOut) -> None:
        self._config, self._method, self._held_out = config, method, held_out
        folds, structure = held_out.folds, method.target.schema.structure
        # Each C is for the whole target, which with a single fold is that fold's training part.
        whole = method.task(folds[0].train, Variant()) if len(folds) == 1 else method.plain_task
        self._n_examples, self._bytes = len(whole.data), _bytes_per_fit(whole)
        # Folds only rank our own candidates, for which a tagger need not be solved so closely.
        is_loose = structure.is_sequence and held_out.is_coarse
        self._tolerance = config.tolerance * (_LOOSER if is_loose else 1)
        self._calibrates = not config.c if config.calibrate is None else config.calibrate
        self._fits: dict[Candidate, dict[int, tuple[Task, Any]]] = defaultdict(dict)
        self._scorer = Scorer(
            method.target, config.metric, bool(whole.scheme), config.class_weight, whole.allowed
        )
        if structure is MULTILABEL:
            self._scorer = SetScorer(
                method.target, config.metric, allowed=whole.allowed, usual=method.threshold
            )

    def _as_solved(self, data: Dataset, task: Task, variant: Variant) -> Dataset:
        data = self._method.featured(data, variant)
        return task.coordinates.of_data(data) if task.coordinates else data

    def _try_out(self, candidates: Iterable[Candidate], keeps: bool) -> None:
        """A fold keeps C/n. If keeps is set, cold fits are kept for the calibration."""
        held_out, method = self._held_out, self._method
        jobs: dict[Variant, set[float]] = defaultdict(set)
        for c, variant in candidates:
            jobs[method.fitted_as(variant)].add(c)
        held_out.n_fits += len(held_out.folds) * sum(map(len, jobs.values()))
        room = memory_limit() // 2 // self._bytes
        at_once = max(1, min(self._config.threads, room, len(jobs) * len(held_out.folds)))
        config = replace(self._config, threads=self._config.threads // at_once)

        def fit(job: Job, fold: Fold) -> dict[Candidate, Ids]:
            variant, cs = job
            task, answers = method.task(fold.train, variant), {}
            solved, share = task.transformed(), len(task.data) / self._n_examples
            rest = self._as_solved(method.target.take(fold.held_out), task, variant)
            for c in cs:
                if is_cold := len(cs) <= _MOST_COLD or c == cs[0]:
                    solver = solver_for(solved, config, held_out.control)
                solution = solver.solve(c * share, self._tolerance)
                if held_out.control.stop.requested:
                    break
                for outcome, table in method.outcomes(solution.weights, variant):
                    candidate = Candidate(c, outcome)
                    answers[candidate] = self._scorer.answers(solved, table, rest, config.threads)
                    if keeps and is_cold:
                        self._fits[candidate][int(fold.held_out[0])] = task, table
                held_out.count_fit()
            return answers

        held_out.try_out(fit, [(variant, sorted(cs)) for variant, cs in jobs.items()], at_once)

    def choose(self, space: Space) -> Choice | None:
        held_out, scorer = self._held_out, self._scorer
        if len(space.candidates) == 1:  # the folds are for the calibration alone
            choice = Choice(space.candidates[0], "given" if self._config.c else "scaled")
            return self._calibrated(choice)
        wanted = [*space.candidates, *filter(None, [space.alone])]
        is_small = self._bytes * len(wanted) * len(held_out.folds) <= 3 * _KEPT_BYTES
        self._try_out(wanted, self._calibrates and is_small)
        tried = {trial.candidate: trial for trial in held_out.trials(scorer)}
        if not (trials := [tried[each] for each in space.candidates if each in tried]):
            return None
        if self._config.c or not self._config.takes("prior_scale"):
            noise = 0 if self._config.c else policy.NOISE  # of the user's own values, the best wins
            best = policy.first_of_the_best(trials, noise=noise)
            return self._calibrated(held_out.choice(best, scorer))
        alone = space.alone and tried.get(space.alone)
        return self._calibrated(self._adapted(trials, space.big_steps, alone))

    def _adapted(
        self, trials: list[Trial], big: frozenset[Candidate], alone: Trial | None
    ) -> Choice:
        """The choice, set beside the source's own model and the target's."""
        held_out, method, scorer = self._held_out, self._method, self._scorer
        shares = Variant(prior_weights=trials[0].candidate.variant.prior_weights)
        before = np.concatenate([method.source_answers(*fold, shares) for fold in held_out.folds])
        source = Trial(Candidate(0, shares), *scorer.score(held_out.examples, before))
        commonest = np.full_like(before, before.ndim == 2 or method.target.label_counts().argmax())
        constant = scorer.score(held_out.examples, commonest)[0]
        if alone and policy.is_useless(source, alone, constant):
            big -= {alone.candidate}
        best = policy.first_of_the_best(trials, big)
        choice = held_out.choice(best, scorer)
        choice.kept = scorer.kept(held_out.examples, before, held_out.answers(best.candidate))
        if policy.leads(source, best, policy.BIG_STEP):
            warn(
                f"the prior is estimated at {source.score:.2f} and adapted at {best.score:.2f}, so "
                "keep the prior; these examples may be too few, or its own uncorrected answers",
                method.target.path,
            )
        if alone:
            scores = {"source-only": source, "target-only": alone, "adapted": best}
            choice.estimates = {name: trial.score for name, trial in scores.items()}
            adapted = max(
                (t for t in trials if t is not alone), key=lambda t: t.score, default=alone
            )
            is_better = constant < 100 and policy.leads(alone, adapted, policy.BIG_STEP)
            if best is alone or is_better:  # a target of one class is always right on its own
                self._report_harm(alone, adapted, best is alone)
        return choice

    def _report_harm(self, alone: Trial, adapted: Trial, is_dropped: bool) -> None:
        method = self._method
        scores = (
            f"the target alone is estimated at {alone.score:.2f} and adapted at {adapted.score:.2f}"
        )
        if method.lacking:
            cause = (
                f"{scores}, but the target lacks {listed(method.lacking)}, so the prior is kept; "
                "if those labels are not wanted, use --label-map or --prior-scale 0"
            )
        else:
            remedy = "it is left out" if is_dropped else "consider a smaller --prior-scale"
            cause = f"the prior hurts: {scores}; {remedy}"
        warn(cause, method.target.path)

    def _calibrated(self, choice: Choice) -> Choice:
        """From cold fits with the options that are printed, so that those repeat it."""
        if not self._calibrates:
            return choice
        method, (c, variant) = self._method, choice.candidate
        folds = self._held_out.folds
        candidate = Candidate(
            c, method.settled(variant, folds[0].train if len(folds) == 1 else None)
        )
        if candidate not in self._fits:
            self._fits.clear()
            self._try_out([candidate], True)
        found: list[Any] = []
        for fold in folds:
            if fitted := self._fits[candidate].get(int(fold.held_out[0])):
                task, table = fitted
                seed = self._config.seed + 2 * len(found) + 2
                rest = method.rehearsed(method.target.take(fold.held_out), variant, seed)
                found.append(
                    self._scorer.evidence(task, table, self._as_solved(rest, task, variant))
                )
        choice.calibration, choice.threshold = self._scorer.calibrated(
            found, method.old_calibration
        )
        return choice
