from dataclasses import replace

import numpy as np
import pytest
from oracles import all_paths, chain_psi, path_score, primal, structural_optimum

from prior_ssvm._native import decoding, vector
from prior_ssvm._native.names import Names
from prior_ssvm.data.corpus import unlabelled_corpus
from prior_ssvm.data.dataset import Dataset, offsets_of
from prior_ssvm.data.dense import DenseBlock
from prior_ssvm.data.joining import joined
from prior_ssvm.data.schema import Schema
from prior_ssvm.data.structures import CHAIN
from prior_ssvm.inference.paths import restricted_search
from prior_ssvm.models.weights import Weights
from prior_ssvm.problems.chain import ChainProblem
from prior_ssvm.solvers.control import Control
from prior_ssvm.solvers.registry import make_solver

both_solvers = pytest.mark.parametrize("solver", ["n-slack", "1-slack"])
VIEWS = [((0, -1, 1), (1.0, 0.5, 0.3)), ((2,), (0.7,))]


def sparse_data(x, y, lengths, n_labels):
    tokens, ids = np.nonzero(x)
    return Dataset(
        Schema("indices", CHAIN),
        Names([str(f) for f in range(x.shape[1])]),
        offsets_of(np.bincount(tokens, minlength=len(x))),
        ids.astype(np.int32),
        x[tokens, ids],
        offsets_of(lengths),
        tuple(map(str, range(n_labels))),
        y.astype(np.int32),
    )


def make(rng, lengths, widths, n_labels, n_sparse=3):
    """Data with dense blocks, and the same features as one plain matrix."""
    n = lengths.sum()
    x = rng.normal(size=(n, n_sparse)) * (rng.random((n, n_sparse)) < 2 / n_sparse)
    data, columns = sparse_data(x, rng.integers(0, n_labels, n), lengths, n_labels), [x]
    owners = np.repeat(np.arange(len(lengths)), lengths)
    for width, (offsets, scales) in zip(widths, VIEWS, strict=False):
        rows = (rng.normal(size=(n, width)) / width**0.5).astype(np.float32)
        names = [str(len(data.features) + f) for f in range(width * len(offsets))]
        data = data.with_dense(DenseBlock.named(rows, names, data.features, True, offsets, scales))
        for offset, scale in zip(offsets, scales, strict=True):
            columns.append(np.zeros((n, width)))
            for t in range(max(0, -offset), min(n, n - offset)):
                if owners[t + offset] == owners[t]:
                    columns[-1][t] = scale * rows[t + offset].astype(float)
    return data, np.hstack(columns)


def as_matrix(weights):
    matrix = np.zeros((weights.n_features, weights.n_labels))
    matrix[weights.features, weights.labels] = weights.values
    return matrix


@both_solvers
@pytest.mark.parametrize("longest", [1, 3])
@pytest.mark.parametrize("seed", range(6))
def test_dense_blocks_and_loss_matrices_reach_the_optimum_of_a_qp_solver(solver, longest, seed):
    rng, k, c = np.random.default_rng(seed), 3, [0.3, 10, 100][seed % 3]
    lengths = rng.integers(1, longest + 1, 8)
    data, x = make(rng, lengths, [2, 1] if seed else [], k)
    w0 = rng.normal(size=(x.shape[1] + k, k)) * (seed % 2)
    losses = (rng.integers(0, 4, (k, k)) if seed < 4 else 1) * (1 - np.eye(k))
    prior = Weights.from_dense(w0[:-k], w0[-k:])
    problem = ChainProblem(data, prior, 2, 1, losses=losses if seed < 4 else None)
    solution = make_solver(solver, problem, 0, Control()).solve(c, 1e-6)
    ends = np.cumsum(lengths)[:-1]
    constraints = [
        [
            (chain_psi(rows, gold, k) - chain_psi(rows, path, k), 2 * losses[gold, path].sum())
            for path in all_paths(len(gold), k)
        ]
        for rows, gold in zip(np.split(x, ends), np.split(data.gold, ends), strict=True)
    ]
    fitted, budgets = Weights.from_table(solution.weights), np.full(8, c / 8)
    w = np.append(as_matrix(fitted), fitted.transitions)
    assert solution.primal == pytest.approx(primal(w, w0.ravel(), constraints, budgets), rel=1e-11)
    assert solution.gap <= c * 1e-6
    best = structural_optimum(w0.ravel(), constraints, budgets)
    assert solution.dual - 1e-7 * best <= best <= solution.primal + 1e-7 * best


