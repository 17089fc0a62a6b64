"""Resolves every option of a run once. Only this file asks whether -c was given.

With -c, whatever the user left open stays as the paper has it. Without it, the run chooses.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..adaptation.objective import Objective
from ..data.dataset import Dataset
from ..data.tags.schemes import scheme_of
from ..features.templates import has_transitions
from ..models.constraints import Constraints
from ..models.linear import LinearModel
from .config import Config
from .formulating import formulation_for
from .structures import rules_for

_TOLERANCES = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100)
_SWITCHES = ("standardise", "constrain_training", "rehearse", "safeguards")


def is_automatic(config: Config) -> bool:
    """Tell whether the run makes its own choices, as it does without -c."""
    return not config.c


def has_safeguards(config: Config) -> bool:
    """Tell whether the run may add, drop or reweigh examples, mask features and open labels."""
    return _switch(config.safeguards, is_automatic(config))


def may_choose_structure(config: Config, priors: Sequence[object]) -> bool:
    """Tell whether the data may make the model joint or nested.

    It may not with an option or a prior that only a flat model takes.
    """
    if not is_automatic(config) or len(priors) > 1:
        return False
    for prior in priors:
        if type(prior) is not LinearModel or not prior.scheme or prior.weights.history:
            return False
    from .structures.spans import unsuited_option

    return unsuited_option(config) is None


def _switch(given: bool | None, default: bool) -> bool:
    return default if given is None else given


@dataclass(frozen=True, kw_only=True)
class SearchRules:
    """How candidates are compared, for any kind of machine."""

    is_automatic: bool  # whether the candidates are our own, or the user's
    has_lists: bool  # whether the user gave values to compare, which earn a more careful estimate
    calibrate: bool

    @classmethod
    def of(cls, config: Config) -> "SearchRules":
        automatic = is_automatic(config)
        lists = config.c, config.prior_scale, config.stiffness, config.source_shares, config.gamma
        return cls(
            is_automatic=automatic,
            has_lists=not automatic and any(len(values) > 1 for values in lists),
            calibrate=_switch(config.calibrate, automatic),
        )

    @property
    def basis(self) -> str:
        """Where C comes from when nothing is compared."""
        return "scaled" if self.is_automatic else "given"


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The options of a structural SVM's run, with nothing left open but what a search picks."""

    config: Config  # in which every switch is on or off
    objective: Objective
    search: SearchRules

    @classmethod
    def of(cls, given: Config, target: Dataset, priors: Sequence[LinearModel]) -> "Recipe":
        """Resolve the options for a target that has been aligned with its priors."""
        config = with_defaults(given, target, priors)
        objective = _objective(config, target, priors)
        config = _with_prior_defaults(config, target, priors, objective)
        return cls(config=config, objective=objective, search=SearchRules.of(given))


def with_defaults(config: Config, target: Dataset, priors: Sequence[LinearModel]) -> Config:
    """Return the options with the choices that need only a look at the data."""
    automatic = is_automatic(config)
    structure = target.schema.structure
    config = replace(config, loss_scale=rules_for(target).loss_scale(config))

    epsilon = config.epsilon
    if epsilon is None and automatic:
        loss_scale = config.loss_scale or (priors[0].loss_scale if priors else structure.loss)
        epsilon = _tolerance(target, loss_scale)

    is_plain_method = config.takes("standardise")
    has_template = bool(target.schema.template)  # which has a constant, and no real values
    adapts_scheme = bool(priors and priors[0].scheme) and config.takes("stiffness")
    has_own_scheme = bool(structure.scheme and structure.has_transitions) and is_plain_method
    may_constrain = config.constrain and (adapts_scheme or has_own_scheme)
    return replace(
        config,
        epsilon=epsilon,
        standardise=_switch(config.standardise, automatic and is_plain_method and not has_template),
        constrain_training=_switch(config.constrain_training, automatic and may_constrain),
        counts=_switch(config.counts, True),
        safeguards=has_safeguards(config),
    )


