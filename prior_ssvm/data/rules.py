"""Rules, each of which is a type of entity and a regular expression, in a file or in a model."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from math import prod
from typing import Any

from .._native.weight_text import escape
from ..system.errors import DataError, OptionError
from .blocks import display_name, utf8_blocks
from .schema import Schema
from .sections import Sections

FORBIDS = "O"  # as a rule's type
_MOST_REPEATS = 100_000


@dataclass(frozen=True)
class Rule:
    type: str
    expression: str
    path: str | None = field(default=None, compare=False)  # where it was read
    line: int | None = field(default=None, compare=False)

    @property
    def forbids(self) -> bool:
        return self.type == FORBIDS

    def compiled(self) -> Any:
        """Return the expression as a pattern of the regex package, or refuse it."""
        import regex

        try:
            if _count_repeats(self.expression) > _MOST_REPEATS:
                raise ValueError(f"its counts multiply to over {_MOST_REPEATS:,}")
            return regex.compile(self.expression)
        except (regex.error, ValueError, KeyError, OverflowError, RecursionError) as error:
            raise DataError(f"a bad expression: {error}", self.path, self.line) from None


def _count_repeats(expression: str) -> int:
    """Bound the copies that compiling makes of any part, which take memory without limit."""
    counts = re.findall(r"(\)?)\s*(?<!\\)\{\s*(\d+)", expression)
    of_groups = [max(1, int(count)) for bracket, count in counts if bracket]
    of_characters = [int(count) for bracket, count in counts if not bracket]
    return prod(of_groups) * max([1, *of_characters])


def _parsed(text: str, path: str, line: int) -> Rule:
    kind, _, expression = text.strip().partition("\t")
    kind = " ".join(kind.split())
    if not expression:
        raise DataError("expected a type, a tab and a regular expression", path, line)
    if re.search(r"[\\\[\]{}()|]", kind):
        raise DataError("the type must come first, and then a tab and the expression", path, line)
    if re.match("[BI]-", kind):
        raise DataError(f"expected a type such as {kind[2:][:40]}, and not a tag", path, line)
    if "\t" in expression.strip():
        raise DataError(r"the line has a third field; in an expression, a tab is \t", path, line)
    return Rule(FORBIDS if kind == "o" else kind, expression.strip(), path, line)


def _check_is_unquoted(rule: Rule) -> None:
    """Refuse a spreadsheet's quotes, with which the rule would silently never match."""
    if re.fullmatch(r'"([^"]|"")*"', rule.expression):
        cause = "the expression is in quotes, as a spreadsheet saves it"
        remedy = r"remove them, or write \" for a quote that is to match"
        raise DataError(cause, rule.path, rule.line, remedy=remedy)


def _is_header(rule: Rule) -> bool:
    words = f"{rule.type}\t{rule.expression}".lower()
    return bool(
        re.fullmatch(r"(type|label|entity)\t((regular )?expression|regexp?|pattern)", words)
    )


def read_rules(path: str | os.PathLike[str] | None) -> tuple[Rule, ...]:
    """Read and check a file of rules. It may have a header, blank lines and comments after #."""
    if path is None:
        return ()

    path = os.fspath(path)
    name = display_name(path)
    rules = []
    for block in utf8_blocks(path, "not UTF-8 text; save the rules as that"):
        for line, text in enumerate(block.lines(), block.first_line):
            if text.strip() and not text.lstrip().startswith("#"):
                rules.append(_parsed(text, name, line))
                _check_is_unquoted(rules[-1])
                rules[-1].compiled()
    if rules and _is_header(rules[0]):
        del rules[0]
    if not rules:
        raise DataError("the file holds no rules", name)
    return tuple(rules)


def check_takes_rules(schema: Schema, scheme: str | None) -> None:
    if schema.input != "columns" or scheme is None:
        raise OptionError("--rules is for a model that marks entities in text")


def merged(*groups: Iterable[Rule]) -> tuple[Rule, ...]:
    """Return the rules of all groups in order, each once."""
    return tuple(dict.fromkeys(chain(*groups)))


def renamed(rules: Iterable[Rule], new_types: Mapping[str, str]) -> tuple[Rule, ...]:
    """Return the rules under their new types. A type that becomes O loses its rules."""
    kept = (rule for rule in rules if rule.forbids or new_types.get(rule.type) != FORBIDS)
    return merged(
        rule if rule.forbids else replace(rule, type=new_types.get(rule.type, rule.type))
        for rule in kept
    )


def rules_section(name: str, rules: Iterable[Rule]) -> bytes:
    lines = (f"{escape(rule.type)}\t{escape(rule.expression)}\n" for rule in rules)
    return "".join([f"[{name}]\n", *lines]).encode()


def read_rules_section(sections: Sections, name: str) -> tuple[Rule, ...]:
    if name not in sections:
        return ()
    return merged(_parsed(text, sections.path, line) for line, text in sections.items(name))
