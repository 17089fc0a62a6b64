"""A folder with a subfolder for each class and a file for each text, as JSON lines."""

import json
import os
from collections.abc import Iterator

from ..system.errors import DataError, warn
from .blocks import read_blocks


def _entries(folder: str) -> list[str]:
    try:
        names = sorted(os.listdir(folder))
    except OSError as error:
        raise DataError(f"cannot read: {error.strerror}", folder) from None
    hidden = (".", "__MACOSX", "Thumbs.db", "desktop.ini")
    return [os.path.join(folder, name) for name in names if not name.startswith(hidden)]


def folder_lines(path: str, encoding: str | None) -> Iterator[bytes]:
    classes = list(filter(os.path.isdir, _entries(path)))
    files = [file for folder in classes for file in _entries(folder)]
    if not files or not all(map(os.path.isfile, files)):
        cause = "a folder of documents must hold a folder for each class, with a file for each text"
        raise DataError(cause, path)
    warn(f"each of its {len(classes)} folders is read as a class, and each file as one text", path)
    for file in files:
        text = b"".join(block.text for block in read_blocks(file, encoding)).decode().strip()
        label = os.path.basename(os.path.dirname(file))
        record = {"text": text, "label": label, "file": os.path.relpath(file, path)}
        yield f"{json.dumps(record, ensure_ascii=False)}\n".encode(errors="replace")
