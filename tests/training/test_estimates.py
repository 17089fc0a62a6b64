"""An estimate rests only on examples that no model in the run has seen."""

import json

import numpy as np
import pytest
from generated import accuracy, as_columns, documents, sentences, using, word
from support import json_lines, section, settings, svmlight_text, text, write

import prior_ssvm
from prior_ssvm.data.fingerprints import fingerprints_of


def noise(n, seed, labels=("a", "b")):
    """Texts whose words say nothing of their class."""
    rng = np.random.default_rng(seed)
    texts = (" ".join(word(int(k)) for k in rng.integers(0, 3000, 6)) for _ in range(n))
    return [{"text": each, "label": labels[i % len(labels)]} for i, each in enumerate(texts)]


def scores(path):
    return json.loads(text(path))["scores"]


def test_copies_stay_in_one_fold(ssvm):
    rare = noise(12, 1, ["b"])
    copies = [r | {"text": r["text"].upper() + " " * n} for n in range(6) for r in rare]
    ssvm(
        "learn",
        "--json",
        "run",
        write("data", json_lines(noise(84, 0, ["a"]) + rare + copies)),
        "m",
    )
    assert max(trial["score"] for trial in scores("run")["trials"]) < 65


def test_copies_do_not_make_an_estimate_surer(ssvm):
    ssvm("learn", "--json", "run", write("data", json_lines(9 * noise(60, 0, ["a", "b"]))), "m")
    estimate = scores("run")["estimate"]
    binomial = (estimate["score"] * (100 - estimate["score"]) / 60) ** 0.5
    assert estimate["standard_error"] == pytest.approx(binomial)


def test_what_the_prior_was_trained_on_is_left_out(ssvm):
    records = noise(200, 0)
    ssvm("learn", "-c", 100_000, write("old", json_lines(records[:140])), "prior")
    result = ssvm("adapt", "--prior", "prior", write("grown", json_lines(records)), "model")
    assert "Left out of every estimate: 140 examples" in result.out
    assert result.value(", adapted ") < 70 and result.value("source-only ") < 70
    ssvm("adapt", "--prior", "prior", *using(result.out), "grown", "again")
    assert text("again") == text("model")

    last = ssvm("adapt", "--prior", "model", write("more", json_lines(records + noise(4, 1))), "m")
    assert "200 examples" in last.out and "Estimated" not in last.out
    assert section("m", "calibration") == section("model", "calibration")


def test_dev_examples_that_are_in_the_training_file_are_left_out(ssvm):
    records = noise(150, 0)
    train = write("train", json_lines(records[:100]))
    result = ssvm("learn", "--json", "run", "--dev", write("dev", json_lines(records)), train, "m")
    assert "100 of the dev examples" in result.out
    unseen = accuracy("m", write("rest", json_lines(records[100:])))
    assert max(trial["score"] for trial in scores("run")["trials"]) == pytest.approx(unseen, abs=4)
    assert "by cross-validation" in ssvm("learn", "--dev", train, train, "m").out


def test_a_fingerprint_depends_on_neither_numbering_nor_labels():
    x = np.random.default_rng(0).normal(size=(6, 4)).round(2) * (np.eye(6, 4) == 0)
    first = fingerprints_of(prior_ssvm.read(write("a", svmlight_text(x, [1, 2] * 3)))._dataset)
    second = prior_ssvm.read(write("b", svmlight_text(x[::-1], [3] * 6)))._dataset
    assert fingerprints_of(second).tolist() == first.tolist()[::-1] and len(set(first)) == 6

    words = [["a", "b"], ["b", "a"], ["a", "b", "a"], ["a", "b"]]
    found = fingerprints_of(prior_ssvm.read(words)._dataset).tolist()
    assert found[0] == found[3] and len(set(found)) == 3


def test_damaged_fingerprints_are_refused(ssvm):
    ssvm("learn", "-c", 10, documents("data", [0, 1], 3), "model")
    write("model", text("model").replace("[fingerprints]\n", "[fingerprints]\nxyz"))
    assert "expected fingerprints" in ssvm("inspect", "model", status=1).err


def test_a_large_tagger_has_confidences_from_one_held_out_part(ssvm, monkeypatch):
    monkeypatch.setattr("prior_ssvm.training.search.candidates._PLENTY_OF_TOKENS", 1000)
    data = as_columns("data", *sentences(200, 1, 0))
    result = ssvm("learn", data, "model")
    assert int(settings("model", "calibration")["decisions"]) == pytest.approx(150, abs=30)
    ssvm("learn", *using(result.out), data, "again")
    assert text("again") == text("model")


def test_a_student_is_not_scored_on_what_its_teacher_was_trained_on():
    words, tags = sentences(160, 1, 0)
    teacher = prior_ssvm.train(words[:60], tags[:60], C=1000)
    with pytest.warns(prior_ssvm.DataWarning, match="60 examples .* left out"):
        student = prior_ssvm.distill(teacher, words[100:], dev=(words[:100], tags[:100]))
    unseen = 100 * teacher.score(words[60:100], tags[60:100])
    assert float(student.training["dev-teacher"]) == pytest.approx(unseen, abs=0.01)
