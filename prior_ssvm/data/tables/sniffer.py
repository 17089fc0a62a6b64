"""A sample of rows in, a Layout out: the options come first, then the model, then the cells."""

from collections.abc import Sequence
from typing import NamedTuple, NoReturn

from ...system.errors import DataError, OptionError, warn
from ..headings import column_index, ignored_columns, plain_heading
from ..reading import Reading
from .column import Column
from .sample import Sample

OVERRIDES = "--label-column and --ignore-columns"
_MOST_LISTED = 12  # columns
_MOST_RIVALS = 4
Roles = tuple[str, ...]  # one of schema.ROLES for each column


class Layout(NamedTuple):
    roles: Roles
    headings: tuple[str, ...] = ()

    @property
    def label(self) -> int | None:
        return self.roles.index("label") if "label" in self.roles else None

    @property
    def layers(self) -> list[int]:
        """Return the columns of labels. Entity tags may have several."""
        return self._places_of("label")

    @property
    def features(self) -> list[int]:
        """Return the columns that are read, with the word or the text first."""
        return [*self._places_of("word"), *self._places_of("feature")]

    def _places_of(self, wanted: str) -> list[int]:
        return [place for place, role in enumerate(self.roles) if role == wanted]

    def titles(self, word: str = "word") -> Sequence[str]:
        """Return the headings, or for a table without any, names to write above its columns."""
        if self.headings:
            return self.headings
        names = {"word": word, "label": "label"}
        return [names.get(role, f"column {place + 1}") for place, role in enumerate(self.roles)]

    def describe(self, word: str = "word") -> str:
        """List the columns' roles. Many features are only counted."""
        is_wide = len(self.roles) > _MOST_LISTED and "word" not in self.roles
        parts = []
        for place, role in enumerate(self.roles):
            if role == "feature" and is_wide:
                continue
            heading = self.headings[place] if self.headings else ""
            name = f" ({heading[:30]})" if heading else ""
            parts.append(f"{place + 1}{name} {word if role == 'word' else role}")

        if is_wide and self.features:
            parts.append(f"{len(self.features)} features")
        return ", ".join(parts)


