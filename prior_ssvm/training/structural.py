"""The structural SVM's part in a run: align the inputs, list the candidates, fit one."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from .._native.decoding import best_labels
from ..adaptation import alignment
from ..adaptation.methods import METHODS, Ingredients, TargetOnly, Variant
from ..adaptation.unknown_labels import mark_unknown
from ..data.corpus import unlabelled_corpus
from ..data.dataset import Dataset, Ids
from ..data.schemes import scheme_of
from ..models.files import digest_of
from ..models.linear import LinearModel
from ..problems.task import Task, two_digits
from ..solvers.certificate import Solution
from ..solvers.control import Control
from ..system.errors import DataError, OptionError, warn
from ..system.resources import memory_limit
from .config import Config
from .fitting import fit, solver_for
from .folds import Fold
from .inputs import Inputs
from .search import Candidate, Choice, Search, Trial

_C_STEPS = (0.03, 0.1, 0.3, 1, 3)  # times the scaled C
_PRIOR_SCALES = (1.0, 0.5)
SOURCE_SHARES = (0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8, 0.1, 0.9)  # a tie goes to the earlier


class StructuralLearner:
    def __init__(self, config: Config, inputs: Inputs) -> None:
        target, source = inputs.target, inputs.source
        prior = alignment.require_linear(inputs.prior) if inputs.prior else None
        if (source is not None) != (config.method in ("all", "augment")):
            raise OptionError("--source DATA goes with --method all and augment, and only those")
        if prior is None and config.method in ("prior", "pred", "lin-int"):
            raise OptionError(f"--method {config.method} needs --prior MODEL")
        self._config, self._given_prior = config, prior
        source_labels = source.labels if source else prior.labels if prior else ()
        source_map, self._target_map = alignment.split_label_map(
            dict(config.label_map), source_labels, target
        )
        self._scheme = prior.scheme if prior else scheme_of(source or target)
        self.target = self._prepared(target)
        self.dev = inputs.dev and self._prepared(inputs.dev)
        if source:
            source = alignment.match_scheme(alignment.rename_data(source, source_map), self._scheme)
        elif prior:
            prior = alignment.rename_model(prior, source_map, target, config.threads)
            self._source_score = alignment.check_prior_suits(prior, self.target, config.threads)
        if prior and config.transitions is False and prior.weights.transitions is not None:
            raise DataError("the prior has transitions, which --t 0 would drop", prior.path)
        self._ingredients = Ingredients(
            prior,
            source,
            config.complete_types,
            config.source_shares or SOURCE_SHARES,
            config.loss_scale,
            config.transitions,
            config.threads,
        )

    @cached_property
    def _method(self) -> TargetOnly:
        method = METHODS[self._config.method](self.target, self._ingredients)
        alignment.require_two_labels(method.target)
        return method

    def _prepared(self, data: Dataset) -> Dataset:
        if self._config.unknown_label is not None:
            data = mark_unknown(data, self._config.unknown_label)
        return alignment.match_scheme(alignment.rename_data(data, self._target_map), self._scheme)

    @cached_property
    def _variants(self) -> list[Variant]:
        """The first is the one to use when there is too little data to choose."""
        config, prior = self._config, self._ingredients.prior
        if config.method == "lin-int":
            return [Variant(source_share=self._ingredients.source_shares[0])]
        if config.method != "prior" or prior is None:
            return [Variant()]
        free = config.search and not config.c
        has_new_labels = len(self._method.target.labels) > len(prior.labels)
        seeding = (
            [True, False] if free and config.seed_labels is None else [bool(config.seed_labels)]
        )
        # Held-out partial labels cannot show what a shrunken prior forgets.
        scales = config.prior_scale or (
            _PRIOR_SCALES if free and self.target.unknown is None else (1.0,)
        )
        variants = (Variant(scale, seed and has_new_labels) for seed in seeding for scale in scales)
        return list(dict.fromkeys(variants))

    @cached_property
    def default(self) -> Candidate:
        if cs := sorted(set(self._config.c)):
            return Candidate(cs[len(cs) // 2], self._variants[0])
        return Candidate(self._method.task(None, Variant()).scaled_c(), self._variants[0])

    @cached_property
    def _cs(self) -> list[float]:
        if self._config.c or not (self._config.search or self.dev):
            return sorted(set(self._config.c)) or [self.default.c]
        return [two_digits(self.default.c * step) for step in _C_STEPS]

    @property
    def has_choices(self) -> bool:
        n_shares = len(self._ingredients.source_shares) if self._config.method == "lin-int" else 1
        return len(self._cs) * len(self._variants) * n_shares > 1

    def choose(self, search: Search) -> Choice | None:
        """Cs that the user lists are tried with every variant. Ours are tried with the first,
        and the other variants only at its best C, which halves the cost."""
        config, data, variants = self._config, search.data, self._variants
        method = METHODS[config.method](data, self._ingredients) if self.dev else self._method
        first, others = (variants, []) if config.c else (variants[:1], variants[1:])
        compares = (
            config.method == "prior"
            and not config.c
            and data.unknown is None
            and len(data.labels) > 1
        )
        search.n_fits = len(search.folds) * (len(self._cs) * len(first) + len(others) + compares)
        trials = self._try_out(search, method, first, self._cs)
        if not trials:
            return None
        if others:
            trials += self._try_out(
                search, method, others, [_best(trials, variants[0]).candidate.c]
            )
        best = _best(trials, variants[0])
        choice = search.choice(best, trials, "F1" if scheme_of(data) else "accuracy")
        if compares:
            alone = TargetOnly(data, self._ingredients)
            for trial in self._try_out(search, alone, [Variant()], [self.default.c]):
                self._compare(choice, best, trial.score)
        return choice

    def _try_out(
        self, search: Search, method: TargetOnly, variants: Sequence[Variant], cs: Sequence[float]
    ) -> list[Trial]:
        """Each C is for the whole target, which with a single fold is that fold's training part.

        A fold keeps C/n, and climbs the Cs with warm starts that never saw its held-out examples.
        """
        folds, control, threads = search.folds, search.control, self._config.threads
        whole = method.task(folds[0].train if len(folds) == 1 else None, variants[0])
        room = memory_limit() // 2 // _bytes_per_fit(whole)
        at_once = max(1, min(threads, len(variants) * len(folds), room))
        config = replace(self._config, threads=threads // at_once)

        def climb(variant: Variant, fold: Fold) -> dict[Candidate, Ids]:
            task, held_out = method.task(fold.train, variant), method.target.take(fold.held_out)
            solver, predictions = solver_for(task, config, control), {}
            for c in cs:
                solution = solver.solve(c * len(task.data) / len(whole.data), config.tolerance)
                if control.stop.requested:
                    break
                for outcome, table in method.outcomes(solution.weights, variant):
                    corpus = unlabelled_corpus(held_out, table)
                    predictions[Candidate(c, outcome)] = best_labels(table, corpus, config.threads)
                search.count_fit()
            return predictions

        by_entities = whole.scheme is not None
        return search.try_out(climb, variants, at_once, method.target, by_entities, whole.allowed)

    def _compare(self, choice: Choice, best: Trial, alone: float) -> None:
        prior = self._ingredients.prior
        assert prior is not None
        source = self._source_score
        if self.dev is not None:
            source = alignment.check_prior_suits(prior, self.dev, self._config.threads)
        choice.estimates = {"source-only": source, "target-only": alone, "adapted": best.score}
        if alone > best.score + best.noise:
            warn(
                f"the prior hurts: the target alone is estimated at {alone:.2f} and adapted at "
                f"{best.score:.2f}; consider ssvm-learn, or a smaller --prior-scale",
                self.target.path,
            )

    def _record(self, variant: Variant) -> dict[str, str]:
        config, prior = self._config, self._given_prior
        record = {
            "method": config.method != "tgt" and config.method,
            "prior": prior and config.method != "tgt" and digest_of(prior),
            "prior-scale": variant.prior_scale != 1 and repr(variant.prior_scale),
            "seed-labels": variant.seed_labels and "yes",
            "lambda": variant.source_share is not None and repr(variant.source_share),
            "label-map": ",".join(f"{old}={new}" for old, new in config.label_map),
            "unknown-label": config.unknown_label,
            "complete-types": ",".join(config.complete_types),
        }
        return {key: str(value) for key, value in record.items() if value}

    def fit(self, candidate: Candidate, control: Control) -> tuple[LinearModel, Solution]:
        c, variant = candidate
        fitted, solution = fit(self._method.task(None, variant), c, self._config, control)
        model = self._method.finish(fitted, variant)
        return replace(model, record=self._record(variant) | fitted.record), solution


def _bytes_per_fit(task: Task) -> int:
    """A copy of the data, with room to make it, and three tables of weights."""
    per_feature = min(8 * task.start.n_labels + 64, 400)
    return 32 * len(task.data.ids) + 3 * (
        task.start.n_features * per_feature + 40 * len(task.start.values)
    )


def _best(trials: Sequence[Trial], usual: Variant) -> Trial:
    """Another variant must beat the usual one by more than noise. Of Cs that tie, the middle one
    is furthest from the worse ones on either side."""

    def merit(trial: Trial) -> float:
        return trial.score - trial.noise * (trial.candidate.variant[:2] != usual[:2])

    best = max(trials, key=merit)
    variant = best.candidate.variant
    tied = [t for t in trials if (t.candidate.variant, t.score) == (variant, best.score)]
    return tied[(len(tied) - 1) // 2]
