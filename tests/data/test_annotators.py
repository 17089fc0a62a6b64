"""What several annotators, or several passes, come to; and which fields are their answers."""

import json
import re
import shlex
import shutil
import subprocess
from itertools import permutations

import pandas as pd
import pytest
import spacy
from spacy.tokens import Doc, DocBin, Span
from support import json_lines, write

import prior_ssvm
from prior_ssvm import DataError

TEXT = "Orla drove to Keld"
PERSON, PLACE, FIRM = (0, 4, "PER"), (14, 18, "LOC"), (14, 18, "ORG")
BOTH = ["B-PER", "O", "O", "B-LOC"]
ONLY_PERSON = ["B-PER", "O", "O", "O"]


def labels(records, **options):
    return prior_ssvm.read(write("data", json_lines(records)), **options).y


def objects(spans, key="label"):
    return [{"start": a, "end": b, key: [x] if key == "labels" else x} for a, b, x in spans]


def studio_task(answers):
    results = ([{"value": span} for span in objects(spans, "labels")] for spans in answers)
    return [{"data": {"text": TEXT}, "annotations": [{"result": x} for x in results]}]


def studio_rows(answers):
    return [
        {"text": TEXT, "id": 1, "label": objects(x, "labels"), "annotator": n, "annotation_id": n}
        for n, x in enumerate(answers)
    ]


def prodigy_row(spans, **more):
    return {"text": TEXT, "_input_hash": 7, "spans": objects(spans), "answer": "accept", **more}


TOOLS = {
    "Label Studio": studio_task,
    "JSON-MIN": studio_rows,
    "Argilla": lambda answers: [{"text": TEXT, "q.responses": list(map(objects, answers))}],
    "doccano": lambda answers: [
        {"id": 1, "text": TEXT, "label": x, "Comments": []} for x in answers
    ],
    "Prodigy": lambda answers: [prodigy_row(x, _session_id=f"s{n}") for n, x in enumerate(answers)],
}


@pytest.mark.parametrize("tool", TOOLS)
def test_the_vote_depends_on_no_order(tool):
    for answers in permutations([[PERSON, PLACE], [PLACE, PERSON], [FIRM]]):
        found = labels(TOOLS[tool](answers))
        assert found == [BOTH]


def test_where_all_differ_the_answer_most_like_the_others_wins():
    for answers in permutations([[PERSON, PLACE], [PERSON], [PLACE]]):
        assert labels(studio_task(answers)) == [BOTH]


def test_a_tie_goes_to_the_later_annotation_wherever_its_row_is():
    rows = studio_rows([[PERSON], [PERSON, PLACE]])
    assert labels(rows) == labels(rows[::-1]) == [BOTH]


def test_passes_join_but_a_session_that_marks_a_type_may_vote_against_it():
    assert labels([prodigy_row([PERSON]), prodigy_row([PLACE])]) == [BOTH]

    sessions = [prodigy_row([PERSON, PLACE], _session_id="a")]
    for name in "bc":
        elsewhere = prodigy_row([PLACE], _session_id=name, _input_hash=name)
        sessions += [prodigy_row([PERSON], _session_id=name), elsewhere]
    assert labels(sessions)[0] == ONLY_PERSON


def flat_tasks(**columns):
    rows = [
        {"text": f"this is note w{n % 6}", "id": n % 6, "annotator": 1, "annotation_id": n}
        | {name: values[n % len(values)] for name, values in columns.items()}
        for n in range(max(6, *map(len, columns.values())))
    ]
    pd.DataFrame(rows).sort_index(axis=1).to_csv("data", index=False)
    return "data"


def test_the_answers_of_a_csv_export_are_found_or_asked_for():
    mood, old = ["good", "bad"], ["x", "y", "z"]
    assert prior_ssvm.read(flat_tasks(sentiment=mood, channel=old)).y == mood * 3
    with pytest.raises(DataError, match='"label" and "queue" may hold the class'):
        prior_ssvm.read(flat_tasks(label=old, queue=mood))

    # Only an answer differs between the annotations of one task.
    voted = mood * 6 + ["spam"] * 6
    assert prior_ssvm.read(flat_tasks(label=old, queue=voted)).y == mood * 3


@pytest.mark.parametrize(
    ("value", "expected"), [({"rating": 4}, "4"), ({"text": ["bill"]}, "bill")]
)
def test_a_tasks_own_field_is_never_its_answer(ssvm, value, expected):
    def task(value):
        data = {"text": "a wrong bill again", "label": "mail"}
        return {"data": data, "annotations": [{"result": [{"from_name": "q", "value": value}]}]}

    assert labels([task(value)] * 2) == [expected] * 2
    write("data", json_lines([task({"datetime": "2031-03-01"})] * 2))
    assert "no answer in Label Studio's records" in ssvm("learn", "data", "model", status=1).err
    assert prior_ssvm.read("data", label_column="label").y == ["mail"] * 2


