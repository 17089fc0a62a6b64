"""A sample of rows in, a Layout out: the options come first, then the model, then the cells."""

from collections.abc import Sequence
from typing import NamedTuple, NoReturn

from ...system.errors import DataError, OptionError, warn
from ..reading import Reading
from .column import Column
from .headings import column_index, ignored_columns, plain_heading
from .sample import Sample

OVERRIDES = "--label-column and --ignore-columns"
Roles = tuple[str, ...]  # one of schema.ROLES for each column


class Layout(NamedTuple):
    roles: Roles
    headings: tuple[str, ...] = ()

    @property
    def label(self) -> int | None:
        return self.roles.index("label") if "label" in self.roles else None

    @property
    def features(self) -> list[int]:
        """The columns that are read, with the word or the text first."""
        return [c for read in ("word", "feature") for c, x in enumerate(self.roles) if x == read]

    def titles(self, word: str = "word") -> Sequence[str]:
        """The headings, or for a table without any, names to write above its columns."""
        names = {"word": word, "label": "label"}
        return self.headings or [names.get(x, f"column {c + 1}") for c, x in enumerate(self.roles)]

    def describe(self, word: str = "word") -> str:
        """Many features are only counted."""
        names = [x and f" ({x[:30]})" for x in self.headings] or [""] * len(self.roles)
        n_counted = len(self.features) * (len(self.roles) > 12 and "word" not in self.roles)
        shown = [(c, x) for c, x in enumerate(self.roles) if x != "feature" or not n_counted]
        listed = ", ".join(f"{c + 1}{names[c]} {word if x == 'word' else x}" for c, x in shown)
        return listed + f", {n_counted} features" * bool(n_counted)


class Sniffer:
    """A subclass says which columns of its kind of table could be the label, and what the rest
    are. Several candidates stop the command, since a wrong guess would go unseen."""

    LABEL = "class"
    IS_STRICT = True  # as ignored_columns takes it

    def __init__(self, reading: Reading, sample: Sample) -> None:
        self._reading, self._options, self._model = reading, reading.options, reading.model_schema
        self._columns, self._headings, self._line = sample
        self._known = set(reading.model_labels)
        self._seeks_label = (
            reading.needs_labels or not self._model
        )  # ssvm-inspect reads as training does
        self._keeps_all = "none" in self._options.ignored or bool(self._options.template)
        ignored = ignored_columns(
            self._options, len(self._columns), reading.path, self._headings, self.IS_STRICT
        )
        self._given = dict.fromkeys(ignored, "ignored")
        for role in ("label", "word", "sentence"):
            choice, option = getattr(self._options, f"{role}_column"), f"--{role}-column"
            if choice is not None and (choice != "none" or role == "word"):
                other = self._given.setdefault(self._index(choice, option), role)
                if other != role:
                    raise OptionError(f"{option} {choice}: that column is also the {other} one")
        self._free = [column for column in self._columns if column.place not in self._given]

    def layout(self) -> Layout:
        self._check(layout := Layout(self._roles(), self._headings))
        return layout

    def _roles(self) -> Roles:
        roles = self._recorded()
        return roles if self._fits(roles) else self._around(self._label())

    def _candidates(self) -> list[Column]:
        """The free columns that are likeliest to hold the label."""
        raise NotImplementedError

    def _around(self, label: int | None) -> Roles:
        """Every column's role, once the label's is settled."""
        raise NotImplementedError

    def _check(self, layout: Layout) -> None:
        """Refuses a layout that cannot work, or warns of a doubtful one."""

    def _refuse(self, cause: str) -> NoReturn:
        raise DataError(cause, self._reading.path, self._line)

    def _warn(self, cause: str) -> None:
        warn(cause, self._reading.path)

    def _index(self, choice: str, option: str) -> int:
        return column_index(choice, len(self._columns), self._reading.path, self._headings, option)

    def _label(self) -> int | None:
        if self._options.label_column:
            return next((c for c, role in self._given.items() if role == "label"), None)
        if len(found := self._candidates()) > 1:
            one, other = found[0], found[-1]
            choices = f"{one.place + 1} or --label-column {other.place + 1}"
            if one.heading and other.heading:
                choices = f"{one.heading!r} or {other.heading!r}"
            cause = f"both {one} and {other} may hold the {self.LABEL}"
            self._refuse(f"{cause}; say which with --label-column {choices}")
        if not found and self._reading.needs_labels:
            self._refuse(f"no column holds the {self.LABEL}; name it with --label-column")
        return found[0].place if found else None

    def _trained_roles(self) -> Roles:
        return self._model.roles if self._model else ()

    def _recorded(self) -> Roles:
        """The model's roles: by heading if both files have headers, and otherwise by place."""
        roles, width = self._trained_roles(), len(self._columns)
        placed = tuple(role for role in roles if role != "label" or width != len(roles) - 1)
        if not (self._model and self._model.headings and self._headings):
            return placed
        known, own = (list(map(plain_heading, x)) for x in (self._model.headings, self._headings))
        role_of = dict(zip(known, roles, strict=True))
        named = tuple(role_of.get(own[c.place], c.role or "ignored") for c in self._columns)
        wanted = [known[c] for c in Layout(roles).features]
        found = [own[c] for c in Layout(named).features]
        if found != wanted and self._is_mismatch(found, wanted):
            self._refuse(f"the model reads the columns {', '.join(wanted)[:200]}, in that order")
        if found != wanted or len(set(own)) < len(own):
            return placed
        if "label" in named or width < len(roles):
            return named
        return placed if Layout(placed).features == Layout(named).features else ()

    def _is_mismatch(self, found: list[str], wanted: list[str]) -> bool:
        """Whether the file's headings rule out reading it by place."""
        return sorted(found) == sorted(wanted)

    def _fits(self, roles: Roles) -> bool:
        """The file's width, the options and the command."""
        if len(roles) != len(self._columns) or any(roles[c] != x for c, x in self._given.items()):
            return False
        if "label" in roles:
            return self._options.label_column != "none"
        return not self._reading.needs_labels
