"""--suspects finds labels that were changed on purpose."""

import json
import random

import pytest
from support import DEMO, INTEROP, text, write

import prior_ssvm

TOPICS = {
    "food": "soup bread rice stew",
    "car": "tyre brake clutch gear",
    "pet": "cat dog fish mouse",
}


def suspects():
    return [json.loads(line) for line in text("suspects").splitlines()]


@pytest.mark.parametrize("as_sets", [False, True])
def test_changed_classes_come_first_with_their_lines(ssvm, as_sets):
    rng = random.Random(0)
    truth = [rng.choice(list(TOPICS)) for _ in range(90)]
    texts = ["about the " + " ".join(rng.choices(TOPICS[x].split(), k=3)) for x in truth]
    given = [min(set(TOPICS) - {x}) if n % 30 == 7 else x for n, x in enumerate(truth)]
    rows = ["text,label", *(f"{a},{b}" for a, b in zip(texts, given, strict=True))]
    options = ["--structure", "multilabel", "-c", 300] * as_sets
    ssvm("learn", *options, "--suspects", "suspects", write("data", "\n".join(rows)), "model")
    ssvm("learn", *options, "data", "plain")
    assert text("model") == text("plain")
    shown = (lambda x: [x]) if as_sets else str
    assert sorted((x["line"], x["text"], x["label"], x["predicted"]) for x in suspects()[:3]) == [
        (n + 2, texts[n], shown(given[n]), shown(truth[n])) for n in (7, 37, 67)
    ]


def test_a_changed_tag_is_named_by_its_word(news_model):
    sentences, tags = [["So", "Fenby", "won", "."]] * 20, [["O", "B-ORG", "O", "O"]] * 20
    tags[12] = ["?", "B-ORG", "I-PER", "O"]
    prior_ssvm.adapt(news_model, sentences, tags, C=50, unknown_label="?", suspects="suspects")
    (found,) = suspects()
    assert found.pop("firmness") > 0
    assert found == {
        "line": 13,
        "text": "So Fenby won .",
        "places": [2],
        "words": ["won"],
        "label": ["I-PER"],
        "predicted": ["O"],
    }


def test_suspects_overwrite_no_input_and_need_a_linear_model(ssvm):
    data = write("data", text(DEMO / "sports.conll"))
    assert "overwrite" in ssvm("learn", "--suspects", data, data, "model", status=1).err
    ssvm("kernel", "-t", "rbf", INTEROP / "binary.train", "prior")
    options = ["--prior", "prior", "--suspects", "suspects", INTEROP / "binary.test", "model"]
    assert "linear" in ssvm("adapt", *options, status=2).err


def test_a_suspect_keeps_its_line_where_conllu_has_gaps(ssvm):
    rows = [["1 So ADV", "2 it PRON", "3-4 cannot _", "3 can AUX", "4 not PART"] for _ in range(20)]
    rows[2][1], rows[12][1], rows[12][4] = "2 it _", "2 it _", "4 not ADV"
    lines = [
        "{}\t{}\t_\t{}".format(*x.split()) + "\t_" * 6 if x else ""
        for own in rows
        for x in [*own, ""]
    ]
    ssvm("learn", "--suspects", "suspects", write("data", "\n".join(lines)), "model")
    first = suspects()[0]
    assert (first["text"], first["places"]) == ("can not", [1])
    assert first["line"] == 12 * 6 + 4


def test_a_held_out_label_seeds_nothing_in_the_model_that_judges_it(news_model):
    """Only the last sentence has the new tag. Were it a seed, it would tie with the right one."""
    sentences, tags = [["So", "Fenby", "won", "."]] * 20, [["O", "B-ORG", "O", "O"]] * 20
    sentences[19], tags[19] = ["Nobody", "won", "on", "Sunday"], ["O", "O", "O", "B-NEW"]
    firmness = []
    for learns in (False, True):  # at this C they cannot move, but the model keeps them apart
        options = {"C": 1e-6, "seed_labels": True, "learn_seeds": learns, "suspects": "suspects"}
        prior_ssvm.adapt(news_model, sentences, tags, **options)
        firmness.append(sum(x["firmness"] for x in suspects() if x["line"] == 20))
    assert firmness[1] == pytest.approx(firmness[0], abs=0.01) and firmness[0] > 0.1
