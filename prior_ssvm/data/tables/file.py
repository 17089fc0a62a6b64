"""A column file as whole sentences of cells, whatever its columns are used for."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

import numpy as np

from ..._native.columns import number_cells
from ..._native.names import Names
from ..._native.text import survey
from ...system.errors import DataError, warn
from ...system.resources import ordered_map
from .. import limits
from ..blocks import Block, after_last_blank_line, whole_sequences
from ..dataset import Flags
from ..tokens import Tokens
from .sample import Sample
from .separators import as_tabbed
from .syntax import Cells, Syntax


class ColumnFile:
    def __init__(
        self, path: str, syntax: Syntax, opening: Block, n_sampled: int = limits.HEAD_LINES
    ):
        self.path, self.syntax = path, syntax
        self._opening, self._n_sampled = opening, n_sampled
        self._ids: list[int] = []  # columns in which a new value opens a sentence
        self._restart: tuple[int, str] | None = None  # a counter, and the value that does
        self._split_column: int | None = None
        self._blank_lines_part = True

    def _sample(self, n_lines: int) -> Sample:
        syntax, opening = self.syntax, self._opening
        lines = opening.text.split(b"\n", n_lines)[:-1]
        if syntax.dialect:
            lines = [x.encode() for x in as_tabbed([x.decode() for x in lines], syntax.dialect)]
        text = b"\n".join([*lines[syntax.title_lines :], b"\n"])
        first_line = opening.first_line + syntax.title_lines
        cells = syntax.split(Block(text, first_line, *survey(text)), self.path, lenient=True)
        first = int(cells.lines[0]) if len(cells.lines) else first_line
        columns = map(cells.column, range(syntax.n_columns))
        return Sample.of_tokens(columns, cells.opens.tolist(), syntax.headings, first)

    @cached_property
    def sample(self) -> Sample:
        sample = self._sample(self._n_sampled)
        # A column that is rarely filled looks like a filler at first.
        is_short = self._opening.n_lines <= self._n_sampled or self._n_sampled < limits.HEAD_LINES
        if sample.columns[2:] and not is_short and any(c.role == "filler" for c in sample.columns):
            return self._sample(self._opening.n_lines)
        return sample

    def end_sentences_by(self, roles: tuple[str, ...], split: bool) -> None:
        """Blank lines end sentences, unless the file has sentence ids and does without them."""
        self._split_column = roles.index("word") if split and "word" in roles else None
        for place, role in enumerate(roles):
            if role not in ("sentence", "counter"):
                continue
            column = self.sample.columns[place]
            blanks = self.sample.columns[0].opens
            starts = zip(column.sentence_starts(role)[1:], blanks[1:], strict=False)
            at_blanks = [is_blank for starts_here, is_blank in starts if starts_here]
            if role == "sentence":
                self._ids.append(place)
            elif column.cells[:1] in (["0"], ["1"]) and not (all(at_blanks) and any(blanks[1:])):
                self._restart = place, column.cells[0]
            else:
                continue
            self._blank_lines_part &= 2 * sum(at_blanks) >= len(at_blanks)

    def _opens(self, cells: Cells) -> Flags:
        opens = cells.opens & self._blank_lines_part
        opens[:1] = True
        for place in self._ids:
            ids = number_cells(cells.text, cells.spans[:, place], Names([""]))
            filled = np.flatnonzero(ids)
            opens[filled[1:][np.diff(ids[filled]) != 0]] = True
            opens[filled[:1]] = True
        if self._restart:
            place, first = self._restart
            opens |= number_cells(cells.text, cells.spans[:, place], Names([first])) == 0
        if self._split_column is not None:
            opens |= Tokens(cells.text, [cells.spans[:, self._split_column]]).after_full_stops()
        return opens

    @property
    def _needs_cells_to_part(self) -> bool:
        return bool(self._ids or self._restart) or self._split_column is not None

    def _last_sentence(self, text: bytes) -> int:
        """Its offset, or 0 if none is known to start here."""
        if self._blank_lines_part and (offset := after_last_blank_line(text)):
            return offset
        if self._needs_cells_to_part:
            with suppress(DataError):
                cells = self.syntax.split(Block(text, 0, *survey(text)), self.path, lenient=True)
                # The first value in a column of ids may only repeat that of the block before.
                if len(starts := cells.lines[self._opens(cells)][2:]):
                    return len(text) - len(text.split(b"\n", int(starts[-1]))[-1])
        return 0

    def parts(
        self, blocks: Iterator[Block], in_sentences: bool = True, threads: int = 1
    ) -> Iterator[tuple[Block, Cells]]:
        """The blocks come less the title."""
        syntax, path = self.syntax, self.path
        blocks = syntax.tabbed(blocks, path)
        if in_sentences:
            blocks = whole_sequences(blocks, path, self._last_sentence)

        def split(block: Block) -> tuple[Block, Cells]:
            try:
                cells = syntax.split(block, path)
            except DataError as error:
                cause = error.cause.replace(" tab-separated", "") if syntax.dialect else error.cause
                raise DataError(cause, path, error.line) from None
            return block, cells._replace(opens=self._opens(cells))

        self._tell_of_preamble()
        return ordered_map(split, blocks, threads)

    def _tell_of_preamble(self) -> None:
        if not (count := self.syntax.preamble):
            return
        place = self.sample.line - self._opening.first_line - 1
        line = self._opening.text.split(b"\n", place + 1)[place].decode()
        if not line.startswith("#"):
            what = "the line" if count == 1 else f"the {count} lines"
            cause = f"skipped as text or comment: {what} before each sentence, as in {line[:60]!r}"
            warn(cause, self.path, self.sample.line - 1)
