"""Opens a path as the source that its content calls for."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import chain

from ..blocks import WORKBOOK_SIGNATURES, blocks_and_faults, display_name, raw_pieces
from ..options import ReadOptions
from . import Source
from .lines import Lines

_RASA_KEY = re.compile(r"nlu: *(#.*)?$")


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

        # The index comes last, so a pipe must be read whole.
        is_file = path != "-" and os.path.isfile(path)
        return open_parquet(display_name(path), None if is_file else b"".join(pieces))

    if start.startswith(WORKBOOK_SIGNATURES):
        from .workbook import open_workbook

        return open_workbook(display_name(path), b"".join(pieces), options.skip_lines)

    return open_lines(path, options, as_typed, pieces)


def open_lines(
    path: str, options: ReadOptions, as_typed: bool = False, pieces: Iterator[bytes] | None = None
) -> Lines:
    """Open a text file. as_typed takes every line as it is, and of a pipe awaits only the first."""
    blocks = blocks_and_faults(path, options.encoding, options.skip_lines, True, as_typed, pieces)
    is_pipe = path == "-" or not os.path.isfile(path)
    return Lines(display_name(path), blocks, as_typed, is_awaited=as_typed and is_pipe)


def with_records(source: Source, format: str | None, model_labels: Sequence[str] = ()) -> Source:
    """Return a text file's records, as JSON, Rasa or fastText has them, or else the source."""
    if not isinstance(source, Lines) or format not in (None, "jsonl", "documents"):
        return source

    start = source.opening.text[:5000]
    is_yaml = b"nlu:" in source.opening.text and any(map(_RASA_KEY.match, source.head))
    if not source.is_awaited and (is_yaml or re.search(rb"(?m)^## ?intent:", start)):
        from .rasa import rasa_records

        return rasa_records(source, is_yaml)

    if format == "jsonl" or re.search(rb"(?m)^\s*[\[{]", start):
        from .json_files import json_records

        if records := json_records(source, insists=format == "jsonl"):
            return records

    if b"__label__" in start:
        from .fasttext import fasttext_records

        return fasttext_records(source, model_labels) or source
    return source
