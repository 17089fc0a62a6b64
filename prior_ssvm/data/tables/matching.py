"""Finds the columns that a model of tokens reads, in a file that may be laid out another way."""

from typing import NoReturn

from ..schema import Schema
from .column import Column
from .sniffer import Layout, Roles
from .thresholds import ENOUGH_ROWS, NEARLY_ALL
from .tokens import TokenSniffer, plain_roles

_CONTENTS = {"counter": "a counter", "sentence": "ids", "offsets": "offsets", "filler": "a filler"}


class TokenMatcher(TokenSniffer):
    _model: Schema

    def layout(self) -> Layout:
        if not self._model.more_columns or self._has_word:
            return super().layout()
        # CRF++ and Wapiti record only how many of the first columns their template reads.
        free, roles, needed = list(self._free), dict(self._given), self._reading.needs_labels
        has_room = not self._options.label_column and len(free) > self._model.n_columns
        if has_room and (needed or free[-1].share_in(self._known) > 0.5):
            roles[free.pop().place] = "label"
        if len(free) < self._model.n_columns or (needed and "label" not in roles.values()):
            self._refuse_width()
        roles |= {column.place: "feature" for column in free[: self._model.n_columns]}
        roles[free[0].place] = "word"
        return Layout(tuple(roles.get(c.place, "ignored") for c in self._columns), self._headings)

    def _trained_roles(self) -> Roles:
        width = self._model.n_columns + 1
        return self._model.roles or plain_roles(width, (self._model.label_column or width) - 1)

    def _fits(self, roles: Roles) -> bool:
        return super()._fits(roles) and not self._is_belied(roles)

    def _is_belied(self, roles: Roles) -> bool:
        """Whether the cells plainly say otherwise."""
        columns, word, label = self._columns, roles.index("word"), Layout(roles).label
        if len(roles) == 1 or self._options.label_column == "none":
            return False
        if any(self._belies(c, role, word) for c, role in zip(columns, roles, strict=True)):
            return True
        if label is None:  # a feature may share values with the label, but not the last one
            unread = [c for c in columns if roles[c.place] != "feature" and len(c.counts) > 1]
            others = [columns[-1], *(c for c in unread if c.place != word or c.marks_names)]
        elif (
            label in self._given
            or columns[label].entity_types
            or columns[label].share_in(self._known) > 0.5
        ):
            return False
        else:
            others = [column for column in columns if column.place != label]
        return any(map(self._holds_known_labels, others))

    def _belies(self, column: Column, role: str, word: int) -> bool:
        if role == "label" or column.place in self._given or column.role == role:
            return False
        if column.role in ("sentence", "counter", "offsets"):
            if role == "feature":  # a model with no roles may have been trained on such a column
                return bool(self._model.roles)
            is_idle = role == "ignored" and sum(self._columns[0].opens) > 1
            return not is_idle and (role == "word" or column.role != "offsets")
        if role == "sentence":
            return 2 * len(column.runs) > len(column.cells) + 1
        if role == "filler":
            return column.place < word and len(column.counts) > 2
        is_text = not any(map(str.isdigit, "".join(column.cells[:1])))
        is_sure = is_text or len(column.cells) >= ENOUGH_ROWS
        return role in ("counter", "offsets") and not column.role and is_sure

    def _holds_known_labels(self, column: Column) -> bool:
        return column.share_in(self._known) > NEARLY_ALL

    def _likeliest(self, free: list[Column]) -> list[Column]:
        if known := [column for column in free if self._holds_known_labels(column)]:
            return [column for column in known if len(column.counts) > 1][-2:] or known[-1:]
        if self._reading.needs_labels or any(column.marks_names for column in free):
            return super()._likeliest(free)
        content = [column for column in free if not column.role]
        has_room = len(content) > self._model.n_columns - self._has_word
        return content[-1:] if has_room and content[-1].share_in(self._known) > 0.5 else []

    def _fitted(self, roles: Roles, label: int | None) -> Roles:
        """As many columns as the model reads."""
        wanted, found = self._model.n_columns, Layout(roles).features
        if len(found) == wanted:
            return roles
        if len(found) > wanted == 1:
            return tuple("ignored" if role == "feature" else role for role in roles)
        whole = self._others(label, leave_out=False)
        if len(Layout(whole).features) == wanted and not self._model.roles:
            return whole
        if len(found) > wanted:
            listed = Layout(roles, self._headings).describe()
            self._refuse(
                f"the file has {len(found)} columns to read ({listed}), "
                f"but the model reads {wanted}; leave the others out with --ignore-columns"
            )
        if label is not None and len(roles) == wanted and not self._reading.needs_labels:
            self._refuse(
                f"column {label + 1} holds labels, which leaves {len(found)} of the model's "
                f"{wanted} columns; if it is a feature, use --label-column none"
            )
        self._refuse_width()

    def _check(self, layout: Layout) -> None:
        """The model may have been trained on fillers, or else the file lacks a column."""
        super()._check(layout)
        wanted = self._model.n_columns
        is_built_in = any("%x[0,0,lower" in line for line in self._model.template)
        for column in map(self._columns.__getitem__, layout.features):
            if column.role and wanted > 1 and is_built_in and not self._keeps_all:
                self._warn(
                    f"{column} looks like {_CONTENTS[column.role]}, but is read as a "
                    f"{layout.roles[column.place]}, since the model takes {wanted} columns"
                )

    def _refuse_width(self) -> NoReturn:
        width, wanted = len(self._columns), self._model.n_columns
        self._refuse(
            f"the file has {width} column{'s' * (width != 1)}, but the model reads {wanted}"
            f"{' and a label' if self._reading.needs_labels else ', with or without a label'}"
        )
