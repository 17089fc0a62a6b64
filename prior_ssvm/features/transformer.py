"""Runs a frozen transformer. Only this module and eight_bit.py import PyTorch."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, reduce
from threading import Lock
from typing import Any

import numpy as np
import torch
import transformers

from ..system.errors import DataError, OptionError
from .checkpoint import Checkpoint
from .eight_bit import use_eight_bits
from .pieces import Groups
from .projection import Matrix
from .runtime import current_runtime

_LONGEST_WINDOW = 128  # pieces; sentence encoders and taggers are trained on little more
_CPU_BATCH = 512  # pieces, whose activations then stay in the cache
_GPU_BATCH = 8192
_SAFELY = {"trust_remote_code": False, "local_files_only": True}


def _device(name: str | None) -> torch.device:
    gpu = torch.accelerator.current_accelerator(True) if name not in (None, "cpu") else None
    if name in (None, "cpu", "auto"):
        return gpu or torch.device("cpu")
    try:
        device = torch.device(name)
    except RuntimeError:
        raise OptionError(f"--device takes cpu, auto, cuda, cuda:N or mps, not {name!r}") from None
    if (
        not gpu
        or gpu.type != device.type
        or (device.index or 0) >= torch.accelerator.device_count()
    ):
        cause = "PyTorch finds no such GPU; use --device cpu, or install a PyTorch built for yours"
        raise DataError(f"--device {name}: {cause}")
    return device


@contextmanager
def _quietly(name: str) -> Iterator[None]:
    """transformers reports at length, and raises errors of many kinds for files it cannot use."""
    log = transformers.logging
    level, bars = log.get_verbosity(), log.is_progress_bar_enabled()
    log.set_verbosity(log.CRITICAL)
    log.disable_progress_bar()
    try:
        yield
    except (DataError, MemoryError):
        raise
    except Exception as error:
        reason = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        if "trust_remote_code" in str(error):
            reason = "it needs code of its own, which is never run"
        raise DataError(f"not usable as a text encoder: {reason}", name) from None
    finally:
        log.set_verbosity(level)
        if bars:
            log.enable_progress_bar()


@contextmanager
def _computing() -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(current_runtime().threads or before)
    try:
        with torch.inference_mode():
            yield
    except torch.OutOfMemoryError:
        raise MemoryError("the device cannot hold this encoder; use --device cpu") from None
    finally:
        torch.set_num_threads(before)


class Transformer:
    """A Network of pieces.py."""

    def __init__(self, checkpoint: Checkpoint, digest: str, device: torch.device) -> None:
        self.checkpoint, self.digest, self._device = checkpoint, digest, device
        self._lock = Lock()
        self.batch = _CPU_BATCH if device.type == "cpu" else _GPU_BATCH
        with _quietly(checkpoint.name), _computing():
            config = transformers.AutoConfig.from_pretrained(checkpoint.folder, **_SAFELY)
            is_tagger = any("TokenClassification" in kind for kind in config.architectures or ())
            self.labels = tuple(config.id2label[k] for k in range(config.num_labels * is_tagger))
            self._load_tokenizer()
            self._load_model(config)
            positions = getattr(config, "max_position_embeddings", 0)
            # RoBERTa's first two positions are not for pieces.
            room = min(positions - 2 if positions > 0 else np.inf, self._tokenizer.model_max_length)
            self.window = int(min(_LONGEST_WINDOW, room)) - len(self._opening + self._closing)
            states = self._run([np.array(self.pieces(["a"])[0])]).hidden_states
            self.n_layers, self.width = len(states) - 1, states[-1].shape[-1]

    def _load_tokenizer(self) -> None:
        """[SEP] in a text is only text."""
        if not self.checkpoint.files(("tokenizer.json", "vocab.*", "*.model")):
            raise ValueError("it has no tokenizer; save that in the same folder")
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(
            self.checkpoint.folder, split_special_tokens=True, **_SAFELY
        )
        sample = self._tokenizer("a", return_special_tokens_mask=True)
        own = np.flatnonzero(np.equal(sample["special_tokens_mask"], 0))
        self._opening = sample["input_ids"][: own[0]]
        self._closing = sample["input_ids"][own[-1] + 1 :]

    def _load_model(self, config: Any) -> None:
        kind = (
            transformers.AutoModelForTokenClassification if self.labels else transformers.AutoModel
        )
        model, report = kind.from_pretrained(
            self.checkpoint.folder,
            use_safetensors=True,
            dtype=torch.float32,
            output_loading_info=True,
            **_SAFELY,
        )
        used = "encoder." if config.is_encoder_decoder else ""
        missing = [key for key in report["missing_keys"] if "pooler" not in key and used in key]
        if missing:  # they would be drawn at random
            raise ValueError(f"its weights lack {min(missing)}")
        self._model = (model.get_encoder() if used else model).eval().to(self._device)
        if self._device.type == "cpu":
            use_eight_bits(self._model)

    def pieces(self, words: list[str]) -> list[list[int]]:
        """A word that yields none, such as a soft hyphen, counts as unknown.

        Each is cut as after a space. Not every tokenizer heeds add_prefix_space.
        """
        with self._lock:  # a call sets the tokenizer's padding and truncation
            found = self._tokenizer(
                [f" {x}" for x in words], add_special_tokens=False, verbose=False
            )
        return [pieces or [self._tokenizer.unk_token_id or 0] for pieces in found["input_ids"]]

    def _run(self, rows: list[np.ndarray]) -> Any:
        rows = [np.concatenate([self._opening, row, self._closing]) for row in rows]
        lengths = np.array([len(row) for row in rows])
        mask = np.arange(lengths.max()) < lengths[:, None]
        ids = np.full(mask.shape, self._tokenizer.pad_token_id or 0, np.int64)
        ids[mask] = np.concatenate(rows)
        return self._model(
            input_ids=torch.from_numpy(ids).to(self._device),
            attention_mask=torch.from_numpy(mask.astype(np.int64)).to(self._device),
            output_hidden_states=True,
        )

    def run(self, rows: list[np.ndarray], groups: Groups) -> tuple[list[Matrix], Matrix]:
        def own(states: torch.Tensor) -> Matrix:
            return states[:, len(self._opening) :].cpu().numpy()

        with _computing():
            output = self._run(rows)
            sums = [reduce(torch.add, (output.hidden_states[k] for k in each)) for each in groups]
            return list(map(own, sums)), own(output.logits if self.labels else sums[0][:, :, :0])


@lru_cache(2)
def _loaded(checkpoint: Checkpoint, digest: str, device: torch.device) -> Transformer:
    return Transformer(checkpoint, digest, device)


def load_transformer(checkpoint: Checkpoint) -> Transformer:
    """The last two stay in memory."""
    device = _device(current_runtime().device)
    return _loaded(checkpoint, checkpoint.digest(), device)
