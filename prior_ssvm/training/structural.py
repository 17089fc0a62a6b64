"""The structural SVM's part in a run: align the inputs, list the candidates, and fit one."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from ..adaptation.setting import Setting
from ..adaptation.variant import Variant
from ..data.dataset import Dataset, Offsets
from ..models.base import BaseModel
from ..models.linear import LinearModel
from ..solvers.certificate import Solution
from ..solvers.control import Control
from ..system.errors import OptionError
from .checks import check_c, check_learning, check_scaling, check_skew
from .choice import Candidate, Choice
from .config import Config
from .domains import Domains, aligned_domains
from .fitting import FinalSolver
from .inputs import Inputs
from .memory import with_memory
from .recipe import Recipe
from .record import training_record
from .safeguards import safeguarded
from .search.candidates import Candidates, is_plenty, list_candidates, usual_c

if TYPE_CHECKING:
    from ..adaptation.class_names import ClassNames
    from .search.held_out import HeldOut
    from .sources import Sources


class StructuralLearner:
    def __init__(self, given: Config, inputs: Inputs) -> None:
        config, domains, gaps = safeguarded(given, aligned_domains(given, inputs))
        self.recipe = Recipe.of(config, domains.target, domains.priors)
        self.config = self.recipe.config
        self.search = self.recipe.search
        if self.config.standardise:
            domains = domains.with_bias()
        else:
            check_scaling(domains.target, self._remedy_for_scaling)

        if self.config.safeguards and domains.target.schema.template:
            from .letter_case import with_case_copies

            domains, copies = with_case_copies(self.config, domains)
            objective = replace(self.recipe.objective, case_copies=copies)
            self.recipe = replace(self.recipe, objective=objective)

        self._class_names = self._names_to_use(domains)  # now, while the run's device is set
        if self._class_names:
            domains = replace(domains, target=self._class_names.with_features(domains.target))

        self._sources: Sources | None = None
        if domains.priors:
            from . import sources

            self._sources = sources.Sources(self.recipe, domains, gaps)
            domains = self._sources.domains
        else:
            check_skew(domains.target, self.config)

        self._given = given
        self._given_priors = inputs.models
        self._domains = domains
        self.target = domains.target
        self.dev = domains.dev

    @property
    def _remedy_for_scaling(self) -> str:
        if not self.config.takes("standardise"):
            return "scale them first"
        if self.search.is_automatic:
            return "add --standardise"
        return "add --standardise, or leave out -c"

    def _names_to_use(self, domains: Domains) -> "ClassNames | None":
        """Return the classes' names, if they were asked for or seem to help."""
        is_asked = self.config.name_prior
        names = None
        if is_asked is not False and domains.target.schema.input == "documents":
            from ..adaptation.class_names import class_names, names_suit

            known = {label for prior in domains.priors for label in prior.labels}
            names = class_names(domains.target, known)
            if names and not (is_asked or names_suit(names, domains.target)):
                names = None
        if is_asked and names is None:
            raise OptionError("--name-prior needs texts, and new classes whose names are words")
        return names

    def _setting_for(self, data: Dataset) -> Setting:
        return Setting(
            objective=self.recipe.objective,
            prior=self._sources.aligned_with(data) if self._sources else None,
            source=self._domains.source,
            class_names=self._class_names,
            seed=self.config.seed,
            threads=self.config.threads,
        )

    @cached_property
    def _setting(self) -> Setting:
        return self._setting_for(self.target)

    @cached_property
    def _candidates(self) -> Candidates:
        has_dev = self.dev is not None
        return list_candidates(self._given, self.recipe, self.target, self._setting, has_dev)

    @property
    def default(self) -> Candidate:
        return self._candidates.default

    @property
    def has_choices(self) -> bool:
        return len(self._candidates.preferred) > 1 or self.search.calibrate

    @property
    def holds_out_once(self) -> bool:
        if self._sources or self.config.folds or len(self._candidates.preferred) > 1:
            return False
        return is_plenty(self.target, self._setting)

    def choose(self, held_out: "HeldOut") -> Choice | None:
        from .search.trials import Trials  # a fit with nothing to choose starts sooner without it
        from .search.verdict import choose

        setting = self._setting
        if held_out.data is not self.target:
            setting = self._setting_for(held_out.data)
        trials = Trials(self.recipe, setting.for_trials(held_out.data), held_out)
        return choose(trials, self._candidates)

    def review(self, model: BaseModel, choice: Choice) -> None:
        # A model that keeps other proportions than the target's is meant to score less on it.
        if not self._setting.keeps_proportions(choice.candidate.variant):
            check_learning(model, self.target, self.config, self.search)
        if not self.search.is_automatic and self.config.training_method.needs is None:
            usual = usual_c(self.config, self.target, self._setting)
            check_c(model, self.target, choice.candidate.c, usual)
        if self._sources and type(model) is LinearModel:
            self._sources.review(model, choice)

    def spelt_out(self, candidate: Candidate) -> Candidate:
        variant = self._setting.with_fitted_shares(candidate.variant, self.target)
        return candidate._replace(variant=variant)

    def fit(self, candidate: Candidate, control: Control) -> tuple[LinearModel, Solution]:
        variant: Variant = candidate.variant
        model, solver = self._fit(self.target, candidate.c, variant, control)
        model = with_memory(model, self.target, self._setting, variant, self.config)

        record = training_record(
            self.config, variant, self.target, self._setting, self._given_priors, self._domains
        )
        return replace(model, record=record | solver.record), solver.solution

    def fit_part(self, candidate: Candidate, control: Control, examples: Offsets) -> LinearModel:
        """Fit some of the target's examples, with C/n as for all of them."""
        part = self.target.take(examples)
        n_part = len(self._setting.examples(part, candidate.variant))
        n_whole = len(self._setting.examples(self.target, Variant()))
        return self._fit(part, candidate.c * (n_part / n_whole), candidate.variant, control)[0]

    def _fit(
        self, data: Dataset, c: float, variant: Variant, control: Control
    ) -> tuple[LinearModel, FinalSolver]:
        solver = FinalSolver(c, self.config, control)
        model = self.config.training_method.train(data, self._setting, variant, solver)
        return replace(model, threshold=self._setting.threshold), solver
