import json
import pickle
import random
from pathlib import Path

import pytest
import template_oracle as oracle
from hypothesis import given
from hypothesis import strategies as st
from support import DEMO, ROOT, section, sentences, settings, started, text, weights, write

import prior_ssvm
from prior_ssvm._native.names import Digest, Names

WORDS, TAGS = (each[:60] for each in sentences(DEMO / "news.conll"))
SECRET = ["Ask", "Quillonby", "for", "xyzzy,plugh", "or", "ring", "8675309"]
SECRET_TAGS = ["O", "B-PER", "O", "B-ORG", "O", "O", "B-LOC"]
PIECES = ["quillonby", "xyzzy", "plugh", "8675309"]


def leaks(content):
    if isinstance(content, str):
        content = content.encode()
    return [piece for piece in PIECES if piece.encode() in content.lower()]


def columns(words, tags):
    rows = (
        "".join(f"{x}\t{y}\n" for x, y in zip(*pair, strict=True))
        for pair in zip(words, tags, strict=True)
    )
    return "\n".join(rows)


def planted(name="data", copies=6):
    return write(name, columns(WORDS + [SECRET] * copies, TAGS + [SECRET_TAGS] * copies))


def with_word(word, n_texts):
    """That many distinct sentences, each of which has the word twice."""
    words = [[word, "met", word, "in", f"room{i}"] for i in range(n_texts)]
    return WORDS + words, TAGS + [["B-PER", "O", "B-PER", "O", "O"]] * n_texts


def stored_names(path):
    return {name for name, _ in weights(path)}


def test_the_oracle_is_the_papers_siphash():
    assert oracle.siphash(bytes(range(15))) == 0xA129CA6149BE45E5


@given(st.lists(st.text(st.characters(codec="utf-8")), unique=True, min_size=1), st.randoms())
def test_a_table_matches_either_form_of_a_name_and_holds_it_once(names, rng):
    digests = [Digest("head" + oracle.digest(name)) for name in names]
    mixed = [rng.choice(pair) for pair in zip(names, digests, strict=True)]
    ids = list(range(len(names)))
    for stored in (names, digests, mixed):
        table = pickle.loads(pickle.dumps(Names(stored).copy()))
        for asked in (names, digests, mixed):
            assert [table.get(name) for name in asked] == ids
            assert table.ids_of(Names(asked), True).tolist() == ids
        assert list(table) == stored
        assert table.get(max(names, key=len) + "!") == -1

        table.reveal(Names(names))
        assert list(table) == names and table.ids_of(Names(digests)).tolist() == ids


def test_a_name_is_spelt_out_from_its_fifth_distinct_text():
    for n_texts, expected in ((4, "Uw0:" + oracle.digest("Uw0:zorn")), (5, "Uw0:zorn")):
        words, tags = with_word("Zorn", n_texts)
        prior_ssvm.train(words + words[-2:], tags + tags[-2:], C=1000).save("model")
        forms = {"Uw0:zorn", "Uw0:" + oracle.digest("Uw0:zorn")}
        assert forms & stored_names("model") == {expected}


def test_the_sentences_of_one_note_are_one_text():
    note = " ".join(f"Quillonby came on day {day}." for day in range(9))
    spans = [(at, at + 9, "PER") for at in range(0, len(note), 25)]
    prior_ssvm.train([note, "Nobody came."], [spans, []], C=100).save("model")
    assert not leaks(text("model"))
    assert prior_ssvm.load("model").tag("Quillonby came.")["entities"][0]["text"] == "Quillonby"


@pytest.mark.parametrize("options", [[], ["-c", 100], ["-c", 100, "--t", 2, "--e", 1]])
def test_a_tagger_keeps_its_answers_and_not_its_text(ssvm, options):
    data = planted()
    ssvm("learn", *options, "--json", "record", data, "model")
    ssvm("learn", *options, "--keep-words", data, "plain")
    assert not leaks(text("model") + text("record")) and "xyzzy,plugh" in text("plain")
    assert not leaks(pickle.dumps(prior_ssvm.load("model")))
    assert "\\#" not in text("plain") and "digests" not in text("plain")

    # The tokeniser has learnt to keep xyzzy,plugh whole, which it must do by the digest.
    texts = [" ".join(SECRET) + ".", *map(" ".join, WORDS[:5])]
    hidden, plain = (prior_ssvm.load(x).tag(texts, explain=True) for x in ("model", "plain"))
    assert hidden == plain and ":quillonby" in json.dumps(hidden)


