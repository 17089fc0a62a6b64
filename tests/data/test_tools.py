"""Each annotation tool's export gives its annotators' answers, and nothing else."""

import json
import random
import re

import pytest
from support import json_lines, text, write

import prior_ssvm
from prior_ssvm import DataWarning

TEXT = "🙂 Mirra Oak left Fenby."
GOLD, WRONG = [[2, 11, "PER"], [17, 22, "LOC"]], [[12, 16, "LOC"]]
TAGS = ["O", "B-PER", "I-PER", "O", "B-LOC", "O"]
WORDS = ["🙂", "Mirra", "Oak", "left", "Fenby", "."]
EDGES = [(0, 1), (2, 7), (8, 11), (12, 16), (17, 22), (22, 23)]


def objects(spans):
    return [{"start": a, "end": b, "label": label} for a, b, label in spans]


def results(spans):
    values = ({"start": a, "end": b, "text": TEXT[a:b], "labels": [x]} for a, b, x in spans)
    return {"result": [{"from_name": "ner", "type": "labels", "value": x} for x in values]}


def choices(*classes):
    return {"result": [{"from_name": "mood", "value": {"choices": classes}}]}


def in_utf16(line, spans):
    return [
        [*(len(line[:x].encode("utf-16-le")) // 2 for x in (a, b)), label] for a, b, label in spans
    ]


# For each layout: a record that is an example, and one that is not.
SPANS = {
    "doccano": (
        {"text": TEXT, "entities": WRONG, "label": in_utf16(TEXT, GOLD), "Comments": []},
        None,
    ),
    "doccano with relations": (
        {"text": TEXT, "label": WRONG, "relations": [], "Comments": []}
        | {
            "entities": [
                {"start_offset": a + 1, "end_offset": b + 1, "label": x} for a, b, x in GOLD
            ]
        },
        None,
    ),
    "Prodigy": (
        {"text": TEXT, "entities": WRONG, "answer": "accept", "_view_id": "ner_manual"}
        | {"spans": [*objects(GOLD), objects(WRONG)[0] | {"answer": "reject"}]},
        {"text": TEXT, "spans": objects(WRONG), "answer": "accept", "_view_id": "ner"},
    ),
    "Label Studio": (
        {"data": {"source": "web", "body": TEXT}, "predictions": [results(WRONG)]}
        | {"annotations": [results(GOLD), results(WRONG) | {"was_cancelled": True}]},
        {
            "data": {"source": "web", "body": TEXT},
            "predictions": [results(WRONG)],
            "annotations": [],
        },
    ),
    "Label Studio's JSON-MIN": (
        {"text": TEXT, "entities": objects(WRONG), "annotator": 1, "annotation_id": 1}
        | {"ner": [x["value"] for x in results(GOLD)["result"]]},
        {"text": TEXT, "annotator": None, "annotation_id": None},
    ),
    "Argilla": (
        {"post": TEXT, "q.suggestion": objects(WRONG)}
        | {
            "q.responses": [objects(GOLD), objects(WRONG)],
            "q.responses.status": ["submitted", "draft"],
        },
        {"post": TEXT, "q.suggestion": objects(WRONG), "q.responses": None},
    ),
    "Argilla, nested": (
        {"fields": {"text": TEXT}, "status": "completed"}
        | {"responses": {"q": [{"value": objects(x)} for x in (GOLD, GOLD, WRONG)]}},
        {"fields": {"text": TEXT}, "status": "pending", "responses": {"q": [{"value": []}]}},
    ),
    "Argilla 1": (
        {"text": TEXT, "tokens": WORDS, "prediction": objects(WRONG), "annotation_agent": "a"}
        | {"annotation": [[x, a, b] for a, b, x in GOLD], "status": "Validated"},
        {"text": TEXT, "tokens": WORDS, "prediction": objects(WRONG), "annotation_agent": None},
    ),
    "spaCy's Doc": (
        {"text": TEXT, "ents": objects(GOLD), "sents": [{"start": 0, "end": 23}]}
        | {"tokens": [{"id": n, "start": a, "end": b} for n, (a, b) in enumerate(EDGES)]},
        None,
    ),
    "spaCy 2": (
        {
            "paragraphs": [
                {
                    "sentences": [
                        {
                            "tokens": [
                                {"orth": w, "ner": t} for w, t in zip(WORDS, TAGS, strict=True)
                            ]
                        }
                    ]
                }
            ]
        },
        {"paragraphs": [{"sentences": [{"tokens": [{"orth": "Fenby", "ner": "-"}]}]}]},
    ),
    "GLiNER": ({"tokenized_text": WORDS, "ner": [[1, 2, "PER"], [4, 4, "LOC"]]}, None),
}
COLD = "The soup was cold"
CLASSES = {
    "doccano": (
        {"text": COLD, "label": ["bad"], "Comments": []},
        {"text": COLD, "label": [], "Comments": []},
    ),
    "Prodigy": (
        {"text": COLD, "label": "good", "accept": ["bad"], "options": [], "answer": "accept"},
        {"text": COLD, "accept": ["good"], "options": [], "answer": "ignore"},
    ),
    "Label Studio": (
        {
            "data": {"text": COLD, "label": "good"},
            "annotations": [choices("bad") | {"ground_truth": True}, choices("good")],
        },
        {"data": {"text": COLD, "label": "good"}, "annotations": [{"result": []}]},
    ),
    "Label Studio's JSON-MIN": (
        {
            "text": COLD,
            "id": 3,
            "sentiment": "bad",
            "annotator": 1,
            "annotation_id": 1,
            "lead_time": 2.5,
        },
        {"text": COLD, "id": 4, "annotator": 1, "annotation_id": 2, "lead_time": 2.5},
    ),
    "Argilla": (
        {"text": COLD, "label": "good", "q.responses": ["bad"], "q.suggestion": "good"},
        {
            "text": COLD,
            "label": "good",
            "q.responses": ["good"],
            "q.responses.status": ["discarded"],
        },
    ),
    "Argilla's feedback": (
        {
            "text": COLD,
            "label": [{"value": "bad", "status": "submitted"}],
            "label-suggestion": "good",
        },
        {"text": COLD, "label": [], "label-suggestion": "good"},
    ),
    "spaCy": (
        [COLD, {"cats": {"good": False, "bad": True}}],
        [COLD, {"cats": {"good": 0, "bad": 0}}],
    ),
}
WAYS = [
    json_lines,
    lambda x: json.dumps(x[:1]) + json.dumps(x[1:]),
    lambda x: json.dumps(x, indent=2).replace("\n", "\r\n"),
]


@pytest.mark.parametrize("saved", WAYS, ids=["lines", "arrays", "indented"])
@pytest.mark.parametrize(
    ("pair", "expected"),
    [
        pytest.param(pair, y, id=name)
        for x, y in ((SPANS, TAGS), (CLASSES, "bad"))
        for name, pair in x.items()
    ],
)
def test_only_the_annotators_answers_are_read(recwarn, pair, expected, saved):
    example, other = pair
    again = example | {"id": 99} if isinstance(example, dict) and "id" in example else example
    found = prior_ssvm.read(write("data", saved([example, other or example, again]))).y
    assert found == [expected] * (2 if other else 3)
    told = [str(x.message) for x in recwarn if "left out" in str(x.message)]
    assert len(told) == bool(other)


def test_answers_are_found_after_a_thousand_tasks_without_any(ssvm):
    example, other = CLASSES["Argilla's feedback"]
    assert prior_ssvm.read(write("data", json_lines([other] * 6000 + [example]))).y == ["bad"]
    refusal = ssvm("learn", write("data", json_lines([other] * 3)), "model", status=1).err
    assert refusal.startswith("data:1: ") and "nobody has submitted a response" in refusal


def test_flat_records_are_documents_whatever_their_fields_are_called(ssvm):
    rows = [{"id": n, "text": f"{COLD} {n}", "coarse": n % 2, "fine": n % 3} for n in range(12)]
    assert "--label-column" in ssvm("learn", write("data", json_lines(rows)), "model", status=1).err
    assert prior_ssvm.read("data", label_column="fine").y == list("012" * 4)


def test_yes_and_no_to_one_label_are_two_classes():
    tasks = [{"text": COLD, "label": "bad", "answer": x} for x in ("accept", "ignore", "reject")]
    assert prior_ssvm.read(write("data", json_lines(tasks))).y == ["bad", "NOT_bad"]
    model = prior_ssvm.train([COLD, "A fine old place"], ["bad", "good"], C=100)
    assert prior_ssvm.read("data", like=model).y == ["bad"]


def test_fasttext_has_its_classes_anywhere():
    lines = [
        f"__label__bad {COLD}",
        f"{COLD}\t__label__so-so",
        '"__label__good Hot, and ""fine"" "',
    ]
    data = write("data", "\n".join(lines))
    assert prior_ssvm.read(data).y == ["bad", "so-so", "good"]
    model = prior_ssvm.train([COLD, 'Hot, and "fine"'], ["__label__bad", "__label__good"], C=100)
    assert model.score(write("data", "\n".join(lines[::2]))) == 1
    table = write("data", f"__label__bad,{COLD}\n__label__good,A fine old place\n" * 2)
    assert prior_ssvm.read(table).y == ["__label__bad", "__label__good"] * 2


@pytest.mark.parametrize("seed", range(12))
def test_offsets_in_any_unit_give_the_same_tags(seed):
    rng, records, converted = random.Random(seed), [], []
    utf16, (own_end, counted_end) = (
        seed % 2,
        [("\r\n", "\r\n"), ("\r\n", "\n"), ("\n", "\r\n")][seed % 3],
    )
    for _ in range(12):
        line, spans = "", []
        for _ in range(8):
            line += rng.choice(["🙂 ", "𝒜𝒜 ", own_end, "went ", "to ", ""])
            if rng.random() < 0.4:
                spans.append([len(line), len(line) + 5, "PER"])
            line += "Mirra" + rng.choice([" ", ", "])
        records.append({"text": line, "label": spans})

        def counted(prefix):
            prefix = prefix.replace(own_end, counted_end)
            return len(prefix.encode("utf-16-le")) // 2 if utf16 else len(prefix)

        own = [[counted(line[:a]), counted(line[:b]), x] for a, b, x in spans]
        converted.append({"text": line, "label": own})
    assert prior_ssvm.read(converted).y == prior_ssvm.read(records).y


def test_only_the_tool_tells_the_unit_where_words_have_no_spaces():
    record = {"text": "🙂王明在北京住", "label": [[2, 4, "PER"]]}
    assert prior_ssvm.read([record]).y[0][:4] == ["O", "O", "B-PER", "I-PER"]
    assert prior_ssvm.read([record | {"Comments": []}]).y[0][:4] == ["O", "B-PER", "I-PER", "O"]


def test_a_scripts_offsets_may_lie_among_doccanos():
    records = [{"text": TEXT, "label": x, "Comments": []} for x in (in_utf16(TEXT, GOLD), GOLD)]
    with pytest.warns(DataWarning, match=":2: the offsets fit only when counted in code points"):
        assert prior_ssvm.read(records).y == [TAGS, TAGS]


@pytest.fixture(scope="module")
def tagger(tmp_path_factory):
    path = tmp_path_factory.mktemp("tools") / "tagger"
    texts = [TEXT, "So Fenby lost", "Then Mirra Oak won, too", "No one went to it"] * 5
    spans = [GOLD, [[3, 8, "LOC"]], [[5, 14, "PER"]], []] * 5
    prior_ssvm.train(texts, spans, C=1000, calibrate=True).save(path)
    return path


def test_every_command_counts_the_same_gold_spans(ssvm, tagger):
    """The model finds an inner span of the first text, and misses the outer one."""
    records = [
        {"text": TEXT, "spans": [*GOLD, [2, 16, "EVENT"], [2, 7, "NAME"]], "answer": "accept"},
        {"text": TEXT, "spans": WRONG, "answer": "reject"},
        {"text": "So Fenby lost", "spans": [[3, 8, "LOC"], [3, 8, "ORG"]], "answer": "accept"},
    ]
    data, f1 = write("data", json_lines(records)), 2 * 3 / (3 + 6)
    assert prior_ssvm.load(tagger).score(data) == pytest.approx(f1)
    for more in ([], ["--output-format", "jsonl"]):
        assert "3 correct, 3 predicted, 6 gold" in ssvm("classify", *more, data, tagger, "out").out
        assert ssvm("eval", "--gold", data, "out", "--html", "page").value("Entity F1:") == 66.67
    assert len(text("out").splitlines()) == 3
    assert re.search(r"(?s)examples\s+2\n.*entities\s+3\n.*nested\s+3\n", ssvm("inspect", data).out)


@pytest.mark.parametrize("name", ["doccano", "Prodigy", "Label Studio", "Argilla"])
def test_answers_that_are_passed_on_are_not_scored_as_predictions(ssvm, name):
    prior_ssvm.train([COLD, "A fine old place"], ["good", "bad"], C=100).save("model")
    data = write("data", json_lines(CLASSES[name]))
    scores = ssvm("classify", "--output-format", "jsonl", data, "model", "out").out
    assert "(0 correct, 1 incorrect" in scores
    assert "Accuracy: 0.00 (0 of 1)" in ssvm("eval", "--gold", data, "out").out


def test_a_question_may_be_chosen_by_its_name():
    assert prior_ssvm.read(CLASSES["Argilla's feedback"], label_column="label").y == ["bad"]
    assert prior_ssvm.read(SPANS["Prodigy"], label_column="spans").y == [TAGS]


def exported(tool, written):
    """What the tool gives back when every suggestion is accepted."""
    if tool == "label-studio":
        tasks = json.loads(written)
        return json.dumps([x | {"id": 1, "annotations": x["predictions"]} for x in tasks])
    records = map(json.loads, written.splitlines())
    return json_lines(
        x | ({"answer": "accept"} if tool == "prodigy" else {"id": 1}) for x in records
    )


def spans_in(tool, record):
    """The words that the tool would highlight."""
    if tool == "doccano":
        units = record["text"].encode("utf-16-le")
        return [(units[2 * a : 2 * b].decode("utf-16-le"), x) for a, b, x in record["label"]]
    if tool == "prodigy":
        tokens, spans = record["tokens"], record["spans"]
        edges = [(tokens[x["token_start"]]["start"], tokens[x["token_end"]]["end"]) for x in spans]
        assert edges == [(x["start"], x["end"]) for x in spans]
        return [(record["text"][x["start"] : x["end"]], x["label"]) for x in spans]
    values = [x["value"] for x in record["annotations"][0]["result"]]
    return [(record["data"]["text"][x["start"] : x["end"]], *x["labels"]) for x in values]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("tool", ["doccano", "prodigy", "label-studio"])
def test_suggestions_come_back_as_the_same_spans(ssvm, tagger, tool, seed):
    rng, pieces = (
        random.Random(seed),
        ["🙂 ", "👍🏽", "\r\n", "Mirra Oak ", "So Fenby lost. ", "to it "],
    )
    texts = ["No one went", *("".join(rng.choices(pieces, k=6)) + "too" for _ in range(20))]
    given = [
        {"text": x, "id": n, "answer": "accept", "cats": {}} for n, x in enumerate([*texts, " "])
    ]
    write("in", json_lines(given))
    ssvm("classify", "--label-column", "none", "--output-format", tool, "in", tagger, "out")
    model, export = prior_ssvm.load(tagger), exported(tool, text("out"))
    found = model.tag(texts)
    expected = [[(x["text"], x["label"]) for x in each["entities"]] for each in found]
    records = json.loads(export) if tool == "label-studio" else map(json.loads, export.splitlines())
    assert [spans_in(tool, record) for record in records] == expected
    assert any(expected) and not all(expected) and "answer" not in text("out")
    tags = [tag for each in prior_ssvm.read(found, like=model).y for tag in each]
    for file in (write("export", export), "out"):
        assert [tag for each in prior_ssvm.read(file, like=model).y for tag in each] == tags


@pytest.mark.parametrize("tool", ["doccano", "prodigy", "label-studio"])
@pytest.mark.parametrize("classes", [["bad", "good"], [["bad", "food"], []]], ids=["one", "sets"])
def test_suggested_classes_come_back(ssvm, tool, classes):
    texts = [COLD, "A fine old place"]
    labelled = json_lines({"text": a, "label": b} for a, b in zip(texts, classes, strict=True))
    ssvm("learn", "-c", 1000, write("data", labelled), "model")
    raw = write("in", "\n".join(texts))
    ssvm(
        "classify",
        "--format",
        "text",
        "--least-sure",
        2,
        "--output-format",
        tool,
        raw,
        "model",
        "out",
    )
    export = write("export", exported(tool, text("out")))
    assert sorted(prior_ssvm.read(export).y) == sorted(classes)
