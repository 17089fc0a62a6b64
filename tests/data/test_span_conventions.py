"""A tokeniser that is learnt from raw text with spans."""

import json
import re

import pytest
from support import DEMO, json_lines, settings, text, write

import prior_ssvm
from prior_ssvm.data.conventions import Conventions
from prior_ssvm.data.examples import Span
from prior_ssvm.data.span_conventions import learn_from_spans
from prior_ssvm.data.tokeniser import Tokeniser


def record(marked):
    """Spans are marked by braces."""
    plain, spans = "", []
    for i, part in enumerate(re.split("[{}]", marked)):
        if i % 2:
            spans.append(Span(len(plain), len(plain) + len(part), "X"))
        plain += part
    return {"text": plain, "entities": spans}


def learnt(marked, fallback=None):
    records = list(map(record, marked))
    texts, spans = ([each[key] for each in records] for key in ("text", "entities"))
    return learn_from_spans(texts, spans, fallback or Conventions())[0]


def cut(words, conventions):
    passages = Tokeniser(conventions).split([words])
    pairs = zip(passages.words(), passages.opens, strict=True)
    return " ".join(f"| {word}" if opens else word for word, opens in pairs)[2:]


def test_a_word_with_its_stop_in_spans_or_before_them_is_an_abbreviation():
    conventions = learnt(["Dra. {Mora} lives at {Av. Roma}. She left {Spain}. {Ana} did not."] * 3)
    assert conventions.words - Conventions().words == {"Av.", "Dra."}
    assert cut("Dra. Paz, Av. Sol. It is in Spain.", conventions) == (
        "Dra. Paz , Av. Sol . | It is in Spain ."
    )


def test_one_slip_teaches_nothing():
    assert learnt(["See {Fenby. Then} ref-{12} now.", "It is {Ana}."]) == Conventions()


@pytest.mark.parametrize(
    ("marked", "given", "expected"),
    [
        ("Her number is nhc-{1234}, it says.", "nhc-77 well-known", "nhc - 77 well-known"),
        ("Sex: {M}. Age: 4.", "Sex: F. Age", "Sex : F . | Age"),
        ("Ask Dr.{Ana}, at a.b", "Dr.Bo, x.org", "Dr. Bo , x.org"),
        ("Hello, @{ana}!", "hi @bo", "hi @ bo"),
        ("Il va à l'{Hôtel}.", "d'Orsay", "d' Orsay"),
        ("Shares of {Fenby Inc}. fell.", "Tarn Inc. rose", "Tarn Inc . rose"),
        ("{서울}에서 {미라}가 왔다.", "부산에", "부 산 에"),
    ],
)
def test_a_rule_that_keeps_spans_from_ending_between_tokens_is_given_up(marked, given, expected):
    assert cut(given, Conventions()) != expected
    assert cut(given, learnt([marked] * 12)) == expected


def test_line_breaks_end_sentences_in_forms_but_not_in_wrapped_prose():
    forms = learnt(["Name: {Ana Mora Paz}\nTown: {San Juan}\nAge: 4"] * 9)
    assert cut("Name: Bo\nAge: 5", forms) == "Name : Bo | Age : 5"

    prose = learnt(["We met {Ana\nMora} in {San Juan} and\nthen left."] * 9, forms)
    assert cut("Bo\nPaz\n\nAge", prose) == "Bo Paz | Age"
    assert learnt(["We met {Ana Mora}."] * 9, forms).lines


def test_lines_stay_whole_where_rare_abbreviations_would_break_spans():
    conventions = learnt([f"She lives at {{{x}. Roma}}. It is far." for x in ("Pza", "Ctra", "Cl")])
    assert cut("At Gral. Paz. Yes", conventions) == "At Gral . Paz . Yes"
    assert cut("It is far. " * 5, conventions).count("|") == 4


def test_a_model_cuts_its_training_texts_as_they_were_learnt_and_passes_that_on(ssvm):
    trained = ssvm("learn", "-c", 1000, DEMO / "notes.jsonl", "model")
    tokeniser = settings("model", "tokeniser")
    assert {"Rd.", "Ave."} <= set(tokeniser["tokeniser-words"].split())
    assert tokeniser["tokeniser-lines"] == "yes"

    ssvm("classify", "--label-column", "none", DEMO / "notes.jsonl", "model", "columns")
    sentences = text("columns").strip().split("\n\n")
    n_tokens = sum(len(sentence.split("\n")) for sentence in sentences)
    assert f"{len(sentences):,} sequences, {n_tokens:,} tokens" in trained.err

    ssvm("adapt", "-c", 10, "--prior", "model", DEMO / "notes-test.jsonl", "adapted")
    ssvm("distill", "model", DEMO / "notes-test.jsonl", "student")
    assert settings("adapted", "tokeniser") == settings("student", "tokeniser") == tokeniser


def test_an_abbreviation_from_few_texts_is_stored_as_its_digest(ssvm):
    marked = [f"{{Zq. Roma}} is {i} miles away." for i in range(4)] + ["It is {Ana}."] * 4
    ssvm("learn", "-c", 100, write("train.jsonl", json_lines(map(record, marked))), "model")
    assert "Zq" not in text("model")

    ssvm("classify", "--format", "text", write("new", "Zq. Roma is near.\n"), "model", "out")
    assert [entity["text"] for entity in json.loads(text("out"))["entities"]] == ["Zq. Roma"]


def test_columns_in_a_models_own_tokens_are_scored_against_the_gold_spans(ssvm):
    records = [record(f"Café nhc-{{{i}}}, it says.") for i in range(20)]
    ssvm("learn", "-c", 100, write("train", json_lines(records)), "model")
    write("test", json_lines([*records[:3], record("Café {nhc}-7, it says.")]))
    assert ssvm("classify", "test", "model", "out").value("Entity F1 on test set:") == 75
    scored = ssvm("eval", "--gold", "test", "out")
    assert (scored.value("Entity F1:"), scored.err) == (75, "")


def test_data_is_scored_in_the_tokens_of_the_model():
    records = [record(f"Her number is nhc-{{{i}}}, it says.") for i in range(20)]
    data = prior_ssvm.read(records)
    assert prior_ssvm.train(data, C=100).score(data) == 1
