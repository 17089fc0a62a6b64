import itertools
from functools import cache

import numpy as np
import pytest
from oracles import primal, structural_optimum

from prior_ssvm._native.names import Names
from prior_ssvm._native.stop import Stop
from prior_ssvm.data.corpus import unlabelled_corpus
from prior_ssvm.data.dataset import Dataset
from prior_ssvm.data.dense import DenseBlock
from prior_ssvm.data.schema import Schema
from prior_ssvm.data.structures import NESTED
from prior_ssvm.data.structures.nested import labels_of, layers_of, spans_of, with_depths
from prior_ssvm.models.nested import best_spans
from prior_ssvm.models.weights import Weights
from prior_ssvm.problems.nested import NestedProblem
from prior_ssvm.solvers.control import Control
from prior_ssvm.solvers.registry import make_solver

N_FEATURES = 3


def crosses(one, other):
    return one[0] < other[0] <= one[1] < other[1] or other[0] < one[0] <= other[1] < one[1]


@cache
def all_sets(n_tokens, types):
    """Every set of (first, last, type) in which no two spans cross or have the same tokens."""
    sets = [()]
    for extent in itertools.combinations_with_replacement(range(n_tokens), 2):
        fitting = [spans for spans in sets if not any(crosses(extent, x) for x in spans)]
        sets += [(*spans, (*extent, name)) for spans in fitting for name in types]
    return [frozenset(spans) for spans in sets]


def psi(x, spans, labels):
    counts = np.zeros((len(x), len(labels)))
    for first, last, name in spans:
        n_covering = sum(a <= first and last <= b for a, b, _ in spans)
        counts[first : last + 1, labels.index("O")] -= n_covering == 1
        for level in ["", "inner-"][:n_covering]:
            counts[first, labels.index(f"{level}first:{name}")] += 1
            counts[first + 1 : last, labels.index(f"{level}inside:{name}")] += 0.5
            counts[last, labels.index(f"{level}last:{name}")] += 1
            counts[first, labels.index(f"{level}only:{name}")] += first == last
    return (x.T @ counts).ravel()


def dataset(xs, golds, types, costs=None):
    """The last feature is a dense block."""
    x = np.concatenate(xs)
    bounds = np.cumsum([0, *map(len, xs)])
    rows, ids = np.nonzero(x[:, :-1])
    starts = np.searchsorted(rows, np.arange(len(x) + 1))
    features = Names(map(str, range(x.shape[1])))
    block = DenseBlock.named(x[:, -1:], [features[x.shape[1] - 1]], features, False)

    labels = labels_of(types)
    spans = [
        (start + first, start + last, types.index(name))
        for start, gold in zip(bounds, golds, strict=False)
        for first, last, name in gold
    ]
    targets = layers_of(with_depths(*np.array(spans, int).reshape(-1, 3).T), labels, len(x))
    sparse = starts, ids.astype(np.int32), x[rows, ids], bounds
    schema = Schema("indices", NESTED)
    return Dataset(schema, features, *sparse, labels, targets, costs, dense=(block,))


def as_set(rows, types):
    return frozenset((first, last, types[k]) for first, last, k, _ in rows.tolist())


def span_loss(gold, spans, unmarked=""):
    false, missed = (
        [x for x in some if x[2] not in unmarked] for some in (spans - gold, gold - spans)
    )
    return len(false) + 2 * len(missed)


@pytest.mark.parametrize(("n_tokens", "types"), [(1, "ab"), (3, "ab"), (4, "a")])
@pytest.mark.parametrize("seed", range(6))
def test_the_searches_and_margins_match_exhaustive_search(n_tokens, types, seed):
    rng = np.random.default_rng(seed)
    sets = all_sets(n_tokens, types)
    gold = sets[rng.integers(len(sets))]
    x = np.eye(n_tokens)
    data = dataset([x], [gold], types)
    w = rng.integers(-6, 8 - seed, (n_tokens, len(data.labels))) / 2  # exact sums, many ties
    scores = {spans: w.ravel() @ psi(x, spans, data.labels) for spans in sets}
    table = Weights.from_dense(w).table()
    assert as_set(spans_of(data.gold, data.labels), types) == gold

    found, margins = best_spans(table, unlabelled_corpus(data, table), data.labels, True)
    best = max(scores.values())
    assert scores[as_set(found, types)] == best
    for row, margin in zip(found, margins, strict=True):
        span = as_set(row[None], types)
        assert margin == best - max(scores[spans] for spans in sets if not span <= spans)

    worst = max(span_loss(gold, spans) + scores[spans] for spans in sets) - scores[gold]
    assert NestedProblem(data, Weights.from_dense(w), 1, 1).risk(table, Stop()) == worst


