"""The candidates of a structural SVM's search, in the order that they are preferred."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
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
_PLENTY_OF_TOKENS = 20_000
_PLENTY_OF_EXAMPLES = 1000
# Multiples of the usual C. A handful of examples are corrections, and each must come out right.
_CORRECTING = 30
_UNMOVING = 1e-12
_SOURCE_SHARES = (0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8, 0.1, 0.9)  # a tie goes to the earlier


@dataclass(frozen=True, kw_only=True)
class Candidates:
    preferred: tuple[Candidate, ...]
    default: Candidate  # which stands if nothing can be compared
    big_steps: frozenset[Candidate] = frozenset()  # which must win clearly
    # The two ends of adapting. Each is estimated, even if it may not be chosen.
    alone: Candidate | None = None
    unchanged: Candidate | None = None
    may_keep_prior: bool = False

    @classmethod
    def of(cls, preferred: Sequence[Candidate]) -> "Candidates":
        return cls(preferred=tuple(preferred), default=preferred[0])


def list_candidates(
    given: Config, recipe: Recipe, target: Dataset, setting: Setting, has_dev: bool
) -> Candidates:
    """Return every combination of the user's lists, or else our own ladder."""
    config = recipe.config
    variants = _variants(config, target, setting)
    if not recipe.search.is_automatic:
        cs = _middle_first(config.c)
        return Candidates.of([Candidate(c, variant) for variant in variants for c in cs])

    usual = _weighted_c(config, target, usual_c(config, target, setting))
    if config.takes("stiffness"):
        candidates = _adapting_candidates(given, target, setting, variants, usual, has_dev)
    else:
        pairs = product(rules_for(target).c_multiples, variants)
        candidates = Candidates.of([Candidate(two_digits(usual * m), v) for m, v in pairs])

    if not (config.search or has_dev or _is_quick(target, setting)):
        return Candidates.of([candidates.default])
    first = candidates.preferred[0]
    if first.variant.name_prior and not config.name_prior:
        nameless = Candidate(first.c, first.variant._replace(name_prior=False))
        candidates = replace(candidates, preferred=(*candidates.preferred, nameless))
    return candidates


def _adapting_candidates(
    given: Config,
    target: Dataset,
    setting: Setting,
    variants: Sequence[Variant],
    usual: float,
    has_dev: bool,
) -> Candidates:
    from .ladder import adapting_steps

    assert setting.prior is not None
    steps = adapting_steps(given, target, setting, variants, usual)
    first = next(iter(steps))
    default = first
    if len(target) < LEAST_EXAMPLES:
        default = first._replace(c=two_digits(usual * _CORRECTING))

    if setting.prior.proportions:  # only a dev file can show that they have moved
        bold = max((step for step in steps if not steps[step]), key=lambda step: step.c)
        steps[Candidate(bold.c, bold.variant._replace(follows_target=True))] = not has_dev

    alone = None
    if not (given.complete_types or given.unknown_label):
        c = two_digits(usual * rules_for(target).c_without_prior)
        alone = Candidate(c, _without_prior(first.variant, given))
        if not (given.prior_scale or setting.lacking(target) or setting.objective.complete_types):
            steps[alone] = True

    unmoved = Variant(first.variant.prior_scale or 1, prior_weights=first.variant.prior_weights)
    return Candidates(
        preferred=tuple(steps),
        default=default,
        big_steps=frozenset(candidate for candidate, is_big in steps.items() if is_big),
        alone=alone,
        unchanged=Candidate(max(1e-30, two_digits(usual * _UNMOVING)), unmoved),
        may_keep_prior=not given.prior_scale,
    )


def _middle_first(cs: Sequence[float]) -> list[float]:
    """Order the Cs by their distance from the middle one."""
    ordered = sorted(set(cs))
    middle = ordered[len(ordered) // 2]
    return sorted(ordered, key=lambda c: abs(math.log(c / middle)))


def _variants(config: Config, target: Dataset, setting: Setting) -> list[Variant]:
    if config.takes("source_shares"):
        return [Variant(source_share=share) for share in config.source_shares or _SOURCE_SHARES]

    plain = Variant(name_prior=setting.class_names is not None)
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


def is_plenty(target: Dataset, setting: Setting) -> bool:
    """Tell whether a quarter of the data is enough to calibrate on, and a search too dear."""
    if target.schema.structure.is_sequence:
        return target.n_tokens >= _PLENTY_OF_TOKENS
    return len(target) >= _PLENTY_OF_EXAMPLES and not _is_quick(target, setting)


def _is_quick(target: Dataset, setting: Setting) -> bool:
    """Tell whether a search would take no more than seconds."""
    if target.schema.structure.is_sequence or len(target) < LEAST_EXAMPLES:
        return False
    coordinates = setting.coordinates(target, Variant())
    has_columns = coordinates is not None and coordinates.columns.centres.any()
    return target.n_values * len(target.labels) <= (_QUICK_DENSE if has_columns else _QUICK_SPARSE)
