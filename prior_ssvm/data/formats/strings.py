"""`label TAB sequence` files. A sequence is one token."""

import re
from collections.abc import Iterator

import numpy as np

from ...system.errors import DataError, OptionError
from ..blocks import Block
from ..examples import Examples, Labels
from ..reading import Reading
from ..schema import Schema
from ..structures import MULTICLASS
from ..tables.headings import column_index
from ..tokens import Tokens
from .parser import Parser

DEFAULT_KMER = 4
Record = tuple[int, str, str]  # line, label or nothing, sequence


class StringParser(Parser):
    INPUT = "strings"

    @staticmethod
    def recognises(lines: list[str], expected_input: str | None) -> bool:
        return bool(lines) and expected_input == "strings"

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        model, kmer = reading.model_schema, reading.options.kmer
        if model and kmer not in (0, model.kmer):
            raise OptionError(f"--kmer {kmer} differs from the model's {model.kmer}")
        if reading.options.structure == "chain":
            raise OptionError("strings are single examples, not chains")
        self.schema = Schema(
            "strings", MULTICLASS, kmer=model.kmer if model else kmer or DEFAULT_KMER
        )
        first = next((n for n, line in enumerate(reading.head) if line.strip()), 0)
        if re.fullmatch(r"(?i)\s*\w+\s+seq(uence)?\s*", reading.head[first]):
            self.title_lines = first + 1
        rows = [line.strip().split("\t") for line in reading.head if line.strip()]
        if len(rows) > 1 and all(re.fullmatch('".*"', cell) for row in rows for cell in row):
            raise DataError(
                "every cell is in quotes, which would become part of the strings and labels; "
                "export the file without quoting",
                reading.path,
                reading.first_line + first,
            )
        self._n_records = 0

    def _word(self, words: list[str], line: int) -> int:
        choice = self.reading.options.label_column
        try:
            return (
                0
                if choice in (None, "none")
                else column_index(str(choice), len(words), self.reading.path)
            )
        except DataError as error:
            raise DataError(error.cause, self.reading.path, line) from None

    def _records(self, lines: Iterator[tuple[int, str]]) -> Iterator[Record]:
        for number, line in lines:
            cells = [
                cell.strip() for cell in line.rstrip(" ").split("\t" if "\t" in line else None)
            ]
            if len(cells) > 2 and not any(cells[2:]):
                del cells[2:]
            if len(cells) > 2:
                raise DataError(
                    f"expected label TAB sequence, found {len(cells)} columns",
                    self.reading.path,
                    number,
                )
            label = cells.pop(self._word(cells, number)) if len(cells) == 2 else ""
            yield number, label, cells[0]

    def check_labels(self, n_labels: int, line: int) -> None:
        if self.reading.needs_labels and n_labels >= 20 and 2 * n_labels > self._n_records:
            raise DataError(
                "nearly every sequence has a label of its own",
                self.reading.path,
                line,
                remedy="--label-column says which word or column holds the class",
            )

    def parse(self, blocks: Iterator[Block]) -> Iterator[Examples]:
        for block in blocks:
            numbered = enumerate(block.composed().decode().split("\n"), block.first_line)
            lines = ((n, line) for n, line in numbered if line.strip() and not line.startswith("#"))
            records = list(self._records(lines))
            if not records:
                continue
            self._n_records += len(records)
            numbers, labels, sequences = zip(*records, strict=True)
            tokens = Tokens.of([(sequence,) for sequence in sequences], 1)
            opens = np.ones(len(records), bool)
            yield Examples(tokens, opens, np.array(numbers), classes=Labels.of(labels))
