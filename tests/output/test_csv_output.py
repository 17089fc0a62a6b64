import csv
import io
from itertools import product

import pytest
from support import DEMO, INTEROP, json_lines, sentences, text, write

import prior_ssvm
from prior_ssvm.output import csv_table
from prior_ssvm.tagging import file_tagger


def table(path):
    return list(csv.reader(io.StringIO(text(path).removeprefix("\ufeff"), newline="")))


@pytest.fixture
def model():
    texts = [f"the {food} was {word}" for food in ("soup", "rice", "tea", "pie") for word in WORDS]
    prior_ssvm.train(texts, list(WORDS.values()) * 4).save("model")
    return prior_ssvm.load("model")


WORDS = {"cold": "bad", "stale": "bad", "lovely": "=good", "fresh": "=good"}


def test_every_column_comes_back_in_its_place(ssvm, model):
    write(
        "data", 'id;Review;Label\n1;"the ""tea"" was cold;\nagain";bad\n-2;the café was fresh;bad\n'
    )
    ssvm("classify", "--output-format", "csv", "data", "model", "out")
    rows = table("out")
    sure = [f"{model.tag(row[1])['confidence']:.3f}" for row in rows[1:]]
    assert rows == [
        ["id", "Review", "Label", "predicted_label", "confidence"],
        ["1", 'the "tea" was cold;\nagain', "bad", "bad", sure[0]],
        ["-2", "the café was fresh", "bad", "'=good", sure[1]],
    ]
    assert text("out").startswith("\ufeff")
    assert ssvm("eval", "--gold", "data", "out").value("Accuracy: ") == 50


@pytest.mark.parametrize("cell", ["=1+1 was cold", "+A1 x", "-A1 x", "@SUM(1)", " =1"])
def test_no_cell_is_a_formula(ssvm, model, cell):
    write("data", f"{cell}\nthe tea; was\x1b[2J cold\n")
    ssvm("classify", "--format", "text", "--output-format", "csv", "data", "model", "out")
    assert [row[0] for row in table("out")] == ["text", f"'{cell}", "the tea; was\\x1b[2J cold"]
    assert '"the tea; was' in text("out")


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_no_formula_is_live_whichever_sign_a_spreadsheet_splits_at(ssvm, model, separator):
    breaks, fillers, signs = [";", "\n", "\t", "\r", ","], ["", " ", '"', "\t", ";"], "=+-@＝"
    texts = ["tea" + "".join(parts) + "A1;" for parts in product(breaks, fillers, signs)]
    write("data", json_lines({"id": n, "text": each} for n, each in enumerate(texts)))
    ssvm("classify", "--output-format", "csv", "data", "model", "out")

    assert len(table("out")) == 1 + len(texts)
    rows = csv.reader(io.StringIO(text("out"), newline=""), delimiter=separator)
    assert [cell for row in rows for cell in row if cell.lstrip()[:1] in tuple(signs)] == []


@pytest.mark.parametrize("last", ["the café was cold", "the cafe was cold"])
def test_a_byte_order_mark_comes_just_if_any_row_needs_it(ssvm, model, monkeypatch, last):
    monkeypatch.setattr(file_tagger, "_TEXT_BYTES", 500)
    monkeypatch.setattr(csv_table, "_HELD_IN_MEMORY", 1000)
    lines = [*(f"the tea was cold {n}" for n in range(200)), last]
    write("data", "\n".join(lines))
    ssvm("classify", "--format", "text", "--output-format", "csv", "data", "model", "out")
    assert text("out").startswith("text," if last.isascii() else "\ufefftext,")
    assert [row[0] for row in table("out")[1:]] == lines


def test_what_is_left_out_has_empty_cells_and_is_counted(ssvm, model):
    write("data", "text,label\nthe tea was cold,bad\nthe tea was fresh,bad\nwho knows why,bad\n")
    least = sum(model.tag(x)["confidence"] for x in ("the tea was cold", "who knows why")) / 2
    for output in ("csv", "jsonl", "columns"):
        options = "--min-confidence", least, "--output-format", output
        printed = ssvm("classify", *options, "data", "model", output).out
        for report in (printed, ssvm("eval", "--gold", "data", output).out):
            assert "66.67% (2 kept, 1 left out, 3 total)" in report
            assert "Accuracy of those kept: 50.00% (1 correct" in report
    assert table("csv")[3] == ["who knows why", "bad", "", ""]


def test_other_inputs_get_named_columns(ssvm, model, news_model):
    csv_output = "classify", "--output-format", "csv"
    write("data", '{"id": 1, "text": "the tea was cold", "meta": {"a": [1]}}\n{"text": "a b c"}\n')
    ssvm(*csv_output, "--least-sure", 5, "data", "model", "out")
    assert [row[:3] for row in table("out")] == [
        ["id", "text", "meta"],
        ["", "a b c", ""],
        ["1", "the tea was cold", '{"a": [1]}'],
    ]
    ssvm("learn", INTEROP / "multi.train", "numbers")
    ssvm(*csv_output, INTEROP / "multi.train", "numbers", "out")
    assert table("out")[0] == ["line", "label", "confidence"]
    ssvm(*csv_output, DEMO / "sports.conll", news_model, "out")
    words = sentences(DEMO / "sports.conll")[0]
    found = zip(words, prior_ssvm.load(news_model).predict(words), strict=True)
    assert [row[:3] for row in table("out")[1:]] == [
        [str(n), *pair] for n, each in enumerate(found, 1) for pair in zip(*each, strict=True)
    ]


def test_a_table_of_numbers_comes_back_whole(ssvm):
    lines = ["u,v,kind", *(f"{n}.5,-{n % 3},{'ab'[n > 5]}" for n in range(12))]
    ssvm("learn", write("data", "\n".join(lines)), "model")
    ssvm("classify", "--output-format", "csv", "data", "model", "out")
    assert [",".join(row[:3]) for row in table("out")] == lines


def test_an_empty_text_has_no_class(ssvm, model):
    write("data", 'id,text\n1,the tea was cold\n2,\n3," "\n')
    ssvm("classify", "--output-format", "csv", "data", "model", "out")
    assert table("out")[1][2] == "bad"
    assert table("out")[2:] == [["2", "", "", ""], ["3", " ", "", ""]]


@pytest.mark.parametrize(
    "save",
    [
        lambda rows: [";".join(row) for row in rows],
        lambda rows: ["\t".join(reversed(row)) for row in rows],
        lambda rows: ["Routed mail,,,", ",,,", *map(",".join, rows), ",,,"],
        lambda rows: [
            ", ".join(rows[0]).upper() + ",Notes",
            *(",".join(x) + "," for x in rows[1:]),
        ],
    ],
)
def test_output_that_a_spreadsheet_saved_again_is_still_scored(ssvm, model, save):
    write("data", "text,label\nthe tea was cold,bad\nthe pie was fresh,bad\n")
    ssvm("classify", "--output-format", "csv", "data", "model", "out")
    write("saved", "\r\n".join(save(table("out"))))
    assert ssvm("eval", "--gold", "data", "saved").value("Accuracy: ") == 50
