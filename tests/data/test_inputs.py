"""Ordinary files give the same model as clean ones, and ambiguous ones a message."""

import bz2
import codecs
import csv
import gzip
import lzma
import os
import unicodedata

import pytest
from support import (
    DEMO,
    INPUTS,
    INTEROP,
    SAMPLES,
    first_fields,
    section,
    settings,
    text,
    weights,
    write,
)

from prior_ssvm.data import blocks, limits
from prior_ssvm.data.structures import MULTICLASS

with open(INPUTS / "cases.tsv", encoding="utf-8") as file:
    CASES = list(csv.DictReader(file, delimiter="\t"))
NER, BINARY, HMM = (text(INPUTS / name) for name in ("ner.conll", "binary.dat", "hmm.dat"))


@pytest.fixture
def learnt(ssvm):
    def learn(content, *options):
        ssvm(
            "learn",
            "-c",
            10,
            *options,
            write("data", content) if isinstance(content, str | bytes) else content,
            "model",
        )
        return text("model")

    return learn


@pytest.fixture(params=["whole", "in small blocks"])
def any_blocks(request, monkeypatch):
    if request.param != "whole":
        monkeypatch.setattr(blocks, "BLOCK_BYTES", 101)


@pytest.mark.parametrize("case", CASES, ids=[case["file"] for case in CASES])
def test_listed_case(ssvm, learnt, any_blocks, case):
    path, expect = INPUTS / case["file"], case["expect"]
    if expect == "same":
        assert learnt(path) == learnt(INPUTS / case["reference"])
    elif expect == "ok":
        learnt(path, "-c", 10000)
        assert ssvm("classify", path, "model", "out").value("Accuracy on test set:") > 80
    else:
        line = expect.removeprefix("error")
        assert (
            f"{path}{line if line != ':0' else ''}: " in ssvm("learn", path, "model", status=1).err
        )
        assert os.listdir() == []


@pytest.mark.parametrize("name", ["ner", "iob1", "bioes"])
def test_every_scheme_counts_the_same_entities(ssvm, learnt, name):
    learnt(INPUTS / f"{name}.conll")
    assert settings("model", "model")["scheme"] == name.replace("ner", "iob2")
    for test in ("ner", "iob1", "bioes"):
        result = ssvm("classify", INPUTS / f"{test}.conll", "model")
        assert (
            "24 correct, 24 predicted, 24 gold" in result.out
            and "Accuracy on test set: 100.00" in result.out
        )


@pytest.mark.parametrize(
    "name", ["non-ascii-labels", "colon-label", "hash-tokens", "spaced-tokens"]
)
def test_tokens_and_labels_come_back_unchanged(ssvm, learnt, name):
    learnt(INPUTS / f"{name}.conll", "-c", 1000)
    ssvm("classify", INPUTS / f"{name}.conll", "model", "out")
    lines = text(INPUTS / f"{name}.conll").split("\n")
    assert text("out").split("\n") == [line and line + "\t" + line.split("\t")[1] for line in lines]


def test_indices_are_names_and_nothing_is_shifted(learnt):
    for name in ("zero-based.dat", "huge-index.dat"):
        learnt(INPUTS / name)
        written = {item.split(":")[0] for item in text(INPUTS / name).split() if ":" in item}
        assert {feature for feature, _ in weights("model")} == written
    learnt(f"1 qid:{2**64 - 1} {2**64 - 1}:1\n2 qid:{2**64 - 2} {2**64 - 2}:1\n")
    assert {feature for feature, _ in weights("model")} == {str(2**64 - 1), str(2**64 - 2)}
    assert settings("model")["examples"] == "2"


def test_notes_on_rows_features_and_labels_that_a_model_lacks(ssvm, learnt):
    learnt(INPUTS / "label-only-rows.dat")
    assert settings("model")["examples"] == "22"
    learnt(INPUTS / "multiclass.dat")
    for name in ("multiclass.dat", "unseen-features.dat"):
        ssvm("classify", INPUTS / name, "model", name)
    assert text("multiclass.dat") == text("unseen-features.dat")
    learnt(NER)
    assert "count as errors: SHIP" in ssvm("classify", INPUTS / "unseen-label.conll", "model").err
    ssvm("adapt", "--prior", "model", INPUTS / "unseen-label.conll", "model")
    assert "B-SHIP" in section("model", "labels")
    learnt(BINARY)
    ssvm("adapt", "--prior", "model", INPUTS / "one-class.dat", "model")
    assert section("model", "labels") == ["-1", "1"]


def halves(content):
    lines = content.splitlines(keepends=True)
    return "".join(lines[:7]), "".join(lines[7:])


