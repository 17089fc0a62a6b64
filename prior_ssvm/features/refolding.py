"""Suits data to a model that differs from it in whether characters are folded."""

from dataclasses import replace

import numpy as np

from .._native.folding import folded
from .._native.names import Names
from ..data.dataset import Dataset
from ..data.tokens import Tokens, pack_cells
from .expansion import TemplateExpander
from .templates import columns_read, feature_rules


def refolded(data: Dataset, folds: bool) -> Dataset:
    """Return the data with that setting. Documents may lose their features, to be added again."""
    data = replace(data, schema=replace(data.schema, folds=folds))
    if data.words is None or all(folded(word) == word for word in data.words.vocabulary):
        return data
    if data.schema.input == "columns":
        return _expanded_again(data)
    return replace(
        data,
        schema=data.schema.plain(),
        features=Names(),
        starts=np.zeros(len(data) + 1, np.int64),
        ids=np.zeros(0, np.int32),
        values=None,
        dense=(),
    )


def _expanded_again(data: Dataset) -> Dataset:
    """Redo the template's lines that read only the words, since no other column was kept."""
    assert data.words
    lines = [line for line in data.schema.template if feature_rules([line])]
    places = [k for k, line in enumerate(lines) if columns_read([line]) == 1]
    of_words = replace(data.schema, template=tuple(lines[k] for k in places))

    features = data.features.copy()
    text, spans = pack_cells(list(data.words.vocabulary))
    tokens = Tokens(text, [spans[data.words.ids]])
    rows, _ = TemplateExpander(of_words, features, True).expand(tokens, data.bounds)

    ids = data.ids.copy()  # in which each token's row opens with the template's features
    ids[(data.starts[:-1, None] + np.array(places, int)).ravel()] = rows.ids
    return replace(data, features=features, ids=ids)
