"""Tagging beyond the best path: restrictions, runners-up and margins."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._native.corpus import Corpus
from .._native.stop import Stop
from .._native.table import Table
from ..data.dataset import Dataset, Flags, Ids, Reals
from ..data.structures import MULTILABEL
from ..data.tags.schemes import legal_paths
from ..models import decoders
from ..models.base import BaseModel
from ..models.constraints import Limits
from ..models.linear import LinearModel
from ..system.errors import DataError, OptionError
from .parts import encoded_parts

if TYPE_CHECKING:
    from .._native.trellis_search import TrellisSearch

MOST_PATHS = 1000
MOST_RANKED_LABELS = 5_000_000  # a sequence's tokens × paths
WIDEST_BEAM = 100_000
FREE = -1  # as a pin. Below it, FREE − 1 − k forbids label k.


class Paths(NamedTuple):
    labels: Ids  # [token, rank]; −1 where an example has no more paths
    scores: Reals  # [example, rank]; −∞ there
    margins: Reals | None  # by token: how much worse the best path with another label there is


def forbidding(labels: Ids) -> Ids:
    """The pins that leave a token any label but these."""
    return FREE - 1 - labels


def restricted_search(
    table: Table,
    corpus: Corpus,
    pins: Ids,
    allowed: Flags,
    limits: tuple[Flags, Flags | None, Flags] | None = None,
    stop: Stop | None = None,
    beam: int = 0,
) -> "TrellisSearch":
    """A token has its pinned label, or else any that is allowed and that its pin leaves it."""
    k = len(allowed)
    used = np.bincount(pins + k + 1, minlength=2 * k + 1) > 0
    used[k] = True
    pinned, labels = np.flatnonzero(used)[:, None] - k - 1, np.arange(k, dtype=np.int32)
    masks = np.where(pinned < 0, allowed & (pinned != forbidding(labels)), pinned == labels)
    sets = (np.cumsum(used, dtype=np.int32) - 1)[pins + k + 1]
    anywhere = np.ones(k, bool)
    starts, follows, ends = limits or (anywhere, None, anywhere)
    return decoders.search(table, corpus, sets, masks, starts, follows, ends, stop, beam)


def _linear(model: BaseModel) -> LinearModel:
    if not isinstance(model, LinearModel):
        raise OptionError("a kernel model has no paths to rank, pin or constrain")
    if model.schema.structure is MULTILABEL:
        raise OptionError("a multi-label model has no paths to rank, pin or constrain")
    return model


def _limits(model: LinearModel, constrain: bool | None) -> Limits | None:
    """None leaves it to the model."""
    if not constrain:
        return model.limits if constrain is None else None
    if model.scheme is None:
        raise DataError("the model's labels follow no tag scheme to constrain by", model.path)
    return model.limits or legal_paths(model.labels, model.scheme)


def check_search(model: BaseModel, n_best: int = 1, beam: int = 0) -> None:
    if not 1 <= n_best <= MOST_PATHS:
        raise OptionError(f"the number of paths must be from 1 to {MOST_PATHS}")
    if not 0 <= beam <= WIDEST_BEAM:
        raise OptionError(f"the beam must be from 0 to {WIDEST_BEAM:,}")
    if beam and not model.schema.structure.is_sequence:
        raise OptionError("--b is for a model of sequences")


def best_labels(
    model: BaseModel,
    data: Dataset,
    threads: int = 1,
    constrain: bool | None = None,
    beam: int = 0,
) -> Ids:
    check_search(model, beam=beam)
    if (
        not constrain and not model.schema.structure.is_sequence
    ):  # it may have its own way with ties
        return model.predict(data, threads)
    linear = _linear(model)
    limits = _limits(linear, constrain)
    parts = (linear.decoder_input(part) for _, part in encoded_parts(model.schema, data))
    return np.concatenate([decoders.best_labels(*part, threads, limits, beam) for part in parts])


def best_paths(
    model: BaseModel,
    data: Dataset,
    n_best: int = 1,
    margins: bool = False,
    constrain: bool | None = None,
    pins: Ids | None = None,
    beam: int = 0,
) -> Paths:
    """An example whose pins leave no legal path has no path at all."""
    linear = _linear(model)
    check_search(model, n_best, beam)
    if cause := too_many_labels(data, n_best):
        raise DataError(cause, data.path)
    limits = _limits(linear, constrain)
    pins = np.full(data.n_tokens, FREE, np.int32) if pins is None else pins
    anything = np.ones(len(model.labels), bool)
    searches = (
        restricted_search(*linear.decoder_input(part), pins[tokens], anything, limits, beam=beam)
        for tokens, part in encoded_parts(model.schema, data)
    )
    labels, scores, leads = zip(*(each.run(n_best, margins) for each in searches), strict=True)
    joined = np.concatenate
    return Paths(joined(labels), joined(scores), joined(leads) if margins else None)


def too_many_labels(data: Dataset, n_best: int) -> str | None:
    longest = int(np.diff(data.bounds).max(initial=0))
    if longest * n_best <= MOST_RANKED_LABELS:
        return None
    return (
        f"{longest:,} tokens in one sequence, times {n_best} paths, are over the limit of "
        f"{MOST_RANKED_LABELS:,}; ask for fewer paths, or split the sequence"
    )
