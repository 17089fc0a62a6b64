"""Tables of numbers: which column is the class, and which are no features."""

import re
from collections.abc import Callable
from functools import cached_property

from ..reading import Reading, share
from .column import Column
from .dialect import find_dialect
from .headings import LABEL_HEADINGS, ROW_HEADINGS
from .sample import Sample, has_breaks
from .sniffer import OVERRIDES, Layout, Roles, Sniffer
from .thresholds import A_FEW_ROWS, MANY, MORE_VARIED, MOST_CLASSES

NUMBERS = re.compile(r"[0-9]\"?[\t,;| ]+\"?[-+.]?[0-9]")


def holds_numbers(head: list[str], lines: list[str], is_expected: bool) -> bool:
    if share(lines[:30], NUMBERS.search) < MANY:
        return False
    if dialect := find_dialect(lines := lines[:100]):
        rows = [cells for _, cells in dialect.full_rows(lines)]
    else:
        rows = [cells for line in lines if len(cells := line.split()) == len(lines[-1].split())]
    columns = Sample.of(rows[len(rows) > 1 :], (), 0).columns
    numeric = [c for c in columns if c.is_numeric]
    words = [c for c in columns if not c.is_numeric and any(c.cells)]
    if len(numeric) < 2 or len(words) > 1 + (len(numeric) > 3):
        return False
    n_reals = sum(not all(x.strip(" +-").isdecimal() for x in c.counts) for c in numeric)
    if is_expected or len(words) == 2:  # names and classes, or words and their tags
        return is_expected or (n_reals > 3 and len(words[0].counts) == len(words[0].cells))
    # Whole numbers in sentences may be the ids of words.
    is_varied = any(len(c.counts) > max(A_FEW_ROWS, len(c.cells) / MORE_VARIED) for c in words)
    return not is_varied and (n_reals > 0 or (len(columns) > 2 and not has_breaks(head)))


class NumberSniffer(Sniffer):
    """as_class gives the class that a cell spells, or raises ValueError."""

    def __init__(self, reading: Reading, sample: Sample, as_class: Callable[[str], str]) -> None:
        super().__init__(reading, sample)
        self._as_class = as_class
        for column in self._columns:  # rows that are sorted by a column come in runs too
            column.role = None if column.role == "sentence" else column.role

    def _recorded(self) -> Roles:
        is_unscored = self._options.label_column == "none"
        return tuple("ignored" if x == "label" and is_unscored else x for x in super()._recorded())

    def _is_mismatch(self, found: list[str], wanted: list[str]) -> bool:
        return bool(found)

    @cached_property
    def _idle(self) -> dict[int, str]:
        """Columns that are blank, or that number or name the rows."""
        if self._keeps_all:
            return {}
        roles = {
            c.place: "filler"
            for c in self._free
            if c.role == "filler" and not (c.is_numeric or c.is_headed(LABEL_HEADINGS))
            if self._headings or not any(c.cells)
        }
        first = self._columns[0]
        is_named = self._headings and (not first.heading or first.is_headed(ROW_HEADINGS))
        is_ids = len(first.cells) >= A_FEW_ROWS and (
            first.role == "counter" or not first.is_numeric
        )
        is_unique = len(first.counts) == len(first.cells)
        return {0: "counter"} | roles if is_unique and (is_named or is_ids) else roles

    def _holds_classes(self, column: Column) -> bool:
        try:
            classes = set(map(self._as_class, column.counts))
        except ValueError:
            return False
        if self._known and not self._reading.needs_labels:
            return 2 * len(classes & self._known) >= max(1, len(classes))
        return 1 < len(classes) <= min(MOST_CLASSES, max(3, len(column.cells) / 2))

    def _candidates(self) -> list[Column]:
        free = [column for column in self._free if column.place not in self._idle]
        texts = [column for column in free if not column.is_numeric]
        headed = [column for column in free if column.is_headed(LABEL_HEADINGS)]
        ends = [c for c in free if c in (free[0], free[-1]) and self._holds_classes(c)]
        # Measurements may be called y or polarity.
        likely = [c for c in headed if not c.holds_reals] or texts or headed or ends
        is_last = self._reading.needs_labels or (
            self._seeks_label and free and not free[-1].holds_reals
        )
        return likely or (free[-1:] if is_last else [])

    def _around(self, label: int | None) -> Roles:
        found = self._idle | self._given | ({} if label is None else {label: "label"})
        roles = tuple(found.get(column.place, "feature") for column in self._columns)
        if set(found) - set(self._given) - {label if label == len(roles) - 1 else None}:
            listed = Layout(roles, self._headings).describe()
            self._warn(f"its columns are read as {listed}; {OVERRIDES} change that")
        return roles

    def _check(self, layout: Layout) -> None:
        found, wanted = len(layout.features), self._trained_roles().count("feature")
        if wanted and found != wanted:
            cause = f"the table has {found} features, but the model reads {wanted}"
            self._refuse(f"{cause}; see {OVERRIDES}")
        if not found:
            self._refuse("no column is left for the features")