def test_a_docs_layers_are_read_by_default_by_name_or_by_the_model():
    pos = ["PROPN", "VERB", "ADP", "PROPN"]
    doc = Doc(spacy.blank("en").vocab, TEXT.split(), pos=pos)
    assert labels([doc.to_json()] * 2) == [pos] * 2
    tagger = prior_ssvm.train("data", C=100)

    doc.spans["sc"] = [Span(doc, 0, 1, "PER")]
    assert labels([doc.to_json()]) == [ONLY_PERSON]
    doc.ents = [Span(doc, 0, 1, "PER"), Span(doc, 3, 4, "LOC")]
    assert labels([doc.to_json()]) == [BOTH]
    assert labels([doc.to_json()], label_column="sc") == [ONLY_PERSON]
    assert labels([doc.to_json()], label_column="pos") == [pos]
    assert tagger.score("data") == 1


@pytest.mark.parametrize(
    "content",
    [
        "Orla\tU-PER\ndrove\tO\nto\t-\nKeld\tU-LOC\n",
        json_lines([{"tokens": TEXT.split(), "tags": ["U-PER", "O", "-", "U-LOC"]}]),
        json_lines([[TEXT, {"words": TEXT.split(), "entities": ["U-PER", "O", "-", "U-LOC"]}]]),
    ],
)
def test_a_dash_among_entity_tags_is_no_answer(content):
    model = prior_ssvm.train(write("data", content), C=100)
    assert list(model.labels) == ["O", "U-LOC", "U-PER"]
    assert model.score("data") == 1


@pytest.mark.parametrize(
    "fields",
    [
        {"entities": {"start": [0, 14], "end": [4, 18], "label": ["PER", "LOC"]}},
        {"starts": [0, 14], "ends": [4, 18], "labels": ["PER", "LOC"]},
        {
            "marks": [
                {"startOffset": a, "endOffset": b, "entityType": x} for a, b, x in (PERSON, PLACE)
            ]
        },
    ],
)
def test_spans_in_other_shapes(fields):
    assert labels([{"text": TEXT} | fields] * 2) == [BOTH] * 2


TEXTS = ["a wrong bill", "a second bill", "a late box", "a lost box"]
CLASSES = ["bill", "bill", "box", "box"]
FRAME = pd.DataFrame({"text": TEXTS, "label": CLASSES})
WRAPPED = {
    "deep": {"version": "1", "data": {"it's all": FRAME.to_dict("records")}},
    "splits of pairs": {"val": [["a b", "x"]] * 2, "train": FRAME.to_numpy().tolist()},
    "by class": {"bill": TEXTS[:2], "box": TEXTS[2:]},
    "patterns": {
        "intents": [{"tag": "bill", "patterns": TEXTS[:2]}, {"tag": "box", "patterns": TEXTS[2:]}]
    },
    **{x: json.loads(FRAME.to_json(orient=x)) for x in ("columns", "index", "split", "table")},
    "lists": FRAME.to_dict("list"),
    "pairs": FRAME.to_numpy().tolist(),
}


@pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")
@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("name", WRAPPED)
def test_the_remedy_for_records_in_one_object_works(ssvm, name, indent):
    write("whole", json.dumps(WRAPPED[name], indent=indent))
    [command] = re.findall("(jq .*) does", ssvm("learn", "whole", "model", status=1).err)
    write("data", subprocess.check_output([*shlex.split(command), "whole"]))
    assert prior_ssvm.read("data").y == CLASSES


@pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")
@pytest.mark.parametrize("is_one_list", [False, True])
def test_the_remedy_for_pairs_of_a_word_and_its_tag_works(ssvm, is_one_list):
    sentences = [list(zip(TEXT.split(), BOTH, strict=True))] * 2
    write("whole", json.dumps(sentences, indent=1) if is_one_list else json_lines(sentences))
    [command] = re.findall("(jq .*) does", ssvm("learn", "whole", "model", status=1).err)
    write("data", subprocess.check_output([*shlex.split(command), "whole"]))
    assert prior_ssvm.read("data").y == [BOTH] * 2


def test_the_remedy_for_a_docbin_works(ssvm):
    vocabulary = spacy.blank("en").vocab
    DocBin(docs=[Doc(vocabulary, TEXT.split(), ents=BOTH), Doc(vocabulary, ["So"])]).to_disk("bin")
    assert "json.dumps(doc.to_json())" in ssvm("learn", "bin", "model", status=1).err
    assert labels(doc.to_json() for doc in DocBin().from_disk("bin").get_docs(vocabulary)) == [BOTH]
