"""Text with a tag on each word, and a sentence on each line.

Mirra/B-PER left/O ./O
"""

import re
from collections.abc import Iterator
from itertools import groupby

import numpy as np

from ...system.errors import DataError
from .. import limits
from ..blocks import Block, whole_sequences
from ..examples import Examples
from ..reading import Reading, share
from ..tables.headings import column_index
from .sentences import Sentence, SentenceParser

_JOINERS = "/|_\\"


def _items(line: str) -> list[str]:
    if quoted := re.fullmatch(r'"((?:[^"]|"")*[^"\s/|_](?:"")?)"\s*', line):  # by a spreadsheet
        line = quoted[1].replace('""', '"')
    return re.findall(r"[^ \t\f\v]+", line)


def _joined_by(items: list[str], joiner: str, count: int = 1) -> float:
    return share(items, lambda item: item[1:-1].count(joiner) >= count)


def _joiner(items: list[str]) -> str:
    return max(_JOINERS, key=lambda joiner: _joined_by(items, joiner))


class InlineParser(SentenceParser):
    @staticmethod
    def recognises(lines: list[str], expected_input: str | None) -> bool:
        if expected_input not in (None, "columns") or not lines or "\t" in lines[-1].strip():
            return False
        if not any(joiner in lines[-1] for joiner in _JOINERS):
            return False
        items = [item for line in lines[len(lines) > 2 : 50] for item in _items(line)]
        joiner = _joiner(items)
        if len(items) < 2 or _joined_by(items, joiner) < 0.9:
            return False
        words, _, tags = zip(*(item.rpartition(joiner) for item in items), strict=True)
        is_column = len(items) < len(lines[:50]) + 1
        return (len(items) < 20 or len(set(tags)) < len(set(words))) and not (
            is_column and (joiner == "|" or share(items, lambda x: "," in x or ";" in x) > 0.9)
        )

    def __init__(self, reading: Reading) -> None:
        lines = [line for line in reading.head[:200] if line.strip() and not line.startswith("# ")]
        items = [item for line in lines[len(lines) > 2 :] for item in _items(line)]
        self._joiner = joiner = _joiner(items)
        n_joiners = (n for n in range(1, 9) if _joined_by(items, joiner, n) > 0.9)
        self._width = max(n_joiners, default=1) + 1
        choice = reading.options.label_column
        self._label = self._width - 1
        if choice not in (None, "none"):
            self._label = column_index(str(choice), self._width, reading.path)
        super().__init__(reading, self._width - 1)
        self._one_a_line = share(lines, lambda line: len(_items(line)) == 1) > 0.9
        for place, line in enumerate(reading.head[: min(limits.TITLE_LINES, len(lines) - 1)]):
            if _joined_by(_items(line), joiner) >= 0.3:
                break
            if line.strip() and not line.startswith("# "):
                self.title_lines = place + 1

    def describe(self) -> str:
        fields = ["word", *["feature"] * (self._width - 2)]
        return self._joiner.join([*fields[: self._label], "label", *fields[self._label :]])

    def may_be_title(self, line: str) -> bool:
        return _joined_by(_items(line), self._joiner) < 0.3

    def _sentence(self, line: int, text: str) -> Sentence:
        tokens = [item.rsplit(self._joiner, self._width - 1) for item in _items(text)]
        for cells in tokens:
            if len(cells) < self._width or not all(cells):
                item = self._joiner.join(cells)[:60]
                cause = f"expected {self.describe()}, found {item!r}"
                raise DataError(cause, self.reading.path, line)
        return line, tokens, [cells.pop(self._label) for cells in tokens]

    def parse(self, blocks: Iterator[Block]) -> Iterator[Examples]:
        for block in whole_sequences(blocks, self.reading.path) if self._one_a_line else blocks:
            numbered = enumerate(block.lines(), block.first_line)
            sentences = [self._sentence(n, x) for n, x in numbered if not x.startswith("# ")]
            rows = self._rows(sentences)
            if self._one_a_line:
                groups = (list(group) for _, group in groupby(sentences, lambda x: bool(x[1])))
                firsts = [group[0][0] for group in groups]
                rows.opens &= np.isin(rows.token_lines, firsts)
            yield rows
