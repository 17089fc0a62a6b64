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
from ..blocks import Block
from ..dataset import Flags
from ..echo import LineEcho, RowEcho
from ..sequences import after_last_blank_line, whole_sequences
from ..sources import Lines, Table
from ..tokens import Tokens
from .sample import Sample
from .syntax import Cells, Syntax

Part = tuple[LineEcho | RowEcho, Cells]


class ColumnFile:
    """What lines of columns and a table of tokens have in common: their sample and sentences."""

    def __init__(self, source: Lines | Table, syntax: Syntax, n_sampled: int) -> None:
        self.path = source.path
        self.syntax = syntax
        self._first_line = source.first_line + syntax.title_lines
        self._n_sampled = n_sampled

        self._id_columns: list[int] = []  # in which a new value opens a sentence
        self._restart: tuple[int, str] | None = None  # a counter, and the value that does
        self._split_column: int | None = None  # in which a full stop ends one
        self._blank_lines_part = True

    def _first_cells(self, n_lines: int | None) -> Cells:
        """Cut that many lines, or all that are at hand, and pass over the faulty ones."""
        raise NotImplementedError

    def _text_of(self, line: int) -> str:
        """Return one of the first lines."""
        raise NotImplementedError

    def parts(
        self, most_bytes: int | None = None, in_sentences: bool = True, threads: int = 1
    ) -> Iterator[Part]:
        """Yield the tokens after the title, with the lines or rows that they came in."""
        raise NotImplementedError

    def _sample_of(self, cells: Cells) -> Sample:
        line = int(cells.lines[0]) if len(cells.lines) else self._first_line
        columns = map(cells.column, range(self.syntax.n_columns))
        return Sample.of_tokens(columns, cells.opens.tolist(), self.syntax.headings, line)

    @cached_property
    def sample(self) -> Sample:
        sample = self._sample_of(self._first_cells(self._n_sampled))
        # A column that is rarely filled looks like a filler at first.
        has_filler = any(column.role == "filler" for column in sample.columns)
        if has_filler and len(sample.columns) > 2 and self._n_sampled == limits.HEAD_LINES:
            return self._sample_of(self._first_cells(None))
        return sample

    def end_sentences_by(self, roles: tuple[str, ...], at_full_stops: bool) -> None:
        """Let ids and counters end sentences. Blank lines do too, if they agree with those."""
        if at_full_stops and "word" in roles:
            self._split_column = roles.index("word")

        for place, role in enumerate(roles):
            if role not in ("sentence", "counter"):
                continue
            column = self.sample.columns[place]
            after_blank = self.sample.columns[0].opens[1:]
            starts = zip(column.sentence_starts(role)[1:], after_blank, strict=False)
            agreement = [is_after_blank for starts_here, is_after_blank in starts if starts_here]

            if role == "sentence":
                self._id_columns.append(place)
            elif column.cells[:1] in (["0"], ["1"]) and not (all(agreement) and any(after_blank)):
                self._restart = place, column.cells[0]
            else:
                continue
            if 2 * sum(agreement) < len(agreement):
                self._blank_lines_part = False

    def _opens(self, cells: Cells) -> Flags:
        opens = cells.opens & self._blank_lines_part
        opens[:1] = True
        for place in self._id_columns:
            ids = number_cells(cells.text, cells.spans[:, place], Names([""]))
            filled = np.flatnonzero(ids)  # an empty cell repeats the one above
            opens[filled[1:][np.diff(ids[filled]) != 0]] = True
            opens[filled[:1]] = True
        if self._restart:
            place, first = self._restart
            opens |= number_cells(cells.text, cells.spans[:, place], Names([first])) == 0
        if self._split_column is not None:
            opens |= Tokens(cells.text, [cells.spans[:, self._split_column]]).after_full_stops()
        return opens

    def _tell_of_preamble(self) -> None:
        count = self.syntax.preamble
        if not count:
            return
        line = self.sample.line - 1
        text = self._text_of(line)
        if not text.startswith("#"):
            what = "the line" if count == 1 else f"the {count} lines"
            cause = f"skipped as text or comment: {what} before each sentence, as in {text[:60]!r}"
            warn(cause, self.path, line, kind="preamble")


class LineFile(ColumnFile):
    """Lines with tabs or spaces between their cells, which native code cuts."""

    def __init__(self, lines: Lines, syntax: Syntax, n_sampled: int = limits.HEAD_LINES) -> None:
        super().__init__(lines, syntax, n_sampled)
        self._lines = lines
        lines.skip_title(syntax.title_lines)

    def _first_cells(self, n_lines: int | None) -> Cells:
        opening = self._lines.opening
        lines = opening.text.split(b"\n", n_lines or opening.n_lines)[:-1]
        text = b"\n".join([*lines[self.syntax.title_lines :], b"\n"])
        block = Block(text, self._first_line, *survey(text))
        return self.syntax.split(block, self.path, lenient=True)

    def _text_of(self, line: int) -> str:
        return self._lines.opening.lines()[line - self._lines.first_line]

    def _last_sentence(self, text: bytes) -> int:
        """Return the offset of a block's last sentence, or 0 if none is known to start there."""
        if self._blank_lines_part and (offset := after_last_blank_line(text)):
            return offset

        if self._id_columns or self._restart or self._split_column is not None:
            with suppress(DataError):
                cells = self.syntax.split(Block(text, 0, *survey(text)), self.path, lenient=True)
                # The first value in a column of ids may only repeat that of the block before.
                starts = cells.lines[self._opens(cells)][2:]
                if len(starts):
                    return len(text) - len(text.split(b"\n", int(starts[-1]))[-1])
        return 0

    def _part(self, block: Block) -> Part:
        syntax = self.syntax
        cells = syntax.split(block, self.path)
        echo = LineEcho(block, "\t" if syntax.tabs else " ", syntax.n_columns, cells.markers)
        return echo, cells._replace(opens=self._opens(cells))

    def parts(
        self, most_bytes: int | None = None, in_sentences: bool = True, threads: int = 1
    ) -> Iterator[Part]:
        self._tell_of_preamble()
        blocks = self._lines.batches(most_bytes)
        if in_sentences:
            blocks = whole_sequences(blocks, self.path, self._last_sentence)
        return ordered_map(self._part, blocks, threads)
