"""What a file is read for, which a parser knows beside the file itself."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from .._native.names import Names
from ..system.errors import warn
from .options import ReadOptions
from .schema import Schema
from .structures import STRUCTURES, Structure


@dataclass(eq=False, repr=False)
class Reading:
    path: str
    options: ReadOptions
    model_schema: Schema | None
    model_labels: tuple[str, ...]
    needs_labels: bool
    unknown_label: str | None  # a spelling to leave as it is
    features: Names
    grow: bool  # whether new features join the table
    place: Callable[[int], tuple[str, int | None]] | None  # for records that are files of their own
    are_examples: bytearray  # by record read so far; one that nobody answered is none
    may_be_joint: bool = False  # so that a text with spans needs a class too, if most have one
    # For a caller who expects an answer to each record, though it be no example:
    keeps_rows: bool = False  # of a table
    keeps_left_out: bool = False  # records
    keeps_blank_lines: bool = False
    _n_warnings: Counter[tuple[str, str]] = field(default_factory=Counter)  # by kind and file

    def warn(self, cause: str, line: int, kind: str = "") -> None:
        """Count one more record or span with this fault."""
        path, own_line = self.place(line) if self.place else (self.path, line)
        kind = kind or cause
        self._n_warnings[kind, path] += 1
        warn(cause, path, own_line, kind=kind, count=self._n_warnings[kind, path])

    @property
    def wanted_structure(self) -> Structure | None:
        """Return the structure that the options ask for, or else the model's."""
        if self.options.structure:
            return STRUCTURES[self.options.structure]
        return self.model_schema.structure if self.model_schema else None

    def structure(self, default: Structure) -> Structure:
        """Return the structure that the options ask for, or else the default."""
        return STRUCTURES[self.options.structure] if self.options.structure else default

    @property
    def label_separator(self) -> str | None:
        """Return the sign between a set's labels, if the user gave one now or in training."""
        if self.options.label_separator:
            return self.options.label_separator
        return self.model_schema.label_separator if self.model_schema else None
