"""Finds a pretrained transformer's files, in a folder or on the Hugging Face Hub."""

import hashlib
import json
import os
import re
import sys
from contextlib import suppress
from fnmatch import fnmatch
from functools import cache, partial
from importlib.util import find_spec
from typing import Any, NamedTuple

from ..system.errors import DataError
from .extractors import file_version

_ABSENT = "there is no such file or folder"
# No pickles and no code: only these are ever downloaded.
_WHOLE = "model.safetensors"
_SHARDS = "model-*.safetensors"
_INDEX = "model.safetensors.index.json"
_WEIGHTS = (_WHOLE, _SHARDS)
_FILES = ("*.json", "*.txt", "*.model", *_WEIGHTS)
# What decides the rows. Models depend on this list: never change it.
_DIGESTED = (
    *("config.json", "tokenizer*", "vocab.*", "merges.txt", "*.model"),
    *("added_tokens.json", "special_tokens_map.json", *_WEIGHTS),
)
_HEADS = {"TokenClassification": "columns", "SequenceClassification": "documents"}


class Checkpoint(NamedTuple):
    """A transformer's files. As a prior, it becomes a model once the target has been read."""

    name: str  # on the Hub, or an absolute path
    revision: str | None  # the Hub's commit
    folder: str

    def files(self, patterns: tuple[str, ...]) -> list[str]:
        """Return the names of its files that match any of the glob patterns."""
        names = sorted(os.listdir(self.folder))
        return [name for name in names if any(fnmatch(name, each) for each in patterns)]

    def indexed_shards(self) -> list[str]:
        """Return the files that the index names, or none if the weights are in one file."""
        if self.files((_WHOLE,)) or not self.files((_INDEX,)):
            return []
        places = self.json(_INDEX).get("weight_map")
        if not (places and isinstance(places, dict)):
            raise DataError(f"its {_INDEX} is damaged", self.name)

        names = sorted(set(map(str, places.values())))
        for name in names:
            if not re.fullmatch(r"[\w.-]+\.safetensors", name):
                cause = f"its {_INDEX} names {name[:60]!r}, which is no safetensors file beside it"
                raise DataError(f"{cause}; pickled weights are never loaded", self.name)
        return names

    def weights(self) -> list[str]:
        """Return the paths of the whole, or else of its shards."""
        names = self.files((_WHOLE,)) or self.indexed_shards() or self.files((_SHARDS,))
        return [os.path.join(self.folder, name) for name in names]

    def json(self, file: str, kind: type = dict) -> Any:
        """Return a file's content, which is empty if there is no such file."""
        try:
            with open(os.path.join(self.folder, file), "rb") as opened:
                found = json.load(opened)
        except FileNotFoundError:
            return kind()
        except (ValueError, RecursionError):
            found = None
        if not isinstance(found, kind):
            raise DataError(f"its {file} is damaged", self.name)
        return found

    @property
    def head_input(self) -> str | None:
        """What its head labels: "columns" for a tagger, and "documents" for a classifier."""
        classes = str(self.json("config.json").get("architectures"))
        return next((kind for task, kind in _HEADS.items() if task in classes), None)

    @property
    def is_regression(self) -> bool:
        return self.json("config.json").get("problem_type") == "regression"

    @property
    def gives_sets(self) -> bool:
        """Whether its head gives each text a set of labels."""
        return self.json("config.json").get("problem_type") == "multi_label_classification"

    def digest(self) -> str:
        """Return the SHA-256 of the files that decide its output."""
        names = self.files(_DIGESTED)
        if shards := self.indexed_shards():  # Others may be left from an earlier save.
            names = sorted({name for name in names if not fnmatch(name, _SHARDS)}.union(shards))
        paths = [os.path.join(self.folder, name) for name in names]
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
    """Refuse the transformer of that name unless the encoder extra is installed."""
    if missing := [each for each in ("torch", "transformers") if find_spec(each) is None]:
        remedy = 'install the encoder extra, with pip install ".[encoder]" in prior_ssvm\'s folder'
        cause = f"a transformer needs {' and '.join(missing)}; {remedy}"
        raise DataError(cause if os.path.exists(name) else f"{_ABSENT}, and {cause}", name)


def is_path(name: str) -> bool:
    """Say whether it can only be meant as a path. A name on the Hub has at most one slash."""
    folder = os.path.dirname(name)
    return name.startswith((".", "~")) or "/" in folder or os.path.isdir(folder)


