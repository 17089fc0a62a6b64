"""A transformer's head as the prior, and the names of its labels."""

from dataclasses import replace

import numpy as np
import pytest
import stand_in
from support import settings, write

import prior_ssvm
from prior_ssvm.adaptation.heads import load_prior
from prior_ssvm.system.errors import DataError
from prior_ssvm.training.added_features import with_added_features
from prior_ssvm.training.config import Config
from prior_ssvm.training.inputs import Inputs

RNG = np.random.default_rng(0)
WORDS = ["".join(RNG.choice(list("abcdefgh"), 3)) for _ in range(240)]
TEXTS = [" ".join(WORDS[at : at + 4]) for at in range(0, 240, 4)]
SENTENCES = [WORDS[at : at + 8] for at in range(0, 240, 8)]


@pytest.fixture(autouse=True)
def encoded(monkeypatch):
    return stand_in.install(monkeypatch)


def logits(text, n_labels):
    return stand_in.head(stand_in.layer(stand_in.pieces_of(text), 4), n_labels)


def classes(names):
    """What the head answers, under these names."""
    return [names[logits(each, len(names)).mean(axis=0).argmax()] for each in TEXTS]


def tags(names):
    return [[names[k] for k in logits("".join(each), len(names)).argmax(1)] for each in SENTENCES]


def classifier(labels, **more):
    return stand_in.folder("head", labels, task="Sequence", **more)


def test_a_classifiers_head_is_the_prior():
    names = ["b", "c", "a"]
    model = prior_ssvm.adapt(classifier(names), TEXTS, classes(names), C=1e-9)
    scores = model.decision_function(TEXTS)[:, [1, 2, 0]]
    wanted = np.array([logits(each, 3).mean(axis=0) for each in TEXTS])
    np.testing.assert_allclose(scores / scores.max(), wanted / wanted.max(), atol=1e-3)
    assert np.median(np.diff(np.sort(scores))[:, -1]) == pytest.approx(100, rel=0.06)


def test_a_head_stands_as_it_is_on_text_without_labels():
    names = ["b", "c", "a"]
    data = replace(prior_ssvm.read(TEXTS, classes(names))._dataset, labels=(), targets=None)
    inputs = with_added_features(Config(), Inputs(data, (load_prior(classifier(names)),)))
    (model,) = inputs.models
    assert [model.labels[k] for k in model.predict(inputs.target)] == classes(names)
    unnamed = load_prior(stand_in.folder("tagger", ["LABEL_0", "LABEL_1"]))
    with pytest.raises(DataError, match="--label-map"):
        with_added_features(Config(), Inputs(prior_ssvm.read(SENTENCES)._dataset, (unnamed,)))


@pytest.mark.parametrize(
    ("own", "theirs", "is_guess"),
    [
        (["NEGATIVE", "POSITIVE"], ["negative", "positive"], False),
        (["NEGATIVE", "POSITIVE"], ["yes", "no"], True),
        (["LABEL_0", "LABEL_1", "LABEL_2"], ["2", "0", "1"], True),
        (["1 star", "2 stars", "3 stars"], ["bad", "good", "good"], True),
    ],
)
def test_a_classifier_takes_the_targets_names(ssvm, own, theirs, is_guess):
    rows = zip(TEXTS, classes(theirs), strict=True)
    write("target", "".join(f"{each}\t{label}\n" for each, label in rows))
    options = "--format", "documents", "--prior", classifier(own), "-c", 1e-9
    assert ("--label-map" in ssvm("adapt", *options, "target", "model").err) == is_guess
    model = prior_ssvm.load("model")
    assert sorted(model.labels) == sorted(set(theirs))
    agreement = np.mean(np.array(model.predict(TEXTS), str) == classes(theirs))
    assert agreement == 1 or (len(set(theirs)) < len(own) and agreement > 0.7)


def test_only_a_head_for_sets_is_a_prior_for_sets():
    names = ["b", "c", "a"]
    sets = [sorted(np.array(names)[logits(each, 3).mean(axis=0) > 0].tolist()) for each in TEXTS]
    head = classifier(names, problem_type="multi_label_classification")
    assert prior_ssvm.adapt(head, TEXTS, sets, C=1e-9).predict(TEXTS) == sets
    with pytest.raises(DataError, match="no prior for sets of labels"):
        prior_ssvm.adapt(classifier(names), TEXTS, sets)


def test_new_classes_join_a_classifiers_own():
    own = [f"class {k}" for k in range(12)]
    model = prior_ssvm.adapt(classifier(own), TEXTS[:4], ["x", "y", "x", "y"], C=1)
    assert sorted(model.labels) == sorted([*own, "x", "y"])
    kept = prior_ssvm.adapt(classifier(own[:2]), TEXTS, classes("xy"), C=1, label_map={own[0]: "z"})
    assert sorted(kept.labels) == [own[1], "x", "y", "z"]


@pytest.mark.parametrize("own", [["LABEL_0", "LABEL_1", "LABEL_2"], list("012"), ["N", "V", "ADJ"]])
@pytest.mark.parametrize("n_mapped", [0, 1, 3])
def test_a_tagger_without_entity_tags_takes_the_targets(own, n_mapped):
    names = ["B-PER", "B-LOC", "O"]
    if own[0] == "N" and n_mapped == 1:
        n_mapped = 2  # a head's other names are kept where some are mapped
        names = ["B-PER", "O", "ADJ"]
    label_map = dict(zip(own[:n_mapped], names, strict=False))
    head = stand_in.folder("head", own)
    model = prior_ssvm.adapt(head, SENTENCES, tags(names), C=1e-9, label_map=label_map)
    assert model.predict(SENTENCES) == tags(names)
    if "ADJ" not in names:
        found = model.tag(" ".join(SENTENCES[0]))["entities"]
        assert [x["label"] for x in found] == [tag[2:] for tag in tags(names)[0] if tag != "O"]


def test_an_unknown_label_is_never_matched():
    wanted = tags(["B-PER", "B-LOC", "O"])
    given = [["?"] * 5 + each[5:] for each in wanted]
    head = stand_in.folder("head", ["LABEL_0", "LABEL_1", "LABEL_2"])
    model = prior_ssvm.adapt(head, SENTENCES, given, C=1e-9, unknown_label="?")
    assert model.predict(SENTENCES) == wanted


def test_a_tagger_without_prefixes_marks_runs_of_a_type():
    head = stand_in.folder("head", ["PER", "LOC", "O"])
    model = prior_ssvm.adapt(head, SENTENCES, tags(["B-PER", "B-LOC", "O"]), C=1e-9)
    model.save("model")
    assert settings("model", "model")["scheme"] == "io"
    for words, own in zip(SENTENCES, tags(["PER", "LOC", "O"]), strict=True):
        runs = [tag for tag, before in zip(own, ["O", *own], strict=False) if tag != before]
        found = model.tag(" ".join(words))["entities"]
        assert [each["label"] for each in found] == [tag for tag in runs if tag != "O"]


def test_a_head_of_another_kind_is_refused_before_any_encoding(encoded):
    with pytest.raises(DataError, match="a classifier is a prior only for whole texts"):
        prior_ssvm.adapt(classifier(["a", "b"]), SENTENCES, tags("ab"))
    with pytest.raises(DataError, match="its head gives one number"):
        prior_ssvm.adapt(classifier(["LABEL_0"]), TEXTS, classes("ab"))
    assert not encoded
