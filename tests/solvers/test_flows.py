"""The parts of the n-slack solver that only long sequences, many labels or wide data reach."""

from dataclasses import replace

import numpy as np
import pytest
from test_dense import as_matrix, make, sparse_data

from prior_ssvm._native import decoding, vector
from prior_ssvm.data.corpus import unlabelled_corpus
from prior_ssvm.models.weights import Weights
from prior_ssvm.problems import chain
from prior_ssvm.problems.chain import ChainProblem
from prior_ssvm.solvers.control import Control
from prior_ssvm.solvers.registry import make_solver


def best_score(scores, edges):
    best = scores[0]
    for row in scores[1:]:
        best = (best[:, None] + edges).max(axis=0) + row
    return best.max()


def score_of(scores, edges, path):
    return scores[np.arange(len(path)), path].sum() + edges[path[:-1], path[1:]].sum()


def solved(data, prior, c, epsilon, solver="n-slack", threads=1):
    problem = ChainProblem(data, prior, 1, threads)
    return make_solver(solver, problem, 0, Control(max_passes=3000)).solve(c, epsilon)


def check_certified(data, x, prior, c, epsilon):
    """The primal is that of plain Viterbi, and the paper's solver brackets the same optimum."""
    solution, k = solved(data, prior, c, epsilon), prior.n_labels
    fitted, risk = Weights.from_table(solution.weights), 0
    w, edges, moved = as_matrix(fitted), np.zeros((k, k)), 0
    if prior.transitions is not None:
        edges, moved = fitted.transitions, np.square(fitted.transitions - prior.transitions).sum()
    cuts = data.bounds[1:-1]
    for scores, gold in zip(np.split(x @ w, cuts), np.split(data.gold, cuts), strict=True):
        risk += best_score(scores + 1 - np.eye(k)[gold], edges) - score_of(scores, edges, gold)
    penalty = (np.square(w - as_matrix(prior)).sum() + moved) / 2
    assert solution.primal == pytest.approx(penalty + c * risk / len(data), rel=1e-10)
    assert solution.stopped_by is None and solution.gap <= c * epsilon
    assert solution.dual <= solved(data, prior, c, 10 * epsilon, "1-slack").primal


