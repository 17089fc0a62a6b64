"""Finds which of Python's objects are records or a table, to be read as a file's would be."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..system.errors import DataError
from .headings import ANY_LABEL_HEADINGS, LABEL_HEADINGS, is_heading
from .in_memory import is_matrix
from .schema import Schema
from .sources import Records, Source
from .sources.frames import is_frame, open_frame
from .sources.records import plain, plain_records
from .spans import span_fields
from .tools.exports import tool_of

_NAME = "<records>"


class Opened(NamedTuple):
    source: Source
    label_column: str | None  # where the labels went that were given apart


def listed(items: Any) -> Any:
    """Make a list of what can be gone through only once, or is a column."""
    if is_frame(items) or is_matrix(items):
        return items
    try:
        return list(items)
    except TypeError:
        raise DataError(f"expected a list of examples or labels, found {items!r:.60}") from None


def open_objects(
    x: Any, y: Any, model: Schema | None, model_labels: Sequence[str], label_column: str | None
) -> Opened | None:
    """Return x and y as a source, or None if they are tokens, features or texts with a class."""
    if is_frame(x):
        if is_matrix(x) and not label_column and not _is_table(x, y, model, model_labels):
            return None
        if y is None:
            return Opened(open_frame(x, None), None)
        y = y.squeeze(axis=1) if is_frame(y) else y
        return _with_own_labels(open_frame(x, np.asarray(y, object).tolist()))

    if not isinstance(x, list) or not x or (model and model.input not in ("columns", "documents")):
        return None
    if y is not None and all(isinstance(text, str) for text in x):
        return _open_texts_with_spans(x, y, model)

    first = _record(x[0])
    if not isinstance(first, Mapping):
        return None
    if not model and (y is not None or not (label_column or _is_labelled(first))):
        return None  # they are dicts of features
    return _open_records(list(map(_record, x)), y)


def _open_records(records: list[Any], y: Any) -> Opened:
    if y is None:
        return Opened(plain_records(_NAME, records), None)
    if len(y) != len(records):
        raise DataError(f"{len(y)} labels for {len(records)} examples")

    labelled = (
        {**record, "label": label} if isinstance(record, Mapping) else record
        for record, label in zip(records, y, strict=True)
    )
    return _with_own_labels(plain_records(_NAME, labelled))


def _with_own_labels(source: Source) -> Opened:
    """Let the labels that were given apart stand, whatever else a record says."""
    if isinstance(source, Records):
        source.may_be_export = False
    return Opened(source, "label")


def _is_table(frame: Any, y: Any, model: Schema | None, model_labels: Sequence[str]) -> bool:
    """Tell whether a frame of numbers needs its headings or its empty rows heeded.

    Any other is read as a matrix, which is quicker.
    """
    if y is not None:
        return False
    if model and model.headings and all(isinstance(name, str) for name in frame.columns):
        pairs = zip(model.headings, model.roles, strict=True)
        if list(frame.columns) != [heading for heading, role in pairs if role == "feature"]:
            return True
    if model and model.roles and frame.isna().all(axis=1).any():
        return True
    return _has_class_column(frame, model_labels)


def _has_class_column(frame: Any, model_labels: Sequence[str]) -> bool:
    for heading, column in frame.items():
        if is_heading(str(heading), ANY_LABEL_HEADINGS):
            classes = {str(value).removesuffix(".0") for value in column}
            if not model_labels or not classes.isdisjoint(model_labels):
                return True
    return False


def _open_texts_with_spans(texts: list[str], y: Any, model: Schema | None) -> Opened | None:
    are_all_empty = all(isinstance(answer, list) and not answer for answer in y)
    has_spans = any(isinstance(answer, Mapping) or _holds_spans(answer) for answer in y)
    if not has_spans and not (are_all_empty and model and model.input == "columns"):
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
