"""Files with an intent and its slots, with nested entities, and brat's folders."""

import json
import os

import pandas as pd
import pytest
from support import json_lines, settings, text, weights, write

import prior_ssvm
from prior_ssvm import DataError

TOWNS = ["Fenby", "Keld", "Ostby", "Marrow", "Irrin", "Ambrey"]
REQUESTS = [
    (f"{start} {town} now", intent, len(start) + 1, len(start) + 1 + len(town), slot)
    for start, intent, slot in (("fly to", "travel", "city"), ("is rain due in", "weather", "area"))
    for town in TOWNS
]


def rasa_yaml():
    lines = ['version: "3.1"', "nlu:", "- synonym: Keld", "  examples: |", "    - keld town"]
    marks = ["({})", '{{"entity": "{}", "role": "to"}}', "({}:x)", '[{{"entity": "{}"}}]']
    for n, (words, intent, start, end, slot) in enumerate(REQUESTS):
        marked = f"{words[:start]}[{words[start:end]}]{marks[n % 4].format(slot)}{words[end:]}"
        examples = (
            ["  examples: |", f"    - {marked}"] if n else ["  examples:", f"  - text: {marked}"]
        )
        lines += [f"- intent: {intent}", *examples]
    return "\n".join(lines)


def rasa_markdown():
    return "".join(
        f"## intent:{intent}\n- {x[:a]}[{x[a:b]}]({slot}){x[b:]} <!-- note -->\n## lookup:x\n- y\n"
        for x, intent, a, b, slot in REQUESTS
    )


def rasa_json():
    examples = [
        {"text": x, "intent": y, "entities": [{"start": a, "end": b, "value": "?", "entity": slot}]}
        for x, y, a, b, slot in REQUESTS
    ]
    return json.dumps({"rasa_nlu_data": {"common_examples": examples, "entity_synonyms": []}})


def doccano():
    records = [{"text": x, "cats": [y], "entities": [span]} for x, y, *span in REQUESTS]
    records.append({"text": "nobody got this far", "cats": [], "entities": []})
    return json_lines(x | {"id": n, "Comments": []} for n, x in enumerate(records))


def studio_tasks():
    def task(words, intent, start, end, slot):
        span = {"from_name": "slots", "value": {"start": start, "end": end, "labels": [slot]}}
        choice = {"from_name": "wish", "value": {"choices": [intent]}}
        return {"data": {"text": words, "topic": "x"}, "annotations": [{"result": [span, choice]}]}

    return json.dumps([task(*request) for request in REQUESTS])


def studio_rows():
    return [
        {"text": x, "id": n, "intent": y, "label": [{"start": a, "end": b, "labels": [slot]}]}
        | {"annotator": 1, "annotation_id": n}
        for n, (x, y, a, b, slot) in enumerate(REQUESTS)
    ]


def as_csv(rows, key):
    frame = pd.DataFrame(rows).sort_index(axis=1)
    return frame.assign(**{key: frame[key].map(json.dumps)}).to_csv(index=False)


PLAIN = [{"text": x, "intent": y, "entities": [span]} for x, y, *span in REQUESTS]
JOINT_FILES = {
    "Rasa's YAML": rasa_yaml,
    "Rasa's Markdown": rasa_markdown,
    "Rasa's JSON": rasa_json,
    "doccano": doccano,
    "Label Studio": studio_tasks,
    "JSON-MIN": lambda: json.dumps(studio_rows()),
    "Label Studio's CSV": lambda: as_csv(studio_rows(), "label"),
    "a table": lambda: as_csv(PLAIN, "entities"),
}


def assert_scores_in_full(ssvm, data, n_entities, *options):
    scored = ssvm("classify", data, "model", "out")
    assert scored.value("precision ") == scored.value("recall ") == 100
    again = ssvm("eval", *options, "--gold", data, "out")
    [overall] = [line.split() for line in again.out.splitlines() if line.startswith("all ")]
    assert overall[-3:] == [str(n_entities)] * 3
    return scored


@pytest.fixture(scope="module")
def joint_weights(tmp_path_factory):
    path = tmp_path_factory.mktemp("joint") / "model"
    prior_ssvm.train(PLAIN).save(path)
    return weights(path)


