"""A file for each kind of fault in real corpora, with the outcome that cases.tsv gives."""

import csv
import os

import pytest
from support import ROOT, section, settings, text, weights, write

LAYOUTS, EDGES = ROOT / "tests/fixtures/layouts", ROOT / "tests/fixtures/reading-edges"
CLEAN = LAYOUTS / "clean.conll"
with open(LAYOUTS / "cases.tsv", encoding="utf-8") as file:
    CASES = list(csv.DictReader(file, delimiter="\t"))
# What the warning or the refusal must say. A file that may be refused is read unless it is here.
MESSAGES = {
    "two-label-columns.conll": "--label-column 2 or --label-column 3",
    "word-before-label.crfsuite": "field 2 holds the tags",
    "label-leak.conll": "gives the label away is left out: column ",
    "io-tags.conll": "--scheme io",
    "outside-spelling.conll": "outside label '0' as 'O'",
    "all-outside.conll": "no entity is marked",
    "mistyped-label.conll": ":44: a rare label may be a slip: '0' for 'O'",
    "no-sentence-breaks.conll": "--split-sentences",
    "language-prefix.conll": "every word starts with 'zz:'",
    "webanno.tsv": "WebAnno TSV, which is not read; export it",
    "title-hint.dat": ":1: index '4' occurs twice",
}


def cases(*kinds):
    chosen = [case for case in CASES if case["expect"].partition(":")[0] in kinds]
    rows = [(LAYOUTS / case["file"], LAYOUTS / case["twin"]) for case in chosen]
    return pytest.mark.parametrize(("path", "twin"), rows, ids=[row[0].name for row in rows])


@pytest.fixture
def learn(ssvm):
    return lambda *words, **more: ssvm("learn", "-v", 0, "-c", 100, *words, "model", **more)


@pytest.fixture
def learnt(learn):
    def run(*words):
        learn(*words)
        return weights("model")

    return run


@cases("same", "same-or-error", "error")
def test_a_layout_gives_its_twins_model_or_a_refusal(ssvm, learn, learnt, path, twin):
    if path.name in MESSAGES:
        message = learn(path, status=1).err
        assert MESSAGES[path.name] in message and "--skip-lines" not in message
        assert os.listdir() == []
        return
    expected = learnt(twin)
    ssvm("classify", path, "model", "by-twin")
    assert learnt(path) == pytest.approx(expected, abs=1e-9)
    accuracy = ssvm("classify", path, "model", "out").value("Accuracy on test set:")
    assert text("out") == text("by-twin")
    assert ssvm("classify", twin, "model").value("Accuracy on test set:") == accuracy
    assert ssvm("eval", "--gold", path, "out").value("Accuracy:") == accuracy
    if path.suffix != ".crfsuite" and twin.suffix != ".dat":
        # Spans also give the entities that leak, after the rest.
        assert ssvm("eval", "--gold", path, "out").out.startswith(ssvm("eval", "out").out)


@cases("warn")
def test_poor_data_trains_with_a_warning(learn, path, twin):
    assert MESSAGES[path.name] in learn(path).err
    assert not learn(twin).err


@cases("adapt-warn")
def test_a_poor_target_gets_a_warning(ssvm, learn, path, twin):
    learn(twin)
    assert (
        MESSAGES[path.name] in ssvm("adapt", "-v", 0, "-c", 1, "--prior", "model", path, "new").err
    )
    assert section("new", "labels") == section("model", "labels")


@cases("entities")
def test_tags_keep_their_spelling_and_mark_entities(ssvm, learn, path, twin):
    options = ["--scheme", "io"] if path.name in MESSAGES else []
    assert MESSAGES.get(path.name, "") in learn(path).err
    assert not learn(*options, path).err
    assert set(section("model", "labels")) == set(text(path).split()[1::2])
    for test in (path, twin):
        assert "25 correct, 25 predicted, 25 gold" in ssvm("classify", test, "model", "out").out
        assert ssvm("eval", *options, "out").value("Entity F1:") == 100
    ssvm("adapt", "-c", 1, "--prior", "model", twin, "new")
    assert section("new", "labels") == section("model", "labels")
    learn(twin)
    ssvm("adapt", "-c", 1, "--prior", "model", path, "new")
    assert section("new", "labels") == section("model", "labels")