def _hub_failure(error: Exception) -> str:
    """Give the cause and a remedy. The client wraps the Hub's answer after a look in its cache."""
    from huggingface_hub import errors

    answer = error if isinstance(error, errors.HfHubHTTPError) else error.__cause__
    status = answer.response.status_code if isinstance(answer, errors.HfHubHTTPError) else 0
    log_in = "log in with `hf auth login`"
    by_hand = "or download it elsewhere and give its folder"

    if isinstance(answer, errors.GatedRepoError):
        return f"the Hugging Face Hub gates this model; accept the terms on its page, and {log_in}"
    if isinstance(answer, errors.RevisionNotFoundError):
        return "the Hugging Face Hub no longer has this revision of it; restore it from a copy"
    if isinstance(answer, errors.RemoteEntryNotFoundError):
        return "its repository on the Hugging Face Hub lacks a file of a transformers model"

    if status == 429:
        return f"the Hugging Face Hub has had too many requests (429); try later, or {log_in}"
    if status >= 500:
        return f"the Hugging Face Hub is failing ({status}); try later, {by_hand}"
    if status == 403:
        return f"access to it on the Hugging Face Hub is forbidden (403); {log_in}, {by_hand}"
    if status or isinstance(error, errors.HFValidationError):
        cause = "the Hugging Face Hub gives no model of this name; check its spelling"
        return f"{cause}, or {log_in} if it is private"

    cause = f"it cannot be fetched from the Hugging Face Hub ({type(error).__name__})"
    return f"{cause}; check the network, {by_hand}"


def _download(name: str, revision: str | None, digest: str | None) -> str:
    """Return the folder of a copy from the Hub, in the client's cache."""
    import huggingface_hub
    from tqdm import tqdm

    class Bar(tqdm):
        def __init__(self, *args: object, **kwargs: object) -> None:
            shown = {"disable": not sys.stderr.isatty(), "delay": 1, "leave": False}
            super().__init__(*args, **kwargs | shown)  # type: ignore[call-overload]

    patterns = {"allow_patterns": list(_FILES), "ignore_patterns": ["*/*"]}
    snapshot = partial(huggingface_hub.snapshot_download, name, **patterns)
    if digest:  # a whole copy needs no network, and any other is completed
        with suppress(OSError, ValueError):
            copy = snapshot(revision=revision, local_files_only=True)
            if Checkpoint(name, revision, copy).digest() == digest:
                return copy

    try:
        # The commit is that of the config, as in transformers. A mirror may list others it lacks.
        config = huggingface_hub.hf_hub_download(
            name, "config.json", revision=revision, tqdm_class=Bar
        )
        commit = os.path.basename(os.path.dirname(config))
        copy = snapshot(revision=commit, tqdm_class=Bar)
        if not Checkpoint(name, commit, copy).weights():
            huggingface_hub.list_repo_files(name, revision=commit)  # a snapshot hides its failure
        return copy
    except Exception as error:  # the Hub's client also passes on those of its HTTP library
        raise DataError(f"{_ABSENT}, and {_hub_failure(error)}", name) from None


def fetch_file(checkpoint: Checkpoint, file: str) -> None:
    """Download a file that the usual patterns leave out, such as one in a subfolder."""
    if checkpoint.revision and not os.path.exists(os.path.join(checkpoint.folder, file)):
        import huggingface_hub

        try:
            huggingface_hub.hf_hub_download(checkpoint.name, file, revision=checkpoint.revision)
        except Exception as error:
            raise DataError(f"{file}: {_hub_failure(error)}", checkpoint.name) from None


def find_checkpoint(
    name: str, revision: str | None = None, digest: str | None = None
) -> Checkpoint:
    """Find a transformer, in a folder of that name if there is one, and else on the Hub.

    `revision` and `digest` are what a model records of it.
    """
    if os.path.isdir(name):
        found = Checkpoint(os.path.abspath(name), None, name)
    elif revision is None and (os.path.exists(name) or is_path(name)):
        cause = "not a folder" if os.path.exists(name) else "no such folder"
        raise DataError(f"{cause}; a transformer is a folder, or a name on the Hub", name)
    else:
        require_extra(name)
        folder = _download(name, revision, digest)
        found = Checkpoint(name, os.path.basename(folder), folder)

    for shard in found.indexed_shards():
        fetch_file(found, shard)
        if not os.path.isfile(os.path.join(found.folder, shard)):
            raise DataError(f"it lacks {shard}, which its {_INDEX} names", name)
    if not (found.files(("config.json",)) and found.weights()):
        cause = "a transformer needs a config.json and a model.safetensors, as save_pretrained "
        raise DataError(f"{cause}writes them; pickled weights are never loaded", name)
    require_extra(name)
    return found
