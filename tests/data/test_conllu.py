"""CoNLL-U with several label fields, with gaps, and as an output."""

import json

import conllu
import pytest
from support import section, text, write

import prior_ssvm

WORDS = {
    "Dogs": ("NOUN", "Number=Plur"),
    "Rain": ("NOUN", "Case=Nom|Number=Sing"),
    "bark": ("VERB", "Number=Plur|Tense=Pres"),
    "falls": ("VERB", "Number=Sing|Tense=Pres"),
    "here": ("ADV", "_"),
    ".": ("PUNCT", "_"),
}
SENTENCES = ["Dogs bark .", "Rain falls here .", "Dogs bark here .", "Rain falls ."]


def treebank(fields=WORDS.get, sentences=SENTENCES):
    def line(n, word):
        upos, feats = fields(word)
        return f"{n}\t{word}\t_\t{upos}\t_\t{feats}\t_\t_\t_\t_\n"

    return "".join(
        "".join(line(*x) for x in enumerate(each.split(), 1)) + "\n" for each in sentences
    )


@pytest.fixture
def learn(ssvm):
    return lambda *words, **more: ssvm("learn", "-c", 100, *words, "model", **more)


def test_several_fields_are_learnt_filled_in_and_scored_together(ssvm, learn):
    learn("--label-column", "upos,feats", write("gold", treebank()))
    assert section("model", "labels") == sorted({" ".join(pair) for pair in WORDS.values()})
    assert not ssvm("classify", write("blank", treebank(lambda _: "__")), "model", "out").out
    assert text("out") == treebank()
    write("out", treebank().replace("Case=Nom|", ""))
    scores = ssvm("eval", "--label-column", "upos,feats", "--gold", "gold", "out")
    assert scores.value("Accuracy:") == round(1200 / 14, 2)
    assert "twice" in learn("--label-column", "upos,4", "gold", status=2).err


def test_keys_of_one_field_stay_in_order_and_are_left_out_where_absent(ssvm, learn):
    learn("--label-column", "feats:Tense,feats:Number", write("gold", treebank()))
    ssvm("classify", write("test", treebank(lambda word: (WORDS[word][0], "_"))), "model", "out")
    assert text("out") == treebank().replace("Case=Nom|", "")


def test_a_token_with_no_label_is_neither_learnt_nor_scored(ssvm, learn):
    gaps = treebank(
        lambda word: WORDS.get(word, "__"), ["ing Dogs bark .", "Rain ing falls here ."]
    )
    assert "gold:1: _ is no label" in learn(write("gold", gaps)).err
    assert section("model", "labels") == ["ADV", "NOUN", "PUNCT", "VERB"]
    found = ssvm("classify", "gold", "model", "out")
    assert (
        "(7 correct, 0 incorrect, 7 total)" in found.out
        and "\t_\t_\t_\t_\t_\t_\t_\t_" not in text("out")
    )
    assert "7 of 7" in ssvm("eval", "--gold", "gold", "out").out
    model = prior_ssvm.train("gold", C=100)
    assert model.score("gold") == 1 and list(map(len, model.predict("gold"))) == [4, 5]
    ssvm("adapt", "-c", 1, "--unknown-label", "_", "--prior", "model", "gold", "new")
    assert section("new", "labels") == section("model", "labels")
    ssvm("classify", "--pin", "gold", "model", "pinned")
    assert text("pinned") == text("out")


def as_conllu(ssvm, model, content):
    ssvm(
        "classify",
        "--format",
        "text",
        "--output-format",
        "conllu",
        write("raw", content),
        model,
        "out",
    )
    sentences = conllu.parse(text("out"))
    for number, sentence in enumerate(sentences, 1):
        spaced = (x["form"] + ("" if "SpaceAfter" in (x["misc"] or ()) else " ") for x in sentence)
        assert sentence.metadata == {"sent_id": str(number), "text": "".join(spaced).strip()}
    assert all(line.count("\t") == 9 for line in text("out").split("\n") if line[:1].isdigit())
    return sentences


def test_raw_text_is_written_in_the_fields_that_were_learnt(ssvm, learn):
    learn("--label-column", "upos,feats", write("gold", treebank()))
    first, second = as_conllu(ssvm, "model", "Dogs  bark.\r\n\r\nRain\tfalls here.\n")
    assert [x.metadata["text"] for x in (first, second)] == ["Dogs bark.", "Rain falls here."]
    assert (first[1]["upos"], first[1]["feats"]) == ("VERB", {"Number": "Plur", "Tense": "Pres"})
    assert ssvm("classify", "out", "model").value("Accuracy on test set:") == 100


def test_entity_tags_are_written_in_misc(ssvm, news_model):
    content = "Mirra Oakson left Fenby, and 👍 said café.\n"
    [sentence] = as_conllu(ssvm, news_model, content)
    ssvm("classify", "--format", "text", "raw", news_model, "json")
    opening = [x["form"] for x in sentence if x["misc"]["NER"].startswith("B-")]
    assert opening == [x["text"].split()[0] for x in json.loads(text("json"))["entities"]] != []
    ssvm("classify", "--label-column", "misc:NER", "out", news_model, "again")
    assert text("again") == text("out")
