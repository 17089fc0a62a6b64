"""Finds the columns that a model of tokens reads, in a file that may be laid out another way."""

from typing import NoReturn

from ..schema import Schema
from ..thresholds import ENOUGH_ROWS, NEARLY_ALL
from .column import Column
from .sniffer import Layout, Roles
from .tokens import TokenSniffer, plain_roles

_CONTENTS = {"counter": "a counter", "sentence": "ids", "offsets": "offsets", "filler": "a filler"}


class TokenMatcher(TokenSniffer):
    _model: Schema

    def layout(self) -> Layout:
        if self._model.more_columns and not self._has_word:
            return self._layout_of_first_columns()
        return super().layout()

    def _layout_of_first_columns(self) -> Layout:
        """Read for CRF++ or Wapiti, which record only how many columns their template reads."""
        free = list(self._free)
        roles = dict(self._given)
        needs_label = self._reading.needs_labels

        has_room = not self._options.label_column and len(free) > self._model.n_columns
        if has_room and (needs_label or free[-1].share_in(self._known) > 0.5):
            roles[free.pop().place] = "label"
        if len(free) < self._model.n_columns or (needs_label and "label" not in roles.values()):
            self._refuse_width()

        for column in free[: self._model.n_columns]:
            roles[column.place] = "feature"
        roles[free[0].place] = "word"
        return Layout(tuple(roles.get(c.place, "ignored") for c in self._columns), self._headings)

    def _trained_roles(self) -> Roles:
        width = self._model.n_columns + 1
        return self._model.roles or plain_roles(width, (self._model.label_column or width) - 1)

    def _fits(self, roles: Roles) -> bool:
        return super()._fits(roles) and not self._is_belied(roles)

    def _is_belied(self, roles: Roles) -> bool:
        """Tell whether the cells plainly speak against these roles."""
        if len(roles) == 1 or self._options.label_column == "none":
            return False
        columns = self._columns
        word = roles.index("word")
        if any(self._belies(column, roles[column.place], word) for column in columns):
            return True

        label = Layout(roles).label
        if label is None:  # a feature may share values with the label, but not the last one
            unread = [c for c in columns if roles[c.place] != "feature" and len(c.counts) > 1]
            others = [columns[-1], *(c for c in unread if c.place != word or c.marks_names)]
            return any(map(self._holds_known_labels, others))

        own = columns[label]
        if label in self._given or own.entity_types or own.share_in(self._known) > 0.5:
            return False
        return any(self._holds_known_labels(column) for column in columns if column is not own)

    def _belies(self, column: Column, role: str, word: int) -> bool:
        """Tell whether one column's cells speak against the role that the model recorded."""
        if role == "label" or column.place in self._given or column.role == role:
            return False

        if column.role in ("sentence", "counter", "offsets"):
            if role == "feature":  # a model with no roles may have been trained on such a column
                return bool(self._model.roles)
            has_blank_lines = sum(self._columns[0].opens) > 1
            if role == "ignored" and has_blank_lines:
                return False
            return role == "word" or column.role != "offsets"

        if role == "sentence":
            return 2 * len(column.runs) > len(column.cells) + 1
        if role == "filler":
            return column.place < word and len(column.counts) > 2
        if role in ("counter", "offsets") and not column.role:
            is_text = not any(map(str.isdigit, "".join(column.cells[:1])))
            return is_text or len(column.cells) >= ENOUGH_ROWS
        return False

    def _holds_known_labels(self, column: Column) -> bool:
        return column.share_in(self._known) > NEARLY_ALL

    def _likeliest(self, free: list[Column]) -> list[Column]:
        if known := [column for column in free if self._holds_known_labels(column)]:
            varied = [column for column in known if len(column.counts) > 1]
            return varied[-2:] or known[-1:]
        if self._reading.needs_labels or any(column.marks_names for column in free):
            return super()._likeliest(free)

        content = [column for column in free if not column.role]
        n_needed = self._model.n_columns - 1 if self._has_word else self._model.n_columns
        if len(content) > n_needed and content[-1].share_in(self._known) > 0.5:
            return content[-1:]
        return []

    def _fitted(self, roles: Roles, label: int | None) -> Roles:
        """Return roles with as many columns as the model reads."""
        n_wanted = self._model.n_columns
        n_found = len(Layout(roles).features)
        if n_found == n_wanted:
            return roles
        if n_found > n_wanted == 1:
            return tuple("ignored" if role == "feature" else role for role in roles)

        whole = self._other_roles(label, leaves_out=False)
        if len(Layout(whole).features) == n_wanted and not self._model.roles:
            return whole

        if n_found > n_wanted:
            listed = Layout(roles, self._headings).describe()
            self._refuse(
                f"the file has {n_found} columns to read ({listed}), "
                f"but the model reads {n_wanted}; leave the others out with --ignore-columns"
            )
        if label is not None and len(roles) == n_wanted and not self._reading.needs_labels:
            self._refuse(
                f"column {label + 1} holds labels, which leaves {n_found} of the model's "
                f"{n_wanted} columns; if it is a feature, use --label-column none"
            )
        self._refuse_width()

    def _check(self, layout: Layout) -> None:
        """Warn of a filler that is read: the model was trained on one, or a column is missing."""
        super()._check(layout)
        n_wanted = self._model.n_columns
        is_built_in = any("%x[0,0,lower" in line for line in self._model.template)
        if n_wanted == 1 or not is_built_in or self._keeps_all:
            return

        for place in layout.features:
            column = self._columns[place]
            if column.role:
                self._warn(
                    f"{column} looks like {_CONTENTS[column.role]}, but is read as a "
                    f"{layout.roles[place]}, since the model takes {n_wanted} columns"
                )

    def _refuse_width(self) -> NoReturn:
        width = len(self._columns)
        columns = "column" if width == 1 else "columns"
        label = " and a label" if self._reading.needs_labels else ", with or without a label"
        self._refuse(
            f"the file has {width} {columns}, but the model reads {self._model.n_columns}{label}"
        )