@pytest.mark.parametrize("name", JOINT_FILES)
def test_a_class_beside_spans_trains_a_joint_model(ssvm, joint_weights, name):
    ssvm("learn", write("data", JOINT_FILES[name]()), "model")
    assert settings("model", "model")["structure"] == "joint"
    assert weights("model") == joint_weights
    assert assert_scores_in_full(ssvm, "data", 12).value("Class accuracy on test set: ") == 100


def test_rasas_intents_stay_as_they_are_written():
    content = (
        "nlu:\n- intent: yes\n  examples: |\n    - go on\n- intent: 1.10\n  examples: [stop it]\n"
    )
    assert prior_ssvm.read(write("data", content)).y == ["yes", "1.10"]


@pytest.mark.parametrize(
    ("examples", "fault"),
    [
        ("|\n    - fine\n    no dash", "data:5: an example must start with"),
        ('|\n    - to [Keld]{"entity" "city"}', "data:4: expected JSON"),
        (">\n    - one\n    - two", "data:3: these examples are folded"),
        ("[unclosed", "data:4: broken YAML"),
    ],
)
def test_a_fault_in_rasas_yaml_is_named_with_its_line(examples, fault):
    with pytest.raises(DataError, match=fault):
        prior_ssvm.read(write("data", f"nlu:\n- intent: go\n  examples: {examples}\n"))


BANKS = [["Ask", "the", "Bank", "of", town] for town in TOWNS]
OUTER = ["O", "O", "B-ORG", "I-ORG", "I-ORG"]
INNER = ["O", "O", "O", "O", "B-LOC"]


def tag_columns(*layers):
    rows = (zip(words, *layers, strict=True) for words in BANKS)
    return "\n".join("".join("\t".join(row) + "\n" for row in own) for own in rows)


def counting(spans, tokens=True, text=False):
    records = [{"tokens": x, "text": " ".join(x), "entities": spans} for x in BANKS]
    unwanted = {"tokens": not tokens, "text": not text}
    return json_lines({key: x[key] for key in x if not unwanted.get(key)} for x in records)


NESTED_FILES = {
    "outer column first": (tag_columns(OUTER, INNER), "2,3"),
    "inner column first": (tag_columns(INNER, OUTER, ["O"] * 5), "2,3,4"),
    "headed columns": ("word,a,b\n" + tag_columns(OUTER, INNER).replace("\t", ","), "a,b"),
    "lists of tags": (json_lines({"tokens": x, "a": OUTER, "b": INNER} for x in BANKS), "a,b"),
    "tokens without the end": (counting([[2, 5, "ORG"], [4, 5, "LOC"]]), None),
    "tokens with the end": (counting([[2, 4, "ORG"], [4, 4, "LOC"]]), None),
    "tokens beside a text": (counting([[2, 5, "ORG"], [4, 5, "LOC"]], text=True), None),
    "words of a text": (counting([[2, 5, "ORG"], [4, 5, "LOC"]], tokens=False, text=True), None),
}


@pytest.mark.parametrize("name", NESTED_FILES)
def test_entities_inside_others_train_a_nested_model(ssvm, name):
    content, columns = NESTED_FILES[name]
    options = ["--label-column", columns] if columns else []
    ssvm("learn", *options, write("data", content), "model")
    assert settings("model", "model")["structure"] == "nested"

    [answer] = prior_ssvm.load("model").tag(["Ask the Bank of Keld"])
    assert [(x["text"], x["label"]) for x in answer["entities"]] == [
        ("Bank of Keld", "ORG"),
        ("Keld", "LOC"),
    ]
    if name != "lists of tags":  # A model records columns, but not the fields of records.
        assert_scores_in_full(ssvm, "data", 12, *options)


@pytest.mark.parametrize("span", [[1, 2, "LOC"], [2, 4, "LOC"]])
def test_tokens_show_how_spans_count_in_a_script_without_spaces(span):
    words = ["昨日", "東京", "へ", "行っ", "た"]
    write("data", json_lines([{"text": "".join(words), "tokens": words, "entities": [span]}] * 6))
    assert prior_ssvm.read("data").y == [["O", "B-LOC", "O", "O", "O"]] * 6


