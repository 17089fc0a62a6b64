"""Tables of numbers: an example a row, and its class in one column.

length,width,species
5.1,3.5,setosa
"""

import re
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from ..._native import prediction_text
from ..._native.columns import number_cells
from ...system.errors import DataError, OptionError, warn
from ..blocks import Block
from ..dataset import Reals, offsets_of
from ..records import find_dialect
from ..schema import Schema
from ..structures import CHAIN, MULTICLASS
from .column_file import ColumnFile
from .column_layout import find_layout
from .column_lines import Cells
from .column_names import LABEL_HEADINGS, NUMBER, is_number, named_headings, plain_heading
from .column_roles import Roles, describe, given_roles, label_of
from .column_sample import Column
from .parser import Parser, Predictions, Reading, Rows, Sparse, share
from .svmlight import class_number

_NUMBERS = re.compile(r"[0-9]\"?[\t,;| ]+\"?[-+.]?[0-9]")
_CLASS_HEADINGS = rf"{LABEL_HEADINGS}|y|outcome|species"
_ID_HEADINGS = r"|id|index|row|unnamed: 0|[a-z]+[_ ]id"
_MOST_CLASSES = 100  # in a column that is taken for the label unasked


def _rows(lines: list[str]) -> list[list[str]]:
    if dialect := find_dialect(lines):
        return [cells for _, cells in dialect.sample(lines) if len(cells) == dialect.width]
    return [cells for line in lines if len(cells := line.split()) == len(lines[-1].split())]


def _is_numeric(column: Column) -> bool:
    return column.share_in({value for value in column.counts if is_number(value)}) > 0.8


def _as_class(spelling: str) -> str:
    return class_number(re.sub(",0+$", "", spelling)) or spelling


