"""Gazetteers and word vectors."""

import gzip
import os
import shutil
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import DEMO, section, settings, text, write

import prior_ssvm
from prior_ssvm.features.gazetteer import Gazetteer
from prior_ssvm.features.vector_file import open_vectors

SPORTS = DEMO / "sports.conll"


def marks(sentences, *gazetteers):
    data = prior_ssvm.read(sentences)._dataset
    for entries in gazetteers:
        data = Gazetteer.of(map("\t".join, entries)).added_to(data, True)
    names = [data.features[i] for i in data.ids]
    rows = (names[a:b] for a, b in pairwise(data.starts))
    return [sorted(name for name in row if name.startswith("G")) for row in rows]


def marks_by_search(words, entries):
    found = [set() for _ in words]
    for kind in {kind for _, kind in entries}:
        listed = {phrase.replace(" ", "") for phrase, each in entries if each == kind}
        spans = [
            (a, b)
            for b in range(len(words) + 1)
            for a in range(b)
            if "".join(words[a:b]).lower() in map(str.lower, listed)
        ]
        for a, b in spans:
            if sum(c <= a and b <= d for c, d in spans) > 1:
                continue
            roles = {a - 1: "before", b: "after"} | dict.fromkeys(range(a, b), "inner")
            roles |= {a: "first", b - 1: "last"} if b - a > 1 else {a: "only"}
            for t, role in [*roles.items(), *((t, "in") for t in range(a, b))]:
                for case in ["", "="][: 1 + ("".join(words[a:b]) in listed)]:
                    if 0 <= t < len(words):
                        found[t].add(f"G{role}{case}:{kind}")
    return [sorted(each) for each in found]


WORDS = st.lists(st.sampled_from(["a", "A", "b", "ab", "é"]), min_size=1, max_size=6)
ENTRIES = st.sets(st.tuples(WORDS.map(lambda w: " ".join(w[:3])), st.sampled_from("XY")))


@given(st.lists(WORDS, min_size=1, max_size=3), ENTRIES)
def test_marks_match_exhaustive_search(sentences, entries):
    wanted = [row for words in sentences for row in marks_by_search(words, entries)]
    assert marks(sentences, entries) == wanted
    assert marks(sentences, entries, entries) == wanted


def test_a_phrase_matches_however_it_is_tokenised():
    entries = {("St. Louis", "LOC"), ("서울시", "LOC")}
    for words in (["St.", "Louis"], ["St", ".", "Louis"], ["St. Louis"], ["서", "울", "시"]):
        assert all("Gin=:LOC" in row for row in marks([words], entries))


@pytest.fixture
def towns_and_people():
    """Names that nothing tells apart but a list, or their vectors. The test's are all new."""
    rng = np.random.default_rng(0)
    names = ["".join(rng.choice(list("bcdfgklm"), 7)).title() for _ in range(100)]
    kinds = ["LOC", "PER"] * 50
    rows = [f"see\tO\n{name}\tB-{kind}\n\n" for name, kind in zip(names, kinds, strict=True)]
    write("train", "".join(rows[:60]))
    write("test", "".join(rows[60:]))
    write("towns.txt", "".join(f"{name}\n" for name in names[::2]))
    write("typed.tsv", "".join(f"{name.upper()}\tperson\n" for name in names[1::2]))
    numbers = rng.normal(0, 0.2, (100, 5)) + np.array([[1, 0, 0, 1, 0], [0, 1, 0, 0, 1]] * 50)
    pairs = zip(names, numbers, strict=True)
    write("vec", "".join(f"{x.lower()} {' '.join(map(str, v.round(3)))}\n" for x, v in pairs))


@pytest.mark.parametrize(
    "options", [["--vectors", "vec"], ["--gazetteer", "towns.txt", "--gazetteer", "typed.tsv"]]
)
def test_a_plain_prior_takes_on_a_list_and_knows_unseen_names(ssvm, towns_and_people, options):
    ssvm("learn", "train", "plain")
    assert ssvm("classify", "test", "plain").value("Entity F1 on test set:") < 70
    ssvm("adapt", "--prior", "plain", "--prior-scale", 0.1, *options, "train", "model")
    os.remove("towns.txt")
    assert ssvm("classify", "test", "model").value("Entity F1 on test set:") > 95
    assert options[0][2:] in ssvm("inspect", "model").out


@pytest.mark.parametrize("option", [("--vectors", "vec"), ("--gazetteer", "towns.txt")])
def test_documents_are_cut_into_words_for_them(ssvm, towns_and_people, option):
    for name in ("train", "test"):
        write(name, text(name).replace("\tO\n", ", ").replace("\tB-", "!\t").replace("\n\n", "\n"))
    ssvm("learn", "--format", "documents", *option, "train", "model")
    assert ssvm("classify", "test", "model").value("Accuracy on test set:") > 90


