"""A pandas DataFrame: as a table, or as records if its cells hold lists."""

from collections.abc import Sequence
from typing import Any

from ...system.errors import DataError
from ..headings import TEXT_HEADINGS, is_heading
from .records import Fields, Records, plain, plain_records
from .table import NamedTable, Table, cell_text

_NAME = "<DataFrame>"
_SAMPLE_ROWS = 200


def is_frame(x: object) -> bool:
    return hasattr(x, "columns") and hasattr(x, "to_csv")


def has_only_empty_rows(frame: Any) -> bool:
    def is_empty(value: object) -> bool:
        return value is None or (isinstance(value, str) and not value.strip())

    if not len(frame) or not all(is_empty(x) for column in _columns(frame.head(1)) for x in column):
        return False
    return all(is_empty(value) for column in _columns(frame) for value in column)


def open_frame(frame: Any, labels: Sequence[Any] | None) -> Records | Table:
    """Open a frame. Any labels go into a column named "label"."""
    if not len(frame):
        raise DataError("there are no examples")
    if labels is not None:
        if len(labels) != len(frame):
            raise DataError(f"{len(labels)} labels for {len(frame)} rows")
        frame = frame.assign(label=labels)

    columns = _columns(frame)
    if any(_is_collection(value) for column in columns for value in column[:_SAMPLE_ROWS]):
        return plain_records(_NAME, _with_texts_filled(_records(frame)))

    try:
        cells = [[plain(cell_text(value)) for value in column] for column in columns]
    except ValueError as error:
        raise DataError(str(error), _NAME) from None
    return NamedTable(_NAME, _headings(frame), zip(*cells, strict=True))


def text_records(frame: Any, model_input: str) -> list[Fields] | None:
    """Return each row's values with its "text", or None if the frame holds tokens or numbers."""
    records = _records(frame)
    if not records:
        return []
    if model_input not in ("columns", "documents"):
        return None

    key = _text_field(records, may_be_words=model_input == "documents")
    if key is None:
        return None
    return [record | {"text": cell_text(record[key])} for record in records]


def _records(frame: Any) -> list[Fields]:
    """Return each row's values by the names of their columns, with None for a missing one."""
    headings = _headings(frame)
    return [dict(zip(headings, row, strict=True)) for row in zip(*_columns(frame), strict=True)]


def _text_field(records: list[Fields], may_be_words: bool = False) -> str | None:
    sample = records[:_SAMPLE_ROWS]
    texts = {key: [x[key] for x in sample if isinstance(x[key], str)] for key in records[0]}
    if may_be_words:
        keys = [key for key, own in texts.items() if own]
    else:
        keys = [key for key, own in texts.items() if 2 * sum(" " in x for x in own) > len(own)]

    if "text" in keys:
        return "text"
    named = [key for key in keys if is_heading(key, TEXT_HEADINGS)]
    return max(named or keys, key=lambda key: sum(map(len, texts[key])), default=None)


def _with_texts_filled(records: list[Fields]) -> list[Fields]:
    """Make a missing text an empty one, as it is in a file."""
    key = _text_field(records)
    if key is None:
        return records
    return [record | {key: cell_text(record[key])} for record in records]


def _headings(frame: Any) -> list[str]:
    return [str(name) for name in frame.columns]


def _columns(frame: Any) -> list[list[Any]]:
    columns = []
    for _, column in frame.items():
        # A narrow real is spelt by its own digits, and not by those of the double that holds it.
        values = list(column.to_numpy()) if column.dtype == "float32" else column.tolist()
        gaps = column.isna().tolist()
        columns.append([None if gap else x for x, gap in zip(values, gaps, strict=True)])
    return columns


def _is_collection(value: object) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes)