ANY_TEXT = {
    "gzip": lambda s: gzip.compress(s.encode()),
    "joined gzip": lambda s: b"".join(gzip.compress(half.encode()) for half in halves(s)),
    "bzip2": lambda s: bz2.compress(s.encode()),
    "xz": lambda s: lzma.compress(s.encode()),
    "utf-16": lambda s: s.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian": lambda s: codecs.BOM_UTF16_BE + s.encode("utf-16-be"),
    "utf-32": lambda s: s.encode("utf-32"),
    "joined utf-16": lambda s: b"".join(half.encode("utf-16") for half in halves(s)),
    "joined marks": lambda s: "".join("\ufeff" + half for half in halves(s)),
    "cr": lambda s: s.replace("\n", "\r"),
    "cr cr lf": lambda s: s.replace("\n", "\r\r\n"),
    "ctrl-z": lambda s: s + "\x1a",
    "trailing blanks": lambda s: s.replace("\n", " \t\n"),
    "title": lambda s: "Exported from the annotation tool\n\n" + s,
    "comment": lambda s: "# made in the spring\n" + s,
    "no last line feed": str.rstrip,
}
COLUMNS = {
    "header": lambda s: "word\ttag\n" + s,
    "joined headers": lambda s: "".join("Token\tLabel\n" + half for half in halves(s)),
    "title and header": lambda s: "Our tagged sample\nform\tner\n" + s,
    "white separators": lambda s: s.replace("\n\n", "\n \t\n"),
    "padded cells": lambda s: s.replace("\t", "  \t "),
    "aligned by spaces": lambda s: s.replace("\t", "     "),
    "sentence comments": lambda s: s.replace("\n\n", "\n\n# sent_id = 7\n# checked twice\n"),
    "markers without blank lines": lambda s: s.replace("\n\n", "\n-DOCSTART- -X- O\n"),
    "no-break space after labels": lambda s: s.replace("\tO\n", "\tO\xa0\n"),
}


@pytest.mark.parametrize("change", ANY_TEXT)
@pytest.mark.parametrize("clean", [NER, BINARY, HMM], ids=["conll", "svmlight", "hmm"])
def test_ways_of_saving_a_file_change_nothing(learnt, any_blocks, change, clean):
    assert learnt(ANY_TEXT[change](clean)) == learnt(clean)


@pytest.mark.parametrize("change", COLUMNS)
def test_ways_of_laying_out_columns_change_nothing(learnt, change):
    assert learnt(COLUMNS[change](NER)) == learnt(NER)


def test_named_encodings(learnt):
    content = (INPUTS / "latin1.conll").read_bytes()
    expected = learnt(content.decode("latin-1"))
    assert learnt(content, "--encoding", "latin-1") == expected
    for order in ("le", "be"):
        assert (
            learnt(content.decode("latin-1").encode(f"utf-16-{order}"), "--encoding", "utf-16")
            == expected
        )


def test_composed_and_decomposed_text_is_one_token_and_comes_back_as_it_was(ssvm, learnt):
    composed = "서울\tB-장소\ncafé\tO\n\nÅsa\tB-PER\n"
    decomposed = unicodedata.normalize("NFD", composed)
    assert learnt(decomposed) == learnt(composed)
    assert (
        ssvm("classify", write("test", decomposed), "model", "out").value("Accuracy on test set:")
        == 100
    )
    assert text("out").startswith(decomposed.split("\n")[0] + "\tB-장소\n")


def test_qids_may_come_in_any_order(learnt):
    falling = "".join(
        f"{label} qid:{99 - int(qid[4:])} {rest}\n"
        for label, qid, rest in (line.split(" ", 2) for line in HMM.splitlines())
    )
    assert learnt(falling) == learnt(HMM)


def test_structure_overrides_the_content(learnt):
    learnt(HMM, "--structure", "multiclass")
    assert settings("model")["examples"] == "50"
    learnt("1 1:1\n2 2:1\n\n1 1:1\n", "--structure", "chain")
    assert settings("model")["examples"] == "2"


def test_a_cost_counts_like_repeats(ssvm):
    weighted = ssvm(
        "learn", "-c", 20, "-e", 1e-7, write("a", "1 cost:3 1:1\n2 1:0.5 2:1\n"), "model"
    )
    repeated = ssvm(
        "learn", "-c", 40, "-e", 1e-7, write("b", "1 1:1\n" * 3 + "2 1:0.5 2:1\n"), "model"
    )
    assert weighted.value("pval=") == pytest.approx(repeated.value("pval="), abs=1e-4)