class TableParser(Parser):
    INPUT = "indices"

    @classmethod
    def recognises_head(cls, head: list[str], lines: list[str], expected_input: str | None) -> bool:
        if expected_input not in (None, "indices") or share(lines[:30], _NUMBERS.search) < 0.6:
            return False
        rows = _rows(lines[:100])
        columns = list(zip(*rows[len(rows) > 1 :], strict=True))
        numeric = [c for c in columns if share(list(c), lambda x: is_number(x.strip())) > 0.8]
        words = [c for c in columns if c not in numeric and any(c)]
        if len(numeric) < 2 or len(words) > 1 + (len(numeric) > 3):
            return False
        n_reals = sum(not all(x.strip(" +-").isdecimal() for x in c) for c in numeric)
        if expected_input == "indices":
            return True
        if len(words) == 2:  # names and classes, or words and their tags
            return n_reals > 3 and len(set(words[0])) == len(words[0])
        # Whole numbers in sentences may be the ids of words.
        has_breaks = sum(not line.strip() for line in "\n".join(head).strip().split("\n")) > 1
        is_varied = bool(words) and len(set(words[0])) > max(5, len(words[0]) / 3)
        return not is_varied and (n_reals > 0 or (len(columns) > 2 and not has_breaks))

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        head, model, options = reading.head, reading.model_schema, reading.options
        if options.word_column:
            raise OptionError("--word-column is for tokens; for those use --format conll")
        dialect = find_dialect(["" if line.startswith("# ") else line for line in head[:200]])
        named = named_headings(options)
        layout = find_layout(head, reading.path, reading.first_line, dialect=dialect, named=named)
        self._file = ColumnFile(reading.path, layout, reading.opening, n_sampled=200)
        self.title_lines = layout.title_lines
        self._columns, self._line = self._file.sample
        self.roles = self._find_roles()
        self._features = [c for c, role in enumerate(self.roles) if role == "feature"]
        if not self._features:
            raise DataError("no column is left for the features", reading.path, self._line)
        self._comma = self._has_decimal_commas()
        in_sequences = "sentence" in self.roles
        structure = reading.structure(
            model.structure if model else CHAIN if in_sequences else MULTICLASS
        )
        self._file.end_sentences_by(self.roles, False)
        kept = model if model and "label" not in self.roles else None
        self.schema = Schema(
            "indices",
            structure,
            roles=kept.roles if kept else self.roles,
            headings=kept.headings if kept else layout.headings,
        )
        is_open = not structure.is_sequence and not options.structure and not model
        if is_open and sum(self._columns[0].opens) > 2:
            warn(
                "blank lines are ignored; if they end sequences, use --structure chain",
                reading.path,
            )

    def _find_roles(self) -> Roles:
        reading, columns, headings = self.reading, self._columns, self._file.layout.headings
        given = given_roles(reading, len(columns), headings)
        if (roles := self._recorded()) and all(roles[c] == role for c, role in given.items()):
            if reading.options.label_column == "none":
                return tuple("ignored" if role == "label" else role for role in roles)
            return roles
        found = dict(given)
        if "none" not in (reading.options.ignore_columns or "").split(","):
            blank = [c for c in columns if c.role == "filler" and not _is_numeric(c)]
            blank = [
                c
                for c in blank
                if not c.is_headed(_CLASS_HEADINGS) and (headings or not any(c.cells))
            ]
            found = {column.place: "filler" for column in blank} | found
            first = columns[0]
            is_unique = len(first.counts) == len(first.cells) > 4
            if (is_unique and (first.role == "counter" or not _is_numeric(first))) or (
                headings and first.is_headed(_ID_HEADINGS) and len(first.counts) == len(first.cells)
            ):
                found.setdefault(0, "counter")
        free = [column for column in columns if column.place not in found]
        if not reading.options.label_column and (label := self._likeliest_label(free)):
            found[label.place] = "label"
        roles = tuple(found.get(c, "feature") for c in range(len(columns)))
        if any(
            c not in given and (role, c) != ("label", len(roles) - 1) for c, role in found.items()
        ):
            listed = ", ".join(f"{c + 1} {role}" for c, role in sorted(found.items()))
            warn(
                f"its columns are read as {listed}, and the rest as features; "
                "--label-column and --ignore-columns change that",
                reading.path,
            )
        model = reading.model_schema
        if model and model.roles and roles.count("feature") != model.roles.count("feature"):
            raise DataError(
                f"the table has {roles.count('feature')} features, but the model reads "
                f"{model.roles.count('feature')}; see --ignore-columns and --label-column",
                reading.path,
                self._line,
            )
        return roles

    def _recorded(self) -> Roles | None:
        model, headings = self.reading.model_schema, self._file.layout.headings
        if not model or not model.roles:
            return None
        roles = model.roles
        if headings and model.headings:
            own, known = ([plain_heading(x) for x in each] for each in (headings, model.headings))
            wanted = [name for name, role in zip(known, roles, strict=True) if role == "feature"]
            if (found := [name for name in own if name in wanted]) == wanted:
                roles = tuple(roles[known.index(x)] if x in known else "ignored" for x in own)
                return roles if "label" in roles or len(own) < len(known) else None
            if found:
                raise DataError(
                    f"the model reads the columns {', '.join(wanted)[:200]}, in that order",
                    self.reading.path,
                    self._line - 1,
                )
        if len(self._columns) == len(roles) - 1 and not self.reading.needs_labels:
            roles = tuple(role for role in roles if role != "label")
        return roles if len(roles) == len(self._columns) else None

    def _likeliest_label(self, free: list[Column]) -> Column | None:
        reading = self.reading

        def holds_classes(column: Column) -> bool:
            try:
                classes = {_as_class(value) for value in column.counts}
            except ValueError:
                return False
            if reading.model_labels and not reading.needs_labels:
                return not classes.isdisjoint(reading.model_labels) and (
                    len(classes - set(reading.model_labels)) <= len(classes) / 2
                )
            return 1 < len(classes) <= min(_MOST_CLASSES, max(3, len(column.cells) / 2))

        headed = [c for c in free if c.heading and c.is_headed(_CLASS_HEADINGS)]
        ends = [c for c in free if c in (free[0], free[-1]) and holds_classes(c)]
        found = headed or [c for c in free if not _is_numeric(c)] or ends
        if len(found) > 1:
            raise DataError(
                f"both {found[0]} and {found[-1]} may hold the class; say which with "
                "--label-column, and leave out any other text with --ignore-columns",
                reading.path,
                self._line,
            )
        if not found and reading.needs_labels and free:
            return free[-1]
        return found[0] if found else None

    def _has_decimal_commas(self) -> bool:
        """1,234 alone could be either number."""
        values = {value for c in self._features for value in self._columns[c].counts}
        commas = sorted(value for value in values if "," in value and re.fullmatch(NUMBER, value))
        if commas and all(re.fullmatch("[-+]?[1-9][0-9]{0,2},[0-9]{3}", x) for x in commas):
            raise DataError(
                f"the comma in {commas[0]!r} may mark decimals or thousands; "
                "write the numbers with a decimal point and no grouping",
                self.reading.path,
                self._line,
            )
        return bool(commas) and not any("." in value for value in values)

    def describe(self) -> str:
        if len(self.roles) <= 12:
            return describe(self.roles, self._file.layout.headings)
        others = [f"{c + 1} {role}" for c, role in enumerate(self.roles) if role != "feature"]
        return ", ".join([*others, f"{len(self._features)} features"])

    def canonical_label(self, spelling: str) -> str:
        return _as_class(spelling.strip())

    def may_be_title(self, line: str) -> bool:
        return not _NUMBERS.search(line)

    def _numbers(self, cells: Cells) -> Reals:
        text = cells.text.translate(bytes.maketrans(b",.", b".,")) if self._comma else cells.text
        text = text.replace("\N{MINUS SIGN}".encode(), b"  -")  # as many bytes
        spans = cells.spans[:, self._features].reshape(-1, 2).tolist()
        values = np.full(len(spans), np.nan)
        found: list[float] = []
        with suppress(ValueError):
            found.extend(float(text[start:end]) for start, end in spans)
        values[: len(found)] = found
        if not (usable := np.abs(values) <= 1e38).all():
            row, column = divmod(int(usable.argmin()), len(self._features))
            cell = cells.text[slice(*spans[usable.argmin()])].decode()[:60]
            raise DataError(
                f"{cell!r} in column {self._features[column] + 1} is not a number; "
                "mend it, or leave the column out with --ignore-columns",
                self.reading.path,
                int(cells.lines[row]),
            )
        return values.reshape(-1, len(self._features))

    def parse(self, blocks: Iterator[Block]) -> Iterator[Rows]:
        features, label = self.reading.features, label_of(self.roles)
        number = features.add if self.reading.grow else features.get
        ids = np.array([number(str(n + 1)) for n in range(len(self._features))], np.int32)
        for _, cells in self._file.parts(blocks, self.schema.structure.is_sequence):
            table = self._numbers(cells)
            filled = table != 0
            sparse = Sparse(offsets_of(filled.sum(1)), ids[filled.nonzero()[1]], table[filled])
            rows = Rows(sparse, cells.opens, cells.lines)
            if label is not None:
                rows.labels = number_cells(cells.text, cells.spans[:, label], rows.label_names)
            yield rows

    def write(self, rows: Rows, predictions: Predictions) -> bytes:
        """A class may hold spaces, so tabs separate."""
        return prediction_text.own_lines(*predictions, None, ord("\t"))
