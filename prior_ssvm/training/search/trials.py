"""Fits a structural SVM's candidates on held-out folds, in the order that the policy asks."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...adaptation.target_only import TargetOnly, Variant
from ...data.dataset import Ids
from ...data.structures import MULTILABEL
from ...inference.confidence import Evidence
from ...models.calibration import Calibration
from ...problems.task import Task, two_digits
from ...system.errors import warn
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
_FURTHER_CS = 3
Job = tuple[Variant, Sequence[float]]  # with the Cs to climb


def _bytes_per_fit(task: Task) -> int:
    """A copy of the data, with room to make it, and three tables of weights."""
    per_feature = min(8 * task.w0.n_labels + 64, 400)
    return 32 * len(task.data.ids) + 3 * (
        task.w0.n_features * per_feature + 40 * len(task.w0.values)
    )


class Trials:
    def __init__(self, config: Config, method: TargetOnly, search: HeldOut) -> None:
        self._config, self._method, self._search = config, method, search
        folds = search.folds
        # Each C is for the whole target, which with a single fold is that fold's training part.
        whole = method.task(folds[0].train if len(folds) == 1 else None, Variant())
        self._is_dear = whole.data.schema.structure.is_sequence  # a classifier's fits cost little
        # Folds only rank our own candidates, for which a tagger need not be solved so closely.
        self._tolerance = config.tolerance * (_LOOSER if self._is_dear and search.is_coarse else 1)
        self._calibrates = not config.c if config.calibrate is None else config.calibrate
        self._evidence: dict[Candidate, dict[int, Evidence]] = defaultdict(dict)
        self._n_examples = len(whole.data)
        self._most_at_once = min(config.threads, memory_limit() // 2 // _bytes_per_fit(whole))
        self._scorer = Scorer(
            method.target, config.metric, bool(whole.scheme), config.class_weight, whole.allowed
        )
        if whole.data.schema.structure is MULTILABEL:
            self._scorer = SetScorer(method.target, config.metric, usual=method.threshold)

    def _try_out(self, jobs: Sequence[Job], folds: slice = slice(None)) -> None:
        """A fold keeps C/n, and climbs the Cs by warm starts that never saw its held-out part."""
        search, method = self._search, self._method
        at_once = max(1, min(self._most_at_once, len(jobs) * len(search.folds[folds])))
        config = replace(self._config, threads=self._config.threads // at_once)

        def climb(job: Job, fold: Fold) -> dict[Candidate, Ids]:
            variant, cs = job
            task = method.task(fold.train, variant)
            held_out = method.featured(method.target.take(fold.held_out), variant)
            held_out = task.coordinates.of_data(held_out) if task.coordinates else held_out
            task, predictions = task.transformed(), {}
            solver = solver_for(task, config, search.control)
            for c in cs:
                solution = solver.solve(c * len(task.data) / self._n_examples, self._tolerance)
                if search.control.stop.requested:
                    break
                for outcome, table in method.outcomes(solution.weights, variant):
                    labels = self._scorer.answers(task, table, held_out, config.threads)
                    predictions[Candidate(c, outcome)] = labels
                    if self._calibrates and c == cs[0]:
                        kept = self._evidence[Candidate(c, outcome)]
                        kept[int(fold.held_out[0])] = self._scorer.evidence(task, table, held_out)
                search.count_fit()
            return predictions

        search.try_out(climb, jobs, at_once, folds)

    def choose(self, space: Space) -> Choice | None:
        search, scorer = self._search, self._scorer
        search.n_fits = len(search.folds) * (space.size // space.n_outcomes + space.compares)
        # The usual C will most likely be chosen, and its cold fits then serve the calibration.
        cs = space.cs[::-1] if space.is_open and self._is_dear else space.cs
        self._try_out([(variant, cs) for variant in space.first])
        if not (trials := sorted(search.trials(scorer), key=lambda trial: trial.candidate.c)):
            return None
        best = policy.best_variant(trials, space.default.variant)
        if space.is_open and self._is_dear:
            best = self._further(best, trials)
        elif space.is_open:
            best = policy.nearest_of_the_best(trials, space.default.c)
        for changes in space.changes:
            best = self._challenged(best, changes)
        choice = search.choice(best, scorer)
        if space.compares:
            self._compare(choice, best, space)
        if space.size == 1:  # the folds were for the calibration alone
            choice = Choice(space.default, "given" if self._config.c else "scaled")
        if self._calibrates:
            choice.calibration, choice.threshold = self._calibration(choice.candidate)
        return choice

    def _calibration(self, candidate: Candidate) -> tuple[Calibration | None, float | None]:
        """From cold fits alone, so that it does not depend on what else was tried."""
        if candidate not in self._evidence:
            self._try_out([(candidate.variant, [candidate.c])])
        by_fold = self._evidence[candidate]
        return self._scorer.calibrated([by_fold[n] for n in sorted(by_fold)])

    def _trial(self, candidate: Candidate) -> Trial | None:
        self._try_out([(candidate.variant, [candidate.c])])
        return next(
            (t for t in self._search.trials(self._scorer) if t.candidate == candidate), None
        )

    def _further(self, best: Trial, trials: list[Trial]) -> Trial:
        variant = best.candidate.variant
        own = [trial for trial in trials if trial.candidate.variant == variant]
        best, step = policy.direction(own[0], own[-1])
        for _ in range(_FURTHER_CS if step else 0):
            found = self._trial(Candidate(two_digits(best.candidate.c * (step or 1)), variant))
            if not (found and policy.leads(found, best)):
                break
            best = found
        return best

    def _challenged(self, best: Trial, changes: Sequence[dict[str, Any]]) -> Trial:
        """A change that does not lead after the first folds is dropped."""
        search, (c, usual) = self._search, best.candidate
        rivals = [Candidate(c, usual._replace(**change)) for change in changes]
        n_early, middles = len(search.folds) // 2 if self._is_dear else 0, []
        if n_early:
            self._try_out([(variant, [c]) for _, variant in rivals], slice(n_early))
            early = {t.candidate: t for t in search.trials(self._scorer, slice(n_early))}
            tried, holder = [early[each] for each in rivals if each in early], early[best.candidate]
            rivals = [trial.candidate for trial in tried if policy.leads(trial, holder)]
            middles = [] if self._config.prior_scale else policy.between(holder, tried)
        self._try_out([(variant, [c]) for _, variant in rivals], slice(n_early, None))
        finished = (t for t in search.trials(self._scorer) if t.candidate in rivals)
        if (winner := policy.best_variant([best, *finished], usual)) is not best:
            return winner
        return next((t for t in map(self._trial, middles) if t and t.score >= best.score), best)

    def _compare(self, choice: Choice, best: Trial, space: Space) -> None:
        """Estimate each domain's model alone. The target's own wins if it is clearly better, or
        as good where it has learnt something and the prior knows nothing of the target."""
        search, method, scorer = self._search, self._method, self._scorer
        variant = best.candidate.variant
        nothing = variant._replace(
            prior_scale=0.0, seed_labels=False, learn_seeds=False, stiffness=0.0
        )
        self._try_out([(nothing, [space.default.c] if self._is_dear else space.cs)])
        choice.trials = search.trials(scorer)
        if not (own := [trial for trial in choice.trials if trial.candidate.variant == nothing]):
            return
        held_out = np.concatenate([fold.held_out for fold in search.folds])
        data, alone = method.target.take(held_out), policy.best_variant(own, nothing)
        task = method.task(search.folds[0].train, Variant(prior_weights=variant.prior_weights))
        source = scorer.score(held_out, task.model(task.w0).predict(data))
        commonest = np.full_like(data.gold, data.label_counts().argmax())
        constant = scorer.score(held_out, commonest)[0]
        if policy.prior_hurts(alone, best, source, constant):
            self._report_harm(alone, best)
            if not self._config.prior_scale:
                best, choice.candidate = alone, alone.candidate
        choice.estimates = {
            "source-only": source[0],
            "target-only": alone.score,
            "adapted": best.score,
        }

    def _report_harm(self, alone: Trial, adapted: Trial) -> None:
        remedy = (
            "consider a smaller --prior-scale" if self._config.prior_scale else "it is left out"
        )
        warn(
            f"the prior hurts: the target alone is estimated at {alone.score:.2f} and adapted at "
            f"{adapted.score:.2f}; {remedy}",
            self._method.target.path,
        )
