"""Stiffness, several priors, and the short form of seeded labels."""

import itertools
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import chain_constraints, primal, structural_optimum
from support import (
    DEMO,
    INPUTS,
    assert_close,
    model_text,
    section,
    settings,
    svmlight_text,
    text,
    weights,
    write,
)

import prior_ssvm
from prior_ssvm.adaptation import initial_weights
from prior_ssvm.models.weights import Weights

SPORTS, TEST = DEMO / "sports.conll", DEMO / "sports-test.conll"


def as_matrix(path, name, shape):
    matrix = np.zeros(shape)
    for (row, column), value in weights(path, name).items():
        matrix[int(row) - 1, int(column) - 1] = value
    return matrix


@pytest.mark.parametrize("solver", ["n-slack", "1-slack"])
def test_stiffness_weighs_each_features_penalty_by_its_count(ssvm, solver):
    rng, counts = np.random.default_rng(0), np.array([1, 8, 80, 3000])
    x, y, w0 = rng.normal(size=(12, 4)).round(2), np.arange(12) % 3, rng.normal(size=(7, 3))
    noted = "".join(f"{f + 1}\tcount\t{n}\n" for f, n in enumerate(counts) if n > 1)
    write("prior", model_text(w0[:4], w0[4:]).replace("[end]", f"[statistics]\n{noted}[end]"))
    write("target", svmlight_text(x, y + 1, [3] * 4))
    options = "-c", 12, "-e", 1e-7, "--solver", solver, "--stiffness", 0.5
    ssvm("adapt", "--prior", "prior", *options, "target", "model")
    roots = np.append((1 + counts) ** 0.25, np.ones(3))[:, None]
    w = np.vstack(
        [as_matrix("model", "weights", (4, 3)), as_matrix("model", "transitions", (3, 3))]
    )
    problem = (w0 * roots).ravel(), chain_constraints(x / roots[:4, 0], y, [3] * 4, 3, 1), [3] * 4
    measured = primal((w * roots).ravel(), *problem)
    assert float(settings("model")["primal"]) == pytest.approx(measured, rel=1e-11)
    assert measured == pytest.approx(structural_optimum(*problem), abs=1e-5)


def test_counts_are_kept_and_add_up(ssvm):
    ssvm("learn", "-c", 100, "--counts", write("data", "1 1:1\n2 2:1\n2 2:1 3:1\n2 3:1\n"), "model")
    assert weights("model", "statistics") == {("2", "count"): 2, ("3", "count"): 2}
    ssvm("adapt", "-c", 1, "--counts", "--prior", "model", write("more", "1 1:1\n2 3:1\n"), "model")
    assert weights("model", "statistics") == {
        ("1", "count"): 2,
        ("2", "count"): 2,
        ("3", "count"): 3,
    }


def test_without_counts_the_larger_rows_move_less(ssvm):
    write("prior", model_text(np.array([[1.0, -1], [1, -1], [9, -9]]), None, "multiclass", 100))
    write("target", "2 1:1 3:1\n")
    ssvm("adapt", "--prior", "prior", "-c", 1, "--stiffness", 1, "target", "model")
    moved = as_matrix("model", "weights", (3, 2)) - as_matrix("prior", "weights", (3, 2))
    assert moved[0, 1] / moved[2, 1] == pytest.approx((1 + 81) / (1 + 1), rel=0.02)


def test_several_priors_are_their_weighted_sum_at_one_loss_scale(ssvm):
    rng = np.random.default_rng(0)
    one, other = rng.normal(size=(3, 2)), rng.normal(size=(4, 3))
    write("one", model_text(one, None, "multiclass", 100))
    write("other", model_text(other, None, "multiclass", 1))
    options = "--prior", "one", "--prior", "other", "--prior-weights", "0.25,0.5", "-c", 1e-12
    ssvm("adapt", *options, write("target", "1 1:1\n"), "model")
    expected = 0.25 * np.pad(one, (0, 1)) + 0.5 * 100 * other
    np.testing.assert_allclose(as_matrix("model", "weights", (4, 3)), expected, rtol=1e-4)
    assert "for each" in ssvm("adapt", *options[2:], "target", "model", status=2).err


def test_useless_and_harmful_priors_end_near_zero_in_any_order(ssvm):
    rng = np.random.default_rng(0)
    truth, x = rng.normal(size=(40, 2)) * 30, rng.normal(size=(120, 40))
    write("target", svmlight_text(x, 1 + (x @ truth).argmax(axis=1)))
    priors = {"good": truth + rng.normal(size=(40, 2)) * 9, "harmful": -truth}
    for name, matrix in (priors | {"useless": rng.normal(size=(40, 2)) * 30}).items():
        write(name, model_text(matrix, None, "multiclass", 100))
    for order in list(itertools.permutations(["good", "harmful", "useless"]))[::2]:
        result = ssvm("adapt", *(f"--prior={name}" for name in order), "target", "model")
        printed = result.out.split("Using: ")[1].split("--prior-weights ")[1].split()[0]
        shares = dict(zip(order, map(float, printed.split(",")), strict=True))
        assert shares["good"] > 0.85 and shares["harmful"] == 0
    assert (
        "--prior-scale 0 "
        in ssvm("adapt", "--prior", "harmful", "target", "model").out.split("Using")[1]
    )


