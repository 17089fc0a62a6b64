import codecs
import json

import numpy as np
import pytest
import stand_in
from support import DEMO, sentences, text, write

import prior_ssvm

TOPICS = ("bank", "food", "trip")


def requests(n, topics=TOPICS, seed=0):
    rng = np.random.default_rng(seed)
    labels = [topics[i % len(topics)] for i in range(n)]
    common = ["can", "you", "please", "tell", "me", "about", "my"]
    texts = [
        " ".join([*rng.choice(common, 3), *(f"{k}{label}{k}" for k in rng.integers(0, 12, 3))])
        for label in labels
    ]
    return texts, labels


def rejected(model, texts, share):
    return np.mean([found["label"] is None for found in model.tag(texts, reject=share)])


@pytest.mark.parametrize("share", [0.05, 0.3])
@pytest.mark.parametrize("kind", ["plain", "encoder", "sets"])
def test_about_that_share_is_lost_and_strangers_are_rejected(monkeypatch, kind, share):
    stand_in.install(monkeypatch)
    texts, labels = requests(450)
    y = [[label] for label in labels] if kind == "sets" else labels
    encoder = stand_in.folder("encoder") if kind == "encoder" else None
    prior_ssvm.train(texts, y, C=100, counts=True, encoder=encoder).save("model")
    model = prior_ssvm.load("model")
    noise = np.sqrt(share * (1 - share) * (1 / 450 + 1 / 600))
    assert rejected(model, requests(600, seed=1)[0], share) == pytest.approx(share, abs=3 * noise)
    least = 0.4 if encoder else 0.9  # the stand-in's rows mean nothing, and so only blur
    assert rejected(model, requests(100, ["golf"])[0], share) > least


def test_the_percentiles_are_those_of_leaving_each_example_out(ssvm):
    x, y = np.random.default_rng(0).random((30, 5)).round(2), np.arange(30) % 3
    prior_ssvm.train(x, y, C=1, counts=True).save("model")
    cosines = []
    for i, row in enumerate(x):
        means = [x[(y == k) & (np.arange(30) != i)].mean(axis=0) for k in range(3)]
        cosines.append(max(row @ m / np.linalg.norm(m) / np.linalg.norm(row) for m in means))
    recorded = text("model").partition("likeness\t")[2].partition("\n")[0].split()
    expected = np.quantile(cosines, np.arange(101) / 100, method="weibull")
    assert list(map(float, recorded)) == pytest.approx(expected, abs=2e-3)


def test_an_adapted_model_accepts_its_old_classes_and_its_new():
    model = prior_ssvm.adapt(prior_ssvm.train(*requests(150)), *requests(30, ["golf"]))
    assert rejected(model, requests(200, [*TOPICS, "golf"], 1)[0], 0.05) < 0.15
    assert rejected(model, requests(50, ["math"])[0], 0.05) > 0.9


def test_the_command_prints_the_coverage_and_the_score_of_what_it_kept(ssvm):
    prior_ssvm.train(*requests(90)).save("model")
    pairs = zip(*requests(40, [*TOPICS, "golf"], 1), strict=True)
    write("test", "".join(json.dumps({"text": x, "label": y}) + "\n" for x, y in pairs))
    printed = ssvm("classify", "--reject", 0.05, "--output-format", "jsonl", "test", "model", "out")
    found = [json.loads(line) for line in text("out").splitlines()]
    assert all("confidence" not in each and each["label"] is None for each in found[3::4])
    kept = sum(each["label"] is not None for each in found)
    assert printed.value("Coverage on test set: ") == 100 * kept / 40
    assert printed.value("Accuracy of those kept: ") == 100
    unscored = ssvm("classify", "--reject", 0.05, "--label-column", "none", "test", "model")
    assert unscored.value("Coverage: ") == 100 * kept / 40


def test_a_model_that_cannot_reject_says_why(ssvm, news_model):
    prior_ssvm.train(*requests(3)).save("model")
    write("text", "can you tell me\n")
    refused = ssvm("classify", "--format", "text", "--reject", 0.1, "text", "model", status=1)
    assert "two of each class" in refused.err
    refused = ssvm("classify", "--format", "text", "--reject", 0.1, "text", news_model, status=2)
    assert "classifier" in refused.err


def test_a_tagger_warns_of_words_unlike_its_own(ssvm, news_model):
    words = sentences(DEMO / "sports.conll")[0]
    own = "".join(" ".join(each) + "\n" for each in words)
    assert "unlike" not in ssvm("classify", "--format", "text", write("own", own), news_model).err
    write("foreign", codecs.encode(own, "rot13"))
    assert "unlike" in ssvm("classify", "--format", "text", "foreign", news_model).err
