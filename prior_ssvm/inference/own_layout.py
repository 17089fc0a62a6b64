"""Writes predictions in the layout that goes with the input's format."""

from typing import NamedTuple

import numpy as np

from .._native import prediction_text
from .._native.names import Names
from ..data.dataset import Ids, Reals
from ..data.echo import LineEcho, RowEcho
from ..data.examples import Examples
from ..data.formats.conllu import with_label
from ..data.schema import Schema
from ..data.tokens import Tokens

_TAB = ord("\t")


class Predictions(NamedTuple):
    """What to write for each token of some examples."""

    names: Names
    labels: Ids  # [token, rank], into names; −1 where there is none
    scores: Reals  # [token, any number of columns]


def writes_class_scores(format: str) -> bool:
    return format in ("svmlight", "crfsuite", "table", "documents", "strings", "fasta")


class OwnLayout:
    """It must be given a file's examples in order."""

    def __init__(self, format: str, schema: Schema, shows_gold: bool) -> None:
        self._format = format
        self._schema = schema
        self._shows_gold = shows_gold
        self._wrote_header = False

    def write(self, examples: Examples, predictions: Predictions) -> bytes:
        echo = examples.echo
        if isinstance(echo, RowEcho):
            return self._into_rows(echo, predictions)
        if echo and echo.label_fields:
            return _into_conllu(echo, examples, predictions)
        if echo:
            return _into_lines(echo, examples, predictions)
        if self._schema.input == "columns":
            return self._as_columns(examples, predictions)

        closes = None
        if self._format == "crfsuite" and self._schema.structure.is_sequence:
            closes = np.roll(examples.opens, -1).view(np.uint8)
        separator = " " if self._format in ("svmlight", "strings", "fasta") else "\t"
        return prediction_text.own_lines(*predictions, closes, ord(separator))

    def _as_columns(self, examples: Examples, predictions: Predictions) -> bytes:
        """Write the token, any gold tag and the prediction, as ssvm-eval reads them."""
        tokens, tags = examples.content, examples.tags or examples.classes
        assert isinstance(tokens, Tokens)
        if self._format == "text" and examples.passages is not None:
            columns = [examples.passages.words()]
        else:
            columns = [tokens.cells(c) for c in range(len(tokens.columns))]
            if tags and any(tags.names) and self._shows_gold:
                columns.append(tags.spellings())
            columns = [[" ".join(cell.split()) for cell in column] for column in columns]

        columns.append(_fields(predictions))
        ends = np.where(np.roll(examples.opens, -1), "\n\n", "\n").tolist()
        rows = zip(*columns, ends, strict=True)
        return "".join("\t".join(cells) + end for *cells, end in rows).encode()

    def _into_rows(self, echo: RowEcho, predictions: Predictions) -> bytes:
        rows = [list(row) for row in echo.rows]
        for place, fields in zip(echo.places.tolist(), _fields(predictions), strict=True):
            rows[place] += fields.split("\t")
        for place in echo.markers.tolist():
            rows[place] += _marker_fields(predictions)

        if echo.headings and not self._wrote_header:
            n_labels, n_scores = predictions.labels.shape[1], predictions.scores.shape[1]
            more = [f"prediction {n + 2}" for n in range(n_labels - 1)] + ["score"] * n_scores
            rows.insert(0, [*echo.headings, "prediction", *more])
        self._wrote_header = True
        return echo.dialect.text(rows)


def _fields(predictions: Predictions) -> list[str]:
    return prediction_text.own_lines(*predictions, None, _TAB).decode().split("\n")[:-1]


def _marker_fields(predictions: Predictions) -> list[str]:
    """Return fields for -DOCSTART-, where conlleval wants as many as on any line."""
    return ["O"] * predictions.labels.shape[1] + ["0.000000"] * predictions.scores.shape[1]


def _into_lines(echo: LineEcho, examples: Examples, predictions: Predictions) -> bytes:
    places = examples.token_lines - echo.block.first_line
    text, separator = echo.block.text, ord(echo.separator)
    if echo.n_columns > 1 and b"\t\n" in text:
        return _into_padded_lines(echo, places.tolist(), predictions)

    if n_markers := len(echo.markers):
        outside = np.zeros((n_markers, predictions.labels.shape[1]), np.int32)
        zeros = np.zeros((n_markers, predictions.scores.shape[1]))
        text = prediction_text.into_lines(
            text, echo.markers, Names("O"), outside, zeros, separator, -1
        )
    return prediction_text.into_lines(text, places, *predictions, separator, -1)


def _into_padded_lines(echo: LineEcho, places: list[int], predictions: Predictions) -> bytes:
    """Write into lines that may end in empty cells."""
    lines, separator = echo.block.lines(), echo.separator
    added = prediction_text.own_lines(*predictions, None, ord(separator)).decode().split("\n")
    for place, fields in zip(places, added, strict=False):
        line = lines[place].rstrip(" \t\f\v")
        if separator == "\t":
            line += "\t" * (echo.n_columns - 1 - line.count("\t"))
        lines[place] = line + separator + fields
    for place in echo.markers.tolist():
        lines[place] = separator.join([lines[place].rstrip(), *_marker_fields(predictions)])
    return "\n".join([*lines, ""]).encode()


def _into_conllu(echo: LineEcho, examples: Examples, predictions: Predictions) -> bytes:
    """Put the best labels in their fields, and any others and the scores at the end."""
    names, labels, scores = predictions
    text, n_fields = echo.block.text, len(echo.label_fields)
    lines, no_scores = examples.token_lines - echo.block.first_line, np.zeros((len(labels), 0))
    split = [label.split(" ", n_fields - 1) + ["_"] * n_fields for label in names]
    for n, (place, name, key) in enumerate(echo.label_fields):
        cells, best = Names(), labels[:, 0]
        if key:
            own = text.decode().split("\n")
            old = ("".join(own[at].split("\t")[place : place + 1]) for at in lines.tolist())
            pairs = zip(old, best.tolist(), strict=True)
            ids = [cells.add(with_label(cell, name, key, split[i][n])) for cell, i in pairs]
        else:
            ids = np.array([*(cells.add(parts[n]) for parts in split), -1])[best].tolist()
        filled = np.array(ids, np.int32).reshape(-1, 1)
        text = prediction_text.into_lines(text, lines, cells, filled, no_scores, _TAB, place)

    if not scores.shape[1]:
        return text
    rest = np.ascontiguousarray(labels[:, 1:])
    return prediction_text.into_lines(text, lines, names, rest, scores, _TAB, -1)
