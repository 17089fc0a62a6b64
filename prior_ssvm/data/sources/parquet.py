"""Parquet files: as records if they hold lists or texts, and otherwise as a table."""

import io
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any
from urllib.parse import unquote

from ...system.errors import DataError, listed
from ..headings import TEXT_HEADINGS, TOKEN_TABLE_HEADINGS, is_heading
from .records import Fields, Records, plain_records
from .table import NamedTable, Table, cell_text

_SPLIT = re.compile(r"(?<![a-z])(train|test|validation|valid|dev)(?![a-z])")


class _File:
    """content is the file's bytes, if they came through a pipe."""

    def __init__(self, path: str, content: bytes | None = None) -> None:
        try:
            import pyarrow.parquet
        except ImportError:
            remedy = "install it with pip install 'prior_ssvm[parquet]'"
            raise DataError("reading Parquet needs an extra", path, remedy=remedy) from None

        self.path = path
        self._content = content
        with _faults_named(path), self._opened() as source:
            schema = pyarrow.parquet.ParquetFile(source).schema_arrow
            # pandas adds columns for its index.
            fields = [field for field in schema if not field.name.startswith("__index_level_")]
            self.headings = [field.name for field in fields]
        self.is_nested = any(pyarrow.types.is_nested(field.type) for field in fields)

        try:
            self._features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        except (LookupError, TypeError, ValueError):
            self._features = None

    def _opened(self) -> Any:
        import pyarrow

        if self._content is None:
            return pyarrow.OSFile(os.fsencode(self.path))
        return io.BytesIO(self._content)

    def rows(self) -> Iterator[Fields]:
        from .parquet_batches import small_batches

        with _faults_named(self.path), self._opened() as source:
            for batch in small_batches(source, self.headings, self.path):
                yield from (_with_class_names(row, self._features) for row in batch.to_pylist())


def open_parquet(path: str, content: bytes | None) -> Records | Table:
    file = _File(path, content)
    return _as_source(path, file.headings, file.is_nested, file.rows())


def open_shards(folder: str, paths: Sequence[str]) -> Records | Table:
    """Open the files in a folder as one. A subfolder such as label=spam gives its rows a field."""
    names = [os.path.relpath(path, folder) for path in paths]
    splits = sorted({split for name in names for split in _SPLIT.findall(name.lower())[-1:]})
    if len(splits) > 1:
        cause = f"its Parquet files are of several splits ({listed(splits)})"
        raise DataError(cause, folder, remedy="name one file, or give each split a folder")

    files = list(map(_File, paths))
    partitions = list(map(_partition, names))
    headings = [*files[0].headings, *(x for x in partitions[0] if x not in files[0].headings)]
    for file, partition in zip(files, partitions, strict=True):
        if {*file.headings, *partition} != set(headings):
            raise DataError(f"its columns are not those of {files[0].path}", file.path)

    def rows(file: _File, partition: Fields) -> Iterator[Fields]:
        return (partition | row for row in file.rows())

    joined = chain.from_iterable(map(rows, files, partitions))
    return _as_source(folder, headings, files[0].is_nested, joined)


def _partition(name: str) -> Fields:
    pairs = (part.split("=", 1) for part in name.split(os.sep)[:-1] if "=" in part)
    return {key: None if x == "__HIVE_DEFAULT_PARTITION__" else unquote(x) for key, x in pairs}


def _as_source(
    path: str, headings: list[str], is_nested: bool, rows: Iterable[Fields]
) -> Records | Table:
    if is_nested or _holds_texts(headings):
        return plain_records(path, rows)

    def cells() -> Iterator[list[str]]:
        with _faults_named(path):
            yield from ([cell_text(row[heading]) for heading in headings] for row in rows)

    return NamedTable(path, headings, cells())


@contextmanager
def _faults_named(path: str) -> Iterator[None]:
    import pyarrow

    try:
        yield
    except DataError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError, KeyError, OverflowError) as error:
        reason = " ".join(str(error).split())[:200]
        raise DataError(f"not usable as Parquet: {reason}", path) from None


def _holds_texts(headings: list[str]) -> bool:
    if any(is_heading(heading, TOKEN_TABLE_HEADINGS) for heading in headings):
        return False
    return any(is_heading(heading, TEXT_HEADINGS) for heading in headings)


def _with_class_names(value: Any, feature: Any) -> Any:
    """Replace numbered classes by their names. feature is Hugging Face's account of the value."""
    if isinstance(feature, list) and feature:
        return _with_class_names(value, feature[0])
    if not isinstance(feature, dict):
        return value
    if "feature" in feature and "_type" in feature:  # a Sequence, List or LargeList
        return _with_class_names(value, feature["feature"])
    if isinstance(value, dict):
        return {key: _with_class_names(item, feature.get(key)) for key, item in value.items()}

    names = feature.get("names")
    if isinstance(value, list):
        items = [_with_class_names(item, feature) for item in value]
        return None if names and None in items else items
    if not isinstance(names, list) or type(value) is not int:
        return value
    if value >= len(names):
        raise ValueError(f"class {value} is not among the {len(names)} that its metadata names")
    return names[value] if value >= 0 else None  # a test set's withheld labels are −1