def test_crfsuite_values_escapes_and_weights(ssvm, learnt):
    learnt("A\tw=10\\:30\tlen:2\nB\tw=a\\\\b c\tlen:-0.5\n\n@weight:2\nA\tw=#\n", "--keep-words")
    numbered = ssvm(
        "learn",
        "-c",
        10,
        write("twin", "1 qid:1 1:1 2:2\n2 qid:1 2:-0.5 3:1\n1 qid:2 cost:2 4:1\n"),
        "twin.model",
    )
    assert {name for name, _ in weights("model")} == {"w=10:30", "len", "w=a\\\\b c", "w=#"}
    assert float(settings("model")["primal"]) == pytest.approx(numbered.value("pval="), abs=1e-5)
    learnt(INTEROP / "crfsuite.train")
    ssvm("classify", INTEROP / "crfsuite.test", "model", "out")
    assert [bool(line) for line in text("out").split("\n")] == [
        bool(line) for line in text(INTEROP / "crfsuite.pred").split("\n")
    ]


SWAPPED = "".join(f"{'AB'[i % 2]}\tword{i}\n" + ("\n" if i % 9 == 0 else "") for i in range(400))
REFUSED = [
    ("1 1:1\n2 1:1e999\n", 2, "not a number"),
    ("1 1:1\n2 -1:1\n", 2, "expected index:value"),
    ("1 1:1\n2 1\n", 2, "expected index:value"),
    (f"1 1:1\n2 {2**64}:1\n", 2, "64 bits"),
    ("1 1:1\n2:1 3:1\n", 2, "no label"),
    ("1 1:1\n0.5 2:1\n", 2, "regression"),
    ("1 1:1\n1,2 2:1\n", 2, "multi-label"),
    ("1 1:1\nl 2:1\n2 1:1\n", 2, "mixes words"),
    ("1 qid:1 1:1\n2 2:1\n", 2, "--structure"),
    ("1 qid:1 1:1\n2 qid:1.2 2:1\n", 2, "whole number"),
    ("1 qid:1 cost:2 1:1\n2 qid:1 cost:3 2:1\n", 2, "cost differs"),
    ("1 1:1\n2 cost:-1 2:1\n", 2, "0 or more"),
    ("a\tX\nb\tY\nNew York\nc\tX\n", 3, "1 tab-separated column "),
    ("a\nb\tY\nc\tX\nd\tX\n", 1, "1 tab-separated column "),
    ("a X\nb Y\nNew York X\nc X\n", 3, "3 space-separated"),
    ('word,tag\na,X\nb,Y\n"c"d,X\n' + '"e,",Y\n' * 4, 4, "quoting"),
    ("20 6 2\n1 1:1\n2 2:1\n", 1, "--skip-lines 1"),
    ("a\nb\n", 1, "needs a label"),
    ("a\tX\nb\tY\n".encode("utf-16-le"), 1, "--encoding utf-16"),
    ("a\tX\nb\tY\n".encode("utf-16") + b"\x00\xd8", 3, "not valid"),
    ("A\tw=a\tp=b\nB\tw=b\tp=c\nA\tw=http://x\tp=c\n", 3, "write a colon"),
    (text(SAMPLES / "sample.conllu").replace("AUX", ""), 4, "no label"),
    (SWAPPED, 1, "--label-column 1"),
    ("a\tX\n" + "b" * 70000 + "\tY\n", 2, "64 KiB"),
    (gzip.compress(BINARY.encode())[:-20], None, "cut off"),
    (lzma.compress(BINARY.encode())[:40] + b"x" * 99, None, "damaged"),
    (b"PK\x03\x04....", None, "zip"),
    ("\n \n# nothing here\n", None, "no examples"),
]


@pytest.mark.parametrize(
    ("content", "line", "cause"), REFUSED, ids=[f"{n} {row[2]}" for n, row in enumerate(REFUSED)]
)
def test_bad_input_names_its_line_and_harms_nothing(ssvm, content, line, cause):
    write("model", "old")
    message = ssvm("learn", write("data", content), "model", status=1).err.splitlines()[-1]
    assert message.startswith(f"data:{line}: " if line else "data: ") and cause in message
    assert text("model") == "old"


@pytest.mark.parametrize(
    ("limit", "value", "content", "cause"),
    [
        ("LINE_BYTES", 200, "1 1:1\n2" + " 2:1" * 999, "data:2: the line is longer"),
        ("SEQUENCE_TOKENS", 10, "a\tX\n\n" + "b\tY\n" * 11, "data:3: the sequence"),
        ("SEQUENCE_TOKENS", 10, "1 qid:1 1:1\n" + "2 qid:2 1:1\n" * 999, "data:2: the sequence"),
        ("LATTICE_CELLS", 10, "a\tX\n\n" + "b\tY\n" * 6, "data:3: 6 tokens"),
        ("most_labels", 2, "1 1:1\n2 1:1\n3 1:1\n", "data:3: over the limit"),
    ],
    ids=range(5),
)
def test_limits(ssvm, monkeypatch, limit, value, content, cause):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 101)
    monkeypatch.setattr(limits if limit.isupper() else MULTICLASS, limit, value)
    assert cause in ssvm("learn", write("data", content), "model", status=1).err


