"""Tables of texts: which column is the text, and which its class."""

import re
from functools import cached_property
from typing import NamedTuple

from ...system.errors import warn
from ..cells import n_words
from ..headings import CLASS_HEADINGS, TEXT_HEADINGS, TOKEN_TABLE_HEADINGS, is_given, is_heading
from ..hidden_sets import find_separator
from ..label_sets import is_several, listed_labels, separator_for, split_labels
from ..preview import Preview, share
from ..reading import Reading
from ..sources import Table
from ..thresholds import ENOUGH_ROWS, MOST, PROSE_WORDS, SOME, STRAY
from .column import Column
from .sample import Sample, is_header, names_both
from .sniffer import Layout, Roles, Sniffer

_FEW_LISTS = 0.03  # of the examples


def holds_texts(preview: Preview) -> bool:
    """Tell whether this is a table with a text and a class in each row."""
    columns = Sample.of(preview.rows).columns
    if not columns:
        return False
    if not preview.has_breaks and _are_short_texts(columns):
        return True

    lines = preview.lines
    if lines and share(lines, lambda x: max(map(n_words, x.split("\t"))) >= PROSE_WORDS) <= 0.4:
        return False
    named = [c for c in columns if is_heading(c.cells[0], TEXT_HEADINGS) and len(c.cells) > 1]
    prose = [c for c in columns if c.is_prose or (c in named and Column(0, c.cells[1:]).is_prose)]
    if not prose and not preview.has_breaks:  # Stock phrases recur as often as tags do.
        prose = [column for column in columns if column.usual_words > PROSE_WORDS]
    if not prose:
        return False

    # Columns with spaces between them may have a comma on every line.
    is_spaced = len(lines) >= ENOUGH_ROWS and len({len(line.split()) for line in lines}) == 1
    if is_spaced and not named and not all("\t" in line for line in lines[-ENOUGH_ROWS:]):
        return False

    text = prose[0]
    others = [column for column in columns if column is not text]
    has_classes = any(column.usual_words <= PROSE_WORDS for column in others)
    is_listed = share(text.cells, lambda cell: re.fullmatch(r"\s*\[.*\]\s*", cell)) > 0.5
    return has_classes and not is_listed and not any(_tags_words_of(c, text) for c in others)


def _are_short_texts(columns: list[Column]) -> bool:
    """Tell whether a header names their class, and nothing marks tokens, which may hold spaces."""
    if not any(is_heading(cell, CLASS_HEADINGS) for c in columns for cell in c.cells[:2]):
        return False
    if any(c.entity_types or c.holds_io_tags or "." in c.counts for c in columns):
        return False
    if any(is_heading(column.cells[0], TOKEN_TABLE_HEADINGS) for column in columns):
        return False
    return any(share(column.cells, lambda cell: " " in cell) > SOME for column in columns)


def _tags_words_of(column: Column, text: Column) -> bool:
    if is_heading(column.cells[0], CLASS_HEADINGS) and len(set(map(n_words, column.cells[1:]))) < 2:
        return False
    pairs = zip(text.cells, column.cells, strict=True)
    return 2 * sum(len(a.split()) == len(b.split()) > 1 for a, b in pairs) > len(text.cells)


def sample_texts(table: Table, named: set[str], line: int) -> tuple[Sample, int | None]:
    """Return the first rows of a table of texts, and the line of its header if it has one."""
    rows = table.full_rows
    if not table.has_header and len(rows) > 2:
        heads_groups = max(map(n_words, rows[0][1])) <= PROSE_WORDS and names_both(rows[1][1])
        if heads_groups:
            del rows[0]

    cells = [own for _, own in rows]
    if table.has_header or (cells and is_header(cells[0], cells[1:], named, of_texts=True)):
        headings = [heading.strip() for heading in cells[0]]
        return Sample.of(cells[1:], headings, line), rows[0][0]
    return Sample.of(cells, (), line), None


class LabelCells(NamedTuple):
    """How the cells of a column give their labels."""

    are_sets: bool
    separator: str | None = None  # between the labels in a cell, if it is known
    are_single: bool = False  # though sets are wanted, so a text may have a row for each label


def label_cells(
    reading: Reading, sample: Sample, label: int | None, is_export: bool = False
) -> LabelCells:
    """Tell whether the labels are sets: by the option, the model, or any cell with several."""
    wanted = reading.wanted_structure
    if wanted and not wanted.has_label_sets:
        return LabelCells(False)

    cells = [] if label is None else sample.columns[label].cells
    plain = [cell for cell in dict.fromkeys(cells) if listed_labels(cell) is None]
    separator = reading.label_separator
    if not reading.options.label_separator and not any(separator in x for x in plain if separator):
        separator = find_separator(plain, reading.model_labels, bool(wanted)) or separator

    if not wanted:
        return LabelCells(bool(separator) or _holds_lists(reading, cells, is_export), separator)
    sign = separator_for(separator, reading.model_labels)
    are_single = bool(cells) and all(len(split_labels(cell, sign)) < 2 for cell in set(cells))
    return LabelCells(True, separator, are_single)


