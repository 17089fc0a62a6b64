"""Teachers that are cheap, on generated text. The stand-in plays any encoder."""

import json
import random
import shutil
import signal
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import hypothesis
import numpy as np
import pytest
import stand_in
from hypothesis import strategies as st
from support import DEMO, INTEROP, sentences, settings, text, write

import prior_ssvm
from prior_ssvm._native.names import Names
from prior_ssvm.cli import signals
from prior_ssvm.data.options import ReadOptions
from prior_ssvm.data.schema import Schema
from prior_ssvm.data.structures import CHAIN, MULTICLASS
from prior_ssvm.data.tokens import Tokens
from prior_ssvm.distilling import labelling, run
from prior_ssvm.distilling.examples import END, featured, packed
from prior_ssvm.distilling.measuring import Agreement
from prior_ssvm.distilling.pile import Part, Pile, examples_in
from prior_ssvm.distilling.teacher import Teacher
from prior_ssvm.distilling.word_prior import Vectors, word_prior

WORDS, DOCUMENTS = Schema("columns", CHAIN, 1), Schema("documents", MULTICLASS)
X, Y = sentences(DEMO / "news.conll")
TOPICS = {"sport": "goal match coach", "food": "soup bread salt", "money": "bank loan rate"}


def columns(x, y):
    pairs = (zip(*each, strict=True) for each in zip(x, y, strict=True))
    return "".join("".join(f"{word}\t{tag}\n" for word, tag in each) + "\n" for each in pairs)


def documents(n, seed, n_topics=1):
    rng = random.Random(seed)
    y = [sorted(rng.sample(sorted(TOPICS), rng.randint(1, n_topics))) for _ in range(n)]
    words = [[rng.choice(TOPICS[topic].split()) for topic in each] for each in y]
    x = [f"about the {' and '.join(each)} on day {rng.randrange(999)}" for each in words]
    return x, y if n_topics > 1 else [each[0] for each in y]


@pytest.fixture(scope="module")
def teacher(tmp_path_factory):
    path = tmp_path_factory.mktemp("teacher") / "teacher.model"
    prior_ssvm.train(X[:200], Y[:200], calibrate=True).save(path)
    return path


@pytest.fixture
def pile():
    return write("pile.txt", "".join(" ".join(words) + "\n" for words in X[10:200]))


@pytest.fixture
def asked(monkeypatch):
    """The examples that a teacher is asked about, in small batches."""
    log, answer = [], Teacher.answer
    monkeypatch.setattr(labelling, "_BATCH", 300)
    monkeypatch.setattr(Teacher, "answer", lambda s, x, *more: log.extend(x) or answer(s, x, *more))
    return log


def test_a_student_of_raw_text_nears_its_teacher_and_is_an_ordinary_model(ssvm, teacher, pile):
    few, dev = write("few", columns(X[:10], Y[:10])), write("dev", columns(X[200:], Y[200:]))
    done = ssvm("distill", "--labelled", few, "--dev", dev, "--json", "j", teacher, pile, "s")
    report = json.loads(text("j"))
    ssvm("learn", few, "alone")
    own, taught, alone = (
        ssvm("classify", dev, x).value("F1 on test set:") for x in (teacher, "s", "alone")
    )
    assert report["distilling"]["dev"] == pytest.approx({"teacher": own, "student": taught}, abs=3)
    assert taught > max(own - 5, alone + 10)
    assert done.value("Agreement with the teacher:") > 70 and "More text " in done.out
    assert report["objective"]["gap"] <= report["settings"]["c"] * report["settings"]["epsilon"]
    assert "confidence" in prior_ssvm.load("s").tag(" ".join(X[0]))["entities"][0]
    ssvm("adapt", "--prior", "s", DEMO / "sports.conll", "adapted")


def test_more_text_is_judged_only_where_noise_allows():
    cases = (80, 86, 500), (90, 90.2, 20_000), (28, 26, 7), (80, 81, 50), (100, 100, 5)
    assert [Agreement(*x).more_text_helps for x in cases] == [True, False, None, None, False]


