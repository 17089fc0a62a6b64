"""CoNLL-U files: ten fields, or those that `# global.columns` lists.

The word gives the features, and one or more other fields the label.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ...system.errors import DataError, OptionError, warn
from ..conllu_fields import LIST_FIELDS, conllu_headings, label_fields, named_fields, pairs_in
from ..echo import LabelField, LineEcho
from ..examples import Examples, Labels
from ..headings import CONLLU_FIELDS, column_index
from ..preview import Preview, share
from ..reading import Reading
from ..sources import Lines, Table
from ..tables.file import LineFile
from ..tables.sniffer import Layout
from ..tables.syntax import Cells, Syntax
from ..tags.spelling import marks_entities, outside_label
from .conll import ConllParser

_WORD_LINE = r"[0-9]+(?:[-.][0-9]+)?(?:\t[^\t]*){9}\s*"
_NUMBERS_LINE = r"[0-9]+\t[0-9]+\t|.*\t-?[0-9]*\.[0-9]+\t"  # of a table with ten columns


def conllu_syntax(head: list[str]) -> Syntax:
    fields = conllu_headings(head)
    return Syntax(True, len(fields), headings=fields, conllu=fields[0] == "id")


class _Field(NamedTuple):
    place: int
    name: str
    key: str  # within FEATS or MISC, if any
    blank: str  # the label where it has `_` or lacks the key; empty if there is then none

    def __str__(self) -> str:
        return f"{self.name}:{self.key}" if self.key else self.name

    def label_in(self, cell: str) -> str:
        if self.key:
            return pairs_in(cell).get(self.key, self.blank).strip()
        return self.blank if cell == "_" else cell.strip()


class ConlluParser(ConllParser):
    source: Lines

    @staticmethod
    def recognises(preview: Preview, expected_input: str | None) -> bool:
        lines = preview.lines
        if share(lines, re.compile(_WORD_LINE).fullmatch) <= 0.6:
            return False
        return share(lines, re.compile(_NUMBERS_LINE).match) < 0.9

    @staticmethod
    def _find_dialect(reading: Reading, lines: Lines) -> None:
        return None

    def _open(self, source: Lines | Table) -> LineFile:
        return LineFile(self.source, conllu_syntax(self.source.head))

    def _index(self, choice: str, option: str) -> int:
        headings = self._file.syntax.headings
        return column_index(choice, len(headings), self.reading.path, headings, option)

    def _find_layout(self) -> Layout:
        reading = self.reading
        options = reading.options
        headings = self._file.syntax.headings
        if self.schema.n_columns > 1:
            cause = (
                f"the model reads {self.schema.n_columns} columns, but CoNLL-U gives only the word"
            )
            raise DataError(cause, reading.path)
        if not options.word_column and "form" not in headings:
            raise DataError("global.columns lists no FORM; name the --word-column", reading.path)

        word = self._index(options.word_column or "form", "--word-column")
        self._fields = [self._field(name, key) for name, key in self._label_fields()]
        if any(field.place == word or field.name == "id" for field in self._fields):
            raise OptionError("--label-column: a CoNLL-U label is in field 3 to 10")
        self._record_fields()

        roles = ["ignored"] * len(headings)
        roles[word] = "word"
        needed = [field for field in self._fields if not field.blank]
        if options.label_column != "none" and not any(field.key for field in needed):
            roles[self._fields[0].place] = "label"

        # Where no token has a label, the file is one to be tagged, and has no gaps.
        columns = self._file.sample.columns
        is_labelled = all(set(columns[field.place].counts) - {"_"} for field in needed)
        if needed and is_labelled and not reading.unknown_label:
            self.gap = "_"
        if not reading.model_schema and not options.label_column:
            self._offer_entities()
        return Layout(tuple(roles), headings)

    def _record_fields(self) -> None:
        """Keep the label's fields in the schema: a usual one by its number, and UPOS not at all."""
        names = [str(field) for field in self._fields]
        if len(set(names)) < len(names):
            raise OptionError("--label-column names a field twice")

        if len(names) > 1 or names[0] not in CONLLU_FIELDS[2:]:
            self.schema = replace(self.schema, conllu_label=None, label_field=",".join(names))
        else:
            number = None if names[0] == "upos" else CONLLU_FIELDS.index(names[0]) + 1
            self.schema = replace(self.schema, conllu_label=number, label_field=None)

    def _label_fields(self) -> list[tuple[str, str]]:
        choice = self.reading.options.label_column
        if choice and choice != "none":
            return named_fields(choice)

        headings = self._file.syntax.headings
        usual = label_fields(self.schema)
        missing = [name for name, _ in usual if name not in headings]
        if not missing:
            return usual
        if self.schema.label_field or self.schema.conllu_label or len(headings) > 3:
            cause = f"it has no {missing[0].upper()} field"
            remedy = f"name one of {', '.join(headings)[:200]} with --label-column"
            raise DataError(cause, self.reading.path, remedy=remedy)
        return [("-1", "")]

    def _field(self, choice: str, key: str) -> _Field:
        place = self._index(choice, "--label-column")
        name = self._file.syntax.headings[place]
        if key:
            return _Field(place, name, key, self._label_without_key(place, name, key))

        # A field of entity tags may have no other outside tag than `_`.
        tags = self._file.sample.columns[place]
        holds_entities = name not in CONLLU_FIELDS and bool(tags.entity_types)
        is_label = name in LIST_FIELDS or (holds_entities and outside_label(tags.counts) == "_")
        return _Field(place, name, key, "_" if is_label else "")

    def _label_without_key(self, place: int, name: str, key: str) -> str:
        """Return the label of a token that lacks the key, which is none if every token does."""
        reading = self.reading
        cells = self._file.syntax.split(self.source.opening, reading.path, lenient=True)
        pairs = [pairs_in(cell) for cell in set(cells.column(place))]
        values = sorted({own[key] for own in pairs if key in own})
        if values:  # many corpora mark only the entities
            return outside_label(values) or ("O" if marks_entities(values) else "_")

        if reading.needs_labels or not reading.model_schema:
            keys = ", ".join(sorted({key for own in pairs for key in own}))[:200] or "none"
            cause = f"no {key}= is in the {name.upper()} field, whose keys are: {keys}"
            raise DataError(cause, reading.path)
        return ""

    def _offer_entities(self) -> None:
        headings = self._file.syntax.headings
        choices = []
        if headings != CONLLU_FIELDS:
            choices += [headings[c.place] for c in self._file.sample.columns if c.marks_names]
        if headings[-1] == "misc":
            tagged = (line for line in self.source.head if "=B-" in line)
            found = (re.search(r"[\t|]([^\t|=]+)=B-[^\t]*$", line) for line in tagged)
            choices += sorted({f"misc:{key[1]}" for key in found if key})

        label = self._fields[0].name
        if choices and choices[0] != label:
            remedy = f"for its entity tags, use --label-column {choices[0]}"
            warn(f"the label is {label.upper()}; {remedy}", self.reading.path)

    def describe(self) -> str:
        word = self._file.syntax.headings[self._layout.features[0]].upper()
        if self._layout.label is None:
            return f"{word} word"
        label = ",".join(str(field._replace(name=field.name.upper())) for field in self._fields)
        return f"{word} word, {label} label"

    def may_be_title(self, line: str) -> bool:
        return "\t" not in line

    def check_labels(self, n_labels: int, line: int) -> None:
        """Accept any number, since the fields cannot be swapped."""

    def parse(self, most_bytes: int | None) -> Iterator[Examples]:
        fields = tuple(LabelField(field.place, field.name, field.key) for field in self._fields)
        for examples in super().parse(most_bytes):
            assert isinstance(examples.echo, LineEcho)
            examples.echo = examples.echo._replace(label_fields=fields)
            yield examples

    def _tags_in(self, cells: Cells, place: int) -> Labels:
        """Spell several fields with tabs between them."""
        if len(self._fields) == 1:
            return cells.labels(place)
        columns = (cells.column(field.place) for field in self._fields)
        return Labels.of(map("\t".join, zip(*columns, strict=True)))

    def canonical_label(self, spelling: str) -> str:
        """Make one label of several fields, with spaces between them."""
        cells = spelling.split("\t")
        labels = [field.label_in(cell) for field, cell in zip(self._fields, cells, strict=True)]
        if any(" " in label for label in labels[:-1]):
            raise ValueError("of the fields that make one label, only the last may hold a space")

        if all(labels):
            return " ".join(labels)
        if "_" in cells:
            return self.reading.unknown_label or self.gap or ""
        return ""
