"""Tables of numbers: an example a row, and its class in one column.

length,width,species
5.1,3.5,setosa
"""

import re
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from ...system.errors import DataError, OptionError, warn
from ..cells import is_number
from ..dataset import Reals, offsets_of
from ..examples import Examples, Sparse, TableRows
from ..headings import named_headings, plain_heading
from ..preview import Preview
from ..reading import Reading
from ..schema import Schema
from ..sources import Lines, Table
from ..sources.dialect import find_dialect
from ..sources.table import CsvTable
from ..structures import CHAIN, MULTICLASS, MULTILABEL, Structure
from ..tables.file import ColumnFile, LineFile
from ..tables.flags import FlagColumns
from ..tables.numbers import NUMBERS, NumberSniffer, holds_numbers
from ..tables.separators import find_syntax, find_table_syntax
from ..tables.syntax import Cells
from ..tables.table_file import TableFile
from .parser import Parser
from .svmlight import class_number

_SAMPLE_ROWS = 200


class TableParser(Parser):
    INPUT = "indices"
    SOURCES = (Lines, Table)

    @staticmethod
    def recognises(preview: Preview, expected_input: str | None) -> bool:
        if expected_input not in (None, "indices"):
            return False
        return holds_numbers(preview, is_expected=expected_input == "indices")

    def __init__(self, reading: Reading, source: Lines | Table) -> None:
        if reading.options.word_column:
            raise OptionError("--word-column is for tokens; for those use --format conll")
        if isinstance(source, Lines):
            head = ["" if line.startswith("# ") else line for line in source.head[:_SAMPLE_ROWS]]
            if dialect := find_dialect(head):
                source = CsvTable(source, dialect)
        super().__init__(reading, source)

        self._file = _opened(source, _expected_headings(reading))
        sample = self._file.sample
        self._flags = FlagColumns.find(reading, sample, beside_text=False)
        sniffed = self._flags.as_one_column(reading) if self._flags else reading
        self._layout = NumberSniffer(sniffed, sample, _as_class).layout()
        self._features = self._layout.features
        self._has_decimal_commas = self._find_decimal_commas()
        self._file.end_sentences_by(self._layout.roles, at_full_stops=False)

        model = reading.model_schema
        kept = model if model and self._layout.label is None else self._layout
        structure = reading.structure(self._usual_structure())
        self.schema = Schema("indices", structure, roles=kept.roles, headings=kept.headings)
        is_settled = structure.is_sequence or reading.wanted_structure
        if not is_settled and sum(sample.columns[0].opens) > 2:
            cause = "blank lines are ignored; if they end sequences, use --structure chain"
            warn(cause, reading.path)

    def _usual_structure(self) -> Structure:
        if self._flags:
            return MULTILABEL
        if self.reading.model_schema:
            return self.reading.model_schema.structure
        return CHAIN if "sentence" in self._layout.roles else MULTICLASS

    def _find_decimal_commas(self) -> bool:
        sample = self._file.sample
        values = {value for place in self._features for value in sample.columns[place].counts}
        with_commas = sorted(value for value in values if "," in value and is_number(value))
        if not with_commas:
            return False

        if all(re.fullmatch("[-+]?[1-9][0-9]{0,2},[0-9]{3}", value) for value in with_commas):
            cause = (
                f"the comma in {with_commas[0]!r} may mark decimals or thousands; "
                "write the numbers with a decimal point and no grouping"
            )
            raise DataError(cause, self.reading.path, sample.line)
        return not any("." in value for value in values)

    def describe(self) -> str:
        return self._layout.describe()

    def canonical_label(self, spelling: str) -> str:
        return _as_class(spelling.strip())

    def may_be_title(self, line: str) -> bool:
        return not NUMBERS.search(line)

    def parse(self, most_bytes: int | None) -> Iterator[Examples]:
        # The columns are features 1, 2 and so on, as in an SVM-light file.
        features = self.reading.features
        number = features.add if self.reading.grow else features.get
        ids = np.array([number(str(n + 1)) for n in range(len(self._features))], np.int32)

        for _, cells in self._file.parts(most_bytes, self.schema.structure.is_sequence):
            values = self._numbers(cells)
            rows, columns = values.nonzero()
            starts = offsets_of(np.count_nonzero(values, axis=1))
            examples = Examples(
                Sparse(starts, ids[columns], values[rows, columns]),
                cells.opens,
                cells.lines,
                table=TableRows(self._layout.titles(), _rows_of(cells)),
            )

            if self._flags:
                lines = cells.lines.tolist()
                examples.label_sets = list(map(self._flags.labels_in, _rows_of(cells), lines))
            elif self._layout.label is not None:
                examples.tags = cells.labels(self._layout.label)
            yield examples

    def _numbers(self, cells: Cells) -> Reals:
        """Return [row, feature]."""
        text = cells.text.replace("\N{MINUS SIGN}".encode(), b"  -")  # as many bytes
        if self._has_decimal_commas:
            text = text.translate(bytes.maketrans(b",.", b".,"))

        # From the first cell that is no number on, the values stay NaN.
        spans = cells.spans[:, self._features].reshape(-1, 2).tolist()
        found: list[float] = []
        with suppress(ValueError):
            found.extend(float(text[start:end]) for start, end in spans)
        values = np.full(len(spans), np.nan)
        values[: len(found)] = found

        is_usable = np.abs(values) <= 1e38
        if not is_usable.all():
            row, feature = divmod(int(is_usable.argmin()), len(self._features))
            place = self._features[feature]
            cause = f"{cells.column(place)[row][:60]!r} in column {place + 1} is not a number"
            remedy = "mend it, or leave the column out with --ignore-columns"
            raise DataError(cause, self.reading.path, int(cells.lines[row]), remedy=remedy)
        return values.reshape(-1, len(self._features))


def _expected_headings(reading: Reading) -> set[str]:
    """Return the headings that the options name, or else those of the model's features."""
    named = named_headings(reading.options)
    model = reading.model_schema
    if named or not model:
        return named
    pairs = zip(model.headings, model.roles, strict=False)
    names = {plain_heading(heading) for heading, role in pairs if role == "feature"}
    return {name for name in names if not is_number(name)}


def _opened(source: Lines | Table, named: set[str]) -> ColumnFile:
    if isinstance(source, Table):
        return TableFile(source, find_table_syntax(source, named), _SAMPLE_ROWS)
    return LineFile(source, find_syntax(source, named), _SAMPLE_ROWS)


def _as_class(spelling: str) -> str:
    return class_number(re.sub(",0+$", "", spelling)) or spelling


def _rows_of(cells: Cells) -> Iterator[list[str]]:
    for row in cells.spans:
        yield [cells.text[start:end].decode() for start, end in row.tolist()]
