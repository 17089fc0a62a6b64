"""Finds which of Python's objects are records or a table, to be read as a file's would be."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..system.errors import DataError
from .headings import ANY_LABEL_HEADINGS, LABEL_HEADINGS, is_heading
from .in_memory import is_matrix
from .sources import Source
from .sources.frames import is_frame, open_frame
from .sources.records import plain, plain_records
from .spans import span_fields
from .tools.exports import tool_of

_NAME = "<records>"


class Opened(NamedTuple):
    source: Source
    label_column: str | None  # where the labels went that were given apart


def listed(items: Iterable[Any] | None) -> Any:
    """Make a list of what can be gone through only once, or is a column."""
    if items is None or is_frame(items) or is_matrix(items):
        return items
    try:
        return list(items)
    except TypeError:
        raise DataError(f"expected a list of examples or labels, found {items!r:.60}") from None


def open_objects(
    x: Any, y: Any, model_input: str | None, model_labels: Sequence[str], label_column: str | None
) -> Opened | None:
    """Return x and y as a source, or None if they are tokens, features or texts with a class."""
    if is_frame(x):
        return _open_frame(x, y, model_labels, label_column)
    if not isinstance(x, list) or not x or model_input not in (None, "columns", "documents"):
        return None

    if y is not None and all(isinstance(text, str) for text in x):
        return _open_texts_with_spans(x, y, model_input)

    first = _record(x[0])
    if not isinstance(first, Mapping):
        return None
    if not model_input and (y is not None or not (label_column or _is_labelled(first))):
        return None  # they are dicts of features

    records = list(map(_record, x))
    if y is None:
        return Opened(plain_records(_NAME, records), None)
    if len(y) != len(records):
        raise DataError(f"{len(y)} labels for {len(records)} examples")
    labelled = (
        {**record, "label": label} if isinstance(record, Mapping) else record
        for record, label in zip(records, y, strict=True)
    )
    return Opened(plain_records(_NAME, labelled), "label")


def _open_frame(
    frame: Any, y: Any, model_labels: Sequence[str], label_column: str | None
) -> Opened | None:
    """Leave numbers alone as a matrix, unless one of the columns holds the class."""
    is_numbers = is_matrix(frame) and not label_column
    if is_numbers and (y is not None or not _has_class_column(frame, model_labels)):
        return None
    if y is None:
        return Opened(open_frame(frame, None), None)

    if is_frame(y):
        y = y.squeeze(axis=1)
    return Opened(open_frame(frame, np.asarray(y, object).tolist()), "label")


def _has_class_column(frame: Any, model_labels: Sequence[str]) -> bool:
    for heading, column in frame.items():
        if is_heading(str(heading), ANY_LABEL_HEADINGS):
            classes = {str(value).removesuffix(".0") for value in column}
            if not model_labels or not classes.isdisjoint(model_labels):
                return True
    return False


def _open_texts_with_spans(texts: list[str], y: Any, model_input: str | None) -> Opened | None:
    are_all_empty = all(isinstance(answer, list) and not answer for answer in y)
    has_spans = any(isinstance(answer, Mapping) or _holds_spans(answer) for answer in y)
    if not has_spans and not (are_all_empty and model_input == "columns"):
        return None
    if len(y) != len(texts):
        raise DataError(f"{len(y)} lists of spans for {len(texts)} texts")

    fields = (answer if isinstance(answer, Mapping) else {"entities": answer} for answer in y)
    records = ({"text": text, **own} for text, own in zip(texts, fields, strict=True))
    return Opened(plain_records(_NAME, records), None)


def _holds_spans(value: Any) -> bool:
    if not isinstance(value, list | tuple) or not value or isinstance(value[0], str):
        return False
    return span_fields(plain(value[0])) is not None


def _record(item: Any) -> Any:
    match item:
        case [str(text), Mapping() as fields]:
            return {"text": text, **fields}
        case [str(text), list(spans)] if not spans or _holds_spans(spans):
            return {"text": text, "entities": spans}
    is_spacy_doc = hasattr(item, "ents")
    return item.to_json() if is_spacy_doc else item


def _is_labelled(record: Mapping[Any, Any]) -> bool:
    """Tell a record with a text and its labels from a dict of features."""
    has_text = isinstance(record.get("text"), str) or isinstance(record.get("tokens"), list)
    names = f"{LABEL_HEADINGS}|entities|spans|ents|answer"
    if has_text and any(is_heading(str(key), names) for key in record):
        return True
    return bool(tool_of([{str(key): value for key, value in record.items()}]).NAME)
