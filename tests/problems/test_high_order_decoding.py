import itertools
from dataclasses import replace

import general_chain_oracles as oracle
import numpy as np
import pytest
from support import write

import prior_ssvm
from prior_ssvm.inference.paths import best_labels, best_paths
from prior_ssvm.models.weights import History

LABELS, FEATURES = ("B-x", "I-x", "O"), ("f", "g")
SHAPES = [(1, 1), (2, 0), (2, 1), (3, 0), (3, 1)]


def model_and_data(rng, order, pairs, lengths, labels=LABELS, draw=lambda r: r.integers(-3, 4)):
    """Small whole numbers give exact sums and many ties."""
    weights = oracle.random_weights(rng, FEATURES, labels, order, pairs, draw)
    scheme = ["scheme\tiob2"] if labels == LABELS else []
    model = prior_ssvm.load(write("model", oracle.model_text(weights, labels, settings=scheme)))
    xs = [[{f: int(rng.integers(-2, 3)) for f in FEATURES} for _ in range(n)] for n in lengths]
    return weights, model._model, xs, prior_ssvm.read(xs, like=model)._dataset


def is_legal(path):
    return all(b != "I-x" or a != "O" for a, b in itertools.pairwise(["O", *path]))


@pytest.mark.parametrize("restricted", [False, True])
@pytest.mark.parametrize(("order", "pairs"), SHAPES)
def test_ranks_and_margins_are_those_of_exhaustive_search(order, pairs, restricted):
    rng = np.random.default_rng([order, pairs])
    weights, model, xs, data = model_and_data(rng, order, pairs, [1, 2, 3, 4, 5])
    pins = np.where(restricted & (rng.random(15) < 0.25), rng.choice([0, 2], 15), -1)
    paths = best_paths(model, data, 30, True, restricted, pins.astype(np.int32))
    for i, (rows, first) in enumerate(zip(xs, data.bounds, strict=False)):
        span = slice(first, first + len(rows))
        scores = {
            path: oracle.score(weights, rows, path)
            for path in oracle.runs(LABELS, len(rows))
            if (is_legal(path) or not restricted)
            and all(pin < 0 or LABELS[pin] == y for pin, y in zip(pins[span], path, strict=True))
        }
        expected = sorted(scores.values(), reverse=True)[:30]
        found = [tuple(LABELS[k] for k in row) for row in paths.labels[span].T if row[0] >= 0]
        assert len(set(found)) == len(found)
        assert [scores[path] for path in found] == expected
        assert paths.scores[i].tolist() == expected + [-np.inf] * (30 - len(expected))
        for t, margin in enumerate(paths.margins[span]):
            rivals = [value for path, value in scores.items() if path[t] != found[0][t]]
            assert margin == expected[0] - max(rivals, default=-np.inf)


@pytest.mark.parametrize(("order", "k"), [(2, 1), (2, 8), (2, 9), (2, 66), (3, 11)])
def test_the_vector_loops_cover_any_number_of_labels(order, k):
    rng, labels = np.random.default_rng(k), tuple(f"y{i:02}" for i in range(k))
    run = rng.normal(size=(k,) * (order + 1))
    weights = oracle.random_weights(rng, FEATURES, labels, 1, 0, lambda r: 0)
    model = prior_ssvm.load(write("model", oracle.model_text(weights, labels)))._model
    runs = (run,) if order == 2 else (np.zeros((k,) * 3), run)
    model = replace(model, weights=replace(model.weights, history=History(runs)))
    path = best_labels(model, prior_ssvm.read([[{}] * 7])._dataset)
    best = np.zeros((k,) * order)
    for _ in range(7 - order):
        best = (best[..., None] + run).max(axis=0)
    found = sum(run[tuple(path[t : t + order + 1])] for t in range(7 - order))
    assert found == pytest.approx(best.max())


@pytest.mark.parametrize("width", [1, 2, 5, 100])
@pytest.mark.parametrize(("order", "pairs"), [(1, 0), *SHAPES[:2], SHAPES[-1]])
def test_a_beam_keeps_the_best_states_at_each_token(order, pairs, width):
    rng = np.random.default_rng([order, width])
    weights, model, xs, data = model_and_data(
        rng, order, pairs, [7, 1, 6], draw=lambda r: r.normal()
    )
    expected = []
    for rows in xs:
        rows[0]["f"] = rows[0]["f"] or 1
        beam = [()]
        for t in range(1, len(rows) + 1):
            longer = [(*path, label) for path in beam for label in LABELS]
            longer.sort(key=lambda path: -oracle.score(weights, rows[:t], path))
            by_state = {path[-order:]: path for path in reversed(longer)}
            beam = [path for path in longer if by_state[path[-order:]] is path][:width]
        expected += beam[0]
    data = prior_ssvm.read(xs)._dataset
    assert [LABELS[k] for k in best_labels(model, data, beam=width)] == expected


def test_a_beam_that_the_pins_exhaust_gives_way_to_exact_search():
    weights = {("f", ("O",)): 5.0, (None, ("O", "O", "O")): 1.0}
    model = prior_ssvm.load(
        write("m", oracle.model_text(weights, LABELS, settings=["scheme\tiob2"]))
    )
    tags = model.predict([[{"f": 1}] * 2], constrain=True, pins=[[None, "I-x"]], beam=1)
    assert tags == [["B-x", "I-x"]]
