import numpy as np
import pytest
from oracles import chain_constraints, primal, structural_optimum
from support import (
    INTEROP,
    assert_close,
    first_fields,
    model_text,
    settings,
    svmlight_text,
    text,
    weights,
    write,
    zipf_corpus,
)

from prior_ssvm._native import fsmo
from prior_ssvm.data.options import ReadOptions
from prior_ssvm.features.reader import FeatureReader
from prior_ssvm.models.weights import Weights
from prior_ssvm.problems.chain import ChainProblem
from prior_ssvm.problems.custom import CustomProblem, CustomWorkingSets
from prior_ssvm.solvers.control import Control
from prior_ssvm.solvers.registry import make_solver

both_solvers = pytest.mark.parametrize("solver", ["n-slack", "1-slack"])
K, F = 3, 4


def saved_vector(path, is_chain):
    emissions, transitions = np.zeros((F, K)), np.zeros((K, K))
    for matrix, name in [(emissions, "weights"), (transitions, "transitions")][: 1 + is_chain]:
        for (row, column), value in weights(path, name).items():
            matrix[int(row) - 1, int(column) - 1] = value
    return np.append(emissions, transitions)


def check_optimal(ssvm, solver, x, y, lengths, c, prior=None, costs=None):
    """The recorded primal is that of the saved weights, and the QP's optimum lies in the gap."""
    is_chain, epsilon = lengths is not None, 1e-6
    loss, n = (1, len(lengths)) if is_chain else (100, len(y))
    write("data", svmlight_text(x, y + 1, lengths, costs))
    options, w0 = [], np.zeros(F * K + K * K)
    if prior is not None:
        w0 = np.append(prior[:F], prior[F:] * is_chain)
        structure = "chain" if is_chain else "multiclass"
        options = [
            "--prior",
            write("prior", model_text(prior[:F], prior[F:] if is_chain else None, structure, loss)),
        ]
    ssvm("learn", "-c", c, "-e", epsilon, "--solver", solver, *options, "data", "model")
    constraints = chain_constraints(x, y, lengths if is_chain else [1] * n, K, loss)
    budgets = c / n * (np.ones(n) if costs is None else np.array(costs))
    record, best = settings("model"), structural_optimum(w0, constraints, budgets)
    low, high = float(record["dual"]), float(record["primal"])
    measured = primal(saved_vector("model", is_chain), w0, constraints, budgets)
    # Each slack is rounded at the size of the loss, and then multiplied by C.
    assert high == pytest.approx(measured, rel=1e-11, abs=1e-12 + 1e-15 * c * loss)
    assert high - low <= c * epsilon
    slack = 1e-7 * max(1, best)
    assert low - slack <= best <= high + slack


