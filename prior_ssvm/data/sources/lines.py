"""A text file, in blocks of lines."""

from collections.abc import Iterable, Iterator
from itertools import chain

from ...system.errors import DataError, warn
from .. import limits
from ..blocks import Block, raising_faults

_HEAD_BYTES = 1 << 18


class Lines:
    """is_awaited says that the file's writer may wait for the answer to each line."""

    def __init__(
        self,
        path: str,
        blocks: Iterable[Block | DataError],
        may_be_empty: bool = False,
        is_awaited: bool = False,
    ) -> None:
        self.path = path
        self.is_awaited = is_awaited
        self.title_lines = 0
        self._has_plain_header = False

        self._rest = iter(blocks)
        self._held: list[Block | DataError] = []
        if is_awaited:
            self._held.append(next(self._rest, Block(b"", 1, 0, True)))
        else:
            self._hold_first_blocks(keeps_blank=may_be_empty)
        first = [block for block in self._held if isinstance(block, Block)]
        if not first and not may_be_empty:
            raise DataError("the file holds no examples", path)

        # The opening is the head, and as many more lines as were read with it.
        self.opening = Block.joined(first) if first else Block(b"", 1, 0, True)
        self.head = [x.decode() for x in self.opening.text.split(b"\n", limits.HEAD_LINES)[:-1]]

    def _hold_first_blocks(self, keeps_blank: bool) -> None:
        n_lines = n_bytes = 0
        for block in raising_faults(self._rest):
            if self._held or keeps_blank or not block.text.isspace():
                self._held.append(block)
                n_lines += block.n_lines
                n_bytes += len(block.text)
            if n_lines >= limits.HEAD_LINES or n_bytes >= _HEAD_BYTES:
                return

    @property
    def first_line(self) -> int:
        return self.opening.first_line

    def skip_title(self, n_lines: int, has_plain_header: bool = False) -> None:
        """Leave out the first lines. If the last is a header beyond doubt, it needs no notice."""
        if not self.is_awaited:
            self.title_lines = n_lines
            self._has_plain_header = has_plain_header

    def look_ahead(self) -> Iterator[Block]:
        """Yield the blocks without using them up."""
        yield from raising_faults(list(self._held))
        for block in raising_faults(self._rest):
            self._held.append(block)
            yield block

    def batches(self, most_bytes: int | None = None) -> Iterator[Block]:
        """Yield the blocks after the title, of about most_bytes each if they are usually larger."""
        return raising_faults(self.batches_and_faults(most_bytes))

    def batches_and_faults(self, most_bytes: int | None = None) -> Iterator[Block | DataError]:
        """Yield the batches, with an error in place of each line that is no text."""
        self._tell_of_title()
        start = self.first_line + self.title_lines
        for block in chain(self._held, self._rest):
            if isinstance(block, DataError):
                yield block
                continue

            if block.first_line < start:
                block = block.without_lines(start - block.first_line)
            if most_bytes:
                yield from block.in_parts(most_bytes)
            elif block.n_lines:
                yield block

    def whole_text(self, remedy: str = "") -> str:
        """Return all that follows the title, for a format that cannot be read in parts."""
        text = bytearray()
        for block in self.batches():
            text += block.text
            if len(text) > limits.SEQUENCE_BYTES:
                cause = f"one document is over the limit of {limits.SEQUENCE_BYTES >> 20} MiB"
                raise DataError(cause, self.path, remedy=remedy)
        return text.decode()

    def _tell_of_title(self) -> None:
        skipped = self.head[: self.title_lines]
        doubtful = skipped[:-1] if self._has_plain_header else skipped
        places = [place for place, line in enumerate(doubtful) if line.strip(" \t,;")]
        if places:
            title = " ".join(doubtful[places[-1]].split())
            line = self.first_line + places[-1]
            warn("skipped as a title or header", self.path, line, names=[repr(title[:60])])
