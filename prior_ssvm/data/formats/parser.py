"""What the parsers of all formats have in common."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from ...system.errors import DataError
from ..dataset import Flags, Offsets
from ..examples import Examples
from ..preview import Preview
from ..reading import Reading
from ..schema import Schema
from ..sources import Lines, Source, Table
from ..sources.table import CsvTable


class Parser:
    """One format: a source in, Examples out. The constructor settles the schema from the head."""

    INPUT: ClassVar[str]  # a key of INPUT_KINDS
    SOURCES: ClassVar[tuple[type, ...]] = (Lines,)  # the kinds that it reads

    schema: Schema
    gap: str | None = None  # the label of a token that nobody labelled, if the format has one
    is_export = False  # of an annotation tool

    def __init__(self, reading: Reading, source: Source) -> None:
        self.reading = reading
        self.source = source

    @classmethod
    def input_for(cls, model: Schema | None) -> str:
        """Return the kind of input that this format gives such a model."""
        return cls.INPUT

    @staticmethod
    def recognises(preview: Preview, expected_input: str | None) -> bool:
        """Tell whether the source is in this format. A model's input settles only what is open."""
        return False

    def describe(self) -> str | None:
        """Say what each column or field was taken for."""
        return None

    @property
    def is_headed(self) -> bool:
        """Tell whether a title or a header comes before the examples."""
        source = self.source.lines if isinstance(self.source, CsvTable) else self.source
        return source.title_lines > 0 if isinstance(source, Lines) else isinstance(source, Table)

    @property
    def has_more_than_tags(self) -> bool:
        """Tell whether sentences come with spans or a class, and may be joint or nested data."""
        return False

    def may_be_title(self, line: str) -> bool:
        """Tell whether a faulty first line might be no data at all."""
        return not any(sign in line for sign in "\t{[@")

    def parse(self, most_bytes: int | None) -> Iterator[Examples]:
        """Yield the examples, in batches of about most_bytes if they are usually larger."""
        for batch in self.source.batches(most_bytes):
            yield from self.examples_in(batch)

    def examples_in(self, batch: Any) -> Iterator[Examples]:
        """Yield the examples in one of the source's batches, if none runs on into the next."""
        raise NotImplementedError

    def canonical_label(self, spelling: str) -> str:
        """Return the label that a spelling stands for, or raise ValueError with the cause."""
        return spelling.strip()

    def check_labels(self, n_labels: int, line: int) -> None:
        """Refuse so many labels if they must be a misreading."""

    def refuse_first(self, faulty: Flags, lines: Offsets, cause: str, remedy: str = "") -> None:
        if faulty.any():
            raise DataError(cause, self.reading.path, int(lines[np.argmax(faulty)]), remedy=remedy)

    def several_classes(self, line: int) -> DataError:
        """Return the error for a set of labels where one class is expected."""
        if self.reading.model_schema:
            remedy = "multi-label data needs a model, or a prior, that was trained on such data"
        else:
            remedy = "for multi-label data, use --structure multilabel"
        return DataError("expected one class, not several", self.reading.path, line, remedy=remedy)
