"""Saves models, and loads them: our own of any kind, and other programs'."""

from collections.abc import Iterable, Iterator
from itertools import chain

from ..data.blocks import Block, display_name, read_blocks
from ..data.sections import CLOSING_LINE, FORMAT_NAME, Sections, version_line
from ..system.errors import DataError, warn
from ..system.output import open_output
from .base import BaseModel
from .linear import LinearModel


def model_text(model: BaseModel, threads: int = 1) -> Iterator[bytes]:
    return chain([version_line()], model.sections("", threads), [CLOSING_LINE])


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
    """Of the model's text, as it was read or as it would be written."""
    return model.origin.get("digest") or _digest(model_text(model))


def _read_own(sections: Sections) -> BaseModel:
    settings = sections.settings("model")
    kind = settings.required("kind", str)
    model: BaseModel
    if kind == "linear":
        model = LinearModel.from_sections(sections, "", settings)
    elif kind == "stacked":
        from .stacked import StackedModel

        model = StackedModel.from_sections(sections, "", settings)
    elif kind == "kernel":
        from .kernel import KernelModel

        model = KernelModel.from_sections(sections, settings)
    else:
        raise DataError(
            f"unknown model kind {kind[:60]!r}; a newer release may know it", sections.path
        )
    sections.finish()
    return model


def _blocks(path: str) -> Iterator[Block]:
    """A model has no --encoding to offer, so unreadable bytes get another remedy."""
    try:
        yield from read_blocks(path, joined=False)
    except DataError as error:
        if "--encoding" not in error.cause:
            raise
        cause = "not UTF-8 text: a binary model (CRFsuite's, CRF++'s, a pickle), or a damaged one"
        raise DataError(cause, error.path, error.line) from None


def is_model(first: Block) -> bool:
    from .importers.registry import is_foreign_model

    return first.text.startswith(FORMAT_NAME.encode()) or is_foreign_model(first)


def load_model(path: str, with_digest: bool = False, threads: int = 1) -> BaseModel:
    return model_from_blocks(_blocks(path), display_name(path), with_digest, threads)


def model_from_blocks(
    stream: Iterator[Block], name: str, with_digest: bool = False, threads: int = 1
) -> BaseModel:
    first = next(stream, None)
    if first is None:
        raise DataError("the model file is empty", name)
    if first.text.startswith(FORMAT_NAME.encode()):
        blocks = [first, *stream]
        model = _read_own(Sections(name, first, blocks[1:], threads))
    else:
        from .importers.registry import importer_for

        importer = importer_for(first, name)
        blocks = [first, *stream]
        model = importer(blocks, name)
    model.origin["path"] = name
    if with_digest:
        model.origin["digest"] = _digest(block.text for block in blocks)
    if model.record.get("converged") == "no":
        warn(f"its training did not converge (stopped by {model.record.get('stopped-by')})", name)
    return model
