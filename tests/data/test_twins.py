"""Spellings of one label merge: in a file, against a prior, and against a model that is scored."""

import pandas as pd
import pytest
from support import ROOT, json_lines, section, text, weights, write

import prior_ssvm
from prior_ssvm.data.tags.twins import tag_twins_in, twins_in
from prior_ssvm.sklearn import SSVMClassifier

PITFALLS = ROOT / "tests/fixtures/pitfalls"
MESSAGES = PITFALLS / "messages.csv"
NAMES = PITFALLS / "names.conll"
CLASSES = ["billing", "login", "parcel"]


def shouted():
    frame = pd.read_csv(MESSAGES)
    return frame.assign(label=frame.label.str.upper())


@pytest.fixture(scope="module")
def classifier():
    return prior_ssvm.train(MESSAGES, C=1e4)


@pytest.mark.parametrize(
    ("counts", "known", "expected"),
    [
        ({"Good": 2, "good": 3, "ＧＯＯＤ": 1}, [], {"Good": "good", "ＧＯＯＤ": "good"}),
        ({"Good": 2, "good": 3}, ["GOOD"], {"Good": "GOOD", "good": "GOOD"}),
        ({"Good": 2, "good": 3}, ["Good", "good"], {}),
        ({"a": 1, "A": 2, "us": 1, "US": 2, "1.1": 1, "1.10": 2, "01": 1, "1": 2}, [], {}),
        ({"x²": 1, "x2": 2, "Maße": 1, "Masse": 2}, [], {}),
        ({"1": 1, "1.0": 2, "2": 5, "2.0": 1, "２": 1}, [], {"1.0": "1", "2.0": "2", "２": "2"}),
        ({"-1.0": 1, "1.0": 1}, ["-1", "1"], {"-1.0": "-1", "1.0": "1"}),
    ],
)
def test_which_names_are_twins(counts, known, expected):
    assert twins_in(counts, known) == expected


def test_a_type_has_one_spelling_under_all_its_prefixes():
    counts = {"O": 50, "o": 9, "B-PER": 5, "I-per": 2, "b-per": 1, "B-a": 1, "B-A": 2}
    assert tag_twins_in(counts) == {"o": "O", "I-per": "I-PER", "b-per": "B-PER"}
    assert tag_twins_in({"O": 5, "per_B": 2, "PER_I": 1}, ["O", "PER_B"]) == {"per_B": "PER_B"}


def test_twins_in_a_taggers_file_give_the_clean_model_and_are_told_of(ssvm):
    mixed = write("data", text(NAMES).replace("B-PER", "B-per", 9).replace("-LOC", "-Loc", 3))
    assert "'B-per' as 'B-PER'" in ssvm("learn", "-c", 10, mixed, "model").err
    ssvm("learn", "-c", 10, NAMES, "clean")
    assert weights("model") == weights("clean")


@pytest.mark.parametrize("command", ["learn", "kernel"])
def test_exact_labels_merges_nothing(ssvm, command):
    ssvm(command, "-c", 10, "--exact-labels", PITFALLS / "class-spellings.csv", "model")
    assert len(section("model", "labels")) == 6


def test_a_target_takes_its_priors_spelling(ssvm, classifier):
    classifier.save("prior")
    shouted().to_csv("data", index=False)
    ssvm("adapt", "-c", 10, "--prior", "prior", "data", "model")
    ssvm("adapt", "-c", 10, "--prior", "prior", MESSAGES, "clean")
    assert weights("model") == weights("clean")

    ssvm("adapt", "-c", 10, "--exact-labels", "--prior", "prior", "data", "model")
    assert len(section("model", "labels")) == 6


@pytest.mark.parametrize(
    ("renaming", "expected"),
    [("login=LOGIN", ["LOGIN", "billing", "parcel"]), ("LOGIN=parcel", CLASSES)],
)
def test_a_label_map_names_labels_as_they_are_spelt(ssvm, classifier, renaming, expected):
    classifier.save("prior")
    shouted().to_csv("data", index=False)
    ssvm("adapt", "-c", 10, "--label-map", renaming, "--prior", "prior", "data", "model")
    assert section("model", "labels") == expected


