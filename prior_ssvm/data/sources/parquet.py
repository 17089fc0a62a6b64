"""Parquet files: as records if they hold lists or texts, and otherwise as a table."""

import io
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ...system.errors import DataError
from ..blocks import display_name
from ..headings import TEXT_HEADINGS, TOKEN_TABLE_HEADINGS, is_heading
from .records import Fields, Records, plain_records
from .table import NamedTable, Table, cell_text

_BATCH_ROWS = 1_000


def open_parquet(path: str, pieces: Iterator[bytes]) -> Records | Table:
    """Open the file. pieces are its bytes, which a pipe must give whole: the index comes last."""
    name = display_name(path)
    try:
        import pyarrow.parquet
    except ImportError:
        remedy = "install it with pip install 'prior_ssvm[parquet]'"
        raise DataError("reading Parquet needs an extra", name, remedy=remedy) from None

    with _faults_named(name):
        is_file = path != "-" and os.path.isfile(path)
        source = pyarrow.OSFile(os.fsencode(path)) if is_file else io.BytesIO(b"".join(pieces))
        file = pyarrow.parquet.ParquetFile(source)
        # pandas adds columns for its index.
        fields = [x for x in file.schema_arrow if not x.name.startswith("__index_level_")]
        headings = [field.name for field in fields]

    rows = _rows(file, headings, name)
    if _holds_texts(headings) or any(pyarrow.types.is_nested(field.type) for field in fields):
        return plain_records(name, rows)
    return NamedTable(name, headings, ([cell_text(row[x]) for x in headings] for row in rows))


@contextmanager
def _faults_named(path: str) -> Iterator[None]:
    import pyarrow

    try:
        yield
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        reason = " ".join(str(error).split())[:200]
        raise DataError(f"not usable as Parquet: {reason}", path) from None


def _holds_texts(headings: list[str]) -> bool:
    if any(is_heading(heading, TOKEN_TABLE_HEADINGS) for heading in headings):
        return False
    return any(is_heading(heading, TEXT_HEADINGS) for heading in headings)


def _rows(file: Any, headings: list[str], path: str) -> Iterator[Fields]:
    try:
        features = json.loads(file.schema_arrow.metadata[b"huggingface"])["info"]["features"]
    except (LookupError, TypeError, ValueError):
        features = None

    with _faults_named(path):
        for batch in file.iter_batches(_BATCH_ROWS, columns=headings):
            yield from (_with_class_names(row, features) for row in batch.to_pylist())


def _with_class_names(value: Any, feature: Any) -> Any:
    """Replace numbered classes by their names. feature is Hugging Face's account of the value."""
    if isinstance(feature, list) and feature:
        return _with_class_names(value, feature[0])
    if not isinstance(feature, dict):
        return value
    if "feature" in feature and "_type" in feature:  # a Sequence, List or LargeList
        return _with_class_names(value, feature["feature"])
    if isinstance(value, list):
        return [_with_class_names(item, feature) for item in value]
    if isinstance(value, dict):
        return {key: _with_class_names(item, feature.get(key)) for key, item in value.items()}

    names = feature.get("names")
    if not isinstance(names, list) or type(value) is not int:
        return value
    if value >= len(names):
        raise ValueError(f"class {value} is not among the {len(names)} that its metadata names")
    return names[value] if value >= 0 else None  # a test set's withheld labels are −1
