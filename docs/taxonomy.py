"""Train a structure of your own: classes that form a tree, and share their ancestors' weights."""

import numpy as np

from prior_ssvm import structured

# A row for each class, which marks its nodes: one class alone, then two under a shared parent.
NODES = np.array([[1, 0, 0, 0], [0, 1, 1, 0], [0, 1, 0, 1]])
N_FEATURES = 3


class Taxonomy:
    size = NODES.shape[1] * N_FEATURES

    def psi(self, x: np.ndarray, y: int) -> np.ndarray:
        return np.outer(NODES[y], x).ravel()

    def loss(self, y: int, other: int) -> float:
        """Return the distance between two classes in the tree."""
        return np.abs(NODES[y] - NODES[other]).sum()

    def scores(self, w: np.ndarray, x: np.ndarray) -> np.ndarray:
        return NODES @ w.reshape(-1, N_FEATURES) @ x

    def most_violated(self, w: np.ndarray, x: np.ndarray, y: int) -> int:
        losses = [self.loss(y, other) for other in range(len(NODES))]
        return int(np.argmax(self.scores(w, x) + losses))


def points(n: int, shift: float) -> tuple[np.ndarray, np.ndarray]:
    """Make up points around a centre for each class, with a constant third feature."""
    ys = np.arange(n) % len(NODES)
    centres = np.array([[-3, 0], [2, 2], [2, -2]]) + shift
    xs = np.random.default_rng(0).normal(centres[ys])
    return np.column_stack([xs, np.ones(n)]), ys


taxonomy = Taxonomy()
source = structured.fit(taxonomy, *points(150, shift=0), C=100)
adapted = structured.fit(taxonomy, *points(15, shift=2), C=1, prior=source.weights)

xs, ys = points(300, shift=2)
for name, result in [("source", source), ("adapted", adapted)]:
    predicted = [taxonomy.scores(result.weights, x).argmax() for x in xs]
    print(f"{name}: {np.mean(predicted == ys):.0%} right after the shift")