def best_score_by_cky(w, labels, types):
    """The cubic recurrence, with nothing skipped. Token t has the scores w[t]."""

    def own(first, last, levels):
        def score(name, level):
            column = {x: w[:, labels.index(f"{level}{x}:{name}")] for x in ROLES}
            ends = column["first"][first] + column["last"][last]
            only = column["only"][first] if first == last else 0
            return ends + only + column["inside"][first + 1 : last].sum() / 2

        return max(sum(score(name, level) for level in levels) for name in types)

    @cache
    def inside(first, last):
        splits = (within(first, t) + within(t + 1, last) for t in range(first, last))
        return max(splits, default=0)

    @cache
    def within(first, last):
        return inside(first, last) + max(0, own(first, last, ["", "inner-"]))

    best = [0]
    for last in range(len(w)):
        closed = (
            best[t]
            + own(t, last, [""])
            + inside(t, last)
            - w[t : last + 1, labels.index("O")].sum()
            for t in range(last + 1)
        )
        best.append(max(best[-1], *closed))
    return best[-1]


ROLES = ("first", "inside", "last", "only")


@pytest.mark.parametrize("lean", [0, 0.4, 0.8, 1.2])
def test_skipping_hopeless_spans_loses_nothing_on_longer_sentences(lean):
    x = np.eye(30)
    data = dataset([x], [()], "ab")
    w = np.random.default_rng(1).normal(-lean, 1.5, (len(x), len(data.labels)))
    table = Weights.from_dense(w).table()
    found = as_set(best_spans(table, unlabelled_corpus(data, table), data.labels)[0], "ab")
    expected = best_score_by_cky(w, data.labels, "ab")
    assert w.ravel() @ psi(x, found, data.labels) == pytest.approx(expected)


@pytest.mark.parametrize("solver", ["n-slack", "1-slack"])
@pytest.mark.parametrize("seed", range(3))
def test_warm_starts_reach_the_optimum_of_a_general_qp_solver(solver, seed):
    rng = np.random.default_rng(seed)
    types, lengths = ("a", [3, 1, 3, 2]) if seed == 0 else ("ab", [2, 1, 2, 2, 2])
    xs = [rng.integers(-4, 5, (n, N_FEATURES)) / 4 for n in lengths]
    golds = [all_sets(n, types)[rng.integers(len(all_sets(n, types)))] for n in lengths]
    costs = rng.choice([0, 0.5, 1, 3], len(xs)) if seed == 1 else np.ones(len(xs))
    data = dataset(xs, golds, types, costs)
    prior = rng.normal(size=(N_FEATURES, len(data.labels))) * (seed > 0)
    loss = [1, 2.5, 1][seed]
    unmarked = "b" if seed == 2 else ""
    constraints = [
        [
            (
                psi(x, gold, data.labels) - psi(x, spans, data.labels),
                loss * span_loss(gold, spans, unmarked),
            )
            for spans in all_sets(len(x), types)
        ]
        for x, gold in zip(xs, golds, strict=True)
    ]

    allowed = np.array([label[-1] in unmarked for label in data.labels])
    problem = NestedProblem(data, Weights.from_dense(prior), loss, 1, allowed)
    solving = make_solver(solver, problem, 0, Control())
    for c in (0.3, 20, 4):
        solution = solving.solve(c, 1e-6)
        budgets = c / len(xs) * costs
        saved = Weights.from_table(solution.weights)
        w = np.zeros_like(prior)
        w[saved.features, saved.labels] = saved.values
        measured = primal(w.ravel(), prior.ravel(), constraints, budgets)
        assert solution.primal == pytest.approx(measured, rel=1e-11)
        assert solution.gap <= c * 1e-6

        best = structural_optimum(prior.ravel(), constraints, budgets)
        assert solution.dual - 1e-7 * best <= best <= solution.primal + 1e-7 * best
