"""Writes the benchmarks' large inputs.

usage: generate.py zipf OUT SENTENCES LABELS   a made-up tagged corpus with a Zipf vocabulary
       generate.py repeat OUT FILE TIMES       a file repeated, with its qids running on
       generate.py join OUT FILE SENTENCES N   a column file's first sentences, as N sequences
"""

import gzip
import sys

import numpy as np

VOCABULARY, MEAN_LENGTH, SUCCESSORS = 200_000, 20, 6


def zipf(out: str, n_sentences: str, n_labels: str) -> None:
    """Tags follow a sparse Markov chain. A word has a usual tag, and one time in ten another."""
    rng, k = np.random.default_rng(0), int(n_labels)
    letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
    words = ["".join(rng.choice(letters, size)) for size in rng.integers(3, 9, VOCABULARY)]
    successors = rng.integers(k, size=(k, SUCCESSORS))
    successors[:, 0] = (np.arange(k) + 1) % k
    weights = 1 / np.arange(1, VOCABULARY // k + 1)
    lengths = 1 + rng.poisson(MEAN_LENGTH - 1, int(n_sentences))
    n = int(lengths.sum())
    draws = zip(
        rng.integers(SUCCESSORS, size=n).tolist(),
        rng.choice(len(weights), n, p=weights / weights.sum()).tolist(),
        (rng.random(n) < 0.1).tolist(),
        strict=True,
    )
    tag, following = 0, successors.tolist()
    with open(out, "w", encoding="utf-8") as file:
        for length in lengths:
            for _, (turn, rank, ambiguous) in zip(range(length), draws, strict=False):
                tag = following[tag][turn]
                file.write(f"{words[rank * k + (tag + ambiguous) % k]}\tT{tag}\n")
            file.write("\n")


def repeat(out: str, path: str, times: str) -> None:
    with (gzip.open if path.endswith(".gz") else open)(path, "rt", encoding="utf-8") as file:
        rows = [line.partition("qid:") for line in file]
    with open(out, "w", encoding="utf-8") as file:
        for copy in range(1, int(times) + 1):
            for label, marker, rest in rows:
                qid, _, features = rest.partition(" ")
                file.write(f"{label}qid:{copy}{qid:0>9} {features}" if marker else label)


def join(out: str, path: str, n_sentences: str, n_sequences: str) -> None:
    with gzip.open(path, "rt", encoding="utf-8", newline="\n") as file:
        sentences = file.read().split("\n\n")[: int(n_sentences)]
    size = len(sentences) // int(n_sequences)
    with open(out, "w", encoding="utf-8") as file:
        for first in range(0, len(sentences), size):
            file.write("\n".join(sentences[first : first + size]) + "\n\n")


if __name__ == "__main__":
    {"zipf": zipf, "repeat": repeat, "join": join}[sys.argv[1]](*sys.argv[2:])