def test_the_unknown_label_keeps_its_spelling(ssvm):
    write("data", text(NAMES).replace("\tO", "\tunk", 9).replace("\tO", "\tUNK", 3))
    ssvm("learn", "-c", 10, NAMES, "prior")
    ssvm("adapt", "-c", 10, "--prior", "prior", "--unknown-label", "UNK", "data", "model")
    assert section("model", "labels") == ["B-LOC", "B-ORG", "B-PER", "I-PER", "O"]


@pytest.mark.parametrize("output", ["columns", "csv", "jsonl"])
def test_a_file_is_scored_in_the_models_spelling(ssvm, classifier, output):
    classifier.save("model")
    shouted().to_csv("data", index=False)
    scored = ssvm("classify", "--output-format", output, "data", "model", "out")
    assert scored.value("Accuracy on test set: ") == 100
    assert ssvm("eval", "--gold", "data", "out").value("Accuracy: ") == 100


def test_a_taggers_output_is_scored_beside_gold_twins(ssvm):
    ssvm("learn", "-c", 1000, NAMES, "model")
    write("data", text(NAMES).replace("B-PER", "B-per", 9))
    assert ssvm("classify", "data", "model", "out").value("recall ") == 100
    assert ssvm("eval", "out").value("Accuracy: ") == 100


def test_sets_merge_and_are_scored_too(ssvm):
    sets = [["bill", "Urgent"], ["Bill"], ["box", "urgent"], ["box"], ["bill", "urgent"]]
    write("data", json_lines({"text": f"note {n} of w{n}", "label": x} for n, x in enumerate(sets)))
    ssvm("learn", "-c", 1000, "data", "model")
    assert section("model", "labels") == ["bill", "box", "urgent"]
    assert ssvm("classify", "data", "model", "out").value("Exact match on test set: ") == 100
    assert ssvm("eval", "--gold", "data", "out").value("Exact match: ") == 100


@pytest.mark.parametrize("structure", ["joint", "nested"])
def test_classes_and_span_types_merge_in_every_structure(ssvm, structure):
    def records(intent, outer, inner):
        spans = [[3, 16, outer], [11, 16, inner]][: 2 if structure == "nested" else 1]
        return [{"text": "to Bank of Fenby", "intent": intent, "entities": spans}]

    other = [{"text": "hello to you", "intent": "greet", "entities": []}]
    clean = records("travel", "ORG", "LOC")
    write("clean", json_lines(clean * 3 + other))
    write("data", json_lines(clean * 2 + records("Travel", "org", "Loc") + other))
    for name in ("clean", "data"):
        ssvm("learn", "-c", 1000, "--structure", structure, name, f"{name}.model")
    assert weights("data.model") == weights("clean.model")

    scored = ssvm("classify", "data", "clean.model", "out")
    assert scored.value("Whole answers right on test set: ") == 100


def test_python_merges_too(classifier):
    frame = shouted()
    x, y = list(frame.text), list(frame.label)
    assert classifier.score(x, y) == classifier.score(frame) == 1
    assert list(prior_ssvm.adapt(classifier, x, y, C=10).labels) == CLASSES

    data = prior_ssvm.read(PITFALLS / "class-spellings.csv")
    assert list(prior_ssvm.train(data, C=10).labels) == CLASSES
    assert list(prior_ssvm.train_kernel(data, C=10).labels) == CLASSES
    assert len(prior_ssvm.train(data, C=10, exact_labels=True).labels) == 6


def test_an_estimator_answers_in_the_spelling_of_its_own_y():
    x = [[1, 0], [0, 1]] * 3
    prior = prior_ssvm.train(x, ["good", "bad"] * 3, C=1000)
    estimator = SSVMClassifier(C=1000, prior=prior).fit(x, ["Good", "Bad"] * 3)
    assert list(estimator.classes_) == ["Bad", "Good"]
    assert list(estimator.predict(x[:2])) == ["Good", "Bad"]


def test_a_students_labelled_data_takes_its_teachers_spelling(classifier):
    frame = shouted()
    options = {"labelled": (list(frame.text), list(frame.label)), "C": 10}
    pile = [f"{x} Thanks." for x in frame.text]
    assert list(prior_ssvm.distill(classifier, pile, **options).labels) == CLASSES
    with pytest.raises(prior_ssvm.DataError, match="the teacher lacks"):
        prior_ssvm.distill(classifier, pile, exact_labels=True, **options)