def test_python_and_any_number_of_threads_give_the_commands_model(ssvm, teacher, pile):
    few = write("few", columns(X[:10], Y[:10]))
    ssvm("distill", "--threads", 2, "--labelled", few, teacher, pile, "s")
    lines = iter(text(pile).splitlines())
    prior_ssvm.distill(teacher, lines, labelled=(X[:10], Y[:10]), threads=1).save("again")
    assert text("s") == text("again")


SENTENCES = [["Mirra", "left", "Fenby", "."], ["Yes", ",", "she", "did", "."], ["So", "we", "won"]]
LINES = ["Mirra left Fenby.", "Yes, she did.", "So we won"]
PILES = {
    "raw": "\n".join(LINES),
    "paragraphs": "\r\n\r\n".join(LINES),
    "json": "\n".join(json.dumps({"text": x, "id": 1}) for x in LINES),
    "some spans": "\n".join(
        json.dumps({"text": x} | ({"entities": [[0, 3, "X"]]} if n else {}))
        for n, x in enumerate(LINES)
    ),
    "array": json.dumps([{"text": x} for x in LINES], indent=1),
    "tokens": "\n".join(json.dumps({"tokens": x}) for x in SENTENCES),
    "words": "\n\n".join(map("\n".join, SENTENCES)),
    "columns": "\n\n".join("\n".join(f"{x} NN B-NP O" for x in each) for each in SENTENCES),
    "csv": "id,text,label\n" + "\n".join(f'{n},"{x}",{"a" * (n % 2)}' for n, x in enumerate(LINES)),
    "inline": "\n".join(" ".join(f"{x}/O" for x in each) for each in SENTENCES),
}


@pytest.mark.parametrize("name", PILES)
def test_every_kind_of_pile_gives_its_sentences_and_no_labels(name):
    path = write("pile", PILES[name] + "\n")
    found = [x for part in examples_in(path, ReadOptions(), WORDS, ("O",)) for x in part.examples]
    assert found == [END.join(map(str.encode, words)) + END for words in SENTENCES]
    if name != "tokens":
        found = [
            x for part in examples_in(path, ReadOptions(), DOCUMENTS, ("a",)) for x in part.examples
        ]
        assert [x[:-1].decode().replace(" ", "") for x in found] == list(map("".join, SENTENCES))


@hypothesis.settings(max_examples=25)
@hypothesis.given(
    st.lists(st.lists(st.tuples(st.text("aé \0"), st.text("b\t")), min_size=1), min_size=1)
)
def test_packing_keeps_every_cell(examples):
    rows = [row for example in examples for row in example]
    found = packed(Tokens.of(rows, 2), np.cumsum([0, *map(len, examples)]))
    assert [x.split(END)[:-1] for x in found] == [
        [cell.encode() for row in example for cell in row] for example in examples
    ]


