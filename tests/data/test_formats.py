"""CSV, tables, JSON lines and sentences on one line, as other programs write them."""

import csv
import io
import json

import numpy as np
import pytest
from support import ROOT, section, sentences, settings, text, weights, write
from test_random_layouts import sentences_in

import prior_ssvm
from prior_ssvm import DataError, DataWarning
from prior_ssvm.data import blocks

LAYOUTS = ROOT / "tests/fixtures/layouts"
CORPUS = [
    list(zip(*pair, strict=True)) for pair in zip(*sentences(LAYOUTS / "clean.conll"), strict=True)
]


def joined(sentence, field=0, separator=" "):
    return separator.join(token[field] for token in sentence)


def columns(line="{w}\t{y}", before="", after="\n", head=""):
    return head + "".join(
        before.format(s=s, text=joined(each))
        + "".join(
            line.format(s=s, t=t + 1, w=w, y=y, o=7 * t) + "\n" for t, (w, y) in enumerate(each)
        )
        + after
        for s, each in enumerate(CORPUS)
    )


def saved(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


def json_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


BY_ID = [[s, *token] for s, each in enumerate(CORPUS) for token in each]
PARTED = [row for each in CORPUS for row in [*each, ("", "")]]
PAIRED = [[joined(each), joined(each, 1)] for each in CORPUS]
INLINE = text(LAYOUTS / "inline-tags.txt")
SAME = {
    "a counter and no blank lines": columns("{t}\t{w}\t{y}", after=""),
    "offsets after the label": columns("{y}\t{o}\t{w}"),
    "a comment as wide as a token": columns("{w} _ _ {y}", "# id {s}a domain=en\n"),
    "a comment with its text after a tab": columns(before="## s-{s}\t{text}\n"),
    "a line of metadata": columns(before="meta\t{s}\tpositive\n"),
    "the bare sentence": columns(before="{text}\n"),
    "elements": columns(before='<s id="{s}">\n', after="</s>\n"),
    "EOS": columns(after="EOS\n"),
    "a foreign header": columns(head="Wort\tEtikett\n"),
    "tabs that line up": columns().replace("e\t", "e\t\t").replace("\tB", "\t\t\tB"),
    "an empty cell for O": columns().replace("\tO", "\t"),
    "a note now and then": columns("{w}\t{y}\t").replace("Friday\tO\t", "Friday\tO\tsure?"),
    "semicolons and empty cells": saved(PARTED, delimiter=";"),
    "a separator line": "sep=;\n" + saved(PARTED, delimiter=";"),
    "a padded title": saved(
        [["Our sample", "", ""], [""] * 3, ["sentence", "word", "tag"], *BY_ID]
    ),
    "empty rows between ids": saved(
        x for n, row in enumerate(BY_ID) for x in [row, []][: 1 + n % 7 // 6]
    ),
    "an index from pandas": saved(
        [["", "sentence_id", "words", "labels"], *([n, *x] for n, x in enumerate(BY_ID))]
    ),
    "a table from R": saved(BY_ID, delimiter=" ", quoting=csv.QUOTE_NONNUMERIC),
    "pairs under a title": saved(
        [["Our sample", ""], ["text", "tags"], [], *PAIRED], delimiter=";"
    ),
    "pairs with bars": "".join(f"{words} ||| {tags}\n" for words, tags in PAIRED),
    "pairs with commas": saved([joined(each), joined(each, 1, ",")] for each in CORPUS),
    "pairs as lists": saved([list(map(list, zip(*each, strict=True))) for each in CORPUS]),
    "inline under a title": "Our tagged sample\n\n" + INLINE.replace("\n", "\r\n\r\n"),
    "inline from a spreadsheet": saved([line] for line in INLINE.splitlines()),
    "inline with underscores": INLINE.replace("/", "_"),
    "inline a token a line": columns("{w}/{y}"),
    "JSON under a title": "Exported today\n\n" + text(LAYOUTS / "json-lines.jsonl"),
    "JSON with a tag a word": json_lines(*({"text": a, "tags": b.split()} for a, b in PAIRED)),
}


@pytest.mark.parametrize("name", SAME)
def test_a_layout_is_read_as_the_clean_corpus(name, monkeypatch):
    assert sentences_in(write("data", SAME[name])) == CORPUS
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 150)
    assert sentences_in("data") == CORPUS


@pytest.mark.parametrize("name", SAME)
def test_predictions_in_any_layout_are_scored_as_they_were_made(ssvm, news_model, name):
    made = ssvm("classify", write("data", SAME[name]), news_model, "out")
    scored = ssvm("eval", "out")
    assert scored.value("Accuracy:") == made.value("Accuracy on test set:")
    assert scored.value("Entity F1:") == made.value("Entity F1 on test set:")
    assert "of 16\n" in scored.out


SPAN = {"text": "Mirra left", "label": [[0, 5, "PER"]]}
REFUSED = {
    "broken JSON": (json_lines(SPAN) + '{"text": "a",}\n', 2, "broken JSON"),
    "no text": (json_lines(SPAN, SPAN, {"label": []}), 3, '"text" is missing'),
    "a span outside": (json_lines(SPAN, SPAN | {"text": "Mi"}), 2, "lies outside"),
    "a span that says otherwise": (
        json_lines(
            {
                "text": "é Mirra.",
                "entities": [{"start": 3, "end": 8, "label": "X", "text": "Mirra"}],
            }
        ),
        1,
        "says 'Mirra' but covers 'irra.'",
    ),
    "inclusive ends": (
        json_lines(*[SPAN | {"label": [[0, 4, "PER"]]}] * 5),
        1,
        "add 1 to each end",
    ),
    "characters of no text": (
        json_lines({"tokens": ["a", "b"], "spans": [[2, 3, "X"]]}),
        1,
        'need a "text"',
    ),
    "too few tags": (
        json_lines(*({"tokens": ["a", x], "tags": list(x)} for x in ("OO", "O"))),
        2,
        "each of the 2",
    ),
    "two lists": (json_lines({"tokens": ["a"], "upos": ["X"], "xpos": ["Y"]}), 1, "--label-column"),
    "a JSON array": (json.dumps([SPAN, SPAN | {"text": "Mi"}], indent=1), 12, "lies outside"),
    "an array cut short": (json.dumps([SPAN, SPAN], indent=1)[:-2], 21, "broken JSON"),
    "arrays of tokens": (json_lines(*[[{"text": "So", "label": "O"}]] * 2), 1, "lists of tokens"),
    "records in an object": (json.dumps({"rows": [SPAN, SPAN]}), 1, "jq -c '.rows[]'"),
    "brat": ("T1\tPER 0 5\tMirra\n", 1, "brat standoff"),
    "markup": ("<PER>Mirra</PER> left .\nSo did <PER>Tam</PER>\n", 1, "marked up inline"),
    "running text": ("".join(words + "\n" for words, _ in PAIRED), 1, "--format text"),
    "Parquet": (b"PAR1\x15\x04\x00", None, "Parquet"),
    "a lemma last": (
        columns("{w}\tT{t}\t{w}").replace("T1", "T").lower(),
        1,
        "--label-column 2 or",
    ),
    "an untagged word": (INLINE.replace("bridge/O", "bridge"), 5, "found 'bridge'"),
    "an unpaired word": (saved([*PAIRED, ["a b c", "O O"]]), 17, "3 words but 2 tags"),
    "a short row": (saved([*BY_ID, [16, "a"]]), 145, "2 columns where the file has 3"),
    "a missing number": ("a,b,class\n" + "0.5,1.5,x\n2.5,1,y\n" * 5 + "1,,x\n", 12, "not a number"),
    "a bad first number": ("a,b,class\nn/a,1,x\n" + "0.5,1.5,x\n2.5,1,y\n" * 5, 2, "not a number"),
    "thousands": ("1,200;3,500;a\n2,100;4,250;b\n", 1, "decimals or thousands"),
    "a class at either end": ("1,0.5,1\n2,0.25,1\n1,0.75,2\n2,1.5,2\n", 1, "may hold the class"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_fault_is_named_with_its_line(ssvm, name):
    content, line, cause = REFUSED[name]
    message = ssvm("learn", write("data", content), "model", status=1).err.splitlines()[-1]
    assert message.startswith(f"data:{line}: " if line else "data: ") and cause in message


@pytest.mark.parametrize(
    "record",
    [
        {"data": "Mirra Oak left.", "labels": [[0, 10, "PER"]]},
        {
            "text": "Mirra Oak left.",
            "entities": [{"id": 1, "start_offset": 0, "end_offset": 9, "label": "PER"}],
            "relations": [],
        },
        {
            "text": "Mirra Oak left.",
            "entities": [
                {"start": 0, "end": 9, "label": "PER", "text": "Mirra Oak", "confidence": 0.9}
            ],
        },
        {"text": "Mirra Oak left.", "label": [[0.0, 9.0, "PER"]]},
        ["Mirra Oak left.", {"entities": [[0, 9, "PER"]]}],
    ],
    ids=["doccano", "doccano with relations", "our own", "pandas", "spaCy"],
)
def test_spans_become_tags(record):
    expected = [("Mirra", "B-PER"), ("Oak", "I-PER"), ("left", "O"), (".", "O")]
    assert sentences_in(write("data", json_lines(record))) == [expected]


def test_no_span_or_answer_is_dropped_unseen(ssvm):
    write(
        "data",
        json_lines(
            {"text": "a Fenbybased firm", "spans": [[2, 7, "LOC"]], "answer": "accept"},
            {
                "text": "Fenby Mills shut",
                "spans": [[0, 5, "LOC"], [0, 11, "ORG"]],
                "answer": "accept",
            },
            {"text": "a Mirra", "spans": [[0, 1, "PER"]], "answer": "reject"},
            {"text": "No one", "answer": "accept"},
        ),
    )
    with pytest.warns(DataWarning) as caught:
        found = sentences_in("data")
    assert [joined(each, 1) for each in found] == ["O B-LOC O O", "B-ORG I-ORG O", "O O"]
    assert sorted(str(warning.message) for warning in caught) == [
        "data:1: the span 'Fenby' (LOC, 2-7) cuts the token 'Fenbybased', which is split there",
        "data:2: the span 'Fenby' (LOC, 0-5) overlaps 'Fenby Mills' (ORG, 0-11), and is left out",
        'data:3: its "answer" is reject, so it is left out',
    ]
    ssvm("learn", "-c", 1, LAYOUTS / "clean.conll", "model")
    assert "no entity can match it" in ssvm("classify", "data", "model", "out").err
    assert "Fenbybased\tB-LOC\t" in text("out")


def test_numbered_tags_are_read_with_a_warning():
    write("data", json_lines({"tokens": ["a", "b"], "pos_tags": [7, 8], "ner_tags": [0, 1]}))
    with pytest.warns(DataWarning) as caught:
        assert prior_ssvm.read("data").y == [["0", "1"]]
    assert ["pos_tags" in str(x.message) for x in caught] == [True, False]
    assert prior_ssvm.read("data", label_column="pos_tags").y == [["7", "8"]]


def test_csv_comes_back_as_csv(ssvm):
    rows = [["sentence", "word", "tag"], *([str(cell) for cell in row] for row in BY_ID)]
    ssvm("learn", "-c", 1000, write("data", saved(rows, delimiter=";")), "model")
    ssvm("classify", write("test", saved((row[:2] for row in rows), delimiter=";")), "model", "out")
    assert list(csv.reader(io.StringIO(text("out")), delimiter=";")) == [
        ["sentence", "word", "prediction"],
        *rows[1:],
    ]


TABLE = [line.split("\t") for line in text(LAYOUTS / "dense-table.tsv").splitlines()]
NAMED = [["a", "b", "c", "class"], *TABLE]
TABLES = {
    "spaces": "".join("  ".join(row) + " \n" for row in TABLE),
    "the class first": saved([row[-1], *row[:-1]] for row in TABLE),
    "ids": saved([n or "id", *row] for n, row in enumerate(NAMED)),
    "decimal commas": saved([["Plot 7"], [], *NAMED], delimiter=";")
    .replace(".", ",")
    .replace("-", "−"),
    "units and empty rows": saved(
        [NAMED[0], ["cm", "cm", "kg", ""], *TABLE[:9], [""] * 4, *TABLE[9:]]
    ),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_gives_the_model_of_its_svmlight_twin(ssvm, name):
    ssvm("learn", "-c", 10, LAYOUTS / "dense.dat", "twin")
    ssvm("learn", "-c", 10, write("data", TABLES[name]), "model")
    assert weights("model") == pytest.approx(weights("twin"))
    ssvm("classify", "data", "model", "labelled")
    ssvm("classify", write("test", saved(row[:-1] for row in TABLE)), "model", "bare")
    assert text("bare") == text("labelled")


def test_a_tables_columns_must_be_the_models(ssvm):
    ssvm("learn", "-c", 10, write("data", saved(NAMED)), "model")
    swapped = write("test", saved([row[1], row[0], *row[2:]] for row in NAMED))
    assert "a, b, c, in that order" in ssvm("classify", swapped, "model", status=1).err


def test_a_model_finds_its_columns_in_another_layout(ssvm):
    wide = columns("{t}\t{w}\tP{w[0]}\t_\t{y}", head="id\tword\tinitial\tlemma\tner\n")
    ssvm("learn", "-c", 100, write("wide", wide), "model")
    assert settings("model", "model")["column-roles"] == "counter word feature filler label"
    accuracy = ssvm("classify", "wide", "model").value("Accuracy on test set:")
    for other in (columns("{w}\tP{w[0]}\t{y}"), columns("{y}\t{s}\t{w}\tP{w[0]}", after="")):
        assert (
            ssvm("classify", write("test", other), "model").value("Accuracy on test set:")
            == accuracy
        )
        ssvm("adapt", "-c", 1, "--prior", "model", "test", "new")
        assert section("new", "labels") == section("model", "labels")
    write("test", columns("{w}\tP{w[0]}\tQ{w[0]}\t{y}"))
    assert "--ignore-columns" in ssvm("classify", "test", "model", status=1).err
    ssvm("classify", "--ignore-columns", 3, "test", "model")


def test_a_template_keeps_its_column_numbers(ssvm):
    ssvm(
        "learn",
        "--template",
        write("template", "U:%x[0,1]\n"),
        "--keep-words",
        LAYOUTS / "index-column.conll",
        "model",
    )
    assert ("U:Teska", "B-PER") in weights("model")
    assert not ssvm("classify", LAYOUTS / "index-column.conll", "model").err


def test_a_column_that_is_rarely_filled_is_no_filler(monkeypatch):
    write("data", columns("{w}\t-\t{y}") * 8 + "Mirra\tname\tB-PER\n")
    assert sentences_in("data")[-1] == [("Mirra", "name", "B-PER")]
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1000)
    with pytest.warns(DataWarning, match="data:1281: column 2 was left out as a filler"):
        sentences_in("data")


def test_python_takes_the_reading_options():
    path = LAYOUTS / "two-label-columns.conll"
    with pytest.raises(DataError, match="--label-column"):
        prior_ssvm.read(path)
    data = prior_ssvm.read(path, word_column=1, label_column=2, ignore_columns=[3])
    assert data.y == [[tag for _, tag in each] for each in CORPUS]
    words, tags = sentences(LAYOUTS / "io-tags.conll")
    model = prior_ssvm.train(prior_ssvm.read(words, tags, scheme="io"), C=100)
    tags[0][1] = "O"
    assert np.isclose(model.score(words, tags), 24 / 25)


@pytest.mark.parametrize("option", ["--label-column", "--ignore-columns"])
def test_words_that_an_option_takes_away_are_not_read(ssvm, option):
    result = ssvm("learn", option, 1, write("data", saved(PAIRED)), "model", status=1)
    assert "data:1: expected a sentence's words in one column" in result.err


def test_an_ignored_layer_of_tags_leaves_the_other(ssvm):
    rows = [[words, tags, tags.replace("PER", "WHO")] for words, tags in PAIRED]
    ssvm("learn", "--ignore-columns", 2, write("data", saved(rows)), "model")
    assert "B-WHO" in text("model") and "B-PER" not in text("model")


def test_pairs_with_no_whole_row_are_refused(ssvm, news_model):
    write("data", "Mira\tI-PER\nOak\t\t")
    result = ssvm("classify", "--format", "paired", "data", news_model, status=1)
    assert "data:1: expected a sentence's words in one column" in result.err
