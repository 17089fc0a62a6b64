"""Saves models, and loads them: our own of any kind, and other programs'."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib import import_module
from itertools import chain
from types import ModuleType

from ..data.blocks import Block, display_name, raw_pieces, utf8_blocks
from ..data.sections import CLOSING_LINE, FORMAT_NAME, Sections, version_line
from ..system.errors import DataError, warn
from ..system.output import open_output
from .base import BaseModel

# For each kind of model, the module of this folder that has its read() and write().
_MODULES = {"linear": "linear_file", "stacked": "stacked", "kernel": "kernel_file"}


def _module_for(kind: str) -> ModuleType:
    return import_module(f".{_MODULES[kind]}", __package__)


def model_text(model: BaseModel, threads: int = 1) -> Iterator[bytes]:
    yield version_line()
    yield from _module_for(model.KIND).write(model, threads)
    yield CLOSING_LINE


def save_model(model: BaseModel, path: str, threads: int = 1) -> None:
    with open_output(path) as output:
        for piece in model_text(model, threads):
            output.write(piece)


def _digest(pieces: Iterable[bytes]) -> str:
    import hashlib

    state = hashlib.sha256()
    for piece in pieces:
        state.update(piece)
    return f"sha256:{state.hexdigest()}"


def digest_of(model: BaseModel) -> str:
    """Return the SHA-256 of the model's text, as it was read or as it would be written."""
    return model.origin.get("digest") or _digest(model_text(model))


def _read_own(sections: Sections) -> BaseModel:
    settings = sections.settings("model")
    kind = settings.required("kind", str)
    if kind not in _MODULES:
        cause = f"unknown model kind {kind[:60]!r}; a newer release may know it"
        raise DataError(cause, sections.path)

    model = _module_for(kind).read(sections, settings)
    sections.finish()
    return model


def _blocks(path: str, pieces: Iterator[bytes]) -> Iterator[Block]:
    cause = "not UTF-8 text: this is no model of a known kind, or it is damaged"
    return utf8_blocks(path, cause, joined=False, pieces=pieces)


def _is_foreign(head: bytes) -> bool:
    if head.startswith(FORMAT_NAME.encode()):
        return False
    from .importers.registry import is_foreign_model

    return is_foreign_model(head)


def is_model(head: bytes) -> bool:
    """Tell whether a file is a model, by the first of its raw pieces."""
    with suppress(DataError):
        if not _is_foreign(head):
            head = next((block.text for block in _blocks("", iter([head[:64]]))), b"")
    return head.startswith(FORMAT_NAME.encode()) or _is_foreign(head)


def _imported(head: bytes, pieces: Iterable[bytes], name: str) -> tuple[BaseModel, list[bytes]]:
    from .importers.registry import importer_for

    importer = importer_for(head, name)
    data = b"".join(pieces)
    return importer(data, name), [data]


def load_model(
    path: str, with_digest: bool = False, threads: int = 1, pieces: Iterator[bytes] | None = None
) -> BaseModel:
    """Read a model of any kind. `pieces` are the file's raw bytes, if it is open already."""
    name = display_name(path)
    if pieces is None:
        pieces = raw_pieces(path)
    head = next(pieces, b"")
    pieces = chain([head], pieces)
    stream = _blocks(path, pieces)

    if _is_foreign(head):  # it may be binary, or hold its user's text in any encoding
        model, texts = _imported(head, pieces, name)
    elif (first := next(stream, None)) is None:
        raise DataError("the model file is empty", name)
    elif first.text.startswith(FORMAT_NAME.encode()):
        rest = list(stream)
        model = _read_own(Sections(name, first, rest, threads))
        texts = [block.text for block in (first, *rest)]
    else:  # after a byte-order mark
        model, texts = _imported(first.text, (block.text for block in chain([first], stream)), name)

    model.origin["path"] = name
    if with_digest:
        model.origin["digest"] = _digest(texts)
    if model.record.get("converged") == "no":
        warn(f"its training did not converge (stopped by {model.record.get('stopped-by')})", name)
    return model
