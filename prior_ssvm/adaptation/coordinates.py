"""Standardises a target's columns as its priors' were."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..data.dataset import Dataset, Ids
from ..data.schema import BIAS
from ..features.standardisation import Standardisation
from ..models.linear import LinearModel
from ..models.statistics import column
from ..problems.coordinates import Coordinates
from ..problems.task import two_digits

if TYPE_CHECKING:
    from ..models.prior_weights import PriorWeights


def as_in_priors(
    columns: Standardisation, priors: Sequence[LinearModel], rows: Sequence[Ids]
) -> Standardisation:
    """Overwrite the columns that a prior standardised, since a source has seen more of them.

    rows holds each feature's row in each prior. The first prior has the last word.
    """
    centres = columns.centres.copy()
    scales = columns.scales.copy()
    for prior, prior_rows in reversed(list(zip(priors, rows, strict=True))):
        if prior.statistics is None:
            continue
        recorded = prior.statistics.rows(prior_rows)
        is_recorded = column(recorded, "scale") > 0
        centres[is_recorded] = column(recorded, "centre")[is_recorded]
        scales[is_recorded] = column(recorded, "scale")[is_recorded]
    return Standardisation(centres, scales)


def standardisation(data: Dataset, prior: "PriorWeights | None") -> Standardisation:
    """Return the centre and scale of each of the data's features."""
    columns = Standardisation.of(data)
    if prior is None:
        return columns
    return as_in_priors(columns, prior.priors, prior.rows)


def standard_coordinates(data: Dataset, columns: Standardisation) -> Coordinates:
    """Give the constant feature a tenth of the others' squared norm, whatever their units."""
    constant = data.features.get(BIAS)
    columns = Standardisation(np.copy(columns.centres), np.copy(columns.scales))
    columns.centres[constant] = 0
    columns.scales[constant] = 1

    others = columns.applied(data).mean_square_norm() - 1
    if others > 1e-12:
        columns.scales[constant] = two_digits((others / 10) ** -0.5)
    return Coordinates(columns, constant)
