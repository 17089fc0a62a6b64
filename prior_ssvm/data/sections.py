"""The container of every model file: a version line, named sections and a closing line."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple, NoReturn, TypeVar

import numpy as np

from .._native import weight_text
from .._native.names import NameList, Names
from .._native.text import survey
from ..system.errors import DataError
from ..system.resources import ordered_map
from .blocks import Block, located
from .dataset import Ids, Offsets, Reals, is_ordered

FORMAT_NAME = "prior_ssvm model"
FORMAT_VERSION = 1
CLOSING_LINE = b"[end]\n"
_WEIGHTS_PER_PIECE = 1 << 15
Value = TypeVar("Value")


def version_line() -> bytes:
    return f"{FORMAT_NAME} {FORMAT_VERSION}\n".encode()


def list_section(name: str, items: Iterable[str]) -> bytes:
    return "".join([f"[{name}]\n", *(f"{weight_text.escape(item)}\n" for item in items)]).encode()


def settings_section(name: str, settings: Mapping[str, object]) -> bytes:
    """Return a section of settings, less those that are None."""
    lines = (
        f"{key}\t{weight_text.escape(str(value))}\n"
        for key, value in settings.items()
        if value is not None
    )
    return "".join([f"[{name}]\n", *lines]).encode()


def column_section(name: str, column: str, numbers: Mapping[str, float]) -> bytes:
    """Return a matrix of one column, with a row for each name."""
    values = np.array(list(numbers.values()), float)
    starts = np.arange(len(values) + 1)
    indices = np.zeros(len(values), np.int32)
    return b"".join(matrix_section(name, Names(numbers), Names([column]), starts, indices, values))


def matrix_section(
    name: str,
    rows: Names,
    columns: Names,
    starts: Offsets,
    indices: Ids,
    values: Reals,
    threads: int = 1,
) -> Iterator[bytes]:
    yield f"[{name}]\n".encode()
    cuts = np.searchsorted(starts, np.arange(0, starts[-1], _WEIGHTS_PER_PIECE)).tolist()
    spans = zip(cuts, [*cuts[1:], len(starts) - 1], strict=False)
    yield from ordered_map(
        lambda span: weight_text.write(rows, columns, starts, indices, values, *span),
        spans,
        threads,
    )


def _unescaped(text: str, path: str, line: int) -> str:
    if "\\" not in text:
        return text
    with located(path, line):
        return weight_text.unescape(text)


class Entries(NamedTuple):
    rows: Ids
    columns: Ids
    values: Reals


class _Parsed(NamedTuple):
    """One block of a matrix's lines, whose rows and columns are numbered by its own names."""

    column_names: Names
    row_names: NameList
    rows: Ids
    columns: Ids
    values: Reals
    lines: Ids


class Settings:
    """The `key TAB value` lines of a section. Each must be taken, or finish() objects."""

    def __init__(self, path: str, name: str, lines: list[tuple[int, str]]) -> None:
        self._path = path
        self._name = name
        self._entries: dict[str, tuple[int, str]] = {}
        for number, line in lines:
            words = line.split(None, 1)
            if len(words) < 2 or words[0] in self._entries:
                cause = f"expected a new key and its value, found {line[:60]!r}"
                raise DataError(cause, path, number)
            key, value = words
            self._entries[key] = number, _unescaped(value.rstrip(" \t"), path, number)

    def optional(self, key: str, convert: Callable[[str], Value]) -> Value | None:
        if key not in self._entries:
            return None
        number, text = self._entries.pop(key)
        try:
            return convert(text)
        except ValueError:
            raise DataError(f"{text[:60]!r} is not a valid {key}", self._path, number) from None

    def required(self, key: str, convert: Callable[[str], Value]) -> Value:
        value = self.optional(key, convert)
        if value is None:
            raise DataError(f"[{self._name}] lacks its {key}", self._path)
        return value

    def rest(self) -> dict[str, str]:
        return {key: text for key, (_, text) in self._entries.items()}

    def finish(self) -> None:
        for key, (number, _) in self._entries.items():
            cause = f"unknown setting {key!r}; a newer release may know it"
            raise DataError(cause, self._path, number)


def one_of(*choices: str) -> Callable[[str], str]:
    """Return a converter that raises ValueError for any other text."""
    return lambda text: choices[choices.index(text)]


def number_within(
    convert: Callable[[str], Value], low: float, high: float
) -> Callable[[str], Value]:
    def checked(text: str) -> Value:
        if not low <= float(text) <= high:
            raise ValueError(text)
        return convert(text)

    return checked


def _check_version(first: Block, path: str) -> None:
    line = first.text[:200].partition(b"\n")[0].decode(errors="replace").strip()
    version = line.removeprefix(FORMAT_NAME).strip()
    if not re.fullmatch("[1-9][0-9]{0,8}", version):
        raise DataError(f"expected a format version, found {line!r}", path, 1)
    if int(version) > FORMAT_VERSION:
        cause = f"the model has format version {version}, and this release reads up to "
        raise DataError(f"{cause}{FORMAT_VERSION}; upgrade prior_ssvm", path, 1)


