"""The native decoder that suits a table of weights."""

from .._native import decoding
from .._native.corpus import Corpus
from .._native.lattice import Search
from .._native.stop import Stop
from .._native.table import Table
from ..data.dataset import Flags, Ids, Reals
from ..system.errors import OptionError


def best_labels(
    table: Table,
    corpus: Corpus,
    threads: int = 1,
    limits: tuple[Flags, Flags | None, Flags] | None = None,
    beam: int = 0,
) -> Ids:
    if beam:
        raise OptionError("--b is not supported: decoding is exact")
    return decoding.best_labels(table, corpus, threads, limits)


def emission_scores(table: Table, corpus: Corpus, threads: int = 1) -> Reals:
    return decoding.emission_scores(table, corpus, threads)


def search(
    table: Table,
    corpus: Corpus,
    sets: Ids,
    masks: Flags,
    starts: Flags,
    follows: Flags | None,
    ends: Flags,
    stop: Stop | None = None,
    beam: int = 0,
) -> Search:
    if beam:
        raise OptionError("--b is not supported: decoding is exact")
    return Search(table, corpus, sets, masks, starts, follows, ends, stop)
