"""Whole texts with a class each, or a set of labels: in a table, in records, or one on each line.

text,label
"Slow, and cold.",negative
"""

import re
import unicodedata
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ...system.errors import DataError, OptionError
from ..cells import n_words
from ..examples import Examples
from ..headings import CLASS_HEADINGS, is_heading
from ..label_sets import is_several, separator_for
from ..preview import Preview, share
from ..reading import Reading
from ..schema import Schema
from ..sources import Lines, Records, Source, Table
from ..structures import MULTICLASS, MULTILABEL
from ..tables.sniffer import Layout
from ..tables.texts import LabelCells, holds_texts
from ..thresholds import PROSE_WORDS
from .document_rows import DocumentRows
from .parser import Parser

if TYPE_CHECKING:
    from .document_records import DocumentRecords


class DocumentParser(Parser):
    INPUT = "documents"
    SOURCES = (Lines, Table, Records)

    @staticmethod
    def recognises(preview: Preview, expected_input: str | None) -> bool:
        if expected_input is not None:
            return expected_input == "documents"
        return holds_texts(preview)

    def __init__(self, reading: Reading, source: Source) -> None:
        if reading.options.structure == "chain":
            raise OptionError("documents are single examples, not chains")

        self._documents: DocumentRows | DocumentRecords
        if isinstance(source, Records):
            from . import document_records  # most tables are spared its imports

            self._documents = document_records.DocumentRecords(
                reading, source, self.several_classes
            )
            self.is_export = self._documents.is_export
        else:
            self._documents = DocumentRows(reading, source)
            self.is_export = {"label", "Comments"} <= set(
                self._documents.layout.headings
            )  # doccano's
        super().__init__(reading, self._documents.source)

        self.schema = self._schema(self._documents.layout, self._documents.labels)
        self._n_documents = 0
        self._latest_classes: list[str] = []

    def _schema(self, layout: Layout, labels: LabelCells) -> Schema:
        """Record the columns that options chose, so that scoring reads the same ones."""
        options = self.reading.options
        is_chosen = (options.word_column or options.label_column) and layout.label is not None
        kept = layout if is_chosen else self.reading.model_schema or Layout(())
        headings = tuple(" ".join(heading.split()) for heading in kept.headings)
        structure = MULTILABEL if labels.are_sets else MULTICLASS
        return Schema(
            "documents",
            structure,
            roles=kept.roles,
            headings=headings,
            label_separator=labels.separator,
        )

    def describe(self) -> str | None:
        return self._documents.describe()

    def parse(self, most_bytes: int | None) -> Iterator[Examples]:
        batches = super().parse(most_bytes)
        is_awaited = not isinstance(self.source, Table) and self.source.is_awaited
        if not self._documents.labels.are_single or is_awaited:
            return batches

        from .gathering import gathered

        separator = separator_for(self.schema.label_separator, self.reading.model_labels)
        return gathered(list(batches), self.reading, separator)

    def examples_in(self, batch: Any) -> Iterator[Examples]:
        for examples in self._documents.examples_in(batch):
            self._n_documents += len(examples)
            if examples.classes is not None and not self._documents.labels.are_sets:
                self._latest_classes = examples.classes.spellings()
                self._refuse_lists(examples)
            yield examples

    def _refuse_lists(self, examples: Examples) -> None:
        assert examples.classes is not None
        for cell in filter(is_several, examples.classes.names):
            raise self.several_classes(int(examples.lines[self._latest_classes.index(cell)]))

    def canonical_label(self, spelling: str) -> str:
        return unicodedata.normalize("NFC", " ".join(spelling.split()))

    def check_labels(self, n_labels: int, line: int) -> None:
        """Allow one example a class, unless the column was a guess and holds ids or prose."""
        layout = self._documents.layout
        heading = layout.headings[layout.label or 0] if layout.headings else ""
        if self.reading.options.label_column or is_heading(heading, CLASS_HEADINGS):
            return
        if not self.reading.needs_labels or n_labels < 20 or n_labels <= 0.8 * self._n_documents:
            return

        if share(self._latest_classes[:200], _is_id_or_prose) > 0.5:
            cause = "nearly every text has a class of its own"
            remedy = "--label-column says which holds the class"
            raise DataError(cause, self.reading.path, line, remedy=remedy)


def _is_id_or_prose(cell: str) -> bool:
    return bool(re.search("[0-9]", cell)) or n_words(cell) > PROSE_WORDS
