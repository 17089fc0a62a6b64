"""A tagger learns from copies of its text in other letter cases, which nothing else sees."""

import json
from collections import Counter

import numpy as np
import pytest
import support
from generated import as_columns, sentences, using
from support import ROOT, json_lines, section, settings, text, weights, write

import prior_ssvm
from prior_ssvm.adaptation.case_copies import CaseCopies
from prior_ssvm.features.recasing import cased_lines, recasings

PITFALLS = ROOT / "tests/fixtures/pitfalls"
NAMES = PITFALLS / "many-names.conll"
WORDS, TAGS = support.sentences(NAMES)
ODD_TEXT = [
    ["Éva", "saw", "McKay's", "iPod", "in", "ΑΘΗΝΑ", "."],
    ["no", "nº", "A4", "or", "U.S.", "e-Mail", "here"],
    ["12", "!"],
    ["Éva", "left"],
]


def recased(words, recase):
    return [[recase(word) for word in sentence] for sentence in words]


def lower_case_f1(model):
    return 100 * model.score(recased(WORDS, str.lower), TAGS)


def dataset(words, **options):
    return prior_ssvm.read(words, [["O"] * len(x) for x in words], **options)._dataset


def rows(data):
    names = [data.features[i] for i in data.ids.tolist()]
    return [sorted(names[a:b]) for a, b in zip(data.starts, data.starts[1:], strict=False)]


def test_the_copies_are_a_safeguard_that_the_printed_options_repeat(ssvm):
    told = ssvm("learn", NAMES, "model")
    ssvm("learn", *using(told.out), NAMES, "again")
    assert text("again") == text("model")

    ssvm("learn", *(x for x in using(told.out) if x != "--safeguards"), NAMES, "paper")
    ssvm("learn", "--no-safeguards", NAMES, "bare")
    assert weights("paper") == weights("bare") != weights("model")


def test_copies_are_not_counted_as_examples_or_as_texts(ssvm):
    ssvm("learn", NAMES, "model")
    ssvm("learn", "--no-safeguards", NAMES, "bare")
    assert settings("model")["examples"] == settings("bare")["examples"]
    assert settings("model")["c"] == settings("bare")["c"]
    assert section("model", "fingerprints") == section("bare", "fingerprints")

    lines = text(NAMES).lower().split("\n")
    counts = Counter(line.split("\t")[0] for line in lines)
    spelt_out = {name for name, _ in weights("model") if name.startswith(("UW:", "Uw0:"))}
    words = {name.partition(":")[2].lower() for name in spelt_out if "\\#" not in name}
    assert words and min(counts[word] for word in words) >= 5


def test_no_copy_lends_its_answer_to_the_fold_that_scores_its_original(ssvm):
    rng = np.random.default_rng(0)
    words = [["".join(rng.choice(list("abcdefgh"), 8)).title()] for _ in range(300)]
    tags = [[tag] for tag in rng.choice(["X", "Y"], 300)]
    data = as_columns("data", words, tags)
    ssvm("learn", "--safeguards", "-c", "1000,100000", "--json", "run", data, "model")
    assert "case-copies" in settings("model")
    assert max(trial["score"] for trial in json.loads(text("run"))["scores"]["trials"]) < 62


@pytest.mark.parametrize(("which", "recase"), [(0, str.lower), (1, str.upper)])
def test_a_copy_has_the_features_of_the_recased_text(which, recase):
    words = [sentence for sentence in ODD_TEXT if "nº" not in sentence]
    data = dataset(words)
    copies = recasings(data)[which].of_changed(data, np.zeros(len(data.features), bool))
    assert rows(copies) == rows(dataset(recased([words[0], words[2]], recase)))


def test_a_letter_with_no_capital_does_not_decide_for_the_others():
    data = dataset(ODD_TEXT)
    capitals = recasings(data)[1]
    assert data.features[capitals.ids[data.features.get("Us0:a")]] == "Us0:A"


def test_only_lines_that_see_the_case_of_the_words_alone_are_recased():
    lines = "Ub", "U1:%x[0,0]", "U2:%x[0,0,prefix2,lower]", "U3:%x[0,0]/%x[0,1]", "U4:%x[1,0,shape]"
    assert cased_lines((*lines, "B")) == ("U1:%x[0,0]", "U4:%x[1,0,shape]")


