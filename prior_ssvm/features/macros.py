"""One line of a template, parsed: CRF++'s syntax, with functions and a wildcard column."""

import re
from collections.abc import Callable
from typing import NamedTuple

WILDCARD = -1  # as a column
_MACRO = r"%x\[([^\]]*)\]"
_ARGUMENTS = r"([-+]?[0-9]{1,9}),([0-9]{1,9}|\*)((?:,[^,]*)*)"
_REACH = 8

# One of the native functions by its name and number, or any function of a cell's UTF-8.
Function = tuple[str, int] | Callable[[bytes], bytes]


class Macro(NamedTuple):
    row: int
    column: int
    functions: tuple[Function, ...]
    addressing: str = "relative"  # or one of Wapiti's two kinds: wapiti or absolute


class Rule(NamedTuple):
    """A feature's name is the texts with a macro's result between each two."""

    texts: list[str]
    macros: list[Macro]


def _parse_function(name: str) -> Function:
    if not re.fullmatch(r"lower|shape|(prefix|suffix)[1-9][0-9]{0,2}", name):
        raise ValueError(f"unknown function {name!r}; use lower, shape, prefixN or suffixN")
    stem = name.rstrip("0123456789")
    return stem, int(name[len(stem) :] or 0)


def _parse_macro(arguments: str) -> Macro:
    found = re.fullmatch(_ARGUMENTS, arguments.replace(" ", ""))
    if not found:
        raise ValueError(f"expected %x[row,column], found %x[{arguments}]")
    row, column, functions = found.groups()
    if abs(int(row)) > _REACH:
        raise ValueError(f"row {row} is outside -{_REACH} to {_REACH}")

    parsed = tuple(map(_parse_function, functions.split(",")[1:]))
    return Macro(int(row), WILDCARD if column == "*" else int(column), parsed)


def parse_line(line: str) -> Rule:
    parts = re.split(_MACRO, line)
    texts = parts[0::2]
    for text in texts:
        if stray := re.search(r"%[A-Za-z]*\[|%x", text):
            raise ValueError(f"{stray[0]!r} is not a macro of the form %x[row,column]")
    return Rule(texts, [_parse_macro(arguments) for arguments in parts[1::2]])