class Sniffer:
    """A subclass says which columns of its kind of table could be the label, and what the rest are.

    Several candidates stop the command, since a wrong guess would go unseen.
    """

    LABEL = "class"  # as messages call it
    IS_STRICT = True  # as ignored_columns takes it
    TAKES_LAYERS = False  # several columns may hold the labels

    def __init__(self, reading: Reading, sample: Sample) -> None:
        self._reading = reading
        self._options = reading.options
        self._model = reading.model_schema
        self._known = set(reading.model_labels)
        self._columns, self._headings, self._line = sample

        # ssvm-inspect needs no labels, but reads as training does.
        self._seeks_label = reading.needs_labels or not self._model
        self._keeps_all = "none" in self._options.ignored or bool(self._options.template)
        self._given = self._roles_in_options()
        self._free = [column for column in self._columns if column.place not in self._given]

    def layout(self) -> Layout:
        layout = Layout(self._roles(), self._headings)
        self._check(layout)
        return layout

    def _candidates(self) -> list[Column]:
        """Return the free columns that are likeliest to hold the label."""
        raise NotImplementedError

    def _roles_around(self, label: int | None) -> Roles:
        """Return every column's role, once the label's is settled."""
        raise NotImplementedError

    def _check(self, layout: Layout) -> None:
        """Refuse a layout that cannot work, or warn of a doubtful one."""

    def _roles_in_options(self) -> dict[int, str]:
        options = self._options
        ignored = ignored_columns(
            options, len(self._columns), self._reading.path, self._headings, self.IS_STRICT
        )
        roles = dict.fromkeys(ignored, "ignored")

        choices = {
            "label": options.label_column,
            "word": options.word_column,
            "sentence": options.sentence_column,
        }
        for role, choice in choices.items():
            if choice is None or (choice == "none" and role != "word"):
                continue
            option = f"--{role}-column"
            has_layers = role == "label" and self.TAKES_LAYERS and choice not in self._headings
            for each in choice.split(",") if has_layers else [choice]:
                other = roles.setdefault(self._index(each.strip(), option), role)
                if other != role:
                    raise OptionError(f"{option} {each}: that column is also the {other} one")
        return roles

    def _roles(self) -> Roles:
        roles = self._recorded_roles()
        return roles if self._fits(roles) else self._roles_around(self._label())

    def _refuse(self, cause: str) -> NoReturn:
        raise DataError(cause, self._reading.path, self._line)

    def _warn(self, cause: str) -> None:
        warn(cause, self._reading.path)

    def _warn_of(self, column: Column, cause: str, remedy: str) -> None:
        warn(cause, self._reading.path, names=[str(column)], remedy=remedy)

    def _index(self, choice: str, option: str) -> int:
        return column_index(choice, len(self._columns), self._reading.path, self._headings, option)

    def _given_place(self, wanted: str) -> int | None:
        return next((place for place, role in self._given.items() if role == wanted), None)

    def _label(self) -> int | None:
        if self._options.label_column:
            return self._given_place("label")

        found = self._candidates()
        if len(found) > 1:
            self._refuse_rivals(found[:_MOST_RIVALS])
        if not found and self._reading.needs_labels:
            self._refuse(f"no column holds the {self.LABEL}; name it with --label-column")
        return found[0].place if found else None

    def _refuse_rivals(self, rivals: list[Column]) -> NoReturn:
        if all(column.heading for column in rivals):
            choices = " or ".join(repr(column.heading) for column in rivals)
        else:
            choices = " or --label-column ".join(str(column.place + 1) for column in rivals)

        cause = f"{' and '.join(map(str, rivals))} may hold the {self.LABEL}"
        if len(rivals) == 2:
            cause = f"both {cause}"
        remedy = f"say which with --label-column {choices}"
        if all(column.marks_names for column in rivals):
            layers = ",".join(str(column.place + 1) for column in rivals)
            remedy += f", or for nested entities --label-column {layers}"
        self._refuse(f"{cause}; {remedy}")

    def _trained_roles(self) -> Roles:
        return self._model.roles if self._model else ()

    def _recorded_roles(self) -> Roles:
        """Return the model's roles: by heading if both files have headers, or else by place."""
        trained = self._trained_roles()
        width = len(self._columns)
        by_place = trained
        if width == len(trained) - trained.count("label"):
            by_place = tuple(role for role in trained if role != "label")
        if not (self._model and self._model.headings and self._headings):
            return by_place

        known = list(map(plain_heading, self._model.headings))
        own = list(map(plain_heading, self._headings))
        role_of = dict(zip(known, trained, strict=True))
        by_name = tuple(role_of.get(own[c.place], c.role or "ignored") for c in self._columns)

        wanted = [known[place] for place in Layout(trained).features]
        found = [own[place] for place in Layout(by_name).features]
        if found != wanted and self._is_mismatch(found, wanted):
            self._refuse(f"the model reads the columns {', '.join(wanted)[:200]}, in that order")
        if found != wanted or len(set(own)) < len(own):
            return by_place
        if "label" in by_name or width < len(trained):
            return by_name
        return by_place if Layout(by_place).features == Layout(by_name).features else ()

    def _is_mismatch(self, found: list[str], wanted: list[str]) -> bool:
        """Tell whether the file's headings rule out reading it by place."""
        return sorted(found) == sorted(wanted)

    def _fits(self, roles: Roles) -> bool:
        """Tell whether the roles suit the file's width, the options and the command."""
        if len(roles) != len(self._columns):
            return False
        if any(roles[place] != role for place, role in self._given.items()):
            return False
        if "label" in roles:
            return self._options.label_column != "none"
        return not self._reading.needs_labels