@both_solvers
@pytest.mark.parametrize(("n_labels", "n_sparse"), [(5, 20), (37, 2000)])
def test_a_block_trains_as_the_same_numbers_do_when_sparse(solver, n_labels, n_sparse):
    rng = np.random.default_rng(0)
    lengths = rng.integers(1, 20, 30)
    data, x = make(rng, lengths, [70, 9], n_labels, n_sparse)
    prior = Weights.zeros(x.shape[1], n_labels, True)
    one, many, plain = (
        make_solver(solver, ChainProblem(each, prior, 1, threads), 0, Control()).solve(5, 0.2)
        for each, threads in [
            (data, 1),
            (data, 3),
            (sparse_data(x, data.gold, lengths, n_labels), 1),
        ]
    )
    assert max(one.dual, plain.dual) <= min(one.primal, plain.primal)
    assert (one.primal, one.dual) == (many.primal, many.dual)
    assert (one.weights.to_rows()[2] == many.weights.to_rows()[2]).all()


@pytest.mark.parametrize(("n_labels", "n_sparse"), [(2, 3), (35, 2000), (70, 1000)])
def test_every_vector_path_scores_a_block_as_a_matrix_product(n_labels, n_sparse):
    rng = np.random.default_rng(1)
    data, x = make(rng, np.array([1, 2, 3, 9, 22]), [131, 5], n_labels, n_sparse)
    kept = rng.choice([0, 0.05, 1], (x.shape[1], 1), p=[0.02, 0.02, 0.96])
    w = rng.normal(size=(x.shape[1], n_labels)) * (rng.random((x.shape[1], n_labels)) < kept)
    table, results = Weights.from_dense(w).table(), []
    for path in vector.available():  # the last is the usual one
        vector.select(path)
        results.append(decoding.emission_scores(table, unlabelled_corpus(data, table)))
    np.testing.assert_allclose(results[0], x @ w, atol=1e-12)
    assert all((result == results[0]).all() for result in results)


def test_ranked_paths_and_margins_see_the_block():
    rng = np.random.default_rng(2)
    data, x = make(rng, np.array([4]), [5, 2], 3)
    w, edges = rng.normal(size=(x.shape[1], 3)), rng.normal(size=(3, 3))
    table = Weights.from_dense(w, edges).table()
    corpus = unlabelled_corpus(data, table)
    search = restricted_search(table, corpus, np.full(4, -1, np.int32), np.ones(3, bool))
    _, scores, margins = search.run(5, True)
    expected = sorted((path_score(x @ w, edges, path) for path in all_paths(4, 3)), reverse=True)
    np.testing.assert_allclose(scores[0], expected[:5])
    assert margins.min() == pytest.approx(expected[0] - expected[1])


def test_a_block_follows_its_examples_and_its_names():
    rng = np.random.default_rng(3)
    data, x = make(rng, np.array([3, 1, 4]), [5, 2], 3)
    assert data.mean_square_norm() == pytest.approx(np.square(x).sum() / 8)
    names = Names([str(f) for f in reversed(range(x.shape[1] - 1))])
    moved = joined(data.take(np.array([2])), data.take(np.array([0]))).numbered_by(names)
    w = rng.normal(size=(len(names), 3))
    table = Weights.from_dense(w).table()
    scores = decoding.emission_scores(table, unlabelled_corpus(moved, table))
    np.testing.assert_allclose(scores, x[[4, 5, 6, 7, 0, 1, 2], :-1] @ w[::-1])
    with pytest.raises(ValueError, match="different dense"):
        joined(data, replace(data, dense=()))


@pytest.mark.parametrize("seed", range(20))
def test_limits_give_the_best_path_that_they_allow(seed):
    rng, k = np.random.default_rng(seed), 3
    lengths = rng.integers(1, 5, 6)
    data, x = make(rng, lengths, [], k)
    x, w, edges = x.round(), rng.integers(-2, 3, (3, k)), rng.integers(-2, 3, (k, k)) * (seed % 2)
    data = sparse_data(x, data.gold, lengths, k)
    table = Weights.from_dense(w * 1.0, edges * 1.0 if seed % 2 else None).table()
    starts, follows, ends = (rng.random(shape) < 0.7 for shape in (k, (k, k), k))
    labels = decoding.best_labels(
        table, unlabelled_corpus(data, table), 2, decoding.Limits(table, starts, follows, ends)
    )
    cuts = np.cumsum(lengths)[:-1]
    for scores, found in zip(np.split(x @ w, cuts), np.split(labels, cuts), strict=True):
        paths = sorted(all_paths(len(found), k), key=lambda path: path[::-1])
        legal = [p for p in paths if starts[p[0]] and ends[p[-1]] and follows[p[:-1], p[1:]].all()]
        assert tuple(found) == max(legal or paths, key=lambda p: path_score(scores, edges, p))
