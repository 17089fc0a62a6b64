"""Tables of texts: which column is the text, and which its class."""

import re
from collections.abc import Sequence
from functools import cached_property

from ...system.errors import warn
from ..label_sets import is_several, listed_labels
from ..reading import Reading, share
from ..structures import MULTILABEL
from .column import Column, n_words
from .dialect import Dialect, find_dialect
from .headings import CLASS_HEADINGS, TEXT_HEADINGS, TOKEN_TABLE_HEADINGS, is_heading
from .sample import Sample, has_breaks, is_header, names_both
from .sniffer import Layout, Roles, Sniffer
from .thresholds import ENOUGH_ROWS, MOST, PROSE_WORDS, SOME


def _are_short_texts(head: list[str], columns: list[Column]) -> bool:
    """A header names their class, and nothing marks sentences or tags. Tokens may hold spaces."""
    if has_breaks(head) or not any(
        is_heading(x, CLASS_HEADINGS) for c in columns for x in c.cells[:2]
    ):
        return False
    if any(c.entity_types or c.holds_io_tags or "." in c.counts for c in columns):
        return False
    is_tokens = (is_heading(c.cells[0], TOKEN_TABLE_HEADINGS) for c in columns)
    return not any(is_tokens) and any(share(c.cells, lambda x: " " in x) > SOME for c in columns)


_FEW_LISTS = 0.03


def holds_texts(head: list[str], lines: list[str]) -> bool:
    if not (dialect := find_dialect(lines)):
        return False
    columns = Sample.of([cells for _, cells in dialect.full_rows(lines)], (), 0).columns
    if _are_short_texts(head, columns):
        return True
    if share(lines, lambda line: max(map(n_words, line.split("\t"))) >= PROSE_WORDS) <= 0.4:
        return False
    named = [c for c in columns if is_heading(c.cells[0], TEXT_HEADINGS) and len(c.cells) > 1]
    prose = [c for c in columns if c.is_prose or (c in named and Column(0, c.cells[1:]).is_prose)]
    is_spaced = len(lines) >= ENOUGH_ROWS and len({len(line.split()) for line in lines}) == 1
    if not prose or (is_spaced and dialect.separator != "\t" and not named):
        return False
    text, others = prose[0].cells, [column for column in columns if column is not prose[0]]

    def are_tags(column: Column) -> bool:
        pairs = zip(text, column.cells, strict=True)
        return 2 * sum(len(a.split()) == len(b.split()) > 1 for a, b in pairs) > len(text)

    has_classes = any(column.usual_words <= PROSE_WORDS for column in others)
    is_listed = share(text, lambda cell: re.fullmatch(r"\s*\[.*\]\s*", cell)) > 0.5
    return has_classes and not is_listed and not any(map(are_tags, others))


def sample_texts(
    head: Sequence[str], dialect: Dialect, named: set[str], line: int
) -> tuple[Sample, int]:
    """With the number of lines that the title and the header take."""
    rows = dialect.full_rows(head)
    if len(rows) > 2 and max(map(n_words, rows[0][1])) <= PROSE_WORDS and names_both(rows[1][1]):
        del rows[0]  # it heads groups of columns
    cells = [own for _, own in rows]
    if cells and is_header(cells[0], cells[1:], named, of_texts=True):
        return Sample.of(cells[1:], [x.strip() for x in cells[0]], line), rows[0][0] + 1
    return Sample.of(cells, (), line), dialect.title_lines


def holds_sets(
    reading: Reading, sample: Sample, label: int | None, is_export: bool = False
) -> bool:
    """The option comes first, then the model, then any list of several labels.

    An empty list is a set too, but among several classes or in a tool's export it is no answer.
    """
    if reading.options.structure or reading.model_schema:
        return reading.wanted_structure is MULTILABEL
    cells = [] if label is None else sample.columns[label].cells
    lengths = {cell: len(items) for cell in set(cells) if (items := listed_labels(cell))}
    vary = len(set(lengths.values())) > 1  # as intervals such as [0, 5] do not
    lists = [cell for cell in cells if lengths.get(cell, 0) > 1 and (vary or is_several(cell))]
    if lists and len(lists) < _FEW_LISTS * len(cells):
        cause = f"it is read as multi-label, though few examples have a list like {lists[0][:60]}"
        warn(f"{cause}; if they are slips, mend them", reading.path)
    classes = {cell for cell in cells if cell and listed_labels(cell) is None}
    has_empty_sets = "[]" in cells and len(classes) < 2 and not is_export
    return bool(lists or (has_empty_sets and (classes or lengths)))


