"""CoNLL-U files: ten fields, or those that `# global.columns` lists. The word gives the features,
and one or more other fields the label."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._native.names import Names
from ...system.errors import DataError, OptionError, warn
from .. import limits
from ..blocks import Block
from ..dataset import Ids
from ..echo import LabelField, LineEcho
from ..reading import share
from ..schema import Schema
from ..tables.headings import CONLLU_FIELDS, column_index
from ..tables.sniffer import Layout
from ..tables.syntax import Cells, Syntax
from ..tags.spelling import marks_entities, outside_label
from .conll import ConllParser

_OPTIONAL_FIELDS = ("feats", "misc")  # lists of KEY=VALUE, in which `_` is the empty list
_WORD_LINE = r"[0-9]+(?:[-.][0-9]+)?(?:\t[^\t]*){9}\s*"


def declared_fields(head: list[str]) -> tuple[str, ...]:
    for line in head[:20]:
        if found := re.fullmatch(r"#\s*global\.columns\s*=\s*(\S.*)", line):
            return tuple(found[1].lower().split()[: limits.COLUMNS])
    return ()


def conllu_syntax(head: list[str]) -> Syntax:
    fields = declared_fields(head) or CONLLU_FIELDS
    return Syntax(True, len(fields), headings=fields, conllu=fields[0] == "id")


def pairs_in(cell: str) -> dict[str, str]:
    return {key: value for key, _, value in (x.partition("=") for x in cell.split("|")) if value}


def _named_fields(choice: str) -> list[tuple[str, str]]:
    """Each field's name, and the key within it if any."""
    parts = [part.strip() for part in choice.split(",")]
    splits = (part.partition(":") for part in parts)
    return [
        (name.lower(), key) if name.lower() in _OPTIONAL_FIELDS else (name + colon + key, "")
        for name, colon, key in splits
    ]


def label_fields(schema: Schema) -> list[tuple[str, str]]:
    return _named_fields(schema.label_field or CONLLU_FIELDS[(schema.conllu_label or 4) - 1])


def with_label(cell: str, name: str, key: str, label: str) -> str:
    """A field's new text. Its other keys stay, and FEATS keeps them in order."""
    if not key:
        return label
    items = [x for x in cell.strip().split("|") if x not in ("", "_")]
    at = next((n for n, x in enumerate(items) if x.partition("=")[0] == key), len(items))
    items[at : at + 1] = [f"{key}={label}"] * (label != "_" or f"{key}=_" in items)
    return "|".join(sorted(items, key=str.lower) if name == "feats" else items) or "_"


class _Field(NamedTuple):
    place: int
    name: str
    key: str  # within FEATS or MISC, if any
    blank: str  # the label where it has `_` or lacks the key; empty if there is then none

    def __str__(self) -> str:
        return ":".join(filter(None, [self.name, self.key]))

    def label_in(self, cell: str) -> str:
        if self.key:
            return pairs_in(cell).get(self.key, self.blank).strip()
        return self.blank if cell == "_" else cell.strip()


