"""Writes the benchmarks' large inputs.

usage: generate.py zipf OUT SENTENCES LABELS   a made-up tagged corpus with a Zipf vocabulary
       generate.py repeat OUT FILE TIMES       a file repeated, with its qids running on
       generate.py join OUT FILE SENTENCES N   a column file's first sentences, as N sequences
"""

import gzip
import sys
from itertools import islice

import numpy as np

VOCABULARY = 200_000
MEAN_LENGTH = 20
SUCCESSORS = 6  # that may follow each tag


def zipf(out: str, n_sentences: str, n_labels: str) -> None:
    """Draw tags from a sparse Markov chain. A word has a usual tag, and one time in ten another."""
    rng = np.random.default_rng(0)
    k = int(n_labels)
    letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
    words = ["".join(rng.choice(letters, size)) for size in rng.integers(3, 9, VOCABULARY)]
    successors = rng.integers(k, size=(k, SUCCESSORS))
    successors[:, 0] = (np.arange(k) + 1) % k  # so that every tag can be reached

    lengths = 1 + rng.poisson(MEAN_LENGTH - 1, int(n_sentences))
    n_tokens = int(lengths.sum())
    weights = 1 / np.arange(1, VOCABULARY // k + 1)
    turns = rng.integers(SUCCESSORS, size=n_tokens).tolist()
    ranks = rng.choice(len(weights), n_tokens, p=weights / weights.sum()).tolist()
    is_ambiguous = (rng.random(n_tokens) < 0.1).tolist()
    draws = zip(turns, ranks, is_ambiguous, strict=True)

    following = successors.tolist()
    tag = 0
    with open(out, "w", encoding="utf-8") as file:
        for length in lengths:
            for turn, rank, ambiguous in islice(draws, length):
                tag = following[tag][turn]
                usual_tag = (tag + 1) % k if ambiguous else tag
                file.write(f"{words[rank * k + usual_tag]}\tT{tag}\n")
            file.write("\n")


def repeat(out: str, path: str, times: str) -> None:
    opener = gzip.open if path.endswith(".gz") else open
    with opener(path, "rt", encoding="utf-8") as file:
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
