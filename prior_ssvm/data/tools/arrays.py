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


def _places(text: str) -> Iterator[tuple[int, int]]:
    """Where each record starts and ends. Joined files give several arrays."""
    decode = json.JSONDecoder().raw_decode

    def skip(at: int) -> int:
        return _SPACE.match(text, at).end()  # type: ignore[union-attr]

    at = skip(0)
    while at < len(text):
        in_array = text[at] == "["
        at = skip(at + in_array)
        while not (in_array and text.startswith("]", at)):
            end = decode(text, at)[1]
            yield at, end
            at = skip(end)
            if not in_array or text.startswith("]", at):
                break
            if not text.startswith(",", at):
                raise json.JSONDecodeError("Expecting ',' or ']'", text, at)
            at = skip(at + 1)
        at = skip(at + in_array)


def as_json_lines(blocks: Iterator[Block], path: str, first_line: int) -> Iterator[Block]:
    """A record stays on the line where it starts, or else takes the next free one."""
    text, lines, line, before = _joined(blocks, path), list[str](), 0, 0
    try:
        for start, end in _places(text):
            line, before = line + text.count("\n", before, start), start
            lines += [""] * (line - len(lines))
            lines.append(re.sub(r"\n\s*", "", text[start:end]))
    except json.JSONDecodeError as error:
        cause = f"broken JSON at character {error.colno}: {error.msg}"
        raise DataError(cause, path, first_line + min(error.lineno, text.count("\n")) - 1) from None
    except (RecursionError, ValueError):
        cause = "the JSON is nested too deeply, or has too long a number"
        raise DataError(cause, path, first_line + line) from None
    joined = "\n".join([*lines, ""]).encode()
    return in_smaller_blocks([Block(joined, first_line, len(lines), joined.isascii())], BLOCK_BYTES)
