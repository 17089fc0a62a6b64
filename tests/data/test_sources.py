"""Every source gives the same examples, and Python gets one answer for each row."""

import gzip
import json
import random

import numpy as np
import pandas as pd
import pytest
import xopen
from layout_writers import random_corpus
from support import INPUTS, ROOT, json_lines, text, write

import prior_ssvm
from prior_ssvm import DataError, DataWarning
from prior_ssvm.data import blocks, limits
from prior_ssvm.data.examples import Span
from prior_ssvm.data.options import ReadOptions
from prior_ssvm.data.reader import Reader

CLEAN = ROOT / "tests/fixtures/layouts/clean.conll"
TEXTS = [f"the {thing} was {how} today" for thing in ("soup", "room") for how in ("fine", "cold")]
CLASSES = ["good", "bad"] * 2


@pytest.fixture(scope="module")
def tagger():
    return prior_ssvm.train(CLEAN, C=100)


@pytest.fixture(scope="module")
def classifier():
    texts = [f"{words}{end}" for end in ("", " too", " again") for words in TEXTS]
    return prior_ssvm.train(texts, CLASSES * 3, C=1000, calibrate=True)


def contents(x, **options):
    """What was read, in a form that can be compared."""
    data = prior_ssvm.read(x, **options)
    dataset = data._dataset
    features = [dataset.features[i] for i in dataset.ids]
    values = None if dataset.values is None else dataset.values.tolist()
    return data.y, features, values, dataset.schema


def random_frame(rng):
    """Return a frame of some kind, and the labels that it holds."""
    kind = rng.choice(["tokens", "texts", "numbers"])
    if kind == "tokens":
        corpus = random_corpus(rng)
        rows = [(n, word, tag) for n, own in enumerate(corpus) for word, _, tag in own]
        tags = [[tag for _, _, tag in own] for own in corpus]
        return pd.DataFrame(rows, columns=["sentence_id", "word", "tag"]), tags

    classes = rng.choice([["a;b", "c;d"], ["reject", "ignore", "accept"], ["x, y", 'z "1"']]) * 6
    heading = rng.choice(["label", "answer"])
    if kind == "texts":
        texts = [f'it was {rng.random():.3f}; "or" so,\nwe think' for _ in classes]
        return pd.DataFrame({"text": texts, heading: classes}), classes
    numbers = {name: [round(rng.gauss(0, 9), 3) for _ in classes] for name in ("len;cm", "w|kg")}
    return pd.DataFrame(numbers | {heading: classes}), classes


