"""Tables that are read as records: a tool's export, or one with a text for a tagger in each row.

A cell may list the text's spans, as Label Studio and pandas write it:

text,entities
Mirra left,"[(0, 5, 'PER')]"
"""

import ast
import json
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from ...system.errors import DataError
from ..headings import (
    CLASS_HEADINGS,
    TEXT_HEADINGS,
    TOKEN_TABLE_HEADINGS,
    WEAKER_TEXT_HEADINGS,
    column_index,
    is_heading,
    named_headings,
    repeats_header,
)
from ..preview import share
from ..reading import Reading
from ..sources import Lines, Records, Table
from ..sources.dialect import Dialect, find_dialect
from ..sources.records import Fields, plain
from ..sources.table import CsvTable
from ..spans import span_fields
from ..tables.column import Column
from ..tables.texts import sample_texts
from ..tools.label_studio import LabelStudioMin


def texts_with_spans(source: Lines | Table, reading: Reading) -> Records | None:
    """Return the table's records, or None if its labels are no spans."""
    table = _as_table(source, find_dialect)
    if table is None or not table.full_rows:
        return None
    first_line, first_row = table.full_rows[0]
    columns = list(zip(*(cells for _, cells in table.full_rows), strict=True))
    layers = [c for c, cells in enumerate(columns) if _holds_spans(cells, len(columns) == 2)]
    if not layers or len(layers) == len(columns):
        return None

    has_header = table.has_header or _spans(first_row[layers[0]]) is None
    headings = [cell.strip() for cell in first_row] if has_header else []
    if not reading.model_schema and _has_other_labels(reading, headings, len(columns), layers):
        return None

    if has_header:
        table.skip_header(first_line, is_plain=True)
    names = _field_names(reading, headings, columns, layers)
    return Records(table.path, _records(table, names, headings, layers))


def label_studio_tasks(source: Lines | Table, reading: Reading) -> Records | None:
    """Return the records of Label Studio's CSV, which is its JSON-MIN in rows, or else None."""
    table = _as_table(source, find_dialect)
    if table is None or not table.full_rows:
        return None

    for line, cells in table.full_rows[:2]:  # A spreadsheet may have a row of groups above.
        headings = [cell.strip() for cell in cells]
        names = list(map(_as_label_studio_has_it, headings))
        if LabelStudioMin.recognises(dict.fromkeys(names)):
            table.skip_header(line, is_plain=True)
            names = _as_chosen(names, reading, headings)
            return Records(table.path, _records(table, names, headings, []))
    return None


def _as_label_studio_has_it(heading: str) -> str:
    name = "_".join(heading.lower().split())
    return name if name in (*LabelStudioMin.OWN_FIELDS, "id", "text") else heading


def texts_to_tag(source: Lines | Table, reading: Reading) -> Records | None:
    """Return the records of a table with a header and a column of texts, or else None."""
    table = _as_table(source, lambda head: find_dialect(head) or Dialect(",", width=1))
    assert table is not None
    choice = reading.options.word_column
    sample, header_line = sample_texts(table, named_headings(reading.options), table.first_line)
    is_bare = header_line is None and isinstance(source, Lines)  # and so needs --format text
    if is_bare or reading.options.label_column not in (None, "none"):
        return None

    columns = sample.columns
    if any(column.share_in(reading.model_labels) > 0.5 for column in columns):
        return None  # the rows are the model's tokens, spaces and all
    if choice:
        columns = [columns[column_index(choice, len(columns), table.path, sample.headings)]]
    elif any(column.is_headed(TOKEN_TABLE_HEADINGS) for column in columns):
        return None

    texts = list(filter(_has_spaces, columns))
    likeliest = [column for column in texts if column.heading == "text"]
    likeliest = likeliest or [column for column in texts if column.is_headed(TEXT_HEADINGS)]
    likeliest = likeliest or [column for column in texts if column.is_headed(WEAKER_TEXT_HEADINGS)]
    if choice or isinstance(source, Table):
        likeliest = likeliest or texts
    if not likeliest:
        return None

    text = max(likeliest, key=lambda column: sum(map(len, column.cells)))
    if header_line is not None:
        table.skip_header(header_line, is_plain=True)
    names = list(sample.headings) or [f"column {column.place + 1}" for column in sample.columns]
    names[text.place] = choice or "text"
    return Records(table.path, _records(table, names, sample.headings, []))


def _has_spaces(column: Column) -> bool:
    return share([cell for cell in column.cells if cell], lambda cell: " " in cell) > 0.5


def _as_table(
    source: Lines | Table, dialect_of: Callable[[list[str]], Dialect | None]
) -> Table | None:
    if isinstance(source, Table):
        return source
    dialect = dialect_of(source.head)
    return CsvTable(source, dialect) if dialect else None


def _spans(cell: str) -> list[Any] | None:
    """Return a list of lists or objects, in JSON or Python, or None for anything else."""
    cell = cell.strip()
    if not cell:
        return []
    if not cell.startswith(("[", "{")):
        return None

    cell = cell.replace("}\n {", "}, {")  # NumPy writes no commas
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, KeyError, RecursionError, MemoryError):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                value = parse(cell)
            items = plain(value["entities"] if isinstance(value, dict) else value)
            return items if all(isinstance(item, list | dict) for item in items) else None
    return None


def _holds_spans(cells: Sequence[str], is_only_other: bool) -> bool:
    """Judge a column. Beside nothing but the text, any lists of lists are meant for spans."""
    lists = list(map(_spans, cells))
    if not any(lists) or 2 * lists[1:].count(None) >= len(lists):
        return False
    return is_only_other or any(span_fields(items[0]) for items in lists if items)


def _has_other_labels(reading: Reading, headings: list[str], width: int, layers: list[int]) -> bool:
    choice = reading.options.label_column
    if choice and choice != "none":
        return column_index(choice, width, reading.path, headings) not in layers
    if reading.may_be_joint or reading.options.structure == "chain":
        return False
    named = [place for place, heading in enumerate(headings) if is_heading(heading, CLASS_HEADINGS)]
    return bool(named) and set(named).isdisjoint(layers)


def _field_names(
    reading: Reading, headings: list[str], columns: list[tuple[str, ...]], layers: list[int]
) -> list[str]:
    """Name the columns so that the text, and whatever an option chose, is found in the records."""
    options = reading.options
    names = list(headings) or [f"column {place + 1}" for place in range(len(columns))]
    if "text" not in names and not options.word_column:
        free = (place for place in range(len(columns)) if place not in layers)
        text = max(free, key=lambda c: sum(x.count(" ") + 0.01 * len(x) for x in columns[c]))
        names[text] = "text"
    return _as_chosen(names, reading, headings)


def _as_chosen(names: list[str], reading: Reading, headings: list[str]) -> list[str]:
    """Rename each column that an option chose by what the option calls it."""
    options = reading.options
    for choice in (options.word_column, options.label_column):
        if choice and choice != "none":
            names[column_index(choice, len(names), reading.path, headings)] = choice
    return names


def _records(
    table: Table, names: list[str], headings: Sequence[str], layers: list[int]
) -> Iterator[tuple[int, Fields]]:
    for batch in table.batches():
        for line, cells in batch:
            if not cells or repeats_header(cells, headings):
                continue
            values: list[Any] = list(table.dialect.fitted((line, cells), table.path))
            for place in layers:
                values[place] = _spans(cells[place])
                if values[place] is None:
                    cause = f"expected a list of spans, found {cells[place][:60]!r}"
                    raise DataError(cause, table.path, line)
            yield line, dict(zip(names, values, strict=True))
