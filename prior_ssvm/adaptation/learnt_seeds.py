"""Lets training move the mixture in w0 = table × mixture, and not only the weights around it.

Each token gets the scores of the table's columns as features: z = x × table × projection. Weights
V on z are the weights table × projection × V on x, so V becomes part of the mixture afterwards.
A new label then learns which of the source's labels it is like from a few hundred numbers.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._native.decoding import emission_scores
from .._native.names import Names
from .._native.table import Table
from ..data.corpus import unlabelled_corpus
from ..data.dataset import Dataset, Ids, Reals
from ..features.standardisation import with_columns
from ..models.linear import LinearModel
from ..models.prior_weights import column_names
from ..models.weights import Weights
from ..problems.formulation import Formulation
from ..system.errors import OptionError

_MOST_COLUMNS = 64  # each is one more feature of every token
_SHARE = 0.2  # ‖z‖² over ‖x‖²


def _names(n_columns: int) -> Names:
    return Names(f"<prior score {n}>" for n in range(n_columns))


def can_learn_seeds(priors: Sequence[LinearModel], formulation: Formulation) -> bool:
    return len(column_names(priors)) <= _MOST_COLUMNS and not formulation.is_higher_order


def with_score_names(
    target: Dataset, priors: Sequence[LinearModel], formulation: Formulation
) -> Dataset:
    features = target.features.copy()
    if can_learn_seeds(priors, formulation):
        features.ids_of(_names(len(column_names(priors))), True)
    return replace(target, features=features)


@dataclass(frozen=True, eq=False)
class ScoreFeatures:
    target: Dataset
    table: Weights  # on the target's features
    ids: Ids  # of z among them
    square_norm: float  # the mean ‖x‖², once any columns are standardised

    @classmethod
    def of(cls, target: Dataset, table: Weights, square_norm: float) -> "ScoreFeatures":
        ids = target.features.ids_of(_names(table.n_labels))
        if (ids < 0).any():
            raise OptionError(
                f"--learn-seeds needs first order, and priors of up to {_MOST_COLUMNS} labels"
            )
        return cls(target, table, ids, square_norm)

    @cached_property
    def _native(self) -> Table:
        return self.table.table()

    def _centred(self, data: Dataset) -> Reals:
        scores = emission_scores(self._native, unlabelled_corpus(data, self._native))
        return scores - scores.mean(axis=1, keepdims=True)

    @cached_property
    def _factor(self) -> float:
        size = float(np.square(self._centred(self.target)).sum()) / self.target.n_tokens
        return (_SHARE * self.square_norm / size) ** 0.5 if size > 1e-200 else 0.0

    def added_to(self, data: Dataset) -> Dataset:
        return with_columns(data, self.ids, self._centred(data) * self._factor)

    def as_mixture(self, weights: Weights) -> Weights:
        """projection × V, from weights that hold V."""
        projection = (np.eye(len(self.ids)) - 1 / len(self.ids)) * self._factor
        return Weights.from_dense(projection).times(weights.rows(self.ids))
