import itertools
from dataclasses import replace

import numpy as np
import pytest
from oracles import chain_psi, primal, structural_optimum

from prior_ssvm._native.names import Names
from prior_ssvm._native.stop import Stop
from prior_ssvm.data.corpus import unlabelled_corpus
from prior_ssvm.data.dataset import Dataset
from prior_ssvm.data.schema import Schema
from prior_ssvm.data.structures import JOINT
from prior_ssvm.models.joint import Answers, search_of
from prior_ssvm.models.links import Links
from prior_ssvm.models.weights import Weights
from prior_ssvm.problems.joint import JointProblem
from prior_ssvm.solvers.control import Control
from prior_ssvm.solvers.registry import make_solver

FEATURES = ("U0", "U1", "w:a", "c:b", "slot:", "slot0:a")
OF_TOKENS, OF_TEXT, OF_SLOTS = np.repeat(np.eye(3), 2, axis=1)
LABELS = ("B-x", "I-x", "O", "class=p", "class=q", "class=r")
K = len(LABELS)
TAGS = (0, 1, 2)
CLASSES = (3, 4, 5)
OUTSIDE = 2
ALL_PAIRS = set(itertools.product(CLASSES, (0, 1)))


def psi(x, answer, pairs):
    """Feature × label, label × label, and then feature × class × tag."""
    choice, path = answer
    by_class = np.zeros((len(FEATURES), K))
    by_class[:, choice] = 20 * x[0] * OF_TEXT
    links = np.zeros((len(FEATURES), K, K))
    for row, tag in zip(x, path, strict=True):
        if (choice, tag) in pairs:
            links[:, choice, tag] += row * OF_SLOTS
    first = chain_psi(x * OF_TOKENS, path, K) + np.append(by_class, np.zeros(K * K))
    return np.append(first, links)


def loss_of(gold, answer):
    wrong = [tag for tag, other in zip(gold[1], answer[1], strict=True) if tag != other]
    return 20 * (gold[0] != answer[0]) + sum(1 if tag == OUTSIDE else 1.5 for tag in wrong)


def all_answers(n_tokens, follows):
    paths = list(itertools.product(TAGS, repeat=n_tokens))
    return [(c, path) for c in CLASSES for path in paths if follows[c, list(path)].all()]


def random_rows(rng, n_tokens):
    x = rng.integers(-4, 5, (n_tokens, len(FEATURES))) / 4
    x[0] *= np.where(OF_TEXT, 0.125, 1)
    x[1:] *= 1 - OF_TEXT
    return x


def dataset(xs, golds, costs=None):
    x = np.concatenate(xs)
    rows, ids = np.nonzero(x)
    starts = np.searchsorted(rows, np.arange(len(x) + 1))
    sparse = starts, ids.astype(np.int32), x[rows, ids], np.cumsum([0, *map(len, xs)])
    targets = np.array([(tag, c) for c, path in golds for tag in path], np.int32)
    return Dataset(Schema("indices", JOINT), Names(FEATURES), *sparse, LABELS, targets, costs)


def random_weights(rng, pairs):
    """Weights only where Ψ pairs a feature, and none of them zero."""

    def draw(*shape):
        return rng.choice([-3, -2, -1, 1, 2, 3], shape) / 2

    is_class = np.isin(np.arange(K), CLASSES)
    first = draw(len(FEATURES), K) * (np.outer(OF_TOKENS, ~is_class) + np.outer(OF_TEXT, is_class))
    links = np.zeros((len(FEATURES), K, K))
    for c, tag in sorted(pairs):
        links[:, c, tag] = draw(len(FEATURES)) * OF_SLOTS
    history = Links(pairs=Weights.from_dense(links.reshape(-1, K * K)))
    transitions = draw(K, K) * np.outer(~is_class, ~is_class)
    return replace(Weights.from_dense(first, transitions), history=history)


def flattened(weights):
    def dense(sparse):
        matrix = np.zeros((sparse.n_features, sparse.n_labels))
        matrix[sparse.features, sparse.labels] = sparse.values
        return matrix.ravel()

    parts = dense(weights), weights.transitions.ravel(), dense(weights.history.pairs)
    return np.concatenate(parts)


