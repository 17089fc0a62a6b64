"""Finds the columns that a model reads, in a file that may be laid out another way."""

from typing import NoReturn

from .column_names import keeps_every_column, plain_heading
from .column_roles import RoleFinder, Roles, describe, feature_columns, label_of, plain_roles
from .column_sample import Column
from .parser import Reading

_CONTENTS = {"counter": "a counter", "sentence": "ids", "offsets": "offsets", "filler": "a filler"}


class RoleMatcher(RoleFinder):
    """The layout that the model was trained on comes first, and then the file's own."""

    def __init__(self, reading: Reading, columns: list[Column], line: int) -> None:
        super().__init__(reading, columns, line)
        assert reading.model_schema is not None
        self._model, self._known = reading.model_schema, set(reading.model_labels)

    def roles(self) -> Roles:
        if self._model.more_columns and "word" not in self._given.values():
            return self._leading()
        recorded = self._recorded()
        if not self._is_allowed(recorded) or self._is_belied(recorded):
            return super().roles()
        if self._reading.needs_labels:
            self._warn_of_leaks(recorded)
        return self._doubted(recorded)

    def _leading(self) -> Roles:
        """CRF++ and Wapiti record only how many of the first columns their template reads."""
        free = [column for column in self._columns if column.place not in self._given]
        roles, needed = dict(self._given), self._reading.needs_labels
        has_room = not self._options.label_column and len(free) > self._model.n_columns
        if has_room and (needed or free[-1].share_in(self._known) > 0.5):
            roles[free.pop().place] = "label"
        if len(free) < self._model.n_columns or (needed and "label" not in roles.values()):
            self._refuse_width()
        roles |= {column.place: "feature" for column in free[: self._model.n_columns]}
        roles[free[0].place] = "word"
        return tuple(roles.get(c, "ignored") for c in range(len(self._columns)))

    def _recorded(self) -> Roles:
        """The model's roles: by heading if both files have headers, and otherwise by place."""
        model, width = self._model, len(self._columns)
        label = (model.label_column or model.n_columns + 1) - 1
        roles = model.roles or plain_roles(model.n_columns + 1, label)
        if self._headings and model.headings:
            known, own = (list(map(plain_heading, x)) for x in (model.headings, self._headings))
            role_of = dict(zip(known, roles, strict=True))
            named = tuple(role_of.get(own[c.place], c.role or "ignored") for c in self._columns)
            wanted = [known[c] for c in feature_columns(roles)]
            found = [own[c] for c in feature_columns(named)]
            if found != wanted and sorted(found) == sorted(wanted):
                self._refuse(f"the model reads these columns in the order {', '.join(wanted)}")
            is_distinct = len(set(own)) == len(own)
            if found == wanted and is_distinct and ("label" in named or width < len(roles)):
                return named
        return tuple(role for role in roles if role != "label" or width != len(roles) - 1)

    def _is_allowed(self, roles: Roles) -> bool:
        """By the file's width, the options and the command."""
        if len(roles) != len(self._columns):
            return False
        if any(roles[place] != role for place, role in self._given.items()):
            return False
        if "label" in roles:
            return self._options.label_column != "none"
        return not self._reading.needs_labels

    def _is_belied(self, roles: Roles) -> bool:
        """Whether the cells plainly say otherwise."""
        columns, word, label = self._columns, roles.index("word"), label_of(roles)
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
        return (
            role in ("counter", "offsets")
            and not column.role
            and (is_text or len(column.cells) > 9)
        )

    def _holds_known_labels(self, column: Column) -> bool:
        return column.share_in(self._known) > 0.9

    def _label_among(self, free: list[Column]) -> Column | None:
        if known := [column for column in free if self._holds_known_labels(column)]:
            varied = [column for column in known if len(column.counts) > 1] or known[-1:]
            if len(varied) > 1:
                self._ask(*varied[-2:])
            return varied[0]
        if self._reading.needs_labels or any(column.marks_names for column in free):
            return self._likeliest_label(free)
        content = [column for column in free if not column.role]
        has_room = len(content) > self._model.n_columns - ("word" in self._given.values())
        return content[-1] if has_room and content[-1].share_in(self._known) > 0.5 else None

    def _fitted(self, roles: Roles, label: int | None) -> Roles:
        """As many columns as the model reads."""
        wanted, found = self._model.n_columns, feature_columns(roles)
        if len(found) == wanted:
            return roles
        if len(found) > wanted == 1:
            return tuple("ignored" if role == "feature" else role for role in roles)
        whole = self._around(label, leave_out=False)
        if len(feature_columns(whole)) == wanted and not self._model.roles:
            return self._doubted(whole)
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
        self._refuse_width()

    def _doubted(self, roles: Roles) -> Roles:
        """The model may have been trained on fillers, or else the file lacks a column."""
        wanted = self._model.n_columns
        has_own_template = not any("%x[0,0,lower" in line for line in self._model.template)
        if wanted > 1 and not (has_own_template or keeps_every_column(self._options)):
            self.notices += [
                f"{column} looks like {_CONTENTS[column.role]}, but is read as a "
                f"{roles[column.place]}, since the model takes {wanted} columns"
                for column in map(self._columns.__getitem__, feature_columns(roles))
                if column.role
            ]
        return roles

    def _refuse_width(self) -> NoReturn:
        width, wanted = len(self._columns), self._model.n_columns
        self._refuse(
            f"the file has {width} column{'s' * (width != 1)}, but the model reads {wanted}"
            f"{' and a label' if self._reading.needs_labels else ', with or without a label'}"
        )