def _tolerance(data: Dataset, loss_scale: float) -> float:
    """Return ε, which is a loss per example.

    It allows 1 wrong token in 200, or 1 wrong class in 1,000. It allows less where nearly all have
    one label, since the rare ones would hide within that.
    """
    structure = data.schema.structure
    rare = rules_for(data).rare_share(data) or 1
    share = min(structure.tolerated_errors, max(0.05 * rare, 1e-5))
    wanted = share * data.n_tokens / len(data) * structure.loss
    if 0.04 < wanted < 0.3:  # near enough to the peers' default
        wanted = 0.1
    nearest = min(_TOLERANCES, key=lambda tolerance: abs(np.log(tolerance / wanted)))
    return float(f"{nearest * loss_scale / structure.loss:.2g}")


def _objective(config: Config, target: Dataset, priors: Sequence[LinearModel]) -> Objective:
    """Return the objective's terms. What the options leave open is as in the priors."""
    schema = target.schema
    if schema.structure.has_transitions is not None:
        transitions = schema.structure.has_transitions
    elif config.transitions is not None:
        transitions = config.transitions > 0
    elif priors:
        transitions = any(prior.weights.transitions is not None for prior in priors)
    else:
        transitions = not schema.template or has_transitions(schema.template)

    inherited = priors if config.training_method.inherits_weights else ()
    scheme = scheme_of(target, priors[0].scheme if priors else None)
    if scheme is None and inherited and not _has_new_labels(target, priors):
        scheme = priors[0].scheme

    constraints = None
    if config.constrain:
        exceptions = [prior.constraints.exceptions for prior in inherited if prior.constraints]
        constraints = Constraints(frozenset().union(*exceptions))

    default_loss = priors[0].loss_scale if priors else schema.structure.loss
    return Objective(
        formulation=formulation_for(config, target, inherited),
        loss_scale=config.loss_scale or default_loss,
        has_transitions=transitions and schema.structure.is_sequence,
        scheme=scheme,
        constraints=constraints,
        legal_rivals=bool(config.constrain_training),
        standardise=bool(config.standardise),
        class_weight=config.class_weight,
        complete_types=config.complete_types,
    )


def _has_new_labels(target: Dataset, priors: Sequence[LinearModel]) -> bool:
    known = {label for prior in priors for label in prior.labels}
    return not known.issuperset(target.labels)


def _with_prior_defaults(
    config: Config, target: Dataset, priors: Sequence[LinearModel], objective: Objective
) -> Config:
    """Settle how new labels start. An empty prior_scale is left for the search to fit."""
    automatic = is_automatic(config)
    if config.name_prior is None and not (automatic and config.takes("name_prior")):
        config = replace(config, name_prior=False)
    if not config.takes("seed_labels"):
        return config
    from ..adaptation.learnt_seeds import can_learn_seeds

    seeds = _switch(config.seed_labels, automatic and rules_for(target).seeds_labels)
    seeds = seeds and _has_new_labels(target, priors)
    could_learn = (
        seeds
        and target.schema.structure.is_sequence
        and target.unknown is None
        and not config.rehearse  # a learnt seed would move the rehearsed labels too
        and can_learn_seeds(priors, objective.formulation)
    )
    return replace(
        config,
        seed_labels=seeds,
        learn_seeds=_switch(config.learn_seeds, automatic and could_learn),
        prior_scale=config.prior_scale or (() if automatic else (1.0,)),
    )


def repeating_options(given: Config, settled: Config) -> list[str]:
    """Return the flags that, with -c, make a run's choices again."""
    words = []
    if given.tolerance != settled.tolerance:
        words.append(f"-e {settled.tolerance:.15g}")
    if given.scale != settled.scale:
        words.append(f"-s {settled.scale!r}")
    for name in _SWITCHES:
        if getattr(settled, name) and not getattr(given, name):
            words.append("--" + name.replace("_", "-"))
    return words
