"""Chains of any order by exhaustive search, with weights as a dict. No code is the product's."""

import itertools
from collections import Counter

import numpy as np
from cvxopt import matrix, solvers


def psi(rows, path, order, pairs):
    """rows: a dict of features for each token. Keys are (feature or None, run of labels)."""
    counts = Counter()
    for t, row in enumerate(rows):
        for name, value in row.items():
            counts[name, (path[t],)] += value
            if pairs and t:
                counts[name, tuple(path[t - 1 : t + 1])] += value
        for back in range(1, min(t, order) + 1):
            counts[None, tuple(path[t - back : t + 1])] += 1
    return counts


def score(weights, rows, path):
    return sum(weights.get(key, 0) * value for key, value in psi(rows, path, 3, True).items())


def random_weights(rng, features, labels, order, pairs, draw):
    keys = [(f, run) for n in range(1, 2 + pairs) for f in features for run in runs(labels, n)]
    keys += [(None, run) for n in range(2, order + 2) for run in runs(labels, n)]
    return {key: float(draw(rng)) for key in keys}


def runs(labels, length):
    return list(itertools.product(labels, repeat=length))


def _section_of(key):
    feature, run = key
    if feature is not None:
        return ("weights", "emissions.1")[len(run) - 1], feature, " ".join(run)
    name = f"transitions.{len(run) - 1}" if len(run) > 2 else "transitions"
    return name, " ".join(run[:-1]), run[-1]


def model_text(weights, labels, structure="chain", settings=()):
    lines = ["prior_ssvm model 1", "[model]", "kind\tlinear", f"structure\t{structure}"]
    lines += ["input\tattributes", "normalisation\tnfc", "loss-scale\t1", *settings]
    lines += ["[labels]", *labels]
    entries = sorted((*_section_of(key), value) for key, value in weights.items())
    for name, group in itertools.groupby(entries, lambda entry: entry[0]):
        lines += [f"[{name}]", *(f"{row}\t{column}\t{v!r}" for _, row, column, v in group)]
    return "\n".join([*lines, "[end]\n"])


def read_weights(text):
    weights, name = {}, ""
    for line in text.splitlines():
        if line.startswith("["):
            name = line[1:-1]
        elif name.startswith("transitions"):
            before, label, value = line.split("\t")
            weights[None, (*before.split(), label)] = float(value)
        elif name in ("weights", "emissions.1", "pairs"):
            feature, run, value = line.split("\t")
            weights[feature, tuple(run.split())] = float(value)
    return weights


def constraints(xs, ys, labels, joint, loss, rescaling, power):
    """For each example, (a, b) with ξ ≥ b − w·a for every labelling."""
    listed = []
    for rows, gold in zip(xs, ys, strict=True):
        right, example = joint(rows, gold), []
        for path in runs(labels, len(gold)):
            b = sum(map(loss, gold, path)) ** (1 / power)
            other, scale = joint(rows, path), b if rescaling == "slack" else 1
            example.append(({k: scale * (right[k] - other[k]) for k in {*right, *other}}, b))
        listed.append(example)
    return listed


def primal(weights, prior, listed, c, power):
    slacks = [
        max(b - sum(weights.get(key, 0) * value for key, value in a.items()) for a, b in example)
        for example in listed
    ]
    penalty = sum((weights.get(key, 0) - prior.get(key, 0)) ** 2 for key in {*weights, *prior})
    return penalty / 2 + c * np.mean(np.power(slacks, power))


def optimum(prior, listed, c, power):
    """The primal QP over w and the slacks, with every constraint written out."""
    keys = list(dict.fromkeys(key for example in listed for a, _ in example for key in a))
    d, n = len(keys), len(listed)
    rows = [
        [*(-a.get(key, 0) for key in keys), *-np.eye(n)[i]]
        for i, example in enumerate(listed)
        for a, _ in example
    ]
    arrays = (
        np.diag([1] * d + [2 * c / n * (power == 2)] * n),
        [-prior.get(key, 0) for key in keys] + [c / n * (power == 1)] * n,
        rows,
        [-b for example in listed for _, b in example],
    )
    options = {"show_progress": False, "abstol": 1e-9, "reltol": 1e-10, "feastol": 1e-9}
    x = solvers.qp(*(matrix(np.asarray(array, float)) for array in arrays), options=options)["x"]
    return primal(prior | dict(zip(keys, x, strict=False)), prior, listed, c, power)
