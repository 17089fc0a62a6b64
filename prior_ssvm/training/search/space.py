"""The candidates of a structural SVM's search."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from ...adaptation.class_weights import label_weights
from ...adaptation.target_only import TargetOnly, Variant
from ...problems.task import two_digits
from ..choice import LEAST_EXAMPLES, Candidate
from ..config import Config

# Times the scaled C. A tagger's score is nearly flat from there on, and its fits are dear.
_C_STEPS = (0.3, 1)
_CLASSIFIER_STEPS = (0.03, 0.1, 0.3, 1, 3, 10, 30)
# Feature values × labels, up to which ssvm-learn searches too. The scaled C suits words well, and
# measurements less so.
_QUICK_SPARSE, _QUICK_DENSE = 300_000, 5_000_000


@dataclass(frozen=True)
class Space:
    """The Cs are tried with each of the first variants. Then each group of changes is tried, on
    the best candidate so far."""

    default: Candidate  # for when nothing can be compared
    cs: tuple[float, ...]
    first: tuple[Variant, ...]
    changes: tuple[tuple[dict[str, Any], ...], ...] = ()
    n_outcomes: int = 1  # of each fit
    compares: bool = False  # with the source's model and the target's own
    is_open: bool = False  # whether other Cs may be tried, past the best

    @property
    def size(self) -> int:
        return len(self.cs) * len(self.first) * self.n_outcomes + sum(map(len, self.changes))

    @classmethod
    def of(cls, config: Config, method: TargetOnly, has_dev: bool) -> "Space":
        """Lists that the user gives with -c are tried in every combination."""
        values, n_outcomes = method.choices(), 1
        if method.names and (config.name_prior or method.names.suit(method.target)):
            values["name_prior"] = (True,) if config.name_prior else (True, False)
        if name := method.OUTCOMES:
            n_outcomes, values[name] = len(values[name]), values[name][:1]
        open_c = not config.c
        listed = {name: each[:1] if open_c else each for name, each in values.items()}
        first = tuple(
            Variant(**dict(zip(listed, row, strict=True))) for row in product(*listed.values())
        )
        changes = tuple(
            tuple({name: value} for value in each[1:])
            for name, each in values.items()
            if open_c and len(each) > 1
        )
        cs, usual = _cs(config, method, first[0], has_dev)
        compares = open_c and "prior_scale" in values and method.target.unknown is None
        return cls(
            Candidate(usual, first[0]),
            cs,
            first,
            changes,
            n_outcomes,
            compares,
            open_c and len(cs) > 1,
        )


def _cs(
    config: Config, method: TargetOnly, variant: Variant, has_dev: bool
) -> tuple[tuple[float, ...], float]:
    """Those to try, and the usual one."""
    if cs := tuple(sorted(set(config.c))):
        return cs, cs[len(cs) // 2]
    data, task = method.target, method.task(None, Variant(prior_weights=variant.prior_weights))
    usual = task.scaled_c()
    is_chain = data.schema.structure.is_sequence
    if config.class_weight and not is_chain:
        # Weights act only through the examples that keep some slack, and a large C leaves none.
        weights = label_weights(data, config.class_weight)[data.gold]
        usual = two_digits(usual * min(1, np.median(weights) / (weights.max() or 1)) or usual)
    budget = (
        _QUICK_DENSE
        if task.coordinates and task.coordinates.columns.centres.any()
        else _QUICK_SPARSE
    )
    is_quick = not is_chain and data.n_values * len(data.labels) <= budget
    if not (config.search or has_dev or (is_quick and len(data) >= LEAST_EXAMPLES)):
        return (usual,), usual
    return tuple(
        two_digits(usual * step) for step in (_C_STEPS if is_chain else _CLASSIFIER_STEPS)
    ), usual
