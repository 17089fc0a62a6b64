"""Rules: their file, their matches, and how a model decodes around them and passes them on."""

import itertools
import json
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from structures import made_up
from support import DEMO, SAMPLES, json_lines, section, sentences, text, write

import prior_ssvm
from prior_ssvm.data import rule_matcher
from prior_ssvm.data.examples import Examples
from prior_ssvm.data.rules import Rule, read_rules
from prior_ssvm.data.tokeniser import Tokeniser

SAMPLE = SAMPLES / "sample.rules"


def found(model, words, rules):
    answer = model.tag(words, rules=write("rules", rules))
    return [(x["text"], x["label"], x.get("rule", False)) for x in answer["entities"]]


def matched(words, rules):
    examples = Examples.of_texts(Tokeniser().split([words]), [1])
    examples = rule_matcher.RuleMatcher(rules).matched(examples, None, True)
    spans = examples.passages.spans
    rows = zip(*examples.matches, strict=True)
    return [(words[spans[a, 0] : spans[b, 1]], rules[k].type) for a, b, k in rows]


@pytest.fixture(scope="module")
def news(news_model):
    return prior_ssvm.load(news_model)


def test_a_match_is_an_entity_even_of_a_new_type_within_a_token_or_across_sentences(news):
    words = "Police in Fenby questioned xé-4711b. It was No. Nine."
    assert found(news, words, "CODE\t\\d+\nNAME\tNo\\. Nine")[0] == ("Fenby", "LOC", False)
    ruled = [x[:2] for x in found(news, words, "CODE\t\\d+\nNAME\tNo\\. Nine") if x[2]]
    assert ruled == [("4711", "CODE"), ("No. Nine", "NAME")]


def test_the_type_o_forbids_and_beats_an_equal_match(news):
    words = "Floods closed the road between Fenby and Tarnley."
    assert found(news, words, "X\tFenby\nO\tFenby") == [("Tarnley", "LOC", False)]
    assert found(news, words, "O\tFen\nX\tFenby")[0] == ("Fenby", "X", True)


def test_what_a_match_leaves_of_an_entity_stays_one(news):
    assert found(news, "Doctor Mirra Garson resigned after 3 years.", "X\tGarson") == [
        ("Mirra", "PER", False),
        ("Garson", "X", True),
    ]


def test_the_rest_is_the_best_labelling_that_keeps_the_pins(news):
    """The oracle ranks every labelling, and takes the first that agrees with the rule."""
    n_moved = 0
    ranked = [labels for labels, _ in news.nbest([["Fenby", "Ashley", "said"]], 1000)[0]]
    for (place, word), kind in itertools.product(enumerate(["Fenby", "Ashley"]), ["O", "ORG"]):
        ruled = news.with_rules(write("rules", f"{kind}\t{word}"))
        (tags,) = ruled.predict([["Fenby", "Ashley", "said"]])
        best = next(labels for labels in ranked if labels[place].split("-")[-1] == kind)
        assert [tag[2:] for tag in tags] == [tag[2:] for tag in best]
        n_moved += tags[1 - place][2:] != ranked[0][1 - place][2:]
    assert n_moved