class Sections:
    """A model file, split up. Each section must be taken, or finish() objects."""

    def __init__(self, path: str, first: Block, rest: Iterable[Block], threads: int) -> None:
        _check_version(first, path)
        self.path = path
        self._threads = threads
        self._headings: dict[str, int] = {}  # the line of each section's
        self._bodies: dict[str, list[Block]] = {"": []}
        self._open = ""  # the section that is being read

        blocks = [first.without_lines(1), *rest]
        for block in blocks:
            self._split(block)

        if "end" not in self._bodies:
            last_line = blocks[-1].first_line + blocks[-1].n_lines - 1
            raise DataError("the model is cut off: its closing [end] is missing", path, last_line)
        for name, cause in (("", "expected a section"), ("end", "text after the closing [end]")):
            for number, _ in self._lines(name):
                raise DataError(cause, path, number)

    def _split(self, block: Block) -> None:
        """Add a block's lines to the sections that they lie in."""
        text = block.text
        line = block.first_line
        start = 0
        while start < len(text):
            if text.startswith(b"[", start):
                end = text.index(b"\n", start) + 1
                heading = text[start:end].decode().strip()
                name = heading[1:-1] if heading.endswith("]") else heading
                if name in self._bodies or self._open == "end":
                    raise DataError(f"{heading[:60]} is repeated or out of place", self.path, line)
                self._open = name
                self._bodies[name] = []
                self._headings[name] = line
                line += 1
            else:
                end = weight_text.next_heading(text, start)
                body = text[start:end]
                n_lines = block.n_lines if body is text else survey(body)[0]
                self._bodies[self._open].append(Block(body, line, n_lines, block.is_ascii))
                line += n_lines
            start = end

    def __contains__(self, name: str) -> bool:
        return name in self._bodies

    def take(self, name: str) -> list[Block]:
        if name not in self._bodies:
            raise DataError(f"the model lacks its [{name}] section", self.path)
        return self._bodies.pop(name)

    def _lines(self, name: str, blanks: str = " \t") -> list[tuple[int, str]]:
        numbered = (pair for b in self.take(name) for pair in enumerate(b.lines(), b.first_line))
        return [(number, line) for number, line in numbered if line.strip(blanks)]

    def settings(self, name: str) -> Settings:
        return Settings(self.path, name, self._lines(name))

    def items(self, name: str) -> list[tuple[int, str]]:
        lines = self._lines(name, blanks="")  # spaces can be a name
        return [(number, _unescaped(line, self.path, number)) for number, line in lines]

    def matrix(
        self, name: str, rows: Names, grow_rows: bool, columns: Names, grow_columns: bool = False
    ) -> Entries:
        """Return the entries, sorted by row and column. A name that may not be added is an error.

        A line that spells its row's name overrides the line that has the name's digest.
        """

        def parse(block: Block) -> _Parsed:
            # Threads only read the shared tables, and gather new columns in tables of their own.
            own_columns = Names() if grow_columns else columns
            with located(self.path, block.first_line):
                parsed = weight_text.read(block.text, own_columns, grow_columns)
            return _Parsed(own_columns, *parsed)

        blocks = self.take(name)
        size = sum(block.n_lines for block in blocks)
        entries = Entries(np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size))
        n = 0
        for block, parsed in zip(blocks, ordered_map(parse, blocks, self._threads), strict=True):
            row_ids = rows.ids_of(parsed.row_names, grow_rows)
            if row_ids.min(initial=0) < 0:
                self._refuse_row(block, parsed, int(row_ids.argmin()))
            rows.reveal(parsed.row_names)
            column_ids = parsed.columns
            if grow_columns:
                column_ids = columns.ids_of(parsed.column_names, True)[column_ids]

            part = slice(n, n + len(parsed.rows))
            row_ids.take(parsed.rows, out=entries.rows[part], mode="clip")
            entries.columns[part] = column_ids
            entries.values[part] = parsed.values
            n = part.stop

        entries = Entries(entries.rows[:n], entries.columns[:n], entries.values[:n])
        if is_ordered(entries.rows, entries.columns):
            return entries
        keys = entries.rows.astype(np.int64) * len(columns) + entries.columns
        order = np.argsort(keys, kind="stable")
        if not np.diff(keys[order]).all():
            order = self._without_overridden(keys, rows, blocks, list(map(parse, blocks)))
        return Entries(entries.rows[order], entries.columns[order], entries.values[order])

    def _refuse_row(self, block: Block, parsed: _Parsed, row: int) -> NoReturn:
        line = block.first_line + int(parsed.lines[np.argmax(parsed.rows == row)])
        cause = f"{parsed.row_names[row][:60]!r} names a label that the model does not list"
        raise DataError(cause, self.path, line)

    def _without_overridden(
        self, keys: Offsets, rows: Names, blocks: list[Block], parts: list[_Parsed]
    ) -> Offsets:
        """Return the places of the entries that count, in order of key. Refuse other repeats."""
        is_digest = np.concatenate([part.row_names.is_digest()[part.rows] for part in parts])
        forms = 2 * keys + is_digest
        order = np.argsort(forms, kind="stable")
        if len(repeats := order[1:][np.diff(forms[order]) == 0]):
            pairs = zip(blocks, parts, strict=True)
            lines = np.concatenate([block.first_line + part.lines for block, part in pairs])
            raise DataError("this weight was given before", self.path, int(lines[repeats.min()]))
        return order[np.diff(keys[order], prepend=-1) > 0]

    def finish(self) -> None:
        for name in self._bodies:
            cause = f"unknown section [{name[:60]}]; a newer release may know it"
            raise DataError(cause, self.path, self._headings[name])
