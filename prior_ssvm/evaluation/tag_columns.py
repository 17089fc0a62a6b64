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
    """Drop what crfsuite tag adds: with -p before each sequence, and with -i after each label."""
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
    """Find lines such as `meta 17 positive` before each sentence, as wide as a tagged token."""
    rows = map(syntax.cells, head[syntax.title_lines : 300])
    groups = [list(group) for is_filled, group in groupby(rows, bool) if is_filled]
    openers = [group[0] for group in groups]
    if len(groups) < 3 or len({row[0] for row in openers}) > 1 or syntax.n_columns < 3:
        return syntax

    ends = frozenset(cell for group in groups for row in group[1:] for cell in row[-2:])
    if any(row[-1] in ends or row[-2:-1] == row[-1:] for row in openers):  # They end in tags.
        return syntax
    return replace(syntax, preamble=1, token_ends=ends, keyword=openers[0][0])


class TagFile:
    """A file of predictions in columns. `tabs` says that only tabs can separate them."""

    def __init__(
        self,
        text: Lines,
        options: ReadOptions,
        count_markers: bool = False,
        tabs: bool = False,
    ) -> None:
        self.path = text.path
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
        """Find a column as it is counted in the file that was tagged, which lacks the last."""
        headings = self._file.syntax.headings[:-1]
        return column_index(choice, len(self.columns) - 1, self.path, headings, option)

    def gold_column(self) -> int:
        """Return the column that the last one predicts. conlleval takes the one before it."""
        if choice := self._options.label_column:
            return self.index(choice, "--label-column")

        *others, predicted = self.columns
        usual = others[-1]
        found = _gold_candidates(others, predicted)
        if found in ([], [usual]):
            return usual.place

        best = max(reversed(found), key=lambda column: _agreement(column, predicted))
        if len(found) > 1 and best is not usual:
            rival = next(column for column in reversed(found) if column is not best)
            cause = f"both {best} and {rival} may be the gold labels of the last column"
            remedy = "say which was predicted with --label-column"
            raise DataError(cause, self.path, self.line, remedy=remedy)
        warn(f"the gold labels are taken from {best}; --label-column changes that", self.path)
        return best.place

    def _roles(self, tags: Sequence[int]) -> tuple[str, ...]:
        """Return enough of the columns' roles to find the words and the ends of sentences."""
        options = self._options
        others = [column for column in self.columns if column.place not in tags]

        roles = {}
        if not options.sentence_column:
            roles = {column.place: column.role for column in others if column.role}
        elif options.sentence_column != "none":
            roles[self.index(options.sentence_column, "--sentence-column")] = "sentence"

        if options.word_column:
            roles[self.index(options.word_column, "--word-column")] = "word"
        elif others:
            word = next((column for column in others if not column.role), others[0])
            roles[word.place] = "word"
        return tuple(roles.get(place, "ignored") for place in range(len(self.columns)))

    def read(self, wanted: Sequence[int], with_words: bool = False) -> Columns:
        """Read those columns. With a single one, the sentences are not kept whole."""
        roles = self._roles(wanted)
        self._file.end_sentences_by(roles, self._options.split_sentences)
        words: list[str] | None = [] if with_words and "word" in roles else None

        names = Names()
        parts = []
        for _, cells in self._file.parts(in_sentences=len(wanted) > 1):
            ids = [number_cells(cells.text, cells.spans[:, column], names) for column in wanted]
            parts.append((cells.lines, cells.opens, *ids))
            if words is not None:
                words += cells.column(roles.index("word"))
        if not any(len(part[0]) for part in parts):
            raise DataError("the file holds no examples", self.path)

        lines, opens, *tags = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        bounds = np.append(np.flatnonzero(opens), len(opens))
        return Columns(list(names), tags, bounds, lines, words)


def refuse_scores(columns: Columns, path: str) -> None:
    """Refuse columns that hold a score, or nothing, where a label should be."""
    for i, label in enumerate(columns.labels):
        if label and not is_score(label):
            continue
        is_here = np.any([tags == i for tags in columns.tags], axis=0)
        if is_here.any():
            cause = f"expected a label, found {label!r}; cut any columns of scores"
            raise DataError(cause, path, int(columns.lines[is_here.argmax()]))


def is_score(cell: str) -> bool:
    """Tell whether a cell is spelt as ssvm-classify spells a score."""
    return bool(re.fullmatch(r"-?(inf|[0-9]+\.[0-9]{6})", cell))


def holds_scores(column: Column) -> bool:
    return any(map(is_score, column.cells[:1]))


def _gold_candidates(others: list[Column], predicted: Column) -> list[Column]:
    """Return the columns whose cells look like the predicted labels."""
    usual = others[-1]

    def is_alike(column: Column) -> bool:
        if column.entity_types & predicted.entity_types:
            return True
        return column.share_in(predicted.counts) > 0.5 and (column is usual or column.role is None)

    found = list(filter(is_alike, others))
    if usual in found:  # Words may be their own labels, as in spelling correction.
        return [x for x in found if x is usual or x.place or x.entity_types]
    if not found and len(others) > 1 and predicted.is_all_outside:
        return [column for column in others if column.marks_names]
    return found


def _agreement(column: Column, predicted: Column) -> float:
    """Return the F1 of the tokens that are not outside."""
    outside = outside_label([*column.counts, *predicted.counts])
    pairs = list(zip(column.cells, predicted.cells, strict=True))
    n_marked = sum(cell != outside for pair in pairs for cell in pair)
    return 2 * sum(a == b != outside for a, b in pairs) / max(1, n_marked)
