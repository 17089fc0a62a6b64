"""Fits a structural SVM's candidates on the folds."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...adaptation.setting import Setting
from ...adaptation.variant import Variant
from ...data.dataset import Dataset
from ...data.structures import MULTICLASS
from ...inference.findings import findings_of
from ...models.findings import NO_FINDINGS, Findings
from ...models.linear import LinearModel
from ...system.resources import memory_limit
from ..calibration import pooled_with
from ..choice import Candidate, Choice, Trial
from ..fitting import TrialSolver
from ..recall import recall_curve
from ..recipe import Recipe
from ..structures import rules_for
from .folds import Fold
from .held_out import HeldOut

_LOOSER = 5
_MOST_COLD = 2  # Cs of one variant; more are climbed by warm starts
_MEASURED_TOKENS = 20_000  # of one fold, for its findings
_KEPT_BYTES = 600 << 20  # of fits whose models wait to see whether their candidate is chosen


class Trials:
    def __init__(self, recipe: Recipe, setting: Setting, held_out: HeldOut) -> None:
        self.recipe = recipe
        self.setting = setting
        self.held_out = held_out
        self.data = held_out.data
        self.scorer = rules_for(self.data).scorer(
            self.data, recipe.config, recipe.objective, setting.threshold
        )
        if setting.prior and setting.prior.proportions and held_out.basis != "dev":
            self.scorer = replace(
                self.scorer, class_weight=tuple(setting.prior.proportions.items())
            )
        self._models: dict[Candidate, dict[int, LinearModel]] = defaultdict(dict)  # by fold

        examples = setting.examples(held_out.target, Variant())
        self._n_examples = len(examples)  # that each C is for
        self._bytes_per_fit = _bytes_per_fit(examples, setting)
        self._tolerance = recipe.config.tolerance
        is_single_part = len(held_out.folds) == 1 and held_out.basis != "dev"
        if (
            self.data.schema.structure.is_sequence or is_single_part
        ) and not recipe.search.has_lists:
            self._tolerance *= _LOOSER  # which is close enough to rank and to calibrate

    def run(self, candidates: Sequence[Candidate]) -> dict[Candidate, Trial]:
        """Return the trial of each candidate that there was time to fit on every fold."""
        n_fits = len(candidates) * len(self.held_out.folds)
        has_room = self._bytes_per_fit * n_fits <= _KEPT_BYTES
        self._fit(candidates, keeps_models=self.recipe.search.calibrate and has_room)
        return {trial.candidate: trial for trial in self.held_out.trials(self.scorer)}

    def _fit(self, candidates: Sequence[Candidate], keeps_models: bool) -> None:
        """Fit together the candidates that share a task, and differ only in C or λ."""
        held_out = self.held_out
        groups: dict[Variant, list[Candidate]] = defaultdict(list)
        for candidate in sorted(dict.fromkeys(candidates), key=lambda each: each.c):
            groups[candidate.variant._replace(source_share=None)].append(candidate)
        jobs = [groups[key] for key in _in_order(candidates)]
        held_out.n_fits += len(held_out.folds) * sum(map(len, jobs))

        config = self.recipe.config
        room = memory_limit() // 2 // self._bytes_per_fit
        at_once = max(1, min(config.threads, room, len(jobs) * len(held_out.folds)))
        config = replace(config, threads=config.threads // at_once)

        def predict(job: list[Candidate], fold: Fold) -> dict[Candidate, np.ndarray]:
            train = self.data.take(fold.train)
            rest = self.data.take(fold.held_out)
            is_warm = len({candidate.c for candidate in job}) > _MOST_COLD
            solver = TrialSolver(config, self._tolerance, held_out.control, is_warm)
            answers = {}
            for candidate in job:
                solve = solver.at(candidate.c, self._n_examples)
                model = config.training_method.train(train, self.setting, candidate.variant, solve)
                if held_out.control.stop.requested:
                    break
                answers[candidate] = self.scorer.answers(model, rest, config.threads)
                if keeps_models and (not is_warm or candidate.c == job[0].c):
                    self._models[candidate][fold.number] = model
                held_out.count_fit()
            return answers

        held_out.try_out(predict, jobs, at_once)

    def source_answers(self, variant: Variant) -> np.ndarray:
        """Return what the priors alone say of the held-out examples."""
        from ...adaptation.initial_weights import inherited_weights

        parts = []
        for fold in self.held_out.folds:
            rest = self.data.take(fold.held_out)
            inherited = inherited_weights(self.data.take(fold.train), self.setting, variant)
            parts.append(inherited.answers(rest))
        return np.concatenate(parts)

    def calibrate(self, choice: Choice) -> None:
        """Give the choice its confidences, and any threshold or curve of recall.

        They come from cold fits with the options that are printed, so that those repeat them.
        """
        held_out = self.held_out
        variant = self.setting.with_fitted_shares(choice.candidate.variant, held_out.target)
        candidate = choice.candidate._replace(variant=variant)
        if candidate not in self._models:
            self._models.clear()
            self._fit([candidate], keeps_models=True)

        # A target that lacks some classes cannot judge them, so the prior or stand-ins must.
        rehearsal = self.setting.rehearsal(variant)
        if self.data.schema.structure is not MULTICLASS:
            rehearsal = None
        earlier = self.setting.priors[0].calibration if rehearsal else None

        evidence = []
        trials = []
        for number, model in sorted(self._models[candidate].items()):
            rest = self.data.take(held_out.folds[number].held_out)
            if rehearsal and not earlier:
                rest = rehearsal.with_stand_ins(
                    rest, self.setting.seed + number + 1, is_unseen=True
                )
            evidence.append(self.scorer.evidence(model, rest))
            if model.scheme:
                trials.append((model, rest))
        choice.recall = recall_curve(trials, self.scorer.allowed)

        if earlier and self.setting.lacking(self.data):
            choice.calibration = pooled_with(earlier, evidence)
            return

        old = None
        if self.data.is_known.mean() < 0.5:  # nor can it judge the types that it leaves open
            old = self.setting.priors[0].calibration
        choice.calibration, choice.threshold = self.scorer.calibrated(evidence, old)

        # Examples of a few classes cannot show what is usual for all of them.
        if choice.calibration and not (rehearsal and self.setting.lacking(self.data)):
            findings = self._findings(self._models[candidate], choice)
            choice.calibration = choice.calibration._replace(held_out=findings)

    def _findings(self, models: dict[int, LinearModel], choice: Choice) -> Findings | None:
        """Return what each fold's model finds in its held-out text, with the new confidences."""
        total = NO_FINDINGS
        for number, model in sorted(models.items()):
            model = replace(model, calibration=choice.calibration)
            if choice.threshold is not None:
                model = replace(model, threshold=choice.threshold)
            rest = self.data.take(self.held_out.folds[number].held_out)
            step = min(len(rest), 1 + rest.n_tokens // _MEASURED_TOKENS)
            total = total.plus(findings_of(model, rest, step))
        return total if total.counts else None


def _in_order(candidates: Sequence[Candidate]) -> list[Variant]:
    return list(dict.fromkeys(each.variant._replace(source_share=None) for each in candidates))


def _bytes_per_fit(examples: Dataset, setting: Setting) -> int:
    """Estimate a copy of the data, with room to make it, and three tables of weights."""
    per_feature = min(8 * len(examples.labels) + 64, 400)
    n_inherited = len(setting.prior.weights.table.values) if setting.prior else 0
    return 32 * len(examples.ids) + 3 * (len(examples.features) * per_feature + 40 * n_inherited)
