"""Slow, plain answers that share no code with the product."""

import itertools

import numpy as np
from cvxopt import matrix, solvers


def path_score(scores, transitions, path):
    edges = sum(transitions[a, b] for a, b in itertools.pairwise(path))
    return edges + sum(scores[t, k] for t, k in enumerate(path))


def all_paths(n_tokens, n_labels):
    return list(itertools.product(range(n_labels), repeat=n_tokens))


def chain_psi(x, path, n_labels):
    """Feature × label counts, then label × label counts."""
    emissions, transitions = np.zeros((x.shape[1], n_labels)), np.zeros((n_labels, n_labels))
    for row, label in zip(x, path, strict=True):
        emissions[:, label] += row
    for a, b in itertools.pairwise(path):
        transitions[a, b] += 1
    return np.append(emissions, transitions)


def chain_constraints(x, y, lengths, n_labels, loss):
    """For each example, (δΨ, L) of every labelling."""
    ends = np.cumsum(lengths)[:-1]
    return [
        [
            (
                chain_psi(rows, gold, n_labels) - chain_psi(rows, path, n_labels),
                loss * np.sum(gold != path),
            )
            for path in all_paths(len(gold), n_labels)
        ]
        for rows, gold in zip(np.split(x, ends), np.split(y, ends), strict=True)
    ]


def set_constraints(x, y, loss):
    """For each example, (δΨ, L) of every set of labels."""
    sets = np.array(list(itertools.product([0, 1], repeat=y.shape[1])))
    return [
        [(np.outer(row, gold - other).ravel(), loss * np.sum(gold != other)) for other in sets]
        for row, gold in zip(x, y.astype(int), strict=True)
    ]


def primal(w, prior, constraints, budgets):
    slacks = [max(loss - w @ delta for delta, loss in example) for example in constraints]
    return (w - prior) @ (w - prior) / 2 + np.dot(budgets, slacks)


def _qp(*arrays):
    options = {"show_progress": False, "abstol": 1e-9, "reltol": 1e-10, "feastol": 1e-9}
    result = solvers.qp(*(matrix(np.asarray(array, float)) for array in arrays), options=options)
    return np.array(result["x"]).ravel()


def structural_optimum(prior, constraints, budgets):
    """The primal QP over w and a slack for each example, with every constraint written out."""
    d, n = len(prior), len(constraints)
    rows = [
        (np.append(-delta, -np.eye(n)[i]), -loss)
        for i, example in enumerate(constraints)
        for delta, loss in example
    ]
    quadratic = np.diag(np.append(np.ones(d), np.zeros(n)))
    w = _qp(quadratic, np.append(-prior, budgets), [r for r, _ in rows], [b for _, b in rows])[:d]
    return primal(w, prior, constraints, budgets)


def svm_dual_optimum(gram, y, bounds, source=None):
    n = len(y)
    q = (gram + (source is not None)) * np.outer(y, y)
    linear = np.ones(n) if source is None else 1 - y * source
    box = np.vstack([-np.eye(n), np.eye(n)]), np.append(np.zeros(n), bounds)
    alpha = _qp(q, -linear, *box, *([[y], [0]] if source is None else []))
    return linear @ alpha - alpha @ q @ alpha / 2
