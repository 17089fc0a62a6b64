"""The 1-slack solver's cuts of a chain, against the same vectors written out in full."""

from dataclasses import replace

import numpy as np
import pytest
from oracles import chain_psi
from test_dense import as_matrix, make

from prior_ssvm._native.stop import Stop
from prior_ssvm.models.weights import Weights
from prior_ssvm.problems import chain


def best_path(scores, edges):
    best, pointers = scores[0], []
    for row in scores[1:]:
        pointers.append((best[:, None] + edges).argmax(axis=0))
        best = (best[:, None] + edges).max(axis=0) + row

    path = [best.argmax()]
    for before in reversed(pointers):
        path.append(before[path[-1]])
    return np.array(path[::-1])


def most_violated(data, x, w, k):
    """Return the cut at w as one vector, and the risk there."""
    emissions, edges = w[: -k * k].reshape(-1, k), w[-k * k :].reshape(k, k)
    ends = data.bounds[1:-1]
    cut, loss = np.zeros(len(w)), 0
    for rows, gold, cost in zip(
        np.split(x, ends), np.split(data.gold, ends), data.costs, strict=True
    ):
        path = best_path(rows @ emissions + 1 - np.eye(k)[gold], edges)
        cut += cost * (chain_psi(rows, gold, k) - chain_psi(rows, path, k)) / len(data)
        loss += cost * np.count_nonzero(path != gold) / len(data)
    return cut, loss - w @ cut


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize(("k", "n_sparse", "widths"), [(3, 40, [5, 2]), (30, 900, [])])
def test_risks_products_and_weights_are_those_of_whole_vectors(
    monkeypatch, streams, k, n_sparse, widths
):
    """The examples cross the blocks that cuts are kept in, and some features are in one token."""
    if streams:
        monkeypatch.setattr(chain, "_PACKED_VALUES", 0)
    rng = np.random.default_rng(k)
    data, x = make(rng, np.array([250, 1, 9, 300, 4]), widths, k, n_sparse)
    data = replace(data, costs=rng.random(len(data)))
    w0 = rng.normal(size=(x.shape[1] + k, k))
    w0[:-k] *= rng.random((x.shape[1], 1)) < 0.5
    planes = chain.ChainProblem(data, Weights.from_dense(w0[:-k], w0[-k:]), 1, 1).cutting_planes()

    cuts, vectors = [], np.zeros((0, w0.size))
    for _ in range(4):
        amounts = rng.random(len(cuts))
        w = w0.ravel() + amounts @ vectors
        built = Weights.from_table(planes.weights(cuts, amounts, Stop()))
        np.testing.assert_allclose(np.append(as_matrix(built), built.transitions), w, atol=1e-11)

        cut, risk = planes.most_violated(cuts, amounts, Stop())
        vector, expected_risk = most_violated(data, x, w, k)
        assert risk == pytest.approx(expected_risk, rel=1e-11)

        cuts.append(cut)
        vectors = np.vstack([vectors, vector])
        np.testing.assert_allclose(planes.products(cut, cuts, Stop()), vectors @ vector, atol=1e-8)
