"""A sentence and its tags in two cells of a row, paired by position.

Mirra left .<TAB>B-PER O O
"""

import re
from collections.abc import Iterator
from contextlib import suppress

from ...system.errors import DataError
from ..blocks import Block
from ..reading import Reading, share
from ..tables.dialect import Dialect, find_dialect
from ..tables.headings import column_index
from ..tags.spelling import marks_entities
from .parser import Rows
from .sentences import Sentence, SentenceParser

_LISTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|-?[0-9]+"""


def _spaced(cell: str) -> list[str]:
    """Chinese corpora part their characters with U+0002."""
    return cell.split("\x02") if "\x02" in cell else re.findall(r"[^ \t\n]+", cell)


def _items(cell: str, are_tags: bool = False) -> list[str]:
    """Separated by spaces, or listed as pandas writes a list. Tags may have commas instead."""
    cell = cell.strip()
    if cell[:1] == "[" and cell[-1:] == "]" and not re.sub(_LISTED, "", cell[1:-1]).strip(", \n"):
        import ast
        import warnings

        with suppress(SyntaxError, ValueError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            items = [str(ast.literal_eval(item)) for item in re.findall(_LISTED, cell)]
            return [item.encode(errors="replace").decode() for item in items]
    if are_tags and re.fullmatch(r"[^\s,]+(, ?[^\s,]+)+", cell):
        return cell.replace(" ", "").split(",")
    return _spaced(cell)


def _pairs(rows: list[list[str]]) -> list[tuple[int, int]]:
    """The columns of (words, tags) that have as many items in nearly every row."""
    columns = list(zip(*rows, strict=True))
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
        return len(lengths) >= 0.6 * len(rows) and 2 * sum(n > 1 for n in lengths) > len(lengths)

    found = [
        (a, b)
        for a in range(len(columns))
        for b in range(len(columns))
        if a != b
        and are_paired(words[a], tags[b])
        and (variety(words[a]), b) > (variety(tags[b]), a)
    ]
    return sorted(found, key=lambda pair: variety(words[pair[0]]), reverse=True)


def _sample(head: list[str]) -> tuple[Dialect | None, list[tuple[int, list[str]]]]:
    dialect = find_dialect(head)
    return dialect, dialect.full_rows(head) if dialect else []


class PairedParser(SentenceParser):
    @staticmethod
    def recognises(lines: list[str], expected_input: str | None) -> bool:
        if expected_input not in (None, "columns"):
            return False
        if share(lines[:50], lambda line: line.count(" ") > 1 or "\x02" in line) < 0.5:
            return False
        rows = [cells for _, cells in _sample(lines[:50])[1]]
        rows = rows[len(rows) > 1 :]
        # In a row or two, a text and its class may have as many words by chance.
        return any(
            len(rows) > 2
            or marks_entities(sorted({x for r in rows for x in _items(r[tags], True)}))
            for _, tags in _pairs(rows)
        )

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        dialect, sample = _sample(reading.head[:100])
        options, path = reading.options, reading.path
        rows = [cells for _, cells in sample]
        pairs = _pairs(rows[len(rows) > 1 :])
        if not dialect or not (pairs or (options.word_column and options.label_column)):
            cause = "expected the words of a sentence in one column, and as many tags in another"
            raise DataError(cause, path, reading.first_line)
        self._dialect, self.title_lines = dialect, dialect.title_lines
        self._header: list[str] = []
        terse = len(rows) > 1 and all(len(cell.split()) <= 2 for cell in rows[0])
        tags = {x for row in rows[1:] for _, b in pairs for x in _items(row[b], True)}
        if terse and not any(x in tags for _, b in pairs for x in _items(rows[0][b], True)):
            self._header, self.title_lines = rows[0], sample[0][0] + 1

        def chosen(choice: str | None, option: str) -> int | None:
            if choice in (None, "none"):
                return None
            return column_index(str(choice), dialect.width, path, self._header, option)

        word = chosen(options.word_column, "--word-column")
        self._word = pairs[0][0] if word is None else word
        label = chosen(options.label_column, "--label-column")
        layers = [b for a, b in pairs if a == self._word] if label is None else [label]
        if len(layers) > 1:
            known = set(reading.model_labels)
            values = {
                b: sorted({x for row in rows[1:] for x in _items(row[b], True)}) for b in layers
            }
            layers = [
                b
                for b in layers
                if (known & set(values[b]) - {"O"} if known else marks_entities(values[b]))
            ] or layers
        if len(layers) != 1:
            listed = " and ".join(str(b + 1) for b in layers)
            cause = f"columns {listed} may hold the tags" if layers else "no column holds the tags"
            raise DataError(f"{cause}; say which with --label-column", path, reading.first_line)
        self._label = layers[0]

    def describe(self) -> str:
        return f"{self._word + 1} words, {self._label + 1} tags"

    def may_be_title(self, line: str) -> bool:
        return self._dialect.separator not in line

    def _sentence(self, line: int, cells: list[str]) -> Sentence:
        words = _items(cells[self._word])
        tags = _items(cells[self._label])
        if len(tags) != len(words) or all(len(tag) > 1 and tag[-1] == "," for tag in tags[:-1]):
            tags = _items(cells[self._label], True)
        if len(words) != len(tags) == len(_spaced(cells[self._word])):
            words = _spaced(cells[self._word])  # such as [ 1 ], which is no list
        if len(words) != len(tags):
            cause = f"the sentence has {len(words)} words but {len(tags)} tags"
            raise DataError(cause, self.reading.path, line)
        return line, [(word,) for word in words], tags

    def parse(self, blocks: Iterator[Block]) -> Iterator[Rows]:
        dialect, path = self._dialect, self.reading.path
        for rows in dialect.rows(blocks, path):
            kept = (row for row in rows if row[1] and row[1] != self._header)
            yield self._rows([self._sentence(row[0], dialect.fitted(row, path)) for row in kept])
