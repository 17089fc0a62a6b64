"""Spells out the features that a template gives tokens, and numbers them."""

import numpy as np

from .._native.columns import number_cells
from .._native.expansion import Expander
from .._native.names import Names
from ..data.dataset import Offsets
from ..data.examples import Sparse
from ..data.tokens import Tokens, Words
from .templates import compiled


class TemplateExpander:
    """Applies a template to sentences, and remembers the work on each distinct cell."""

    def __init__(self, lines: tuple[str, ...], features: Names, grow: bool) -> None:
        self._expander = Expander(compiled(lines), features, grow)

    def expand(self, tokens: Tokens, bounds: Offsets) -> tuple[Sparse, Words]:
        vocabulary = self._expander.cells
        cells = np.stack([number_cells(tokens.text, spans, vocabulary) for spans in tokens.columns])
        ids = self._expander.expand(cells, bounds)
        starts = np.arange(len(ids) + 1, dtype=np.int64) * ids.shape[1]
        return Sparse(starts, ids.ravel()), Words(vocabulary, cells[0])
