"""The writers, on predictions that are made by hand, and on what they pass on."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import json_lines, text, write

import prior_ssvm
from prior_ssvm._native import json_lines as native
from prior_ssvm._native.names import Names
from prior_ssvm.data.examples import Examples
from prior_ssvm.data.tokeniser import Tokeniser
from prior_ssvm.inference.options import TaggingOptions
from prior_ssvm.inference.predictions import Decisions, Predictions
from prior_ssvm.output.objects import tagged_objects
from prior_ssvm.output.registry import writer_for
from prior_ssvm.output.writer import Job

NAMES = ["PER", 'a "b"\\', "장소\x9b"]
WORDS = ["Mirra", "é", "👨‍👩‍👧", '"', "\\", "\x7f", "\u202e", "\t", "\n", " "]
TEXTS = st.lists(st.lists(st.sampled_from(WORDS), max_size=6).map(" ".join), min_size=1, max_size=5)
SOUP = ["The soup was cold", "The tea was stale", "We loved it", "We liked it"]
CLASSES = ["bad", "bad", "good", "good"]


@pytest.fixture(scope="module")
def tagger():
    return prior_ssvm.train([["Mirra", "left"]] * 3, [["B-PER", "O"]] * 3, C=100)


@pytest.fixture(scope="module")
def classifier():
    return prior_ssvm.train(SOUP, CLASSES, C=1000)


def decisions(runs, rng):
    firsts, lasts = np.array(sorted(runs), np.int64).reshape(-1, 2).T
    types = rng.integers(len(NAMES), size=len(runs), dtype=np.int32)
    sure = rng.random(len(runs)).round(3)
    return Decisions(NAMES, firsts, lasts, types, sure > 0.3, confidences=sure)


def classes_beside_overlapping_spans(examples, rng):
    edges = [(a, b) for a, b in zip(examples.firsts, examples.firsts[1:], strict=False) if a < b]
    runs = [sorted(rng.integers(a, b, 2).tolist()) for a, b in edges for _ in range(3)]
    return Predictions(
        NAMES,
        examples.bounds,
        np.zeros(examples.n_tokens, np.int32),
        spans=decisions(runs, rng),
        classes=decisions([(a, a) for a, _ in edges], rng),
    )


def written(model, name, examples, predictions):
    sent = []
    job = Job(model._model, TaggingOptions(output_format=name), "input", "text")
    writer = writer_for(job, sent.append)
    writer.write(writer.text(examples, predictions))
    writer.finish()
    return b"".join(sent).decode()


@settings(max_examples=40)
@given(TEXTS, st.booleans(), st.integers(0, 99))
def test_native_json_lines_are_the_objects(tagger, texts, has_records, seed):
    records = [{"id": n, "label": "own"} for n in range(len(texts))] if has_records else None
    examples = Examples.of_texts(Tokeniser().split(texts), range(len(texts)), records)
    predictions = classes_beside_overlapping_spans(examples, np.random.default_rng(seed))

    lines = written(tagger, "jsonl", examples, predictions).splitlines()
    found = list(map(json.loads, lines))
    assert found == tagged_objects(examples, examples.passages, predictions)
    assert [each["text"] for each in found] == texts
    assert sum(len(each["entities"]) for each in found) == predictions.spans.kept.sum()


def test_label_studio_gets_a_class_beside_overlapping_spans(tagger):
    examples = Examples.of_texts(Tokeniser().split(["Bank of Fenby"]), [1])
    kept = np.ones(2, bool)
    spans = Decisions(["ORG", "LOC"], *np.array([[0, 2], [2, 2], [0, 1]], np.int32), kept)
    classes = Decisions(["money"], *np.zeros((3, 1), np.int32), kept[:1])
    predictions = Predictions([], examples.bounds, np.zeros(3, np.int32), spans, classes)

    (task,) = json.loads(written(tagger, "label-studio", examples, predictions))
    assert [result["value"] for result in task["predictions"][0]["result"]] == [
        {"start": 0, "end": 13, "text": "Bank of Fenby", "labels": ["ORG"]},
        {"start": 8, "end": 13, "text": "Fenby", "labels": ["LOC"]},
        {"choices": ["money"]},
    ]


def test_the_native_writer_refuses_arrays_that_do_not_fit():
    def ids(*values):
        return np.array(values, np.int32)

    def entities(firsts=(0, 1), kind=0, sure=0.5, quoted=(0, 1)):
        given = np.array(firsts), ids((0, 1)), Names(["A"]), ids(kind), np.array([sure])
        return native.Entities(*given, b"a\n", ids(quoted))

    texts = native.Texts(b"a\n", ids(0, 2))
    assert json.loads(native.json_lines(texts, None, entities()))["entities"][0]["text"] == "a"
    for make in (
        lambda: native.Texts(b"a\n", ids(0, 3)),
        lambda: native.Classes(Names(["A"]), ids(1), np.zeros(1)),
        lambda: entities(firsts=(0, 2)),
        lambda: entities(kind=1),
        lambda: entities(sure=np.nan),
        lambda: entities(quoted=(0, 3)),
        lambda: native.json_lines(texts, None, entities(firsts=(0, 1, 1))),
    ):
        with pytest.raises(ValueError):
            make()


def test_a_records_own_answer_is_kept_beside_the_models(ssvm, classifier, tagger):
    record = {"id": 7, "text": SOUP[0], "label": "good", "confidence": 0.2}
    once = {"id": 7, "text": SOUP[0], "given_label": "good", "label": "bad"}
    assert classifier.tag(record) == once
    assert classifier.tag(once) == once | {"given_given_label": "bad"}
    assert tagger.tag({"text": "left", "entities": [[0, 4, "X"]]}) == {
        "text": "left",
        "given_entities": [[0, 4, "X"]],
        "entities": [],
    }

    classifier.save("model")
    for content in (json_lines([record]), f"id,text,topic\n7,{SOUP[0]},good\n"):
        ssvm("classify", "--output-format", "jsonl", write("in", content), "model", "out")
        assert json.loads(text("out")) | {"id": 7} == once


def test_corrected_classes_train_and_the_given_ones_do_not(ssvm, classifier):
    answers = classifier.tag([{"text": each, "label": "unsure"} for each in SOUP])
    answers[0]["label"] = "awful"
    assert prior_ssvm.read(write("corrected", json_lines(answers))).y == ["awful", *CLASSES[1:]]


def test_corrected_entities_train_and_the_given_ones_do_not(tagger):
    answers = tagger.tag([{"text": "Mirra left", "entities": [[6, 10, "OLD"]]}] * 2)
    answers[0]["entities"][0]["label"] = "LOC"
    found = prior_ssvm.read(write("corrected", json_lines(answers))).y
    assert found == [["B-LOC", "O"], ["B-PER", "O"]]