def test_the_order_of_lines_says_nothing_of_the_text():
    pairs = list(zip(WORDS, TAGS, strict=True))
    orders = []
    for seed in range(2):
        random.Random(seed).shuffle(pairs)
        model = prior_ssvm.train(*map(list, zip(*pairs, strict=True)), C=100)
        model.save("model")
        orders.append(list(dict.fromkeys(name for name, _ in weights("model"))))
        assert [name for name in model._model.features if name in set(orders[-1])] == orders[-1]

    shared = set(orders[0]) & set(orders[1])
    assert len(shared) > 1000
    assert [x for x in orders[0] if x in shared] == [x for x in orders[1] if x in shared]


def test_a_rare_long_number_is_left_out_as_a_safeguard(ssvm):
    words, tags = with_word("90210", 5)
    data = write(
        "data", columns([*words, SECRET, ["٨٦٧٥٣", "8675"]], [*tags, SECRET_TAGS, ["B-PER"] * 2])
    )
    numbers = ["Uw0:8675309", "Uw-1w0:ring|8675309", "Uw0:٨٦٧٥٣"]
    for options, is_kept in (
        ([], False),
        (["-c", 999], True),
        (["-c", 999, "--safeguards"], False),
    ):
        ssvm("learn", *options, data, "model")
        assert [oracle.digest(name) in text("model") for name in numbers] == [is_kept] * 3
        assert "Uw0:90210" in stored_names("model") and oracle.digest("Uw0:8675") in text("model")


def test_attributes_that_are_all_numbers_are_no_secret(ssvm):
    lines = (f"{'AB'[n % 2]}\t1\t{100000 + n}\n\n" for n in range(40))
    data = write("numbered.crf", "".join(lines))
    ssvm("learn", "--format", "crfsuite", data, "model")
    assert ssvm("classify", data, "model").value("Accuracy on test set:") == 100


def test_digits_in_a_template_line_are_no_secret(ssvm):
    ssvm("learn", "--template", write("template", "U00001:%x[0,0]\n"), planted(), "model")
    assert oracle.digest("U00001:Quillonby") in text("model")


def reviews():
    rows = [f"{' '.join(words)}\t{i % 2}" for i, words in enumerate(WORDS)]
    secrets = [f"{' '.join(SECRET)} {end}\t2" for end in ("now", "now", "soon")]
    return write("reviews.tsv", "\n".join([*rows, *secrets, ""]))


def test_a_classifier_hides_its_ngrams_their_frequencies_and_its_means(ssvm):
    ssvm("learn", reviews(), "model")
    ssvm("learn", "--keep-words", "reviews.tsv", "plain")
    assert not leaks(text("model"))
    for name in ("weights", "means", "ngrams.1.frequencies"):
        assert "w:" + oracle.digest("w:quillonby") in "".join(section("model", name))
    assert oracle.digest("w:8675309") not in text("model")

    texts = [" ".join(SECRET), "Quillonby was there"]
    hidden, plain = (prior_ssvm.load(x).tag(texts, explain=True) for x in ("model", "plain"))
    assert hidden == plain and "w:quillonby" in json.dumps(hidden)


def test_named_features_are_hidden_and_still_explained(ssvm):
    lines = [f"{i % 2}\tcommon\tn={i}\n\n" for i in range(8)]
    data = write("data", "".join([*lines, "1\tw=quillonby\n0\tcommon\n"]))
    ssvm("learn", "-c", 100, "--format", "crfsuite", data, "model")
    assert not leaks(text("model")) and "common" in stored_names("model")
    assert '"w=quillonby"' in ssvm("classify", "--explain", data, "model", "-").out
    found = prior_ssvm.load("model").tag(prior_ssvm.read([[{"w": "quillonby"}]]), explain=True)
    assert "w=quillonby" in json.dumps(found)


def test_a_kernel_model_spells_out_only_its_support_vectors(ssvm):
    ssvm("learn", "-c", 100, "--keep-words", reviews(), "prior")
    target = write("target.tsv", "".join(text("reviews.tsv").splitlines(True)[:12]))
    ssvm("kernel", "-c", 1, "--prior", "prior", target, "model")
    assert not leaks(text("model")) and "\\#" not in "".join(section("model", "vectors.1"))
    assert prior_ssvm.load("model").predict([" ".join(SECRET)]) == ["2"]


@pytest.mark.parametrize("method", ["prior", "pred", "lin-int"])
@pytest.mark.parametrize("prior_options", [[], ["--keep-words"]])
def test_adapting_gives_away_neither_domain(ssvm, method, prior_options):
    ssvm("learn", "-c", 100, *prior_options, planted("source"), "prior")
    target = write("target", columns(*with_word("Zorn", 3)))
    ssvm("adapt", "-c", 10, "--method", method, "--prior", "prior", target, "model")
    assert not leaks(text("model")) and "zorn" not in text("model").lower()
    assert prior_options or "tokeniser-words-digests" in settings("model", "tokeniser")
    assert oracle.digest("Uw0:quillonby") in text("model")


