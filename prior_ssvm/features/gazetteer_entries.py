"""Reads the entries of a gazetteer, each a phrase, a tab and a type, from a file or a model."""

import os
import re
from collections.abc import Iterable

from .._native.weight_text import unescape
from ..data.blocks import Block, display_name, located, utf8_blocks
from ..data.sources import Lines
from ..data.tables.phrases import phrase_rows
from ..system.errors import DataError

LONGEST_PHRASE = 200  # characters
# Nearly every line is an entry as it stands. One search for the rest spares a loop over them all.
_UNTIDY_LINE = re.compile(
    rf"\n(?!(?=.{{0,{LONGEST_PHRASE}}}\n)[^\s\\]+(?: [^\s\\]+)*\t[^\s\\]+\n)(.+)"
)


def entries_in_file(path: str) -> list[str]:
    """Read a user's file, in which a phrase without a type takes the file's name as one."""
    name = display_name(path)
    blocks = utf8_blocks(path, "not UTF-8 text; save the gazetteer as that")
    lines = Lines(name, blocks, may_be_empty=True)
    stem = os.path.basename(name).split(".")[0]
    default_type = re.sub("[\t\n]", " ", stem) or "listed"

    rows = phrase_rows(lines)
    if rows is None:
        entries = _entries(lines.batches(), lines.path, default_type)
    else:
        entries = [_entry(cells, lines.path, number, default_type) for number, cells in rows]
    if not entries:
        raise DataError("the gazetteer holds no phrases", name)

    phrases = {entry.split("\t")[0] for entry in entries}
    if len(types_of(entries)) > max(10, len(phrases)):
        raise DataError("it has more types than phrases", name, remedy="put the phrase first")
    return entries


def entries_in_model(blocks: Iterable[Block], path: str) -> list[str]:
    """Read a model's section, in which every phrase has a type and the lines are escaped."""
    return _entries(blocks, path, default_type=None)


def types_of(entries: Iterable[str]) -> set[str]:
    return {entry.split("\t")[1] for entry in entries}


def _entries(blocks: Iterable[Block], path: str, default_type: str | None) -> list[str]:
    is_model = default_type is None
    entries: list[str] = []
    for block in blocks:
        parts = _UNTIDY_LINE.split(f"\n{block.composed().decode()}")
        number = block.first_line - 1
        for tidy_lines, line in zip(parts[::2], [*parts[1::2], ""], strict=True):
            entries += filter(None, tidy_lines.split("\n"))
            number += tidy_lines.count("\n") + 1

            if is_model:
                with located(path, number):
                    line = unescape(line).replace("\n", " ")
            if line.strip():
                entries.append(_entry(line.rstrip().split("\t"), path, number, default_type))
    return entries


def _entry(cells: list[str], path: str, number: int, default_type: str | None) -> str:
    phrase, *rest = cells
    phrase = " ".join(phrase.split())
    if not phrase or len(rest) > 1 or not (rest or default_type):
        line = "\t".join(cells)
        cause = f"expected a phrase, and at most a tab and its type; found {line[:60]!r}"
        raise DataError(cause, path, number)
    if len(phrase) > LONGEST_PHRASE:
        cause = f"the phrase is over the limit of {LONGEST_PHRASE} characters"
        raise DataError(cause, path, number)
    return f"{phrase}\t{rest[0].strip() if rest else default_type}"
