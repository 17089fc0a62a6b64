"""Times the solver alone on dense data, in CPU seconds of one thread.

usage: dense.py              a generated block of an encoder's size, against BLAS's arithmetic
       dense.py FILE C EPS   a multiclass SVM-light file
"""

import os
import sys
import time
from collections.abc import Callable
from dataclasses import replace

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

from prior_ssvm._native import decoding
from prior_ssvm._native.stop import Stop
from prior_ssvm.data.corpus import unlabelled_corpus
from prior_ssvm.data.dataset import Dataset
from prior_ssvm.data.dense import DenseBlock
from prior_ssvm.data.options import ReadOptions
from prior_ssvm.data.schema import Schema
from prior_ssvm.data.structures import CHAIN
from prior_ssvm.features.reader import FeatureReader
from prior_ssvm.models.weights import Weights
from prior_ssvm.problems.chain import ChainProblem
from prior_ssvm.solvers.control import Control
from prior_ssvm.solvers.n_slack import NSlackSolver

SENTENCES = 200
LENGTH = 35  # tokens in each
WIDTH = 768
LABELS = 35
OFFSETS = (0, -1, 1)  # of the rows that a token sees


def seconds(job: Callable[[], object], repeats: int = 5) -> float:
    """Return the least CPU time of several runs."""
    times = []
    for _ in range(repeats):
        started = time.process_time()
        job()
        times.append(time.process_time() - started)
    return min(times)


def arithmetic() -> None:
    """Time a sweep and an exact pass. The prior separates the data, so both only decode it."""
    rng = np.random.default_rng(0)
    n = SENTENCES * LENGTH
    data = Dataset.without_features(Schema("indices", CHAIN), np.arange(0, n + 1, LENGTH))
    names = [str(i) for i in range(WIDTH * len(OFFSETS))]
    rows = rng.normal(size=(n, WIDTH))
    data = data.with_dense(DenseBlock.named(rows, names, data.features, True, OFFSETS, (1, 1, 1)))

    prior = Weights.from_dense(100 * rng.normal(size=(len(names), LABELS)), np.eye(LABELS))
    table = prior.table()
    corpus = unlabelled_corpus(data, table)
    data = replace(data, targets=decoding.best_labels(table, corpus))
    sets = ChainProblem(data, prior, 1, 1).working_sets(1, 0, Stop())

    # A sentence's first and last tokens each lack one of the three rows.
    operations = 2 * len(names) * LABELS * SENTENCES * (LENGTH - 2 / 3)
    for name, kind, job in (
        ("a sweep", np.float32, lambda: sets.sweep(0.01)),
        ("an exact pass", np.float64, lambda: decoding.best_labels(table, corpus)),
    ):
        square = rng.normal(size=(1500, 1500)).astype(kind)
        peak = 2 * 1500**3 / seconds(lambda square=square: square @ square)
        rate = operations / seconds(job)
        print(
            f"  {name}, {kind.__name__}: {rate / 1e9:.1f} GFLOP/s, {rate / peak:.0%} of the "
            f"{peak / 1e9:.1f} of a large BLAS product"
        )


def solver(path: str, c: str, epsilon: str) -> None:
    data = FeatureReader(path, ReadOptions()).read()
    prior = Weights.zeros(len(data.features), len(data.labels), False)

    def solve() -> None:
        problem = ChainProblem(data, prior, 100, 1)
        NSlackSolver(problem, 0, Control()).solve(float(c), float(epsilon))

    print(f"solver: {seconds(solve, 1):.3f} s")


if __name__ == "__main__":
    if sys.argv[1:]:
        solver(*sys.argv[1:])
    else:
        arithmetic()
