"""A JSON array of records, or records that each take many lines, as JSON lines."""

import json
import re
from collections.abc import Iterator

from ...system.errors import DataError
from .. import limits
from ..blocks import BLOCK_BYTES, Block, in_smaller_blocks

_SPACE = re.compile(r"\s*")


def _joined(blocks: Iterator[Block], path: str) -> str:
    text = bytearray()
    for block in blocks:
        text += block.text
        if len(text) > limits.SEQUENCE_BYTES:
            raise DataError(
                f"one JSON document is over the limit of {limits.SEQUENCE_BYTES >> 20} MiB; "
                "write a record on each line, as jq -c '.[]' does",
                path,
            )
    return text.decode()


def _places(text: str) -> Iterator[tuple[int, int, object]]:
    """Each record, after its start and end. Joined files give several arrays."""
    decode = json.JSONDecoder().raw_decode

    def skip(at: int) -> int:
        return _SPACE.match(text, at).end()  # type: ignore[union-attr]

    at = skip(0)
    while at < len(text):
        in_array = text[at] == "["
        at = skip(at + in_array)
        while not (in_array and text.startswith("]", at)):
            value, end = decode(text, at)
            yield at, end, value
            at = skip(end)
            if not in_array or text.startswith("]", at):
                break
            if not text.startswith(",", at):
                raise json.JSONDecodeError("Expecting ',' or ']'", text, at)
            at = skip(at + 1)
        at = skip(at + in_array)


def _is_token(value: object) -> bool:
    """As in a file with a sentence in each array, whose words must not become documents."""
    cells = value.values() if isinstance(value, dict) else [[]]
    return not any(isinstance(x, list | dict) or " " in str(x) for x in cells)


def as_json_lines(blocks: Iterator[Block], path: str, first_line: int) -> Iterator[Block]:
    """A record stays on the line where it starts, or else takes the next free one."""
    text, lines, line, before = _joined(blocks, path), list[str](), 0, 0
    last = 0
    try:
        for start, end, value in _places(text):
            if "]" in text[last:start] and _is_token(value):
                cause, remedy = (
                    "these are lists of tokens",
                    'write {"tokens": [...], "tags": [...]}',
                )
                raise DataError(cause, path, first_line, remedy=f"{remedy} on each line")
            last = end
            line, before = line + text.count("\n", before, start), start
            lines += [""] * (line - len(lines))
            lines.append(re.sub(r"\n\s*", "", text[start:end]))
    except json.JSONDecodeError as error:
        cause = f"broken JSON at character {error.colno}: {error.msg}"
        raise DataError(cause, path, first_line + min(error.lineno, text.count("\n")) - 1) from None
    except DataError:
        raise
    except (RecursionError, ValueError):
        cause = "the JSON is nested too deeply, or has too long a number"
        raise DataError(cause, path, first_line + line) from None
    joined = "\n".join([*lines, ""]).encode()
    return in_smaller_blocks([Block(joined, first_line, len(lines), joined.isascii())], BLOCK_BYTES)
