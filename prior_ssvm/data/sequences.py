"""Regroups a file's blocks so that no sequence is split between two of them."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ..system.errors import DataError
from . import limits
from .blocks import Block


def after_last_blank_line(text: bytes) -> int:
    found = text.rfind(b"\n\n")
    if found >= 0:
        return found + 2
    return max((line.end() for line in re.finditer(rb"(?m)^[ \t\f\v]*\n", text)), default=0)


def whole_sequences(
    blocks: Iterable[Block], path: str, boundary: Callable[[bytes], int] = after_last_blank_line
) -> Iterator[Block]:
    """Regroup the blocks. boundary finds an offset at which a sequence starts, or gives 0."""
    held: list[Block] = []
    for block in blocks:
        if offset := boundary(block.text):
            rest = block.from_offset(offset)
            view: Any = memoryview(block.text)[:offset]  # so that it is copied only once
            start = block._replace(text=view, n_lines=block.n_lines - rest.n_lines)
            yield Block.joined([*held, start])
            held = [rest]
            continue

        held.append(block)
        n_bytes = sum(len(part.text) for part in held)
        n_lines = sum(part.n_lines for part in held)
        if n_bytes > limits.SEQUENCE_BYTES or n_lines > 2 * limits.SEQUENCE_TOKENS:
            raise sequence_too_long(path, held[0].first_line)

    if any(part.n_lines for part in held):
        yield Block.joined(held)


def sequence_too_long(path: str, line: int) -> DataError:
    return DataError(
        f"the sequence that starts here is over the limit of {limits.SEQUENCE_TOKENS:,} tokens or "
        f"{limits.SEQUENCE_BYTES >> 20} MiB",
        path,
        line,
        remedy="separate sequences with blank lines or qid:, or use --split-sentences",
    )
