"""Opens a path as the source that its content calls for."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import chain

from ..blocks import blocks_and_faults, display_name, raw_pieces
from ..options import ReadOptions
from . import Source
from .lines import Lines


def open_source(
    path: str, options: ReadOptions, as_typed: bool = False, pieces: Iterator[bytes] | None = None
) -> Source:
    """Open a file or a folder. The modules for rarer sources are imported only for them.

    as_typed reads text as open_lines does. pieces are the raw ones of a file that is open already.
    """
    if options.format == "text":
        return open_lines(path, options, as_typed, pieces)

    if path != "-" and os.path.isdir(path):
        from .folders import open_folder

        return open_folder(path, options.encoding)

    pieces = pieces or raw_pieces(path, as_typed)
    start = next(pieces, b"")
    pieces = chain([start], pieces)
    if start.startswith(b"PAR1\x15"):
        from .parquet import open_parquet

        return open_parquet(path, pieces)

    return open_lines(path, options, as_typed, pieces)


def open_lines(
    path: str, options: ReadOptions, as_typed: bool = False, pieces: Iterator[bytes] | None = None
) -> Lines:
    """Open a text file. as_typed takes every line as it is, and of a pipe awaits only the first."""
    blocks = blocks_and_faults(path, options.encoding, options.skip_lines, True, as_typed, pieces)
    is_pipe = path == "-" or not os.path.isfile(path)
    return Lines(display_name(path), blocks, as_typed, is_awaited=as_typed and is_pipe)


def with_records(source: Source, format: str | None, model_labels: Sequence[str] = ()) -> Source:
    """Return the records that a text file holds as JSON or for fastText, or else the source."""
    if not isinstance(source, Lines) or format not in (None, "jsonl", "documents"):
        return source

    start = source.opening.text[:5000]
    if format == "jsonl" or re.search(rb"(?m)^\s*[\[{]", start):
        from .json_files import json_records

        if records := json_records(source, insists=format == "jsonl"):
            return records

    if b"__label__" in start:
        from .fasttext import fasttext_records

        return fasttext_records(source, model_labels) or source
    return source
