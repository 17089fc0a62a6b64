"""What the formats with a sentence on each line share."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...system.errors import DataError
from ..dataset import offsets_of
from ..examples import Examples, Labels
from ..reading import Reading
from ..schema import Schema
from ..sources import Source
from ..structures import CHAIN
from ..tokens import Tokens
from .parser import Parser


class Sentence(NamedTuple):
    line: int
    tokens: Sequence[Sequence[str]]  # the cells of each
    tags: Sequence[str]  # each is empty if the sentence has none


class SentenceParser(Parser):
    INPUT = "columns"

    def __init__(self, reading: Reading, source: Source, n_columns: int = 1) -> None:
        super().__init__(reading, source)
        schema = reading.model_schema or Schema("columns", CHAIN, n_columns)
        if schema.n_columns > 1 and schema.n_columns != n_columns:
            raise DataError(
                f"the model reads {schema.n_columns} columns for each token, and this file gives "
                f"{n_columns}; train one without the others, with --ignore-columns",
                reading.path,
            )
        self.schema = replace(schema, structure=reading.structure(schema.structure))

    def canonical_label(self, spelling: str) -> str:
        return " ".join(spelling.split())

    def _examples(self, sentences: Sequence[Sentence]) -> Examples:
        width = self.schema.n_columns
        tokens = Tokens.of([cells[:width] for own in sentences for cells in own.tokens], width)
        tags = Labels.composed([tag for sentence in sentences for tag in sentence.tags])

        lengths = np.array([len(sentence.tokens) for sentence in sentences], np.int64)
        lines = np.repeat(np.array([sentence.line for sentence in sentences], np.int64), lengths)
        opens = np.isin(np.arange(len(lines)), offsets_of(lengths))
        if self.reading.options.split_sentences:
            opens |= tokens.after_full_stops()
        return Examples(tokens, opens, lines, tags=tags)
