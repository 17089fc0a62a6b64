"""A Dataset in the form that the native loops read."""

import numpy as np

from .._native.corpus import Corpus
from .._native.table import Table
from .dataset import Dataset, Flags, Reals


def unlabelled_corpus(data: Dataset, table: Table, given: Reals | None = None) -> Corpus:
    """Return the corpus, with given[token, label] added to what its features score."""
    arrays = data.starts, data.ids, data.values, data.bounds
    return Corpus(*arrays, table.n_features, table.n_labels, dense=data.dense, given=given)


def labelled_corpus(
    data: Dataset, table: Table, loss: float, allowed: Flags | None, losses: Reals | None = None
) -> Corpus:
    """Return the corpus with its gold labels, and what each mistake costs.

    The labels in `allowed` cost nothing at the data's unknown tokens. At the other tokens,
    losses[gold, other] multiplies the loss.
    """
    flags = unknown_loss = None
    if allowed is not None and data.unknown is not None:
        flags = data.unknown.view(np.uint8)
        unknown_loss = np.where(allowed, 0.0, loss)

    arrays = data.starts, data.ids, data.values, data.bounds
    shape = table.n_features, table.n_labels
    return Corpus(*arrays, *shape, data.gold, loss, flags, unknown_loss, data.dense, losses)
