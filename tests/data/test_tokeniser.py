import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

import prior_ssvm
from prior_ssvm.data.conventions import Conventions
from prior_ssvm.data.tokeniser import Tokeniser
from prior_ssvm.training.conventions import learn_conventions

PIECES = [
    *"aZ9 \t.,'’-@#(\"\\\r\n東ー。ก\u0301\u0e31\u200d\ufe0f\u00a0\u2028\x85\x1b한\u1112\u1161",
    *["👨‍👩‍👧", "👍🏽", "🇰🇷", "🇺", "n't", "http://", "Mr.", "Fenby", "क्षि", "\u0600"],
]
TEXTS = st.lists(st.sampled_from(PIECES) | st.characters(codec="utf-8"), max_size=25).map("".join)
RULES = [
    Conventions(),
    Conventions(apostrophes="apart", joins=frozenset(), prefixes=frozenset({"a-"})),
    Conventions(characters=True),
]


def cut(text, rules=None):
    """With | where a later sentence starts."""
    passages = Tokeniser(rules).split([text])
    words = zip(passages.words(), passages.opens, strict=True)
    return " ".join(f"| {word}" if opens else word for word, opens in words)[2:]


def learned(corpus, fallback=None):
    data = prior_ssvm.read([line.split() for line in corpus])._dataset
    return learn_conventions(data, fallback or Conventions())


@given(st.lists(TEXTS, max_size=4), st.sampled_from(RULES))
def test_tokens_cover_all_but_the_spaces_and_cut_no_grapheme_cluster(texts, rules):
    passages = Tokeniser(rules).split(texts)
    assert passages.texts() == texts
    for i, text in enumerate(texts):
        own = slice(*passages.firsts[i : i + 2])
        spans = passages.spans[own].tolist()
        assert [text[start:end] for start, end in spans] == passages.words()[own]
        edges = [edge for span in spans for edge in span]
        assert edges == sorted(edges) and all(start < end for start, end in spans)
        spaced = regex.sub(r"[\s\p{Cc}\u200b\ufeff]", "\n", text)
        assert "".join(passages.words()[own]) == spaced.replace("\n", "")
        assert set(edges) <= {0, *(found.end() for found in regex.finditer(r"\X", spaced))}
        assert not spans or passages.opens[own][0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Mr. O'Neil didn't go (to the U.S.), it’s",
            "Mr. O'Neil did n't go ( to the U.S. ) , it ’s",
        ),
        ("See http://a.b/c_(d)?x=1, or (www.e.f).", "See http://a.b/c_(d)?x=1 , or ( www.e.f ) ."),
        ("@bob's #tag: 3.5% of $1,000...", "@bob 's #tag : 3.5 % of $ 1,000 ..."),
        (
            'He left. "Why?" J. Doe took vitamin A.',
            'He left . | " Why ? " | J. Doe took vitamin A .',
        ),
        ("Panic! at 5 p.m. today", "Panic ! at 5 p.m. today"),
        ("東京へ。明日\n\nok\nthen", "東 京 へ 。 | 明 日 | ok then"),
        ("🇰🇷🇺🇸👍🏽ok", "🇰🇷 🇺🇸 👍🏽 ok"),
        ("it's 50% , C++ .", "it's 50% , C++ ."),
        ("it's 50% , (C++).", "it 's 50 % , ( C + + ) ."),
    ],
)
def test_default_conventions(text, expected):
    assert cut(text) == expected


@pytest.mark.parametrize(
    ("corpus", "text", "expected"),
    [
        (
            ["a well - known anti-gen , anti-body", *["up - to - date"] * 4],
            "Anti-war well-fed",
            "Anti-war well - fed",
        ),
        (["they don't know it's so"], "We won't, he's", "We won't , he's"),
        (["they don 't know O 'Neil"], "We won't O'Hara", "We won 't O 'Hara"),
        (["l' eau d' ici"], "l'ami d'Anne", "l' ami d' Anne"),
        (["it ' s and don ' t"], "he's", "he ' s"),
        (["hi @ ann see # tag"], "@bob @2u #news", "@ bob @ 2u # news"),
        (["up 5% to $3 and/or more"], "7% $9 his/her", "7% $9 his/her"),
        (["see http : / / a"], "http://b", "http : / / b"),
        (["in Fig. 2 of C++ <3"], "Fig. 4, C++ <3 Go.", "Fig. 4 , C++ <3 Go ."),
        (["by J . Doe in the U . S . now"], "K. Roe of U.K. fame", "K . Roe of U . K . fame"),
        (["am 3. Mai"], "Am 3. Juni um 3.", "Am 3. Juni um 3 ."),
        (["서 울 1 0 a"], "부산 25km", "부 산 2 5 k m"),
        (["北京 大学 在 北京"], "北京大学好", "北京 大学 好"),
        (["ok . See you at the game"], "Hi. Go now", "Hi . Go now"),
        (["ok . See you"], "Hi. Go now and stay", "Hi . | Go now and stay"),
    ],
)
def test_conventions_follow_the_corpus(corpus, text, expected):
    assert cut(text, learned(corpus * 12)) == expected


def test_a_target_overrules_its_prior_only_where_it_has_evidence():
    prior = learned(["a well - known Assn. of @ ann"] * 12)
    target = learned(["a far-off hard-won prize"] * 12, prior)
    assert cut("Assn. Of @bob well-fed", target) == "Assn. Of @ bob well-fed"


def test_tokens_and_sentences_have_a_longest_length():
    passages = Tokeniser().split(["a" * 2500, "b " * 2500])
    assert list(map(len, passages.words()[:3])) == [1000, 1000, 500]
    assert passages.opens.nonzero()[0].tolist() == [0, 3, 1003, 2003]


def test_a_model_keeps_its_conventions():
    sentences = [["well", "-", "known", "Fig.", "none", "a\\b"]] * 12
    model = prior_ssvm.train(sentences, [list("ABCABC")] * 12, C=1)
    model.save("model")
    loaded = prior_ssvm.load("model")
    assert loaded._model.schema.conventions == model._model.schema.conventions
    assert [x["text"] for x in loaded.tag("Fig. A-b")["entities"]] == ["Fig.", "A", "-", "b"]
    assert not any("tokeniser" in key for key in loaded.training)


def test_a_conjunct_is_one_character():
    assert Tokeniser(Conventions(characters=True)).split(["क्षत्रिय"]).words() == ["क्ष", "त्रि", "य"]
