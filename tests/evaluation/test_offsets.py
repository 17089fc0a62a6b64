"""Gold spans are scored by their offsets, wherever the model's tokens and sentences end."""

import json

import numpy as np
import pytest
from support import DEMO, json_lines, text, write

import prior_ssvm

LINES = [f"Zoë 👋 {line}" for line in text(DEMO / "sports.txt").splitlines()[:60]]
TEXTS = ["", *(" ".join(LINES[n : n + 3]) for n in range(0, 60, 3))]


def spans_of(answer):
    return {(x["start"], x["end"], x["label"]) for x in answer["entities"]}


def disturbed(answer, rng):
    """Some spans stay. Others cut a token, nest, cross a sentence break, or change their type."""
    line, spans = answer["text"], set()
    for start, end, label in sorted(spans_of(answer)):
        choices = [(start, end, label)] * 4 + [(start + 1, end, label), (start, end, "NEW")]
        choices += [(start, end - 1, label), (start, len(line), label)]
        spans.update(choices[i] for i in rng.choice(len(choices), 2))
    return sorted(x for x in spans if line[x[0] : x[1]] == line[x[0] : x[1]].strip() != "")


@pytest.fixture
def counts(news_model):
    """Writes a gold file, and gives (correct, predicted, gold) by plain sets of offsets."""
    rng = np.random.default_rng(0)
    answers = prior_ssvm.load(news_model).tag(TEXTS)
    gold = [disturbed(answer, rng) for answer in answers]
    write("gold", json_lines({"text": a, "label": b} for a, b in zip(TEXTS, gold, strict=True)))
    correct = sum(len(spans_of(a) & set(b)) for a, b in zip(answers, gold, strict=True))
    found = [correct, sum(len(spans_of(x)) for x in answers), sum(map(len, gold))]
    assert 30 < correct < min(found[1:])
    return found


def counted(scores):
    return [scores["entities"][key] for key in ("correct", "predicted", "gold")]


@pytest.mark.parametrize("form", ["jsonl", "columns"])
def test_classify_scores_by_offsets(ssvm, news_model, counts, form):
    ssvm("classify", "--output-format", form, "--json", "run", "gold", news_model, "out")
    assert counted(json.loads(text("run"))["scores"]) == counts


@pytest.mark.parametrize("form", ["jsonl", "doccano", "prodigy", "label-studio"])
def test_eval_scores_by_offsets(ssvm, news_model, counts, form):
    write("gold", text("gold").partition("\n")[2])  # Suggestions leave out an empty text.
    ssvm("classify", "--output-format", form, "gold", news_model, "out")
    ssvm("eval", "--gold", "gold", "--json", "run", "--html", "page", "out")
    assert counted(json.loads(text("run"))["scores"][0]) == counts
    assert "wrong boundary" in text("page")


def test_python_scores_by_offsets(news_model, counts):
    model = prior_ssvm.load(news_model)
    f1 = pytest.approx(2 * counts[0] / (counts[1] + counts[2]))
    assert model.score("gold") == f1
    assert model.score(prior_ssvm.read("gold", like=model)) == f1


@pytest.mark.parametrize("form", ["jsonl", "columns", "csv"])
@pytest.mark.parametrize("y", [["bad", "good"], [["bad"], ["good", "a;-b"]]])
def test_answers_to_records_without_gold_are_passed_over(ssvm, form, y):
    texts = ["cold soup", "warm tea"]
    prior_ssvm.train(texts, y, C=1000).save("model")
    pairs = [(texts[0], y[0]), (texts[0], None), (texts[1], y[1])]
    write("gold", json_lines({"text": a, "label": b} for a, b in pairs))
    ssvm("classify", "--output-format", form, "gold", "model", "out")
    ssvm("eval", "--gold", "gold", "--json", "run", "out")
    scores = json.loads(text("run"))["scores"][0]
    assert scores["examples"] == 2
    assert {row["f1"] for row in scores["by_type"].values()} == {100}
