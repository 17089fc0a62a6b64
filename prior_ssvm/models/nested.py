"""The search for a set of nested spans, as csrc/nested does it."""

from collections.abc import Sequence

import numpy as np

from .._native.corpus import Corpus
from .._native.nested import NestedSearch
from .._native.table import Table
from ..data.dataset import Dataset, Ids, Reals
from ..data.structures.nested import OUTSIDE, SpanRows, columns_of, layers_of, with_depths
from .constraints import Limits

INSIDE_SHARE = 0.5  # of a token between a span's first and last, in Ψ


def search(table: Table, corpus: Corpus, labels: Sequence[str]) -> NestedSearch:
    return NestedSearch(table, corpus, columns_of(labels).reshape(-1, 2, 4), labels.index(OUTSIDE))


def best_spans(
    table: Table, corpus: Corpus, labels: Sequence[str], with_margins: bool = False
) -> tuple[SpanRows, Reals]:
    """Return the spans in reading order, and their margins, which are zeros unless asked for."""
    spans, margins = search(table, corpus, labels).best_spans(0, corpus.n_examples, with_margins)
    order = np.lexsort((-spans[:, 1], spans[:, 0]))
    margins = margins[order] if with_margins else np.zeros(len(spans))
    return with_depths(*spans[order, :3].T), margins


def best_targets(
    table: Table, corpus: Corpus, data: Dataset, labels: tuple[str, ...], limits: Limits | None
) -> Ids:
    return layers_of(best_spans(table, corpus, labels)[0], labels, data.n_tokens)