def test_a_class_that_many_texts_lack_costs_no_spans(ssvm):
    tasks = json.loads(studio_tasks())
    for task in tasks[:5]:
        task["annotations"][0]["result"].pop()
    assert " 12 sequences" in ssvm("learn", write("data", json.dumps(tasks)), "model").err


def test_python_chooses_a_nested_model_for_columns_that_it_has_read():
    data = prior_ssvm.read(write("data", tag_columns(OUTER, INNER)), label_column=[2, 3])
    assert len(prior_ssvm.train(data).tag(["Ask the Bank of Keld"])[0]["entities"]) == 2


NOTE = "Seen by Orla\nMedlin 😀 today.\nSent to Keld."


def brat(content, annotations, name="a"):
    os.makedirs("notes", exist_ok=True)
    write(f"notes/{name}.txt", content)
    if annotations is not None:
        write(f"notes/{name}.ann", annotations)
    return "notes"


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "counted", [NOTE, "\ufeff" + NOTE.replace("\n", "\r\n"), NOTE.replace("😀", "##")]
)
def test_brats_offsets_are_read_however_they_were_counted(ssvm, mark, line_end, counted):
    def extent(word):
        return f"{counted.index(word)} {counted.index(word) + len(word)}"

    lines = [
        f"T1\tPER {extent('Orla')};{extent('Medlin')}\tOrla Medlin",
        "#1\tAnnotatorNotes T1\tthe locum,\nnot the nurse",
        "R1\tSends Arg1:T1 Arg2:T2\t",
        "A1\tUncertain T2",
        f"T2\tLOC {extent('Keld')}\tKeld\n",
    ]
    brat(mark + NOTE.replace("\n", line_end), mark + line_end.join(lines))
    ssvm("learn", "-c", 1000, "notes", "model")
    assert_scores_in_full(ssvm, "notes", 2)

    ssvm("classify", "--output-format", "jsonl", "notes", "model", "out")
    answer = json.loads(text("out"))
    assert answer["file"] == "a.txt" and answer["text"] == NOTE.replace("\n", line_end)
    assert [x["text"].split() for x in answer["entities"]] == [["Orla", "Medlin"], ["Keld"]]


def test_the_parts_of_a_discontinuous_entity_are_entities():
    data = prior_ssvm.read(brat("left or right arm", "T1\tPART 0 4;14 17\tleft arm\n"))
    assert data.y == [["B-PART", "O", "O", "B-PART"]]


def test_a_text_with_no_annotations_is_tagged_but_neither_learnt_nor_scored(ssvm):
    brat("Sent to Keld", "T1\tLOC 8 12\tKeld\n")
    brat("Sent to Keld", None, "b")
    brat("Nothing to add", "", "c")
    learnt = ssvm("learn", "-c", 1000, "notes", "model").err
    assert "notes/b.txt: it has no .ann file" in learnt and " 2 sequences" in learnt
    assert_scores_in_full(ssvm, "notes", 1)

    for path in ("notes/a.ann", "notes/c.ann"):
        os.remove(path)
    ssvm("classify", "--output-format", "redacted", "notes", "model", "out")
    redacted = [json.loads(line)["text"] for line in text("out").splitlines()]
    assert redacted == ["Sent to [LOC]", "Sent to [LOC]", "Nothing to add"]


@pytest.mark.parametrize(
    ("annotations", "fault"),
    [
        (
            "T1\tV 0 4\tSent\nT2\tLOC 8 12\tFenby\n",
            "a.ann:2: the entity says 'Fenby', but .* 'Keld'",
        ),
        ("T1\tLOC 8 99\tKeld\n", "a.ann:1: the entity says"),
        ("T1\tLOC eight\tKeld\n", "a.ann:1: expected an entity"),
    ],
)
def test_an_annotation_that_does_not_fit_is_refused(annotations, fault):
    with pytest.raises(DataError, match=fault):
        prior_ssvm.read(brat("Sent to Keld", annotations))


def test_annotations_without_their_text_are_refused():
    write(brat("Sent", "") + "/b.ann", "")
    with pytest.raises(DataError, match=r"b\.ann: its text, b\.txt, is missing"):
        prior_ssvm.read("notes")
