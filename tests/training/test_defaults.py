"""With no options, a good model: standardised columns, legal tags, class weights, warnings."""

import json

import numpy as np
import pytest
from oracles import chain_constraints, primal, structural_optimum
from sklearn import datasets
from support import (
    DEMO,
    INTEROP,
    section,
    settings,
    svmlight_text,
    text,
    unseen_sports_test,
    weights,
    write,
)

import prior_ssvm
from prior_ssvm.training.checks import check_skew
from prior_ssvm.training.config import Config


def printed_options(result):
    return result.out.split("Using: ")[1].split(" (")[0].split()


def halves(name):
    x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    write("train", svmlight_text(x[::2], y[::2]))
    write("test", svmlight_text(x[1::2], y[1::2]))
    return x[1::2]


@pytest.mark.parametrize("command", [["learn"], ["kernel"], ["kernel", "-t", "rbf"]])
@pytest.mark.parametrize("name", ["wine", "iris", "breast_cancer"])
def test_raw_tables_give_good_models_that_the_printed_options_repeat(ssvm, command, name):
    x = halves(name)
    result = ssvm(*command, "train", "model")
    assert ssvm("classify", "test", "model", "out").value("Accuracy on test set:") >= 92
    assert prior_ssvm.load("model").predict(x) == [line[0] for line in text("out").splitlines()]
    ssvm(*command, *printed_options(result), "train", "again")
    assert text("again") == text("model")


def test_units_and_origins_of_columns_change_no_prediction():
    x, y = datasets.load_wine(return_X_y=True)
    moved = x * 10.0 ** np.arange(-6, 7) + 10.0 ** np.arange(-3, 10)
    one, other = (prior_ssvm.train(each[::2], y[::2]).predict(each[1::2]) for each in (x, moved))
    assert np.mean(np.array(one) == other) > 0.97


def test_a_small_target_is_standardised_as_its_source_was(ssvm):
    halves("wine")
    ssvm("learn", "train", "prior")
    ssvm(
        "adapt",
        "--prior",
        "prior",
        write("few", "".join(text("test").splitlines(True)[::30])),
        "model",
    )
    kept = [
        {key: value for key, value in weights(name, "statistics").items() if key[1] != "count"}
        for name in ("prior", "model")
    ]
    assert kept[0] == kept[1] and kept[0]["13", "centre"] > 500
    assert ssvm("classify", "test", "model").value("Accuracy on test set:") >= 92


def test_standardising_solves_the_problem_on_standardised_columns(ssvm):
    rng = np.random.default_rng(0)
    x, y = (rng.normal(size=(24, 3)) * [1, 300, 0.01] + [5, 900, 0]), np.arange(24) % 3
    ssvm(
        "learn", "-c", 500, "-e", 1e-6, "--standardise", write("data", svmlight_text(x, y)), "model"
    )
    noted, saved = weights("model", "statistics"), weights("model")
    centres, scales = ([noted.get((f, name), 0) for f in "123"] for name in ("centre", "scale"))
    np.testing.assert_allclose(scales, x.std(axis=0), rtol=0.01)
    z = (x - centres) / scales
    constant = 1 / float(f"{(np.square(z).sum(axis=1).mean() / 10) ** -0.5:.2g}")
    w = np.array([[saved.get((f, k), 0) for k in "012"] for f in ("1", "2", "3", "<bias>")])
    v = np.vstack([w[:3] * np.c_[scales], (w[3] + centres @ w[:3]) / constant])
    constraints = chain_constraints(np.c_[z, [constant] * 24], y, [1] * 24, 3, 100)
    zero, budgets, record = np.zeros(21), [500 / 24] * 24, settings("model")
    measured = primal(np.append(v, np.zeros(9)), zero, constraints, budgets)
    assert float(record["primal"]) == pytest.approx(measured, rel=1e-10)
    assert measured == pytest.approx(structural_optimum(zero, constraints, budgets), abs=1e-2)


