"""The defaults on small and odd tables, beside scikit-learn's LinearSVC after a scaler.

The tables are scikit-learn's own, or generated. Each score is the mean over some random splits.
"""

import argparse
import sys
import time
import warnings
from functools import partial

import numpy as np
from sklearn import datasets
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

import prior_ssvm


def tables(seed):
    """Yield each table's name, x, y and number of training examples."""
    rng = np.random.default_rng(seed)

    def made(n, width, informative, classes=2, **options):
        options |= {"n_informative": informative, "n_redundant": 0, "n_clusters_per_class": 1}
        return datasets.make_classification(
            n, width, n_classes=classes, random_state=int(rng.integers(2**31)), **options
        )

    for name in ("wine", "iris", "breast_cancer", "digits"):
        x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        yield name, x, y, len(y) * 2 // 3
    yield "wine, 9 examples", *datasets.load_wine(return_X_y=True), 9
    yield "breast_cancer, 20 examples", *datasets.load_breast_cancer(return_X_y=True), 20

    yield "skewed, 3 in 100", *made(3000, 20, 5, weights=[0.97]), 1000
    yield "wide, 2,000 columns", *made(1100, 2000, 60, class_sep=3), 100
    yield "dense, 10,000 rows", *made(12000, 100, 30, 5), 10000
    yield "40 classes", *made(3000, 30, 20, 40, class_sep=2), 1500
    yield "a fifth mislabelled", *made(1500, 20, 8, 3, flip_y=0.2), 500

    x, y = made(1300, 12, 8, 3)
    yield "values near 1e9", x * 1e7 + 1e9, y, 300
    yield "values near 1e-9", x * 1e-9, y, 300
    yield "a unit for each column", x * 10.0 ** rng.uniform(-5, 5, 12), y, 300
    yield "a constant and a date", np.c_[x, 0 * y + 7, 1.7e9 + rng.random(1300) * 1e6], y, 300
    yield "heavy tails", np.exp(x), y, 300
    yield "mostly zeros, large values", x * (rng.random(x.shape) < 0.3) * 1e4, y, 300
    yield "flags and one price", np.c_[x[:, 1:] > 0, 500 + 90 * x[:, 0]], y, 300

    rates = rng.gamma(0.3, 0.1, 3000) * rng.lognormal(0, 0.35, (4, 3000))
    yield "counts of words", rng.poisson(rates[np.arange(1400) % 4]), np.arange(1400) % 4, 400


def compare(train, peer, x, y, size, splits, seed):
    """Return our mean score, the peer's, and our seconds."""
    ours = []
    theirs = []
    seconds = []
    splitter = StratifiedShuffleSplit(splits, train_size=size, random_state=seed)
    for part, rest in splitter.split(x, y):
        started = time.perf_counter()
        model = train(x[part], y[part])
        seconds.append(time.perf_counter() - started)
        rival = make_pipeline(StandardScaler(), peer).fit(x[part], y[part])
        ours.append(100 * model.score(x[rest], y[rest]))
        theirs.append(100 * rival.score(x[rest], y[rest]))
    return np.mean(ours), np.mean(theirs), np.mean(seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="0 is reported; choose on another")
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--rbf", action="store_true", help="ssvm-kernel -t rbf beside SVC")
    arguments = parser.parse_args()
    train = partial(prior_ssvm.train_kernel, kernel="rbf") if arguments.rbf else prior_ssvm.train
    warnings.simplefilter("ignore")
    peer = SVC() if arguments.rbf else LinearSVC(random_state=0)

    print(f"{'table':<30}{'ours':>8}{type(peer).__name__:>11}{'seconds':>9}")
    behind = []
    for name, *table in tables(arguments.seed):
        ours, theirs, seconds = compare(train, peer, *table, arguments.splits, arguments.seed)
        print(f"{name:<30}{ours:8.1f}{theirs:11.1f}{seconds:9.2f}", flush=True)
        if ours < theirs - 3:
            behind.append(name)

    print("More than 3 points behind:", ", ".join(behind) or "none")
    if behind:
        sys.exit(1)


if __name__ == "__main__":
    main()
