"""Draws labels to calibrate a student on, where there are no true ones.

By these labels, each of the student's decisions is right as often as it is likely to be: by the
teacher's confidence where the two agree, and otherwise by _DISPUTED.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..data.dataset import Dataset
from ..data.structures.joint import CLASS, CLASS_PREFIX
from ..evaluation.metrics import Tags
from ..inference.confidence import decisions
from ..inference.structures import span_decoder_of
from ..models.base import BaseModel
from ..training.span_scoring import among
from .teacher import outside_of

_DISPUTED = 0.4  # the share of its disputes with the teacher in which a student is right


def likely_truth(
    teacher: BaseModel, best: Dataset, sure: NDArray, guessed: NDArray, seed: int
) -> Dataset:
    """Return the drawn labels.

    `best` has the teacher's answers, `sure` its confidences, and `guessed` the student's answers,
    numbered by the teacher's labels.
    """
    draws = np.random.PCG64(seed).random_raw(guessed.shape) / 2.0**64
    if teacher.schema.structure.has_own_search:
        targets = _likely_spans(best, sure, guessed, draws)
    elif guessed.ndim == 2:
        targets = np.where(best.gold, draws < sure, guessed & (draws < _DISPUTED))
    else:
        targets = _likely_labels(teacher, best, sure, guessed, draws)
    return replace(best, targets=targets)


def _likely_labels(
    teacher: BaseModel, best: Dataset, sure: NDArray, guessed: NDArray, draws: NDArray
) -> NDArray:
    """Return a student's tags or classes, with other labels where they are drawn to be wrong."""
    guessed = np.where(guessed < 0, best.gold, guessed)
    is_agreed = guessed == best.gold
    if teacher.scheme:
        agreed = Tags(teacher.labels, best.gold, guessed, best.bounds).entities()[0]
        is_agreed = np.isin(np.arange(len(guessed)), agreed.firsts)

    # An entity is right or wrong as a whole, by the draw at its first token.
    firsts = decisions(teacher.labels, teacher.scheme, guessed, best.bounds)[0].firsts
    deciding_tokens = np.zeros(len(guessed), int)
    deciding_tokens[firsts] = firsts
    deciding_tokens = np.maximum.accumulate(deciding_tokens)
    is_wrong = (draws >= np.where(is_agreed, sure, _DISPUTED))[deciding_tokens]

    outside = outside_of(teacher)
    other = (guessed + 1) % len(teacher.labels) if outside is None else outside
    return np.where(is_wrong, other, guessed).astype(np.int32)


def _likely_spans(best: Dataset, sure: NDArray, guessed: NDArray, draws: NDArray) -> NDArray:
    """Return a joint or nested student's answers, less the spans that are drawn to be wrong."""
    decoder = span_decoder_of(best.schema.structure)
    marked = decoder.marked(guessed, best.labels, best.bounds)
    is_agreed = among(marked, decoder.marked(best.gold, best.labels, best.bounds))

    columns = np.array(
        [CLASS if name.startswith(CLASS_PREFIX) else 0 for name in marked.names], int
    )
    cells = marked.entities.firsts, columns[marked.entities.types]
    is_right = draws[cells] < np.where(is_agreed, sure[cells], _DISPUTED)
    return decoder.with_only(guessed, best.labels, best.bounds, is_right)
