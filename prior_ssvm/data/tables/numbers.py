"""Tables of numbers: which column is the class, and which are no features."""

import re
from collections.abc import Callable
from functools import cached_property

from ..headings import CLASS_HEADINGS, LABEL_HEADINGS, ROW_HEADINGS, is_heading
from ..preview import Preview, share
from ..reading import Reading
from ..thresholds import A_FEW_ROWS, MANY, MORE_VARIED, MOST_CLASSES
from .column import Column
from .sample import Sample
from .sniffer import OVERRIDES, Layout, Roles, Sniffer

NUMBERS = re.compile(r"[0-9]\"?[\t,;| ]+\"?[-+.]?[0-9]")


def holds_numbers(preview: Preview, is_expected: bool) -> bool:
    """Tell whether this is a table of numbers. is_expected says that the model reads one."""
    lines = preview.lines[:100]
    if lines and share(lines[:30], NUMBERS.search) < MANY:
        return False

    rows = preview.rows[:100]
    if not rows:  # spaces may separate them
        rows = [line.split() for line in lines if len(line.split()) == len(lines[-1].split())]
    columns = Sample.of(rows[1:] or rows).columns  # the first may be a header
    numeric = [column for column in columns if column.is_numeric]
    words = [column for column in columns if not column.is_numeric and any(column.cells)]
    most_words = 2 if len(numeric) > 3 else 1
    if len(numeric) < 2 or len(words) > most_words:
        return False
    if is_expected:
        return True

    if any(c.is_prose and len(c.counts) == len(c.cells) for c in words):
        return False  # texts, with a column of flags for each label

    n_reals = sum(not all(x.strip(" +-").isdecimal() for x in c.counts) for c in numeric)
    if len(words) == 2:  # names and classes, or words and their tags
        return n_reals > 3 and len(words[0].counts) == len(words[0].cells)
    if any(len(c.counts) > max(A_FEW_ROWS, len(c.cells) / MORE_VARIED) for c in words):
        return False
    # Whole numbers in sentences may be the ids of words.
    return n_reals > 0 or (len(columns) > 2 and not preview.has_breaks)


class NumberSniffer(Sniffer):
    """as_class gives the class that a cell spells, or raises ValueError."""

    def __init__(self, reading: Reading, sample: Sample, as_class: Callable[[str], str]) -> None:
        super().__init__(reading, sample)
        self._as_class = as_class
        for column in self._columns:
            if column.role == "sentence":  # rows that are sorted by a column come in runs too
                column.role = None

    def _recorded_roles(self) -> Roles:
        roles = super()._recorded_roles()
        if self._options.label_column == "none":
            return tuple("ignored" if role == "label" else role for role in roles)
        return roles

    def _is_mismatch(self, found: list[str], wanted: list[str]) -> bool:
        return bool(found)

    @cached_property
    def _idle_roles(self) -> dict[int, str]:
        """Return the roles of the columns that are blank, or that number or name the rows."""
        if self._keeps_all:
            return {}
        roles = {0: "counter"} if self._names_rows(self._columns[0]) else {}
        return roles | {column.place: "filler" for column in self._free if self._is_filler(column)}

    def _is_filler(self, column: Column) -> bool:
        if column.role != "filler" or column.is_numeric or column.is_headed(LABEL_HEADINGS):
            return False
        return bool(self._headings) or not any(column.cells)

    def _names_rows(self, column: Column) -> bool:
        if len(column.counts) < len(column.cells):
            return False
        if self._headings and (not column.heading or column.is_headed(ROW_HEADINGS)):
            return True
        is_no_measurement = column.role == "counter" or not column.is_numeric
        return is_no_measurement and len(column.cells) >= A_FEW_ROWS

    def _holds_classes(self, column: Column) -> bool:
        try:
            classes = set(map(self._as_class, column.counts))
        except ValueError:
            return False
        if self._known and not self._reading.needs_labels:
            return 2 * len(classes & self._known) >= max(1, len(classes))
        return 1 < len(classes) <= min(MOST_CLASSES, max(3, len(column.cells) / 2))

    def _candidates(self) -> list[Column]:
        free = [column for column in self._free if column.place not in self._idle_roles]
        headed = [column for column in free if column.is_headed(LABEL_HEADINGS)]
        from_likeliest = (
            [c for c in headed if not c.holds_reals],  # measurements may be called y or polarity
            [c for c in free if not c.is_numeric],
            headed,
            [c for c in free if c in (free[0], free[-1]) and self._holds_classes(c)],
        )
        for found in from_likeliest:
            if found:
                return found

        if self._reading.needs_labels:
            return free[-1:]
        return [column for column in free[-1:] if self._seeks_label and not column.holds_reals]

    def _roles_around(self, label: int | None) -> Roles:
        found = self._idle_roles | self._given
        if label is not None:
            found[label] = "label"
            for column in self._free:
                if column.place not in found and self._restates(column, self._columns[label]):
                    found[column.place] = "ignored"
        roles = tuple(found.get(column.place, "feature") for column in self._columns)

        guessed = set(found) - set(self._given)
        if label == len(roles) - 1:
            guessed.discard(label)
        if guessed:
            listed = Layout(roles, self._headings).describe()
            self._warn(f"its columns are read as {listed}; {OVERRIDES} change that")
        return roles

    def _restates(self, column: Column, label: Column) -> bool:
        """Tell a code for the class, as class_id is beside species, from a telling measurement."""
        words = re.split("[-_ .]", column.heading.lower())
        is_named = any(is_heading(x, CLASS_HEADINGS) or x == label.heading.lower() for x in words)
        if self._keeps_all or self._model or not column.heading or not is_named:
            return False
        pairs = set(zip(column.cells, label.cells, strict=True))
        return len(pairs) == len(column.counts) == len(label.counts) < len(label.cells) / 2

    def _check(self, layout: Layout) -> None:
        n_found = len(layout.features)
        n_wanted = self._trained_roles().count("feature")
        if n_wanted and n_found != n_wanted:
            cause = f"the table has {n_found} features, but the model reads {n_wanted}"
            self._refuse(f"{cause}; see {OVERRIDES}")
        if not n_found:
            self._refuse("no column is left for the features")
