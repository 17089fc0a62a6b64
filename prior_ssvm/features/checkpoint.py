"""Finds a pretrained transformer's files, in a folder or on the Hugging Face Hub."""

import hashlib
import os
import sys
from contextlib import suppress
from fnmatch import fnmatch
from functools import cache
from importlib.util import find_spec
from typing import NamedTuple

from ..system.errors import DataError
from .extractors import file_version

_ABSENT = "there is no such file or folder"
# No pickles and no code: only these are ever downloaded.
_WEIGHTS = ("model.safetensors", "model-*.safetensors")
_FILES = ("*.json", "*.txt", "*.model", *_WEIGHTS)
# What decides the rows. Models depend on this list: never change it.
_DIGESTED = (
    *("config.json", "tokenizer*", "vocab.*", "merges.txt", "*.model"),
    *("added_tokens.json", "special_tokens_map.json", *_WEIGHTS),
)


class Checkpoint(NamedTuple):
    name: str  # on the Hub, or an absolute path
    revision: str | None  # the Hub's commit
    folder: str

    def files(self, patterns: tuple[str, ...]) -> list[str]:
        names = sorted(os.listdir(self.folder))
        return [name for name in names if any(fnmatch(name, each) for each in patterns)]

    def digest(self) -> str:
        paths = [os.path.join(self.folder, name) for name in self.files(_DIGESTED)]
        return _digest(tuple((path, file_version(path)) for path in paths))


@cache
def _digest(versions: tuple[tuple[str, object], ...]) -> str:
    state = hashlib.sha256()
    for path, _ in versions:
        state.update(f"{os.path.basename(path)}\0{os.path.getsize(path)}\0".encode())
        with open(path, "rb") as file:
            while piece := file.read(1 << 20):
                state.update(piece)
    return f"sha256:{state.hexdigest()}"


def require_extra(name: str) -> None:
    if missing := [each for each in ("torch", "transformers") if find_spec(each) is None]:
        remedy = 'install the encoder extra, with pip install ".[encoder]" in prior_ssvm\'s folder'
        cause = f"a transformer needs {' and '.join(missing)}; {remedy}"
        raise DataError(cause if os.path.exists(name) else f"{_ABSENT}, and {cause}", name)


def is_path(name: str) -> bool:
    """Whether it can only be meant as one. A name on the Hub has at most one slash."""
    folder = os.path.dirname(name)
    return name.startswith((".", "~")) or "/" in folder or os.path.isdir(folder)


def _download(name: str, revision: str | None) -> str:
    import huggingface_hub
    from huggingface_hub import errors

    def snapshot(**more: bool) -> str:
        from tqdm import tqdm

        class Bar(tqdm):
            def __init__(self, *args: object, **kwargs: object) -> None:
                super().__init__(*args, **kwargs | shown)  # type: ignore[call-overload]

        shown = {"disable": not sys.stderr.isatty(), "delay": 1, "leave": False}
        patterns = {"allow_patterns": list(_FILES), "ignore_patterns": ["*/*"]}
        return huggingface_hub.snapshot_download(
            name, revision=revision, tqdm_class=Bar, **patterns, **more
        )

    if revision:  # a commit never changes, so a copy of one needs no network
        with suppress(OSError, ValueError):
            if Checkpoint(name, revision, folder := snapshot(local_files_only=True)).files(
                _WEIGHTS
            ):
                return folder
    try:
        return snapshot()
    except Exception as error:  # the Hub's client also passes on those of its HTTP library
        refusals = (errors.HfHubHTTPError, errors.HFValidationError)
        if isinstance(error, refusals) or isinstance(error.__cause__, refusals):
            cause = "the Hugging Face Hub gives no model of this name; check its spelling, or "
            cause += "log in with `hf auth login` if it is private"
        else:
            cause = f"it cannot be fetched from the Hugging Face Hub ({type(error).__name__}); "
            cause += "check the network, or download it elsewhere and give its folder"
        raise DataError(f"{_ABSENT}, and {cause}", name) from None


def find_checkpoint(name: str, revision: str | None = None) -> Checkpoint:
    """A folder of that name wins over the Hub."""
    if os.path.isdir(name):
        found = Checkpoint(os.path.abspath(name), None, name)
    elif revision is None and (os.path.exists(name) or is_path(name)):
        cause = "not a folder" if os.path.exists(name) else "no such folder"
        raise DataError(f"{cause}; a transformer is a folder, or a name on the Hub", name)
    else:
        require_extra(name)
        folder = _download(name, revision)
        found = Checkpoint(name, os.path.basename(folder), folder)
    if not (found.files(("config.json",)) and found.files(_WEIGHTS)):
        cause = "a transformer needs a config.json and a model.safetensors, as save_pretrained "
        raise DataError(f"{cause}writes them; pickled weights are never loaded", name)
    require_extra(name)
    return found
