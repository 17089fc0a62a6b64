"""Reads Parquet in batches of a bounded size, though a tiny file may repeat a huge text.

Texts stay in their dictionaries until a batch has been measured.
"""

import os
from collections.abc import Iterator
from typing import Any

import pyarrow
import pyarrow.compute
import pyarrow.parquet

from ...system.errors import DataError
from .. import blocks, limits

_BATCH_ROWS = 1_000
_VALUE_BYTES = 2  # the least that a value and its separator take in a text file


def small_batches(source: Any, columns: list[str], path: str) -> Iterator[Any]:
    """Yield batches of about a block's worth of decoded bytes, or of one row."""
    allowance = limits.unpacked_bytes(source.seek(0, os.SEEK_END))
    chunks = _column_chunks(pyarrow.parquet.ParquetFile(source), allowance, path)

    # Delta encodings give no dictionary, and each value may be as long as its whole chunk.
    texts = [chunk for chunk in chunks if chunk.physical_type.endswith("BYTE_ARRAY")]
    deltas = [x for x in texts if any(name.startswith("DELTA") for name in x.encodings)]
    longest = max((chunk.total_uncompressed_size for chunk in deltas), default=0)
    n_rows = max(1, min(_BATCH_ROWS, limits.LINE_BYTES // (longest + 1)))
    shared = {x.path_in_schema for x in texts} - {x.path_in_schema for x in deltas}

    file = pyarrow.parquet.ParquetFile(source, read_dictionary=sorted(shared))
    for batch in file.iter_batches(n_rows, columns=columns, use_threads=False):
        allowance -= _batch_bytes(batch)
        if allowance < 0:
            raise DataError(limits.UNPACKS_TOO_FAR, path)
        yield from _in_parts(batch, path)


def _column_chunks(file: Any, allowance: int, path: str) -> list[Any]:
    """Return the metadata of each group's columns, or refuse a file that declares too much."""
    groups = list(map(file.metadata.row_group, range(file.num_row_groups)))
    sizes = (max(x.total_byte_size, _VALUE_BYTES * x.num_rows * x.num_columns) for x in groups)
    if sum(sizes) > allowance:
        raise DataError(limits.UNPACKS_TOO_FAR, path)

    # A scan raises an error for damaged metadata, where asking for it would abort the process.
    file.scan_contents()
    chunks = [group.column(place) for group in groups for place in range(group.num_columns)]
    if _VALUE_BYTES * sum(chunk.num_values for chunk in chunks) > allowance:
        raise DataError(limits.UNPACKS_TOO_FAR, path)
    return chunks


def _in_parts(batch: Any, path: str) -> Iterator[Any]:
    n_bytes = _batch_bytes(batch)
    if n_bytes > blocks.BLOCK_BYTES and len(batch) > 1:
        half = len(batch) // 2
        yield from _in_parts(batch.slice(0, half), path)
        yield from _in_parts(batch.slice(half), path)
    elif n_bytes > limits.LINE_BYTES:
        raise DataError(f"a row is over the limit of {limits.LINE_BYTES >> 20} MiB", path)
    else:
        yield batch


def _batch_bytes(batch: Any) -> int:
    return sum(map(_decoded_bytes, batch.columns))


def _decoded_bytes(array: Any) -> int:
    """Return about the size that the values would have in a text file."""
    kind = array.type
    if pyarrow.types.is_struct(kind):
        return sum(map(_decoded_bytes, array.flatten()))
    if pyarrow.types.is_map(kind):
        return _decoded_bytes(array.values)
    if pyarrow.types.is_nested(kind):
        return _decoded_bytes(array.flatten())

    is_shared = pyarrow.types.is_dictionary(kind)
    try:
        lengths = pyarrow.compute.binary_length(array.dictionary if is_shared else array)
    except pyarrow.ArrowNotImplementedError:  # They are no texts.
        return _VALUE_BYTES * len(array)
    if is_shared:
        lengths = lengths.take(array.indices)
    return _VALUE_BYTES * len(array) + (pyarrow.compute.sum(lengths).as_py() or 0)
