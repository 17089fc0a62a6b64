"""Wapiti's patterns. Each command becomes a column of its own, which a plain macro then reads."""

import re
import string
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._native.names import Names
from ..data.dataset import Ids, Offsets

_COMMAND = re.compile(
    r'%([xXtTmM])\[(@?) *([-+]?[0-9]{1,9}), *([0-9]{1,9})(?:,"((?:[^"\\]|\\.)*)")?\]'
)
_CLASSES = {
    "a": string.ascii_letters,
    "d": string.digits,
    "l": string.ascii_lowercase,
    "p": string.punctuation,
    "s": string.whitespace,
    "u": string.ascii_uppercase,
    "w": string.ascii_letters + string.digits,
}
_MOST_STARS, _MOST_OPTIONS = 4, 16  # each multiplies the work of a failing match
_OUTSIDE = [f"_x{side}{distance}" for side in "-+" for distance in "1234#"]


class Command(NamedTuple):
    letter: str  # x, t or m; a capital puts the result in lower case
    absolute: bool
    row: int
    column: int
    regex: "re.Pattern[bytes] | None"


def _regex(source: str) -> "re.Pattern[bytes]":
    """Wapiti's star is lazy, and its classes hold only ASCII."""
    text = source.encode()
    parts, rest = [b"^"] * text.startswith(b"^"), text.removeprefix(b"^")
    repeats = []
    while rest and rest != b"$":
        found = re.match(rb"(?s)(\\.|[^*?])([*?]?)", rest)
        if not found:
            raise ValueError(f'a * or ? in "{source}" has nothing to repeat')
        atom, letter = found[1], chr(found[1][-1])
        if len(atom) == 2 and letter.lower() in _CLASSES:
            members = re.escape(_CLASSES[letter.lower()])
            atom = f"[{'^' * letter.isupper()}{members}]".encode()
        elif atom != b".":
            atom = re.escape(atom[-1:])
        parts.append(atom + found[2].replace(b"*", b"*?"))
        repeats.append(found[2])
        rest = rest[found.end() :]
    if repeats.count(b"*") > _MOST_STARS or repeats.count(b"?") > _MOST_OPTIONS:
        raise ValueError(f"a regex may have {_MOST_STARS} of * and {_MOST_OPTIONS} of ? at most")
    return re.compile(b"".join([*parts, rb"\Z" * len(rest)]), re.DOTALL)


def parse_pattern(line: str) -> tuple[list[str], list[Command]]:
    """The texts around the commands, and the commands."""
    parts, commands = _COMMAND.split(line), []
    for text in parts[0::6]:
        if "%" in text:
            found = text[text.index("%") :][:40]
            raise ValueError(f'expected %x[row,column] or %t[row,column,"regex"], found {found}')
    for at in range(1, len(parts), 6):
        letter, absolute, row, column, source = parts[at : at + 5]
        if (source is None) != (letter in "xX"):
            raise ValueError(f"%{letter} takes {'no' if letter in 'xX' else 'a'} regex")
        regex = None if source is None else _regex(source)
        commands.append(Command(letter, bool(absolute), int(row), int(column), regex))
    return parts[0::6], commands


def _result(command: Command, cell: str) -> str:
    """Wapiti works on bytes, and a match may cut a character. Its remains are spelt as \\xNN."""
    text = cell.encode()
    if command.regex:
        found = command.regex.search(text)
        if command.letter in "tT":
            return "true" if found else "false"
        text = found[0] if found else b""
    return (text.lower() if command.letter.isupper() else text).decode(errors="backslashreplace")


class CommandColumns:
    """Numbers the results of commands in a vocabulary of cells, and remembers them by cell."""

    def __init__(self, commands: Sequence[Command], vocabulary: Names) -> None:
        self._commands, self._vocabulary = commands, vocabulary
        self._known: dict[object, Ids] = {}

    def _cells(self, command: Command, cells: Ids, firsts: Offsets, ends: Offsets) -> Ids:
        outside = np.array([self._vocabulary.add(name) for name in _OUTSIDE], np.int32)
        places = np.arange(len(firsts)) + command.row
        if command.absolute:
            places = ends + command.row if command.row < 0 else firsts + command.row - 1
        read = cells[command.column, np.clip(places, firsts, ends - 1)]
        before, after = places < firsts, places >= ends
        read[before] = outside[np.minimum((firsts - 1 - places)[before], 4)]
        read[after] = outside[5 + np.minimum((places - ends)[after], 4)]
        return read

    def _results(self, command: Command, read: Ids) -> Ids:
        vocabulary, function = self._vocabulary, (command.letter, command.regex)
        known = self._known.get(function, read[:0])
        known = np.append(known, np.full(len(vocabulary) - len(known), -1, np.int32))
        new = np.unique(read[known[read] < 0])
        known[new] = [vocabulary.add(_result(command, vocabulary[cell])) for cell in new.tolist()]
        self._known[function] = known
        return known[read]

    def of(self, cells: Ids, bounds: Offsets) -> list[Ids]:
        """A column for each command, from cells[column, token]."""
        firsts, ends = (np.repeat(edge, np.diff(bounds)) for edge in (bounds[:-1], bounds[1:]))
        columns = [self._cells(command, cells, firsts, ends) for command in self._commands]
        return [
            read if command.letter == "x" else self._results(command, read)
            for command, read in zip(self._commands, columns, strict=True)
        ]
