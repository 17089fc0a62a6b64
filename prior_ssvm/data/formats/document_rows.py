"""Documents in the rows of a table, or on the lines of a file that has no columns."""

from collections.abc import Iterator
from itertools import groupby

from ...system.errors import DataError, warn
from ..blocks import Block
from ..examples import Examples, Labels, TableRows
from ..headings import (
    CLASS_HEADINGS,
    TEXT_HEADINGS,
    WEAKER_TEXT_HEADINGS,
    is_heading,
    named_headings,
    repeats_header,
)
from ..reading import Reading
from ..sources import Lines, Table
from ..sources.dialect import Dialect, Row, find_dialect
from ..sources.table import CsvTable
from ..tables.flags import FlagColumns
from ..tables.sample import Sample
from ..tables.texts import LabelCells, TextSniffer, label_cells, sample_texts
from .text import whole_texts

_NO_SEPARATOR = Dialect("\ud800", quoted=False, width=1)  # no text holds that sign


class DocumentRows:
    def __init__(self, reading: Reading, source: Lines | Table) -> None:
        self._reading = reading
        self._path = reading.path
        table, sample = _opened(source, named_headings(reading.options))
        self.source: Lines | Table = table
        self._dialect = table.dialect

        self._flags = FlagColumns.find(reading, sample, beside_text=True)
        sniffed = self._flags.as_one_column(reading) if self._flags else reading
        self.layout = TextSniffer(sniffed, sample).layout()
        self.labels = LabelCells(True)
        if not self._flags:
            self.labels = label_cells(reading, sample, self.layout.label)
        self._text = self.layout.features[0]
        self._may_lack_classes = not self.labels.are_sets and _has_classes(
            sample, self.layout.label
        )

        if isinstance(source, Lines) and not sample.headings and self.layout.label is None:
            self._settle_bare_rows(reading, source)

    def _settle_bare_rows(self, reading: Reading, lines: Lines) -> None:
        """Take commas in lines of prose, with no header and no class, for no separators."""
        if self._dialect.separator != "\t":
            self.source = lines
            lines.skip_title(0)
        elif not (reading.options.label_column or reading.options.word_column):
            cause = f"only column {self._text + 1} is read, each row as a whole document"
            warn(f"{cause}; no column holds the model's classes", self._path)

    def describe(self) -> str | None:
        if self._flags:
            return f"{self._text + 1} text, {self._flags.describe()}"
        return self.layout.describe("text") if isinstance(self.source, Table) else None

    def examples_in(self, batch: Block | list[Row]) -> Iterator[Examples]:
        if isinstance(batch, Block):
            numbered = enumerate(batch.lines(), batch.first_line)
            texts = {line: text for line, text in numbered if text.strip()}
            if texts:
                records = [{"text": text} for text in texts.values()]
                yield whole_texts(list(texts.values()), list(texts), records, self._path)
            return

        rows = [row for row in batch if row[1] and not repeats_header(row[1], self.layout.headings)]
        kept = [row for row in rows if self._is_kept(row)]
        for is_labelled, run in groupby(kept, self._is_example):
            yield self._examples(list(run), is_labelled)

    def _is_example(self, row: Row) -> bool:
        if not self._may_lack_classes or self.layout.label is None:
            return True
        return bool(self._dialect.fitted(row, self._path)[self.layout.label].strip())

    def _is_kept(self, row: Row) -> bool:
        """Leave out a row that is no example, unless a model is to answer it."""
        reading = self._reading
        is_example = self._is_example(row)
        reading.are_examples.append(is_example)
        if not is_example:
            outcome = "not scored" if reading.keeps_rows else "left out"
            reading.warn(f"its class is empty, so it is {outcome}", row[0])
        return is_example or reading.keeps_rows

    def _examples(self, rows: list[Row], is_labelled: bool) -> Examples:
        lines = [line for line, _ in rows]
        table = [self._dialect.fitted(row, self._path) for row in rows]
        label = self.layout.label

        others = [
            (c, x) for c, x in enumerate(self.layout.headings) if c not in (self._text, label)
        ]
        records = [
            {heading: cells[place] for place, heading in others} | {"text": cells[self._text]}
            for cells in table
        ]
        examples = whole_texts([cells[self._text] for cells in table], lines, records, self._path)
        examples.table = TableRows(self.layout.titles("text"), table)

        if self._flags:
            examples.label_sets = list(map(self._flags.labels_in, table, lines))
        elif label is not None and is_labelled:
            examples.classes = Labels.of(cells[label] for cells in table)
        return examples


def _has_classes(sample: Sample, label: int | None) -> bool:
    """Tell whether a headed column has classes, among which an empty cell is no answer."""
    if label is None or not sample.headings:
        return False
    return any(map(str.strip, sample.columns[label].counts))


def _opened(source: Lines | Table, named: set[str]) -> tuple[Table, Sample]:
    """Return the source as a table that starts after its header, and its first rows."""
    if isinstance(source, Table):
        table = source
        line = source.first_line
    else:
        table = CsvTable(source, find_dialect(source.head) or _NO_SEPARATOR)
        line = source.first_line + next((n for n, x in enumerate(source.head) if x.strip()), 0)

    sample, header_line = sample_texts(table, named, line)
    if not sample.columns:
        raise DataError("the file holds no examples", source.path)
    if table.dialect is _NO_SEPARATOR:  # under a header, its one column is quoted as in CSV
        table.dialect = Dialect(",", width=1)
    if header_line is not None:
        usual = f"{TEXT_HEADINGS}|{WEAKER_TEXT_HEADINGS}|{CLASS_HEADINGS}"
        table.skip_header(header_line, any(is_heading(x, usual) for x in sample.headings))
    return table, sample