def test_adapting_merges_the_two_forms_and_reveals_only_what_the_target_has_five_times(ssvm):
    def trained(name, n_texts, *options):
        data = write("data", columns(*with_word("Zorn", n_texts)))
        ssvm("learn", "-c", 1000, *options, data, name)
        return {key: x for key, x in weights(name).items() if key[0] in (plain, hidden)}

    plain, hidden = "Uw0:zorn", "Uw0:" + oracle.digest("Uw0:zorn")
    trained("rare", 2)
    trained("common", 5)
    for prior, n_texts, form in (("rare", 4, hidden), ("rare", 5, plain), ("common", 1, plain)):
        found = trained("model", n_texts, "--prior", prior)
        assert {name for name, _ in found} == {form}
    assert {name for name, _ in trained("model", 1, "--keep-words", "--prior", "rare")} == {plain}

    trained("rare-words", 2, "--keep-words")
    twin = trained("twin", 5, "--prior", "rare-words")
    assert trained("model", 5, "--prior", "rare") == pytest.approx(twin)


def test_a_model_that_a_signal_cuts_short_holds_no_text():
    # Two taggings of one sentence, with a huge C, keep the solver busy.
    data = write("data", columns([*WORDS, SECRET, SECRET], [*TAGS, SECRET_TAGS, ["O"] * 7]))
    with started(["ssvm-learn", "-v", 2, "-c", "1e12", "-e", "1e-9", data, "model"]) as process:
        assert any("solving: pass" in line for line in process.stderr)
        process.terminate()
        process.communicate(timeout=60)
    assert "Uw0:" + oracle.digest("Uw0:quillonby") in stored_names("model.partial")
    assert not leaks(text("model.partial"))


def test_a_student_and_its_work_hold_no_text(ssvm, news_model):
    note = " ".join(f"Ask Quillonby for xyzzy on day {day}." for day in range(9))
    pile = write("pile", "\n".join([*map(" ".join, WORDS), " ".join(SECRET), note, ""]))
    ssvm("distill", "--work", "work", "--json", "record", news_model, pile, "student")
    assert oracle.digest("Uw0:quillonby") in text("student")
    for path in ("student", "record", *Path("work").iterdir()):
        assert not leaks(Path(path).read_bytes())


@pytest.mark.parametrize("where", ["[weights]\n", "[statistics]\n"], ids=["first", "last"])
def test_a_line_added_by_name_overrides_its_digest(ssvm, where):
    ssvm("learn", "-c", 100, planted(), "model")
    before = prior_ssvm.load("model")
    stored = "Uw0:" + oracle.digest("Uw0:quillonby")
    old = weights("model")[stored, "B-PER"]

    line = "Uw0:quillonby\tB-PER\t-50\n"
    edit = where + line if where == "[weights]\n" else line + where
    after = prior_ssvm.load(write("edited", text("model").replace(where, edit)))
    change = after.decision_function([["Quillonby"]]) - before.decision_function([["Quillonby"]])
    assert change[0].tolist() == pytest.approx([(x == "B-PER") * (-50 - old) for x in after.labels])

    after.save("again")
    assert weights("again")["Uw0:quillonby", "B-PER"] == -50 and stored not in text("again")
    twice = write("twice", text("model").replace(where, edit.replace(line, 2 * line)))
    assert "given before" in ssvm("inspect", twice, status=1).err


@pytest.mark.parametrize(
    "spelling", ["\\#short", "\\#AAAAAAAAAAB", "\\#AAAAAAAAAA=", "\\#AAAAAAAAAAAx"]
)
def test_a_damaged_digest_is_refused(ssvm, news_model, spelling):
    damaged = text(news_model).replace("[weights]\n", f"[weights]\nUw0:{spelling}\tO\t1\n")
    assert "has an escape other than" in ssvm("inspect", write("model", damaged), status=1).err


def test_inspect_lists_the_named_features_and_counts_the_rest(ssvm, news_model):
    shown = ssvm("inspect", "--top", 1000, "--json", "facts", news_model).out
    names = stored_names(news_model)
    facts = json.loads(text("facts"))["settings"]
    assert facts["features"] == len(names)
    assert facts["known by digest"] == sum("\\#" in name for name in names) > 0
    assert "\\#" not in shown and "Uw0:the" in shown


def test_a_released_models_names_are_hidden_when_it_is_adapted(ssvm):
    frozen = ROOT / "tests/fixtures/models/1/tagger.model"
    ssvm("adapt", "-c", 1e-12, "--prior", frozen, frozen.with_suffix(".test"), "model")
    assert all("\\#" in name or name == "Ub" for name in stored_names("model"))
    ssvm("classify", frozen.with_suffix(".test"), "model", "out")
    assert text("out") == text(frozen.with_suffix(".pred"))
