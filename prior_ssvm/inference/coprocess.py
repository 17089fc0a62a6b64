"""Serves a program that writes lines to a pipe, and waits for the answer to each."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from ..data.blocks import Block
from ..data.reader import Chunk, Reader
from ..system.errors import DataError

Answer = TypeVar("Answer")


def answers(
    reader: Reader, answer: Callable[[Chunk], Answer], most_bytes: int | None
) -> Iterator[Answer]:
    """The lines that came with a bad one, but before it, are answered before it is reported."""

    def of(block: Block) -> Iterator[Answer]:
        try:
            found = list(map(answer, reader.chunks_in(iter([block]))))
        except DataError as error:
            if 0 < (n_good := (error.line or 0) - block.first_line) < block.n_lines:
                text = block.text[: -len(block.without_lines(n_good).text)]
                yield from of(block._replace(text=text, n_lines=n_good))
            raise
        yield from found

    for block in reader.blocks(most_bytes):
        yield from of(block)
