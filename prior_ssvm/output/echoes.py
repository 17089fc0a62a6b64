"""Writes labels and scores into the lines or rows of the file that was read."""

from typing import NamedTuple

import numpy as np

from .._native import prediction_text
from .._native.names import Names
from ..data.dataset import Flags, Ids, Offsets, Reals
from ..data.echo import LabelField, LineEcho, RowEcho

_TAB = ord("\t")
_AT_THE_END = -1


class Cells(NamedTuple):
    """What to add for each token."""

    names: Names
    labels: Ids  # [token, rank], into names; `_` is written for −1
    scores: Reals  # [token, any number of columns]

    def text(self, separator: str, closes: Flags | None = None) -> bytes:
        """Return a line for each token, and a blank one after each that closes a sequence."""
        marks = None if closes is None else closes.view(np.uint8)
        return prediction_text.own_lines(*self, marks, ord(separator))

    def lines(self, separator: str = "\t") -> list[str]:
        return self.text(separator).decode().split("\n")[:-1]

    def for_markers(self, count: int) -> "Cells":
        """Return cells for -DOCSTART- lines, where conlleval wants as many as on any line."""
        outside = np.zeros((count, self.labels.shape[1]), np.int32)
        return Cells(Names(["O"]), outside, np.zeros((count, self.scores.shape[1])))


def into_rows(echo: RowEcho, cells: Cells, with_header: bool) -> bytes:
    """Append the cells to the rows of a table."""
    rows = [list(row) for row in echo.rows]
    for places, added in _with_markers(echo.places, echo.markers, cells):
        for place, line in zip(places.tolist(), added.lines(), strict=True):
            rows[place] += line.split("\t")

    if with_header and echo.headings:
        ranks = [f"prediction {rank}" for rank in range(2, cells.labels.shape[1] + 1)]
        scores = ["score" for _ in range(cells.scores.shape[1])]
        rows.insert(0, [*echo.headings, "prediction", *ranks, *scores])
    return echo.dialect.text(rows)


def into_lines(echo: LineEcho, token_lines: Offsets, cells: Cells) -> bytes:
    """Append the cells to lines of columns, or put the labels in their fields of CoNLL-U."""
    places = token_lines - echo.block.first_line
    text = echo.block.text
    if echo.label_fields:
        return _into_conllu(echo, places, cells)
    if echo.n_columns > 1 and b"\t\n" in text:
        return _into_padded_lines(echo, places, cells)

    for lines, added in _with_markers(places, echo.markers, cells):
        text = prediction_text.into_lines(text, lines, *added, ord(echo.separator), _AT_THE_END)
    return text


def _with_markers(places: Offsets, markers: Offsets, cells: Cells) -> list[tuple[Offsets, Cells]]:
    if not len(markers):
        return [(places, cells)]
    return [(places, cells), (markers, cells.for_markers(len(markers)))]


def _into_padded_lines(echo: LineEcho, places: Offsets, cells: Cells) -> bytes:
    """Write into lines that may end in empty cells, which have to stay."""
    lines = echo.block.lines()
    separator = echo.separator
    for place, added in zip(places.tolist(), cells.lines(separator), strict=True):
        line = lines[place].rstrip(" \t\f\v")
        if separator == "\t":
            n_empty = echo.n_columns - 1 - line.count("\t")
            line += "\t" * n_empty
        lines[place] = line + separator + added

    markers = cells.for_markers(len(echo.markers)).lines(separator)
    for place, added in zip(echo.markers.tolist(), markers, strict=True):
        lines[place] = lines[place].rstrip() + separator + added
    return "\n".join([*lines, ""]).encode()


def _into_conllu(echo: LineEcho, places: Offsets, cells: Cells) -> bytes:
    """Put the best labels in their fields, and any others and the scores at the end."""
    text = echo.block.text
    n_fields = len(echo.label_fields)
    split = [label.split(" ", n_fields - 1) for label in cells.names]
    for n, field in enumerate(echo.label_fields):
        values = [parts[n] if n < len(parts) else "_" for parts in split]
        filled = _field_cells(text, places, field, values, cells.labels[:, 0])
        text = prediction_text.into_lines(text, places, *filled, _TAB, field.place)

    if not cells.scores.shape[1]:
        return text
    rest = cells._replace(labels=np.ascontiguousarray(cells.labels[:, 1:]))
    return prediction_text.into_lines(text, places, *rest, _TAB, _AT_THE_END)


def _field_cells(
    text: bytes, places: Offsets, field: LabelField, values: list[str], labels: Ids
) -> Cells:
    """Return a field's new text on each token's line. `values` has its value for each label."""
    from ..data.conllu_fields import with_label

    names = Names()
    values = [*values, "_"]  # for a token with no label
    if field.key:
        lines = text.decode().split("\n")
        ids = []
        for place, label in zip(places.tolist(), labels.tolist(), strict=True):
            old = "".join(lines[place].split("\t")[field.place : field.place + 1])
            ids.append(names.add(with_label(old, field.name, field.key, values[label])))
        column = np.array(ids, np.int32)
    else:
        column = np.array([names.add(value) for value in values], np.int32)[labels]
    return Cells(names, column.reshape(-1, 1), np.zeros((len(labels), 0)))