def test_a_gazetteer_may_be_edited_in_its_model(ssvm):
    write("list", "New York\tLOC\nAda\tPER\n")
    ssvm("learn", "-c", 1, "--gazetteer", "list", SPORTS, "model")
    clean, entries = text("model"), prior_ssvm.load("model")._model.schema.extractors[0].entries
    write("model", clean.replace("Ada\tPER\n", "New  York\tLOC \n\n\\x41da\tPER\nAda\tPER\n"))
    assert prior_ssvm.load("model")._model.schema.extractors[0].entries == entries
    write("model", clean.replace("New York\tLOC\n", "\nNew York\n"))
    line = text("model").split("\n").index("New York") + 1
    with pytest.raises(prior_ssvm.DataError, match=f"model:{line}: expected a phrase"):
        prior_ssvm.load("model")


def test_a_gazetteer_is_stored_as_text(ssvm):
    write("odd.list", "\ufeff[end]\r\n\r\n  New   York \tLOC\r\na\\b\t\nCafe\u0301\tX Y\n")
    assert "none of its phrases" in ssvm("learn", "--gazetteer", "odd.list", SPORTS, "model").err
    assert section("model", "gazetteer.1")[:2] == ["Café\tX Y", "New York\tLOC"]
    assert prior_ssvm.load("model")._model.schema.extractors[0].entries[2:] == (
        "[end]\todd",
        "a\\b\todd",
    )


@pytest.mark.parametrize(
    "content",
    [
        b"a 3 4\nb -1 0\n",
        b"2 2\na 3 4 \nb -1e0 0 \n",
        b"\xef\xbb\xbf2 2\r\na\t3\t4\r\n\r\nb  -1  0",
        b"a 3 4\n. . . 5 5\nb -1 0\na 9 9\n\xc2\xa0 1 1\n  1 1\n",
        gzip.compress(
            b"a .3 +.4\nb -7 0\n", mtime=0
        ),  # the bytes are the id, which workers compare
    ],
)
def test_vector_layouts_agree(content):
    file = open_vectors(write("vec", content))
    np.testing.assert_allclose([file.row("A"), file.row("b")], [[0.6, 0.8], [-1, 0]])
    assert file.row("2") is None and file.row(".") is None


@pytest.mark.parametrize(
    ("option", "content", "message"),
    [
        ("--vectors", "a 1 2\nb 1\n", "file:2: expected a word and 2 numbers, found 1"),
        ("--vectors", "a 1 2\nb 1 2 3\n", "file:2: expected a word and 2 numbers, found 3"),
        ("--vectors", "1 3\na 1 2\n", "file:2: expected a word and 3 numbers"),
        ("--vectors", "a 1 2\nb 1 nan\n", "file:2: 'nan' is not a finite number"),
        ("--vectors", "a 1 2\nb 1,5 2\n", "file:2: '1,5' is not a finite number"),
        ("--vectors", "x 1 2\nthe 1.2.3 4\n", "file:2: the vector of"),
        ("--vectors", "x 1 2\nthe 1e999 4\n", "file:2: the vector of"),
        ("--vectors", "words\n", "file:1: expected a word and 1 to"),
        ("--vectors", b"1 2\na \x00\x00\x80?\x00\x00\x80?\n", "save binary vectors as text"),
        ("--vectors", "0 5\n", "file: the file holds no vectors"),
        ("--gazetteer", "a\nb\tc\td\n", "file:2: expected a phrase"),
        ("--gazetteer", "\tLOC\n", "file:1: expected a phrase"),
        ("--gazetteer", b"a\nCaf\xe9\n", "file:2: not UTF-8 text; save the gazetteer"),
        ("--gazetteer", "a" * 201, "file:1: the phrase is over the limit"),
        ("--gazetteer", "\n \n", "file: the gazetteer holds no phrases"),
    ],
)
def test_a_bad_list_is_refused_with_its_line(ssvm, option, content, message):
    assert message in ssvm("learn", option, write("file", content), SPORTS, "m", status=1).err
    assert not Path("m").exists()


def test_suspect_vectors_are_reported(ssvm):
    err = ssvm("learn", "--vectors", write("vec", "3 2\nxyzzy 1 2\n"), SPORTS, "model").err
    assert "promises 3 vectors, and it holds 1" in err and "for only 0%" in err


def test_a_model_needs_the_same_vectors_here_or_beside_it(ssvm, towns_and_people):
    ssvm("learn", "--vectors", "vec", "train", "model")
    assert settings("model", "word_vectors.1")["path"] == os.path.abspath("vec")
    os.mkdir("moved")
    shutil.move("vec", "moved")
    assert "vec: the model needs these" in ssvm("classify", "test", "model", status=1).err
    shutil.move("model", "moved")
    assert ssvm("classify", "test", "moved/model").value("Entity F1 on test set:") > 95
    write("moved/vec", text("moved/vec") + "more 1 2 3 4 5\n")
    assert "vec: these are not the" in ssvm("classify", "test", "moved/model", status=1).err
