"""Each kind of warning comes once, and harm that can be avoided gets a refusal instead."""

import re
import shlex
import warnings
from pathlib import Path

import pytest
from support import DEMO, INPUTS, ROOT, json_lines, section, text, write

import prior_ssvm
from prior_ssvm.data import blocks
from prior_ssvm.system.errors import gathered_warnings, give_warnings, warn
from prior_ssvm.system.resources import ordered_map

MESSAGES = ROOT / "tests/fixtures/pitfalls/messages.csv"
NAMED = {"text": "Mirra left Keld", "spans": [[0, 5, "PER"]], "answer": "accept"}
REJECTED = NAMED | {"answer": "reject"}
LEFT_OUT = 'its "answer" is reject, so it is left out'


def warnings_of(finished):
    lines = finished.err.splitlines()
    return [line.removeprefix("warning: ") for line in lines if line.startswith("warning: ")]


def given_by(work):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", prior_ssvm.DataWarning)
        work()
    return [str(each.message) for each in caught]


def export(name, n_pairs):
    """Every even line is rejected."""
    records = (x | {"text": f"Mirra left {n}"} for n in range(n_pairs) for x in (NAMED, REJECTED))
    return write(name, json_lines(x | {"_input_hash": n} for n, x in enumerate(records)))


def test_a_kind_is_counted_across_batches_and_files(ssvm, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 256)
    data, dev = export("data", 30), write("dev", json_lines([NAMED, NAMED, REJECTED]))
    expected = [f"data:2: {LEFT_OUT} (31 in all, first at lines 2, 4, 6, 8, 10, also in dev:3)"]

    assert warnings_of(ssvm("learn", "-c", 100, "--dev", dev, data, "model")) == expected
    assert given_by(lambda: prior_ssvm.train(data, dev=dev, C=100)) == expected


def test_a_gold_file_is_warned_of_once_for_both_predictions(ssvm):
    ssvm("learn", "-c", 100, export("gold", 30), "model")
    for name in "ab":
        ssvm("classify", "--output-format", "jsonl", "gold", "model", name)

    [told] = warnings_of(ssvm("eval", "--gold", "gold", "a", "b"))
    assert told.startswith(f"gold:2: {LEFT_OUT} (") and "first at lines 2, 4, 6, 8, 10" in told


def test_a_study_pools_what_its_files_have_in_common(ssvm):
    for name, old, new in (("a", "B-PER", "B-per"), ("b", "B-LOC", "B-loc")):
        write(name, text(INPUTS / "ner.conll").replace(old, new, 1))
    files = "--source", "a", "--target", "b", "--test", "a", "--output", "study"
    told = warnings_of(ssvm("compare", *files, "-c", 10, "--seeds", 1, "--methods", "src,prior"))

    [merged] = [line for line in told if "merged" in line]
    assert merged.endswith("'B-per' as 'B-PER', 'B-loc' as 'B-LOC' (also in b)")


def test_slips_are_one_warning_with_all_their_lines():
    rows = [f"text number {n},{label}" for n, label in enumerate(["billing", "parcel"] * 20)]
    rows[3:3] = ["one more text,biling", "yet another text,parcle"]
    write("data.csv", "\n".join(["text,label", *rows]))
    assert given_by(lambda: prior_ssvm.read("data.csv")) == [
        "data.csv:5: a rare label may be a slip: 'biling' for 'billing', 'parcle' for 'parcel' "
        "(2 in all, first at lines 5, 6)"
    ]


def test_threads_share_a_gathering_and_a_kind_is_not_given_again():
    @gathered_warnings()
    def work():
        list(ordered_map(lambda n: warn("odd", "data", 7, count=n), range(1, 9), 3))
        give_warnings()
        warn("odd", "data", 9)
        warn("odd", "other", 1)

    assert given_by(work) == ["data:7: odd (8 in all)", "other:1: odd"]


def test_warnings_come_before_an_error_and_name_the_callers_line(ssvm):
    write("data", json_lines([REJECTED, NAMED, NAMED | {"spans": [[0, 99, "PER"]]}]))
    first, last = ssvm("learn", "data", "model", status=1).err.splitlines()
    assert first == f"warning: data:1: {LEFT_OUT}" and last.startswith("data:3: ")

    with pytest.warns(prior_ssvm.DataWarning) as caught:
        prior_ssvm.read(export("data", 2))
    assert [each.filename for each in caught] == [__file__]


def test_the_usual_jobs_on_clean_data_give_none(ssvm):
    test = DEMO / "sports-test.conll"
    spans = [{"text": f"See Dr.Keld at id-{n}7", "entities": [[7, 11, "PER"]]} for n in range(9)]
    for command in (
        ("learn", "-c", 1000, DEMO / "news.conll", "prior"),
        ("adapt", "--prior", "prior", DEMO / "sports.conll", "model"),
        ("classify", "--output-format", "jsonl", test, "prior", "old"),
        ("classify", "--output-format", "jsonl", test, "model", "new"),
        ("classify", test, "model", "columns"),
        ("eval", "columns"),
        ("learn", "-c", 1000, write("spans", json_lines(spans)), "model"),
    ):
        assert warnings_of(ssvm(*command)) == []


def test_renamed_classes_are_refused_with_the_map_that_joins_them(ssvm):
    ssvm("learn", MESSAGES, "prior")
    names = {"billing": "money", "login": "access", "parcel": "post"}
    write("new.csv", re.sub(r"(?m)(?<=,)\w+$", lambda x: names.get(x[0], x[0]), text(MESSAGES)))
    adapt = "adapt", "--prior", "prior", "new.csv", "model"

    [label_map] = re.findall(r"--label-map \S+(?=,)", ssvm(*adapt, status=1).err)
    assert label_map == "--label-map billing=money,login=access,parcel=post"
    ssvm(*adapt, *shlex.split(label_map))
    assert sorted(section("model", "labels")) == sorted(names.values())

    ssvm(*adapt, "--seed-labels")
    assert sorted(section("model", "labels")) == sorted([*names, *names.values()])


def test_a_column_of_words_is_not_learnt_as_tags_unless_it_is_named(ssvm):
    write("data", "".join(f"w{n}\tx{n}\nv{n}\ty{n}\n\n" for n in range(30)))
    assert "a label of its own" in ssvm("learn", "-c", 1, "data", "model", status=1).err
    ssvm("learn", "-c", 1, "--label-column", 2, "data", "model")
    assert len(section("model", "labels")) == 60


def test_the_parts_of_a_corpus_are_not_learnt_as_classes(ssvm):
    for part in ("train", "Test"):
        Path("corpus", part).mkdir(parents=True)
        write(f"corpus/{part}/1.txt", "a fine old place")
    assert "parts of a corpus" in ssvm("learn", "corpus", "model", status=1).err
