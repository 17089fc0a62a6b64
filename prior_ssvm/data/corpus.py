"""A Dataset in the form that the native loops read."""

import numpy as np

from .._native.corpus import Corpus
from .._native.table import Table
from .dataset import Dataset, Flags


def unlabelled_corpus(data: Dataset, table: Table) -> Corpus:
    return Corpus(data.starts, data.ids, data.values, data.bounds, table.n_features, table.n_labels)


def labelled_corpus(data: Dataset, table: Table, loss: float, allowed: Flags | None) -> Corpus:
    """allowed: the labels that cost nothing at the data's unknown tokens."""
    flags = losses = None
    if allowed is not None and data.unknown is not None:
        flags, losses = data.unknown.view(np.uint8), np.where(allowed, 0.0, loss)
    arrays = data.starts, data.ids, data.values, data.bounds
    return Corpus(*arrays, table.n_features, table.n_labels, data.gold, loss, flags, losses)
