"""Spans that are held as a list for each of their fields, as Hugging Face's datasets have them.

{"text": "Mirra left", "entities": {"start": [0], "end": [5], "label": ["PER"]}}
{"text": "Mirra left", "starts": [0], "ends": [5], "labels": ["PER"]}
"""

from typing import Any

from ..sources.records import Fields
from ..spans import span_keys
from .tool import Answered, Tool, as_rows


class SpanColumns(Tool):
    @staticmethod
    def recognises(record: Fields) -> bool:
        return bool(_own_columns(record)) or any(map(_holds_columns, record.values()))

    def read(self, record: Fields) -> Answered:
        if columns := _own_columns(record):
            fields = {key: value for key, value in record.items() if key not in columns}
            record = fields | {"spans": {key.removesuffix("s"): record[key] for key in columns}}
        return Answered({key: _listed(value) for key, value in record.items()}, {})


def _holds_columns(value: Any) -> bool:
    if not isinstance(value, dict) or not all(isinstance(x, list) for x in value.values()):
        return False
    return span_keys(tuple(value)) is not None


def _own_columns(record: Fields) -> list[str]:
    """Return the fields of the record itself that list its spans' starts, ends and labels."""
    lists = {key.removesuffix("s"): key for key, x in record.items() if isinstance(x, list)}
    return [lists[key] for key in span_keys(tuple(lists)) or ()]


def _listed(value: Any) -> Any:
    if not _holds_columns(value):
        return value
    rows = as_rows(value)
    if rows is value:
        raise ValueError("the lists of the spans' starts, ends and labels differ in length")
    return rows
