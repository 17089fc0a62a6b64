"""CoNLL-U files: ten fields, or those that `# global.columns` lists. The word gives the features,
and one other field the label."""

import re
from dataclasses import replace

import numpy as np

from ..._native.names import Names
from ...system.errors import DataError, OptionError, warn
from .. import limits
from ..reading import share
from ..tables.headings import CONLLU_FIELDS, column_index
from ..tables.sniffer import Layout
from ..tables.syntax import Syntax
from ..tags.spelling import marks_entities, outside_label
from .conll import ConllParser
from .parser import Rows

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
        self._field, self._key = self._label_field()
        if self._field == word or fields[self._field] == "id":
            raise OptionError("--label-column: a CoNLL-U label is in field 3 to 10")
        name = fields[self._field]
        is_usual = name in CONLLU_FIELDS[2:] and not self._key
        self.schema = replace(
            self.schema,
            conllu_label=CONLLU_FIELDS.index(name) + 1 if is_usual and name != "upos" else None,
            label_field=None if is_usual else ":".join(filter(None, [name, self._key])),
        )
        roles = ["ignored"] * len(fields)
        roles[word] = "word"
        if options.label_column != "none" and (not self._key or self._has_key()):
            roles[self._field] = "label"
        if name not in CONLLU_FIELDS:  # a field of entity tags may have no other outside tag
            tags = self._file.sample.columns[self._field]
            self._blank_label = "_" * bool(tags.entity_types and outside_label(tags.counts) == "_")
        if not self.reading.model_schema and not options.label_column:
            self._offer_entities()
        return Layout(tuple(roles), fields)

    def _label_field(self) -> tuple[int, str]:
        """Its place, and the key within it if any."""
        fields, choice = self._file.syntax.headings, self.reading.options.label_column
        if choice in (None, "none"):
            choice = self.schema.label_field or CONLLU_FIELDS[(self.schema.conllu_label or 4) - 1]
            if choice not in fields and choice.partition(":")[0] not in fields:
                if self.schema.label_field or self.schema.conllu_label or len(fields) > 3:
                    raise DataError(
                        f"it has no {choice.upper()} field; name one of {', '.join(fields)[:200]} "
                        "with --label-column",
                        self.reading.path,
                    )
                choice = "-1"
        name, _, key = str(choice).partition(":")
        if name.lower() in _OPTIONAL_FIELDS and key:
            return self._index(name, "--label-column"), key
        return self._index(str(choice), "--label-column"), ""

    def _values_by_key(self, place: int) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for cell in set(self._file.syntax.split(self.reading.opening, "", True).column(place)):
            for key, value in pairs_in(cell).items():
                found.setdefault(key, set()).add(value)
        return found

    def _has_key(self) -> bool:
        found = self._values_by_key(self._field)
        values = sorted(found.get(self._key, ()))
        # Many corpora mark only the entities.
        self._blank_label = outside_label(values) or ("O" if marks_entities(values) else "_")
        if not values and (self.reading.needs_labels or not self.reading.model_schema):
            raise DataError(
                f"no {self._key}= is in the {self._file.syntax.headings[self._field].upper()} "
                f"field, whose keys are: {', '.join(sorted(found))[:200] or 'none'}",
                self.reading.path,
            )
        return bool(values)

    def _offer_entities(self) -> None:
        fields, choices = self._file.syntax.headings, []
        if fields != CONLLU_FIELDS:
            choices = [fields[c.place] for c in self._file.sample.columns if c.marks_names]
        tagged = r"[\t|]([^\t|=]+)=B-[^\t]*$"
        if fields[-1] == "misc" and any("=B-" in line for line in self.reading.head):
            keys = {found[1] for x in self.reading.head if (found := re.search(tagged, x))}
            choices += [f"misc:{key}" for key in sorted(keys)]
        if choices and choices[0] != fields[self._field]:
            warn(
                f"the label is {fields[self._field].upper()}; for its entity tags, "
                f"use --label-column {choices[0]}",
                self.reading.path,
            )

    def describe(self) -> str:
        fields = [field.upper() for field in self._file.syntax.headings]
        label = "".join([fields[self._field], *([":", self._key] if self._key else [])])
        return f"{fields[self._features[0]]} word" + f", {label} label" * (self._label is not None)

    def may_be_title(self, line: str) -> bool:
        return "\t" not in line

    def check_labels(self, n_labels: int, line: int) -> None:
        """Its fields cannot be swapped."""

    def canonical_label(self, spelling: str) -> str:
        """CoNLL-U's `_` means no label, except in FEATS and MISC, where it is a value."""
        if self._key:
            return pairs_in(spelling).get(self._key, self._blank_label).strip()
        if spelling == "_" and self._file.syntax.headings[self._field] not in _OPTIONAL_FIELDS:
            return self._blank_label
        return spelling.strip()

    def _fillings(self, rows: Rows, names: Names, best: np.ndarray) -> tuple[Names, np.ndarray]:
        """The field's other keys stay."""
        if not self._key:
            return names, best
        assert rows.echo is not None
        lines, cells = rows.echo.block.lines(), Names()
        places = (rows.lines - rows.echo.block.first_line).tolist()

        def filled(place: int, label: int) -> int:
            cell = lines[place].split("\t")[self._field : self._field + 1]
            items = [x for x in "".join(cell).strip().split("|") if x not in ("", "_")]
            own = [x.partition("=")[0] == self._key for x in items]
            at = own.index(True) if any(own) else len(items)
            items[at : at + 1] = [f"{self._key}={names[label]}"]
            return cells.add("|".join(items))

        ids = list(map(filled, places, best[:, 0].tolist()))
        return cells, np.array(ids, np.int32).reshape(-1, 1)
