"""Records in JSON: one on each line, in an array, or each over many lines."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from ...system.errors import DataError
from ..titles import count_title_lines
from .lines import Lines
from .records import HALF_A_PAIR, Fields, LineRecords, Records, as_fields, plain_records

_RECORD_LINE = re.compile(r'\s*(\{\s*"[^"]*"\s*:|\["[^\t]*",\s*\{)')
# An array of objects or of spaCy's pairs, or an object over many lines.
_DOCUMENT = re.compile(
    r'\s*(\[\s*(\{\s*"|\[\s*"(?:[^"\\\n]|\\.)*"\s*,\s*\{)|\{\s*\n\s*"[^"\n]*"\s*:)'
)
_VALUE_START = re.compile(r"\S")
_SURROGATE = re.compile(r"\\u[dD]")


def json_records(lines: Lines, insists: bool) -> Records | None:
    """Return the file's records, or None if it does not look like JSON and nobody insists."""
    n_title_lines = count_title_lines(lines.head, lambda line: bool(re.search(r"[{}\[\]]", line)))
    head = lines.head[n_title_lines:]
    if _DOCUMENT.match("\n".join(head[:50])):
        lines.skip_title(n_title_lines)
        return _unless_rasa(Records(lines.path, _records_of_document(lines)))

    filled = [line for line in head[:200] if line.strip() and not line.startswith("#")]
    n_records = sum(1 for line in filled if _RECORD_LINE.match(line))
    if insists or (n_records and 2 * n_records >= len(filled)):
        lines.skip_title(n_title_lines)
        return _unless_rasa(LineRecords(lines, parse_record))
    return None


def _unless_rasa(source: Records) -> Records:
    """Return the examples in Rasa's JSON, which is a single object, or else the source."""
    match source.head:
        case [{"rasa_nlu_data": {"common_examples": list(examples)}}] if not source.is_awaited:
            for example in examples:
                if isinstance(example, dict) and not example.get("entities"):
                    example["entities"] = []
            return plain_records(source.path, examples)
    return source


def parse_record(line: str) -> Fields:
    """Return a line's object, with its strings as given. Raise ValueError with a fault's cause."""
    try:
        value = json.loads(line)
    except json.JSONDecodeError as error:
        raise ValueError(f"broken JSON at character {error.pos + 1}: {error.msg}") from None
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None
    return _checked(value, bool(_SURROGATE.search(line)), "expected one JSON object on each line")


def _checked(value: Any, has_surrogates: bool, cause: str) -> Fields:
    fields = as_fields(value)
    if fields is None:
        raise ValueError(cause)
    if has_surrogates and re.search("[\ud800-\udfff]", json.dumps(value, ensure_ascii=False)):
        raise ValueError(HALF_A_PAIR)
    return fields


def sample_objects(lines: Iterable[str]) -> list[Fields]:
    """Return those of the lines that are JSON objects."""
    objects = []
    for line in lines:
        if re.match(r'\s*(\{\s*["}]|\[\s*")', line):
            with suppress(ValueError):
                objects.append(parse_record(line))
    return objects


def _items(text: str) -> Iterator[tuple[int, Any]]:
    """Yield the items of each array, and each lone object, with the offsets at which they start.

    Files that were joined hold several arrays. So does a file with the tokens of a sentence in
    each array, and those must not become documents.
    """
    decoder: Any = json.JSONDecoder()

    def scan_with_offset(text: str, offset: int) -> tuple[tuple[int, Any], int]:
        value, end = decoder.scan_once(text, offset)
        return (offset, value), end

    end = 0
    while start := _VALUE_START.search(text, end):
        if start[0] != "[":
            value, end = decoder.raw_decode(text, start.start())
            yield start.start(), value
            continue

        is_first = end == 0
        items, end = decoder.parse_array((text, start.end()), scan_with_offset)
        if not is_first and any(_is_token(value) for _, value in items[:1]):
            remedy = 'write {"tokens": [...], "tags": [...]} on each line'
            raise DataError("these are lists of tokens", remedy=remedy)
        yield from items


def _records_of_document(lines: Lines) -> Iterator[tuple[int, Fields]]:
    """Number each record by the line on which it starts, or else by the next free one."""
    text = lines.whole_text(remedy="write a record on each line, as jq -c '.[]' does")
    first_line = lines.first_line + lines.title_lines
    try:
        items = list(_items(text))
    except DataError as error:
        raise DataError(error.cause, lines.path, first_line) from None
    except json.JSONDecodeError as error:
        line = first_line + min(error.lineno, text.count("\n")) - 1
        cause = f"broken JSON at character {error.colno}: {error.msg}"
        raise DataError(cause, lines.path, line) from None
    except (RecursionError, ValueError):
        cause = "the JSON is nested too deeply, or has too long a number"
        raise DataError(cause, lines.path, first_line) from None

    has_surrogates = bool(_SURROGATE.search(text))
    line = first_line
    number = before = 0
    for offset, value in items:
        line += text.count("\n", before, offset)
        before = offset
        number = max(line, number + 1)
        try:
            yield number, _checked(value, has_surrogates, "expected a JSON object for each record")
        except ValueError as error:
            raise DataError(str(error), lines.path, number) from None


def _is_token(value: object) -> bool:
    if not isinstance(value, dict):
        return False
    return not any(isinstance(cell, list | dict) or " " in str(cell) for cell in value.values())