def test_label_column_settles_swapped_columns_and_is_remembered(ssvm, learnt):
    learnt(NER)
    expected = weights("model")
    learnt(
        "\n".join("\t".join(line.split("\t")[::-1]) for line in NER.split("\n")),
        "--label-column",
        1,
    )
    assert weights("model") == expected
    assert ssvm("classify", "data", "model").value("Accuracy on test set:") == 100
    assert ssvm("classify", INPUTS / "ner.conll", "model").value("Accuracy on test set:") == 100


def test_a_gold_column_is_never_a_feature(ssvm, learnt):
    learnt(INTEROP / "conll.train")
    rows = [line.split() for line in text(INTEROP / "conll.test").split("\n")]

    def predictions(columns, status=0):
        write("test", "\n".join(" ".join(row[c] for c in columns) if row else "" for row in rows))
        result = ssvm("classify", "test", "model", "out", status=status)
        return result.err if status else [line.split(" ")[-1] for line in text("out").split("\n")]

    assert predictions([0, 1]) == predictions([0, 1, 2]) == predictions([0, 1, 0])
    assert "--label-column none" in predictions([0, 2], status=1)
    assert "the model reads 2" in predictions([0], status=1)


def test_conllu_gets_its_label_field_filled_and_nothing_else_changed(ssvm, learnt):
    original = text(SAMPLES / "sample.conllu")
    learnt(original, "--label-column", "xpos")
    assert section("model", "labels") == ["MD", "PRP", "RB", "VB"]
    blank = original
    for tag in section("model", "labels"):
        blank = blank.replace(f"\t{tag}\t", "\t_\t")
    assert ssvm("classify", write("test", blank), "model", "out").out == ""
    assert text("out") == original


def test_unlabelled_svmlight_is_predicted_but_not_scored(ssvm, learnt):
    learnt(BINARY)
    ssvm("classify", "data", "model", "expected")
    for label in ("", "0 "):
        write("test", "".join(label + line.split(" ", 1)[1] + "\n" for line in BINARY.splitlines()))
        assert ssvm("classify", "test", "model", "out").out == ""
        assert first_fields("out") == first_fields("expected")


def test_streaming_in_small_blocks_changes_no_prediction(ssvm, news_model, monkeypatch):
    test = write("test", "-DOCSTART-\tO\n\n" + text(DEMO / "sports-test.conll"))
    whole = ssvm("classify", test, news_model, "whole")
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 300)
    assert (
        ssvm("classify", test, news_model, "parts").out.splitlines()[:-1]
        == whole.out.splitlines()[:-1]
    )
    assert text("parts") == text("whole") and text("whole").startswith("-DOCSTART-\tO\tO\n\n")


def test_separate_numbering_is_suspected(ssvm, learnt):
    learnt("1 1:1\n2 2:1\n" * 15)
    assert (
        "only 0% of the features" in ssvm("classify", write("test", "1 7:1\n2 8:1\n"), "model").err
    )
    swapped = write("target", "1 2:1\n2 1:1\n" * 15)
    assert "no better than" in ssvm("adapt", "-c", 1, "--prior", "model", swapped, "new").err
    assert "warning" not in ssvm("adapt", "-c", 1, "--prior", "model", "data", "new").err


def test_likely_slips_get_a_warning(ssvm):
    for content, warning in (
        (
            "Wort\tEtikett\n" + text(INPUTS / "pos.conll") * 2,
            "data:1: the label 'Etikett' occurs only here",
        ),
        ("a\tX\n\n" + "a\tX\nb\tY\n" * 5001, "data:3: a sequence of 10,002 tokens"),
        ("".join(SWAPPED.splitlines(True)[:50]), "the columns look swapped"),
    ):
        assert warning in ssvm("learn", "--max-passes", 1, write("data", content), "model").err


@pytest.mark.parametrize(
    ("content", "status", "message"),
    [
        ("Family\tProtein\n" + "a\tDEEDS\nb\tKRKKR\n" * 20, 0, "'Family' occurs only here"),
        ("a\tDE\nb\tKR\n", 1, "shorter than --kmer"),
        ('"a"\t"DEEDS"\n"b"\t"KRKKR"\n', 1, "data:1: every cell is in quotes"),
    ],
)
def test_slips_in_files_of_strings(ssvm, content, status, message):
    result = ssvm("kernel", "-t", "spectrum", write("data", content), "model", status=status)
    assert message in result.err


def test_scoring_the_wrong_columns_gets_a_warning(ssvm):
    assert "check the columns" in ssvm("eval", write("out", "a X X 0.5\nb Y X 0.1\n")).err
    assert not ssvm("eval", write("out", "a X X\nb Y X\n")).err
