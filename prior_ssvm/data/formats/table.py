"""Tables of numbers: an example a row, and its class in one column.

length,width,species
5.1,3.5,setosa
"""

import re
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from ..._native.columns import number_cells
from ..._native.names import Names
from ...system.errors import DataError, OptionError, warn
from ..blocks import Block
from ..dataset import Reals, offsets_of
from ..examples import Examples, Labels, Sparse, TableRows
from ..reading import Reading
from ..schema import Schema
from ..structures import CHAIN, MULTICLASS, MULTILABEL
from ..tables.column import is_number
from ..tables.dialect import find_dialect
from ..tables.file import ColumnFile
from ..tables.flags import FlagColumns
from ..tables.headings import named_headings
from ..tables.numbers import NUMBERS, NumberSniffer, holds_numbers
from ..tables.separators import find_syntax
from ..tables.syntax import Cells
from .parser import Parser
from .svmlight import class_number


def _as_class(spelling: str) -> str:
    return class_number(re.sub(",0+$", "", spelling)) or spelling


def _as_text(cells: Cells) -> Iterator[list[str]]:
    return ([cells.text[a:b].decode() for a, b in row.tolist()] for row in cells.spans)


class TableParser(Parser):
    INPUT = "indices"

    @classmethod
    def recognises_head(cls, head: list[str], lines: list[str], expected_input: str | None) -> bool:
        is_expected = expected_input == "indices"
        return (is_expected or not expected_input) and holds_numbers(head, lines, is_expected)

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        head, model, options = reading.head, reading.model_schema, reading.options
        if options.word_column:
            raise OptionError("--word-column is for tokens; for those use --format conll")
        dialect = find_dialect(["" if line.startswith("# ") else line for line in head[:200]])
        named = named_headings(options)
        syntax = find_syntax(head, reading.path, reading.first_line, dialect=dialect, named=named)
        self._file = ColumnFile(reading.path, syntax, reading.opening, n_sampled=200)
        self.title_lines = syntax.title_lines
        self._columns, _, self._line = self._file.sample
        self._flags = FlagColumns.find(reading, self._file.sample, beside_text=False)
        shown = self._flags.hidden(reading) if self._flags else reading
        self._layout = NumberSniffer(shown, self._file.sample, _as_class).layout()
        self.roles, self._features = self._layout.roles, self._layout.features
        self._comma = self._has_decimal_commas()
        usual = MULTILABEL if self._flags else CHAIN if "sentence" in self.roles else MULTICLASS
        structure = reading.structure(model.structure if model and not self._flags else usual)
        self._file.end_sentences_by(self.roles, False)
        kept = model if model and "label" not in self.roles else self._layout
        self.schema = Schema("indices", structure, roles=kept.roles, headings=kept.headings)
        is_open = not structure.is_sequence and not options.structure and not model
        if is_open and sum(self._columns[0].opens) > 2:
            cause = "blank lines are ignored; if they end sequences, use --structure chain"
            warn(cause, reading.path)

    def _has_decimal_commas(self) -> bool:
        """1,234 alone could be either number."""
        values = {value for c in self._features for value in self._columns[c].counts}
        commas = sorted(value for value in values if "," in value and is_number(value))
        if commas and all(re.fullmatch("[-+]?[1-9][0-9]{0,2},[0-9]{3}", x) for x in commas):
            raise DataError(
                f"the comma in {commas[0]!r} may mark decimals or thousands; "
                "write the numbers with a decimal point and no grouping",
                self.reading.path,
                self._line,
            )
        return bool(commas) and not any("." in value for value in values)

    def describe(self) -> str:
        return self._layout.describe()

    def canonical_label(self, spelling: str) -> str:
        return _as_class(spelling.strip())

    def may_be_title(self, line: str) -> bool:
        return not NUMBERS.search(line)

    def _numbers(self, cells: Cells) -> Reals:
        text = cells.text.translate(bytes.maketrans(b",.", b".,")) if self._comma else cells.text
        text = text.replace("\N{MINUS SIGN}".encode(), b"  -")  # as many bytes
        spans = cells.spans[:, self._features].reshape(-1, 2).tolist()
        values = np.full(len(spans), np.nan)
        found: list[float] = []
        with suppress(ValueError):
            found.extend(float(text[start:end]) for start, end in spans)
        values[: len(found)] = found
        if not (usable := np.abs(values) <= 1e38).all():
            row, column = divmod(int(usable.argmin()), len(self._features))
            cell = cells.text[slice(*spans[usable.argmin()])].decode()[:60]
            raise DataError(
                f"{cell!r} in column {self._features[column] + 1} is not a number",
                self.reading.path,
                int(cells.lines[row]),
                remedy="mend it, or leave the column out with --ignore-columns",
            )
        return values.reshape(-1, len(self._features))

    def parse(self, blocks: Iterator[Block]) -> Iterator[Examples]:
        features, label = self.reading.features, self._layout.label
        number = features.add if self.reading.grow else features.get
        ids = np.array([number(str(n + 1)) for n in range(len(self._features))], np.int32)
        for _, cells in self._file.parts(blocks, self.schema.structure.is_sequence):
            table = self._numbers(cells)
            filled = table != 0
            sparse = Sparse(offsets_of(filled.sum(1)), ids[filled.nonzero()[1]], table[filled])
            rows = Examples(sparse, cells.opens, cells.lines)
            rows.table = TableRows(self._layout.titles(), _as_text(cells))
            if self._flags:
                spellings = map(self._flags.spelling, _as_text(cells), cells.lines.tolist())
                rows.tags = Labels.of(spellings)
            elif label is not None:
                names = Names()
                rows.tags = Labels(names, number_cells(cells.text, cells.spans[:, label], names))
            yield rows
