"""What the formats with a sentence on each line share."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..._native.names import Names
from ...system.errors import DataError
from ..dataset import offsets_of
from ..examples import Examples, Labels
from ..reading import Reading
from ..schema import Schema
from ..structures import CHAIN
from ..tokens import Tokens
from .parser import Parser

Sentence = tuple[int, Sequence[Sequence[str]], Sequence[str] | None]  # line, tokens' cells, tags


def numbered_tags(tags: Sequence[str]) -> Labels:
    names = Names()
    ids = {tag: names.add(unicodedata.normalize("NFC", tag)) for tag in dict.fromkeys(tags)}
    return Labels(names, np.fromiter(map(ids.__getitem__, tags), np.int32, len(tags)))


class SentenceParser(Parser):
    INPUT = "columns"

    def __init__(self, reading: Reading, n_columns: int = 1) -> None:
        super().__init__(reading)
        schema = reading.model_schema or Schema("columns", CHAIN, n_columns)
        if 1 < schema.n_columns != n_columns:
            raise DataError(
                f"the model reads {schema.n_columns} columns for each token, and this file gives "
                f"{n_columns}; train one without the others, with --ignore-columns",
                reading.path,
            )
        self.schema = replace(schema, structure=reading.structure(schema.structure))

    def canonical_label(self, spelling: str) -> str:
        return " ".join(spelling.split())

    def _rows(self, sentences: Sequence[Sentence]) -> Examples:
        width = self.schema.n_columns
        lengths = np.array([len(cells) for _, cells, _ in sentences], np.int64)
        tokens = Tokens.of([token[:width] for _, cells, _ in sentences for token in cells], width)
        opens = np.zeros(lengths.sum() + 1, bool)
        opens[offsets_of(lengths)] = True
        lines = np.repeat(np.array([line for line, _, _ in sentences], np.int64), lengths)
        tags = [tag for _, cells, tags in sentences for tag in tags or [""] * len(cells)]
        if self.reading.options.split_sentences:
            opens[:-1] |= tokens.after_full_stops()
        return Examples(tokens, opens[:-1], lines, tags=numbered_tags(tags))