def test_a_sample_is_fair_within_its_size_and_part_of_any_larger_one():
    parts = [[b"%d\xffx\xff" % (100 * i + j) for j in range(100)] * 2 for i in range(100)]
    small, large, whole = (
        Pile.of(map(Part.of_whole, parts), WORDS, n, (), "") for n in (1001, 4000, 20_000)
    )
    assert (len(small.examples), len(whole.examples), whole.n_read) == (500, 10_000, 20_000)
    assert small.examples == large.examples[:500] and small.is_sample and not whole.is_sample
    assert (abs(np.bincount(small.places // 4001) - 100) < 30).all()


def test_repeats_and_labelled_examples_are_not_asked_about(teacher, asked):
    prior_ssvm.distill(teacher, X[:30] * 3, labelled=(X[:10], Y[:10]))
    assert len(asked) == len(set(map(tuple, X[10:30])) - set(map(tuple, X[:10])))


def test_work_is_resumed_and_gives_the_same_student(ssvm, teacher, pile, asked):
    ssvm("distill", teacher, pile, "whole")
    every = sorted(asked)
    asked.clear()
    ssvm("distill", "--work", "w", "--max-tokens", 700, teacher, pile, "small")
    assert 600 < sum(x.count(END) for x in asked) <= 700
    for _ in range(2):
        ssvm("distill", "--work", "w", teacher, pile, "s")
        assert sorted(asked) == every and text("s") == text("whole")
    write(min(Path("w").glob("*.npz")), "PK\3\4 damaged")
    ssvm("distill", "--work", "w", teacher, pile, "s")
    assert len(asked) > len(every) and text("s") == text("whole")


@pytest.mark.parametrize("by_signal", [False, True])
def test_a_stop_gives_a_student_of_what_was_labelled(
    ssvm, teacher, pile, asked, monkeypatch, by_signal
):
    answer, clock, ended = Teacher.answer, iter(range(0, 10**6, 200)), []

    def signalling(*arguments):
        if len(asked) > 30 and not ended:
            signal.raise_signal(signal.SIGUSR1)
            time.sleep(0.3)
        return answer(*arguments)

    if by_signal:
        monkeypatch.setattr(Teacher, "answer", signalling)
        monkeypatch.setattr(signals, "die_of", ended.append)
    else:
        monkeypatch.setattr(
            run, "time", SimpleNamespace(monotonic=lambda: time.monotonic() + next(clock))
        )
    done = ssvm("distill", "--max-time", 1000, teacher, pile, "s", status=int(by_signal))
    assert "left to label" in done.err and ended == [signal.SIGUSR1] * by_signal
    assert Path("s").exists() != by_signal
    record = settings("s.partial" if by_signal else "s")
    assert 30 < int(record["model-labelled"]) == len(asked) < 150 and record["converged"] == "no"
    assert record["stopped-by"] == ("signal" if by_signal else "max-time")


def test_bad_input_is_refused_before_any_labelling(ssvm, teacher, pile, asked, news_model):
    ssvm("distill", "--work", "w", "--max-tokens", 300, teacher, pile, "s")
    ssvm("learn", numbered := INTEROP / "binary.train", "numbered")
    few, odd = write("few", columns(X[:9], Y[:9])), write("odd", "Mirra\tB-DRUG\nleft\tO\n")
    shutil.copytree("w", "lost", ignore=shutil.ignore_patterns("origin.txt"))
    asked.clear()
    for arguments, cause in [
        (("--work", "lost", news_model, pile), "lost: this folder holds answers, but has lost"),
        ((teacher, write("empty", "\n \n")), "empty: the file holds no"),
        ((teacher, write("blank", '{"text": " "}\n')), "blank: the file holds no"),
        ((teacher, write("late", '{"text": "a b"}\n' * 3000 + "{\n")), "late:3001: "),
        ((teacher, numbered), "the teacher reads text"),
        (("numbered", pile), "numbered: a teacher must read text"),
        (("--labelled", odd, teacher, pile), "odd: the teacher lacks the labels DRUG"),
        (("--labelled", few, "--dev", few, teacher, pile), "no score on them would be an estimate"),
        (("--work", "w", news_model, pile), "w: this folder holds the work of another teacher"),
        (("--work", "w", teacher, few), "w: this folder holds the work of another pile"),
        (("--work", few, teacher, pile), "few: --work needs a folder"),
        (("--prior", "numbered", teacher, pile), "another kind of input than the teacher"),
        (("--gazetteer", "absent", teacher, pile), "absent: "),
    ]:
        lines = ssvm("distill", *arguments, "never", status=1).err.splitlines()
        assert cause in lines[-1] and not asked and not Path("never").exists()


def test_confidences_follow_the_teachers_doubt_and_never_its_answers_alone(ssvm):
    """A third of the labels are drawn at random, so no model is right over 78% of the time."""
    (x, y), rng = documents(1500, 0), random.Random(0)
    y = [rng.choice(sorted(TOPICS)) if rng.random() < 1 / 3 else label for label in y]
    noisy = prior_ssvm.train(x[:500], y[:500], C=300, calibrate=True)
    student = prior_ssvm.distill(noisy, x[500:])
    assert float(student.training["agreement"]) > 95
    sure = [each["confidence"] for each in student.tag(documents(200, 1)[0])]
    assert np.mean(sure) == pytest.approx(0.78, abs=0.08)
    with pytest.warns(prior_ssvm.DataWarning, match="will have no confidences"):
        student = prior_ssvm.distill(prior_ssvm.train(x[:500], y[:500], C=300), x[500:600])
    assert "confidence" not in student.tag(x[0])


def test_sets_of_labels_are_distilled():
    (x, y), test = documents(500, 0, 3), documents(100, 1, 3)
    teacher = prior_ssvm.train(x[:100], y[:100])
    student = prior_ssvm.distill(teacher, x[100:], labelled=(x[:20], y[:20]))
    assert student.score(*test) > 0.95 and student.tag(test[0][0])["confidence"]


@pytest.mark.parametrize("kind", ["io", "columns", "stacked", "kernel"])
def test_any_model_that_reads_text_can_teach(kind):
    x, y, train = X, Y, prior_ssvm.train
    if kind == "io":
        y = [[tag.rpartition("-")[2] for tag in tags] for tags in Y]
        train = lambda x, y: prior_ssvm.train(prior_ssvm.read(x, y, scheme="io"))  # noqa: E731
    elif kind == "columns":
        x = [[(word[:1], word) for word in words] for words in X]
    elif kind == "stacked":
        prior = prior_ssvm.train(X[:50], Y[:50], C=100)
        train = partial(prior_ssvm.adapt, prior, method="pred", C=100)
    else:
        (x, y), train = documents(300, 0), partial(prior_ssvm.train_kernel, C=10)
    teacher = train(x[:150], y[:150])
    student = prior_ssvm.distill(teacher, x[:250], dev=(x[250:], y[250:]))
    assert student.score(x[250:], y[250:]) > 0.9 * teacher.score(x[250:], y[250:]) > 0.5
    assert student._model.scheme == teacher._model.scheme


def test_the_prior_template_and_gazetteer_are_the_students(ssvm, teacher, pile):
    template, names = write("t", "U:%x[0,0]\nB\n"), write("names", X[0][0] + "\n" + X[20][0])
    ssvm("distill", "--template", template, "--gazetteer", names, teacher, pile, "s")
    assert "[gazetteer.1]" in text("s") and "suffix" not in text("s")
    ssvm("learn", DEMO / "sports-test.conll", "sports")
    scores = []
    for prior in ([], ["--prior", "sports"]):
        ssvm("distill", *prior, "--max-tokens", 300, teacher, pile, "s")
        scores.append(ssvm("classify", DEMO / "sports.conll", "s").value("F1 on test set:"))
    assert scores[1] > scores[0] + 10


def test_vectors_teach_words_that_the_pile_lacks_and_are_not_needed_again():
    x, y = documents(300, 0)
    rows = {word: topic for topic, words in TOPICS.items() for word in words.split()}
    rows |= (unseen := {"referee": "sport", "cheese": "food", "debt": "money"})
    lines = (
        f"{word} {' '.join(str(int(each == x)) for x in TOPICS)}\n" for word, each in rows.items()
    )
    vectors = write("v.vec", "".join(lines))
    prior_ssvm.distill(prior_ssvm.train(x[:50], y[:50]), x, vectors=vectors).save("s")
    Path(vectors).unlink()
    found = prior_ssvm.load("s").predict([f"about the {word} today" for word in unseen])
    assert found == list(unseen.values())


def test_the_word_prior_is_ridge_regression_folded_into_the_words():
    rng, words = np.random.default_rng(0), [f"w{n}" for n in range(30)]
    v, ids, scores = rng.normal(size=(30, 4)), rng.integers(0, 25, 200), -rng.random((200, 3))
    data = featured([words[n].encode() + END for n in ids], replace(WORDS, template=("U%x[0,0]",)))
    data = replace(data, labels=("a", "b", "c"), targets=np.zeros(200, np.int32))
    prior = word_prior(data, scores, [Vectors(Names(f"U{x}" for x in words), v)], None)
    shares = np.bincount(ids)[ids] ** -0.75
    z = (v - np.average(v[ids], 0, shares))[ids] * shares[:, None] ** 0.5
    y = (scores - scores.mean(1, keepdims=True)) * shares[:, None] ** 0.5
    penalty = np.eye(4) * np.sqrt(0.5 * np.square(z).sum() / 4)
    b = np.linalg.lstsq(np.r_[z, penalty], np.r_[y, np.zeros((4, 3))], rcond=None)[0]
    found = np.zeros((30, 3))
    found[prior.weights.features, prior.weights.labels] = prior.weights.values
    assert found == pytest.approx(0.7 * (v - np.average(v[ids], 0, shares)) @ b, abs=1e-3)


@pytest.mark.parametrize("task", ["Token", "Sequence"])
def test_a_transformer_teaches_as_it_stands_and_its_student_needs_none(
    ssvm, pile, monkeypatch, task
):
    labels = ["NOUN", "VERB", "ADJ"]
    with monkeypatch.context() as patch:
        stand_in.install(patch)
        folder = stand_in.folder("head", labels, task=task, words=["the", "in", "zed"])
        done = ssvm("distill", "--work", "w", "--keep-words", folder, pile, "s")
        assert "no head" in ssvm("distill", stand_in.folder("body"), pile, "x", status=1).err
    assert "Confidences: none" in done.out and "encoder" not in text("s") and ":zed\t" in text("s")
    x = X[10:200] if task == "Token" else text(pile).splitlines()
    found, expected = prior_ssvm.load("s").predict(x), []
    for example in x:
        cut = [stand_in.pieces_of(word) for word in (example if task == "Token" else [example])]
        logits = stand_in.head(stand_in.layer(np.concatenate(cut), 4), 3)
        firsts = np.cumsum([0, *map(len, cut)])[:-1]
        best = (logits[firsts] if task == "Token" else logits.mean(0, keepdims=True)).argmax(1)
        expected += [labels[k] for k in best]
    assert max(map(expected.count, labels)) < 0.75 * len(expected)
    assert np.mean(np.hstack(found) == np.array(expected)) > 0.8


def test_the_printed_c_repeats_the_student(ssvm):
    x, y = documents(80, 0)
    prior_ssvm.train(x[:40], y[:40], C=300).save("teacher")
    out = ssvm("distill", "teacher", write("pile", "\n".join(x[40:])), "student").out
    ssvm("distill", *out.split("Using: ")[1].split(" (")[0].split(), "teacher", "pile", "again")
    assert text("again") == text("student")


def test_a_priors_label_that_the_teacher_lacks_is_refused_until_it_is_dropped(ssvm):
    x, y = documents(80, 0)
    prior_ssvm.train(x[:40], y[:40], C=300).save("prior")
    prior_ssvm.train(x[:40], [each.replace("food", "money") for each in y[:40]], C=300).save("two")
    pile = write("pile", "\n".join(x[40:]))
    refusal = ssvm("distill", "--prior", "prior", "two", pile, "s", status=1)
    assert "never answers food," in refusal.err

    ssvm("inspect", "--drop", "food", "--output", "fewer", "prior")
    ssvm("distill", "--prior", "fewer", "two", pile, "s")
    assert set(prior_ssvm.load("s").labels) == set(prior_ssvm.load("two").labels)


def test_a_class_that_the_pile_lacks_is_named(ssvm):
    x, y = documents(200, 0)
    prior_ssvm.train(x[:60], y[:60]).save("teacher")
    others = [each for each, label in zip(x, y, strict=True) if label != "food"]
    assert "found no food in" in ssvm("distill", "teacher", write("a", "\n".join(others)), "s").err
    assert "found no" not in ssvm("distill", "teacher", write("b", "\n".join(x)), "s").err


def test_a_student_of_sets_gets_a_threshold_with_no_true_labels():
    x, y = documents(600, 0, 3)
    teacher = prior_ssvm.train(x[:200], y[:200], C=1e4)
    student = prior_ssvm.distill(teacher, x[200:], C=2)._model  # too small a C to reach 0
    assert student.threshold < 0 and student.calibration is None