@both_solvers
@pytest.mark.parametrize("is_chain", [True, False])
@pytest.mark.parametrize("with_prior", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_reaches_the_optimum_of_a_general_qp_solver(ssvm, solver, is_chain, with_prior, seed):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(1, 4, 8)
    x = rng.normal(size=(lengths.sum(), F)).round(2) * (rng.random((lengths.sum(), F)) < 0.7)
    y = rng.permutation(np.arange(len(x)) % K)
    prior = rng.normal(size=(F + K, K)) * (1 if is_chain else 30) if with_prior else None
    costs = rng.choice([0, 0.5, 1, 3], 8 if is_chain else len(y)) if seed == 4 else None
    c = [0.1, 3, 30, 300, 10][seed] * (1 if is_chain else 30)
    check_optimal(ssvm, solver, x, y, lengths if is_chain else None, c, prior, costs)


@both_solvers
@pytest.mark.parametrize("lengths", [None, [1] * 6, [2, 2, 2]])
class TestTraps:
    y = np.array([0, 1, 2, 0, 1, 2])

    def test_separable_data_leaves_budget_unspent(self, ssvm, solver, lengths):
        check_optimal(ssvm, solver, np.eye(F)[self.y] + 0.25, self.y, lengths, 1e5)

    def test_examples_without_features_give_empty_cuts(self, ssvm, solver, lengths):
        check_optimal(ssvm, solver, np.zeros((6, F)), self.y, lengths, 5)

    def test_contradicting_examples_give_equal_cuts(self, ssvm, solver, lengths):
        check_optimal(ssvm, solver, np.ones((6, F)), self.y, lengths, 50)

    def test_a_prior_that_already_separates_is_kept(self, ssvm, solver, lengths):
        prior = np.vstack([200 * np.eye(F, K), np.zeros((K, K))])
        check_optimal(ssvm, solver, np.eye(F)[self.y], self.y, lengths, 10, prior)
        assert weights("model") == {key: value for key, value in weights("prior").items() if value}


def test_fsmo_gives_budget_back_when_every_gradient_is_negative():
    alpha = np.array([0.0, 10.0])
    fsmo.solve(np.diag([0.0, 2.0]), np.array([0.0, 1 - 2 * 10.0]), alpha, 1e-12, 100)
    np.testing.assert_allclose(alpha, [9.5, 0.5])


def test_fsmo_steps_to_the_bound_between_equal_cuts():
    alpha = np.array([0.0, 1.0, 0.0])
    fsmo.solve(
        np.array([[0.0, 0, 0], [0, 1, 1], [0, 1, 1]]), np.array([0.0, 4, 5]), alpha, 1e-12, 100
    )
    assert alpha.tolist() == [0, 0, 1]


@pytest.mark.parametrize("w", range(5))
@pytest.mark.parametrize(
    ("name", "data", "options", "optimum"),
    [
        ("hmm", "seq", ["-c", 10], 32.376885),
        ("hmm-t0", "seq", ["-c", 10, "--t", 0], 34.18785),
        ("multiclass", "multi", ["-c", 5000], 268455.260),
    ],
)
def test_matches_joachims_programs(ssvm, w, name, data, options, optimum):
    result = ssvm("learn", *options, "-e", 0.00001, "-w", w, INTEROP / f"{data}.train", "model")
    assert result.value("dval=") <= optimum * (1 + 2e-6) and result.value("pval=") >= optimum * (
        1 - 2e-6
    )
    assert result.value("duality gap:") <= options[1] * 0.00001
    ssvm("classify", INTEROP / f"{data}.test", "model", "out")
    assert first_fields("out") == first_fields(INTEROP / f"{name}.pred")


@both_solvers
def test_a_zero_prior_equals_no_prior(ssvm, solver):
    write("prior", model_text(np.zeros((7, 3)), np.zeros((3, 3))))
    ssvm("learn", "-c", 10, "--solver", solver, INTEROP / "seq.train", "plain")
    ssvm(
        "adapt", "-c", 10, "--solver", solver, "--prior", "prior", INTEROP / "seq.train", "adapted"
    )
    assert weights("plain") == weights("adapted")
    assert weights("plain", "transitions") == weights("adapted", "transitions")


@both_solvers
@pytest.mark.parametrize("c", [1e-9, 1e-25])
def test_c_near_zero_returns_the_prior(ssvm, solver, c):
    ssvm("learn", "-c", 10, INTEROP / "seq.train", "prior")
    ssvm("adapt", "-c", c, "--solver", solver, "--prior", "prior", INTEROP / "seq.test", "model")
    assert_close(weights("prior"), weights("model"), 1e-7)


def test_the_solvers_agree_on_sparse_tables_and_ignore_the_threads(ssvm):
    write("data", zipf_corpus(600, 20))
    intervals = []
    for solver in ("n-slack", "1-slack"):
        for threads in (1, 2, 5):
            result = ssvm(
                "learn",
                "-c",
                3,
                "--solver",
                solver,
                "--threads",
                threads,
                "data",
                f"model{threads}",
            )
        assert text("model1") == text("model2") == text("model5")
        intervals.append((result.value("dval="), result.value("pval=")))
    assert max(low for low, _ in intervals) <= min(high for _, high in intervals)


def small_problem():
    data = FeatureReader(str(INTEROP / "seq.train"), ReadOptions()).read()
    k = len(data.labels)
    w0 = Weights.zeros(len(data.features), k, True)
    return ChainProblem(data, w0, 1, 1)


@both_solvers
def test_a_warm_start_reaches_the_same_optimum(solver):
    engine = make_solver(solver, small_problem(), 0, Control())
    for c in (1, 100, 10):
        solution = engine.solve(c, 1e-6)
    assert solution.primal == pytest.approx(32.376885, abs=2e-5)


@both_solvers
@pytest.mark.parametrize("max_passes", [0, 1, 2, 3, 30, None])
def test_a_solution_says_whether_its_weights_have_learnt(solver, max_passes):
    problem = small_problem()
    solution = make_solver(solver, problem, 0, Control(max_passes)).solve(100, 1e-3)
    assert solution.made_whole_pass == (problem.offset(solution.weights).distance > 0)
    assert solution.made_whole_pass or max_passes <= 3


@pytest.mark.parametrize("whole_sweeps", [0, 2])
def test_a_sweep_that_is_cut_short_is_not_counted(whole_sweeps):
    control = Control()

    class LateSets(CustomWorkingSets):
        n_sweeps = 0

        def sweep(self, negligible):
            met = super().sweep(negligible)
            control.stop.requested = self.n_sweeps == whole_sweeps
            self.n_sweeps += 1
            return met

    class LateProblem(CustomProblem):
        def working_sets(self, c, seed, stop):
            return LateSets(self, c, seed, stop)

    class Signs:
        def psi(self, x, y):
            return x * y / 2

        def loss(self, y, other):
            return float(y != other)

        def most_violated(self, w, x, y):
            return -y if y * (w @ x) < 1 else y

    rng = np.random.default_rng(0)
    problem = LateProblem(Signs(), rng.normal(size=(20, F)), rng.choice([-1, 1], 20), np.zeros(F))
    solution = make_solver("n-slack", problem, 0, control).solve(100, 1e-9)
    assert (solution.passes, solution.stopped_by) == (whole_sweeps, "max-time")
    assert solution.made_whole_pass == (whole_sweeps > 0)


@both_solvers
def test_a_cap_on_passes_saves_a_model_that_says_so(ssvm, solver):
    result = ssvm(
        "learn",
        "-c",
        100,
        "-e",
        1e-6,
        "--solver",
        solver,
        "--max-passes",
        2,
        INTEROP / "seq.train",
        "model",
    )
    assert "did not converge: stopped by max-passes" in result.err
    assert result.value("iterations:") == 2 and result.value("duality gap:") > 1e-4
    assert settings("model")["converged"] == "no"
    assert "did not converge" in ssvm("classify", INTEROP / "seq.test", "model").err


@both_solvers
def test_an_epsilon_below_double_precision_still_ends(ssvm, solver):
    result = ssvm(
        "learn", "-c", 10, "-e", 1e-25, "--solver", solver, INTEROP / "seq.train", "model"
    )
    assert result.value("pval=") == pytest.approx(32.376885, abs=1e-5)


@both_solvers
def test_large_costs_still_reach_the_certificate(ssvm, solver):
    rng = np.random.default_rng(0)
    write("data", svmlight_text(rng.normal(size=(40, F)), np.arange(40) % K, None, [500] * 40))
    assert ssvm("learn", "-c", 1, "--solver", solver, "data", "model").value("duality gap:") <= 0.1
    assert settings("model")["converged"] == "yes"
