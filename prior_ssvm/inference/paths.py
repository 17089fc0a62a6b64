"""Searches a model's labellings: the best, the runners-up, and those within restrictions."""

from typing import TYPE_CHECKING

import numpy as np

from .._native.corpus import Corpus
from .._native.stop import Stop
from .._native.table import Table
from ..data.dataset import Dataset, Flags, Ids
from ..data.tags.schemes import legal_paths
from ..models import decoders
from ..models.base import BaseModel
from ..models.constraints import Limits
from ..models.linear import LinearModel
from ..system.errors import DataError, OptionError
from .parts import decoded_parts
from .predictions import Paths

if TYPE_CHECKING:
    from .._native.trellis_search import TrellisSearch

MOST_PATHS = 1000
MOST_RANKED_LABELS = 5_000_000  # a sequence's tokens × paths
WIDEST_BEAM = 100_000
FREE = -1  # as a pin. Below it, FREE − 1 − k forbids label k.


def forbidding(labels: Ids) -> Ids:
    """Return the pins that leave a token any label but these."""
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
    """Prepare a search in which a token has its pinned label, or any allowed one that it may."""
    # Each distinct pin becomes a mask of labels. Pins run from −k − 1 to k − 1, and FREE is at k.
    k = len(allowed)
    places = pins + k + 1
    is_used = np.bincount(places, minlength=2 * k + 1) > 0
    is_used[k] = True
    mask_of_token = (np.cumsum(is_used, dtype=np.int32) - 1)[places]

    distinct = np.flatnonzero(is_used)[:, None] - k - 1
    labels = np.arange(k, dtype=np.int32)
    masks = np.where(distinct < 0, allowed & (distinct != forbidding(labels)), distinct == labels)

    anywhere = np.ones(k, bool)
    starts, follows, ends = limits or (anywhere, None, anywhere)
    return decoders.search(table, corpus, mask_of_token, masks, starts, follows, ends, stop, beam)


def check_search(model: BaseModel, n_best: int = 1, beam: int = 0) -> None:
    if not 1 <= n_best <= MOST_PATHS:
        raise OptionError(f"the number of paths must be from 1 to {MOST_PATHS}")
    if not 0 <= beam <= WIDEST_BEAM:
        raise OptionError(f"the beam must be from 0 to {WIDEST_BEAM:,}")
    if beam and not model.schema.structure.is_sequence:
        raise OptionError("--b is for a model of sequences")


def too_many_labels(data: Dataset, n_best: int) -> str | None:
    """Return why so many paths cannot be ranked, if they cannot."""
    if data.n_tokens * n_best <= MOST_RANKED_LABELS:
        return None
    longest = int(np.diff(data.bounds).max())
    if longest * n_best <= MOST_RANKED_LABELS:
        return None
    return (
        f"{longest:,} tokens in one sequence, times {n_best} paths, are over the limit of "
        f"{MOST_RANKED_LABELS:,}; ask for fewer paths, or split the sequence"
    )


def best_labels(
    model: BaseModel,
    data: Dataset,
    threads: int = 1,
    constrain: bool | None = None,
    beam: int = 0,
) -> Ids:
    """Return each token's label on the best path. constrain=None leaves that to the model."""
    check_search(model, beam=beam)
    if not constrain and not model.schema.structure.is_sequence:
        return model.predict(data, threads)  # A classifier may have its own way with ties.

    linear = _linear(model)
    limits = _limits(linear, constrain)

    def decode(tokens: slice, part: Dataset, threads: int) -> Ids:
        if limits is linear.limits and linear.is_plain_chain and not beam:
            return linear.predict(part, threads)
        return decoders.best_labels(*linear.decoder_input(part), threads, limits, beam)

    return np.concatenate(decoded_parts(linear, data, decode, threads))


def best_paths(
    model: BaseModel,
    data: Dataset,
    n_best: int = 1,
    margins: bool = False,
    constrain: bool | None = None,
    pins: Ids | None = None,
    beam: int = 0,
) -> Paths:
    """Return the best paths. A sequence whose pins leave no legal path has no path at all."""
    linear = _linear(model)
    check_search(model, n_best, beam)
    if cause := too_many_labels(data, n_best):
        raise DataError(cause, data.path)

    limits = _limits(linear, constrain)
    is_plain = limits is linear.limits and linear.is_plain_chain and pins is None and not beam

    def decode(tokens: slice, part: Dataset, threads: int) -> Paths:
        if is_plain and margins and n_best == 1:
            labels, scores, leads = linear.labels_and_margins(part)
            return Paths(labels[:, None], scores[:, None], leads)

        own_pins = np.full(part.n_tokens, FREE, np.int32) if pins is None else pins[tokens]
        any_label = np.ones(len(model.labels), bool)
        table, corpus = linear.decoder_input(part)
        search = restricted_search(table, corpus, own_pins, any_label, limits, beam=beam)
        return Paths(*search.run(n_best, margins))

    parts = decoded_parts(linear, data, decode, 1)
    if len(parts) == 1:
        return parts[0]

    labels, scores, leads = zip(*parts, strict=True)
    joined_leads = np.concatenate(leads) if margins else None
    return Paths(np.concatenate(labels), np.concatenate(scores), joined_leads)


def _linear(model: BaseModel) -> LinearModel:
    if not isinstance(model, LinearModel):
        raise OptionError("a kernel model has no paths to rank, pin or constrain")
    return model


def _limits(model: LinearModel, constrain: bool | None) -> Limits | None:
    if constrain is None:
        return model.limits
    if not constrain:
        return None
    if model.scheme is None:
        raise DataError("the model's labels follow no tag scheme to constrain by", model.path)
    return model.limits or legal_paths(model.labels, model.scheme)
