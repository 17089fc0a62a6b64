"""Wapiti's patterns. Each command becomes a macro, whose function works as Wapiti's does."""

import re
import string
from dataclasses import dataclass

from .macros import Macro, Rule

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
# Each star or option multiplies the work of a failing match.
_MOST_STARS = 4
_MOST_OPTIONS = 16


@dataclass(frozen=True)
class _Function:
    letter: str  # x, t or m; a capital puts the result in lower case
    regex: "re.Pattern[bytes] | None"

    def __call__(self, cell: bytes) -> bytes:
        """Work on bytes. Where a match cuts a character, spell its remains as \\xNN."""
        if self.regex is not None:
            found = self.regex.search(cell)
            if self.letter in "tT":
                return b"true" if found else b"false"
            cell = found[0] if found else b""
        if self.letter.isupper():
            cell = cell.lower()
        return cell.decode(errors="backslashreplace").encode()


def _atom(source: bytes) -> bytes:
    """Translate one character or class. Wapiti's classes hold only ASCII."""
    letter = chr(source[-1])
    if len(source) == 2 and letter.lower() in _CLASSES:
        negation = "^" if letter.isupper() else ""
        return f"[{negation}{re.escape(_CLASSES[letter.lower()])}]".encode()
    return source if source == b"." else re.escape(source[-1:])


def _regex(source: str) -> "re.Pattern[bytes]":
    """Translate an expression of Wapiti's, whose star is lazy."""
    rest = source.encode()
    parts = []
    if rest.startswith(b"^"):
        parts.append(b"^")
        rest = rest[1:]

    repeats = []
    while rest and rest != b"$":
        found = re.match(rb"(?s)(\\.|[^*?])([*?]?)", rest)
        if not found:
            raise ValueError(f'a * or ? in "{source}" has nothing to repeat')
        parts.append(_atom(found[1]) + found[2].replace(b"*", b"*?"))
        repeats.append(found[2])
        rest = rest[found.end() :]
    if rest:
        parts.append(rb"\Z")

    if repeats.count(b"*") > _MOST_STARS or repeats.count(b"?") > _MOST_OPTIONS:
        raise ValueError(f"a regex may have {_MOST_STARS} of * and {_MOST_OPTIONS} of ? at most")
    return re.compile(b"".join(parts), re.DOTALL)


def _macro(letter: str, absolute: str, row: str, column: str, source: str | None) -> Macro:
    if (source is None) != (letter in "xX"):
        raise ValueError(f"%{letter} takes {'no' if letter in 'xX' else 'a'} regex")
    regex = None if source is None else _regex(source)
    functions = () if letter == "x" else (_Function(letter, regex),)
    return Macro(int(row), int(column), functions, "absolute" if absolute else "wapiti")


def parse_pattern(line: str) -> Rule:
    parts = _COMMAND.split(line)
    texts = parts[0::6]
    for text in texts:
        if "%" in text:
            found = text[text.index("%") :][:40]
            raise ValueError(f'expected %x[row,column] or %t[row,column,"regex"], found {found}')
    return Rule(texts, [_macro(*parts[at : at + 5]) for at in range(1, len(parts), 6)])
