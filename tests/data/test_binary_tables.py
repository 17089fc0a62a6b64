"""Workbooks, and Parquet in shards, with withheld labels, or with far more text than bytes."""

import os
import sys
import zipfile

import openpyxl
import pandas as pd
import pyarrow
import pyarrow.parquet
import pytest
from support import ROOT, text, weights

import prior_ssvm
from prior_ssvm import DataError

PITFALLS = ROOT / "tests/fixtures/pitfalls"
MESSAGES = pd.read_csv(PITFALLS / "messages.csv")
TABLES = {
    "texts": [list(MESSAGES), *MESSAGES.to_numpy().tolist()],
    "texts with no header": MESSAGES.to_numpy().tolist(),
    "tokens": [line.split() for line in text(PITFALLS / "names.conll").splitlines()],
    "numbers": [["a", "b", "class"], *([n / 4, n % 5, n % 2] for n in range(20))],
}


def workbook(rows, title=False, margin=0):
    book = openpyxl.Workbook()
    for row in [["Marked in March"], [], *rows] if title else rows:
        book.active.append([None] * margin + row)
    return book


@pytest.mark.parametrize(("title", "margin"), [(False, 0), (True, 2)])
@pytest.mark.parametrize("name", TABLES)
def test_a_sheet_gives_the_model_and_the_answers_of_its_csv(ssvm, name, title, margin):
    workbook(TABLES[name], title, margin).save("sheet")
    rows = [row or [None] * len(TABLES[name][0]) for row in TABLES[name]]
    pd.DataFrame(rows, dtype=object).to_csv("csv", header=False, index=False)
    for data in ("csv", "sheet"):
        ssvm("learn", "-c", 100, data, f"{data}.model")
        ssvm("classify", data, "csv.model", f"{data}.out")
    assert weights("sheet.model") == weights("csv.model")
    assert text("sheet.out").strip("\n,") == text("csv.out").strip("\n,")


def test_the_longest_shown_sheet_is_read_and_a_fault_names_its_row():
    book = workbook([["How to label"], ["Read each text"]])
    hidden = book.create_sheet("old")
    hidden.sheet_state = "hidden"
    sheet = book.create_sheet("tickets")
    for row in TABLES["texts"]:
        sheet.append(row)
        hidden.append(row)
        hidden.append(row)
    sheet["B4"] = None
    book.save("data")

    with pytest.warns(prior_ssvm.DataWarning) as told:
        assert prior_ssvm.read("data").y == list(MESSAGES.label.drop(2))
    assert "'tickets', is read, and not 'Sheet'" in str(told[0].message)
    assert str(told[1].message).startswith("data:4: its class is empty")


def test_what_is_no_usable_workbook_is_refused(monkeypatch):
    with zipfile.ZipFile("data", "w") as archive:
        archive.writestr("tickets.csv", "a,b\n")
    with pytest.raises(DataError, match="a zip archive, and no workbook"):
        prior_ssvm.read("data")

    with zipfile.ZipFile("data", "w") as archive:
        archive.writestr("xl/workbook.xml", "<broken")
    with pytest.raises(DataError, match="not usable as a workbook"):
        prior_ssvm.read("data")

    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(DataError, match=r"prior_ssvm\[excel\]"):
        prior_ssvm.read("data")


def test_shards_are_read_in_order_and_splits_are_not_mixed():
    os.mkdir("shards")
    for n in range(3):
        MESSAGES[15 * n : 15 * n + 15].to_parquet(f"shards/train-0000{n}-of-00003.parquet")
    open("shards/_SUCCESS", "w").close()
    assert prior_ssvm.read("shards").y == list(MESSAGES.label)

    MESSAGES.to_parquet("shards/test-00000-of-00001.parquet")
    with pytest.raises(DataError, match=r"several splits \(test, train\)"):
        prior_ssvm.read("shards")


def test_a_partition_is_a_field_and_other_columns_are_refused():
    MESSAGES.to_parquet("shards", partition_cols=["label"])
    assert prior_ssvm.read("shards").y == sorted(MESSAGES.label)

    MESSAGES.rename(columns={"text": "body"}).to_parquet("shards/more.parquet")
    with pytest.raises(DataError, match=r"more\.parquet: its columns are not those of"):
        prior_ssvm.read("shards")


WITHHELD = {
    "texts": ("messages.csv", {"text": ["a late box", "a wrong bill"], "label": [-1, -1]}),
    "tokens": ("names.conll", {"tokens": [["Isko"], ["Irrin"]], "ner_tags": [[-1], [-1]]}),
}


@pytest.mark.parametrize("has_names", [False, True])
@pytest.mark.parametrize("name", WITHHELD)
def test_withheld_labels_are_tagged_and_not_scored(ssvm, name, has_names):
    source, columns = WITHHELD[name]
    features = '{"label": {"names": ["a"]}, "ner_tags": [{"names": ["O"]}]}'
    metadata = {"huggingface": f'{{"info": {{"features": {features}}}}}'} if has_names else None
    pyarrow.parquet.write_table(pyarrow.table(columns, metadata=metadata), "data")

    ssvm("learn", "-c", 100, PITFALLS / source, "model")
    scored = ssvm("classify", "data", "model", "out")
    assert len(list(filter(None, text("out").splitlines()))) == 2
    assert "%" not in scored.out


def repeated(value, count):
    return pyarrow.DictionaryArray.from_arrays(pyarrow.array([0] * count), pyarrow.array([value]))


@pytest.mark.parametrize("kind", ["text", "list", "delta", "rows"])
def test_a_tiny_file_of_repeated_text_is_refused_before_it_is_decoded(kind):
    long = "word " * 200_000
    options = {"compression": "zstd", "store_schema": False}
    column = repeated(long, 5000)
    if kind == "list":
        column = pyarrow.ListArray.from_arrays([0, 5000], column)
    elif kind == "delta":
        column = pyarrow.chunked_array([[long]] * 150)
        options |= {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
        options |= {"data_page_size": 1 << 30}
    elif kind == "rows":
        column = pyarrow.nulls(70_000_000)
    pyarrow.parquet.write_table(pyarrow.table({"text": column}), "data", **options)

    assert os.path.getsize("data") < 200_000
    with pytest.raises(DataError, match="over the limit of 64 MiB"):
        prior_ssvm.read("data")


def test_long_texts_are_read_whole_in_small_batches():
    texts = [f"w{n} " * 100_000 for n in range(5)]
    pd.DataFrame({"text": texts, "label": list("ababa")}).to_parquet("data")
    assert prior_ssvm.read("data")._dataset.words.texts() == texts


@pytest.mark.parametrize("name", ["texts", "tokens", "numbers"])
def test_each_row_of_an_empty_frame_gets_an_answer(name):
    workbook(TABLES[name]).save("data")
    model = prior_ssvm.train("data", C=1, calibrate=True)
    columns = {"texts": ["text"], "tokens": ["word"], "numbers": ["a", "b"]}[name]
    frame = pd.DataFrame(None, index=range(3), columns=columns)

    assert model.predict(frame) == [[] if name == "tokens" else None] * 3
    assert len(model.tag(frame)) == 3


def test_a_tagger_cuts_the_texts_of_a_sheet_with_no_header(ssvm):
    ssvm("learn", "-c", 1000, PITFALLS / "names.conll", "model")
    workbook([["Isko Yarrick drove to Ambrey."], ["The road to Irrin was shut."]]).save("data")
    ssvm("classify", "--output-format", "redacted", "data", "model", "out")
    assert "[PER] drove to [LOC]." in text("out") and "road to [LOC] was" in text("out")
