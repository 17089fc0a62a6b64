"""With no options, a target decides only what it has evidence about."""

import json
import re

import numpy as np
import pytest
from generated import accuracy, as_columns, documents, sentences, using, word
from support import json_lines, section, text, write

import prior_ssvm
from prior_ssvm.training.unreached import _unreached


@pytest.fixture(scope="module")
def tagger(tmp_path_factory):
    path = tmp_path_factory.mktemp("tagger") / "prior"
    prior_ssvm.train(*sentences(300, 0, 0), C=100).save(path)
    return path


def f1(model, words, tags):
    return 100 * prior_ssvm.load(model).score(words, tags)


def reviews(name, n_good, n_bad, seed):
    """A text's six telling words lean only a little toward its class."""
    rng = np.random.default_rng(seed)
    records = []
    for label in ["good"] * n_good + ["bad"] * n_bad:
        sides = (rng.random(6) < 0.75) == (label == "good")
        numbers = [*(1000 + 40 * sides + rng.integers(0, 40, 6)), *rng.integers(0, 60, 4)]
        records.append({"text": " ".join(word(int(n)) for n in numbers), "label": label})
    return write(f"{name}.jsonl", json_lines(records))


def share_of_good(model, test):
    return np.mean(np.array(prior_ssvm.load(model).predict(test)) == "good")


def test_a_skewed_target_leaves_the_proportions_alone_unless_told_otherwise(ssvm):
    ssvm("learn", "-c", 10_000, reviews("source", 150, 150, 0), "prior")
    test = reviews("test", 300, 300, 2)
    options = "--prior", "prior", reviews("target", 95, 5, 1)
    result = ssvm("adapt", *options, "model")
    assert "--class-weight none" in result.err
    assert accuracy("model", test) > accuracy("prior", test) - 2.5
    assert share_of_good("model", test) == pytest.approx(share_of_good("prior", test), abs=0.06)

    ssvm("adapt", *using(result.out), *options, "again")
    assert text("again") == text("model")
    ssvm("adapt", "--class-weight", "none", *options, "followed")
    assert share_of_good("followed", test) > share_of_good("prior", test) + 0.1
    moved = ssvm("adapt", "--dev", reviews("dev", 190, 10, 3), *options, "moved")
    assert "--class-weight none" in " ".join(using(moved.out))


@pytest.mark.parametrize(("keeping", "most_lost"), [("--counts", 2.5), ("--no-counts", 5)])
def test_a_target_of_one_old_class_leaves_the_other_its_share(ssvm, keeping, most_lost):
    ssvm("learn", "-c", 30_000, keeping, reviews("source", 150, 150, 0), "prior")
    test = reviews("test", 500, 500, 2)
    ssvm("adapt", "--prior", "prior", reviews("target", 100, 0, 1), "model")
    assert accuracy("model", test) > accuracy("prior", test) - most_lost


def new_slots(n, seed):
    """Another kind of sentence, whose one type follows the prior's cues and looks like a name."""
    words, tags = sentences(n, 0, seed)
    for x, y in zip(words, tags, strict=True):
        for place in (2, 5, 8):
            x[place] = word(9000 + (seed + place + len(x[place - 2] + x[0]) + ord(x[0][0])) % 40)
            x[place], y[place] = x[place].title(), "B-NEW"
    return words, tags


@pytest.mark.parametrize("counts", [True, False])
def test_a_tagger_rehearses_the_types_that_the_target_lacks(counts):
    prior = prior_ssvm.train(*sentences(300, 0, 0), C=100, counts=counts)
    words, tags = new_slots(10, 1)
    words = [
        [w if t == "O" else w.upper() for w, t in zip(*pair, strict=True)]
        for pair in zip(words, tags, strict=True)
    ]
    for x in words:
        x[1::3] = [word(50), word(51), word(50)]
    test = sentences(300, 0, 2)
    safe, plain = (prior_ssvm.adapt(prior, words, tags, rehearse=x) for x in (None, False))
    assert safe.training["rehearse"] == "yes" and safe.score(words, tags) == 1
    assert safe.score(*test) >= max(plain.score(*test), prior.score(*test) - 0.025)


def test_types_that_the_target_replaces_are_not_rehearsed(ssvm, tagger):
    def coarse(n, seed):
        words, tags = sentences(n, 0, seed)
        return words, [[re.sub("PER|LOC", "NAME", tag) for tag in each] for each in tags]

    result = ssvm("adapt", "--prior", tagger, as_columns("target", *coarse(30, 1)), "model")
    assert "--rehearse" not in using(result.out) and f1("model", *coarse(200, 2)) > 95
    assert result.value("Kept: ") < 10 and "cost about" in result.err


def with_days(n, seed, n_whole):
    """Each sentence ends in a day, and only the first few have their names marked."""
    words, tags = sentences(n, 0, seed)
    words = [[*x, "on", word(7000 + i % 7)] for i, x in enumerate(words)]
    tags = [[*(y if i < n_whole else ["O"] * len(y)), "O", "B-DAY"] for i, y in enumerate(tags)]
    return words, tags


def test_a_few_stray_marks_do_not_close_a_type(ssvm, tagger):
    result = ssvm("adapt", "--prior", tagger, as_columns("target", *with_days(60, 1, 3)), "model")
    assert "LOC, PER" in result.err and "--complete-types all" in result.err
    assert f1("model", *with_days(200, 2, 200)) > 97 and result.value("Kept: ") > 95
    ssvm("adapt", "--prior", tagger, "--complete-types", "all", "target", "closed")
    assert f1("closed", *with_days(200, 2, 200)) < 70


