"""Multi-label data that is written as single classes is read as sets, or refused."""

import pandas as pd
import pytest
from support import ROOT, section, text

import prior_ssvm
from prior_ssvm import DataError

ROW_FOR_EACH = ROOT / "tests/fixtures/pitfalls/row-for-each.csv"


def table(labels, texts=None):
    texts = texts or [f"this is note w{n} of many" for n in range(len(labels))]
    pd.DataFrame({"text": texts, "label": labels}).to_csv("data", index=False)
    return "data"


@pytest.mark.parametrize("sign", ["#", "|", ";", ",", ", "])
def test_cells_that_plainly_join_classes_are_sets(sign):
    sets = [["bill"], ["bill", "urgent"], ["box"], ["box", "urgent"]]
    assert prior_ssvm.read(table(list(map(sign.join, sets)))).y == sets


def test_labels_that_never_stand_alone_are_known_by_their_changing_places():
    assert prior_ssvm.read(table(["a|b", "b|c", "a|c"])).y == [["a", "b"], ["b", "c"], ["a", "c"]]


@pytest.mark.parametrize(
    "labels",
    [
        ["C", "C#", "C++", "F#"],
        ["Loan", "Loan, lease, or hire", "Cars, vans & more"],
        ["1", "1,5", "2", "2,5"],
        ["sport|golf", "sport|tennis", "arts|film", "arts|music"],
        ["good", "very good", "bad", "very bad"],
    ],
)
def test_a_sign_in_a_name_joins_nothing(ssvm, labels):
    ssvm("learn", "-c", 1, table(labels), "model")
    assert section("model", "labels") == sorted(labels)


@pytest.mark.parametrize(
    ("labels", "sign"),
    [
        (["bill", "box", "bill|urgent"], "|"),
        (["bill", "box", "bill box"], " "),
        (["bill", "box"] * 600 + ["bill#box"], "#"),
    ],
)
def test_a_doubtful_or_late_joining_is_refused_with_both_remedies(ssvm, labels, sign):
    refusal = ssvm("learn", table(labels), "model", status=1).err
    assert (
        refusal.startswith(f"data:{len(labels) + 1}: ") and f"--label-separator {sign!r}" in refusal
    )

    ssvm("learn", "-c", 1, "--label-separator", sign, "data", "model")
    assert set(section("model", "labels")) == {x for label in labels for x in label.split(sign)}
    ssvm("learn", "-c", 1, "--structure", "multiclass", "data", "model")
    assert set(section("model", "labels")) == set(labels)


def test_a_target_that_joins_a_priors_classes_is_refused(ssvm):
    ssvm("learn", "-c", 1, table(["bill", "box"]), "prior")
    refusal = ssvm("adapt", "--prior", "prior", table(["bill#box"] * 2), "model", status=1).err
    assert "'bill#box' looks like several" in refusal


def test_a_file_may_join_its_labels_otherwise_than_the_models_did(ssvm):
    ssvm("learn", "-c", 1000, table(["bill", "box", "bill|box"]), "model")
    scored = ssvm("classify", table(["bill", "box", "bill;box"]), "model", "out")
    assert scored.value("Exact match on test set: ") == 100


def test_joined_gold_labels_are_scored_as_sets(ssvm):
    frozen = ROOT / "tests/fixtures/models/1"
    expected = ssvm("classify", frozen / "sets.test", frozen / "sets.model", "out")
    gold = ["--gold", frozen / "sets.test"]
    assert "--label-separator '|'" in ssvm("eval", *gold, "out", status=1).err
    found = ssvm("eval", "--label-separator", "|", *gold, "out")
    assert found.value("Exact match: ") == expected.value("Exact match on test set: ")


def test_python_refuses_joined_classes_unless_they_are_meant():
    x, y = ["a wrong bill", "a late box", "a bill and a box"], ["bill", "box", "bill#box"]
    with pytest.raises(DataError, match="give each text a list of labels"):
        prior_ssvm.train(x, y)
    assert len(prior_ssvm.train(prior_ssvm.read(x, y, structure="multiclass"), C=1).labels) == 3


@pytest.mark.parametrize("output", ["columns", "csv", "jsonl"])
def test_every_row_gets_an_answer_but_each_text_is_scored_once(ssvm, output):
    ssvm("learn", "-c", 1e4, "--structure", "multilabel", ROW_FOR_EACH, "model")
    scored = ssvm("classify", "--output-format", output, ROW_FOR_EACH, "model", "out")
    assert "100.00% (36 correct" in scored.out
    assert len(text("out").splitlines()) == 60 + (output == "csv")

    again = ssvm("eval", "--structure", "multilabel", "--gold", ROW_FOR_EACH, "out")
    assert again.value("Exact match: ") == 100


def test_rows_of_votes_are_still_single_classes(ssvm):
    texts = [f"this is note w{n}" for n in range(12) for _ in range(3)]
    ssvm("learn", "-c", 1, table(["bill", "bill", "box"] * 12, texts), "model")
    assert prior_ssvm.read("data").y == ["bill", "bill", "box"] * 12
