"""An encoder in NumPy, small enough for its output to be worked out by other means."""

import json
import sys
import zlib
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from prior_ssvm.features import checkpoint

WIDTH, N_PIECES = 12, 97
TABLE = np.sin(np.square(np.arange(N_PIECES * WIDTH))).reshape(N_PIECES, WIDTH).astype(np.float32)


def pieces_of(word):
    return [zlib.crc32(word[at : at + 3].encode()) % N_PIECES for at in range(0, len(word), 3)]


def layer(pieces, number):
    """Each layer adds more of the piece before."""
    before = np.vstack([np.zeros((1, WIDTH), np.float32), TABLE[pieces[:-1]]])
    return TABLE[pieces] + np.float32(number / 8) * before


def head(states, n_labels):
    return 4 * states[..., :n_labels] + np.arange(n_labels, dtype=np.float32) / 3


class StandIn:
    n_layers, width, window, batch = 4, WIDTH, 24, 100

    def __init__(self, found, log):
        self.checkpoint, self.digest, self.log = found, found.digest(), log
        self.labels = tuple(json.loads(Path(found.folder, "config.json").read_text())["labels"])

    def pieces(self, words):
        return [pieces_of(word) or [0] for word in words]

    def run(self, rows, groups):
        self.log += rows
        last = np.full((len(rows), max(map(len, rows)), WIDTH), np.nan, np.float32)
        sums = [last.copy() for _ in groups]
        for b, row in enumerate(rows):
            assert len(row) <= self.window
            for states, layers in zip(sums, groups, strict=True):
                states[b, : len(row)] = sum(layer(row, number) for number in layers)
            last[b, : len(row)] = layer(row, self.n_layers)
        return sums, head(last, len(self.labels))


def folder(name, labels=(), weights="weights"):
    Path(name).mkdir(exist_ok=True)
    Path(name, "config.json").write_text(json.dumps({"labels": labels}))
    Path(name, "model.safetensors").write_text(weights)
    return name


def install(monkeypatch):
    """Gives the list of all rows that get encoded."""
    log = []
    module = SimpleNamespace(load_transformer=lambda found: StandIn(found, log))
    monkeypatch.setitem(sys.modules, "prior_ssvm.features.transformer", module)
    monkeypatch.setattr(checkpoint, "require_extra", lambda name: None)
    return log
