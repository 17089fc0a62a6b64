"""A sentence and its tags in two cells of a row, paired by position.

Mirra left .<TAB>B-PER O O
"""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import compress

from ...system.errors import DataError
from ..blocks import Block
from ..examples import Examples
from ..reading import Reading, share
from ..tables.column import Column
from ..tables.dialect import Dialect, find_dialect
from ..tables.sample import Sample
from ..tables.sniffer import Layout
from ..tables.texts import TextSniffer
from ..tables.thresholds import MANY, PROSE_WORDS
from ..tags.spelling import marks_entities
from .sentences import Sentence, SentenceParser

_LISTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|-?[0-9]+"""


def _spaced(cell: str) -> list[str]:
    """Chinese corpora part their characters with U+0002."""
    return cell.split("\x02") if "\x02" in cell else re.findall(r"[^ \t\n]+", cell)


def _items(cell: str, are_tags: bool = False) -> list[str]:
    """Separated by spaces, or listed as pandas writes a list. Tags may have commas instead."""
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
    return sorted({tag for cell in cells for tag in _items(cell, True)})


def _pairs(columns: Sequence[Sequence[str]]) -> list[tuple[int, int]]:
    """The columns of (words, tags) that have as many items in nearly every row."""
    if len(columns) > 20:
        return []
    words, tags = (
        [[_items(x, are_tags) for x in c] for c in columns] for are_tags in (False, True)
    )

    def variety(lists: list[list[str]]) -> tuple[bool, int]:
        found = sorted({item for items in lists for item in items})
        return not marks_entities(found), len(found)

    def are_paired(one: list[list[str]], other: list[list[str]]) -> bool:
        lengths = [len(a) for a, b in zip(one, other, strict=True) if len(a) == len(b)]
        return len(lengths) >= MANY * len(one) and 2 * sum(n > 1 for n in lengths) > len(lengths)

    found = [
        (a, b)
        for a in range(len(columns))
        for b in range(len(columns))
        if a != b
        and are_paired(words[a], tags[b])
        and (variety(words[a]), b) > (variety(tags[b]), a)
    ]
    return sorted(found, key=lambda pair: variety(words[pair[0]]), reverse=True)


class _PairSniffer(TextSniffer):
    LABEL = "tags"

    @cached_property
    def _found(self) -> list[tuple[int, int]]:
        pairs = _pairs([column.cells[len(column.cells) > 1 :] for column in self._columns])
        role = self._given.get
        return [(a, b) for a, b in pairs if role(a, "word") == "word" and role(b) != "ignored"]

    @cached_property
    def _text(self) -> Column:
        if not (self._found or (self._options.word_column and self._options.label_column)):
            self._refuse("expected a sentence's words in one column, and as many tags in another")
        return super()._text if self._options.word_column else self._columns[self._found[0][0]]

    def _candidates(self) -> list[Column]:
        words = self._text.place
        layers = [self._columns[b] for a, b in self._found if a == words]
        tags, known = (
            [_tags_in(layer.cells[1:] or layer.cells) for layer in layers],
            self._known - {"O"},
        )
        fits = (known.intersection(x) if known else marks_entities(x) for x in tags)
        return list(compress(layers, fits)) or layers

    def _check(self, layout: Layout) -> None:
        """The tags look like a second text."""


class PairedParser(SentenceParser):
    @staticmethod
    def recognises(lines: list[str], expected_input: str | None) -> bool:
        if expected_input not in (None, "columns"):
            return False
        if share(lines[:50], lambda line: line.count(" ") > 1 or "\x02" in line) < 0.5:
            return False
        rows = dialect.full_rows(lines[:50]) if (dialect := find_dialect(lines[:50])) else []
        columns = list(zip(*(cells for _, cells in rows[len(rows) > 1 :]), strict=True))
        # In a row or two, a text and its class may have as many words by chance.
        layers = [columns[b] for _, b in _pairs(columns)]
        return any(len(cells) > 2 or marks_entities(_tags_in(cells)) for cells in layers)

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        self._dialect = find_dialect(reading.head[:100]) or Dialect("\t", False, 1)
        numbered, self._header = self._dialect.full_rows(reading.head[:100]), list[str]()
        rows, self.title_lines = [cells for _, cells in numbered], self._dialect.title_lines
        if len(rows) > 1 and all(len(cell.split()) < PROSE_WORDS for cell in rows[0]):
            columns = list(zip(*rows[1:], strict=True))
            layers = [b for _, b in _pairs(columns)]
            if all(set(_tags_in(columns[b])).isdisjoint(_items(rows[0][b], True)) for b in layers):
                self._header, self.title_lines = rows[0], numbered[0][0] + 1
        sample = Sample.of(rows, self._header, reading.first_line)
        self._layout = _PairSniffer(reading, sample).layout()
        self._word, self._label = self._layout.features[0], self._layout.label

    def describe(self) -> str:
        return self._layout.describe("words")

    def may_be_title(self, line: str) -> bool:
        return self._dialect.separator not in line

    def _sentence(self, line: int, cells: list[str]) -> Sentence:
        words = _items(cells[self._word])
        if self._label is None:
            return line, [(word,) for word in words], None
        tags = _items(cells[self._label])
        if len(tags) != len(words) or all(len(tag) > 1 and tag[-1] == "," for tag in tags[:-1]):
            tags = _items(cells[self._label], True)
        if len(words) != len(tags) == len(_spaced(cells[self._word])):
            words = _spaced(cells[self._word])  # such as [ 1 ], which is no list
        if len(words) != len(tags):
            cause = f"the sentence has {len(words)} words but {len(tags)} tags"
            raise DataError(cause, self.reading.path, line)
        return line, [(word,) for word in words], tags

    def parse(self, blocks: Iterator[Block]) -> Iterator[Examples]:
        dialect, path = self._dialect, self.reading.path
        for rows in dialect.rows(blocks, path):
            kept = (row for row in rows if row[1] and row[1] != self._header)
            yield self._rows([self._sentence(row[0], dialect.fitted(row, path)) for row in kept])
