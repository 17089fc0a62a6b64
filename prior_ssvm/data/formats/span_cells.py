"""A table with a list of spans in a cell, as Label Studio and pandas write it, as JSON lines.

text,entities
Mirra left,"[(0, 5, 'PER')]"
"""

import ast
import json
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ...system.errors import DataError
from ..blocks import Block
from ..options import ReadOptions
from ..tables.dialect import Dialect, find_dialect
from ..tables.headings import CLASS_HEADINGS, column_index, is_heading
from .spans import span_fields


def _spans(cell: str) -> list[Any] | None:
    """A list of lists or objects, in JSON or Python. None if the cell holds something else."""
    if not cell.lstrip().startswith(("[", "{")):
        return None if cell.strip() else []
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, KeyError, RecursionError, MemoryError):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                items = parse(cell.strip().replace("}\n {", "}, {"))  # NumPy writes no commas
            items = json.loads(json.dumps(items["entities"] if isinstance(items, dict) else items))
            return items if all(isinstance(item, list | dict) for item in items) else None
    return None


def _records(
    rows: Iterator[list[tuple[int, list[str]]]],
    dialect: Dialect,
    names: list[str],
    layers: list[int],
    header: list[str],
    path: str,
) -> Iterator[Block]:
    for batch in rows:
        lines, first = list[str](), batch[0][0]
        for row in batch:
            if not row[1] or row[1] == header:
                continue
            cells: list[Any] = list(dialect.fitted(row, path))
            for c in layers:
                if (spans := _spans(cells[c])) is None:
                    cause = f"expected a list of spans, found {cells[c][:60]!r}"
                    raise DataError(cause, path, row[0])
                cells[c] = spans
            lines += [""] * (row[0] - first - len(lines))
            lines.append(json.dumps(dict(zip(names, cells, strict=True))))
        yield Block("".join(f"{line}\n" for line in lines).encode(), first, len(lines), True)


def as_json_lines(
    head: list[str],
    opening: Block,
    blocks: Iterator[Block],
    path: str,
    options: ReadOptions,
    is_expected: bool,
) -> Iterator[Block] | None:
    """None if the labels are no spans. is_expected says that a model of tokens is to read it."""
    dialect = find_dialect(head)
    if not dialect or not (sample := [cells for _, cells in dialect.full_rows(head)]):
        return None
    columns = list(zip(*sample, strict=True))
    parsed = [list(map(_spans, column)) for column in columns]
    layers = [c for c, x in enumerate(parsed) if any(x) and 2 * x[1:].count(None) < len(x)]
    layers = [
        c for c in layers if len(columns) == 2 or any(span_fields(x[0]) for x in parsed[c] if x)
    ]
    if not layers or len(layers) == len(columns):
        return None
    header = sample[0] if parsed[layers[0]][0] is None else []
    names = [name.strip() for name in header] or [f"column {c + 1}" for c in range(len(columns))]
    classes = [c for c, name in enumerate(names) if is_heading(name, CLASS_HEADINGS)]
    if options.label_column not in (None, "none"):
        classes = [column_index(str(options.label_column), len(names), path, header)]
    if classes and set(classes).isdisjoint(layers) and not is_expected:
        return None
    if "text" not in names and not options.word_column:
        free = (c for c in range(len(columns)) if c not in layers)
        names[max(free, key=lambda c: sum(x.count(" ") + 0.01 * len(x) for x in columns[c]))] = (
            "text"
        )
    for choice in filter(None, (options.word_column, options.label_column)):
        if choice != "none":
            names[column_index(choice, len(names), path, header)] = choice
    start = opening.first_line + dialect.title_lines
    untitled = (x.without_lines(max(0, start - x.first_line)) for x in blocks)
    return _records(dialect.rows(untitled, path), dialect, names, layers, header, path)
