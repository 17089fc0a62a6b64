"""One JSON object that holds all the records, and the jq command that takes them out."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ...system.errors import DataError, listed
from ..cells import n_words
from ..sources.records import Fields
from ..spans import span_fields

_DEEPEST = 3
_TEXT_KEYS = ("text", "tokens", "sentence")


def refuse_wrapped(whole: Fields, path: str, line: int) -> None:
    """Refuse a file's only object, if it is no example but holds several."""
    if found := _by_columns(whole) or _by_class(whole):
        how, command = found
    elif any(_is_example(whole.get(key)) for key in _TEXT_KEYS):
        return
    elif places := dict(_lists_in(whole, "")):
        how = f"with its records in {listed(list(places), 4)}"
        longest = max(places, key=lambda place: len(places[place]))
        command = f"{longest}[]{_as_record(places[longest][0])}"
    elif len(whole) > 1 and all(isinstance(value, dict) for value in whole.values()):
        how = "with a record under each key"
        command = ".[]"
    else:
        return

    quoted = command.replace("'", "'\\''")
    remedy = f"write a record on each line, as jq -c '{quoted}' does"
    raise DataError(f"this is one JSON object, {how}", path, line, remedy=remedy)


def _is_example(text: Any) -> bool:
    return isinstance(text, str) or (isinstance(text, list) and not _are_texts(text))


def _are_texts(items: Any) -> bool:
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        return False
    return 2 * sum(n_words(item) > 1 for item in items) > len(items)


def _by_columns(whole: Fields) -> tuple[str, str] | None:
    """Recognise a table as pandas or a dataset's to_dict writes it."""
    match whole:
        case {"columns": [str(), *_], "data": [list(), *_]}:
            command = ".columns as $c | .data[] | [$c, .] | transpose | map({(.[0]): .[1]}) | add"
            return "with a table's rows in .data", command

    columns = list(whole.values())
    if len(columns) < 2 or not all(isinstance(column, list | dict) for column in columns):
        return None
    cells = [list(x.values()) if isinstance(x, dict) else x for x in columns]
    n_texts = sum(map(_are_texts, cells))
    if len(set(map(len, cells))) > 1 or not 0 < n_texts < len(cells):
        return None
    command = ". as $t | first(.[]) | keys_unsorted[] as $i | $t | map_values(.[$i])"
    return "with a list of values for each field", command


def _by_class(whole: Fields) -> tuple[str, str] | None:
    columns = list(whole.values())
    if len(columns) < 2 or not all(isinstance(column, list) for column in columns):
        return None
    if not _are_texts([item for column in columns for item in column]):
        return None
    return "with a list of texts for each class", "to_entries[] | {text: .value[], label: .key}"


def _step(key: str) -> str:
    return f".{key}" if re.fullmatch(r"[A-Za-z_][A-Za-z_0-9]*", key) else f".{json.dumps(key)}"


def _lists_in(value: Any, place: str, depth: int = _DEEPEST) -> Iterator[tuple[str, list[Any]]]:
    """Yield each list of records or of pairs, with its path."""
    match value:
        case [dict() | [str(), dict() | str() | int()] as first, _, *_] if not span_fields(first):
            yield place, value
        case dict() if depth:
            for key, inner in value.items():
                yield from _lists_in(inner, place + _step(key), depth - 1)


def _as_record(item: Any) -> str:
    """Return the filter that makes records of such items, if they are none as they stand."""
    match item:
        case [str(), str() | int()]:
            return " | {text: .[0], label: .[1]}"
        case {"tag": str(), "patterns": list()}:
            return " | {text: .patterns[], label: .tag}"
        case {"intent": str(), "examples": [str(), *_]}:
            return " | {text: .examples[], label: .intent}"
    return ""
