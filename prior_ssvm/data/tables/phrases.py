"""A list of phrases and their types, as a spreadsheet saves it or as spaCy's patterns."""

import re
import unicodedata
from collections.abc import Iterator

from ...system.errors import DataError, warn
from ..headings import LABEL_HEADINGS, ROW_HEADINGS, is_heading
from ..sources import Lines, Records
from ..sources.dialect import Row, find_dialect
from ..sources.table import CsvTable
from .syntax import trimmed

_TYPE_HEADINGS = rf"([a-z]+[-_ ]?)?(type|kind)|{LABEL_HEADINGS}"


def phrase_rows(lines: Lines) -> Iterator[Row] | None:
    """Return rows of a phrase and its type, or None for plain lines with a tab before any type."""
    if re.match(r'\s*(\[\s*)?\{\s*"', "".join(lines.head[:5])):
        from ..sources.json_files import json_records

        if records := json_records(lines, insists=True):
            return _patterns(records)

    dialect = find_dialect(lines.head)
    rows = dialect.full_rows(lines.head) if dialect else []
    if not dialect or not rows:
        return None

    top_place, top = rows[0]
    below = [cells for _, cells in rows[1:]]
    columns = _headed_columns(top, below)
    if columns:
        table = CsvTable(lines, dialect)
        table.skip_header(lines.first_line + top_place, is_plain=True)
        return _rows(table, columns)
    if dialect.separator == "\t":
        return None

    # A phrase may hold a comma, as in Paris, Texas, but then a space follows it.
    if all(f"{dialect.separator} " in lines.head[place] for place, _ in rows):
        if 2 * len({cells[1] for cells in below}) <= len(rows):
            warn("each whole line is read as a phrase; a tab must come before a type", lines.path)
        return None
    return _rows(CsvTable(lines, dialect), list(range(dialect.width)))


def _patterns(records: Records) -> Iterator[Row]:
    for batch in records.batches():
        for line, record in batch:
            match record:
                case None:
                    pass
                case {"label": str(kind), "pattern": pattern} if phrase := _phrase_of(pattern):
                    yield line, [_tidied(phrase), _tidied(kind)]
                case _:
                    cause = (
                        'in JSON, expected spaCy\'s "label" with a "pattern" of fixed words, '
                        f"found {str(record)[:80]}"
                    )
                    raise DataError(cause, records.path, line, remedy="leave out this line")


def _phrase_of(pattern: object) -> str | None:
    """Return the one phrase that a pattern matches, whatever its letter case."""
    if isinstance(pattern, str):
        return pattern
    words = []
    for token in pattern if isinstance(pattern, list) else ():
        match list(token.items()) if isinstance(token, dict) else None:
            case [(key, str(word))] if key.lower() in ("lower", "text", "orth", "norm"):
                words.append(word)
            case _:
                return None
    return " ".join(words)


def _tidied(cell: str) -> str:
    return unicodedata.normalize("NFC", " ".join(cell.split()))


def _headed_columns(top: list[str], below: list[list[str]]) -> list[int]:
    """Return the places of the phrase and the type, if the top row is a header that names one."""
    named = [place for place, cell in enumerate(top) if is_heading(cell, _TYPE_HEADINGS)]
    if not named:
        return []
    kind = named[-1]  # of "entity" and "type", the later is the type
    if any(cells[kind] == top[kind] for cells in below):
        return []

    others = [place for place in range(len(top)) if place != kind]
    phrases = [place for place in others if not is_heading(top[place] or "id", ROW_HEADINGS)]
    return [(phrases or others)[0], kind]


def _rows(table: CsvTable, columns: list[int]) -> Iterator[Row]:
    for batch in table.batches():
        for line, cells in batch:
            if len(cells) == table.dialect.width:
                cells = [cells[place] for place in columns]
            if cells := trimmed(cells):
                yield line, list(map(_tidied, cells))
