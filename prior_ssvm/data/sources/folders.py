"""Folders: of brat's files, of Parquet shards, or of a subfolder of texts for each class."""

import os
from collections.abc import Iterator

from ...system.errors import DataError
from ..blocks import read_blocks
from .records import Fields, Records, file_name
from .table import Table

_HIDDEN = (".", "__MACOSX", "Thumbs.db", "desktop.ini")
_DEEPEST = 8  # subfolders, since a link may lead back up
_SPLITS = {"train", "test", "validation", "valid", "val", "dev"}
_KINDS = (
    "a folder must hold a folder for each class with a file for each text, "
    "or brat's .txt and .ann files, or Parquet files"
)


def open_folder(path: str, encoding: str | None) -> Records | Table:
    files = list(_files_in(path, _DEEPEST))
    suffixes = [os.path.splitext(file)[1].lower() for file in files]
    if ".parquet" in suffixes:
        from .parquet import open_shards

        shards = [file for file in files if file.lower().endswith(".parquet")]
        return open_shards(path, shards)

    classes = [entry for entry in _entries(path) if os.path.isdir(entry)]
    if ".ann" in suffixes or (".txt" in suffixes and not classes):
        from .brat import open_brat

        return open_brat(path, files, encoding)

    files = [file for folder in classes for file in _entries(folder)]
    if not files or not all(map(os.path.isfile, files)):
        raise DataError(_KINDS, path)
    if {os.path.basename(folder).lower() for folder in classes} <= _SPLITS:
        cause = "its folders are the parts of a corpus, and would be read as classes"
        raise DataError(cause, path, remedy="name one part, or one of its files")
    return Records(path, enumerate((_record(file, path, encoding) for file in files), 1))


def _entries(folder: str) -> list[str]:
    try:
        names = sorted(os.listdir(folder))
    except OSError as error:
        raise DataError(f"cannot read: {error.strerror}", folder) from None
    return [os.path.join(folder, name) for name in names if not name.startswith(_HIDDEN)]


def _files_in(folder: str, depth: int) -> Iterator[str]:
    for entry in _entries(folder):
        if not os.path.isdir(entry):
            yield entry
        elif not depth:
            raise DataError(f"it lies over {_DEEPEST} folders deep", entry)
        elif not os.path.basename(entry).startswith(("_temporary", "_delta_log")):  # of Spark
            yield from _files_in(entry, depth - 1)


def _record(file: str, root: str, encoding: str | None) -> Fields:
    text = b"".join(block.text for block in read_blocks(file, encoding)).decode()
    name = file_name(file, root)
    return {"text": text.strip(), "label": os.path.dirname(name), "file": name}
