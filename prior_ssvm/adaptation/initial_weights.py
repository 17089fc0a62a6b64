"""Makes w0: the priors' weights, mixed, seeded and scaled, plus a start for new labels."""

from dataclasses import dataclass, replace

import numpy as np

from .._native.names import Names
from ..data.dataset import Dataset
from ..data.structures import NESTED
from ..models.prior_weights import PriorWeights
from ..models.weights import Weights
from ..problems.task import Task
from .learnt_seeds import ScoreFeatures
from .mixing import with_shares
from .new_labels import with_new_labels
from .prototypes import with_prototypes
from .seeds import seeded, with_nested_seeds
from .setting import Setting
from .variant import Variant

_SAMPLE_ROWS = 5000
_LEAST_SAVING = 50_000  # weights, for which the short form is worth its two sections


@dataclass(frozen=True, eq=False)
class InitialWeights:
    """w0 = inherited + added, on the target's features."""

    features: Names
    inherited: PriorWeights
    added: Weights  # what the target's own examples and labels suggest
    scores: ScoreFeatures | None  # by which training may move the seeds
    is_short: bool  # whether the model keeps the priors' table and a change, in place of their sum

    @property
    def total(self) -> Weights:
        return self.inherited.weights.plus(self.added)

    def prepared(self, task: Task) -> Task:
        """Ask of a task near these weights what merging its fit will need."""
        if self.scores:
            task = self.scores.added_to(task)
        return replace(task, saves_change=self.is_short)


def inherited_weights(target: Dataset, setting: Setting, variant: Variant) -> PriorWeights:
    """Return the part of w0 that comes from the priors."""
    assert setting.prior is not None
    weights = with_shares(setting.prior.weights, target, variant.prior_weights)
    if variant.seed_labels:
        weights = seeded(weights, target)
    elif target.schema.structure is NESTED:
        weights = with_nested_seeds(weights)
    return replace(weights, scale=variant.prior_scale)


def initial_weights(target: Dataset, setting: Setting, variant: Variant) -> InitialWeights:
    """Return the weights that adapting to the target starts from, and stays near."""
    objective = setting.objective
    is_first_order = not objective.formulation.is_higher_order
    inherited = inherited_weights(target, setting, variant)

    added = Weights.zeros(len(target.features), len(target.labels), False)
    if variant.seed_labels and is_first_order:
        added = with_prototypes(added, target, objective.scheme, objective.loss_scale)
    known = inherited.known if variant.prior_scale else ()
    added = with_new_labels(added, target, setting, variant, known)

    if variant.learn_seeds:
        scores = ScoreFeatures.of(target, inherited, objective)
        return InitialWeights(target.features, inherited, added, scores, is_short=True)
    is_short = is_first_order and _seeds_are_bulky(inherited)
    return InitialWeights(target.features, inherited, added, None, is_short)


def _seeds_are_bulky(inherited: PriorWeights) -> bool:
    """Tell from a sample of the target's rows whether seeds would make the table much longer."""
    filled = np.flatnonzero(np.diff(inherited.table.starts))
    sample = inherited.table.rows(filled[:_SAMPLE_ROWS])
    growth = len(sample.times(inherited.mixture).values) / max(1, len(sample.values)) - 1
    return growth * inherited.n_stored > _LEAST_SAVING
