"""A token on each line, in columns: CoNLL files, and tables of tokens."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ..._native.columns import AS_IT_IS, number_cells
from ..._native.names import Names
from ...system.errors import DataError, warn
from ..blocks import Block
from ..echo import LineEcho
from ..examples import Examples, Labels
from ..headings import named_headings, plain_heading
from ..preview import Preview, share
from ..reading import Reading
from ..schema import Schema
from ..sources import Lines, Table
from ..sources.dialect import SINGLE_QUOTES, Dialect, late_quoting, quoted_tabs
from ..sources.table import CsvTable
from ..structures import CHAIN
from ..tables.file import ColumnFile, LineFile
from ..tables.separators import csv_dialect, find_syntax, find_table_syntax
from ..tables.sniffer import Layout
from ..tables.syntax import Cells
from ..tables.tokens import TokenSniffer, plain_roles
from ..tags.spelling import outside_label
from ..thresholds import STRAY
from ..tokens import Tokens
from .parser import Parser
from .unsupported import refuse_marked_up_text, running_text

_SWAPPED = (
    "the columns look swapped, with the label first: use --label-column 1, or --format crfsuite "
    "(--label-column -1 confirms the last column)"
)
_QUOTED_QUOTE = b'""""'


class ConllParser(Parser):
    INPUT = "columns"

    def __init__(self, reading: Reading, source: Lines | Table) -> None:
        if isinstance(source, Lines) and (dialect := self._find_dialect(reading, source)):
            source = CsvTable(source, dialect)
        super().__init__(reading, source)

        self.schema = reading.model_schema or Schema("columns", CHAIN)
        self._blank_label = ""  # what an empty cell stands for
        self._fillers: list[int] = []  # columns that were left out for never varying
        self._words = Names()  # the first that were met
        self._file = self._open(source)
        self._layout = self._find_layout()

        self._file.end_sentences_by(self._layout.roles, reading.options.split_sentences)
        self.schema = replace(
            self.schema,
            structure=reading.structure(self.schema.structure),
            n_columns=len(self._layout.features),
        )

    @staticmethod
    def _find_dialect(reading: Reading, lines: Lines) -> Dialect | None:
        return None if reading.options.format else late_quoting(lines.opening)

    def _open(self, source: Lines | Table) -> ColumnFile:
        named = named_headings(self.reading.options)
        if not named and (model := self.reading.model_schema):
            named = set(map(plain_heading, model.headings))
        if isinstance(source, Table):
            from ..tables.table_file import TableFile

            return TableFile(source, find_table_syntax(source, named))

        file = LineFile(source, find_syntax(source, named))
        if not (file.syntax.tabs or file.syntax.preamble or self.reading.options.format):
            self._refuse_running_text(source, file)
        return file

    def _refuse_running_text(self, lines: Lines, file: LineFile) -> None:
        filled = [line for line in lines.head[:200] if line.strip()]
        refuse_marked_up_text(filled, lines.path, lines.first_line)

        if _is_ragged(lines.head[:200], file):
            if share(filled, re.compile(r"(^|[,;])'.*[,;].*'([,;]|$)").search) > STRAY:
                cause = "its cells' quoting is not understood"
                raise DataError(cause, lines.path, lines.first_line, remedy=SINGLE_QUOTES)
            raise running_text(filled, lines.path, lines.first_line)

        # A line or two cannot be ragged, but may have more words than the model has columns.
        model = self.reading.model_schema
        if not model or model.roles or model.more_columns or self.reading.options.word_column:
            return
        if len(filled) < 3 and file.syntax.n_columns > model.n_columns + 1:
            raise running_text(filled, lines.path, lines.first_line)

    def _find_layout(self) -> Layout:
        reading = self.reading
        sample = self._file.sample
        if reading.model_schema:
            from ..tables.matching import TokenMatcher

            layout = TokenMatcher(reading, sample).layout()
        else:
            layout = TokenSniffer(reading, sample).layout()
            self._fillers = [place for place, role in enumerate(layout.roles) if role == "filler"]
        if layout.label is None:
            return layout

        tags = sample.columns[layout.label]
        if tags.entity_types and tags.share_in([""]) > 0.3 and not outside_label(tags.counts):
            self._blank_label = "O"
        if not self.schema.more_columns:
            self._record_layout(layout, layout.label)
        return layout

    def _record_layout(self, layout: Layout, label: int) -> None:
        """Keep as much of the layout in the schema as the usual one does not tell."""
        width = len(layout.roles)
        if layout.roles == plain_roles(width, label):
            label_column = label + 1 if label + 1 < width else None
            self.schema = replace(self.schema, label_column=label_column, roles=(), headings=())
        else:
            self.schema = replace(
                self.schema, label_column=None, roles=layout.roles, headings=layout.headings
            )

    def describe(self) -> str:
        return self._layout.describe()

    def may_be_title(self, line: str) -> bool:
        words = line.split()
        return len(words) > 1 and words[-1] not in self._file.sample.columns[-1].counts

    def canonical_label(self, spelling: str) -> str:
        return spelling.strip() or self._blank_label

    def check_labels(self, n_labels: int, line: int) -> None:
        if self.reading.options.label_column or self._layout.label == 0:
            return
        n_words = len(self._words)
        if n_labels < 20 or n_labels <= 2 * n_words:
            return

        cause = f"{n_labels} different labels but only {n_words} different tokens"
        if n_labels >= 300:  # fewer may be sounds that letters stand for
            raise DataError(cause, self.reading.path, line, remedy=_SWAPPED)
        warn(f"{cause}; {_SWAPPED}", self.reading.path)

    def parse(self, most_bytes: int | None) -> Iterator[Examples]:
        is_chain = self.schema.structure.is_sequence
        awaits_quotes = self._has_no_quotes_yet()
        for echo, cells in self._file.parts(most_bytes, is_chain, self.reading.options.threads):
            tokens = Tokens(cells.text, [cells.spans[:, place] for place in self._layout.features])
            examples = Examples(tokens, cells.opens, cells.lines, echo=echo)
            if self.has_more_than_tags:
                examples = self._with_spans(examples, cells)
            elif self._layout.label is not None:
                examples.tags = self._tags_in(cells, self._layout.label)
                if len(self._words) < 10_000:
                    number_cells(cells.text, tokens.columns[0], self._words)

            self._check_fillers(cells)
            if awaits_quotes and b'"' in cells.text and isinstance(echo, LineEcho):
                awaits_quotes = False
                self._check_quoting(echo.block)
            yield examples

    @property
    def has_more_than_tags(self) -> bool:
        return len(self._layout.layers) > 1

    def _with_spans(self, examples: Examples, cells: Cells) -> Examples:
        from ..layers import spans_in_layers, with_texts

        examples = with_texts(examples)
        layers = list(map(cells.labels, self._layout.layers))
        return replace(examples, spans=spans_in_layers(layers, examples, self.reading.path))

    def _tags_in(self, cells: Cells, place: int) -> Labels:
        return cells.labels(place)

    def _check_fillers(self, cells: Cells) -> None:
        for place in list(self._fillers):
            seen = Names(self._file.sample.columns[place].cells[:1])
            varies = number_cells(cells.text, cells.spans[:, place], seen) > 0
            if varies.any():
                self._fillers.remove(place)
                warn(
                    f"column {place + 1} was left out as a filler, but here it holds "
                    f"{seen[1][:60]!r}; --ignore-columns none keeps it",
                    self.reading.path,
                    int(cells.lines[varies.argmax()]),
                    kind=f"filler in column {place}",
                )

    def _has_no_quotes_yet(self) -> bool:
        """Tell whether the opening left it open that a spreadsheet quoted this file."""
        if not isinstance(self.source, Lines) or self.reading.options.format:
            return False
        return self._file.syntax.tabs and b'"' not in self.source.opening.text

    def _check_quoting(self, block: Block) -> None:
        if _QUOTED_QUOTE in block.text and late_quoting(block):
            line = block.first_line + block.text.count(b"\n", 0, block.text.find(_QUOTED_QUOTE))
            cause = "this cell is quoted as a spreadsheet does it; --format csv undoes the quoting"
            warn(cause, self.reading.path, line)


