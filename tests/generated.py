"""Made-up texts and sentences, for tests of what adapting gains and keeps."""

import json

import numpy as np
from support import write

import prior_ssvm


def word(number):
    return "".join(np.random.default_rng(number).choice(list("abcdefghijklmnopqrstuvw"), 5))


def documents(name, classes, n, seed=0, own_words=12):
    """Each text has three words of its class's own among six common ones."""
    rng, lines = np.random.default_rng(seed), []
    for k in classes * n:
        own = 1000 + own_words * k + rng.integers(0, own_words, 3)
        words = rng.permutation([*own, *rng.zipf(1.4, 6) % 300])
        lines.append(json.dumps({"text": " ".join(map(word, words.tolist())), "label": f"c{k}"}))
    return write(f"{name}.jsonl", "\n".join(lines) + "\n")


def sentences(n, domain, seed):
    """Names follow a cue in both domains. The second also has its own, in lower case, and some
    labels are wrong."""
    rng, xs, ys = np.random.default_rng(seed), [], []
    for _ in range(n):
        x, y = [], []
        for _ in range(3):
            kind = int(rng.integers(2))
            name = word(2000 + 500 * kind + 250 * domain + int(rng.zipf(1.3)) % 250)
            cue = word(10 * kind + int(rng.integers(3 + 4 * domain)))
            x += [word(100 + int(rng.zipf(1.3)) % 800), cue, name if domain else name.title()]
            y += ["O", "O", "O" if rng.random() < 0.1 * domain else ("B-PER", "B-LOC")[kind]]
        xs.append(x)
        ys.append(y)
    return xs, ys


def accuracy(model, path):
    return 100 * prior_ssvm.load(model).score(path)


def using(out):
    return out.split("Using: ")[1].split(" (")[0].split()


def as_columns(name, words, tags):
    pairs = zip(words, tags, strict=True)
    return write(name, "\n".join("".join(map("{}\t{}\n".format, *pair)) for pair in pairs))
