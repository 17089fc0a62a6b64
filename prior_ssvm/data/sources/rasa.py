"""Rasa's training data: its YAML, and the Markdown and JSON of its earlier versions.

nlu:
- intent: travel
  examples: |
    - fly to [Fenby](city) on [Monday]{"entity": "day"}

Synonyms, patterns, lookup tables and stories are no examples. An entity's role is not learnt.
"""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from ...system.errors import DataError
from .lines import Lines
from .records import Fields, Records, plain

# The words of an entity, and then (type), (type:value), an object, or a list of objects.
_ENTITY = re.compile(r"\[([^\][]+)\](?:\(([^:()]+)(?::[^)]*)?\)|(\{[^{}]*\}|\[\s*\{[^\][]*\]))")

_Example = tuple[int, str, str]  # its line, its intent, and its text with the entities marked


def rasa_records(lines: Lines, is_yaml: bool) -> Records:
    examples = _in_yaml(lines) if is_yaml else _in_markdown(lines)
    records = list(_records(examples, lines.path))
    if not records:
        raise DataError("no intent of this Rasa file has examples", lines.path)
    return Records(lines.path, records)


def _records(examples: Iterable[_Example], path: str) -> Iterator[tuple[int, Fields]]:
    number = 0
    for line, intent, marked in examples:
        number = max(line, number + 1)
        try:
            text, entities = _unmarked(marked.strip())
            yield number, plain({"text": text, "intent": intent.strip(), "entities": entities})
        except ValueError as error:
            raise DataError(str(error), path, line) from None


def _unmarked(marked: str) -> tuple[str, list[Fields]]:
    text = ""
    entities = []
    end = 0
    for found in _ENTITY.finditer(marked):
        text += marked[end : found.start()]
        for name in [found[2]] if found[2] else _types_in(found[3]):
            entities.append({"start": len(text), "end": len(text) + len(found[1]), "label": name})
        text += found[1]
        end = found.end()
    return text + marked[end:], entities


def _types_in(source: str) -> list[str]:
    try:
        value = json.loads(source)
        names = [each["entity"] for each in (value if isinstance(value, list) else [value])]
    except (ValueError, LookupError, TypeError):
        cause = f'expected JSON such as {{"entity": "city"}} after an entity, found {source[:60]}'
        raise ValueError(cause) from None
    return list(dict.fromkeys(map(str, names)))


def _in_markdown(lines: Lines) -> Iterator[_Example]:
    text = re.sub(r"(?s)<!--.*?-->", lambda x: "\n" * x[0].count("\n"), lines.whole_text())
    intent = None
    for number, line in enumerate(text.split("\n"), lines.first_line):
        if heading := re.match(r"##\s*(\w+)\s*:(.*)", line):
            intent = heading[2] if heading[1] == "intent" else None
        elif intent and (item := re.match(r"\s*[-*+]\s*(\S.*)", line)):
            yield number, intent, item[1]


def _in_yaml(lines: Lines) -> Iterator[_Example]:
    """Walk the nodes, which know their lines and leave an intent such as yes as it is written."""
    import yaml

    try:
        documents = list(yaml.compose_all(lines.whole_text(), yaml.BaseLoader))
    except yaml.MarkedYAMLError as error:
        line = lines.first_line + (error.problem_mark.line if error.problem_mark else 0)
        raise DataError(f"broken YAML: {error.problem}", lines.path, line) from None
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
        cause = f"broken YAML: {str(error).splitlines()[0]}"
        raise DataError(cause, lines.path) from None

    # Files that were joined repeat the key. An alias repeats a node, which is read only once.
    sections = dict.fromkeys(x for document in documents for x in _values(document, "nlu"))
    seen = set()
    for item in (item for section in sections for item in _items(section)):
        for intent in _values(item, "intent")[:1]:
            for examples in _values(item, "examples"):
                if examples not in seen:
                    seen.add(examples)
                    yield from _examples(_text(intent, lines), examples, lines)


def _values(node: Any, key: str) -> list[Any]:
    return (
        [value for name, value in node.value if name.value == key] if node.id == "mapping" else []
    )


def _items(node: Any) -> list[Any]:
    return list(dict.fromkeys(node.value)) if node.id == "sequence" else []


def _text(node: Any, lines: Lines) -> str:
    if node.id != "scalar":
        line = lines.first_line + node.start_mark.line
        raise DataError("expected text here", lines.path, line, remedy="put it in quotes")
    return str(node.value)


def _examples(intent: str, node: Any, lines: Lines) -> Iterator[_Example]:
    if node.id == "sequence":  # of texts, or of objects that have metadata too
        for item in _items(node):
            [text, *_] = _values(item, "text") or [item]
            yield lines.first_line + text.start_mark.line, intent, _text(text, lines)
        return

    block = _text(node, lines)
    first_line = lines.first_line + node.start_mark.line
    if node.style == ">":
        cause = "these examples are folded into one line"
        raise DataError(cause, lines.path, first_line, remedy="write | in place of >")
    if node.style == "|":
        first_line += 1

    for number, line in enumerate(map(str.strip, block.split("\n")), first_line):
        if line.startswith("-"):
            if line[1:].strip():
                yield number, intent, line[1:]
        elif line and not line.startswith("#"):
            raise DataError(f"an example must start with '- ': {line[:60]!r}", lines.path, number)