@settings(max_examples=60)
@given(st.text("ab é.-\n", max_size=14), st.permutations(["a+", "ab", r"b\W+é", r"[é.]\s*a?"]))
def test_matches_never_overlap_and_lose_no_letter(words, expressions):
    rules = [Rule("X", expression) for expression in expressions]
    examples = Examples.of_texts(Tokeniser().split(["é", words]), [1, 2])
    examples = rule_matcher.RuleMatcher(rules).matched(examples, None, True)
    passages = examples.passages
    own = slice(passages.firsts[1], None)
    assert passages.words()[own] == [words[a:b] for a, b in passages.spans[own]]

    firsts, lasts, _ = examples.matches.take(examples.matches.firsts >= own.start)
    assert (firsts[1:] > lasts[:-1]).all()
    runs = zip(passages.spans[firsts, 0], passages.spans[lasts, 1], strict=True)
    covered = {i for start, end in runs for i in range(start, end) if words[i].isalpha()}
    spans = (match.span() for each in expressions for match in re.finditer(each, words))
    assert covered == {i for span in spans for i in range(*span) if words[i].isalpha()}


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("Write (o'neil+x@mail.fenby.org).", [("o'neil+x@mail.fenby.org", "EMAIL")]),
        ("a@b.es/josé_1@c-d.com, x@ y.z", [("a@b.es", "EMAIL"), ("josé_1@c-d.com", "EMAIL")]),
        (
            "See https://f.org/a?b=1. Or www.f.org",
            [("https://f.org/a?b=1", "URL"), ("www.f.org", "URL")],
        ),
        (
            "Ring +44 20 7946 0958 or (555) 010-4477.",
            [("+44 20 7946 0958", "PHONE"), ("(555) 010-4477", "PHONE")],
        ),
        ("Fax:91 336 87 85, or 555-0142", [("91 336 87 85", "PHONE"), ("555-0142", "PHONE")]),
        ("Paid by 4111-1111-1111-1111.", [("4111-1111-1111-1111", "CARD")]),
        ("On 2020-01-02 10:30 and 1.2.2020 12 h, 1,250,000 cells, 1998-2004, 3.14159265358", []),
    ],
)
def test_the_sample_rules(words, expected):
    assert matched(words, read_rules(SAMPLE)) == expected


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("ID \\d+", "a tab"),
        ("ID\t(\\d+", "bad expression: missing \\)"),
        ("ID\t(?:(?:a{1000}){1000}){1000}", "multiply"),
        ("\\d+\tID", "type must come first"),
        ("B-PER\tMirra", "not a tag"),
        ("ID\t\\d+\ta note", "third field"),
        ('ID\t"\\d{3,6}"', "in quotes"),
        ('"ID"\t"\\d+"', "in quotes"),
    ],
)
def test_a_bad_line_is_named(ssvm, news_model, line, cause):
    write("rules", f"# ours\n\n{line}\n")
    done = ssvm("classify", "--rules", "rules", DEMO / "sports.conll", news_model, status=1)
    assert re.match(f"rules:3: .*{cause}", done.err)


def test_a_header_is_no_rule():
    assert read_rules(write("rules", "Type\tPattern\nPER\tMirra\n")) == (Rule("PER", "Mirra"),)


def test_a_file_as_windows_saves_it_gives_the_same_rules():
    write("rules", "\ufeffper \t\tMirra \r\no\tFenby\t\r\n".encode("utf-16-le"))
    assert read_rules("rules") == (Rule("per", "Mirra"), Rule("O", "Fenby"))


def test_a_rule_that_runs_away_is_stopped_and_named(ssvm, news_model, monkeypatch):
    monkeypatch.setattr(rule_matcher, "_SECONDS", 0.05)
    write("rules", "A\tb\nID\t(a|aa)+$")
    write("in", f"fine\n{'a' * 60}!\n")
    arguments = "--rules", "rules", "--format", "text", "in", news_model, "out"
    assert "in:2: the rule for ID at rules:2 ran away" in ssvm("classify", *arguments, status=1).err


def test_every_way_in_gives_the_same_answer_and_scores_it(ssvm, news, news_model):
    words = "Trains from Fenby were delayed on x-17."
    record = {"text": words, "entities": [[12, 17, "LOC"], [36, 38, "CODE"]]}
    write("rules", "CODE\t\\d+")
    expected = news.tag(words, rules="rules")
    ruled = {"start": 36, "end": 38, "label": "CODE", "text": "17", "confidence": 1, "rule": True}
    assert expected["entities"][1] == ruled

    ssvm("inspect", "--rules", "rules", "--output", "ruled", news_model)
    ssvm("classify", "--format", "text", write("in", words), "ruled", "out")
    assert json.loads(text("out")) == expected

    write("gold", json_lines([record]))
    assert ssvm("classify", "gold", "ruled", "out").value("F1 on test set:") == 100
    assert sentences("out")[1][0][-3:] == ["O", "B-CODE", "O"]
    assert prior_ssvm.load("ruled").score("gold") == 1


