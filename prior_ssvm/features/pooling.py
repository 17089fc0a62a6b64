"""A sentence encoder's own way from a text to one vector, as sentence-transformers saves it."""

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..data.sections import Settings, one_of
from ..system.errors import DataError, warn
from .checkpoint import Checkpoint, fetch_file
from .projection import Matrix

# Of the last layer's rows, and their places from 1. Older files give each a flag, in this order.
_MODES: dict[str, tuple[str, Callable[[Matrix, np.ndarray], np.ndarray]]] = {
    "cls": ("cls_token", lambda rows, _: rows[0]),
    "max": ("max_tokens", lambda rows, _: rows.max(axis=0)),
    "mean": ("mean_tokens", lambda rows, _: rows.mean(axis=0)),
    "mean_sqrt_len_tokens": (
        "mean_sqrt_len_tokens",
        lambda rows, _: rows.sum(0) / len(rows) ** 0.5,
    ),
    "weightedmean": ("weightedmean_tokens", lambda rows, places: np.average(rows, 0, places)),
    "lasttoken": ("lasttoken", lambda rows, _: rows[-1]),
}


class Pooling(NamedTuple):
    modes: tuple[str, ...]  # whose vectors stand side by side
    prompt: str = ""
    pools_prompt: bool = True
    normalised: bool = False

    def pooled(self, states: Matrix, n_prompt: int) -> np.ndarray:
        """Pool states, which has a row for each piece, the special ones included."""
        first = 0 if self.pools_prompt else n_prompt
        places = np.arange(first, len(states)) + 1
        return np.concatenate([_MODES[mode][1](states[first:], places) for mode in self.modes])

    def settings(self) -> dict[str, str | None]:
        return {
            "pooling": " ".join(self.modes),
            "prompt": json.dumps(self.prompt) if self.prompt else None,
            "pool-prompt": None if self.pools_prompt else "no",
            "normalise": "yes" if self.normalised else None,
        }

    @classmethod
    def read(cls, settings: Settings) -> "Pooling | None":
        modes = settings.optional("pooling", lambda text: tuple(map(one_of(*_MODES), text.split())))
        if not modes:
            return None
        return cls(
            modes,
            settings.optional("prompt", lambda text: _text(json.loads(text[:10_000]))) or "",
            not settings.optional("pool-prompt", one_of("no")),
            bool(settings.optional("normalise", one_of("yes"))),
        )


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError(value)
    return value


def _prompt(checkpoint: Checkpoint) -> str:
    """Return the default prompt, or else the one for classification."""
    own = checkpoint.json("config_sentence_transformers.json")
    prompts = {name.lower(): text for name, text in (own.get("prompts") or {}).items()}
    name = own.get("default_prompt_name") or "classification"
    return _text(prompts.get(name.lower()) or "")


def _declared(checkpoint: Checkpoint) -> Pooling | None:
    modules = checkpoint.json("modules.json", list)
    folders = {each["type"].rpartition(".")[2]: each["path"] for each in modules}
    if "Pooling" not in folders:
        return None
    file = re.fullmatch(r"\w+", folders["Pooling"])[0] + "/config.json"  # type: ignore[index]
    fetch_file(checkpoint, file)
    if not (own := checkpoint.json(file)):
        raise DataError(f"it lacks {file}")
    flagged = [mode for mode, (flag, _) in _MODES.items() if own.get(f"pooling_mode_{flag}")]
    modes = np.ravel(own.get("pooling_mode") or flagged or "mean").tolist()
    return Pooling(
        tuple(map(one_of(*_MODES), modes)),
        _prompt(checkpoint),
        bool(own.get("include_prompt", True)),
        "Normalize" in folders,
    )


def declared_pooling(checkpoint: Checkpoint) -> Pooling | None:
    """Read the pooling. An encoder whose declaration is of no use still gives its layers."""
    try:
        return _declared(checkpoint)
    except DataError as error:
        cause = error.cause
    except (AttributeError, KeyError, TypeError, ValueError):
        cause = "its modules, pooling or prompts are not as sentence-transformers writes them"
    warn(f"its own pooling is not used: {cause}", checkpoint.name)
    return None


class TextSettings(NamedTuple):
    """How a sentence encoder was given its text."""

    lower_case: bool = False
    longest: int | None = None  # the most pieces in a row, the special ones included


def declared_text_settings(checkpoint: Checkpoint) -> TextSettings:
    """Read sentence_bert_config.json, which older encoders name after their own family."""
    files = checkpoint.files(("sentence_bert_config.json",))
    files = files or checkpoint.files(("sentence_*_config.json",))
    if not files:
        return TextSettings()

    declared = checkpoint.json(files[0])
    longest = declared.get("max_seq_length")
    if longest is not None and not isinstance(longest, int):
        raise DataError(f"the max_seq_length in its {files[0]} is no integer", checkpoint.name)
    return TextSettings(bool(declared.get("do_lower_case")), longest)
