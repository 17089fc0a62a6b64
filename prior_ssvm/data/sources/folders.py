"""A folder with a subfolder for each class, and a file for each text."""

import os

from ...system.errors import DataError, warn
from ..blocks import read_blocks
from .records import Fields, Records

_HIDDEN = (".", "__MACOSX", "Thumbs.db", "desktop.ini")


def open_folder(path: str, encoding: str | None) -> Records:
    classes = [entry for entry in _entries(path) if os.path.isdir(entry)]
    files = [file for folder in classes for file in _entries(folder)]
    if not files or not all(map(os.path.isfile, files)):
        cause = "a folder of documents must hold a folder for each class, with a file for each text"
        raise DataError(cause, path)

    warn(f"each of its {len(classes)} folders is read as a class, and each file as one text", path)
    return Records(path, enumerate((_record(file, path, encoding) for file in files), 1))


def _entries(folder: str) -> list[str]:
    try:
        names = sorted(os.listdir(folder))
    except OSError as error:
        raise DataError(f"cannot read: {error.strerror}", folder) from None
    return [os.path.join(folder, name) for name in names if not name.startswith(_HIDDEN)]


def _record(file: str, root: str, encoding: str | None) -> Fields:
    text = b"".join(block.text for block in read_blocks(file, encoding)).decode()
    name = os.path.relpath(file, root).encode(errors="replace").decode()  # it may be no UTF-8
    return {"text": text.strip(), "label": os.path.dirname(name), "file": name}
