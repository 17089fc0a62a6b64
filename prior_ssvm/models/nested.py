"""The search for a set of nested spans, as csrc/nested does it."""

from collections.abc import Sequence

import numpy as np

from .._native.corpus import Corpus
from .._native.nested import NestedSearch
from .._native.table import Table
from ..data.dataset import Ids, Reals
from ..data.structures.nested import SpanRows, columns_of, with_depths


def search(table: Table, corpus: Corpus, columns: Ids) -> NestedSearch:
    return NestedSearch(table, corpus, columns.reshape(len(columns), 2, -1))


def best_spans(
    table: Table, corpus: Corpus, labels: Sequence[str], with_margins: bool = False
) -> tuple[SpanRows, Reals]:
    """Return the spans in reading order, and their margins, which are zeros unless asked for."""
    searching = search(table, corpus, columns_of(labels))
    spans, margins = searching.best_spans(0, corpus.n_examples, with_margins)
    order = np.lexsort((-spans[:, 1], spans[:, 0]))
    margins = margins[order] if with_margins else np.zeros(len(spans))
    return with_depths(*spans[order, :3].T), margins
