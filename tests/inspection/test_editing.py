"""Renaming and removing a model's labels needs no data."""

import numpy as np
import pytest
from generated import documents, sentences
from support import json_lines, section, write

import prior_ssvm

TEXT = "Mirra Garson scored twice as Lanwick won in Tarnley."


def test_a_renamed_type_keeps_its_entities_and_confidences(ssvm, news_model):
    ssvm("inspect", "--label-map", "PER=person,LOC=ORG,ORG=LOC", "--output", "new", news_model)
    before, after = (prior_ssvm.load(x).tag([TEXT])[0]["entities"] for x in (news_model, "new"))
    names = {"PER": "person", "LOC": "ORG", "ORG": "LOC"}
    assert before and after == [x | {"label": names[x["label"]]} for x in before]


@pytest.mark.parametrize("options", [("--drop", "LOC"), ("--label-map", "LOC=O")])
def test_a_dropped_type_becomes_outside(ssvm, options):
    prior_ssvm.train(*sentences(300, 0, 0), C=100).save("model")
    ssvm("inspect", *options, "--output", "new", "model")
    words, tags = sentences(200, 0, 1)
    people = [[tag.replace("B-LOC", "O") for tag in each] for each in tags]
    assert section("new", "labels") == ["B-PER", "O"]
    assert prior_ssvm.load("new").score(words, people) > 0.85


@pytest.mark.parametrize("options", [("--drop", "c1"), ("--label-map", "c1=O")])
def test_a_dropped_class_leaves_the_others_scores(ssvm, options):
    ssvm("learn", data := documents("data", [0, 1, 2, 3], 10), "model")
    ssvm("inspect", *options, "--output", "new", "model")
    before, after = (prior_ssvm.load(x).decision_function(data) for x in ("model", "new"))
    assert section("new", "labels") == ["c0", "c2", "c3"]
    np.testing.assert_array_equal(after, before[:, [0, 2, 3]])
    ssvm("adapt", "--prior", "new", documents("more", [4], 10), "adapted")
    assert section("adapted", "labels") == ["c0", "c2", "c3", "c4"]


def test_a_joint_models_classes_and_slots_are_edited_alike(ssvm):
    rows = [("play", "music", "song"), ("visit", "travel", "city"), ("ring", "call", "name")]
    records = [
        {
            "text": f"{verb} thing{n}",
            "intent": intent,
            "entities": [[len(verb) + 1, len(verb) + 7, slot]],
        }
        for n in range(6)
        for verb, intent, slot in rows
    ]
    ssvm("learn", write("data", json_lines(records)), "model")
    ssvm(
        "inspect",
        "--label-map",
        "music=audio,song=track",
        "--drop",
        "call,name",
        "--output",
        "new",
        "model",
    )
    played, rung = prior_ssvm.load("new").tag(["play thing1", "ring thing1"])
    assert (played["label"], played["entities"][0]["label"]) == ("audio", "track")
    assert rung["label"] != "call" and all(x["label"] != "name" for x in rung["entities"])


def test_a_nested_models_types_are_edited_at_every_depth(ssvm):
    spans = [[0, 17, "ORG"], [12, 17, "LOC"]]
    records = [{"text": f"the bank of Fenby shut {n}", "entities": spans} for n in range(12)]
    ssvm("learn", "--structure", "nested", write("data", json_lines(records)), "model")
    for options, labels in (
        (("--label-map", "LOC=place"), ["ORG", "place"]),
        (("--drop", "LOC"), ["ORG"]),
    ):
        ssvm("inspect", *options, "--output", "new", "model")
        (answer,) = prior_ssvm.load("new").tag([records[0]["text"]])
        assert [x["label"] for x in answer["entities"]] == labels


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--drop", "DRUG"), "no label 'DRUG'"),
        (("--drop", "O"), "needs its label 'O'"),
        (("--drop", "PER,LOC,ORG"), "too few labels"),
    ],
)
def test_an_edit_that_cannot_be_made_is_refused(ssvm, news_model, options, cause):
    assert cause in ssvm("inspect", *options, "--output", "new", news_model, status=1).err
