"""Gives each column of a file its role, from the options, the model and a sample of its cells."""

from collections.abc import Sequence
from typing import NoReturn

from ...system.errors import DataError, OptionError
from ..schema import Schema
from .column_names import (
    LABEL_HEADINGS,
    NOTE_HEADINGS,
    WORD_HEADINGS,
    column_index,
    ignored_columns,
    keeps_every_column,
    plain_heading,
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
        self._options, self._model = reading.options, reading.model_schema
        self._headings = (
            tuple(c.heading for c in columns) if any(c.heading for c in columns) else ()
        )
        self._given = given_roles(reading, len(columns), self._headings)
        self._known = set(reading.model_labels)
        self.notices: list[str] = []

    def _refuse(self, cause: str) -> NoReturn:
        raise DataError(cause, self._reading.path, self._line)

    def _ask(self, one: Column, other: Column) -> NoReturn:
        self._refuse(
            f"both {one} and {other} may hold the label; say which with --label-column "
            f"{one.place + 1} or --label-column {other.place + 1}"
        )

    def roles(self) -> Roles:
        if self._model and self._model.more_columns and "word" not in self._given.values():
            return self._leading(self._model)
        if self._model and (recorded := self._recorded(self._model)):
            return recorded
        label = self._label()
        roles = self._around(label, leave_out=not keeps_every_column(self._options))
        if self._model:
            roles = self._fitted(roles, label, self._model)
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
        if self._reading.needs_labels or not self._model:
            self._warn_of_leaks(roles)
        return roles

    def _leading(self, model: Schema) -> Roles:
        """CRF++ and Wapiti record only how many of the first columns their template reads."""
        free = [column for column in self._columns if column.place not in self._given]
        roles, needed = dict(self._given), self._reading.needs_labels
        has_room = not self._options.label_column and len(free) > model.n_columns
        if has_room and (needed or free[-1].share_in(self._known) > 0.5):
            roles[free.pop().place] = "label"
        if len(free) < model.n_columns or (needed and "label" not in roles.values()):
            self._refuse_width(model)
        roles |= {column.place: "feature" for column in free[: model.n_columns]}
        roles[free[0].place] = "word"
        return tuple(roles.get(c, "ignored") for c in range(len(self._columns)))

    def _is_plain(self, free: list[str]) -> bool:
        """Whether the columns that the user left open are read in their order, and all of them."""
        read = [role for role in free if role != "label"]
        return all(role in _READ for role in read) and "word" not in read[1:]

    def _recorded(self, model: Schema) -> Roles | None:
        """The layout that the model was trained on, if this file plainly has it too."""
        width, columns = len(self._columns), self._columns
        label = (model.label_column or model.n_columns + 1) - 1
        roles = model.roles or plain_roles(model.n_columns + 1, label)
        if self._headings and model.headings:
            role_of = dict(zip(map(plain_heading, model.headings), roles, strict=True))
            named = tuple(role_of.get(plain_heading(x), "ignored") for x in self._headings)
            order = [
                [plain_heading(names[c]) for c in feature_columns(each)]
                for names, each in ((model.headings, roles), (self._headings, named))
            ]
            if sorted(order[0]) == sorted(order[1]) and order[0] != order[1]:
                self._refuse(f"the model reads these columns in the order {', '.join(order[0])}")
            if order[0] == order[1] and ("label" in named or width < len(roles)):
                roles = named
        unlabelled = self._options.label_column == "none"
        if "label" in roles and width == len(roles) - 1:
            roles = tuple(role for role in roles if role != "label")
        if len(roles) != width or any(roles[c] != role for c, role in self._given.items()):
            return None
        if "label" not in roles and self._reading.needs_labels:
            return None
        if unlabelled:
            return None if "label" in roles else roles
        word, label_place = roles.index("word"), label_of(roles)
        if columns[word].role in ("counter", "sentence", "offsets") and width > 1:
            return None
        for column, role in zip(columns[:word], roles, strict=False):
            if role not in ("label", "ignored") and not column.role and len(column.counts) > 2:
                return None
        if "label" in self._given.values() or width == 1:
            return roles
        if label_place is not None:
            held = columns[label_place]
            if held.share_in(self._known) > 0.5 or held.entity_types:
                return roles
        others = [column for column in columns if column.place != label_place]
        if label_place is None:  # a feature may share values with the label, but not the last one
            others = [c for c in others if c is others[-1] or (c.marks_names and c.place == word)]
        return None if any(map(self._holds_known_labels, others)) else roles

    def _holds_known_labels(self, column: Column) -> bool:
        return column.share_in(self._known) > 0.9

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
        if self._model:
            if known := [column for column in free if self._holds_known_labels(column)]:
                varied = [column for column in known if len(column.counts) > 1] or known[-1:]
                if len(varied) > 1:
                    self._ask(*varied[-2:])
                return varied[0].place
            content = [column for column in free if not column.role]
            n_wanted = self._model.n_columns - ("word" in self._given.values())
            if not needed and not any(column.marks_names for column in free):
                fits = content and content[-1].share_in(self._known) > 0.5
                return content[-1].place if fits and len(content) > n_wanted else None
        return self._likeliest_label(free).place

    def _likeliest_label(self, free: list[Column]) -> Column:
        last = free[-1]
        if self._options.template and last.role is None:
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
        if first.holds_reals and len(first.counts) > 5:
            self._refuse(
                f"{first} holds measurements, not words; to read a table of numbers, leave out its "
                "other text with --format table --ignore-columns, or else name the --word-column"
            )
        if max(map(len, first.counts), default=1) > 1:  # characters are few, and still the words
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

    def _fitted(self, roles: Roles, label: int | None, model: Schema) -> Roles:
        """As many columns as the model reads."""
        wanted, found = model.n_columns, feature_columns(roles)
        if len(found) == wanted:
            return roles
        if len(found) > wanted == 1:
            return tuple("ignored" if role == "feature" else role for role in roles)
        whole = self._around(label, leave_out=False)
        if len(feature_columns(whole)) == wanted:
            word = self._columns[whole.index("word")]
            if word.role and any("%x[0,0,lower" in line for line in model.template):
                self.notices.append(
                    f"{word} looks like a {word.role} column, but is read as the word, "
                    f"since the model reads {wanted} columns"
                )
            return whole
        width = len(roles)
        if len(found) > wanted:
            self._refuse(
                f"the file has {len(found)} columns to read ({describe(roles, self._headings)}), "
                f"but the model reads {wanted}; leave the others out with --ignore-columns"
            )
        if label is not None and width == wanted and not self._reading.needs_labels:
            self._refuse(
                f"column {label + 1} holds labels, which leaves {len(found)} of the model's "
                f"{wanted} columns; if it is a feature, use --label-column none"
            )
        self._refuse_width(model)

    def _refuse_width(self, model: Schema) -> NoReturn:
        width, wanted = len(self._columns), model.n_columns
        self._refuse(
            f"the file has {width} column{'s' * (width != 1)}, but the model reads {wanted}"
            f"{' and a label' if self._reading.needs_labels else ', with or without a label'}"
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
