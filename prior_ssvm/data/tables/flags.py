"""Columns of 0 and 1, each headed by a label that a row has or lacks."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ...system.errors import DataError, listed, warn
from ..label_sets import is_several
from ..reading import Reading, share
from ..structures import MULTILABEL
from .column import Column
from .headings import CLASS_HEADINGS, column_index, ignored_columns
from .sample import Sample
from .thresholds import MOST

_FLAGS = dict.fromkeys(("1", "1.0", "1,0", "true", "yes", "y", "x"), True)
_FLAGS |= dict.fromkeys(("0", "0.0", "0,0", "false", "no", "n", ""), False)


def as_flag(cell: str) -> bool | None:
    return _FLAGS.get(cell.strip().lower())


def _flags_in(column: Column) -> set[bool]:
    """Empty unless most filled cells are flags. A stray one is refused when its row is read."""
    cells = [cell.strip().lower() for cell in column.cells]
    is_flags = share(list(filter(None, cells)), _FLAGS.__contains__) > MOST
    return {_FLAGS[cell] for cell in cells if cell in _FLAGS and is_flags}


def _may_hold_labels(column: Column) -> bool:
    repeats = 1 < len(column.counts) <= len(column.cells) / 2
    return (repeats and not column.is_prose) or any(map(is_several, column.counts))


def _unasked(reading: Reading, columns: Sequence[Column], beside_text: bool) -> list[Column]:
    """Beside numbers, such a column may as well be a feature, unless the model has its label."""
    wanted, known = reading.wanted_structure, reading.model_labels
    if wanted not in (None, MULTILABEL):
        return []
    headings = [c.heading for c in columns]
    ignored = ignored_columns(reading.options, len(columns), reading.path, headings, False)
    columns = [c for c in columns if c.place not in ignored]
    named = [c for c in columns if c.heading and (beside_text or c.heading in known)]
    found = [c for c in named if _flags_in(c)]
    # Where sets are expected, a label may have a name such as "accept" or "topic".
    labels = [c for c in found if wanted and (c.heading in known if known else len(found) > 1)]
    if any(c.is_headed(CLASS_HEADINGS) and c not in labels for c in columns):
        return []
    if not wanted and sum(len(_flags_in(c)) > 1 for c in found) < 2:
        return []
    if not any(c.heading in known for c in found):
        # The labels are then in one cell, or else this is a file to be classified.
        if not found or reading.options.label_separator or (known and not reading.needs_labels):
            return []
        others = (c for c in columns if not _flags_in(c) and _may_hold_labels(c))
        if other := next(others, None):
            cause = f"the labels are the columns {listed([c.heading for c in found])}"
            warn(f"{cause}; if {other} holds the class, name it with --label-column", reading.path)
    return [c for c in named if c in found or not any(c.cells)]  # a first mark may come late


class FlagColumns(NamedTuple):
    path: str
    labels: dict[int, str]  # by column
    width: int

    @classmethod
    def find(cls, reading: Reading, sample: Sample, beside_text: bool) -> "FlagColumns | None":
        (columns, headings, _), choice, path = sample, reading.options.label_column, reading.path
        if choice is None:
            places = [column.place for column in _unasked(reading, columns, beside_text)]
        elif "," in choice and choice not in headings:
            places = [column_index(x, len(columns), path, headings) for x in choice.split(",")]
            if not headings:
                raise DataError("several label columns need a header that names them", path)
        else:
            return None
        return cls(path, {c: headings[c] for c in places}, len(columns)) if places else None

    def hidden(self, reading: Reading) -> Reading:
        """For a sniffer, which knows of one label's column. A heading may be a plain number."""
        first, *others = (str(c - self.width) for c in self.labels)
        ignored = [*others, *filter(None, [reading.options.ignore_columns])]
        options = replace(reading.options, label_column=first, ignore_columns=",".join(ignored))
        return replace(reading, options=options)

    def spelling(self, cells: Sequence[str], line: int) -> str:
        flags = {c: as_flag(cells[c]) for c in self.labels}
        for c in (c for c in flags if flags[c] is None):
            cause = f"expected 0 or 1 for the label {self.labels[c]!r}, found {cells[c][:60]!r}"
            remedy = "if it is no label, use --ignore-columns"
            raise DataError(cause, self.path, line, remedy=remedy)
        return json.dumps([label for c, label in self.labels.items() if flags[c]])
