"""Reads the columns of tags in a file of predictions, and finds the one that was predicted."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from .._native.columns import number_cells
from .._native.names import Names
from ..data.blocks import Block, display_name, read_blocks
from ..data.dataset import Ids, Offsets
from ..data.headings import column_index, named_headings
from ..data.options import ReadOptions
from ..data.sources import Lines
from ..data.sources.dialect import late_quoting
from ..data.sources.table import CsvTable
from ..data.tables.column import Column
from ..data.tables.file import ColumnFile, LineFile
from ..data.tables.separators import csv_dialect, find_syntax, find_table_syntax, token_lines
from ..data.tables.syntax import Syntax
from ..data.tables.table_file import TableFile
from ..data.tags.spelling import outside_label
from ..system.errors import DataError, warn


class Columns(NamedTuple):
    labels: list[str]
    tags: list[Ids]  # for each column asked for
    bounds: Offsets
    lines: Offsets
    words: list[str] | None


def _without_probabilities(blocks: Iterator[Block]) -> Iterator[Block]:
    """crfsuite tag -p puts lines before each sequence, and -i a number after each label."""
    for block in blocks:
        text = block.text
        if b"@probability\t" in text or b"@score\t" in text:
            text = re.sub(rb"(?m)^@(probability|score)\t[-0-9.\t]+$", b"", text)
        if b":0." in text or b":1." in text:
            text = re.sub(rb"(?m):[01]\.[0-9]{6}(\t\S+:[01]\.[0-9]{6})*$", b"", text)
        yield block._replace(text=text)


def open_predictions(path: str, options: ReadOptions) -> Lines:
    blocks = read_blocks(path, options.encoding, options.skip_lines)
    return Lines(display_name(path), _without_probabilities(blocks))


def _with_keyword_lines(syntax: Syntax, head: list[str]) -> Syntax:
    """A line such as `meta 17 positive` before each sentence is as wide as a tagged token."""
    lines = head[syntax.title_lines : 300]
    groups = [list(map(syntax.cells, group)) for filled, group in groupby(lines, bool) if filled]
    if len(groups) < 3 or len({group[0][0] for group in groups}) > 1 or syntax.n_columns < 3:
        return syntax
    ends = frozenset(cell for group in groups for row in group[1:] for cell in row[-2:])
    if any(group[0][-1] in ends or group[0][-2:-1] == group[0][-1:] for group in groups):
        return syntax
    return replace(syntax, preamble=1, token_ends=ends, keyword=groups[0][0][0])


class TagFile:
    """tabs says that only tabs can separate."""

    def __init__(
        self,
        path: str,
        text: Lines,
        options: ReadOptions,
        count_markers: bool = False,
        tabs: bool = False,
    ) -> None:
        self.path = display_name(path)
        self._options = options
        self._count_markers = count_markers
        self._file = self._open(text, tabs)
        self.columns, _, self.line = self._file.sample

    def _with_markers(self, syntax: Syntax) -> Syntax:
        return replace(syntax, document_markers=not self._count_markers, conlleval_markers=True)

    def _open(self, text: Lines, tabs: bool) -> ColumnFile:
        if tabs:
            return LineFile(text, self._with_markers(find_syntax(text, set(), tabs=True)))

        named = named_headings(self._options)
        if dialect := csv_dialect(text.head) or late_quoting(text.opening):
            table = CsvTable(text, dialect)
            return TableFile(table, self._with_markers(find_table_syntax(table, named)))

        syntax = find_syntax(text, named)
        rows = [syntax.cells(line) for _, line in token_lines(text.head[:200])]
        if syntax.tabs and 2 * sum(len(x) == 2 and " " in x[0] for x in rows) > len(rows):
            syntax = find_syntax(text, set(), tabs=False)  # Wapiti: spaces, then one tab
        elif not syntax.preamble:
            syntax = _with_keyword_lines(syntax, text.head)
        return LineFile(text, self._with_markers(syntax))

    def index(self, choice: str, option: str) -> int:
        """Columns are counted as in the file that was tagged, which lacks the last."""
        headings = self._file.syntax.headings[:-1]
        return column_index(choice, len(self.columns) - 1, self.path, headings, option)

    def gold_column(self) -> int:
        """The one that the last column predicts. conlleval takes the one before it."""
        if choice := self._options.label_column:
            return self.index(choice, "--label-column")
        *others, predicted = self.columns
        usual = others[-1]
        found = [
            column
            for column in others
            if column.entity_types & predicted.entity_types
            or (
                column.share_in(predicted.counts) > 0.5 and (column is usual or column.role is None)
            )
        ]
        if usual in found:  # words may be their own labels, as in spelling correction
            found = [x for x in found if x is usual or x.place or x.entity_types]
        elif len(others) > 1 and not found:
            found = [column for column in others if column.marks_names and predicted.is_all_outside]
        if found in ([], [usual]):
            return usual.place
        best = max(reversed(found), key=lambda column: _agreement(column, predicted))
        if len(found) > 1 and best is not usual:
            rival = next(column for column in reversed(found) if column is not best)
            raise DataError(
                f"both {best} and {rival} may be the gold labels of the last column; "
                "say which was predicted with --label-column",
                self.path,
                self.line,
            )
        warn(f"the gold labels are taken from {best}; --label-column changes that", self.path)
        return best.place

    def _roles(self, tags: Sequence[int]) -> tuple[str, ...]:
        """Enough of them to find the words and the ends of sentences."""
        options, others = self._options, [x for x in self.columns if x.place not in tags]
        roles = {x.place: x.role for x in others if x.role and not options.sentence_column}
        if options.sentence_column not in (None, "none"):
            roles[self.index(str(options.sentence_column), "--sentence-column")] = "sentence"
        if options.word_column:
            roles[self.index(options.word_column, "--word-column")] = "word"
        elif others:
            roles[next((x for x in others if not x.role), others[0]).place] = "word"
        return tuple(roles.get(place, "ignored") for place in range(len(self.columns)))

    def read(self, wanted: Sequence[int], with_words: bool = False) -> Columns:
        """With a single column, the sentences are not kept whole."""
        file, roles = self._file, self._roles(wanted)
        file.end_sentences_by(roles, self._options.split_sentences)
        words: list[str] | None = [] if with_words and "word" in roles else None
        names, parts = Names(), []
        for _, cells in file.parts(in_sentences=len(wanted) > 1):
            ids = (number_cells(cells.text, cells.spans[:, column], names) for column in wanted)
            parts.append((cells.lines, cells.opens, *ids))
            if words is not None:
                words += cells.column(roles.index("word"))
        if not any(len(part[0]) for part in parts):
            raise DataError("the file holds no examples", self.path)
        lines, opens, *tags = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        return Columns(
            list(names), tags, np.append(np.flatnonzero(opens), len(opens)), lines, words
        )


def _agreement(column: Column, predicted: Column) -> float:
    """The F1 of the tokens that are not outside."""
    outside = outside_label([*column.counts, *predicted.counts])
    pairs = list(zip(column.cells, predicted.cells, strict=True))
    n_marked = sum((a != outside) + (b != outside) for a, b in pairs)
    return 2 * sum(a == b != outside for a, b in pairs) / max(1, n_marked)
