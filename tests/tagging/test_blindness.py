"""Removing the gold labels from any input changes no prediction, in every format."""

import csv
import io
import json

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from support import json_lines, text, write

import prior_ssvm

WORDS = ["Mirra", "Fenby", "Av.", "left", "The", "soup", "was", "cold", ".", "!", "New-Holt", "é"]
TAGS = ["O", "B-PER", "I-PER", "B-LOC"]
SENTENCE = st.lists(
    st.tuples(st.sampled_from(WORDS), st.sampled_from(TAGS)), min_size=4, max_size=9
)
SAMPLES = st.lists(SENTENCE, min_size=5, max_size=8)
quickly = settings(
    max_examples=4,
    phases=[Phase.generate],
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


def words(sentence):
    return [word for word, _ in sentence]


def spans(sentence):
    """Runs of characters, which may cut a token, overlap, or cross the end of a sentence."""
    line, found = " ".join(words(sentence)), []
    for n, (_, tag) in enumerate(sentence):
        start, end = 2 * n, min(2 * n + 11, len(line))
        if tag != "O" and line[start:end].strip():
            found.append([start, end, tag[2:]])
    return found


def a_class(sentence):
    return ["bad", "good"][sentence[0][1] == "O"]


def by_token(line, head="", end="\n"):
    """line(number, place, word, tag) gives a token's line, where a tag of None is removed."""

    def layout(sample, has_gold):
        blocks = [
            "".join(line(n, t, word, tag if has_gold else None) for t, (word, tag) in enumerate(x))
            for n, x in enumerate(sample, 1)
        ]
        return head + end.join(blocks)

    return layout


def records(fields, gold):
    def layout(sample, has_gold):
        return json_lines(fields(x) | (gold(x) if has_gold else {}) for x in sample)

    return layout


def table(fields, heading, gold):
    def layout(sample, has_gold):
        out = io.StringIO()
        rows = [fields(x) | ({heading: gold(x)} if has_gold else {}) for x in sample]
        writer = csv.DictWriter(out, rows[0])
        writer.writeheader()
        writer.writerows(rows)
        return out.getvalue()

    return layout


def as_text(sentence):
    return {"text": " ".join(words(sentence))}


def numbers(sentence):
    return {f"x{n}": WORDS.index(word) + 0.5 for n, word in enumerate(words(sentence)[:3])}


def conllu_line(n, t, word, tag):
    return f"{t + 1}\t{word}\t_\t_\t_\t_\t_\t_\t_\t{f'NER={tag}' if tag else '_'}\n"


def hmm_line(n, t, word, tag):
    return f"{TAGS.index(tag) + 1 if tag else 0} qid:{n} {WORDS.index(word) + 1}:1\n"


# Each layout's model is trained on the same layout, with these options.
LAYOUTS = {
    "conll": (by_token(lambda n, t, word, tag: f"{word}\t{tag}\n" if tag else f"{word}\n"), {}),
    "conllu": (by_token(conllu_line), {"label_column": "misc:NER"}),
    "svm-hmm": (by_token(hmm_line, end=""), {}),
    "crfsuite": (by_token(lambda n, t, word, tag: f"{tag or ''}\tw={word}\tat={t}\n"), {}),
    "tokens": (records(lambda x: {"tokens": words(x)}, lambda x: {"tags": [t for _, t in x]}), {}),
    "spans": (records(as_text, lambda x: {"entities": spans(x)}), {}),
    "doccano": (records(as_text, lambda x: {"label": spans(x), "Comments": []}), {}),
    "prodigy": (records(as_text, lambda x: {"spans": spans(x), "answer": "accept"}), {}),
    "classes": (records(as_text, lambda x: {"label": a_class(x)}), {}),
    "sets": (records(as_text, lambda x: {"label": sorted({t[2:] for _, t in x} - {""})}), {}),
    "documents": (table(as_text, "label", a_class), {}),
    "numbers": (table(numbers, "label", a_class), {}),
}
TRAINING = [
    [(WORDS[(n * t + n) % len(WORDS)], TAGS[(n + t * t) % 4]) for t in range(6)] for n in range(30)
]


@pytest.fixture(scope="module", params=LAYOUTS)
def trained(request, tmp_path_factory):
    layout, options = LAYOUTS[request.param]
    folder = tmp_path_factory.mktemp("blind")
    data = prior_ssvm.read(write(folder / "data", layout(TRAINING, True)), **options)
    prior_ssvm.train(data, C=100, max_passes=5).save(folder / "model")
    return layout, folder / "model"


def answers(output):
    """Margins show any change in what the model saw, even where its labels stay."""
    found = map(json.loads, output.splitlines())
    return [(x["entities"],) if "entities" in x else (x["label"], x["margin"]) for x in found]


@quickly
@given(SAMPLES)
def test_the_command_is_blind_to_gold(ssvm, trained, sample):
    layout, model = trained
    found = []
    for has_gold in (True, False):
        write("in", layout(sample, has_gold))
        ssvm("classify", "--output-format", "jsonl", "--margins", "in", model, "out")
        found.append(answers(text("out")))
    assert len(found[0]) == len(sample)
    assert found[0] == found[1]


@quickly
@given(SAMPLES)
def test_python_is_blind_to_gold(trained, sample):
    layout, path = trained
    model = prior_ssvm.load(path)
    labelled, bare = (write(f"in-{each}", layout(sample, each)) for each in (True, False))
    assert model.predict(labelled) == model.predict(bare)
    assert model.margins(labelled) == model.margins(bare)
    assert model.predict(prior_ssvm.read(labelled, like=model)) == model.predict(bare)


@pytest.mark.parametrize("form", ["jsonl", "columns", "csv", "doccano"])
def test_a_record_gets_its_class_whatever_its_own_label_says(ssvm, form):
    prior_ssvm.train(["cold soup", "warm tea"], ["bad", "good"], C=1000).save("model")
    labels = ["bad", None, "bad"]
    write("in", json_lines({"text": "warm tea", "label": label} for label in labels))
    ssvm("classify", "--output-format", form, "in", "model", "out")
    assert sum("good" in line for line in text("out").splitlines()) == 3
