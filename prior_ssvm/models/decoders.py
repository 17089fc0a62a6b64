"""The native decoder that suits a table of weights."""

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from .._native import decoding
from .._native.corpus import Corpus
from .._native.stop import Stop
from .._native.table import Table
from ..data.dataset import Flags, Ids, Reals
from ..data.limits import LATTICE_CELLS
from ..system.errors import DataError
from ..system.resources import ordered_map

if TYPE_CHECKING:
    from .._native.high_order_table import HighOrderTable
    from .._native.trellis_search import TrellisSearch

_EXAMPLES_AT_ONCE = 256


def check_trellis(longest: int, n_labels: int, width: int, path: str | None = None) -> None:
    """Refuse a trellis that is too large.

    width is the number of labels in a state, or 2 for features of label pairs if more.
    """
    if longest * n_labels**width > LATTICE_CELLS:
        raise DataError(
            f"{longest:,} tokens in one sequence, times {n_labels**width:,} states, are over the "
            f"limit of {LATTICE_CELLS:,}; split the sequence",
            path,
        )


def best_labels(
    table: "Table | HighOrderTable",
    corpus: Corpus,
    threads: int = 1,
    limits: tuple[Flags, Flags | None, Flags] | None = None,
    beam: int = 0,
) -> Ids:
    """Return the best paths. A sequence with none within the limits gets its best without them."""
    if isinstance(table, Table) and not beam:
        prepared = None if limits is None else decoding.Limits(table, *limits)
        return decoding.best_labels(table, corpus, threads, prepared)

    anywhere = np.ones(table.n_labels, bool)
    starts, follows, ends = limits or (anywhere, None, anywhere)
    paths = search(table, corpus, None, anywhere[None], starts, follows, ends, None, beam)

    def best_path(span: tuple[int, int]) -> Ids:
        ranked_paths = paths.run(1, False, *span)[0]
        return ranked_paths[:, 0]

    spans = pairwise([*range(0, corpus.n_examples, _EXAMPLES_AT_ONCE), corpus.n_examples])
    labels = np.concatenate([np.zeros(0, np.int32), *ordered_map(best_path, spans, threads)])
    if limits and (labels < 0).any():
        return np.where(labels < 0, best_labels(table, corpus, threads, None, beam), labels)
    return np.maximum(labels, 0)


def emission_scores(table: "Table | HighOrderTable", corpus: Corpus, threads: int = 1) -> Reals:
    """Return token × label scores, without what depends on earlier labels."""
    return decoding.emission_scores(first_order(table), corpus, threads)


def first_order(table: "Table | HighOrderTable") -> Table:
    return table if isinstance(table, Table) else table.first


def search(
    table: "Table | HighOrderTable",
    corpus: Corpus,
    sets: Ids | None,
    masks: Flags,
    starts: Flags,
    follows: Flags | None,
    ends: Flags,
    stop: Stop | None = None,
    beam: int = 0,
) -> "TrellisSearch":
    from .._native.trellis_search import TrellisSearch  # plain tagging starts sooner without it

    if not isinstance(table, Table):
        check_trellis(corpus.longest, table.n_labels, max(table.order, 2))
    return TrellisSearch(table, corpus, sets, masks, starts, follows, ends, stop, beam)