@pytest.mark.parametrize("command", ["learn", "kernel"])
def test_c_on_badly_scaled_data_is_warned_of_with_the_remedy(ssvm, command):
    halves("wine")
    assert "--standardise" in ssvm(command, "-c", 1e-3, "-v", 0, "train", "model").err
    assert "scaled" not in ssvm(command, "-c", 1, INTEROP / "multi.train", "model").err


def test_a_model_without_counts_holds_only_its_weights(ssvm):
    ssvm("learn", "-c", 10, "--no-counts", INTEROP / "seq.train", "model")
    headings = [line for line in text("model").splitlines() if line.startswith("[")]
    assert " ".join(headings) == "[model] [training] [labels] [transitions] [weights] [end]"
    assert list(settings("model", "model")) == [
        "kind",
        "structure",
        "input",
        "normalisation",
        "loss-scale",
    ]


def test_the_tolerance_follows_the_length_of_the_sequences(ssvm):
    def tolerance(length):
        tokens = [f"w{t % 7}\tT{t % 3}\n" + ("" if (t + 1) % length else "\n") for t in range(600)]
        ssvm("learn", "-v", 0, write("data", "".join(tokens)), "model")
        return float(settings("model")["epsilon"])

    assert [tolerance(length) for length in (2, 20, 200)] == [0.01, 0.1, 1]


TAUGHT = "a\tB-X\nb\tI-X\nc\tO\n\nc\tO\nc\tO\na\tB-X\nb\tI-X\n\n" * 3


def test_new_models_predict_only_legal_sequences(ssvm):
    write("template", "U:%x[0,0]\n")
    ssvm("learn", "--template", "template", write("data", TAUGHT), "model")
    ssvm("learn", "--template", "template", "--no-constrain", "data", "free")
    model, free = prior_ssvm.load("model"), prior_ssvm.load("free")
    assert (
        free.predict([["c", "b"]]) == model.predict([["c", "b"]], constrain=False) == [["O", "I-X"]]
    )
    assert model.predict([["c", "b"]]) != [["O", "I-X"]]


def test_a_sequence_of_the_training_data_is_never_forbidden_even_after_adapting(ssvm):
    ssvm("learn", "-c", 100, write("data", TAUGHT + "c\tO\nd\tI-X\n\ne\tI-X\n"), "prior")
    assert sorted(section("prior", "exceptions")) == ["\tI-X\t1", "O\tI-X\t1"]
    for model in (prior_ssvm.load("prior"), prior_ssvm.adapt("prior", write("target", TAUGHT))):
        assert model.predict([["c", "d"], ["e"]]) == [["O", "I-X"], ["I-X"]]


def test_constrained_training_solves_the_problem_over_legal_labellings(ssvm):
    rng, names = np.random.default_rng(0), np.array(["B-X", "I-X", "O"])
    x, y = rng.normal(size=(12, 2)).round(2), np.array([0, 1, 2, 2, 0, 1, 0, 0, 2, 2, 2, 0])
    write("data", svmlight_text(x, names[y], [3] * 4))
    result = ssvm("learn", "-c", 20, "-e", 1e-6, "--constrain-training", "data", "model")
    # δΨ's place 6 + 3·2 + 1 counts O before I-X, which gold never has.
    legal = [[c for c in each if c[0][13] == 0] for each in chain_constraints(x, y, [3] * 4, 3, 1)]
    best = structural_optimum(np.zeros(15), legal, [5] * 4)
    assert result.value("pval=") == pytest.approx(best, abs=1e-4)
    assert ("O", "I-X") not in weights("model", "transitions")


