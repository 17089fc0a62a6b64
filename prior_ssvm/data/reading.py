"""What a file is read for, which a parser knows beside the file itself."""

from collections.abc import Callable
from dataclasses import dataclass

from .._native.names import Names
from ..system.errors import warn
from .options import ReadOptions
from .schema import Schema
from .structures import STRUCTURES, Structure

_MOST_REPORTS = 10


class Reports:
    """Warnings by line, of which only the first few are given in full.

    place gives the file and the line to name, where those are not the path and the line itself.
    """

    def __init__(self, path: str, place: Callable[[int], tuple[str, int | None]] | None) -> None:
        self._path = path
        self._place = place
        self._n_told = 0
        self._untold_lines: list[int] = []

    def add(self, cause: str, line: int) -> None:
        if self._n_told < _MOST_REPORTS:
            self._n_told += 1
            warn(cause, *(self._place(line) if self._place else (self._path, line)))
        else:
            self._untold_lines.append(line)

    def sum_up(self) -> None:
        if lines := self._untold_lines:
            listed = ", ".join(map(str, list(dict.fromkeys(lines))[:200]))
            cause = f"{len(lines):,} more spans or answers like those"
            if not self._place:
                cause += f", from lines {listed}"
            warn(cause, self._path)
        self._untold_lines = []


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
    reports: Reports
    are_examples: bytearray  # by record read so far; one that nobody answered is none
    may_be_joint: bool = False  # so that a text with spans needs a class too, if most have one
    # For a caller who expects an answer to each record, though it be no example:
    keeps_rows: bool = False  # of a table
    keeps_left_out: bool = False  # records
    keeps_blank_lines: bool = False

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
