"""Columns of 0 and 1, each headed by a label that a row has or lacks."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ...system.errors import DataError, listed, warn
from ..headings import CLASS_HEADINGS, column_index, ignored_columns
from ..label_sets import is_several
from ..preview import share
from ..reading import Reading
from ..thresholds import MOST
from .column import Column
from .sample import Sample

_FLAGS = dict.fromkeys(("1", "1.0", "1,0", "true", "yes", "y", "x"), True)
_FLAGS |= dict.fromkeys(("0", "0.0", "0,0", "false", "no", "n", ""), False)


def as_flag(cell: str) -> bool | None:
    return _FLAGS.get(cell.strip().lower())


class FlagColumns(NamedTuple):
    path: str
    labels: dict[int, str]  # by column
    width: int

    @classmethod
    def find(cls, reading: Reading, sample: Sample, beside_text: bool) -> "FlagColumns | None":
        """Return the columns that --label-column lists, or that plainly hold flags, if any."""
        columns, headings, _ = sample
        choice = reading.options.label_column
        path = reading.path
        if choice is None:
            places = [column.place for column in _guessed(reading, columns, beside_text)]
        elif "," in choice and choice not in headings:
            places = [column_index(x, len(columns), path, headings) for x in choice.split(",")]
            if not headings:
                raise DataError("several label columns need a header that names them", path)
        else:
            places = []

        if not places:
            return None
        return cls(path, {place: headings[place] for place in places}, len(columns))

    def as_one_column(self, reading: Reading) -> Reading:
        """Return options for a sniffer, which knows of one label's column: it ignores the rest."""
        # They count from the end, since a heading may be a plain number.
        first, *ignored = (str(place - self.width) for place in self.labels)
        if reading.options.ignore_columns:
            ignored.append(reading.options.ignore_columns)
        options = replace(reading.options, label_column=first, ignore_columns=",".join(ignored))
        return replace(reading, options=options)

    def describe(self) -> str:
        return f"labels in {', '.join(self.labels.values())}"

    def labels_in(self, cells: Sequence[str], line: int) -> list[str]:
        """Return the labels that a row has."""
        found = []
        for place, label in self.labels.items():
            flag = as_flag(cells[place])
            if flag is None:
                cause = f"expected 0 or 1 for the label {label!r}, found {cells[place][:60]!r}"
                remedy = "if it is no label, use --ignore-columns"
                raise DataError(cause, self.path, line, remedy=remedy)
            if flag:
                found.append(label)
        return found


def _flags_in(column: Column) -> set[bool]:
    """Return none unless most filled cells are flags. A stray one is refused with its row."""
    cells = [cell.strip().lower() for cell in column.cells]
    if share([cell for cell in cells if cell], lambda cell: cell in _FLAGS) <= MOST:
        return set()
    return {_FLAGS[cell] for cell in cells if cell in _FLAGS}


def _may_hold_labels(column: Column) -> bool:
    repeats = 1 < len(column.counts) <= len(column.cells) / 2
    return (repeats and not column.is_prose) or any(map(is_several, column.counts))


def _guessed(reading: Reading, columns: Sequence[Column], beside_text: bool) -> list[Column]:
    wanted = reading.wanted_structure
    known = reading.model_labels
    if wanted and not wanted.has_label_sets:
        return []

    headings = [column.heading for column in columns]
    ignored = ignored_columns(reading.options, len(columns), reading.path, headings, False)
    columns = [column for column in columns if column.place not in ignored]
    # Beside numbers, a column of flags may as well be a feature, unless the model has its label.
    named = [c for c in columns if c.heading and (beside_text or c.heading in known)]
    found = [column for column in named if _flags_in(column)]
    if not found:
        return []

    # Where sets are expected, a label may have a name such as "accept" or "topic".
    sure = []
    if wanted and known:
        sure = [column for column in found if column.heading in known]
    elif wanted and len(found) > 1:
        sure = found
    if any(column.is_headed(CLASS_HEADINGS) and column not in sure for column in columns):
        return []
    if not wanted and sum(len(_flags_in(column)) > 1 for column in found) < 2:
        return []

    if not any(column.heading in known for column in found):
        # The labels are then in one cell, or else this is a file to be classified.
        if reading.options.label_separator or (known and not reading.needs_labels):
            return []
        rival = next((c for c in columns if not _flags_in(c) and _may_hold_labels(c)), None)
        if rival:
            cause = f"the labels are the columns {listed([c.heading for c in found])}"
            warn(f"{cause}; if {rival} holds the class, name it with --label-column", reading.path)
    return [c for c in named if c in found or not any(c.cells)]  # a first mark may come late