@pytest.mark.parametrize("command", ["learn", "kernel"])
def test_class_weights_are_the_costs_of_their_examples(ssvm, command):
    x, y = np.random.default_rng(0).normal(size=(12, 3)), np.array([1] * 9 + [-1] * 3)
    write("plain", svmlight_text(x, y))
    write("costs", svmlight_text(x, y, None, np.where(y > 0, 12 / 18, 2)))
    wanted = ssvm(command, "-c", 30, "-e", 1e-7, "costs", "model").value("dval=")
    for given in ("balanced", f"+1={12 / 18},-1=2"):
        result = ssvm(command, "-c", 30, "-e", 1e-7, "--class-weight", given, "plain", "model")
        assert result.value("dval=") == pytest.approx(wanted, rel=1e-6)
    assert "no label" in ssvm(command, "--class-weight", "7=2", "plain", "model", status=1).err


def test_a_chains_class_weights_multiply_the_loss_by_the_gold_label(ssvm):
    rng = np.random.default_rng(1)
    x, y, costs = rng.normal(size=(9, 2)).round(2), np.arange(9) % 3, np.array([1, 4, 0.5])
    write("data", svmlight_text(x, y, [3] * 3))
    result = ssvm("learn", "-c", 9, "-e", 1e-6, "--class-weight", "1=4,2=0.5", "data", "model")
    losses = [(costs * (np.arange(3) != path)).sum() for path in np.ndindex(3, 3, 3)]
    constraints = [
        [(delta, loss) for (delta, _), loss in zip(each, losses, strict=True)]
        for each in chain_constraints(x, y, [3] * 3, 3, 1)
    ]
    best = structural_optimum(np.zeros(15), constraints, [3] * 3)
    assert result.value("pval=") == pytest.approx(best, abs=1e-4)


def test_a_skewed_target_is_warned_of_and_balanced_weights_mend_it(ssvm):
    rng = np.random.default_rng(0)
    for name, y in (("train", np.arange(400) % 20 == 0), ("test", np.arange(1000) % 2 == 0)):
        write(name, svmlight_text(rng.normal(size=(len(y), 4)) + 0.8 * y[:, None], 1 * y))
    assert "--class-weight balanced" in ssvm("learn", "-v", 0, "train", "plain").err
    assert ssvm("learn", "-v", 0, "--class-weight", "balanced", "train", "model").err == ""
    plain, balanced = (prior_ssvm.load(name).score("test") for name in ("plain", "model"))
    assert balanced > max(0.75, plain + 0.1)


@pytest.mark.filterwarnings("error")
def test_a_mild_skew_is_not_warned_of():
    assert check_skew(prior_ssvm.read(np.eye(8), [1] * 7 + [2])._dataset, Config()) is None


def test_a_model_that_learnt_nothing_is_warned_of(ssvm):
    write("data", "1 1:1\n" * 15 + "2 1:1\n" * 10)
    assert "no better than always answering '1'" in ssvm("learn", "-v", 0, "data", "model").err


def test_of_given_cs_that_tie_the_middle_one_is_taken(ssvm):
    write("data", "".join(f"1 1:1 {n + 3}:0.1\n2 2:1 {n + 3}:0.1\n" for n in range(10)))
    assert "Using: -c 1000 " in ssvm("learn", "-c", "100,1000,10000", "data", "model").out


@pytest.mark.parametrize("metric", ["accuracy", "macro-f1", "entity-f1"])
def test_the_search_scores_by_the_metric(ssvm, metric):
    dev = unseen_sports_test()
    options = "-c", "3,3.001", "-e", 1e-6, "--metric", metric, "--dev", dev, "--json", "run"
    ssvm("learn", *options, DEMO / "sports.conll", "model")
    ssvm("classify", "--json", "scores", dev, "model")
    scores = json.loads(text("scores"))["scores"]
    expected = {
        "accuracy": scores["accuracy"],
        "entity-f1": scores["entities"]["f1"],
        "macro-f1": np.mean([row["f1"] for row in scores["by_type"].values() if row["gold"]]),
    }
    trials = json.loads(text("run"))["scores"]["trials"]
    assert trials[0]["score"] == pytest.approx(expected[metric])


def test_entity_f1_needs_entities(ssvm):
    options = "-c", "1,2", "--metric", "entity-f1", INTEROP / "multi.train", "model"
    assert "needs tags" in ssvm("learn", *options, status=1).err
