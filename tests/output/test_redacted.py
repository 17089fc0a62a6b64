"""Redacted output gives nothing away, and scoring counts what does leak."""

import json
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from structures import made_up
from support import DEMO, json_lines, text, write

import prior_ssvm
from prior_ssvm.data.examples import Examples, Span, Spans
from prior_ssvm.data.token_spans import TokenSpans
from prior_ssvm.data.tokeniser import Tokeniser
from prior_ssvm.evaluation.leaks import Leaks

WORDS = "Doctor Mirra Garson resigned after 3 years."
REDACTED = "Doctor [PER] resigned after 3 years."


@pytest.fixture
def redact(ssvm, news_model):
    def run(path, *options, status=0):
        arguments = "--output-format", "redacted", *options, path, news_model, "-"
        return ssvm("classify", *arguments, status=status)

    return run


def test_raw_text_is_unchanged_but_for_its_entities(redact, news_model):
    lines = [*text(DEMO / "sports.txt").splitlines()[:50], "", "  é\t👍🏽 in  Fenby \x1b", WORDS]
    expected = []
    for line, answer in zip(lines, prior_ssvm.load(news_model).tag(lines), strict=True):
        for entity in reversed(answer["entities"]):
            line = f"{line[: entity['start']]}[{entity['label']}]{line[entity['end'] :]}"
        expected.append(line)

    assert expected[-1] == REDACTED
    assert (
        redact(write("in", "\n".join(lines)), "--format", "text").out.split("\n")[:-1] == expected
    )
    assert prior_ssvm.load(news_model).redact(lines) == expected


SPAN = {"start": 7, "end": 19, "label": "PER", "text": "Mirra Garson"}
KEPT = {"id": 7, "ward": "B", "tags": ["urgent"], "meta": {"shape": [3, 4], "ok": True}}


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (KEPT, KEPT),
        ({"entities": [SPAN], "given_entities": [SPAN], "label": "note"}, {"label": "note"}),
        ({"gold": [[7, 19, "PER"]], "meta": {"n": 1, "hits": [SPAN]}}, {"meta": {"n": 1}}),
        ({"pieces": WORDS.split(), "iob": ["O", "B-PER", "I-PER"]}, {}),
        (
            {"raw": WORDS, "html": f"<p>{WORDS}</p>"},
            {"raw": REDACTED, "html": f"<p>{REDACTED}</p>"},
        ),
        ({"who": ["GARSON"], "file": "mirra garson.txt"}, {"who": ["[PER]"], "file": "[PER].txt"}),
        ({"file": "Garson_Mirra_2.txt"}, {"file": "[PER]_[PER]_2.txt"}),
        ({"counts": {"Mirra": 2}}, {"counts": {"[PER]": 2}}),
    ],
)
@pytest.mark.parametrize("options", [(), ("--label-column", "none")])
def test_no_other_field_gives_the_text_or_its_spans_away(redact, fields, expected, options):
    done = redact(write("in.jsonl", json_lines([{"text": WORDS} | fields])), *options)
    assert json.loads(done.out) == {"text": REDACTED} | expected
    assert "Garson" not in done.err


@pytest.mark.parametrize(
    "record",
    [
        {"id": 1, "data": {"text": WORDS}, "annotations": [{"result": [{"value": SPAN}]}]},
        {"text": WORDS, "spans": [SPAN], "tokens": [{"text": x} for x in WORDS.split()]},
        {"tokens": WORDS.split(), "ner_tags": [0, 1, 2, 0, 0, 0, 0]},
        {"text": WORDS.upper(), "tokens": WORDS.split()},
    ],
)
def test_records_of_tools_and_of_tokens_are_redacted(redact, record):
    done = redact(write("in.jsonl", json_lines([record])))
    assert "Doctor [PER] resigned" in done.out
    assert not any(word in done.out.lower() for word in ("mirra", "garson", "start", "ner_tags"))


def test_a_tables_rows_become_records_and_other_prose_is_pointed_out(redact):
    rows = f"id,note,remark\n1,{WORDS},seen by the night shift\n2,Trains were late again.,\n"
    done = redact(write("in.csv", rows.replace("note", "text")))
    assert json.loads(done.out.split("\n")[0]) == {
        "id": "1",
        "text": REDACTED,
        "remark": "seen by the night shift",
    }
    assert done.err.count('less only the entities of the text: "remark";') == 1