@cases("eval")
def test_eval_scores_the_column_that_was_predicted(ssvm, learn, learnt, path, twin):
    expected = learnt(twin)
    assert learnt("--label-column", 2, path) == expected
    for column in (2, 3):
        learn("-c", 10, "--label-column", column, "--ignore-columns", 5 - column, path)
        score = ssvm("classify", path, "model", f"out{column}").value("Entity F1 on test set:")
        assert ssvm("eval", "--label-column", column, f"out{column}").value("Entity F1:") == score
    assert "--label-column" in ssvm("eval", "out2", status=1).err


@cases("misc")
def test_a_key_of_misc_is_learnt_filled_in_and_scored(ssvm, learn, learnt, path, twin):
    assert "--label-column misc:name" in learn(path).err
    expected = learnt(twin)
    sparse = text(path).replace("|name=O", "").replace("name=O", "_")
    assert learnt("--label-column", "misc:name", write("sparse", sparse)) == expected
    assert learnt("--label-column", "misc:name", path) == expected
    ssvm("classify", "sparse", "model", "out")
    assert text("out") == text(path)
    write("out", text(path).replace("name=B-LOC", "name=O"))
    assert ssvm("eval", "--gold", path, "out").value("Accuracy:") == round(13400 / 144, 2)
    assert "keys are: SpaceAfter, name" in learn("--label-column", "misc:ner", path, status=1).err


def test_the_options_that_warnings_name_give_the_clean_model(learnt):
    expected = learnt(CLEAN)
    assert learnt("--split-sentences", LAYOUTS / "no-sentence-breaks.conll") == expected
    assert learnt("--ignore-columns", 2, LAYOUTS / "label-leak.conll") == expected
    by_name = "--word-column", "word", "--label-column", "Tag", "--sentence-column", "sentence #"
    assert learnt(*by_name, LAYOUTS / "spreadsheet.csv") == expected
    learnt("--ignore-columns", "none", LAYOUTS / "index-column.conll")
    assert settings("model", "model")["columns"] == "2"


def test_a_plain_layout_adds_no_setting_to_the_model(learn):
    for name in ("label-first.conll", "quoted-fields.tsv", "header-then-comment.conll"):
        learn(LAYOUTS / name)
        assert not {"column-roles", "column-names"} & set(settings("model", "model"))


def test_inspect_shows_roles_a_sentence_and_warnings(ssvm):
    shown = ssvm("inspect", LAYOUTS / "label-not-last.conll").out
    assert "1 word, 2 label, 3 filler, 4 ignored" in shown and "Marrowgate  B-LOC\n" in shown
    for name in ("label-leak", "all-outside", "mistyped-label", "no-sentence-breaks"):
        assert MESSAGES[f"{name}.conll"] in ssvm("inspect", LAYOUTS / f"{name}.conll").err


def test_conllu_is_scored_in_the_field_that_was_predicted(ssvm, learn):
    learn("--label-column", "xpos", EDGES / "xpos-train.conllu")
    gold = EDGES / "xpos-test.conllu"
    accuracy = ssvm("classify", gold, "model", "out").value("Accuracy on test set:")
    assert ssvm("eval", "--gold", gold, "out").value("Accuracy:") == accuracy < 100
    gap = EDGES / "xpos-gap.conllu"
    assert ssvm("classify", gap, "model", "out").value("Accuracy on test set:") == 100
    assert text("out") == text(EDGES / "xpos-train.conllu")


