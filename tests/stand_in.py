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
    n_layers, width, longest, batch = 4, WIDTH, 24, 100
    spaces_words = ignores_padding = True

    def __init__(self, found, log):
        self.checkpoint, self.digest, self.log = found, found.digest(), log
        config = found.json("config.json")
        self.labels, self.rounding = tuple(config["labels"]), config.get("rounding", 0)
        self.head_input = found.head_input
        self.has_eight_bits, self.opening, self.closing = bool(self.rounding), [], []
        if config.get("specials"):
            self.opening, self.closing = [1], [2]

    def pieces(self, words):
        return [pieces_of(word.lstrip()) or [0] for word in words]

    def vocabulary(self):
        words = {pieces_of(word)[0]: word for word in self.checkpoint.json("config.json")["words"]}
        return [words.get(k, "##") for k in range(N_PIECES)], TABLE

    def run(self, batches, groups, eight_bits):
        for rows, _ in batches:
            sums, logits = self.forward(rows, groups)
            if eight_bits and self.rounding:
                sums = [self.rounding * np.round(each / self.rounding) for each in sums]
            yield sums, np.nanmean(logits, axis=1) if self.head_input == "documents" else logits

    def forward(self, rows, groups):
        self.log += rows
        last = np.full((len(rows), max(map(len, rows)), WIDTH), np.nan, np.float32)
        sums = [last.copy() for _ in groups]
        for b, row in enumerate(rows):
            assert len(row) <= self.longest
            for states, layers in zip(sums, groups, strict=True):
                states[b, : len(row)] = sum(layer(row, number) for number in layers)
            last[b, : len(row)] = layer(row, self.n_layers)
        return sums, head(last, len(self.labels))


def folder(name, labels=(), weights="weights", task="Token", **more):
    """With labels it is a tagger, or for the task "Sequence" a classifier."""
    Path(name).mkdir(exist_ok=True)
    architectures = [f"StandInFor{task}Classification"] if labels else []
    config = {"labels": labels, "architectures": architectures, "words": [], **more}
    Path(name, "config.json").write_text(json.dumps(config))
    Path(name, "model.safetensors").write_text(weights)
    return name


def install(monkeypatch):
    """Gives the list of all rows that get encoded."""
    log = []
    module = SimpleNamespace(load_transformer=lambda found: StandIn(found, log))
    monkeypatch.setitem(sys.modules, "prior_ssvm.features.transformer", module)
    monkeypatch.setattr(checkpoint, "require_extra", lambda name: None)
    return log
