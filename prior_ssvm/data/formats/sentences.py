"""What the formats with a sentence on each line share."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..._native import prediction_text
from ..._native.names import Names
from ...system.errors import DataError
from ..dataset import Ids, offsets_of
from ..reading import Reading
from ..schema import Schema
from ..structures import CHAIN
from ..tokens import Tokens
from .parser import Parser, Predictions, Rows

Sentence = tuple[int, Sequence[Sequence[str]], Sequence[str] | None]  # line, tokens' cells, tags


def numbered_tags(tags: Sequence[str]) -> tuple[Names, Ids]:
    names = Names()
    ids = {tag: names.add(unicodedata.normalize("NFC", tag)) for tag in dict.fromkeys(tags)}
    return names, np.fromiter(map(ids.__getitem__, tags), np.int32, len(tags))


class SentenceParser(Parser):
    INPUT = "columns"
    WRITES_CLASS_SCORES = False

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

    def _rows(self, sentences: Sequence[Sentence]) -> Rows:
        width = self.schema.n_columns
        lengths = np.array([len(cells) for _, cells, _ in sentences], np.int64)
        tokens = Tokens.of([token[:width] for _, cells, _ in sentences for token in cells], width)
        opens = np.zeros(lengths.sum() + 1, bool)
        opens[offsets_of(lengths)] = True
        lines = np.repeat(np.array([line for line, _, _ in sentences], np.int64), lengths)
        tags = [tag for _, cells, tags in sentences for tag in tags or [""] * len(cells)]
        if self.reading.options.split_sentences:
            opens[:-1] |= tokens.after_full_stops()
        return Rows(tokens, opens[:-1], lines, *numbered_tags(tags))

    def write(self, rows: Rows, predictions: Predictions) -> bytes:
        """In columns, as ssvm-eval reads them: the token, any gold tag, and the prediction."""
        assert isinstance(rows.content, Tokens)
        columns = [rows.content.cells(c) for c in range(len(rows.content.columns))]
        names = list(rows.label_names)
        if rows.labels is not None and any(names) and self.reading.options.label_column != "none":
            columns.append([names[i] for i in rows.labels.tolist()])
        added = prediction_text.own_lines(*predictions, None, ord("\t")).decode().split("\n")
        ends = np.where(np.roll(rows.opens, -1), "\n\n", "\n").tolist()
        return "".join(
            "".join(" ".join(cell.split()) + "\t" for cell in cells) + fields + end
            for *cells, fields, end in zip(*columns, added, ends, strict=False)
        ).encode()
