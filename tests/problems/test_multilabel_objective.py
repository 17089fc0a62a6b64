import numpy as np
import pytest
from oracles import primal, set_constraints, structural_optimum

from prior_ssvm._native.names import Names
from prior_ssvm.data.dataset import Dataset
from prior_ssvm.data.dense import DenseBlock
from prior_ssvm.data.schema import Schema
from prior_ssvm.data.structures import MULTILABEL
from prior_ssvm.models.weights import Weights
from prior_ssvm.problems.multilabel import MultilabelProblem
from prior_ssvm.solvers.control import Control
from prior_ssvm.solvers.registry import make_solver

N, F, K = 9, 4, 3


def dataset(x, y, costs):
    """Each sparse value is listed as two halves, and the last column is a dense block."""
    rows, ids = np.nonzero(x[:, :-1])
    starts = 2 * np.searchsorted(rows, np.arange(len(x) + 1))
    values, features = np.repeat(x[rows, ids] / 2, 2), Names(map(str, range(F)))
    sparse = starts, np.repeat(ids, 2).astype(np.int32), values, np.arange(len(x) + 1)
    block = DenseBlock.named(x[:, -1:], [str(F - 1)], features, False)
    schema = Schema("indices", MULTILABEL)
    return Dataset(schema, features, *sparse, tuple("abc"), y, costs, dense=(block,))


@pytest.mark.parametrize("solver", ["n-slack", "1-slack"])
@pytest.mark.parametrize("seed", range(4))
def test_warm_starts_reach_the_optimum_of_a_general_qp_solver(solver, seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(-8, 9, (N, F)) / 4 * (rng.random((N, F)) < 0.7)
    x[0], y = 0, rng.random((N, K)) < 0.4
    prior, loss = rng.normal(size=(F, K)) * (seed % 2), [1, 1, 2.5, 100][seed]
    costs = rng.choice([0, 0.5, 1, 3], N) if seed > 1 else np.ones(N)
    unmarked = np.array([False, seed == 1, False])
    problem = MultilabelProblem(dataset(x, y, costs), Weights.from_dense(prior), loss, 1, unmarked)
    solving = make_solver(solver, problem, 0, Control())
    constraints, w0 = set_constraints(x, y[:, ~unmarked], loss), prior[:, ~unmarked].ravel()
    for c in (0.3 * loss, 50 * loss, 4 * loss):
        solution, budgets = solving.solve(c, 1e-6 * loss), c / N * costs
        saved, w = Weights.from_table(solution.weights), np.zeros((F, K))
        w[saved.features, saved.labels] = saved.values
        assert (w == prior)[:, unmarked].all()
        measured = primal(w[:, ~unmarked].ravel(), w0, constraints, budgets)
        assert solution.primal == pytest.approx(measured, rel=1e-11)
        assert solution.gap <= c * 1e-6 * loss
        best = structural_optimum(w0, constraints, budgets)
        assert solution.dual - 1e-7 * best <= best <= solution.primal + 1e-7 * best