def with_copies(data, is_new):
    lower, capitals = recasings(data)
    flags = np.full(len(data.features), is_new)
    copies = CaseCopies(lower=lower, capitals=capitals, is_new=flags, share=0.5, weight=0.1)
    return copies.added_to(data)


@pytest.mark.parametrize("is_new", [True, False])
def test_a_copy_lacks_the_rare_features_unless_a_prior_has_them(is_new):
    data = dataset([["Ada", "left"], ["Bo", "left"], ["Cy", "left"]])
    copied = {name for row in rows(with_copies(data, is_new))[data.n_tokens :] for name in row}
    assert "Uw0:left" in copied and ("Uw0:ada" in copied) != is_new


def test_the_examples_keep_their_own_share_of_c():
    data = dataset(sentences(90, 0, 0)[0])
    both = with_copies(data, True)
    shares = both.costs / len(both)
    assert rows(both)[: data.n_tokens] == rows(data)
    assert shares[:90] == pytest.approx(1 / 90)
    assert shares[90:].sum() == pytest.approx(0.1, abs=0.005)


def test_a_script_without_case_gets_no_copies(ssvm):
    words, tags = sentences(60, 0, 0)
    hangul = {ord("a") + k: 0xAC00 + 28 * k for k in range(26)}
    words = [["KBS", *(word.lower().translate(hangul) for word in x[1:])] for x in words]
    ssvm("learn", as_columns("data", words, tags), "model")
    ssvm("learn", "--no-safeguards", "data", "bare")
    assert weights("model") == weights("bare")


def test_a_gazetteers_match_of_the_case_is_not_in_a_copy(ssvm):
    words, tags = sentences(200, 0, 0)
    names = sorted({word for sentence in words for word in sentence if word.istitle()})
    write("names.txt", "\n".join(names))
    ssvm("learn", "--gazetteer", "names.txt", as_columns("data", words, tags), "model")
    ssvm("learn", "--gazetteer", "names.txt", "--no-safeguards", "data", "bare")

    def lean(model):
        found = weights(model)
        return found["Gonly:names", "O"] / found["Gonly=:names", "O"]

    assert lean("bare") == pytest.approx(1) and lean("model") > 1.2


def test_adapted_models_and_students_learn_from_copies():
    prior = prior_ssvm.train(WORDS[:60], TAGS[:60], C=100)
    assert lower_case_f1(prior) < 10
    assert (
        lower_case_f1(prior_ssvm.adapt(prior, WORDS[60:], TAGS[60:], C=100, safeguards=True)) > 30
    )
    assert lower_case_f1(prior_ssvm.distill(prior, WORDS)) > 40


def test_corrections_leave_what_a_prior_knows_of_case(ssvm):
    ssvm("learn", "-c", 100, NAMES, "prior")
    ssvm("adapt", "--prior", "prior", as_columns("few", *sentences(5, 0, 0)), "model")
    assert "case-copies" not in settings("model")


def test_a_baseline_that_trains_on_both_domains_copies_both():
    source = WORDS[12:], TAGS[12:]
    model = prior_ssvm.adapt(None, WORDS[:12], TAGS[:12], method="all", source=source)
    assert lower_case_f1(model) > 20


@pytest.mark.parametrize("structure", ["joint", "nested"])
def test_joint_and_nested_models_learn_from_copies(structure):
    def records(recase):
        for words, tags in zip(WORDS, TAGS, strict=True):
            starts = np.cumsum([0, *(len(word) + 1 for word in words)]).tolist()
            marked = [t for t, tag in enumerate(tags) if tag != "O"]
            spans = [[starts[t], starts[t + 1] - 1, tags[t][2:]] for t in marked]
            record = {"text": recase(" ".join(words)), "entities": spans}
            if structure == "joint":
                record["intent"] = "long" if len(words) > 7 else "short"
            yield record

    data = write("data.jsonl", json_lines(records(str)))
    test = write("test.jsonl", json_lines(records(str.lower)))
    guarded, bare = (
        prior_ssvm.train(data, structure=structure, safeguards=is_on, calibrate=False).score(test)
        for is_on in (True, False)
    )
    assert guarded > bare + 0.2
