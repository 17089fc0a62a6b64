"""The objects of JSON lines, each with its line number."""

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

from ...system.errors import DataError
from .. import limits
from ..blocks import Block
from .tool import Fields


def _as_object(line: str) -> Fields:
    """spaCy's pairs of a text and its annotations count as objects too."""
    try:
        value = json.loads(line)
        if "\\ud" in line or "\\uD" in line:
            json.dumps(value, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        raise ValueError(f"broken JSON at character {error.pos + 1}: {error.msg}") from None
    except UnicodeEncodeError:
        raise ValueError("a string holds half of a surrogate pair, which is no character") from None
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None
    match value:
        case dict():
            return value
        case [str(text), dict(fields)]:
            return {"text": text, **fields}
    raise ValueError("expected one JSON object on each line")


def sample_objects(lines: Iterable[str]) -> list[Fields]:
    """Those of the lines that are JSON objects."""
    objects = []
    for line in lines:
        if re.match(r'\s*(\{\s*["}]|\[\s*")', line):
            with suppress(ValueError):
                objects.append(_as_object(line))
    return objects


def json_title_lines(head: Sequence[str]) -> int:
    """Lines of plain words before the first object."""
    count = 0
    for place, line in enumerate(head[: limits.TITLE_LINES]):
        if re.search(r"[{}\[\]]", line):
            return count
        count = place + 1 if line.strip() else count
    return 0


def json_records(block: Block, path: str) -> list[tuple[int, Fields | None]]:
    """The strings are as they were given, not in NFC. A blank line gives None."""
    records = []
    for number, line in enumerate(block.lines(), block.first_line):
        try:
            records.append((number, _as_object(line) if line.strip() else None))
        except ValueError as error:
            raise DataError(str(error), path, number) from None
    return records