def test_three_corrections_come_out_right(tagger):
    """One unmarks a confident find, and the others change a type."""
    words, tags = sentences(3, 0, 0)
    for n, x in enumerate(words):
        x[2], x[5] = word(8000 + n).title(), word(8100 + n).title()
    tags[0][2] = "O"
    for y in tags[1:]:
        y[5] = "B-PER" if y[5] == "B-LOC" else "B-LOC"
    model = prior_ssvm.adapt(tagger, words, tags)
    assert model.predict(words) == tags and model.score(*sentences(200, 0, 2)) > 0.9


def unfinished():
    words, tags = sentences(100, 0, 1)
    return words, tags[:20] + [["O"] * len(y) for y in tags[20:]]


@pytest.mark.parametrize("adapts", [True, False])
def test_a_long_run_without_marks_is_refused(ssvm, tagger, adapts):
    command = ["adapt", "--prior", tagger] if adapts else ["learn"]
    write("model", "the old model")
    err = ssvm(*command, as_columns("target", *unfinished()), "model", status=1).err
    assert "target:201: from here, 80 texts" in err and text("model") == "the old model"
    ssvm(*command, "--complete-types", "all", "--no-calibrate", "target", "model")


def test_an_export_loses_the_texts_that_nobody_reached(ssvm):
    records = []
    for n, (words, tags) in enumerate(zip(*unfinished(), strict=True)):
        starts = np.cumsum([0, *(len(w) + 1 for w in words)]).tolist()
        spans = [
            [starts[i], starts[i + 1] - 1, tag[2:]] for i, tag in enumerate(tags) if tag != "O"
        ]
        records.append({"id": n, "text": " ".join(words), "label": spans, "Comments": []})
    assert "80 texts" in ssvm("learn", write("whole", json_lines(records)), "model").err
    assert "examples\t20" in section("model", "training")
    assert f1("model", *sentences(100, 0, 2)) > 90


@pytest.mark.parametrize("rate", [0.02, 0.2, 0.8])
def test_marks_that_fall_by_chance_leave_no_run_unreached(rate):
    rng = np.random.default_rng(0)
    assert not any(_unreached(rng.random(n) < rate).any() for n in [30, 300, 3000] * 100)


def sets(n, seed, marked=("card", "loan", "lost"), always=()):
    rng = np.random.default_rng(seed)
    records = []
    for _ in range(n):
        has = [x for x in ("card", "loan") if rng.random() < 0.5] + list(always)
        own = [word(100 * ord(x[2]) + int(k)) for x in has for k in rng.integers(0, 6, 2)]
        words = [*own, *(word(int(k)) for k in rng.integers(0, 50, 4))]
        records.append({"text": " ".join(words), "label": [x for x in has if x in marked]})
    return records


def test_one_row_with_an_old_label_does_not_unlearn_it(ssvm):
    ssvm("learn", write("source", json_lines(sets(150, 0))), "prior")
    target = sets(30, 1, ["lost"], ["lost"])
    target[0] = sets(1, 3, always=["card", "lost"])[0]
    ssvm("adapt", "--prior", "prior", write("target", json_lines(target)), "model")

    test = write("test", json_lines(sets(200, 2) + sets(100, 4, always=["lost"])))
    ssvm("classify", "--json", "scores", test, "model")
    by_label = json.loads(text("scores"))["scores"]["by_type"]
    assert by_label["card"]["recall"] > 95 and by_label["lost"]["f1"] > 90


def test_rejecting_still_loses_its_share_after_many_rounds():
    model = prior_ssvm.train(documents("source", [0, 1, 2], 30))
    for k in range(3, 11):
        model = prior_ssvm.adapt(model, documents("target", [k], 30), C=1000, safeguards=True)

    def rejected(path):
        texts = [json.loads(line)["text"] for line in text(path).splitlines()]
        return np.mean([x["label"] is None for x in model.tag(texts, reject=0.1)])

    assert rejected(documents("known", list(range(11)), 50, 1)) == pytest.approx(0.1, abs=0.05)
    assert rejected(documents("strangers", [20, 21], 50, 1)) > 0.6


@pytest.mark.parametrize("c", [1, 100])
def test_kept_is_near_the_share_of_the_old_score(ssvm, tagger, c):
    words, tags = sentences(40, 0, 1)
    people = [[tag.replace("B-LOC", "O") for tag in each] for each in tags]
    result = ssvm("adapt", "--prior", tagger, "-c", c, as_columns("t", words, people), "model")
    test = sentences(300, 0, 2)
    truth = 100 * f1("model", *test) / f1(tagger, *test)
    assert result.value("Kept: ") == pytest.approx(truth, abs=10) and truth < 95


def test_a_type_that_the_test_file_never_marks_is_also_scored_apart(ssvm, tagger):
    words, tags = sentences(100, 0, 2)
    people = [[tag.replace("B-LOC", "O") for tag in each] for each in tags]
    result = ssvm("classify", as_columns("test", words, people), tagger)
    assert result.value("Entity F1 on test set:") < 70
    assert result.value("Without LOC, which the file never marks:") > 97


def test_mapping_a_class_to_o_drops_it(ssvm):
    ssvm("learn", "-c", 1000, documents("source", [0, 1, 2], 10), "prior")
    target = documents("target", [0, 1, 2, 3], 5, 1)
    ssvm("adapt", "--prior", "prior", "--label-map", "c2=O,c3=O", target, "model")
    assert section("model", "labels") == ["c0", "c1"]
    assert "examples\t10" in section("model", "training")
