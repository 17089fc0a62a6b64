"""Tagging beyond the best path: restrictions, runners-up and margins."""

from typing import NamedTuple

import numpy as np

from .._native.corpus import Corpus
from .._native.lattice import Search
from .._native.stop import Stop
from .._native.table import Table
from ..data.dataset import Dataset, Flags, Ids, Reals
from ..data.schemes import legal_paths
from ..models.base import BaseModel
from ..models.linear import LinearModel
from ..system.errors import DataError, OptionError

MOST_PATHS = 1000


class Paths(NamedTuple):
    labels: Ids  # [token, rank]; −1 where an example has no more paths
    scores: Reals  # [example, rank]; −∞ there
    margins: Reals | None  # by token: how much worse the best path with another label there is


def restricted_search(
    table: Table,
    corpus: Corpus,
    pins: Ids,
    allowed: Flags,
    limits: tuple[Flags, Flags | None, Flags] | None = None,
    stop: Stop | None = None,
) -> Search:
    """A token has its pinned label, or where that is −1, any that is allowed."""
    pinned, sets = np.unique(np.append(pins, -1), return_inverse=True)
    masks = np.where(pinned[:, None] < 0, allowed, pinned[:, None] == np.arange(len(allowed)))
    anywhere = np.ones(len(allowed), bool)
    starts, follows, ends = limits or (anywhere, None, anywhere)
    return Search(table, corpus, sets[:-1].astype(np.int32), masks, starts, follows, ends, stop)


def best_paths(
    model: BaseModel,
    data: Dataset,
    n_best: int = 1,
    margins: bool = False,
    constrain: bool = False,
    pins: Ids | None = None,
) -> Paths:
    """An example whose pins leave no legal path has no path at all."""
    if not isinstance(model, LinearModel):
        raise OptionError("a kernel model has no paths to rank, pin or constrain")
    if not 1 <= n_best <= MOST_PATHS:
        raise OptionError(f"the number of paths must be from 1 to {MOST_PATHS}")
    if constrain and model.scheme is None:
        raise DataError("the model's labels follow no tag scheme to constrain by", model.path)
    limits = legal_paths(model.labels, str(model.scheme)) if constrain else None
    pins = np.full(data.n_tokens, -1, np.int32) if pins is None else pins
    search = restricted_search(
        *model.decoder_input(data), pins, np.ones(len(model.labels), bool), limits
    )
    return Paths(*search.run(n_best, margins))
