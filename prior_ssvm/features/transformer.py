"""Runs a frozen transformer. Only this module, loading.py and eight_bit.py import PyTorch."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache, reduce
from threading import Lock
from typing import Any

import numpy as np
import torch
import transformers

from ..system.errors import DataError, OptionError
from .checkpoint import Checkpoint
from .eight_bit import IN_EIGHT_BITS, allow_eight_bits
from .loading import load_config, load_network, load_tokenizer, spaces_words
from .pieces import Batch, Groups, Output
from .projection import Matrix
from .runtime import CPUS, FLOAT_CPU, current_runtime

_LONGEST_ROW = 512  # pieces
_CPU_BATCH = 512  # pieces, whose activations then stay in the cache
_GPU_BATCH = 8192

# The tokenizer's own threads would ignore --threads, and complain after a fork.
os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")


def _device(name: str | None) -> torch.device:
    if name in CPUS:
        return torch.device("cpu")
    gpu = torch.accelerator.current_accelerator(True)
    if name == "auto":
        return gpu or torch.device("cpu")

    try:
        device = torch.device(name)
    except RuntimeError:
        names = f"cpu, {FLOAT_CPU}, auto, cuda, cuda:N or mps"
        raise OptionError(f"--device takes {names}, not {name!r}") from None

    has_that_type = gpu is not None and gpu.type == device.type
    if not has_that_type or (device.index or 0) >= torch.accelerator.device_count():
        cause = "PyTorch finds no such GPU; use --device cpu, or install a PyTorch built for yours"
        raise DataError(f"--device {name}: {cause}")
    return device


@contextmanager
def _quietly(name: str) -> Iterator[None]:
    """Silence transformers, and turn its many kinds of error about a file into a DataError."""
    log = transformers.logging
    level = log.get_verbosity()
    had_bars = log.is_progress_bar_enabled()
    log.set_verbosity(log.CRITICAL)
    log.disable_progress_bar()

    try:
        yield
    except (DataError, MemoryError):
        raise
    except Exception as error:
        reason = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        raise DataError(f"not usable as a text encoder: {reason}", name) from None
    finally:
        log.set_verbosity(level)
        if had_bars:
            log.enable_progress_bar()


@contextmanager
def _without_openmp() -> Iterator[int]:
    """Leave PyTorch one thread meanwhile, and yield the number that it had.

    OpenMP's threads spin while they wait for each other, which is ruinous on a busy machine, and a
    forked process waits for them for ever. Threads of our own run a batch each instead.
    """
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield before
    finally:
        torch.set_num_threads(before)


def _is_same(plain: torch.Tensor, padded: torch.Tensor) -> bool:
    return bool((padded[:, : plain.shape[1]] - plain).norm() <= 2e-5 * plain.norm())


class Transformer:
    """The Network of pieces.py that runs on PyTorch."""

    def __init__(self, checkpoint: Checkpoint, digest: str, device: torch.device) -> None:
        self.checkpoint = checkpoint
        self.digest = digest
        self.batch = _CPU_BATCH if device.type == "cpu" else _GPU_BATCH
        self._device = device
        self._lock = Lock()

        with _quietly(checkpoint.name), _without_openmp(), torch.inference_mode():
            config = load_config(checkpoint)
            self._tokenizer = load_tokenizer(checkpoint, config)
            network, self.head_input = load_network(checkpoint, config)
            self._network = network.to(device)

            self.has_eight_bits = device.type == "cpu" and allow_eight_bits(self._network)
            self.spaces_words = spaces_words(checkpoint, config, self._tokenizer)
            n_labels = config.num_labels if self.head_input else 0
            self.labels = tuple(str(config.id2label[k]) for k in range(n_labels))
            self.longest = self._longest_row(config)
            self._probe()

    def _longest_row(self, config: Any) -> int:
        longest = min(_LONGEST_ROW, self._tokenizer.model_max_length)
        positions = getattr(config, "max_position_embeddings", 0)
        if positions > 0:
            longest = min(longest, positions - 2)  # RoBERTa's first two are not for pieces.
        return int(longest)

    def _probe(self) -> None:
        """Run one word, to find the special pieces, the output's shape and any trace of padding."""
        sample = self._tokenizer("a", return_special_tokens_mask=True)
        ids = sample["input_ids"]
        own = np.flatnonzero(np.equal(sample["special_tokens_mask"], 0))
        self.opening = ids[: own[0]]
        self.closing = ids[own[-1] + 1 :]

        states, logits = self._forward([ids], len(ids))
        self.n_layers = len(states) - 1
        self.width = states[-1].shape[-1]

        padded_states, padded_logits = self._forward([ids], len(ids) + 1)
        has_same_states = _is_same(states[-1], padded_states[-1])
        self.ignores_padding = has_same_states and _is_same(logits, padded_logits)

    def pieces(self, words: list[str]) -> list[list[int]]:
        """Return each word's pieces. One that yields none, such as a soft hyphen, is unknown."""
        with self._lock:  # A call sets the tokenizer's padding and truncation.
            found = self._tokenizer(words, add_special_tokens=False, verbose=False)
        return [pieces or [self._tokenizer.unk_token_id or 0] for pieces in found["input_ids"]]

    def vocabulary(self) -> tuple[list[str], Matrix]:
        embeddings = self._network.get_input_embeddings().weight.detach().cpu().numpy()
        special = set(self._tokenizer.all_special_ids)
        words = [""] * len(embeddings)
        for piece, row in self._tokenizer.get_vocab().items():
            if row < len(words) and row not in special:
                words[row] = piece.lstrip("Ġ▁")  # These stand for a space.
        return words, embeddings

    def _forward(self, rows: list[np.ndarray], length: int) -> tuple[Any, Any]:
        """Return each layer's states, and the head's logits: no columns, if it has no head."""
        lengths = np.array([len(row) for row in rows])
        mask = np.arange(length) < lengths[:, None]
        ids = np.full(mask.shape, self._tokenizer.pad_token_id or 0, np.int64)
        ids[mask] = np.concatenate(rows)

        output = self._network(
            input_ids=torch.from_numpy(ids).to(self._device),
            attention_mask=torch.from_numpy(mask.astype(np.int64)).to(self._device),
            output_hidden_states=True,
            return_dict=True,
        )
        states = output.get("encoder_hidden_states") or output.hidden_states
        return states, output.logits if self.labels else states[0][:, :, :0]

    def run(self, batches: Iterable[Batch], groups: Groups, eight_bits: bool) -> Iterator[Output]:
        def run_one(batch: Batch) -> Output:
            IN_EIGHT_BITS.set(eight_bits)
            with torch.inference_mode():
                states, logits = self._forward(*batch)
                sums = [reduce(torch.add, (states[k] for k in each)) for each in groups]
                return [each.cpu().numpy() for each in sums], logits.cpu().numpy()

        threads = current_runtime().threads if self._device.type == "cpu" else 1
        running: deque[Future[Output]] = deque()
        try:  # the pool waits for its threads: to exit while one is in PyTorch aborts the process
            with _without_openmp() as usual, ThreadPoolExecutor(threads or usual) as pool:
                for batch in batches:
                    running.append(pool.submit(run_one, batch))
                    if len(running) > (threads or usual):
                        yield running.popleft().result()
                for future in running:
                    yield future.result()
        except torch.OutOfMemoryError:
            raise MemoryError("the device cannot hold this encoder; use --device cpu") from None


@lru_cache(2)
def _loaded(checkpoint: Checkpoint, digest: str, device: torch.device) -> Transformer:
    return Transformer(checkpoint, digest, device)


def load_transformer(checkpoint: Checkpoint) -> Transformer:
    """Load a transformer on the current device. The last two stay in memory."""
    device = _device(current_runtime().device)
    return _loaded(checkpoint, checkpoint.digest(), device)
