"""Parquet files: as JSON lines if they hold lists or texts, and otherwise as CSV."""

import io
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ..system.errors import DataError
from .blocks import display_name
from .tables.dialect import Dialect
from .tables.headings import TEXT_HEADINGS, TOKEN_TABLE_HEADINGS, is_heading

_BATCH_ROWS = 1_000


def _named(value: Any, feature: Any) -> Any:
    """Numbered classes by their names. feature is Hugging Face's account of the value."""
    if isinstance(feature, list) and feature:
        return _named(value, feature[0])
    if not isinstance(feature, dict):
        return value
    if "feature" in feature and "_type" in feature:  # a Sequence, List or LargeList
        return _named(value, feature["feature"])
    if isinstance(value, list):
        return [_named(item, feature) for item in value]
    if isinstance(value, dict):
        return {key: _named(item, feature.get(key)) for key, item in value.items()}
    if isinstance(names := feature.get("names"), list) and type(value) is int:
        if value >= len(names):
            raise ValueError(f"class {value} is not among the {len(names)} that its metadata names")
        return names[value] if value >= 0 else None  # a test set's withheld labels are −1
    return value


def _lines(file: Any) -> Iterator[bytes]:
    from pyarrow import types

    schema, features = file.schema_arrow, None
    with suppress(LookupError, TypeError, ValueError):
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
    fields = [x for x in schema if not x.name.startswith("__index_level_")]  # pandas adds those
    names = [field.name for field in fields]
    has_words = any(is_heading(name, TOKEN_TABLE_HEADINGS) for name in names)
    has_text = not has_words and any(is_heading(name, TEXT_HEADINGS) for name in names)
    as_json = has_text or any(types.is_nested(field.type) for field in fields)
    if not as_json:
        yield Dialect(",").text([names])
    for batch in file.iter_batches(_BATCH_ROWS, columns=names):
        rows = _named(batch.to_pylist(), features)
        if as_json:
            yield "".join(f"{json.dumps(row, default=str)}\n" for row in rows).encode()
        else:
            yield Dialect(",").text(row.values() for row in rows)


def parquet_lines(path: str, pieces: Iterator[bytes]) -> Iterator[bytes]:
    """pieces are the file's bytes, for a pipe, since the index comes last."""
    try:
        import pyarrow.parquet
    except ImportError:
        remedy = "install it with pip install 'prior_ssvm[parquet]'"
        raise DataError(
            "reading Parquet needs an extra", display_name(path), remedy=remedy
        ) from None
    try:
        with open(path, "rb") if os.path.isfile(path) else io.BytesIO(b"".join(pieces)) as source:
            yield from _lines(pyarrow.parquet.ParquetFile(source))
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        reason = " ".join(str(error).split())[:200]
        raise DataError(f"not usable as Parquet: {reason}", display_name(path)) from None
