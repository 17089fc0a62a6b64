"""One training run from start to end: choose what the user left open, then fit."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from ..data import rules
from ..data.dataset import Dataset
from ..data.fingerprints import fingerprints_of, pooled
from ..data.structures import MULTICLASS
from ..data.tags.schemes import scheme_of
from ..models.base import BaseModel
from ..models.linear import LinearModel
from ..solvers.control import Control
from ..system.errors import OptionError, OutOfTime, warn
from .choice import LEAST_EXAMPLES, Candidate, Choice
from .config import Config
from .inputs import Inputs
from .privacy import Privacy
from .recipe import SearchRules, repeating_options
from .structural import StructuralLearner
from .structures import rules_for

if TYPE_CHECKING:
    from .search.folds import Fold
    from .search.held_out import HeldOut
    from .search.unseen import Unseen

Report = Callable[[int], None]  # called after each trial fit, with the number of them to be made
_SEARCH_TIME = 0.5  # the share of a time limit that the search may take
# Holding out one of fewer examples costs their class so much that an estimate is far too low.
_LEAST_SHOTS = 5


class Learner(Protocol):
    """A kind of machine. Its target and dev data are aligned with the prior."""

    target: Dataset
    dev: Dataset | None
    config: Config  # with its defaults resolved
    search: SearchRules

    @property
    def default(self) -> Candidate:
        """The candidate to use if nothing can be compared."""

    @property
    def has_choices(self) -> bool:
        """Whether there is anything to learn from held-out examples."""

    @property
    def holds_out_once(self) -> bool:
        """Whether there is only a calibration to fit, and so much data that one part will do."""

    def choose(self, held_out: "HeldOut") -> Choice | None:
        """Compare the candidates. Return None if time ran out before any had a score."""

    def spelt_out(self, candidate: Candidate) -> Candidate:
        """Return the candidate with every choice made, so that its options repeat the fit."""

    def fit(self, candidate: Candidate, control: Control) -> tuple[BaseModel, Any]:
        """Return the model, and the solver's account of it."""

    def review(self, model: BaseModel, choice: Choice) -> None:
        """Warn of a poor choice, and add to the report what only the final model can show."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Outcome:
    model: BaseModel
    solution: Any
    choice: Choice
    config: Config  # with its defaults resolved
    search_seconds: float
    fit_seconds: float
    suspects: str | None = None  # as JSON lines, if they were asked for and there was time


class Run:
    """All that can be refused is refused on making one, before the long work of complete()."""

    def __init__(self, config: Config, inputs: Inputs, finds_suspects: bool = False) -> None:
        if finds_suspects and (config.machine == "kernel" or len(inputs.target) < 2):
            raise OptionError("--suspects needs a linear model, and examples to hold out")
        if finds_suspects and (structure := inputs.target.schema.structure).has_own_search:
            raise OptionError(f"--suspects does not apply to a {structure} model")
        if inputs.priors or config.encoder or config.vectors or config.gazetteer or config.device:
            from .added_features import with_added_features

            inputs = with_added_features(config, inputs)
        self._privacy = Privacy(config, inputs)
        inputs = self._privacy.without_rare_numbers(inputs)
        self._given = config
        self._priors = inputs.models
        self._source = inputs.source
        self._finds_suspects = finds_suspects

        self.learner: Learner
        if config.machine == "kernel":
            from .kernel import KernelLearner

            self.learner = KernelLearner(config, inputs)
        else:
            self.learner = StructuralLearner(config, inputs)

        self._rules = rules.read_rules(config.rules)
        if self._rules:
            target = self.learner.target
            known = next((prior.scheme for prior in self._priors), None)
            rules.check_takes_rules(target.schema, scheme_of(target, known))

    def complete(
        self, control: Control, report: Report = lambda total: None, reviews: bool = True
    ) -> Outcome:
        """Choose a candidate, fit it, and finish its model. A review warns if the model is poor."""
        learner = self.learner
        started = time.perf_counter()
        choice = self.choose(control, report)
        choice.candidate = learner.spelt_out(choice.candidate)
        choice.options = repeating_options(self._given, learner.config)
        if (structure := learner.target.schema.structure).has_own_search:
            choice.options.insert(0, f"--structure {structure}")
        is_calibrated = choice.calibration or choice.recall or choice.threshold is not None
        if is_calibrated and not self._given.calibrate:
            choice.options.append("--calibrate")
        chosen = time.perf_counter()

        model, solution = learner.fit(choice.candidate, control)
        if solution.stopped_by == "max-time" and not solution.made_whole_pass:
            cause = "the time ran out before one whole pass over it, so no model is written"
            raise OutOfTime(cause, learner.target.path, remedy="raise --max-time")
        model = self._finished(model, choice)
        if reviews and not solution.stopped_by:
            learner.review(model, choice)
            model = replace(model)  # which frees the native table that the review has cached
        fitted = time.perf_counter()

        suspects = None
        if self._finds_suspects and isinstance(learner, StructuralLearner):
            from .suspects import find_suspects

            suspects = find_suspects(learner, choice, control)
        return Outcome(
            model=self._privacy.protected(model),
            solution=solution,
            choice=choice,
            config=learner.config,
            search_seconds=chosen - started,
            fit_seconds=fitted - chosen,
            suspects=suspects,
        )

    def choose(self, control: Control, report: Report = lambda total: None) -> Choice:
        """Compare the candidates on held-out examples, if there are enough."""
        learner = self.learner
        fallback = Choice(learner.default, learner.search.basis)
        if not learner.has_choices:
            return fallback
        # Where nothing can be held out, a single prior's confidences are the best there are.
        if learner.search.calibrate and len(self._priors) == 1 and self._given.takes("prior_scale"):
            fallback.calibration = self._priors[0].calibration
        from .._native.heap import trim_heap
        from .search.held_out import HeldOut
        from .search.unseen import Unseen

        unseen = Unseen.of(learner.target, learner.dev, self._source, self._priors)
        fallback.left_out = unseen.left_out
        if unseen.dev is None and (obstacle := self._obstacle_to_folds(unseen)):
            if self._has_lists or self._given.calibrate:
                warn(obstacle, learner.target.path)
            else:
                fallback.left_out += (f"all, since {obstacle}",)
            return fallback

        folds = self._folds(unseen) if unseen.dev is None else []
        with control.part(_SEARCH_TIME) as part:
            choice = learner.choose(HeldOut(learner.target, unseen.dev, folds, part, report))
        trim_heap()
        if choice is None and not control.abort.requested:
            warn("the time limit left no room to compare the choices", learner.target.path)
        if choice is None:
            return fallback
        if folds and self._has_few_shots(_LEAST_SHOTS):
            choice = replace(choice, estimate=None, estimates={})
        return replace(choice, left_out=unseen.left_out)

    @property
    def _has_lists(self) -> bool:
        return self.learner.search.has_lists or len(self._given.gamma) > 1

    def _obstacle_to_folds(self, unseen: "Unseen") -> str | None:
        """Return the reason, if too little of the target can be held out."""
        if unseen.n_distinct < (2 if self._has_lists else LEAST_EXAMPLES):
            is_whole = unseen.n_distinct == len(self.learner.target)
            kind = "examples" if is_whole else "distinct new examples"
            return f"{unseen.n_distinct} {kind} are too few to cross-validate"
        if self._has_few_shots(2) and not self._has_lists:
            return "most classes have one example, so none can be held out"
        return None

    def _folds(self, unseen: "Unseen") -> "list[Fold]":
        from .search.folds import fold_count, make_folds, single_fold

        learner = self.learner
        target = learner.target
        seed = learner.config.seed
        if learner.holds_out_once:
            return single_fold(target, seed, unseen.originals)
        count = learner.config.folds or fold_count(target, learner.search.has_lists)
        return make_folds(target, seed, count, unseen.originals)

    def _has_few_shots(self, least: int) -> bool:
        """Tell whether most examples are of classes that are new, and have fewer than so many."""
        target = self.learner.target
        if target.schema.structure is not MULTICLASS:
            return False

        known = {label for prior in self._priors for label in prior.labels}
        counts = target.label_counts()
        is_new = np.array([label not in known for label in target.labels])
        return 2 * counts[is_new & (counts < least)].sum() > len(target)

    def _finished(self, model: BaseModel, choice: Choice) -> BaseModel:
        """Add what a model has besides its fit: confidences, rules, a memory and a tokeniser."""
        target = self.learner.target
        model = replace(model, calibration=choice.calibration, recall=choice.recall)
        if model.scheme:
            inherited = (rule for prior in self._priors for rule in prior.rules)
            renamed = rules.renamed(inherited, dict(self._given.label_map))
            model = replace(model, rules=rules.merged(renamed, self._rules))
        if isinstance(model, LinearModel) and choice.threshold is not None:
            model = replace(model, threshold=choice.threshold)
        if self._given.counts is not False:
            seen = [fingerprints_of(data) for data in (target, self._source) if data is not None]
            earlier = [prior.fingerprints for prior in self._priors]
            model = replace(model, fingerprints=pooled([*seen, *earlier]))
        if isinstance(model, LinearModel) and model.means:
            used = self._priors if choice.candidate.variant.prior_scale else ()
            model = rules_for(target).with_likeness(model, target, used)
        if target.words:
            from .conventions import with_conventions

            model = with_conventions(model, target)
        return model
