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


class _Mode(NamedTuple):
    flag: str  # which older files set, in place of naming the mode
    pool: Callable[[Matrix, np.ndarray], np.ndarray]  # of the last layer's rows and places from 1


# The vectors of flagged modes stand in this order.
_MODES = {
    "cls": _Mode("cls_token", lambda rows, _: rows[0]),
    "max": _Mode("max_tokens", lambda rows, _: rows.max(axis=0)),
    "mean": _Mode("mean_tokens", lambda rows, _: rows.mean(axis=0)),
    "mean_sqrt_len_tokens": _Mode(
        "mean_sqrt_len_tokens", lambda rows, _: rows.sum(axis=0) / len(rows) ** 0.5
    ),
    "weightedmean": _Mode("weightedmean_tokens", lambda rows, places: np.average(rows, 0, places)),
    "lasttoken": _Mode("lasttoken", lambda rows, _: rows[-1]),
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
        return np.concatenate([_MODES[mode].pool(states[first:], places) for mode in self.modes])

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
            modes=modes,
            prompt=settings.optional("prompt", lambda text: _text(json.loads(text[:10_000]))) or "",
            pools_prompt=not settings.optional("pool-prompt", one_of("no")),
            normalised=bool(settings.optional("normalise", one_of("yes"))),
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
    folders = {module["type"].rpartition(".")[2]: module["path"] for module in modules}
    if "Pooling" not in folders:
        return None
    if not re.fullmatch(r"\w+", folders["Pooling"]):
        raise ValueError(folders["Pooling"])

    file = f"{folders['Pooling']}/config.json"
    fetch_file(checkpoint, file)
    config = checkpoint.json(file)
    if not config:
        raise DataError(f"it lacks {file}")

    flagged = [name for name, mode in _MODES.items() if config.get(f"pooling_mode_{mode.flag}")]
    modes = np.ravel(config.get("pooling_mode") or flagged or "mean").tolist()
    return Pooling(
        modes=tuple(map(one_of(*_MODES), modes)),
        prompt=_prompt(checkpoint),
        pools_prompt=bool(config.get("include_prompt", True)),
        normalised="Normalize" in folders,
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