def test_priors_may_differ_in_scheme_and_template(ssvm, news_model):
    ssvm(
        "learn",
        "--template",
        write("template", "Uown:%x[0,0]\nB\n"),
        INPUTS / "bioes.conll",
        "other",
    )
    options = "--prior", news_model, "--prior", "other", "--prior-weights", "0,1", "-c", 1e-9
    ssvm("adapt", *options, INPUTS / "ner.conll", "model")
    assert not any(label[0] in "ES" for label in section("model", "labels"))
    assert ssvm("classify", INPUTS / "ner.conll", "model").value("Entity F1 on test set:") > 90
    ssvm("learn", "--template", write("template", "UW:%x[1,0]\n"), INPUTS / "ner.conll", "other")
    assert "clashes" in ssvm("adapt", *options, SPORTS, "model", status=1).err


@pytest.fixture
def teams():
    return write("teams", text(SPORTS).replace("-ORG", "-TEAM"))


def test_the_short_form_gives_the_weights_of_the_long_one(ssvm, news_model, teams, monkeypatch):
    def scores(name):
        options = "-c", 3, "-e", 1e-6, "--seed-labels"
        ssvm("adapt", "--prior", news_model, *options, teams, name)
        ssvm(
            "adapt",
            "--prior",
            name,
            *options,
            write("more", text(teams).replace("-LOC", "-CITY")),
            name,
        )
        return prior_ssvm.load(name).decision_function(TEST)

    long = scores("long")
    monkeypatch.setattr(initial_weights, "_LEAST_SAVING", -np.inf)
    np.testing.assert_allclose(scores("short"), long, atol=5e-3)
    assert "[seeds]" not in text("long") and os.path.getsize("short") < os.path.getsize("long")


def test_learnt_seeds_reach_the_optimum_with_the_priors_scores_as_features(ssvm):
    rng = np.random.default_rng(0)
    x, y, table = rng.normal(size=(15, 4)).round(2), np.arange(15) % 3, rng.normal(size=(4, 2))
    write("prior", model_text(table * 30, None, "multiclass", 100))
    write("target", svmlight_text(x, y + 1))
    ssvm("adapt", "--prior", "prior", "-c", 300, "-e", 1e-7, "--learn-seeds", "target", "model")
    z = x @ table - (x @ table).mean(axis=1, keepdims=True)
    z *= np.sqrt(0.2 * np.square(x).sum() / np.square(z).sum())
    w0 = np.append(np.pad(table * 30, ((0, 2), (0, 1))), np.zeros(9))
    best = structural_optimum(w0, chain_constraints(np.c_[x, z], y, [1] * 15, 3, 100), [20] * 15)
    assert float(settings("model")["primal"]) == pytest.approx(best, rel=1e-7)
    # The saved model has no such features, but its scores give that primal's risk.
    scores, mixture = (
        prior_ssvm.load("model").decision_function(x),
        as_matrix("model", "seeds", (2, 3)),
    )
    risk = ((scores + 100 * (np.arange(3) != y[:, None])).max(axis=1) - scores[range(15), y]).sum()
    v = np.linalg.lstsq(z, x @ (table * 30) @ (mixture - np.eye(2, 3)), rcond=1e-9)[0]
    penalty = np.square(v).sum() + np.square(as_matrix("model", "weights", (4, 3))).sum()
    assert penalty / 2 + 20 * risk == pytest.approx(best, rel=1e-7)


def test_a_saved_short_form_scores_as_the_model_in_memory_did(news_model, teams):
    model = prior_ssvm.adapt(news_model, teams)
    model.save("model")
    np.testing.assert_array_equal(
        prior_ssvm.load("model").decision_function(TEST), model.decision_function(TEST)
    )
    assert_close(weights("model", "seed-weights"), weights(news_model), 0)


@given(st.integers(0, 10**6), st.integers(1, 70), st.integers(1, 130))
def test_products_of_compressed_rows_match_numpy(seed, n_old, n_new):
    rng = np.random.default_rng(seed)
    a, b, c = (
        rng.integers(-2, 3, shape) * (rng.random(shape) < 0.2) * 1.0
        for shape in ((5, n_old), (n_old, n_new), (5, n_new))
    )
    found = Weights.from_dense(a).times(Weights.from_dense(b), Weights.from_dense(c))
    for array, expected in zip(found.arrays, Weights.from_dense(a @ b + c).arrays, strict=True):
        np.testing.assert_array_equal(array, expected)
