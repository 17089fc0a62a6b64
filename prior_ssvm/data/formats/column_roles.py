"""Gives each column of a file its role, from the options and a sample of its cells."""

from collections.abc import Sequence
from typing import NoReturn

from ...system.errors import DataError, OptionError
from ..structures import CHAIN
from .column_names import (
    LABEL_HEADINGS,
    NOTE_HEADINGS,
    WORD_HEADINGS,
    column_index,
    ignored_columns,
    keeps_every_column,
)
from .column_sample import Column
from .parser import Reading

Roles = tuple[str, ...]  # one of schema.ROLES for each column
_READ = ("word", "feature")
_OVERRIDES = "--word-column, --label-column and --ignore-columns change that"


def plain_roles(width: int, label: int | None) -> Roles:
    """The word comes first, and every other column but the label is a feature."""
    roles = ["word", *["feature"] * width][: width - (label is not None)]
    return tuple(roles if label is None else [*roles[:label], "label", *roles[label:]])


def feature_columns(roles: Roles) -> list[int]:
    return [c for wanted in _READ for c, role in enumerate(roles) if role == wanted]


def label_of(roles: Roles) -> int | None:
    return roles.index("label") if "label" in roles else None


def describe(roles: Roles, headings: Sequence[str] = ()) -> str:
    names = [f" ({heading[:30]})" if heading else "" for heading in headings] or [""] * len(roles)
    return ", ".join(f"{c + 1}{names[c]} {role}" for c, role in enumerate(roles))


def given_roles(reading: Reading, width: int, headings: Sequence[str]) -> dict[int, str]:
    options, path = reading.options, reading.path
    roles = dict.fromkeys(ignored_columns(options, width, path, headings), "ignored")
    for role in ("label", "word", "sentence"):
        choice, option = getattr(options, f"{role}_column"), f"--{role}-column"
        if choice is not None and (choice != "none" or role == "word"):
            place = column_index(choice, width, path, headings, option)
            if roles.setdefault(place, role) != role:
                raise OptionError(f"{option} {choice}: that column is also the {roles[place]} one")
    return roles


