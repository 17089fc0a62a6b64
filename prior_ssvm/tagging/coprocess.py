"""Serves a program that writes lines to a pipe, and waits for the answer to each."""

from collections.abc import Iterator

from ..data.blocks import Block, in_smaller_blocks
from ..data.reader import Chunk, Reader
from ..system.errors import DataError


def chunks_and_faults(reader: Reader, most_bytes: int | None) -> Iterator[Chunk | DataError]:
    """Yield the lines as they arrive, with an error in the place of each bad one."""

    def parsed(block: Block) -> list[Chunk | DataError]:
        try:
            return list(reader.chunks_in(iter([block])))
        except DataError as error:
            if block.n_lines == 1:
                return [error]
        return [each for line in in_smaller_blocks([block], 0) for each in parsed(line)]

    for block in reader.blocks(most_bytes):
        yield from parsed(block)
