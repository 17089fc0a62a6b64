"""A sentence and its tags in two cells of a row, paired by position.

Mirra left .<TAB>B-PER O O
"""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import permutations

from ...system.errors import DataError
from ..examples import Examples
from ..headings import CLASS_HEADINGS, TAG_HEADINGS, TEXT_HEADINGS, is_heading, repeats_header
from ..preview import Preview, share
from ..reading import Reading
from ..sources import Lines, Table
from ..sources.dialect import Dialect, Row, find_dialect
from ..sources.table import CsvTable
from ..tables.column import Column
from ..tables.sample import Sample
from ..tables.sniffer import Layout
from ..tables.texts import TextSniffer
from ..tags.spelling import marks_entities
from ..thresholds import MANY, NEARLY_ALL, PROSE_WORDS
from .sentences import Sentence, SentenceParser

_LISTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|-?[0-9]+"""
_MOST_COLUMNS = 20
_SAMPLE_ROWS = 100


class PairedParser(SentenceParser):
    SOURCES = (Lines, Table)
    source: Table

    @staticmethod
    def recognises(preview: Preview, expected_input: str | None) -> bool:
        if expected_input not in (None, "columns"):
            return False
        lines = preview.lines[:50] or list(map("".join, preview.rows[:50]))
        if share(lines, lambda line: line.count(" ") > 1 or "\x02" in line) < 0.5:
            return False

        rows = preview.rows[:50]
        columns = list(zip(*(rows[1:] or rows), strict=True))  # the first may be a header
        return any(_are_tags(columns, rows[0], *pair) for pair in _pairs(columns))

    def __init__(self, reading: Reading, source: Lines | Table) -> None:
        if isinstance(source, Lines):
            dialect = find_dialect(source.head[:_SAMPLE_ROWS]) or Dialect("\t", False, 1)
            source = CsvTable(source, dialect)
        super().__init__(reading, source)

        numbered = source.full_rows[:_SAMPLE_ROWS]
        rows = [cells for _, cells in numbered]
        headings: list[str] = []
        if source.has_header or _starts_with_header(rows):
            headings = rows[0]
            source.skip_header(numbered[0][0])
        sample = Sample.of(rows, headings, source.first_line)
        self._layout = _PairSniffer(reading, sample).layout()

    def describe(self) -> str:
        return self._layout.describe("words")

    def may_be_title(self, line: str) -> bool:
        return self.source.dialect.separator not in line

    def examples_in(self, batch: list[Row]) -> Iterator[Examples]:
        headings = [heading.strip() for heading in self._layout.headings]
        rows = [row for row in batch if row[1] and not repeats_header(row[1], headings)]
        yield self._examples(list(map(self._sentence, rows)))

    def _sentence(self, row: Row) -> Sentence:
        line = row[0]
        cells = self.source.dialect.fitted(row, self.reading.path)
        word_cell = cells[self._layout.features[0]]
        words = _items(word_cell)
        if self._layout.label is None:
            return Sentence(line, [(word,) for word in words], [""] * len(words))

        tag_cell = cells[self._layout.label]
        tags = _items(tag_cell)
        if len(tags) != len(words) or all(len(tag) > 1 and tag[-1] == "," for tag in tags[:-1]):
            tags = _items(tag_cell, are_tags=True)
        if len(words) != len(tags) == len(_spaced(word_cell)):
            words = _spaced(word_cell)  # such as [ 1 ], which is no list

        if len(words) != len(tags):
            cause = f"the sentence has {len(words)} words but {len(tags)} tags"
            raise DataError(cause, self.reading.path, line)
        return Sentence(line, [(word,) for word in words], tags)


class _PairSniffer(TextSniffer):
    LABEL = "tags"

    @cached_property
    def _found(self) -> list[tuple[int, int]]:
        """Return the columns of (words, tags) that the options allow."""
        pairs = _pairs([column.cells[1:] or column.cells for column in self._columns])
        return [
            (words, tags)
            for words, tags in pairs
            if self._given.get(words, "word") == "word" and self._given.get(tags) != "ignored"
        ]

    @cached_property
    def _text(self) -> Column:
        if not (self._found or (self._options.word_column and self._options.label_column)):
            self._refuse("expected a sentence's words in one column, and as many tags in another")
        return super()._text if self._options.word_column else self._columns[self._found[0][0]]

    def _candidates(self) -> list[Column]:
        place = self._text.place
        layers = [self._columns[tags] for words, tags in self._found if words == place]
        return list(filter(self._holds_wanted_tags, layers)) or layers

    def _holds_wanted_tags(self, column: Column) -> bool:
        tags = _tags_in(column.cells[1:] or column.cells)
        known = self._known - {"O"}
        return not known.isdisjoint(tags) if known else marks_entities(tags)

    def _check(self, layout: Layout) -> None:
        """Accept any layout, since the tags look like a second text."""


def _are_tags(columns: Sequence[Sequence[str]], top: list[str], words: int, tags: int) -> bool:
    """Tell tags from classes that have as many words as another column by chance."""
    cells = columns[tags]
    if marks_entities(_tags_in(cells)):
        return True

    # The top row may be a header that names another column for the text, or this for a class.
    texts = [place for place, heading in enumerate(top) if is_heading(heading, TEXT_HEADINGS)]
    names_class = is_heading(top[tags], CLASS_HEADINGS)
    if len(cells) < 3 or (names_class and texts and words not in texts):
        return False
    if is_heading(top[tags], TAG_HEADINGS) and not names_class:
        return True

    lengths = [len(_items(cell, are_tags=True)) for cell in cells]
    n_paired = sum(len(_items(x)) == n for x, n in zip(columns[words], lengths, strict=True))
    if max(lengths) <= PROSE_WORDS and (len(top) > 2 or n_paired < NEARLY_ALL * len(cells)):
        return False  # Names and classes are as short as that, and sentences are not.
    return len(set(lengths)) > 1 or not names_class


def _starts_with_header(rows: list[list[str]]) -> bool:
    """Tell whether the first row has only a few words in each cell, and none of the tags."""
    if len(rows) < 2 or any(len(cell.split()) >= PROSE_WORDS for cell in rows[0]):
        return False
    columns = list(zip(*rows[1:], strict=True))
    return all(
        set(_tags_in(columns[tags])).isdisjoint(_items(rows[0][tags], are_tags=True))
        for _, tags in _pairs(columns)
    )


def _spaced(cell: str) -> list[str]:
    """Split at spaces, or at U+0002, with which Chinese corpora part their characters."""
    return cell.split("\x02") if "\x02" in cell else re.findall(r"[^ \t\n]+", cell)


def _items(cell: str, are_tags: bool = False) -> list[str]:
    """Split at spaces, or read a list as pandas writes it. Tags may have commas instead."""
    cell = cell.strip()
    if cell[:1] == "[" and cell[-1:] == "]" and not re.sub(_LISTED, "", cell[1:-1]).strip(", \n"):
        with suppress(SyntaxError, ValueError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            items = [str(ast.literal_eval(item)) for item in re.findall(_LISTED, cell)]
            return [item.encode(errors="replace").decode() for item in items]

    if are_tags and re.fullmatch(r"[^\s,]+(, ?[^\s,]+)+", cell):
        return cell.replace(" ", "").split(",")
    return _spaced(cell)


def _tags_in(cells: Sequence[str]) -> list[str]:
    return sorted({tag for cell in cells for tag in _items(cell, are_tags=True)})


def _variety(lists: list[list[str]]) -> tuple[bool, int]:
    """Return a key by which words rank above tags, and any tags above those of entities."""
    distinct = sorted({item for items in lists for item in items})
    return not marks_entities(distinct), len(distinct)


def _are_paired(one: list[list[str]], other: list[list[str]]) -> bool:
    lengths = [len(a) for a, b in zip(one, other, strict=True) if len(a) == len(b)]
    return len(lengths) >= MANY * len(one) and 2 * sum(n > 1 for n in lengths) > len(lengths)


def _pairs(columns: Sequence[Sequence[str]]) -> list[tuple[int, int]]:
    """Return the columns of (words, tags) with as many items in most rows, the likeliest first."""
    if len(columns) > _MOST_COLUMNS:
        return []
    as_words = [[_items(cell) for cell in column] for column in columns]
    as_tags = [[_items(cell, are_tags=True) for cell in column] for column in columns]

    found = []
    for words, tags in permutations(range(len(columns)), 2):
        if not _are_paired(as_words[words], as_tags[tags]):
            continue
        # Of two that are as varied, the earlier holds the words.
        if (_variety(as_words[words]), tags) > (_variety(as_tags[tags]), words):
            found.append((words, tags))
    return sorted(found, key=lambda pair: _variety(as_words[pair[0]]), reverse=True)