def limits_with(rng):
    """Each class allows O, and some of the other tags."""
    follows = np.ones((K, K), bool)
    follows[np.ix_(CLASSES, (0, 1))] = rng.random((3, 2)) < 0.7
    return np.ones(K, bool), follows, np.ones(K, bool)


@pytest.mark.parametrize("n_tokens", [1, 4])
@pytest.mark.parametrize("seed", range(8))
def test_the_searches_and_margins_match_exhaustive_search(n_tokens, seed):
    rng = np.random.default_rng(seed)
    starts, follows, ends = limits_with(rng)
    answers = all_answers(n_tokens, follows)
    x = random_rows(rng, n_tokens)
    gold = answers[rng.integers(len(answers))]
    data = dataset([x], [gold])
    weights = random_weights(rng, ALL_PAIRS)
    table = weights.table()
    scores = {answer: flattened(weights) @ psi(x, answer, ALL_PAIRS) for answer in answers}

    worst = max(loss_of(gold, answer) + scores[answer] for answer in answers) - scores[gold]
    problem = JointProblem(data, weights, 1, 1, limits=(starts, follows, ends))
    assert problem.risk(table, Stop()) == worst

    starts[1] = follows[OUTSIDE, 1] = False
    legal = [x for x in answers if starts[x[1][0]] and follows[x[1][:-1], x[1][1:]].all()]
    corpus = unlabelled_corpus(data, table.first)
    search = search_of(table, corpus, data, LABELS, (starts, follows, ends))
    found = Answers(*search.best_answers(0, 1, True))
    choice = found.classes[0]
    best = max(scores[answer] for answer in legal)
    assert scores[choice, tuple(found.tags)] == best
    assert (choice, tuple(found.tags)) in legal
    assert found.class_margins[0] == best - max(scores[x] for x in legal if x[0] != choice)

    for t, tag in enumerate(found.tags):
        rivals = [x for x in legal if x[1][t] != tag]
        least = best - max((scores[x] for x in rivals), default=-np.inf)
        most = best - max((scores[x] for x in rivals if x[0] == choice), default=-np.inf)
        assert least <= found.tag_margins[t] <= most
        assert found.tag_margins[t] in (most, found.class_margins[0])


@pytest.mark.parametrize("solver", ["n-slack", "1-slack"])
@pytest.mark.parametrize("seed", range(3))
def test_warm_starts_reach_the_optimum_of_a_general_qp_solver(solver, seed):
    rng = np.random.default_rng(seed)
    limits = limits_with(rng)
    xs = [random_rows(rng, n) for n in (3, 1, 2, 2)]
    options = [all_answers(len(x), limits[1]) for x in xs]
    golds = [answers[rng.integers(len(answers))] for answers in options]
    costs = rng.choice([0, 0.5, 1, 3], len(xs)) if seed == 1 else np.ones(len(xs))
    loss = [1, 2.5, 1][seed]
    prior = random_weights(rng, {(3, 0)}).scaled(seed)
    pairs = {(c, tag) for c, path in golds for tag in path if tag != OUTSIDE}
    if seed:
        pairs.add((3, 0))
    constraints = [
        [
            (psi(x, gold, pairs) - psi(x, each, pairs), loss * loss_of(gold, each))
            for each in answers
        ]
        for x, gold, answers in zip(xs, golds, options, strict=True)
    ]

    # The general solver is given only the weights that some labelling touches.
    w0 = flattened(prior)
    used = np.any([delta != 0 for example in constraints for delta, _ in example], axis=0)
    narrow = [[(delta[used], cost) for delta, cost in example] for example in constraints]

    problem = JointProblem(dataset(xs, golds, costs), prior, loss, 1, limits=limits)
    solving = make_solver(solver, problem, 0, Control())
    for c in (0.3, 20, 4):
        solution = solving.solve(c, 1e-6)
        budgets = c / len(xs) * costs
        w = flattened(Weights.from_table(solution.weights))
        assert solution.primal == pytest.approx(primal(w, w0, constraints, budgets), rel=1e-11)
        assert solution.gap <= c * 1e-6

        best = structural_optimum(w0[used], narrow, budgets)
        assert solution.dual - 1e-7 * best <= best <= solution.primal + 1e-7 * best