def _is_ragged(head: list[str], file: LineFile) -> bool:
    """Tell whether the lines have as many different lengths as sentences have."""
    syntax = file.syntax
    filled = [line for line in head if line.strip()]
    fitting = share(filled, lambda x: x[0] in "#-" or len(x.split()) == syntax.n_columns)
    if fitting <= 0.5 and share(filled, lambda line: len(line.split()) > 2) > 0.5:
        return True

    odd = [x for x in head[syntax.title_lines :] if x.strip() and not syntax.fits(syntax.cut(x))]
    faulty = [x for x in odd if x[0] not in "#-" and syntax.judge(x.encode(), 0) is AS_IT_IS]
    long_widths = {width for line in faulty if (width := len(line.split())) > 3}
    return len(faulty) > STRAY * len(filled) and len(long_widths) > 1


class CsvParser(ConllParser):
    """Columns as a spreadsheet saves them: with commas or semicolons, or in quotes."""

    SOURCES = (Lines, Table)

    @staticmethod
    def recognises(preview: Preview, expected_input: str | None) -> bool:
        return bool(preview.lines) and csv_dialect(preview.lines) is not None

    @staticmethod
    def _find_dialect(reading: Reading, lines: Lines) -> Dialect:
        dialect = csv_dialect(lines.head, insist=True) or quoted_tabs(lines.head)
        return dialect._replace(quoted=True) if dialect.separator == "\t" else dialect
