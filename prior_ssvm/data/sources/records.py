"""Records, which have named fields and hold what JSON can."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any, NamedTuple

from ...system.errors import DataError
from .. import blocks, limits
from ..blocks import Block
from .lines import Lines

Fields = dict[str, Any]
NumberedRecord = tuple[int, Fields | None]  # its line or place from 1; None for a blank line
HALF_A_PAIR = "a string holds half of a surrogate pair, which is no character"


class Records:
    """head holds the first records, from which the use of each field is worked out."""

    is_awaited = False  # as Lines has it
    may_be_export = True  # of a tool, whose own fields then say which records count
    files: Sequence[str] = ()  # by record, if they were made of brat's files
    kept: list[tuple[int, Fields]] | None = None  # Given a list, it keeps what is read there.

    def __init__(self, path: str, records: Iterable[tuple[int, Fields]]) -> None:
        self.path = path
        self._rest = iter(records)
        self._held = list(islice(self._rest, limits.HEAD_LINES))
        self.head = [fields for _, fields in self._held]
        self.first_line = self._held[0][0] if self._held else 1

    def place(self, line: int) -> tuple[str, int | None]:
        """Return the file and the line that a message about that record names."""
        return (self.files[line - 1], None) if self.files else (self.path, line)

    def look_ahead(self) -> Iterator[list[Fields]]:
        """Yield the records after the head, some at a time, without using them up."""
        if held := self._held[len(self.head) :]:
            yield [fields for _, fields in held]
        while batch := list(islice(self._rest, limits.HEAD_LINES)):
            self._held += batch
            yield [fields for _, fields in batch]

    def batches(self, most_bytes: int | None = None) -> Iterator[list[NumberedRecord]]:
        for batch in self._batches(most_bytes):
            if self.kept is not None:
                self.kept += ((line, fields) for line, fields in batch if fields is not None)
            yield batch

    def _batches(self, most_bytes: int | None) -> Iterator[list[NumberedRecord]]:
        return batched(chain(self._held, self._rest), self.head, most_bytes)

    def spare(self) -> "KeptRecords":
        assert self.kept is not None
        return KeptRecords(self.path, self.kept, self.may_be_export, self.files)


class KeptRecords(NamedTuple):
    """All the records of a source, which can be read any number of times."""

    path: str
    records: list[tuple[int, Fields]]
    may_be_export: bool
    files: Sequence[str]

    def opened(self) -> Records:
        source = Records(self.path, self.records)
        source.may_be_export = self.may_be_export
        source.files = self.files
        return source


class LineRecords(Records):
    """A record on each line of a file. parse raises ValueError with the cause of a fault."""

    def __init__(self, lines: Lines, parse: Callable[[str], Fields]) -> None:
        self.lines = lines
        self.path = lines.path
        self.is_awaited = lines.is_awaited
        self._parse = parse

        head = lines.head[lines.title_lines :]
        n_blank = next((place for place, line in enumerate(head) if line.strip()), 0)
        self.first_line = lines.first_line + lines.title_lines + n_blank
        self.head = self._sound_records(head)

    def _sound_records(self, lines: list[str]) -> list[Fields]:
        """Pass over the faults, which are reported when their lines are read."""
        records = []
        for line in filter(str.strip, lines):
            with suppress(ValueError):
                records.append(self._parse(line))
        return records

    def look_ahead(self) -> Iterator[list[Fields]]:
        if self.is_awaited:
            return
        start = self.lines.first_line + len(self.lines.head)
        for block in self.lines.look_ahead():
            yield self._sound_records(block.lines()[max(0, start - block.first_line) :])

    def _batches(self, most_bytes: int | None) -> Iterator[list[NumberedRecord]]:
        return map(self.records_in, self.lines.batches(most_bytes))

    def records_in(self, block: Block) -> list[NumberedRecord]:
        records: list[NumberedRecord] = []
        for number, line in enumerate(block.lines(), block.first_line):
            try:
                records.append((number, self._parse(line) if line.strip() else None))
            except ValueError as error:
                raise DataError(str(error), self.path, number) from None
        return records


def batched(items: Iterator[Any], sample: list[Any], most_bytes: int | None) -> Iterator[list[Any]]:
    """Yield about a block's worth of items at a time, going by the size of a sample of them."""
    sample = sample[:100]
    mean_bytes = len(repr(sample)) // max(1, len(sample))
    count = max(1, min(most_bytes or blocks.BLOCK_BYTES, blocks.BLOCK_BYTES) // mean_bytes)
    while batch := list(islice(items, count)):
        yield batch


def file_name(path: str, folder: str) -> str:
    """Return a file's name within a folder as text, though it may be no UTF-8."""
    return os.path.relpath(path, folder).encode(errors="replace").decode()


def as_fields(value: Any) -> Fields | None:
    """Return the value if it is an object. spaCy's pair of a text and its fields counts as one."""
    match value:
        case dict():
            return value
        case [str(text), dict(fields)]:
            return {"text": text, **fields}
    return None


def plain(value: Any) -> Any:
    """Return a value in the types that JSON has, for one with tuples, arrays, dates and the like.

    It raises ValueError with the cause of a fault.
    """
    if isinstance(value, str):
        if not value.isascii() and re.search("[\ud800-\udfff]", value):
            raise ValueError(HALF_A_PAIR)
        return str(value)
    if value is None or type(value) in (bool, int, float):
        return value
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:  # It may be a picture, in a field that is not read.
            return {"bytes that are no UTF-8": len(value)}
    if isinstance(value, Mapping):
        return {plain(str(key)): plain(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return plain(sorted(value, key=str))
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    return str(value)


def plain_records(path: str, items: Iterable[Any]) -> Records:
    """Make records of Python's objects. A record's line is its place, from 1."""

    def numbered() -> Iterator[tuple[int, Fields]]:
        for number, item in enumerate(items, 1):
            try:
                fields = as_fields(plain(item))
            except ValueError as error:
                raise DataError(str(error), path, number) from None
            except RecursionError:
                raise DataError("the record is nested too deeply", path, number) from None
            if fields is None:
                raise DataError(f"expected a dict of fields, found {item!r:.60}", path, number)
            yield number, fields

    return Records(path, numbered())