def _holds_lists(reading: Reading, cells: list[str], is_export: bool) -> bool:
    items_in = {cell: listed_labels(cell) for cell in set(cells)}
    lengths = {cell: len(items) for cell, items in items_in.items() if items}
    do_vary = len(set(lengths.values())) > 1  # as intervals such as [0, 5] do not
    lists = [cell for cell in cells if lengths.get(cell, 0) > 1 and (do_vary or is_several(cell))]
    if lists:
        if len(lists) < _FEW_LISTS * len(cells):
            cause = (
                f"it is read as multi-label, though few examples have a list like {lists[0]:.60}"
            )
            warn(f"{cause}; if they are slips, mend them", reading.path)
        return True

    # An empty list is a set too, but among several classes or in a tool's export it is no answer.
    classes = [cell for cell, items in items_in.items() if cell and items is None]
    has_empty_sets = "[]" in items_in and len(classes) < 2 and not is_export
    return has_empty_sets and bool(classes or lengths)


class TextSniffer(Sniffer):
    IS_STRICT = False

    def _index(self, choice: str, option: str) -> int:
        if choice in self._headings:  # even if it is a number
            return self._headings.index(choice)
        return super()._index(choice, option)

    def _roles(self) -> Roles:
        """Take the model's layout only as a preference, since files of texts differ so freely."""
        return self._roles_around(self._label())

    def _as_trained(self, role: str) -> list[Column]:
        """Return the column that an option chose for the model, by its heading or its place."""
        model = self._model
        if not model or model.input != "documents" or role not in model.roles:
            return []

        place = model.roles.index(role)
        if model.headings:
            words = model.headings[place].split()
            return [column for column in self._free if column.heading.split() == words][:1]
        if self._headings or len(self._columns) != len(model.roles):
            return []
        return [column for column in self._free if column.place == place]

    @cached_property
    def _text(self) -> Column:
        given = self._given_place("word")
        if given is not None:
            return self._columns[given]
        if not self._free:
            self._refuse("no column is left for the text; check --label-column")

        prose = [column for column in self._free if column.is_prose]
        free = [c for c in self._free if c.is_prose or not c.is_headed(CLASS_HEADINGS)]
        free = free or self._free
        likeliest = (
            self._as_trained("word")
            or [column for column in free if column.is_headed("text")]
            or [column for column in prose or free if column.is_headed(TEXT_HEADINGS)]
            or free
        )
        return max(likeliest, key=lambda column: sum(map(len, column.cells)))

    def _holds_known_labels(self, column: Column) -> bool:
        return share(column.cells, lambda cell: cell.strip() in self._known) > 0.5

    def _candidates(self) -> list[Column]:
        free = [c for c in self._free if c is not self._text and (any(c.cells) or not c.cells)]
        free = [column for column in free if not is_given(column.heading)]
        found = (
            [column for column in self._as_trained("label") if column in free]
            or [column for column in free if column.is_headed("label")]
            or [column for column in free if column.is_headed(CLASS_HEADINGS)]
        )
        if len(found) != 1:
            found = list(filter(self._holds_known_labels, found or free)) or found
        if found or not self._seeks_label:
            return found

        # A spreadsheet has spare columns that a few cells spilt into.
        free = [column for column in free if column.share_in([""]) < MOST] or free
        repeating = [column for column in free if 1 < len(column.counts) < len(column.cells)]
        if repeating:
            likely = [column for column in repeating if not (column.is_prose or column.holds_dates)]
            return sorted(
                likely or repeating, key=lambda c: (c.share_in([""]) > STRAY, len(c.counts))
            )
        return free if len(free) == 1 else []

    def _roles_around(self, label: int | None) -> Roles:
        roles = {label: "label", self._text.place: "word"}
        return tuple(roles.get(place, "ignored") for place in range(len(self._columns)))

    def _check(self, layout: Layout) -> None:
        text = self._columns[layout.features[0]]
        options = self._options
        if self._reading.needs_labels and text.cells and not any(map(str.strip, text.cells)):
            self._refuse(f"{text} holds no text; --word-column names the column that does")

        is_chosen = options.label_column or options.word_column or text.is_headed(TEXT_HEADINGS)
        may_be_tokens = text.is_headed(TOKEN_TABLE_HEADINGS) and not options.format
        is_doubtful = layout.label is None or may_be_tokens
        if is_doubtful and len(self._headings) > 1 and not (is_chosen or text.is_prose):
            self._warn(f"only {text} is read, each row as a whole document")

        unread = [c for c in self._free if c.is_prose and layout.roles[c.place] == "ignored"]
        is_table = self._headings or layout.label is not None  # and no prose with commas
        if unread and is_table and not (options.word_column or self._as_trained("word")):
            others = ", ".join(map(_name, unread))
            self._warn(
                f"the text is {_name(text)}, and {others} is not read; --word-column chooses"
            )


def _name(column: Column) -> str:
    return repr(column.heading) if column.heading else f"column {column.place + 1}"
