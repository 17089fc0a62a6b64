"""Text with a tag on each word, and a sentence on each line.

Mirra/B-PER left/O ./O
"""

import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ...system.errors import DataError
from ..blocks import Block
from ..examples import Examples
from ..headings import column_index
from ..preview import Preview, share
from ..reading import Reading
from ..sequences import whole_sequences
from ..sources import Lines
from ..titles import count_title_lines
from .sentences import Sentence, SentenceParser

_JOINERS = "/|_\\"
_MOST_FIELDS = 9


class InlineParser(SentenceParser):
    source: Lines

    @staticmethod
    def recognises(preview: Preview, expected_input: str | None) -> bool:
        lines = preview.lines
        if expected_input not in (None, "columns") or not lines or "\t" in lines[-1].strip():
            return False
        if not any(joiner in lines[-1] for joiner in _JOINERS):
            return False

        items = _sampled_items(lines[:50])
        joiner = _commonest_joiner(items)
        if len(items) < 2 or _share_joined(items, joiner) < 0.9:
            return False

        # With one item on each line, it may be a table instead.
        has_separators = joiner == "|" or share(items, lambda x: "," in x or ";" in x) > 0.9
        if len(items) <= len(lines[:50]) and has_separators:
            return False
        words, _, tags = zip(*(item.rpartition(joiner) for item in items), strict=True)
        return len(items) < 20 or len(set(tags)) < len(set(words))

    def __init__(self, reading: Reading, source: Lines) -> None:
        lines = [line for line in source.head[:200] if line.strip() and not _is_comment(line)]
        items = _sampled_items(lines)
        self._joiner = _commonest_joiner(items)
        counts = (n for n in range(1, _MOST_FIELDS) if _share_joined(items, self._joiner, n) > 0.9)
        self._width = max(counts, default=1) + 1

        choice = reading.options.label_column
        if choice is None or choice == "none":
            self._label = self._width - 1
        else:
            self._label = column_index(choice, self._width, reading.path)
        super().__init__(reading, source, self._width - 1)

        self._has_token_a_line = share(lines, lambda line: len(_items(line)) == 1) > 0.9
        head = ["" if _is_comment(line) else line for line in source.head]
        source.skip_title(count_title_lines(head, lambda line: not self.may_be_title(line)))

    def describe(self) -> str:
        fields = ["word"] + ["feature"] * (self._width - 2)
        fields.insert(self._label, "label")
        return self._joiner.join(fields)

    def may_be_title(self, line: str) -> bool:
        return _share_joined(_items(line), self._joiner) < 0.3

    def parse(self, most_bytes: int | None) -> Iterator[Examples]:
        blocks = self.source.batches(most_bytes)
        if self._has_token_a_line:
            blocks = whole_sequences(blocks, self.reading.path)
        return map(self._examples_of, blocks)

    def _examples_of(self, block: Block) -> Examples:
        numbered = enumerate(block.lines(), block.first_line)
        sentences = [self._sentence(n, line) for n, line in numbered if not _is_comment(line)]
        examples = self._examples(sentences)
        if self._has_token_a_line:  # blank lines then end the sentences
            continuing = [later.line for earlier, later in pairwise(sentences) if earlier.tokens]
            examples.opens &= ~np.isin(examples.token_lines, continuing)
        return examples

    def _sentence(self, line: int, text: str) -> Sentence:
        tokens = []
        tags = []
        for item in _items(text):
            cells = item.rsplit(self._joiner, self._width - 1)
            if len(cells) < self._width or not all(cells):
                cause = f"expected {self.describe()}, found {item[:60]!r}"
                raise DataError(cause, self.reading.path, line)
            tags.append(cells.pop(self._label))
            tokens.append(cells)
        return Sentence(line, tokens, tags)


def _is_comment(line: str) -> bool:
    return line.startswith("# ")


def _items(line: str) -> list[str]:
    if quoted := re.fullmatch(r'"((?:[^"]|"")*[^"\s/|_](?:"")?)"\s*', line):  # by a spreadsheet
        line = quoted[1].replace('""', '"')
    return re.findall(r"[^ \t\f\v]+", line)


def _sampled_items(lines: list[str]) -> list[str]:
    if len(lines) > 2:
        lines = lines[1:]  # it may be a title
    return [item for line in lines for item in _items(line)]


def _share_joined(items: list[str], joiner: str, count: int = 1) -> float:
    return share(items, lambda item: item[1:-1].count(joiner) >= count)


def _commonest_joiner(items: list[str]) -> str:
    return max(_JOINERS, key=lambda joiner: _share_joined(items, joiner))
