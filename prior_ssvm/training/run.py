"""One training run from start to end: choose what the user left open, then fit."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from ..data.dataset import Dataset
from ..data.structures import MULTICLASS
from ..models.base import BaseModel
from ..models.linear import LinearModel
from ..solvers.control import Control
from ..system.errors import OptionError, warn
from .checks import check_learning, check_skew
from .choice import LEAST_EXAMPLES, Candidate, Choice
from .config import Config
from .defaults import settled_options
from .inputs import Inputs
from .structural import StructuralLearner

if TYPE_CHECKING:
    from .search.held_out import HeldOut

Report = Callable[[int], None]  # called after each trial fit, with the number of them to be made


class Learner(Protocol):
    """A kind of machine. Its target and dev data are aligned with the prior."""

    target: Dataset
    dev: Dataset | None
    config: Config  # with its defaults settled

    @property
    def default(self) -> Candidate:
        """What to use if nothing can be compared."""

    @property
    def has_choices(self) -> bool: ...

    def choose(self, held_out: "HeldOut") -> Choice | None:
        """None if it was stopped before any candidate had a score."""

    def review(self, model: BaseModel, choice: Choice) -> None:
        """Warn of a poor choice, and add to the report what only the final model can show."""

    def settled(self, candidate: Candidate) -> Candidate:
        """With every choice spelt out, so that its options repeat the fit."""

    def fit(self, candidate: Candidate, control: Control) -> tuple[BaseModel, Any]:
        """The model, and the solver's account of it."""


@dataclass(frozen=True, eq=False)
class Outcome:
    model: BaseModel
    solution: Any
    choice: Choice
    config: Config  # with its defaults settled
    search_seconds: float
    fit_seconds: float
    suspects: str | None = None  # as JSON lines, if they were asked for and there was time


class Run:
    def __init__(self, config: Config, inputs: Inputs, finds_suspects: bool = False) -> None:
        if finds_suspects and (config.machine == "kernel" or len(inputs.target) < 2):
            raise OptionError("--suspects needs a linear model, and examples to hold out")
        self._finds_suspects = finds_suspects
        if inputs.priors or config.encoder or config.vectors or config.gazetteer or config.device:
            from .added_features import with_added_features

            inputs = with_added_features(config, inputs)
        self._config, self._priors = config, inputs.models
        self.learner: Learner
        if config.machine == "kernel":
            from .kernel import KernelLearner

            self.learner = KernelLearner(config, inputs)
        else:
            self.learner = StructuralLearner(config, inputs)
        check_skew(target := self.learner.target, config)
        known = {label for prior in inputs.models for label in prior.labels}
        alone = {target.labels[k] for k in np.flatnonzero(target.label_counts() == 1)} - known
        self._is_one_shot = target.schema.structure is MULTICLASS and 2 * len(alone) > len(target)

    def choose(self, control: Control, report: Report = lambda total: None) -> Choice:
        config, learner, target = self._config, self.learner, self.learner.target
        fallback = Choice(learner.default, "given" if config.c else "scaled")
        if not learner.has_choices:
            return fallback
        # Where nothing can be held out, a single prior's confidences are the best there are.
        wanted = not config.c if config.calibrate is None else config.calibrate
        if wanted and len(self._priors) == 1 and config.takes("prior_scale"):
            fallback.calibration = self._priors[0].calibration
        listed = len(config.c) > 1 or len(config.gamma) > 1
        if learner.dev is None and len(target) < (2 if listed else LEAST_EXAMPLES):
            warn(f"{len(target)} examples are too few to cross-validate", target.path)
            return fallback
        if learner.dev is None and self._is_one_shot and not listed:
            if config.calibrate:
                warn("most classes have one example, so none can be held out", target.path)
            return fallback
        from .search.held_out import HeldOut

        with control.part(0.5) as part:
            choice = learner.choose(HeldOut(target, learner.dev, config, part, report))
        if choice is None and not control.abort.requested:
            warn("the time limit left no room to compare the choices", target.path)
        return choice or fallback

    def complete(self, control: Control, report: Report = lambda total: None) -> Outcome:
        started, learner = time.perf_counter(), self.learner
        choice = self.choose(control, report)
        choice.candidate = learner.settled(choice.candidate)
        choice.settled = settled_options(self._config, learner.config)
        if (choice.calibration or choice.threshold is not None) and not self._config.calibrate:
            choice.settled.append("--calibrate")
        chosen = time.perf_counter()
        model, solution = learner.fit(choice.candidate, control)
        model = replace(model, calibration=choice.calibration)
        if isinstance(model, LinearModel) and choice.threshold is not None:
            model = replace(model, threshold=choice.threshold)
        if isinstance(model, LinearModel) and model.means:
            from .likeness import with_likeness

            used = self._priors if choice.candidate.variant.prior_scale else ()
            model = with_likeness(model, learner.target, used)
        if learner.target.words:
            from .conventions import with_conventions

            model = with_conventions(model, learner.target)
        if not solution.stopped_by:
            check_learning(model, learner.target, learner.config)
            learner.review(model, choice)
        seconds = chosen - started, time.perf_counter() - chosen
        suspects = None
        if self._finds_suspects and isinstance(learner, StructuralLearner):
            from .suspects import find_suspects

            suspects = find_suspects(learner, choice, control)
        return Outcome(model, solution, choice, learner.config, *seconds, suspects)
