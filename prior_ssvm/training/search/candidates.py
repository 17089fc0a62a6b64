"""The candidates of a structural SVM's search, in the order that they are preferred."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from ...adaptation.class_weights import label_weights
from ...adaptation.setting import Setting
from ...adaptation.variant import Variant
from ...data.dataset import Dataset
from ...problems.task import two_digits
from ..choice import LEAST_EXAMPLES, Candidate
from ..config import Config
from ..recipe import Recipe
from ..structures import rules_for

# Feature values × labels, up to which ssvm-learn searches too. The scaled C suits words well, and
# measurements less so.
_QUICK_SPARSE = 300_000
_QUICK_DENSE = 5_000_000
_SOURCE_SHARES = (0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8, 0.1, 0.9)  # a tie goes to the earlier


@dataclass(frozen=True)
class Candidates:
    preferred: tuple[Candidate, ...]  # the first stands if nothing can be compared
    big_steps: frozenset[Candidate] = frozenset()  # which must win clearly
    alone: Candidate | None = None  # without the prior: always tried, if not always preferred


def list_candidates(
    given: Config, recipe: Recipe, target: Dataset, setting: Setting, has_dev: bool
) -> Candidates:
    """Return every combination of the user's lists, or else our own ladder."""
    config = recipe.config
    variants = _variants(config, target, setting)
    if not recipe.search.is_automatic:
        cs = _middle_first(config.c)
        return Candidates(tuple(Candidate(c, variant) for variant in variants for c in cs))

    usual = _weighted_c(config, target, usual_c(config, target, setting))
    rules = rules_for(target)
    adapts = config.takes("stiffness")
    if adapts:
        from .ladder import adapting_steps

        steps = adapting_steps(config, target, setting, variants, usual)
    else:
        pairs = product(rules.c_multiples, variants)
        steps = {Candidate(two_digits(usual * m), variant): False for m, variant in pairs}

    first = next(iter(steps))
    if not (config.search or has_dev or _is_quick(target, setting)):
        return Candidates((first,))
    if first.variant.name_prior and not config.name_prior:
        steps[Candidate(first.c, first.variant._replace(name_prior=False))] = False

    alone = None
    if adapts and target.unknown is None:
        c = two_digits(usual * rules.c_without_prior)
        alone = Candidate(c, _without_prior(first.variant, given))
        if not (given.prior_scale or setting.lacking(target)):
            steps[alone] = True
    big_steps = frozenset(candidate for candidate, is_big in steps.items() if is_big)
    return Candidates(tuple(steps), big_steps, alone)


def _middle_first(cs: Sequence[float]) -> list[float]:
    """Order the Cs by their distance from the middle one."""
    ordered = sorted(set(cs))
    middle = ordered[len(ordered) // 2]
    return sorted(ordered, key=lambda c: abs(math.log(c / middle)))


def _variants(config: Config, target: Dataset, setting: Setting) -> list[Variant]:
    if config.takes("source_shares"):
        return [Variant(source_share=share) for share in config.source_shares or _SOURCE_SHARES]

    names = setting.class_names
    uses_names = names is not None and (bool(config.name_prior) or names.suit(target))
    plain = Variant(name_prior=uses_names)
    if not config.takes("stiffness"):
        return [plain]
    from .ladder import usual_scale

    plain = plain._replace(
        prior_weights=config.prior_weights,
        seed_labels=bool(config.seed_labels),
        learn_seeds=bool(config.learn_seeds),
    )
    stiffnesses = dict.fromkeys(config.stiffness or [0.0])
    scales = dict.fromkeys(config.prior_scale or [usual_scale(config, target, setting)])
    pairs = product(stiffnesses, scales)
    return [plain._replace(stiffness=power, prior_scale=scale) for power, scale in pairs]


def _without_prior(variant: Variant, given: Config) -> Variant:
    """Keep only the treatments of the prior that the user asked for."""
    return variant._replace(
        prior_scale=0.0,
        seed_labels=bool(given.seed_labels) and variant.seed_labels,
        learn_seeds=bool(given.learn_seeds),
        stiffness=min(given.stiffness, default=0.0),
    )


def usual_c(config: Config, target: Dataset, setting: Setting) -> float:
    """Return a C for which C/n is in proportion to loss/‖x‖², so that the units do not matter."""
    objective = setting.objective
    data = setting.examples(target, Variant())
    if coordinates := setting.coordinates(setting.real_examples(target), Variant()):
        data = coordinates.of_data(data)

    square_norm = data.mean_square_norm() * config.training_method.feature_copies
    c = data.schema.structure.c_factor * len(data) * objective.loss_scale / (square_norm or 1)
    c *= objective.formulation.c_factor(objective.loss_scale)
    return two_digits(min(max(c, 1e-30), 1e30))


def _weighted_c(config: Config, target: Dataset, c: float) -> float:
    """Lower C for class weights, which act only through the examples that keep some slack."""
    if not config.class_weight or target.schema.structure.is_sequence:
        return c
    weights = label_weights(target, config.class_weight)[target.gold]
    return two_digits(c * min(1, np.median(weights) / (weights.max() or 1)) or c)


def _is_quick(target: Dataset, setting: Setting) -> bool:
    """Tell whether a search would take no more than seconds."""
    if target.schema.structure.is_sequence or len(target) < LEAST_EXAMPLES:
        return False
    coordinates = setting.coordinates(target, Variant())
    has_columns = coordinates is not None and coordinates.columns.centres.any()
    return target.n_values * len(target.labels) <= (_QUICK_DENSE if has_columns else _QUICK_SPARSE)
