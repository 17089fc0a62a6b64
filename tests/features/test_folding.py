"""Curly quotes, full-width letters and skin tones match their plain forms in new models only."""

import json

import pytest
import template_oracle as oracle
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, sentences, settings, text, weights, write

import prior_ssvm
from prior_ssvm._native.folding import folded
from prior_ssvm.data.tokeniser import Tokeniser

PITFALLS = ROOT / "tests/fixtures/pitfalls"
WIDE = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
WIDE_LETTERS = {code: wide for code, wide in WIDE.items() if chr(code).isalnum()}
CURLY = PITFALLS / "curly.conll"
LINE = "Mr. Corin Kesson's club didn't pay 3.5 million to U.S. firms in Selton. Then he left"


def older_tagger():
    """Write a model that does not fold, and has weights for curly forms."""
    prior_ssvm.train(PITFALLS / "curly-clean.conll", C=1e-9).save("blank")
    write("blank", text("blank").replace("normalisation\tfolded", "normalisation\tnfc"))
    prior_ssvm.adapt("blank", CURLY, C=1000, prior_scale=0, keep_words=True).save("older")
    return "older"


@given(st.text(st.sampled_from([*oracle.VARIANTS, *"a'\0é語👍\ud800"]) | st.characters()))
def test_folding_matches_a_plain_oracle(given_text):
    assert folded(given_text) == oracle.folded(given_text)


def test_an_emoji_is_the_same_with_a_tone_as_with_its_selector():
    assert folded("✌🏽") == folded("✌\ufe0f") == "✌"
    assert folded("🏽") == "🏽"


def test_wide_text_gets_the_plain_texts_entities_at_its_own_offsets(ssvm, news_model):
    lines = [LINE, LINE.translate(WIDE_LETTERS), LINE.translate(WIDE), LINE.replace("'", "’")]
    write("raw", "".join(f"{line}\n" for line in lines))
    out = ssvm("classify", "--format", "text", "raw", news_model, "-").out
    plain, *others = found = [json.loads(line) for line in out.splitlines()]
    assert found == prior_ssvm.load(news_model).tag(lines) and len(plain["entities"]) > 1

    for line, other in zip(lines[1:], others, strict=True):
        expected = [x | {"text": line[x["start"] : x["end"]]} for x in plain["entities"]]
        assert other["text"] == line and other["entities"] == expected


def test_wide_stops_still_end_chinese_sentences():
    line = "他买了ＩＢＭ！我不信？好，走吧。"
    plain, folding = (Tokeniser(None, folds).split([line]) for folds in (False, True))
    assert folding.words() == plain.words() and "ＩＢＭ" in folding.words()
    assert folding.opens.tolist() == plain.opens.tolist() and folding.opens.sum() == 3


def test_a_model_of_curly_text_is_that_of_the_plain_text(ssvm):
    ssvm("learn", "-c", 100, "--keep-words", CURLY, "curly")
    ssvm("learn", "-c", 100, "--keep-words", PITFALLS / "curly-clean.conll", "plain")
    assert weights("curly") == weights("plain")
    assert settings("curly", "model")["normalisation"] == "folded"


def test_a_gazetteers_phrases_and_the_text_are_folded_alike():
    words = [["ask", name, "now"] for name in ("O'Hara", "L’Isle", "Smith", "Jones")]
    tags = [["O", tag, "O"] for tag in ("X", "X", "O", "O")]
    write("list.txt", "O’Hara\nL'Isle\nD’Arcy\nN'Dour\n")
    write("template", "Ub\n")
    model = prior_ssvm.train(words, tags, C=100, gazetteer="list.txt", template="template")
    asked = [["ask", name, "now"] for name in ("D'Arcy", "N’Dour", "D'Other")]
    assert [found[1] for found in model.predict(asked)] == ["X", "X", "O"]


def test_an_older_model_and_its_descendants_keep_their_own_features(ssvm):
    older = older_tagger()
    assert ssvm("classify", CURLY, older).value("Accuracy on test set:") == 100

    ssvm("adapt", "-c", 1e-6, "--keep-words", "--prior", older, CURLY, "adapted")
    assert settings("adapted", "model")["normalisation"] == "nfc"
    assert ("UW:’ll", "MODAL") in weights("adapted")
    assert not any("'" in name for name, _ in weights("adapted"))


def test_one_older_prior_decides_for_all_but_an_older_teacher_does_not():
    older = older_tagger()
    newer = prior_ssvm.train(CURLY, C=100)
    prior_ssvm.adapt([newer, older], CURLY, C=1).save("adapted")
    assert settings("adapted", "model")["normalisation"] == "nfc"

    prior_ssvm.distill(older, sentences(CURLY)[0]).save("student")
    assert prior_ssvm.load("student").score(PITFALLS / "curly-clean.conll") == 1


def test_data_that_was_read_for_no_model_suits_an_older_tagger():
    older = prior_ssvm.load(older_tagger())
    words, tags = sentences(CURLY)
    prior_ssvm.adapt(older, prior_ssvm.read(words, tags), C=1, keep_words=True).save("of_data")
    prior_ssvm.adapt(older, words, tags, C=1, keep_words=True).save("direct")
    assert weights("of_data") == pytest.approx(weights("direct"))


def test_an_older_classifier_still_tells_wide_letters_from_plain_ones():
    prior_ssvm.train(PITFALLS / "messages.csv").save("model")
    write("older", text("model").replace("normalisation\tfolded", "normalisation\tnfc"))
    wide = PITFALLS / "wide-letters.csv"
    older = prior_ssvm.load("older")
    assert older.score(wide) == older.score(prior_ssvm.read(wide)) < 0.6

    texts = [line.translate(WIDE_LETTERS) for line in ("the van never came", "my password fails")]
    plain = list(map(folded, texts))
    assert (older.decision_function(texts) != older.decision_function(plain)).all()
    assert (
        prior_ssvm.load("model").decision_function(texts) == older.decision_function(plain)
    ).all()


def test_a_joint_model_reads_wide_letters():
    model = prior_ssvm.train(ROOT / "data_formats/samples/sample-intents.jsonl", structure="joint")
    line = json.loads(text(ROOT / "data_formats/samples/sample-intents.jsonl").split("\n")[0])[
        "text"
    ]
    plain, wide = model.tag([line, line.translate(WIDE_LETTERS)])
    assert (wide["label"], wide["confidence"]) == (plain["label"], plain["confidence"])
