"""Opens a data file as text, with its first lines at hand."""

import os
from codecs import BOM_UTF8
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from ..system.errors import DataError, warn
from . import limits
from .blocks import Block, display_name, raw_pieces, read_blocks
from .options import ReadOptions

_HEAD_BYTES = 1 << 18


class Text(NamedTuple):
    head: list[str]  # the first lines
    opening: Block  # those, and as many more as were read with them
    blocks: Iterator[Block]  # the whole file


def data_pieces(path: str, options: ReadOptions, as_typed: bool = False) -> Iterator[bytes]:
    """A file's bytes. A folder or Parquet becomes text, whose mark overrides --encoding."""
    pieces, is_text = raw_pieces(path, as_typed), options.format == "text"
    if path != "-" and os.path.isdir(path) and not is_text:
        from .folders import folder_lines  # most files are spared its imports

        return chain([BOM_UTF8], folder_lines(path, options.encoding))
    pieces = chain([head := next(pieces, b"")], pieces)
    if head.startswith(b"PAR1\x15") and not is_text:
        from .parquet import parquet_lines

        return chain([BOM_UTF8], parquet_lines(path, pieces))
    return pieces


def open_text(
    path: str, options: ReadOptions, blocks: Iterator[Block] | None = None, as_typed: bool = False
) -> Text:
    """as_typed waits for no more than the first line."""
    if blocks is None:
        pieces = data_pieces(path, options, as_typed)
        blocks = read_blocks(path, options.encoding, options.skip_lines, True, as_typed, pieces)
    first: list[Block] = []
    n_lines = size = 0
    for block in blocks:
        if first or as_typed or not block.text.isspace():
            first.append(block)
            n_lines, size = n_lines + block.n_lines, size + len(block.text)
            if as_typed or n_lines >= limits.HEAD_LINES or size >= _HEAD_BYTES:
                break
    if not first and not as_typed:
        raise DataError("the file holds no examples", display_name(path))
    text, is_ascii = b"".join(x.text for x in first), all(x.is_ascii for x in first)
    opening = Block(text, first[0].first_line if first else 1, n_lines, is_ascii)
    head = [line.decode() for line in text.split(b"\n", limits.HEAD_LINES)[:-1]]
    return Text(head, opening, chain(first, blocks))


def without_title(text: Text, n_lines: int, path: str, is_plain: bool = False) -> Iterator[Block]:
    """is_plain says that the last of those lines is a header beyond doubt."""
    first_line = text.opening.first_line + n_lines
    doubtful = [n for n, line in enumerate(text.head[: n_lines - is_plain]) if line.strip(" \t,;")]
    if doubtful:
        title = " ".join(text.head[doubtful[-1]].split())
        line = text.opening.first_line + doubtful[-1]
        warn(f"skipped as a title or header: {title[:60]!r}", path, line)
    for block in text.blocks:
        if block.first_line >= first_line:
            yield block
        elif block.first_line + block.n_lines > first_line:
            yield block.without_lines(first_line - block.first_line)
