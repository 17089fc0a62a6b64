"""Reads gold and predicted labels: from conlleval's input, or from a pair of files."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._native.columns import number_cells
from .._native.names import Names
from ..data import limits
from ..data.blocks import display_name, whole_sequences
from ..data.dataset import Dataset, Ids, Offsets
from ..data.formats.column_layout import ColumnLayout, find_layout, token_lines
from ..data.formats.conll import split_block
from ..data.formats.registry import detect_format
from ..data.formats.svmlight import class_number
from ..data.options import ReadOptions
from ..data.reader import Reader, open_text, without_title
from ..system.errors import DataError
from .metrics import Tags


class Columns(NamedTuple):
    labels: list[str]
    tags: list[Ids]  # for each column asked for
    bounds: Offsets
    lines: Offsets


class Scored(NamedTuple):
    tags: Tags
    path: str
    lines: Offsets


def _layout(head: list[str], path: str, first_line: int) -> ColumnLayout:
    layout = find_layout(head, path, first_line)
    rows = [layout.cells(line) for _, line in token_lines(head)]
    if layout.tabs and 2 * sum(len(row) == 2 and " " in row[0] for row in rows) > len(rows):
        return find_layout(head, path, first_line, tabs=False)  # Wapiti: spaces, then one tab
    return layout


def _read_columns(
    path: str, options: ReadOptions, wanted: Sequence[int], count_markers: bool = False
) -> Columns:
    name = display_name(path)
    head, first_line, blocks = open_text(path, options)
    if detect_format(head) == "conllu":
        raise DataError("CoNLL-U holds one label; name the gold file with --gold", name, first_line)
    layout = replace(
        _layout(head, name, first_line), document_markers=not count_markers, conlleval_markers=True
    )
    if layout.n_columns < len(wanted):
        cause = "expected the gold and the predicted label as the last columns; or use --gold FILE"
        raise DataError(cause, name, first_line)
    names, parts = Names(), []
    blocks = without_title(blocks, layout.title_lines, name)
    for block in whole_sequences(blocks, name) if len(wanted) > 1 else blocks:
        text, spans, lines, opens, _ = split_block(block, layout, name)
        parts.append(
            (lines, opens, *(number_cells(text, spans[:, column], names) for column in wanted))
        )
    if not any(len(part[0]) for part in parts):
        raise DataError("the file holds no examples", name)
    lines, opens, *tags = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    return Columns(list(names), tags, np.append(np.flatnonzero(opens), len(opens)), lines)


def _refuse_scores(columns: Columns, path: str) -> None:
    for i, label in enumerate(columns.labels):
        if not label or re.fullmatch(r"-?(inf|[0-9]+\.[0-9]{6})", label):
            line = int(
                columns.lines[np.argmax(np.any([tags == i for tags in columns.tags], axis=0))]
            )
            raise DataError(
                f"expected a label, found {label!r}; cut any columns of scores", path, line
            )


def read_conlleval_input(path: str, options: ReadOptions, count_markers: bool) -> Scored:
    """The last two columns are the gold and the predicted label."""
    columns, name = _read_columns(path, options, (-2, -1), count_markers), display_name(path)
    _refuse_scores(columns, name)
    gold, predicted = columns.tags
    n_gold, n_predicted = (len(np.unique(tags)) for tags in columns.tags)
    if len(columns.labels) > limits.LABELS["multiclass"] or (
        n_gold > 3 * n_predicted + 10 and np.mean(gold == predicted) < 0.3
    ):
        raise DataError(
            "the last column but one holds no gold labels; name their file with --gold",
            name,
            int(columns.lines[0]),
        )
    return Scored(Tags(columns.labels, gold, predicted, columns.bounds), name, columns.lines)


def read_gold(path: str, options: ReadOptions) -> tuple[Dataset, str]:
    reader = Reader(path, options, features=Names())
    return reader.read(), reader.format


def _as_classes(spellings: list[str], gold: Dataset, path: str) -> list[str]:
    """Numbers in one spelling. If they are not all classes, they are svm_classify's decisions."""
    try:
        return [class_number(text) or text for text in spellings]
    except ValueError as error:
        if set(gold.labels) <= {"-1", "1"} and all(
            re.fullmatch(r"-?[0-9.]+(e[-+]?[0-9]+)?", text) for text in spellings
        ):
            return ["1" if float(text) > 0 else "-1" for text in spellings]
        raise DataError(str(error), path) from None


def read_predictions(path: str, gold: Dataset, gold_format: str, options: ReadOptions) -> Scored:
    """Predictions laid out as ssvm-classify writes them for that format, or a label a line."""
    name, plain = display_name(path), ReadOptions(encoding=options.encoding)
    if gold_format == "conllu":
        data = read_gold(path, replace(plain, label_column=options.label_column))[0]
        labels, predicted, lines = list(data.labels), data.gold, np.zeros(0, np.int64)
    else:
        columns = _read_columns(path, plain, (-1 if gold_format == "conll" else 0,))
        labels, predicted, lines = columns.labels, columns.tags[0], columns.lines
        if gold_format == "svmlight":
            classes = Names()
            places = np.array(
                [classes.add(text) for text in _as_classes(labels, gold, name)], np.int32
            )
            labels, predicted = list(classes), places[predicted]
        else:
            _refuse_scores(columns, name)
    if len(predicted) != gold.n_tokens:
        raise DataError(
            f"{len(predicted)} predictions, but {gold.path} has {gold.n_tokens} labels", name
        )
    return Scored(Tags.of(gold.labels, gold.gold, labels, predicted, gold.bounds), name, lines)


def check_paired(first: Scored, second: Scored) -> None:
    a, b = first.tags, second.tags
    if not np.array_equal(a.bounds, b.bounds):
        raise DataError(f"its sentences are not those of {first.path}", second.path)
    differs = Names(a.labels).ids_of(Names(b.labels))[b.gold] != a.gold
    if differs.any():
        raise DataError(
            f"the gold label differs from that in {first.path}",
            second.path,
            int(second.lines[differs.argmax()]),
        )
