"""Python does what the commands do, and refuses what they refuse."""

import numpy as np
import pytest
from support import DEMO, INTEROP, text, write

import prior_ssvm

MULTI, BINARY = INTEROP / "multi.train", INTEROP / "binary.train"


def saved(model):
    model.save("saved")
    return text("saved")


def test_folds_and_lists_choose_as_in_the_commands(ssvm):
    ssvm("learn", "-c", "1,300,9000", "--folds", 2, MULTI, "model")
    assert saved(prior_ssvm.train(MULTI, C=[1, 300, 9000], folds=2)) == text("model")
    ssvm("kernel", "-t", "rbf", "-c", "0.01,10", "-g", "0.1,50", "-j", 2, BINARY, "model")
    model = prior_ssvm.train_kernel(
        BINARY, kernel="rbf", C=[0.01, 10], gamma=[0.1, 50], positive_weight=2
    )
    assert saved(model) == text("model")


def test_adapt_takes_a_kernel_prior(ssvm):
    ssvm("kernel", "-t", "rbf", BINARY, "prior")
    ssvm("adapt", "--prior", "prior", INTEROP / "binary.test", "model")
    assert saved(prior_ssvm.adapt("prior", INTEROP / "binary.test")) == text("model")
    with pytest.raises(ValueError, match="--seed-labels does not apply to a kernel prior"):
        prior_ssvm.adapt("prior", BINARY, seed_labels=True)


@pytest.mark.parametrize("unknown", ["?", 9])
def test_an_unknown_label_may_stand_among_numbers(ssvm, unknown):
    prior = INTEROP / "hmm.model"
    write("target", text(INTEROP / "seq.test").replace("\n2 ", f"\n{unknown} "))
    ssvm("adapt", "--prior", prior, "-c", 3, "--unknown-label", unknown, "target", "model")
    assert saved(prior_ssvm.adapt(prior, "target", C=3, unknown_label=unknown)) == text("model")
    assert "rounds\t" in text("model")


def test_a_list_of_rows_is_a_matrix():
    rows, y = [[1, 0.5], [0, 2], [3, 0]], ["a", "b", "a"]
    model = prior_ssvm.train(rows, y, C=1e4)
    assert saved(model) == saved(prior_ssvm.train(np.array(rows), y, C=1e4))
    assert model.predict(rows) == y
    chain = prior_ssvm.train([rows[:2], rows[2:]], [y[:2], y[2:]], C=10)
    assert saved(chain) == saved(prior_ssvm.train(rows, y, lengths=[2, 1], C=10))
    for bad in ([[1, 2], [3]], [[1, 2], [3, "x"]]):
        with pytest.raises(prior_ssvm.DataError, match="numbers"):
            prior_ssvm.train(bad, ["a", "b"])


@pytest.mark.parametrize("pins", [[[None], [None, "O"]], [None, None, "O"], ["OO", "O"]])
def test_pins_must_be_shaped_like_their_sentences(news_model, pins):
    with pytest.raises(prior_ssvm.DataError, match="each sequence"):
        prior_ssvm.load(news_model).predict([["a", "b"], ["c"]], pins=pins)


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (prior_ssvm.train_kernel, {"kernel": "polynomial", "degree": 2.5}),
        (prior_ssvm.train, {"max_time": float("nan")}),
        (prior_ssvm.train, {"max_passes": 1.5}),
        (prior_ssvm.train, {"folds": 1}),
        (prior_ssvm.train, {"seed": -1}),
        (prior_ssvm.train, {"C": "10"}),
    ],
)
def test_numbers_out_of_their_range_are_refused(function, options):
    with pytest.raises(ValueError, match="must be a"):
        function(DEMO / "sports.conll", **options)
