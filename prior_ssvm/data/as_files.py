"""Records and DataFrames as the text of a file, so that Python reads them as the commands do."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..system.errors import DataError
from .blocks import Block, read_blocks
from .formats.spans import span_fields
from .in_memory import is_matrix
from .tables.headings import CLASS_HEADINGS, LABEL_HEADINGS, TEXT_HEADINGS, is_heading
from .tools.records import tool_of
from .tools.tool import Fields

_OF_TEXT = ("columns", "documents")  # the kinds of input


class AsFile(NamedTuple):
    name: str
    blocks: Iterator[Block]
    label_column: str | None  # where y went
    header: tuple[str, ...] = ()  # if it is CSV


def _file(name: str, text: str, label_column: str | None) -> AsFile:
    pieces = iter([text.encode(errors="surrogatepass")])
    return AsFile(name, read_blocks(name, pieces=pieces), label_column)


def _plain(value: Any) -> Any:
    """For what JSON lacks, such as NumPy's types, sets and dates."""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _json_file(name: str, records: list[Any], labels: list[Any] | None) -> AsFile:
    """A record's line is its place, from 1."""
    if labels is not None:
        if len(labels) != len(records):
            raise DataError(f"{len(labels)} labels for {len(records)} examples")
        records = [{**record, "label": y} for record, y in zip(records, labels, strict=True)]
    encode = json.JSONEncoder(default=_plain, skipkeys=True).encode
    return _file(name, "\n".join(map(encode, records)), None if labels is None else "label")


def is_frame(x: object) -> bool:
    return hasattr(x, "columns") and hasattr(x, "to_csv")


def _rows(frame: Any) -> list[Fields]:
    rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    names = list(map(str, frame.columns))
    return [dict(zip(names, row, strict=True)) for row in rows]


def _text_column(rows: list[Fields], kind: str | None) -> str | None:
    """Single words are a token a row, unless the model reads documents."""
    cells = {key: [x[key] for x in rows[:200] if isinstance(x[key], str)] for key in rows[0]}
    keys = [key for key, own in cells.items() if 2 * sum(" " in x for x in own) > len(own)]
    keys = [key for key in cells if cells[key]] if kind == "documents" else keys
    named = ["text"] if "text" in keys else [key for key in keys if is_heading(key, TEXT_HEADINGS)]
    return max(named or keys, key=lambda key: sum(map(len, cells[key])), default=None)


def text_rows(frame: Any, kind: str) -> list[Fields] | None:
    """A DataFrame's rows, each with its "text", or None if it holds tokens or numbers."""
    if not (rows := _rows(frame)):
        return []
    key = _text_column(rows, kind) if kind in _OF_TEXT else None
    return [row | {"text": row[key] or ""} for row in rows] if key else None


def _is_table(frame: Any, y: object, labels: Sequence[str], choice: str | None) -> bool:
    """Numbers alone are a matrix, unless one of the columns holds the class."""
    if not is_matrix(frame) or choice:
        return True
    named = [key for key in frame.columns if is_heading(str(key), "labels?|class|category|target")]
    own = ({str(x).removesuffix(".0") for x in frame[key]} for key in named)
    return y is None and any(not labels or not each.isdisjoint(labels) for each in own)


def _frame_file(frame: Any, labels: list[Any] | None, kind: str | None) -> AsFile:
    if not len(frame):
        raise DataError("there are no examples")
    sample = _rows(frame.head(200))
    cells = (cell for row in sample for cell in row.values())
    has_lists = any(hasattr(x, "__len__") and not isinstance(x, str) for x in cells)
    if key := _text_column(sample, kind) if kind in (None, *_OF_TEXT) else None:
        return _json_file("<DataFrame>", [x | {key: x[key] or ""} for x in _rows(frame)], labels)
    if has_lists:
        return _json_file("<DataFrame>", _rows(frame), labels)
    if labels is not None:
        if len(labels) != len(frame):
            raise DataError(f"{len(labels)} labels for {len(frame)} rows")
        frame = frame.assign(label=labels)
    file = _file("<DataFrame>", frame.to_csv(index=False), None if labels is None else "label")
    return file._replace(header=tuple(map(str, frame.columns)))


def _holds_spans(value: Any) -> bool:
    first = next(iter(value), None) if isinstance(value, list | tuple) else None
    return bool(span_fields(json.loads(json.dumps(first, default=_plain, skipkeys=True))))


def _record(item: Any) -> Any:
    match item:
        case [str(text), Mapping() as fields]:
            return {"text": text, **fields}
        case [str(text), list(spans)] if not spans or _holds_spans(spans):
            return {"text": text, "entities": spans}
    return item.to_json() if hasattr(item, "ents") else item  # one of spaCy's Docs


def _is_labelled(record: Mapping[str, Any]) -> bool:
    """Any other dict holds features."""
    has_text = isinstance(record.get("text"), str) or isinstance(record.get("tokens"), list)
    names = f"{LABEL_HEADINGS}|{CLASS_HEADINGS}|entities|spans|ents"
    has_label = any(is_heading(str(key), names) for key in record)
    return (has_text and has_label) or bool(tool_of([dict(record)]).NAME)


def as_file(
    x: Any, y: Any, kind: str | None, labels: Sequence[str], choice: str | None
) -> AsFile | None:
    """None for tokens, features and texts with a class. kind and labels are a model's, and choice
    is the user's name for the labels' column."""
    if is_frame(x):
        y = y.squeeze(axis=1) if is_frame(y) else y
        given = None if y is None else np.asarray(y, object).tolist()
        return _frame_file(x, given, kind) if _is_table(x, y, labels, choice) else None
    if not isinstance(x, list) or not x or kind not in (None, *_OF_TEXT):
        return None
    if y is not None and all(isinstance(text, str) for text in x):
        has_none = kind == "columns" and all(isinstance(z, list) and not z for z in y)
        if not (has_none or any(isinstance(z, Mapping) or _holds_spans(z) for z in y)):
            return None
        if len(y) != len(x):
            raise DataError(f"{len(y)} lists of spans for {len(x)} texts")
        fields = (z if isinstance(z, Mapping) else {"entities": z} for z in y)
        x, y = list(zip(x, fields, strict=True)), None
    if not isinstance(first := _record(x[0]), Mapping):
        return None
    if kind or (y is None and (choice or _is_labelled(first))):
        return _json_file("<records>", list(map(_record, x)), y)
    return None


def listed(items: Iterable[Any] | None) -> Any:
    """What can be gone through only once, or is a column, as a list."""
    return items if items is None or is_frame(items) or is_matrix(items) else list(items)