@pytest.mark.parametrize("seed", range(24))
def test_a_frame_is_read_as_the_same_table_in_a_file(monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", rng.choice([100, 1 << 19]))
    frame, labels = random_frame(rng)
    frame.to_csv("table.csv", index=False)
    frame.to_parquet("table.parquet")

    found = contents(frame)
    assert found[0] == labels
    assert contents("table.csv") == contents("table.parquet") == found


def test_decimal_commas_still_go_with_semicolons():
    rows = [f"{n},5;{n % 3},25;{'ab'[n % 2]}\n" for n in range(12)]
    labels, _, values, _ = contents(write("data", "".join(rows)))
    assert labels == list("ab" * 6) and values[:2] == [0.5, 0.25]


def test_an_answer_is_a_verdict_only_beside_another_label():
    classes = ["reject", "ignore", "accept", "reject"]
    records = [{"text": a, "answer": b} for a, b in zip(TEXTS, classes, strict=True)]
    assert prior_ssvm.read(records).y == classes
    assert prior_ssvm.read(write("data", json_lines(records))).y == classes

    judged = [record | {"label": y} for record, y in zip(records, CLASSES, strict=True)]
    assert prior_ssvm.read(judged).y == ["good"]
    assert prior_ssvm.read(judged, label_column="answer").y == classes
    sets = [["a", "b"], ["a"], [], ["b"]]
    assert prior_ssvm.read(pd.DataFrame(records), sets).y == sets


def test_classes_with_as_many_words_as_their_texts_are_no_tags():
    frame = pd.DataFrame({"text": ["nice one", "bad one", "so so", "too bad"]})
    classes = ["very good", "very bad", "not bad", "very bad"]
    assert prior_ssvm.read(frame, classes).y == classes


def test_each_row_of_words_gets_an_answer(tagger):
    frame = pd.DataFrame({"word": ["# 1", "Teska", None, "word", "# of", "Kolmsby"]})
    first, second = tagger.predict([["# 1", "Teska"], ["word", "# of", "Kolmsby"]])
    assert tagger.predict(frame) == [[*first, None], second]

    pinned = tagger.predict(frame, pins=[[None, None, None], ["B-ORG", None, None]])
    assert pinned[1][0] == "B-ORG" != second[0]


def test_each_row_of_text_gets_an_answer(tagger, classifier):
    texts = ["Teska sailed. Then he left.", None, "to Kolmsby now"]
    frame = pd.DataFrame({"notes": texts})
    assert [len(tags) for tags in tagger.predict(frame)] == [7, 0, 3]
    assert tagger.predict([{"text": x or ""} for x in texts]) == tagger.predict(frame)

    first, last = classifier.predict(texts[::2])
    assert classifier.predict(frame) == [first, None, last]
    assert np.isnan(classifier.predict_proba(frame)).any(axis=1).tolist() == [False, True, False]


def test_each_row_of_numbers_gets_an_answer_by_its_headings():
    frame = pd.DataFrame({"a": [1.5, -1.5, 2.5, -0.5], "b": [0.5, 1.5, 1.0, 0.5], "label": CLASSES})
    model = prior_ssvm.train(frame, C=1e4)
    with pytest.raises(DataError, match="reads the columns a, b, in that order"):
        model.predict(frame[["b", "a"]])

    frame.loc[1] = np.nan
    frame.loc[2, "label"] = np.nan
    expected = ["good", None, "good", "bad"]
    assert model.predict(frame) == model.predict(frame[["a", "b"]]) == expected
    assert [answer["label"] for answer in model.tag(frame)] == expected


@pytest.mark.parametrize("x", [[1.0, 2.0], np.array([1.0, 2.0]), 5, None, [None], [["a", 1.5]]])
@pytest.mark.parametrize("method", ["predict", "tag", "decision_function"])
def test_what_is_no_example_is_refused_with_a_cause(tagger, classifier, method, x):
    for model in (tagger, classifier):
        with pytest.raises(DataError, match="expected"):
            getattr(model, method)(x)


def test_a_text_without_a_class_is_not_learnt_or_scored_but_is_answered(ssvm, classifier):
    frame = pd.DataFrame({"text": TEXTS, "label": ["good", None, "good", "bad"]})
    frame.to_csv("data", index=False)
    for source, line in ((frame, 2), ("data", 3)):
        with pytest.warns(DataWarning, match=f":{line}: its class is empty, so it is left out"):
            assert prior_ssvm.read(source).y == ["good", "good", "bad"]

    classifier.save("model")
    assert "(3 correct, 0 incorrect" in ssvm("classify", "data", "model", "out").out
    assert [line.split("\t")[0] for line in text("out").splitlines()] == CLASSES
    assert classifier.predict("data") == CLASSES


def test_an_empty_cell_among_joined_labels_is_the_empty_set():
    frame = pd.DataFrame({"text": TEXTS, "label": ["bill|box", None, "bill", "box"]})
    expected = [["bill", "box"], [], ["bill"], ["box"]]
    assert prior_ssvm.read(frame).y == prior_ssvm.read(frame, label_separator="|").y == expected


def test_a_tagger_reads_a_tables_column_of_texts(ssvm, tagger):
    texts = ["Teska Vondrel sailed to Marrowgate, on Friday.", "Nobody saw her go"]
    pd.DataFrame({"id": ["a", "b"], "body": texts}).to_csv("data", index=False)
    tagger.save("model")
    ssvm("classify", "--output-format", "jsonl", "data", "model", "out")
    expected = tagger.tag([{"id": "a", "text": texts[0]}, {"id": "b", "text": texts[1]}])
    assert list(map(json.loads, text("out").splitlines())) == expected
    assert expected[0]["entities"]


CROSSING = {"text": "Ask Teska. Vondrel sailed to Kolmsbyfield", "label": [[4, 18, "PER"]]}
CUTTING = CROSSING | {"label": [[29, 36, "LOC"]]}


@pytest.mark.parametrize("record", [CROSSING, CUTTING])
def test_spans_shape_a_text_for_training_but_not_for_a_model(tagger, record):
    path = write("data", json_lines([record]))
    unlabelled = write("plain", json_lines([{"text": record["text"]}]))
    expected = tagger.margins(unlabelled)
    data = prior_ssvm.read(path, like=tagger)
    assert tagger.margins(path) == expected
    assert np.hstack(tagger.margins(data)) == pytest.approx(np.hstack(expected), abs=1e-6)
    assert list(map(len, data.y)) == list(map(len, expected)) == [3, 4]
    assert np.diff(data._labelled().bounds).tolist() == ([7] if record is CROSSING else [3, 5])


def test_examples_hold_a_class_beside_overlapping_spans():
    spans = [[0, 9, "ORG"], [0, 4, "LOC"]]
    records = [
        {"id": 7, "text": "Bere Mill shut. So sad.", "intent": "news", "entities": spans},
        {"id": 8, "text": "", "intent": "none", "entities": []},
        {"id": 9, "text": "Hello", "intent": "greet", "entities": []},
    ]
    reader = Reader(write("data", "\n" + json_lines(records)), ReadOptions())
    data = reader.read()
    examples = reader.first.examples

    assert examples.lines.tolist() == [2, 3, 4]
    assert examples.records == records
    assert examples.classes.spellings() == ["news", "none", "greet"]
    assert examples.spans.by_text() == [[Span(0, 4, "LOC"), Span(0, 9, "ORG")], [], []]
    assert data.texts.tolist() == [0, 0, 2]


def test_a_records_class_is_not_written_as_its_tokens_gold(ssvm, tagger):
    tagger.save("model")
    data = write("data", json_lines([{"text": "Teska left", "intent": "news"}]))
    ssvm("classify", data, "model", "out")
    assert text("out") == "Teska\tB-PER\nleft\tO\n\n"


def test_label_studios_csv_has_lists_of_choices_and_unannotated_tasks():
    answers = ["good", '{"choices": ["bad", "late"]}', "bad", ""]
    ids = ["1", "2", "3", ""]
    frame = pd.DataFrame({"annotation_id": ids, "annotator": ids, "sentiment": answers})
    frame.assign(text=TEXTS).to_csv("data", index=False)
    assert prior_ssvm.read("data").y == [["good"], ["bad", "late"], ["bad"]]


def test_a_few_rows_of_numbers_have_a_header_if_it_is_the_models():
    frame = pd.DataFrame({"a": [1.5, -1.5, 2.5, -0.5], "b": [0.5, 1.5, 1.0, 0.5], "label": CLASSES})
    frame[["a", "b"]].head(3).to_csv("data", index=False)
    assert prior_ssvm.train(frame, C=1e4).predict("data") == CLASSES[:3]


def test_a_former_answer_is_read_only_when_it_is_named():
    records = [
        {"text": a, "given_label": "old", "queue": b} for a, b in zip(TEXTS, CLASSES, strict=True)
    ]
    assert prior_ssvm.read(write("data", json_lines(records))).y == CLASSES
    assert prior_ssvm.read("data", label_column="given_label").y == ["old"] * 4


def test_a_record_in_an_array_is_named_by_its_own_line():
    records = [{"text": "Mirra left", "label": [[0, end, "PER"]]} for end in (5, 50)]
    content = "Our notes\n" + json.dumps(records, indent=1)
    line = content.split("\n").index(" },") + 2
    with pytest.raises(DataError, match=f"data:{line}: the span 0-50"):
        prior_ssvm.read(write("data", content))


FORMATS = {
    "columns": text(INPUTS / "ner.conll"),
    "spaces": text(INPUTS / "space-separated.conll"),
    "svmlight": text(INPUTS / "binary.dat"),
    "inline": "Mirra/B-PER left/O ./O\nSo/O did/O Tam/B-PER\nAll/O left/O\n",
    "table": "".join(f"{n}.5,{n % 3}.25,{'ab'[n % 2]}\n" for n in range(9)),
    "documents": "".join(f"{a}\t{b}\n" for a, b in zip(TEXTS, CLASSES, strict=True)),
    "json lines": json_lines({"text": a, "label": b} for a, b in zip(TEXTS, CLASSES, strict=True)),
    "json array": json.dumps([{"text": TEXTS[0], "label": "good"}], indent=2),
    "quoted tabs": 'He\tO\nsaid\tO\n""""\tO\nTam\tB-PER\n\n","\tO\nTam\tB-PER\n',
}


@pytest.mark.parametrize("name", FORMATS)
def test_a_title_is_skipped_in_any_format(name):
    expected = contents(write("clean", FORMATS[name]))
    titled = write("titled", "Our own sample of last spring\n\n" + FORMATS[name])
    with pytest.warns(DataWarning, match="titled:1: skipped as a title or header: 'Our own"):
        assert contents(titled) == expected


def test_the_content_decides_how_a_file_is_unpacked():
    content = FORMATS["columns"].encode()
    expected = contents(write("plain.gz", content))
    assert contents(write("packed.xz", gzip.compress(content))) == expected
    with xopen.xopen("packed", "wb", threads=0, format="zst") as file:
        file.write(content)
    assert contents("packed") == expected


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_the_order_of_bytes_is_found_whatever_the_first_character_is(encoding):
    content = "가\tO\n一\tB-NUM\n"
    data = write("data", content.encode(encoding))
    assert contents(data, encoding=encoding[:6]) == contents(write("clean", content))


def test_reading_goes_on_after_a_line_that_is_no_text(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 16)
    monkeypatch.setattr(limits, "LINE_BYTES", 40)
    write("data", b"one\n\xff\ntwo\n" + b"x" * 99 + b"\nthree\n\0\nfour")
    found = {}
    for part in blocks.blocks_and_faults("data", as_typed=True):
        if isinstance(part, DataError):
            found[part.line] = None
        else:
            found.update(enumerate(part.lines(), part.first_line))
    assert found == {1: "one", 2: None, 3: "two", 4: None, 5: "three", 6: None, 7: "four"}