@pytest.mark.parametrize(
    "change",
    [
        lambda out: out,
        lambda out: "@score\t1.000000\t2.000000\n@probability\t0.367879\n" + out,
        lambda out: out.replace("\n", ":0.912345\n", 4),
        lambda out: "O:0.900000\nO:0.800000\nO:1.000000\nB-PER:0.500000\n\n",
    ],
    ids=["-r", "-r -p", "-r -i", "-i"],
)
def test_crfsuites_own_predictions_are_scored(ssvm, change):
    out = write("out", change(text(EDGES / "tag-r.out")))
    scores = ssvm("eval", "--gold", EDGES / "gold.crfsuite", out)
    assert (scores.value("Accuracy:"), scores.value("Entity F1:")) == (50, 0)


@pytest.mark.parametrize(
    ("name", "options", "f1"),
    [
        ("bmewo", [], 66.67),
        ("bmewo", ["--strict"], 66.67),
        ("underscore", ["--scheme", "iob2"], 50),
        ("suffix", ["--scheme", "iob2"], 50),
        ("bare-bmes", [], 57.14),
    ],
)
def test_entities_are_scored_in_any_scheme(ssvm, name, options, f1):
    assert ssvm("eval", *options, EDGES / f"{name}.out").value("Entity F1:") == f1


@pytest.mark.parametrize(
    ("name", "scheme", "count"), [("ioe2", "ioe2", 4), ("bare-inside", "iob2", 5)]
)
def test_constraints_allow_a_schemes_own_tags(ssvm, learn, name, scheme, count):
    path = EDGES / f"{name}.conll"
    learn(path)
    assert settings("model", "model")["scheme"] == scheme
    found = ssvm("classify", "--constrain", path, "model", "out").out
    assert f"{count} correct, {count} predicted, {count} gold" in found
    assert ssvm("eval", "--strict", "out").value("Entity F1:") == 100
    learn(EDGES / "iob2.conll")
    assert "matched to the model" in ssvm("adapt", "-c", 10, "--prior", "model", path, "new").err
    assert {label[:2] for label in section("new", "labels")} == {"B-", "I-", "O"}


def test_conllu_plus_is_read_by_its_declared_columns(ssvm, learn):
    learn(EDGES / "plus10.conllup")
    assert section("model", "labels") == ["PROPN", "VERB"]
    path = EDGES / "plus11.conllup"
    learn("--label-column", "DEMO:NE", "--keep-words", path)
    assert {name for name, _ in weights("model") if name.startswith("UW:")} == {
        f"UW:{word}" for word in ("Mira", "va", "a", "el", "Fenby")
    }
    ssvm("classify", write("test", text(path).replace("\tB-", "\tI-")), "model", "out")
    assert text("out") == text(path)
    learn("--label-column", "DEMO:NE", write("data", text(path).replace("\tO\n", "\t_\n")))
    assert section("model", "labels") == ["B-LOC", "B-PER", "_"]


def test_crfsuites_numbered_attributes_and_declarations(learn, learnt):
    learn(EDGES / "numbered.crfsuite")
    assert settings("model")["examples"] == "2"
    assert "blank lines are ignored" in learn(write("data", "1 1:1\n2 2:1\n\n1 1:1\n")).err
    refusal = learn(EDGES / "declaration.crfsuite", status=1).err
    assert ":1: '@wieght:2' is an unrecognised declaration" in refusal and "skip" not in refusal
    inline = text(EDGES / "weight-inline.crfsuite")
    weighted = learnt("-c", 0.01, "--format", "crfsuite", write("data", inline))
    assert weighted == learnt("-c", 0.01, write("data", inline.replace("2\t", "2\n")))
    assert weighted != learnt("-c", 0.01, write("data", inline.partition("\t")[2]))
    assert learnt(write("data", "A\tw=a:\tp=b\tq=c\n@\tw=b\tp=c\n")) == learnt(
        write("data", "A\tw=a:1\tp=b\tq=c\n@\tw=b\tp=c\n")
    )