def test_given_tokens_stay_whole_and_get_tags_in_the_models_scheme(ssvm):
    rows = [
        (["Mirra", "Garson", "left"], ["B-PER", "E-PER", "O"]),
        (["Bo", "left"], ["S-PER", "O"]),
    ]
    model = prior_ssvm.train(*zip(*rows, strict=True), C=100)
    model.with_rules(write("rules", "ID\t\\d+ \\d+\nper\tGarson\nO\tB")).save("model")

    ssvm("classify", write("in", "Mirra\nGarson\nleft\n\nBo\nleft\n#1\n2\n"), "model", "out")
    assert sentences("out")[1] == [["S-PER", "S-PER", "O"], ["S-PER", "O", "B-ID", "E-ID"]]


def test_a_users_pin_outranks_a_rule(news):
    ruled = news.with_rules(write("rules", "X\tFenby"))
    assert ruled.predict([["Fenby"], ["Fenby"]], pins=[["O"], [None]]) == [["O"], ["B-X"]]


def test_models_store_rules_and_pass_them_on(ssvm):
    write("first", "PER\t\\bBo\\b\nLOC\tAsh")
    write("second", "ID\t\\d+\nLOC\tAsh")
    ssvm("learn", "-c", 100, "--rules", "first", DEMO / "sports.conll", "old")
    options = "-c", 100, "--label-map", "PER=person", "--rules", "second"
    ssvm("adapt", "--prior", "old", *options, write("few", "Mirra\tB-person\nleft\tO\n"), "new")
    expected = ["person\t\\\\bBo\\\\b", "LOC\tAsh", "ID\t\\\\d+"]
    assert section("new", "rules") == expected

    ssvm("distill", "--rules", write("third", "O\tx"), "new", DEMO / "sports-test.conll", "student")
    assert section("student", "rules") == [*expected, "O\tx"]
    ssvm("inspect", "--drop", "LOC", "--label-map", "ID=N", "--output", "edited", "new")
    assert section("edited", "rules") == [expected[0], "N\t\\\\d+"]


def test_rules_work_in_joint_and_nested_models():
    joint = prior_ssvm.train(made_up.requests(30), structure="joint", C=300)
    assert found(joint, "ring Orla at 5 today", "time\t\\d\nO\ttoday") == [
        ("Orla", "contact", False),
        ("5", "time", True),
    ]

    nested = prior_ssvm.train(made_up.stories(36), structure="nested", C=300)
    assert found(nested, "the mayor of Holt spoke to Orla today", "TOWN\tHolt\nO\tOrla") == [
        ("the mayor of Holt", "PER", False),
        ("Holt", "TOWN", True),
    ]


def test_a_model_that_marks_no_entities_refuses_rules(ssvm):
    done = ssvm("learn", "--rules", SAMPLE, DEMO / "tickets.csv", "model", status=2)
    assert "marks entities" in done.err


def test_explanations_name_the_rule_and_the_likely_entities_that_were_not_found(news):
    words = "Floods closed the road between Fenby and Tarnley."
    answer = news.tag(words, explain=True, rules=write("rules", "O\tFenby\nX\troad"))
    assert answer["entities"][0]["explanation"] == {"rule": "road"}
    (miss,) = answer["near_misses"]
    assert (miss["text"], miss["explanation"]) == ("Fenby", {"rule": "Fenby"})

    news = prior_ssvm.train(DEMO / "news.conll", safeguards=False)  # which needs its capitals
    tokens = ["Police", "in", "tarnley", "questioned", "3", "fans", "."]
    miss = news.tag(" ".join(tokens), explain=True)["near_misses"][0]
    ranked = news.nbest([tokens], 200)[0]
    with_it = next(score for labels, score in ranked if labels[2] == f"B-{miss['not_found_as']}")
    weights = [part["weight"] for part in miss["explanation"]["features"]]
    assert miss["text"] == "tarnley"
    assert np.allclose([miss["explanation"]["difference"], sum(weights)], ranked[0][1] - with_it)