class TextSniffer(Sniffer):
    IS_STRICT = False

    def _index(self, choice: str, option: str) -> int:
        is_name = choice in self._headings  # even if it is a number
        return self._headings.index(choice) if is_name else super()._index(choice, option)

    def _roles(self) -> Roles:
        """Files of texts differ too freely for a model's layout to be more than a preference."""
        return self._around(self._label())

    def _as_trained(self, role: str) -> list[Column]:
        """The column that an option chose for the model, by its heading or else its place."""
        model = self._model
        if not model or model.input != "documents" or role not in model.roles:
            return []
        place = model.roles.index(role)
        if model.headings:
            return [c for c in self._free if c.heading.split() == model.headings[place].split()][:1]
        is_alike = not self._headings and len(self._columns) == len(model.roles)
        return [c for c in self._free if is_alike and c.place == place]

    @cached_property
    def _text(self) -> Column:
        if given := [self._columns[c] for c, role in self._given.items() if role == "word"]:
            return given[0]
        if not (free := self._free):
            self._refuse("no column is left for the text; check --label-column")
        prose = [c for c in free if c.is_prose]
        free = [c for c in free if c.is_prose or not c.is_headed(CLASS_HEADINGS)] or free
        named = self._as_trained("word") or [c for c in free if c.is_headed("text")]
        named = named or [c for c in prose or free if c.is_headed(TEXT_HEADINGS)]
        return max(named or free, key=lambda column: sum(map(len, column.cells)))

    def _candidates(self) -> list[Column]:
        free = [c for c in self._free if c is not self._text and (any(c.cells) or not c.cells)]
        found = [c for c in self._as_trained("label") if c in free]
        found = found or [c for c in free if c.is_headed("label")]
        found = found or [c for c in free if c.is_headed(CLASS_HEADINGS)]
        if len(found) != 1:
            is_known = self._known.__contains__
            hits = [c for c in found or free if share(c.cells, lambda x: is_known(x.strip())) > 0.5]
            found = hits or found
        if found or not self._seeks_label:
            return found
        # A spreadsheet has spare columns that a few cells spilt into.
        free = [c for c in free if c.share_in([""]) < MOST] or free
        found = [c for c in free if 1 < len(c.counts) < len(c.cells)]
        return [c for c in found if not c.is_prose] or found or free * (len(free) == 1)

    def _around(self, label: int | None) -> Roles:
        roles = {label: "label", self._text.place: "word"}
        return tuple(roles.get(c, "ignored") for c in range(len(self._columns)))

    def _check(self, layout: Layout) -> None:
        text, options = self._columns[layout.features[0]], self._options
        if self._reading.needs_labels and text.cells and not any(map(str.strip, text.cells)):
            self._refuse(f"{text} holds no text; --word-column names the column that does")
        is_chosen = options.label_column or options.word_column or text.is_headed(TEXT_HEADINGS)
        is_doubtful = layout.label is None or (
            text.is_headed(TOKEN_TABLE_HEADINGS) and not options.format
        )
        if is_doubtful and self._headings[1:] and not (is_chosen or text.is_prose):
            self._warn(f"only {text} is read, each row as a whole document")
        unread = [c for c in self._free if c.is_prose and layout.roles[c.place] == "ignored"]
        is_table = self._headings or layout.label is not None  # and no prose with commas
        if unread and is_table and not (options.word_column or self._as_trained("word")):
            one, *others = (
                repr(c.heading) if c.heading else f"column {c.place + 1}" for c in (text, *unread)
            )
            self._warn(
                f"the text is {one}, and {', '.join(others)} is not read; --word-column chooses"
            )