@pytest.mark.parametrize(
    "bad",
    [
        {"text": WORDS, "entities": [[7, 10, "PER"], [8, 19, "PER"]]},
        {"text": WORDS, "entities": [SPAN | {"start": 6, "end": 12}]},
        {"text": WORDS, "entities": ["Mirra Garson"]},
        {"text": [WORDS], "entities": []},
    ],
)
def test_no_warning_error_or_answer_to_a_bad_line_quotes_it(redact, bad):
    good = {"text": "Trains from Fenby.", "entities": [[12, 17, "LOC"]]}
    reading, writing = os.pipe()
    os.write(
        writing, json_lines([good, good, bad, good]).encode() + f'{{"text": "{WORDS}\n'.encode()
    )
    os.close(writing)
    done = redact(f"/dev/fd/{reading}", "--format", "jsonl", status=1)
    os.close(reading)

    assert len(done.out.splitlines()) == 5
    assert ":3: " in done.err
    assert not any(word in done.out + done.err for word in ("Mir", "Garson", "Fenby"))


def test_a_file_with_a_bad_record_gives_no_output(ssvm, news_model):
    write("in.jsonl", json_lines([{"text": WORDS}, {"text": WORDS}, {"note": WORDS}]))
    ssvm("classify", "--output-format", "redacted", "in.jsonl", news_model, "out", status=1)
    assert not Path("out").exists()


@pytest.mark.parametrize("option", ["--explain", "--margins", "--least-sure=1", "--reject=0.1"])
def test_options_that_would_show_or_skip_text_are_refused(redact, option):
    assert not redact(write("in", WORDS), "--format", "text", option, status=2).out


def test_a_file_of_columns_is_refused(redact):
    assert "--format text" in redact(DEMO / "sports.conll", status=1).err


def test_nested_entities_go_with_the_outermost_and_a_joint_model_adds_no_class():
    nested = prior_ssvm.train(made_up.stories(36), structure="nested", C=300)
    assert nested.redact("the mayor of Holt spoke to Orla today") == "[PER] spoke to [PER] today"
    joint = prior_ssvm.train(made_up.requests(30), structure="joint", C=300)
    assert joint.redact({"text": "phone Orla please"}) == {"text": "phone [contact] please"}


def spans_within(words):
    edges = st.lists(st.integers(0, len(words)), min_size=2, max_size=2, unique=True).map(sorted)
    return st.lists(edges.filter(lambda x: words[x[0] : x[1]].strip()), max_size=3)


TEXTS = st.text("aé1 .-", min_size=2, max_size=10).filter(str.strip)


@given(st.lists(TEXTS.flatmap(lambda x: st.tuples(st.just(x), *[spans_within(x)] * 2)), max_size=3))
def test_leaks_are_counted_by_letters_and_digits(rows):
    def with_spans(column):
        examples = Examples.of_texts(Tokeniser().split([row[0] for row in rows]), range(len(rows)))
        examples.spans = Spans.of([sorted(Span(*x, "X") for x in row[column]) for row in rows])
        return examples

    leaks = Leaks()
    leaks.add(with_spans(1), TokenSpans.of(with_spans(2)))

    counts = []
    for words, gold, found in rows:
        shown = {i for i, x in enumerate(words) if x.isalnum()}
        shown -= {i for span in found for i in range(*span)}
        counts.append(sum(bool(shown & set(range(*span))) for span in gold))
    assert (leaks.leaking_entities, leaks.leaking_texts) == (sum(counts), sum(map(bool, counts)))


def test_both_commands_report_leaks(ssvm, news_model):
    spans = [[7, 19, "X"]], [[6, 20, "PER"], [13, 28, "PER"], [35, 36, "AGE"]]
    write("gold", json_lines({"text": WORDS, "entities": each} for each in spans))
    options = "--output-format", "jsonl", "--json", "report"
    tagged = ssvm("classify", *options, "gold", news_model, "out").out
    assert "Entities that leak on test set: 50.00% (2 of 4)" in tagged
    assert json.loads(text("report"))["scores"]["leaks"]["leaking_texts"] == 1

    scored = ssvm("eval", "--gold", "gold", "out").out
    assert "Entities that leak: 50.00% (2 of 4)\nTexts with a leak: 50.00% (1 of 2)" in scored