class ConlluParser(ConllParser):
    @staticmethod
    def recognises(lines: list[str], expected_input: str | None) -> bool:
        return (
            share(lines, lambda line: re.fullmatch(_WORD_LINE, line)) > 0.6
            and share(
                lines, lambda line: re.match(r"[0-9]+\t[0-9]+\t|.*\t-?[0-9]*\.[0-9]+\t", line)
            )
            < 0.9
        )

    def _find_syntax(self) -> Syntax:
        return conllu_syntax(self.reading.head)

    def _index(self, choice: str, option: str) -> int:
        fields = self._file.syntax.headings
        return column_index(choice, len(fields), self.reading.path, fields, option)

    def _find_layout(self) -> Layout:
        options, fields, path = self.reading.options, self._file.syntax.headings, self.reading.path
        if self.schema.n_columns > 1:
            raise DataError(
                f"the model reads {self.schema.n_columns} columns, but CoNLL-U gives only the word",
                path,
            )
        if not options.word_column and "form" not in fields:
            raise DataError("global.columns lists no FORM; name the --word-column", path)
        word = self._index(options.word_column or "form", "--word-column")
        self._fields = [self._field(name, key) for name, key in self._label_fields()]
        first, names = self._fields[0], [str(field) for field in self._fields]
        if any(field.place == word or field.name == "id" for field in self._fields):
            raise OptionError("--label-column: a CoNLL-U label is in field 3 to 10")
        if len(set(names)) < len(names):
            raise OptionError("--label-column names a field twice")
        is_usual = names == [first.name] and first.name in CONLLU_FIELDS[2:]
        number = CONLLU_FIELDS.index(first.name) + 1 if is_usual and first.name != "upos" else None
        label_field = None if is_usual else ",".join(names)
        self.schema = replace(self.schema, conllu_label=number, label_field=label_field)
        roles = ["ignored"] * len(fields)
        roles[word] = "word"
        needed = [field for field in self._fields if not field.blank]
        if options.label_column != "none" and not any(field.key for field in needed):
            roles[first.place] = "label"
        # Where no token has a label, the file is one to be tagged.
        if needed and all(set(self._file.sample.columns[x.place].counts) - {"_"} for x in needed):
            self.gap = None if self.reading.unknown_label else "_"
        if not self.reading.model_schema and not options.label_column:
            self._offer_entities()
        return Layout(tuple(roles), fields)

    def _label_fields(self) -> list[tuple[str, str]]:
        fields, choice = self._file.syntax.headings, self.reading.options.label_column
        if choice and choice != "none":
            return _named_fields(choice)
        if not (missing := [name for name, _ in label_fields(self.schema) if name not in fields]):
            return label_fields(self.schema)
        if self.schema.label_field or self.schema.conllu_label or len(fields) > 3:
            remedy = f"name one of {', '.join(fields)[:200]} with --label-column"
            raise DataError(
                f"it has no {missing[0].upper()} field", self.reading.path, remedy=remedy
            )
        return [("-1", "")]

    def _field(self, choice: str, key: str) -> _Field:
        place, reading = self._index(choice, "--label-column"), self.reading
        name, tags = self._file.syntax.headings[place], self._file.sample.columns[place]
        if not key:  # a field of entity tags may have no other outside tag
            is_outside = (
                name not in CONLLU_FIELDS
                and tags.entity_types
                and outside_label(tags.counts) == "_"
            )
            return _Field(place, name, key, "_" if is_outside or name in _OPTIONAL_FIELDS else "")
        cells = set(self._file.syntax.split(reading.opening, "", True).column(place))
        pairs = [pairs_in(cell) for cell in cells]
        values = sorted({each[key] for each in pairs if key in each})
        if not values and (reading.needs_labels or not reading.model_schema):
            keys = ", ".join(sorted({key for each in pairs for key in each}))[:200] or "none"
            cause = f"no {key}= is in the {name.upper()} field, whose keys are: {keys}"
            raise DataError(cause, reading.path)
        # Many corpora mark only the entities.
        blank = outside_label(values) or ("O" if marks_entities(values) else "_")
        return _Field(place, name, key, blank * bool(values))

    def _offer_entities(self) -> None:
        fields, choices = self._file.syntax.headings, []
        if fields != CONLLU_FIELDS:
            choices = [fields[c.place] for c in self._file.sample.columns if c.marks_names]
        tagged = r"[\t|]([^\t|=]+)=B-[^\t]*$"
        if fields[-1] == "misc" and any("=B-" in line for line in self.reading.head):
            keys = {found[1] for x in self.reading.head if (found := re.search(tagged, x))}
            choices += [f"misc:{key}" for key in sorted(keys)]
        if choices and choices[0] != self._fields[0].name:
            warn(
                f"the label is {self._fields[0].name.upper()}; for its entity tags, "
                f"use --label-column {choices[0]}",
                self.reading.path,
            )

    def describe(self) -> str:
        word = self._file.syntax.headings[self._features[0]].upper()
        label = ",".join(str(x._replace(name=x.name.upper())) for x in self._fields)
        return f"{word} word" + f", {label} label" * (self._label is not None)

    def may_be_title(self, line: str) -> bool:
        return "\t" not in line

    def check_labels(self, n_labels: int, line: int) -> None:
        """Its fields cannot be swapped."""

    def _labels_in(self, cells: Cells, names: Names) -> Ids:
        """Several fields are spelt with tabs between them."""
        if len(self._fields) == 1:
            return super()._labels_in(cells, names)
        spellings = zip(*(cells.column(field.place) for field in self._fields), strict=True)
        return np.array([names.add("\t".join(each)) for each in spellings], np.int32)

    def canonical_label(self, spelling: str) -> str:
        """Several fields make one label, with spaces between them."""
        cells = spelling.split("\t")
        labels = [field.label_in(cell) for field, cell in zip(self._fields, cells, strict=True)]
        if any(" " in label for label in labels[:-1]):
            raise ValueError("of the fields that make one label, only the last may hold a space")
        if all(labels):
            return " ".join(labels)
        return (self.reading.unknown_label or self.gap or "") if "_" in cells else ""

    def _echo(self, block: Block, cells: Cells) -> LineEcho:
        fields = tuple(LabelField(x.place, x.name, x.key) for x in self._fields)
        return LineEcho(block, "\t", self._file.syntax.n_columns, cells.markers, fields)
