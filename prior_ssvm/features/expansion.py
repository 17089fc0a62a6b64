"""Spells out the features that a template gives tokens, and numbers them."""

import numpy as np

from .._native.columns import number_cells
from .._native.expansion import Expander
from .._native.names import Names
from ..data.dataset import Offsets
from ..data.examples import Sparse
from ..data.schema import Schema
from ..data.tokens import Tokens, Words
from .templates import compiled

_CACHED_CELLS = 100_000  # past which an expander that adds no features starts afresh


class TemplateExpander:
    """Applies a schema's template to sentences, and remembers the work on each distinct cell."""

    def __init__(self, schema: Schema, features: Names, grow: bool) -> None:
        self._template = compiled(schema.template, schema.folds)
        self._features = features
        self._grow = grow
        self._expander = Expander(self._template, features, grow)

    def expand(self, tokens: Tokens, bounds: Offsets) -> tuple[Sparse, Words]:
        if not self._grow and len(self._expander.cells) > _CACHED_CELLS:
            self._expander = Expander(self._template, self._features, False)

        vocabulary = self._expander.cells
        cells = np.stack([number_cells(tokens.text, spans, vocabulary) for spans in tokens.columns])
        ids = self._expander.expand(cells, bounds)
        starts = np.arange(len(ids) + 1, dtype=np.int64) * ids.shape[1]
        return Sparse(starts, ids.ravel()), Words(vocabulary, cells[0])
