"""`label TAB sequence` files. A sequence is one token."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...system.errors import DataError, OptionError
from ..blocks import Block
from ..examples import Examples, Labels
from ..headings import column_index
from ..preview import Preview
from ..reading import Reading
from ..schema import Schema
from ..sources import Lines
from ..structures import MULTICLASS
from ..tokens import Tokens
from .parser import Parser

DEFAULT_KMER = 4


class String(NamedTuple):
    line: int
    label: str  # empty if it has none
    text: str


class StringParser(Parser):
    INPUT = "strings"
    source: Lines

    @staticmethod
    def recognises(preview: Preview, expected_input: str | None) -> bool:
        return bool(preview.lines) and expected_input == "strings"

    def __init__(self, reading: Reading, source: Lines) -> None:
        super().__init__(reading, source)
        model = reading.model_schema
        kmer = reading.options.kmer
        if model and kmer not in (0, model.kmer):
            raise OptionError(f"--kmer {kmer} differs from the model's {model.kmer}")
        if reading.options.structure == "chain":
            raise OptionError("strings are single examples, not chains")
        self.schema = Schema(
            "strings", MULTICLASS, kmer=model.kmer if model else kmer or DEFAULT_KMER
        )
        self._n_strings = 0

        first = next((place for place, line in enumerate(source.head) if line.strip()), 0)
        is_header = re.fullmatch(r"(?i)\s*\w+\s+seq(uence)?\s*", source.head[first])
        if is_header:
            source.skip_title(first + 1)

        rows = [line.strip().split("\t") for line in source.head if line.strip()]
        if len(rows) > 1 and all(re.fullmatch('".*"', cell) for row in rows for cell in row):
            cause = (
                "every cell is in quotes, which would become part of the strings and labels; "
                "export the file without quoting"
            )
            raise DataError(cause, reading.path, source.first_line + first)

    def check_labels(self, n_labels: int, line: int) -> None:
        if self.reading.needs_labels and n_labels >= 20 and 2 * n_labels > self._n_strings:
            cause = "nearly every sequence has a label of its own"
            remedy = "--label-column says which word or column holds the class"
            raise DataError(cause, self.reading.path, line, remedy=remedy)

    def examples_in(self, batch: Block) -> Iterator[Examples]:
        numbered = enumerate(batch.composed().decode().split("\n"), batch.first_line)
        strings = self._strings([(n, x) for n, x in numbered if x.strip() and x[0] != "#"])
        if not strings:
            return

        self._n_strings += len(strings)
        yield Examples(
            Tokens.of([(string.text,) for string in strings], 1),
            np.ones(len(strings), bool),
            np.array([string.line for string in strings]),
            classes=Labels.of(string.label for string in strings),
        )

    def _label_place(self, n_words: int, line: int) -> int:
        choice = self.reading.options.label_column
        if choice is None or choice == "none":
            return 0
        try:
            return column_index(choice, n_words, self.reading.path)
        except DataError as error:
            raise DataError(error.cause, self.reading.path, line) from None

    def _strings(self, lines: list[tuple[int, str]]) -> list[String]:
        strings = []
        for number, line in lines:
            cells = [cell.strip() for cell in line.split("\t")] if "\t" in line else line.split()
            if any(cells[2:]):
                cause = f"expected label TAB sequence, found {len(cells)} columns"
                raise DataError(cause, self.reading.path, number)

            cells = cells[:2]
            label = cells.pop(self._label_place(2, number)) if len(cells) == 2 else ""
            strings.append(String(number, label, cells[0]))
        return strings
