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
    for start, end, label in spans_of(answer):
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
