"""The candidates of a structural SVM's search, in the order that they are preferred."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np

from ...adaptation.class_weights import label_weights
from ...adaptation.target_only import TargetOnly, Variant
from ...problems.task import two_digits
from ..choice import LEAST_EXAMPLES, Candidate
from ..config import Config

# Feature values × labels, up to which ssvm-learn searches too. The scaled C suits words well, and
# measurements less so.
_QUICK_SPARSE, _QUICK_DENSE = 300_000, 5_000_000


@dataclass(frozen=True)
class Space:
    candidates: tuple[Candidate, ...]  # the first stands if nothing can be compared
    big_steps: frozenset[Candidate] = frozenset()
    alone: Candidate | None = None  # without the prior: always tried, if not always a candidate

    @classmethod
    def of(cls, config: Config, method: TargetOnly, has_dev: bool) -> "Space":
        """Lists that the user gives with -c are tried in every combination."""
        values = method.choices()
        if method.names and (config.name_prior or method.names.suit(method.target)):
            values["name_prior"] = (True,)
        rows = product(*values.values())
        variants = [Variant(**dict(zip(values, row, strict=True))) for row in rows]
        if cs := sorted(set(config.c)):
            middle = cs[(len(cs) - 1) // 2]
            cs.sort(key=lambda c: abs(math.log(c / middle)))
            return cls(tuple(Candidate(c, variant) for variant in variants for c in cs))
        usual, is_quick = _usual_c(config, method)
        steps = {
            Candidate(two_digits(usual * step.c), step.variant): step.is_big
            for step in method.steps(variants)
        }
        first = next(iter(steps))
        if not (config.search or has_dev or is_quick):
            return cls((first,))
        if first.variant.name_prior and not config.name_prior:
            steps[Candidate(first.c, first.variant._replace(name_prior=False))] = False
        alone = None
        if step := method.without_prior(first.variant):
            alone = Candidate(two_digits(usual * step.c), step.variant)
            if not (config.prior_scale or method.lacking):
                steps[alone] = True
        return cls(tuple(steps), frozenset(filter(steps.__getitem__, steps)), alone)


def _usual_c(config: Config, method: TargetOnly) -> tuple[float, bool]:
    """With whether a search would take no more than seconds."""
    task, data = method.plain_task, method.target
    usual = task.scaled_c()
    if data.schema.structure.is_sequence:
        return usual, False
    if config.class_weight:
        # Weights act only through the examples that keep some slack, and a large C leaves none.
        weights = label_weights(data, config.class_weight)[data.gold]
        usual = two_digits(usual * min(1, np.median(weights) / (weights.max() or 1)) or usual)
    has_columns = task.coordinates and task.coordinates.columns.centres.any()
    budget = _QUICK_DENSE if has_columns else _QUICK_SPARSE
    return usual, data.n_values * len(data.labels) <= budget and len(data) >= LEAST_EXAMPLES
