"""Tables of texts: which column is the text, and which its class."""

import re
from collections.abc import Sequence
from functools import cached_property

from ...system.errors import DataError, OptionError
from ..label_sets import is_several
from ..reading import Reading, share
from ..structures import MULTILABEL
from .column import Column, n_words
from .dialect import Dialect, find_dialect
from .headings import CLASS_HEADINGS, TEXT_HEADINGS, is_heading
from .sample import Sample, is_header, names_both
from .sniffer import Layout, Roles, Sniffer
from .thresholds import ENOUGH_ROWS, PROSE_WORDS


def holds_texts(lines: list[str]) -> bool:
    wordy = share(lines, lambda line: max(map(n_words, line.split("\t"))) >= PROSE_WORDS)
    if wordy <= 0.4 or not (dialect := find_dialect(lines)):
        return False
    columns = Sample.of([cells for _, cells in dialect.full_rows(lines)], (), 0).columns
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


def holds_sets(reading: Reading, sample: Sample, label: int | None) -> bool:
    """The option comes first, then the model, then any list of several labels."""
    if reading.options.structure or reading.model_schema:
        return reading.wanted_structure is MULTILABEL
    return label is not None and any(map(is_several, sample.columns[label].counts))


class TextSniffer(Sniffer):
    def _index(self, choice: str, option: str) -> int:
        is_name = choice in self._headings  # even if it is a number
        return self._headings.index(choice) if is_name else super()._index(choice, option)

    def _ignored(self, choice: str) -> range:
        """A column that is not there may be in another of the command's files."""
        try:
            return super()._ignored(choice)
        except (DataError, OptionError):
            return range(0)

    @cached_property
    def _text(self) -> Column:
        if given := [self._columns[c] for c, role in self._given.items() if role == "word"]:
            return given[0]
        if not (free := self._free):
            self._refuse("no column is left for the text; check --label-column")
        prose = [c for c in free if c.is_prose]
        named = [c for c in free if c.is_headed("text")]
        named = named or [c for c in prose or free if c.is_headed(TEXT_HEADINGS)]
        return max(named or free, key=lambda column: sum(map(len, column.cells)))

    def _candidates(self) -> list[Column]:
        needed = self._reading.needs_labels
        free = [c for c in self._free if c is not self._text and (any(c.cells) or not c.cells)]
        found = [c for c in free if c.is_headed("label")]
        found = found or [c for c in free if c.is_headed(CLASS_HEADINGS)]
        if len(found) != 1:
            is_known = self._known.__contains__
            hits = [c for c in found or free if share(c.cells, lambda x: is_known(x.strip())) > 0.5]
            found = hits or found
        if found or (self._known and not needed):
            return found
        repeating = [c for c in free if 1 < len(c.counts) < len(c.cells)]
        return repeating or (free if len(free) == 1 and needed else [])

    def _around(self, label: int | None) -> Roles:
        roles = {label: "label", self._text.place: "word"}
        return tuple(roles.get(c, "ignored") for c in range(len(self._columns)))

    def _check(self, layout: Layout) -> None:
        text, options = self._text, self._options
        is_chosen = options.label_column or options.word_column or text.is_headed(TEXT_HEADINGS)
        if layout.label is None and self._headings[1:] and not (is_chosen or text.is_prose):
            self._warn(f"only {text} is read, each row as a whole document")
        others = ", ".join(repr(c.heading) for c in self._free if c.is_prose and c is not text)
        if others and self._headings and not options.word_column:
            cause = f"the text is {text.heading!r}, and {others} is not read"
            self._warn(f"{cause}; --word-column chooses")