@pytest.mark.parametrize("transitions", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_long_sequences_of_noise_are_certified(transitions, seed):
    """Nearly every token is a support vector, so clusters outgrow their Gram matrices."""
    rng = np.random.default_rng(seed)
    data, x = make(rng, np.array([300, 1, 130]), [4] * (seed % 2), 3, [6, 600][seed // 2])
    w0 = rng.normal(size=(x.shape[1] + 3, 3)) * (rng.random((x.shape[1] + 3, 1)) < 0.2)
    prior = Weights.from_dense(w0[:-3], w0[-3:] if transitions else None)
    check_certified(data, x, prior, 0.3, 0.05)


def test_rare_features_and_many_labels_are_certified():
    rng, k, n_features = np.random.default_rng(0), 600, 2500
    x = np.zeros((120, n_features))
    x[rng.integers(120, size=(3, n_features)), np.arange(n_features)] = rng.random(n_features)
    data = sparse_data(x, rng.integers(0, k, 120), np.full(30, 4), k)
    w0 = rng.normal(size=(n_features, k)) * (rng.random((n_features, k)) < 0.001)
    check_certified(data, x, Weights.from_dense(w0, np.zeros((k, k))), 1, 0.1)


@pytest.mark.parametrize("lengths", [[1, 2, 3, 6], [110]])
@pytest.mark.parametrize("seed", range(3))
def test_detours_among_many_labels_keep_the_dual_below_the_primal(lengths, seed):
    """A flow that left the lattice would show at so small a gap. The long one has stretches."""
    rng, k = np.random.default_rng(seed), 97
    n = sum(lengths)
    x = rng.random((n, 2 * n)) * (rng.random((n, 2 * n)) < 3 / n)
    data = sparse_data(x, rng.integers(0, k, n), np.array(lengths), k)
    prior = Weights.from_dense(rng.normal(size=(2 * n, k)), rng.normal(size=(k, k)) / (1 + seed))
    check_certified(data, x, prior, 0.5, 0.05)
    tight = solved(data, prior, 0.5, 1e-5)
    assert -1e-9 <= tight.primal - tight.dual <= 0.5e-5


def test_a_full_sparse_file_is_certified_through_its_dense_copy():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 301)) / 17
    data = sparse_data(x, x[:, :3].argmax(axis=1), np.ones(2000, int), 3)
    check_certified(data, x, Weights.zeros(301, 3, False), 500, 0.01)


@pytest.mark.parametrize(("n_features", "density", "length"), [(301, 1, 1), (9000, 0.007, 100)])
def test_a_corpus_too_large_to_pack_gives_the_same_weights(
    monkeypatch, n_features, density, length
):
    """As a dense view; and with common, rare and unique features, in stretches."""
    rng, k = np.random.default_rng(0), 3 if length == 1 else 130
    x = rng.normal(size=(2000, n_features)) * (rng.random((2000, n_features)) < density) / 17
    data = sparse_data(x, rng.integers(0, 3, 2000), np.full(2000 // length, length), k)
    w0 = Weights.zeros(n_features, k, length > 1)
    packed = solved(data, w0, 2, 0.5)
    monkeypatch.setattr(chain, "_PACKED_VALUES", 0)
    for threads in (1, 3):
        streamed = solved(data, w0, 2, 0.5, threads=threads)
        assert streamed.weights.to_rows()[2].tobytes() == packed.weights.to_rows()[2].tobytes()
        assert streamed.dual == packed.dual > 0


def test_a_repeated_id_counts_each_time():
    rng = np.random.default_rng(0)
    data, x = make(rng, np.full(10, 3), [], 3, 40)
    fivefold = replace(
        data, starts=5 * data.starts, ids=np.repeat(data.ids, 5), values=np.repeat(data.values, 5)
    )
    check_certified(fivefold, 5 * x, Weights.zeros(40, 3, True), 10, 0.01)


@pytest.mark.parametrize(("scale", "c"), [(1e-20, 1e41), (1e20, 1e-39), (1, 1e15)])
def test_extreme_scales_are_certified(scale, c):
    y = np.arange(9) % 3
    data = sparse_data(scale * (np.eye(3)[y] + 0.25), y, np.ones(9, int), 3)
    solution = solved(data, Weights.zeros(3, 3, False), c, 1e-3)
    assert solution.stopped_by is None and solution.gap <= c * 1e-3


@pytest.mark.parametrize("epsilon", [0.05, 1e-6])
def test_every_vector_path_trains_alike(epsilon):
    """With floats, and with doubles. Only dense scores may differ, and in their last bits."""
    rng = np.random.default_rng(0)
    data, x = make(rng, np.array([1, 5, 2, 3]), [83], 11, 30)
    prior, sparse, dense = Weights.zeros(x.shape[1], 21, True), [], []
    for path in vector.available():  # the last is the usual one
        vector.select(path)
        sparse.append(solved(replace(data, dense=()), prior, 1, epsilon))
        dense.append(solved(data, prior, 1, epsilon))
    assert len({each.weights.to_rows()[2].tobytes() for each in sparse}) == 1
    assert all(each.stopped_by is None for each in dense)
    assert max(each.dual for each in dense) <= min(each.primal for each in dense)


@pytest.mark.parametrize("density", [0, 0.03, 0.5])
@pytest.mark.parametrize("k", [96, 131])
def test_viterbi_with_many_labels_skips_nothing_that_matters(density, k):
    rng = np.random.default_rng(k)
    edges = np.where(rng.random((k, k)) < density, rng.integers(1, 40, (k, k)), 0) - rng.integers(
        0, 3, (k, k)
    )
    w = rng.integers(0, 12, (40, k)) * 1.0
    data = sparse_data(np.eye(40), np.zeros(40), np.array([40]), k)
    table, paths = Weights.from_dense(w, edges * 1.0).table(), []
    follows, anywhere = rng.random((k, k)) < 0.3, np.ones(k, bool)
    for path in vector.available():
        vector.select(path)
        corpus = unlabelled_corpus(data, table)
        paths.append(decoding.best_labels(table, corpus))
        limited = decoding.best_labels(
            table, corpus, 1, decoding.Limits(table, anywhere, follows, anywhere)
        )
        legal = np.where(follows, edges, -np.inf)
        assert score_of(w, legal, limited) == best_score(w, legal)
    assert score_of(w, edges, paths[0]) == best_score(w, edges)
    assert all((path == paths[0]).all() for path in paths)
