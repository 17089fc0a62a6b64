"""Tables, lists and folders as other programs and people save them."""

import csv
import io
import json
import os
import subprocess
import textwrap

import pytest
from support import DEMO, ROOT, section, text, weights, write

import prior_ssvm

EXPORTS = ROOT / "tests/fixtures/exports"
CLEAN = EXPORTS / "clean.conll"
DOCUMENTS = [json.loads(line) for line in text(EXPORTS / "documents.jsonl").splitlines()]
ROWS = [(record["text"], record["label"]) for record in DOCUMENTS]
SENTENCES = [
    [x.split("\t") for x in each.split("\n")] for each in text(CLEAN).strip().split("\n\n")
]


def saved(rows, **how):
    out = io.StringIO()
    csv.writer(out, **how).writerows(rows)
    return out.getvalue()


def documents_in(path, **options):
    data = prior_ssvm.read(path, **options)
    return list(zip(data._dataset.words.texts(), data.y, strict=True))


def columns(row):
    return "".join(
        "".join(row(w, y, s) + "\n" for w, y in x) + "\n" for s, x in enumerate(SENTENCES)
    )


@pytest.fixture
def learn(ssvm):
    return lambda *words, **more: ssvm("learn", "-v", 0, "-c", 10, *words, "model", **more)


@pytest.fixture
def learnt(learn):
    return lambda *words: learn(*words) and weights("model")


def test_an_ordinary_csv_gets_no_warning_but_its_title_does(learn):
    assert not learn(write("data", saved([("text", "label"), *ROWS]))).err
    assert documents_in("data") == ROWS
    titled = write("data", saved([("Our tickets", ""), ("", ""), ("text", "label"), *ROWS]))
    assert "data:1: skipped as a title or header: 'Our tickets,'" in learn(titled).err


