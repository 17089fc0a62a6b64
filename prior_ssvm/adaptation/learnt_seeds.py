"""Lets training move the mixture in w0 = table × mixture, and not only the weights around it.

Each token gets the scores of the table's columns as features: z = x × table × projection. Weights
V on z are the weights table × projection × V on x, so V becomes part of the mixture afterwards.
A new label then learns which of the source's labels it is like from a few hundred numbers.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._native.decoding import emission_scores
from .._native.table import Table
from ..data.corpus import unlabelled_corpus
from ..data.dataset import Dataset, Reals
from ..models.linear import LinearModel
from ..models.prior_weights import PriorWeights, column_names
from ..models.weights import Weights
from ..problems.formulation import Formulation
from ..problems.task import Task
from ..system.errors import OptionError
from .coordinates import standardisation
from .objective import Objective

_MOST_COLUMNS = 64  # each is one more feature of every token
_SHARE = 0.2  # ‖z‖² over ‖x‖²


def can_learn_seeds(priors: Sequence[LinearModel], formulation: Formulation) -> bool:
    return len(column_names(priors)) <= _MOST_COLUMNS and not formulation.is_higher_order


def _centred_scores(table: Table, data: Dataset) -> Reals:
    scores = emission_scores(table, unlabelled_corpus(data, table))
    return scores - scores.mean(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class ScoreFeatures:
    """The features z, which are numbered after the target's own."""

    table: Table  # on the target's features
    n_features: int  # of the target
    factor: float  # of the projection, which also centres the scores

    @classmethod
    def of(cls, target: Dataset, prior: PriorWeights, objective: Objective) -> "ScoreFeatures":
        if not can_learn_seeds(prior.priors, objective.formulation):
            raise OptionError(
                f"--learn-seeds needs first order, and priors of up to {_MOST_COLUMNS} labels"
            )
        table = prior.table.table()
        solved = target
        if objective.standardise:
            solved = standardisation(target, prior).applied(target)
        size = float(np.square(_centred_scores(table, target)).sum()) / target.n_tokens
        factor = (_SHARE * solved.mean_square_norm() / size) ** 0.5 if size > 1e-200 else 0.0
        return cls(table, len(target.features), factor)

    @property
    def _ids(self) -> np.ndarray:
        return np.arange(self.table.n_labels, dtype=np.int32) + self.n_features

    def added_to(self, task: Task) -> Task:
        """Give each of the task's tokens the features z, whose weights start at zero."""
        names = [f"<prior score {n}>" for n in range(self.table.n_labels)]
        return task.with_features(names, _centred_scores(self.table, task.data) * self.factor)

    def as_mixture(self, change: Weights) -> Weights:
        """Return projection × V, from a fit's change of weights, which holds V."""
        n_scores = self.table.n_labels
        projection = (np.eye(n_scores) - 1 / n_scores) * self.factor
        return Weights.from_dense(projection).times(change.rows(self._ids))