class RoleFinder:
    """notices gathers what the user should hear of the result."""

    def __init__(self, reading: Reading, columns: list[Column], line: int) -> None:
        self._reading, self._columns, self._line = reading, columns, line
        self._options, model = reading.options, reading.model_schema
        self._headings = (
            tuple(c.heading for c in columns) if any(c.heading for c in columns) else ()
        )
        self._given = given_roles(reading, len(columns), self._headings)
        self._is_chain = reading.structure(model.structure if model else CHAIN).is_sequence
        for column in columns:  # examples that are sorted by class come in runs too
            column.role = None if column.role == "sentence" and not self._is_chain else column.role
        self.notices: list[str] = []

    def _refuse(self, cause: str) -> NoReturn:
        raise DataError(cause, self._reading.path, self._line)

    def _ask(self, one: Column, other: Column) -> NoReturn:
        self._refuse(
            f"both {one} and {other} may hold the label; say which with --label-column "
            f"{one.place + 1} or --label-column {other.place + 1}"
        )

    def roles(self) -> Roles:
        label = self._label()
        roles = self._fitted(self._around(label, not keeps_every_column(self._options)), label)
        if "word" not in roles:
            self._refuse(
                "a token needs a label after it, separated by a tab or spaces; "
                "if this is another kind of file, name it with --format"
                if len(roles) == 1
                else "no column is left for the word; check --ignore-columns"
            )
        free = [role for c, role in enumerate(roles) if c not in self._given]
        moved = (
            label is not None and "label" not in self._given.values() and label != len(roles) - 1
        )
        if moved or not self._is_plain(free):
            self.notices.insert(
                0, f"its columns are read as {describe(roles, self._headings)}; {_OVERRIDES}"
            )
        if self._reading.needs_labels or not self._reading.model_schema:
            self._warn_of_leaks(roles)
        return roles

    def _is_plain(self, free: list[str]) -> bool:
        """Whether the columns that the user left open are read in their order, and all of them."""
        read = [role for role in free if role != "label"]
        return all(role in _READ for role in read) and "word" not in read[1:]

    def _label(self) -> int | None:
        for place, role in self._given.items():
            if role == "label":
                return place
        needed = self._reading.needs_labels
        if self._options.label_column == "none" or (len(self._columns) == 1 and not needed):
            return None
        free = [column for column in self._columns if column.place not in self._given]
        if not free:
            self._refuse("no column is left for the label; check --ignore-columns")
        label = self._label_among(free)
        return None if label is None else label.place

    def _label_among(self, free: list[Column]) -> Column | None:
        return self._likeliest_label(free)

    def _fitted(self, roles: Roles, label: int | None) -> Roles:
        return roles

    def _likeliest_label(self, free: list[Column]) -> Column:
        last = free[-1]
        if not last.cells or ((self._options.template or not self._is_chain) and not last.role):
            return last
        if layers := [column for column in free if column.marks_names]:
            if last in layers or (last.is_all_outside and len(free) > 2):
                for other in layers:
                    if other is not last and (
                        last.is_all_outside or other.entity_types & last.entity_types
                    ):
                        self._ask(other, last)
                return last
            if len(layers) > 1:
                self._ask(*layers[:2])
            return layers[0]
        content = [c for c in free if not (c.role or c.holds_reals or c.is_headed(NOTE_HEADINGS))]
        if last.is_all_outside or len(content) + ("word" in self._given.values()) < 2:
            return last
        if (
            len(free) > 2
            and (chunks := [c for c in content if c.entity_types])
            and (content[-1].is_sparse or content[-1].is_steady)
        ):
            return chunks[-1]
        if headed := [column for column in content if column.is_headed(LABEL_HEADINGS)]:
            return headed[-1]
        last = content[-1]
        if len(content) == 1:
            return last
        if len(content) == 2 and "word" not in self._given.values():
            first = content[0]
            # Letters may be followed by their sounds, and a class by a whole string.
            is_tagset = (
                1 < max(map(len, first.counts)) < 20 and 1 < sum(first.opens) < len(first.cells) / 2
            )
            is_first = (
                first.entity_types or first.holds_io_tags or (is_tagset and len(last.counts) >= 30)
            )
            return first if is_first and len(last.counts) > 3 * len(first.counts) else last
        io_tags = [column for column in content if column.holds_io_tags]
        if last.is_sparse or last.is_steady:
            if len(io_tags) == 1:
                return io_tags[0]
            if last.is_steady:
                return self._likeliest_label([c for c in free if c.place < last.place])
        if self._holds_words(last, content[:-1]):
            self._ask(min(content[:-1], key=lambda column: len(column.counts)), last)
        return last

    @staticmethod
    def _holds_words(column: Column, others: list[Column]) -> bool:
        """It is nearly as varied as the word, as a lemma is, while another looks like tags."""
        sizes = [len(other.counts) for other in others]
        size = len(column.counts)
        return size >= 30 and size > 0.6 * max(sizes) and size > 3 * min(sizes)

    def _around(self, label: int | None, leave_out: bool) -> Roles:
        """The roles of the other columns."""
        roles = dict(self._given) | ({} if label is None else {label: "label"})
        free = [column for column in self._columns if column.place not in roles]
        word = next((self._columns[c] for c, role in roles.items() if role == "word"), None)
        if word is None and free:
            word = self._word(free) if leave_out else free[0]
            roles[word.place] = "word"
        for column in free if leave_out and word else ():
            if column.role == "sentence" and self._options.sentence_column:
                roles.setdefault(column.place, "ignored")
            elif column.role:
                roles.setdefault(column.place, column.role)
            elif column.is_headed(NOTE_HEADINGS) or (
                label is not None and word and self._annotates(column, self._columns[label], word)
            ):
                roles.setdefault(column.place, "ignored")
        return tuple(roles.get(c, "feature") for c in range(len(self._columns)))

    def _word(self, free: list[Column]) -> Column:
        content = [column for column in free if not column.role] or free
        if headed := [column for column in content if column.is_headed(WORD_HEADINGS)]:
            return headed[0]
        first = content[0]
        if self._is_chain and first.holds_reals and len(first.counts) > 5:
            self._refuse(
                f"{first} holds measurements, not words; to read a table of numbers, leave out its "
                "other text with --format table --ignore-columns, or else name the --word-column"
            )
        # Characters are few, and still the words.
        if self._is_chain and max(map(len, first.counts), default=1) > 1:
            for other in content[1:]:
                n_words = sum(value.isalpha() for value in other.counts)
                if n_words >= max(20, 3 * len(first.counts)):
                    return other
        return first

    def _annotates(self, column: Column, label: Column, word: Column) -> bool:
        """What follows the word and its label may be a note on that label, or another layer."""
        if column.place < max(label.place, word.place) or not column.cells:
            return False
        is_note = column.is_steady or column.holds_reals or column.share_in([""]) > 0.9
        return (
            (is_note and word.place < label.place)
            or bool(column.entity_types & label.entity_types - {""})
            or column.shadows(label)
            or (column.marks_names and column.gives_away(label, word))
        )

    def _warn_of_leaks(self, roles: Roles) -> None:
        if (place := label_of(roles)) is None or not self._columns[place].cells:
            return
        word, *features = (self._columns[c] for c in feature_columns(roles))
        for column in features:
            if column.gives_away(self._columns[place], word):
                self.notices.append(
                    f"{column} gives the label away, so scores will not hold on new text; "
                    f"leave it out with --ignore-columns {column.place + 1}"
                )