SHORT = [(" ".join(x.split()[-1 - n % 2 :]), f"about_their_{y}") for n, (x, y) in enumerate(ROWS)]
QUOTED = [(f"{x}, and it's late" if n % 3 else x, y) for n, (x, y) in enumerate(ROWS)]
TABLES = {
    "short texts": (saved([("query", "intent"), *SHORT], delimiter=";"), SHORT),
    "single quotes": (saved(QUOTED, quotechar="'"), QUOTED),
    "Weka's quotes": (saved(QUOTED, quotechar="'", doublequote=False, escapechar="\\"), QUOTED),
    "an apostrophe first": (
        saved([("'Tis a late order", "x"), *ROWS]),
        [("'Tis a late order", "x"), *ROWS],
    ),
    "spare columns": (
        saved(
            [
                ("v1", "v2", "", ""),
                *((y, x, "so" if n == 3 else "", "") for n, (x, y) in enumerate(ROWS)),
            ]
        ),
        ROWS,
    ),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_of_texts_is_read_as_it_was_meant(name):
    content, rows = TABLES[name]
    assert documents_in(write("data", content)) == rows


def test_texts_of_one_word_under_a_header_get_the_remedy(learn):
    rows = [(x.split()[-1], y) for x, y in ROWS]
    assert "--format documents" in learn(write("data", saved([("text", "label"), *rows]))).err
    assert documents_in("data", format="documents") == rows


@pytest.mark.parametrize("has_header", [False, True])
def test_scoring_reads_the_columns_that_training_was_given(ssvm, learn, has_header):
    rows = [
        (x, f"Dear all, I write to you for the {n}th time today", y, n % 2)
        for n, (x, y) in enumerate(ROWS)
    ]
    header = [("subject", "text", "queue", "label")] if has_header else []
    write("data", saved(header + rows))
    learn("-c", 1000, "--word-column", 1, "--label-column", 3, "data")
    assert ssvm("classify", "data", "model").value("Accuracy on test set:") == 100
    assert "1 text" in ssvm("inspect", "--model", "model", "data").out.replace(" (subject)", "")


def test_a_table_of_tokens_as_the_target_of_a_model_of_documents_gets_a_warning(ssvm, learn):
    learn(write("data", saved(ROWS)))
    tokens = ROOT / "tests/fixtures/layouts/spreadsheet.csv"
    found = ssvm("adapt", "-c", 1, "--prior", "model", tokens, "new")
    assert "each row as a whole document" in found.err


def test_inspect_finds_the_class_that_training_does(ssvm):
    write("data", "".join(f"{x}\t{y}\n" for x, y in ROWS[:3]))
    assert "1 text, 2 label" in ssvm("inspect", "data").out


def test_a_measurement_called_y_is_not_the_class():
    rows = [("x", "y", "kind"), *((n / 7, n / 3 + 0.1, "ab"[n % 2]) for n in range(12))]
    assert prior_ssvm.read(write("data", saved(rows))).y == list("ab" * 6)


@pytest.mark.parametrize("blank", ["-1", "NIL", ""])
@pytest.mark.parametrize("skipped", ["O", "OI"])
def test_ids_at_entities_alone_are_left_out(learn, learnt, blank, skipped):
    def entity(word, tag, n):
        return blank if tag[0] in skipped else f"Q{n}{len(word)}"

    after = write("after", columns(lambda w, y, n: f"{w}\t{y}\t{entity(w, y, n)}"))
    assert learnt(after) == learnt(CLEAN)
    before = write("before", columns(lambda w, y, n: f"{w}\t{entity(w, y, n)}\t{y}"))
    assert "gives the label away is left out: column " in learn(before).err
    assert learnt(before) == learnt(CLEAN)


def test_of_two_layers_of_entities_the_one_that_was_taken_is_named(learn):
    def row(word, tag, _):
        return f"{word}\t{'B-WORD' if len(word) > 6 else 'O'}\t{tag}"

    assert "the label is column 3" in learn(write("data", columns(row))).err
    assert not learn("--label-column", 3, "data").err


def test_tagged_words_are_refused_by_a_model_of_attributes_and_bare_names_are_not(ssvm, learn):
    learn(EXPORTS / "attributes.crfsuite")
    for row in (lambda w, y, _: f"{w}\t{y}", lambda w, y, _: f"{w}\tT{len(w) % 3}"):
        refusal = ssvm("classify", write("test", columns(row)), "model", status=1).err
        assert "looks like columns of words" in refusal
    ssvm("classify", write("test", columns(lambda w, y, _: f"{y}\t{w}")), "model")


def spans_of(sentence):
    spans, at = [], 0
    for word, tag in sentence:
        if tag != "O":
            start = at if tag[0] == "B" else spans.pop()[0]
            spans.append((start, at + len(word), tag[2:]))
        at += len(word) + 1
    return spans


SPANNED = [(" ".join(word for word, _ in each), spans_of(each)) for each in SENTENCES]


def as_objects(spans):
    return [{"start": start, "end": end, "label": label} for start, end, label in spans]


@pytest.mark.parametrize(
    "content",
    [
        saved([("", "sentence", "entities"), *((n, *row) for n, row in enumerate(SPANNED))]),
        saved(((as_objects(y), x) for x, y in SPANNED), delimiter=";"),
        saved([("Batch 7",), (), ("note", "found"), *((x, json.dumps(y)) for x, y in SPANNED)]),
        saved([("text", "found"), *((x, {"entities": y}) for x, y in SPANNED)]),
    ],
    ids=["pandas", "no header", "a title", "spaCy"],
)
def test_a_list_of_spans_in_a_cell_is_read_as_spans(learn, learnt, content):
    assert learnt(write("data", content)) == learnt(CLEAN)
    line = content.count("\n") + 1
    broken = content + content.splitlines()[-1].replace("]", "")
    assert f"data:{line}: expected a list of spans" in learn(write("data", broken), status=1).err


def test_spans_beside_a_class_are_read_only_when_asked_for(learnt):
    rows = [(x, "ab"[n % 2], y) for n, (x, y) in enumerate(SPANNED)]
    write("data", saved([("text", "intent", "slots"), *rows]))
    assert documents_in("data") == [row[:2] for row in rows]
    assert learnt("--label-column", "slots", "data") == learnt(CLEAN)


def test_a_folder_for_each_class(ssvm, learn):
    for n, (content, label) in enumerate(ROWS):
        os.makedirs(f"mail/{label}", exist_ok=True)
        write(f"mail/{label}/{n:02}.txt", f"{content} é\r\n".encode("latin-1"))
    write("mail/login/.DS_Store", b"\0")
    assert "mail/billing/00.txt:1: the text is not valid" in learn("mail", status=1).err
    expected = sorted(((f"{x} é", y) for x, y in ROWS), key=lambda row: row[1])
    assert documents_in("mail", encoding="latin-1") == expected
    assert "documents" in ssvm("inspect", "--encoding", "latin-1", "mail").out
    assert "a folder for each class" in learn("--encoding", "latin-1", "mail/login", status=1).err


def parquet(features, **cells):
    import pyarrow.parquet

    metadata = {"huggingface": json.dumps({"info": {"features": features}})} if features else None
    pyarrow.parquet.write_table(pyarrow.table(cells, metadata=metadata), "data")
    return "data"


def class_label(names):
    return {"names": names, "_type": "ClassLabel"}


@pytest.mark.parametrize(
    "listed",
    [lambda x: [x], lambda x: {"feature": x, "_type": "Sequence"}],
    ids=["a list", "a Sequence"],
)
def test_parquets_numbered_tags_get_their_names(learnt, listed):
    names = sorted({tag for each in SENTENCES for _, tag in each}, reverse=True)
    tokens = [[word for word, _ in each] for each in SENTENCES]
    tags = [[names.index(tag) for _, tag in each] for each in SENTENCES]
    path = parquet({"ner_tags": listed(class_label(names))}, tokens=tokens, ner_tags=tags)
    assert learnt(path) == learnt(CLEAN)


def test_parquets_classes_withheld_labels_numbers_and_damage(ssvm, learn):
    names, texts = ["login", "billing", "delivery"], [x for x, _ in ROWS]
    features = {"label": class_label(names)}
    assert not learn(parquet(features, text=texts, label=[names.index(y) for _, y in ROWS])).err
    assert documents_in("data") == ROWS
    tagged = ssvm("classify", parquet(features, text=texts, label=[-1] * len(ROWS)), "model", "out")
    assert not tagged.out and len(text("out").splitlines()) == len(ROWS)
    assert "class 3" in learn(parquet(features, text=["a"], label=[3]), status=1).err
    parquet(features, a=[0.5, 1.5, 2.5], b=[1.5, 0.25, 3.0], label=[2, 0, 2])
    assert prior_ssvm.read("data").y == ["delivery", "login", "delivery"]
    os.truncate("data", 100)
    assert "data: not usable as Parquet" in learn("data", status=1).err


PLACES = [("Drumlow", "LOC"), ("Harlow, Mills", "ORG"), ("Colbrin", "LOC"), ("Quennet", "ORG")]


@pytest.mark.parametrize(
    "content",
    [
        saved(PLACES),
        saved([("id", "name", "type", "by"), *((1, *x, "me") for x in PLACES)], delimiter=";"),
        saved([("Type", "Phrase"), *(row[::-1] for row in PLACES)]),
        saved([("entity", "label"), *PLACES], delimiter="\t"),
    ],
    ids=["commas", "a header", "the type first", "tabs and a header"],
)
def test_a_gazetteer_as_a_spreadsheet_saves_it(learn, content):
    learn("--gazetteer", write("list", content), CLEAN)
    assert section("model", "gazetteer.1") == sorted(map("\t".join, PLACES))


def test_phrases_with_commas_stay_whole(learn):
    learn("--gazetteer", write("towns", "Colbrin, East\nDrumlow, West\n"), CLEAN)
    assert section("model", "gazetteer.1") == ["Colbrin, East\ttowns", "Drumlow, West\ttowns"]


def test_wrapped_prose_gets_a_remedy_that_works_and_a_sentence_a_line_does_not(ssvm, news_model):
    sentences = [" ".join(x.split()[::2]) for x in text(DEMO / "news.conll").split("\n\n")[:40]]

    def warning(path):
        return ssvm("classify", "--format", "text", path, news_model, "out").err

    assert "wrapped" not in warning(write("lines", "\n".join(sentences)))
    paragraphs = [" ".join(sentences[n : n + 10]) for n in range(0, 40, 10)]
    found = warning(write("wrapped", "\n\n".join(textwrap.fill(x, 60) for x in paragraphs)))
    remedy = found.partition("as awk")[2].partition(" does")[0]
    joined = subprocess.check_output(f"awk {remedy} wrapped", shell=True, text=True)
    assert joined.splitlines() == paragraphs and "wrapped" not in warning(write("joined", joined))


def test_a_code_for_the_class_is_no_feature():
    rows = [f"{n % 7}.5,{n % 3},{'abc'[n % 3]}" for n in range(30)]
    path = write("data", "\n".join(["size,species_code,species", *rows]))
    assert prior_ssvm.read(path)._dataset.schema.roles == ("feature", "ignored", "label")
    assert "ignored" not in prior_ssvm.read(path, ignore_columns="none")._dataset.schema.roles
