"""What a prior knew survives adapting, on generated texts and sentences."""

import json
import os
import re
import warnings

import numpy as np
import pytest
from generated import accuracy, documents, sentences, using, word
from support import (
    DEMO,
    assert_close,
    model_text,
    section,
    settings,
    svmlight_text,
    text,
    weights,
    write,
)

import prior_ssvm
from prior_ssvm.models.class_means import ClassMeans

NEWS, SPORTS, TEST = DEMO / "news.conll", DEMO / "sports.conll", DEMO / "sports-test.conll"


@pytest.mark.parametrize("n_new", [1, 3])
def test_new_classes_join_many_old_ones(ssvm, n_new):
    old, new = list(range(20)), list(range(20, 20 + n_new))
    ssvm("learn", "--no-calibrate", documents("source", old, 10), "prior")
    result = ssvm("adapt", "--prior", "prior", documents("target", new, 10), "model")
    ssvm("learn", write("all.jsonl", text("source.jsonl") + text("target.jsonl")), "both")
    old_test, new_test = documents("old", old, 20, 1), documents("new", new, 100, 1)
    assert accuracy("model", old_test) >= accuracy("prior", old_test) - 2.5
    assert accuracy("model", new_test) >= accuracy("both", new_test) - 3
    assert result.value("Kept: ") > 95
    ssvm("adapt", "--prior", "prior", *using(result.out), "target.jsonl", "again")
    assert text("again") == text("model")


@pytest.mark.parametrize(
    ("classes", "size", "multiples"),
    [([0, 1], 150, [1, 3.3, 10]), ([0, 1], 10, [1, 3.3]), ([0, 1, 2], 10, [1, 10])],
)
def test_a_long_step_needs_a_large_target_or_a_new_class(ssvm, classes, size, multiples):
    ssvm("learn", "--no-calibrate", documents("source", [0, 1], 20), "prior")
    result = ssvm("adapt", "--prior", "prior", documents("target", classes, size, 1), "model")
    found = re.findall(r"^ +[\d.]+ +-c (\S+) .*--stiffness 0.3", result.out, re.MULTILINE)
    cs = np.unique(np.array(found, float))
    assert cs / cs[0] == pytest.approx(multiples, rel=0.1)


def two_classes_and_a_third(ssvm, *options):
    ssvm("learn", *options, documents("source", [0, 1], 150, own_words=60), "prior")
    documents("target", [2], 30, own_words=60)
    return documents("old", [0, 1], 100, 1, 60), documents("new", [2], 200, 1, 60)


def test_a_third_class_joins_two(ssvm):
    old, new = two_classes_and_a_third(ssvm)
    ssvm("adapt", "--prior", "prior", "target.jsonl", "model")
    assert accuracy("model", old) > 85 and accuracy("model", new) > 70
    ssvm("adapt", "--prior", "prior", "--no-rehearse", "target.jsonl", "plain")
    assert accuracy("plain", old) < accuracy("model", old) - 20
    warned = ssvm("adapt", "--prior", "prior", "-c", 3000, "target.jsonl", "plain").err
    assert "lacks c0, c1" in warned and "--safeguards" in warned
    options = (
        "--method",
        "pred",
        "-c",
        3000,
        write("both", text("target.jsonl") + text("old.jsonl").split("\n")[0]),
    )
    assert (
        "lacks c1, which may be forgotten" in ssvm("adapt", "--prior", "prior", *options, "m").err
    )
    assert section("model", "means.counts") == [
        f"c{k}\texamples\t{n}" for k, n in enumerate((150, 150, 30))
    ]
    for line in text("source.jsonl").splitlines():
        assert json.loads(line)["text"] not in text("model")


def test_a_prior_without_means_is_guessed_at(ssvm):
    old, new = two_classes_and_a_third(ssvm, "-c", 30000, "--no-counts")
    assert "[means]" not in text("prior")
    result = ssvm("adapt", "--prior", "prior", "target.jsonl", "model")
    assert "Kept" not in result.out
    ssvm("adapt", "--prior", "prior", "--no-rehearse", "target.jsonl", "plain")
    assert accuracy("model", old) > 50 + accuracy("plain", old) and accuracy("model", new) > 90


@pytest.mark.parametrize("options", [(), ("--no-counts",)])
def test_a_new_class_of_measurements_keeps_the_old_ones(ssvm, options):
    rng = np.random.default_rng(0)
    centres, units = rng.normal(size=(5, 12)) * 1.5 + 4, 10.0 ** rng.integers(-2, 3, 12)

    def table(name, classes, n):
        y = np.repeat(classes, n)
        return write(name, svmlight_text((centres[y] + rng.normal(size=(len(y), 12))) * units, y))

    ssvm("learn", *options, table("source", [0, 1, 2, 3], 40), "prior")
    ssvm("adapt", "--prior", "prior", table("target", [4], 15), "model")
    assert accuracy("model", table("old", [0, 1, 2, 3], 50)) > 90
    assert accuracy("model", table("new", [4], 100)) > 75


def test_class_means_pool_as_their_examples_do():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(40, 6)) * (rng.random((40, 6)) < 0.5), rng.integers(0, 3, 40)
    data = prior_ssvm.read(x, y)._dataset
    means = ClassMeans.of(data.take(np.arange(7))).plus(ClassMeans.of(data.take(np.arange(7, 40))))
    table = np.zeros((6, 3))
    columns = np.array([int(name) - 1 for name in data.features])
    table[columns[means.table.features], means.table.labels] = means.table.values
    np.testing.assert_allclose(table.T, [x[y == k].mean(axis=0) for k in range(3)], atol=1e-12)
    assert means.counts.tolist() == np.bincount(y).tolist()


def test_rounds_add_up_to_about_what_one_adaptation_gives():
    prior, (x, y) = prior_ssvm.train(*sentences(300, 0, 0)), sentences(120, 1, 1)
    once, model = prior_ssvm.adapt(prior, x, y), prior
    for start in range(0, 120, 12):
        model = prior_ssvm.adapt(model, x[start : start + 12], y[start : start + 12])
    target, source = sentences(300, 1, 2), sentences(300, 0, 2)
    assert model.score(*target) > max(once.score(*target) - 0.035, prior.score(*target) + 0.1)
    assert model.score(*source) > once.score(*source) - 0.02
    assert model.training["adapted-examples"] == "120"


def test_a_seeded_model_stays_level_over_rounds(ssvm, news_model, monkeypatch):
    monkeypatch.setattr("prior_ssvm.adaptation.initial_weights._LEAST_SAVING", 0)
    teams = write("teams", text(SPORTS).replace("-ORG", "-TEAM"))
    ssvm("adapt", "--prior", news_model, teams, "model")
    sizes = []
    for _ in range(4):
        ssvm("adapt", "--prior", "model", "--no-calibrate", "--no-rehearse", teams, "model")
        sizes.append((len(section("model", "seeds")), os.path.getsize("model")))
    assert sizes[-1][0] == sizes[0][0] and sizes[-1][1] < 1.05 * sizes[0][1]


def with_days(path, filler):
    """Only the days of the week are marked."""
    return re.sub(
        r"(?m)^(.+)\t.+$",
        lambda row: f"{row[1]}\t{'B-DAY' if row[1].endswith('day') else filler}",
        text(path),
    )


def test_complete_types_alone_leaves_the_outside_label_open(ssvm, news_model):
    write("days", with_days(TEST, "O"))
    forgetful = ssvm("adapt", "--prior", news_model, "-c", 100, "days", "model")
    assert "LOC, ORG, PER" in forgetful.err and forgetful.value("Kept: ") < 20
    guessed = ssvm("adapt", "--prior", news_model, "days", "guessed")
    assert "LOC, ORG, PER" in guessed.err and "--complete-types all" in guessed.err
    careful = ssvm("adapt", "--prior", news_model, "--complete-types", "DAY", "days", "model")
    assert "warning" not in careful.err and careful.value("Kept: ") > 95
    options = "--unknown-label", "?", "--complete-types", "DAY"
    ssvm("adapt", "--prior", news_model, *options, write("gaps", with_days(TEST, "?")), "twin")
    assert (
        section("model", "weights") == section("twin", "weights") == section("guessed", "weights")
    )
    assert "warning" not in ssvm("adapt", "--prior", news_model, SPORTS, "model").err


def test_old_types_keep_their_priors_calibration(ssvm):
    ssvm("learn", "--calibrate", NEWS, "prior")
    ssvm(
        "adapt",
        "--prior",
        "prior",
        "--complete-types",
        "DAY",
        write("d", with_days(TEST, "O")),
        "m",
    )
    assert section("m", "calibration") == section("prior", "calibration")
    added = set(section("m", "calibration.offsets")) - set(section("prior", "calibration.offsets"))
    assert [line.split("\t")[0] for line in added] == ["DAY"]


def test_false_finds_of_a_complete_type_lower_its_confidence():
    """Six in ten of the cued words are marked, at random, so no model can be surer than that."""
    prior, (x, y) = prior_ssvm.train(*sentences(200, 0, 0)), sentences(300, 0, 1)
    rng = np.random.default_rng(0)
    x = [[*words, "zzz", word(5000 + n)] for n, words in enumerate(x)]
    y = [["O"] * (len(words) - 1) + ["B-NEW" if rng.random() < 0.6 else "O"] for words in x]
    model = prior_ssvm.adapt(prior, x[:200], y[:200], complete_types=["NEW"])
    found = [e for each in model.tag(list(map(" ".join, x[200:]))) for e in each["entities"]]
    sure = [entity["confidence"] for entity in found if entity["label"] == "NEW"]
    assert len(sure) > 20 and np.mean(sure) == pytest.approx(0.6, abs=0.12)


@pytest.mark.parametrize(
    "options",
    [("--method", "lin-int"), ("--stiffness", 0.4), ("--prior", "other"), ("--dev", "target")],
    ids=lambda options: options[0],
)
def test_the_printed_options_repeat_the_whole_model(ssvm, options):
    rng = np.random.default_rng(0)
    x, truth = rng.normal(size=(260, 20)).round(2), rng.normal(size=20)
    y = 1 + (x @ truth > 0)
    ssvm("learn", write("source", svmlight_text(x[:100], 3 - y[:100])), "prior")
    ssvm("learn", write("source", svmlight_text(x[100:130], y[100:130])), "other")
    write("target", svmlight_text(x[130:], y[130:]))
    out = ssvm("adapt", "--prior", "prior", *options, "target", "model").out
    ssvm("adapt", "--prior", "prior", *options, *using(out), "target", "again")
    assert text("again") == text("model") and "[calibration]" in text("model")
    if options[0] == "--stiffness":
        assert settings("model")["prior-scale"] == "0.0"


def test_a_c_that_is_far_too_small_gets_a_warning():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 10)) * np.geomspace(3, 0.2, 10)
    y = (x / x.std(axis=0)).sum(axis=1) > 0
    with pytest.warns(prior_ssvm.DataWarning, match="-c 1 is far below"):
        prior_ssvm.train(x, y, C=1)
    with warnings.catch_warnings():
        warnings.simplefilter("error", prior_ssvm.DataWarning)
        prior_ssvm.train(x, y, C=10_000)


def test_too_few_examples_keep_the_priors_confidences(ssvm):
    ssvm("learn", "--calibrate", documents("source", [0, 1, 2], 10), "prior")
    out = ssvm("adapt", "--prior", "prior", documents("target", [3], 3), "model").out
    assert section("model", "calibration") == section("prior", "calibration")
    ssvm("adapt", "--prior", "prior", *using(out), "target.jsonl", "again")
    assert text("again") == text("model")


def test_a_prior_that_beats_its_adaptation_is_kept(ssvm):
    """The target is the prior's own answers to the cases that it is least sure of."""
    rng = np.random.default_rng(0)
    truth, x = rng.normal(size=(30, 3)) * 30, rng.normal(size=(3000, 30))
    ranked = np.sort(x @ truth)
    x = x[np.argsort(ranked[:, 2] - ranked[:, 1])[:40]]
    write("prior", model_text(truth, None, "multiclass", 100))
    write("target", svmlight_text(x, 1 + (x @ truth).argmax(axis=1)))
    assert "its weights are kept" in ssvm("adapt", "--prior", "prior", "target", "model").err
    assert_close(weights("model"), weights("prior"), 1e-4)


def vectors(n_classes):
    """Each class's own words lie in a direction of their own."""
    rng = np.random.default_rng(0)
    rows = np.repeat(rng.normal(size=(n_classes, 4)), 12, axis=0)
    lines = (" ".join([word(1000 + i), *map(str, row)]) + "\n" for i, row in enumerate(rows))
    return write("vectors", "".join(lines))


def test_vectors_that_the_prior_lacks_do_not_give_its_classes_to_new_ones(ssvm):
    old, new = list(range(6)), [6, 7]
    ssvm("learn", "--no-calibrate", documents("source", old, 20), "prior")
    options = "--prior", "prior", "--vectors", vectors(8)
    ssvm("adapt", *options, documents("new", new, 10), "model")
    assert accuracy("model", documents("test", old, 30, 1)) > 90
    assert accuracy("model", documents("test", new, 30, 1)) > 85
    counts = [f"c{k}\texamples\t{20 if k in old else 10}" for k in old + new]
    assert section("model", "means.counts") == counts and "likeness" not in text("model")


def test_rejecting_rests_on_the_target_where_the_priors_means_do_not_apply(ssvm):
    def record(*options):
        ssvm("adapt", "-c", 1000, "--counts", "--standardise", *options, "data.jsonl", "model")
        return sorted(section("model", "means")), settings("model", "model")["likeness"]

    classes, unused = list(range(4)), ("--prior", "prior", "--prior-scale", 0)
    ssvm("learn", "-c", 1000, "--counts", "--standardise", documents("old", classes, 30), "prior")
    documents("data", classes, 10, 1)
    assert record("--prior", "prior") != record(*unused)
    assert section("model", "means.counts") == [f"c{k}\texamples\t10" for k in classes]
    added = "--vectors", vectors(4)
    assert record("--prior", "prior", *added) == record(*unused, *added)


def test_balanced_weights_count_stand_ins_for_what_they_are_worth(ssvm, monkeypatch):
    """They already bring each class up to the new one's size, so there is nothing to balance."""
    monkeypatch.setattr("prior_ssvm.adaptation.rehearsal._MOST_DRAWS", 5)
    ssvm("learn", "-c", 1000, "--counts", documents("source", [0, 1, 2], 30), "prior")
    options = "--prior", "prior", "-c", 100, "--rehearse", documents("target", [3], 20)
    plain = ssvm("adapt", *options, "model").value("pval=")
    assert ssvm("adapt", "--class-weight", "balanced", *options, "model").value("pval=") == plain


def test_a_prior_is_not_blamed_for_classes_that_it_never_had(ssvm):
    ssvm("learn", "-c", 1000, "--counts", documents("source", list(range(6)), 10), "prior")
    options = "--prior", "prior", "-c", 1000, "--rehearse"
    assert "warning" not in ssvm("adapt", *options, documents("new", [6, 7], 12), "model").err
    renamed = write("renamed.jsonl", text("source.jsonl").replace('"label": "c', '"label": "k'))
    assert "under other names, use --label-map" in ssvm("adapt", *options, renamed, "model").err


def test_learnt_seeds_do_not_depend_on_the_units_of_standardised_columns(ssvm):
    rng, y, duals = np.random.default_rng(0), np.tile(np.arange(4), 30), []
    x = rng.normal(size=(4, 6))[y] + rng.normal(size=(len(y), 6)) + 4
    old = np.flatnonzero(y[40:] < 3) + 40
    for unit in (1, 1000):
        options = "-c", 300, "-e", 0.01, "--standardise", "--max-passes", 2000
        ssvm("learn", *options, write("source", svmlight_text(x[old] * unit, y[old])), "prior")
        target = write("target", svmlight_text(x[:40] * unit, y[:40]))
        result = ssvm("adapt", "--prior", "prior", "--learn-seeds", *options, target, "model")
        assert settings("model")["converged"] == "yes"
        duals.append(result.value("dval="))
    assert duals[1] == pytest.approx(duals[0], rel=0.01)


def test_a_target_of_one_class_is_not_said_to_do_better_alone(ssvm):
    x, y = np.random.default_rng(0).normal(size=(130, 3)), np.repeat([0, 1, 2], [50, 50, 30])
    x[:, 0] += 3 * (y > 0)  # the new class lies on top of an old one
    ssvm("learn", write("source", svmlight_text(x[:100], y[:100])), "prior")
    target = write("target", svmlight_text(x[100:], y[100:]))
    result = ssvm("adapt", "--prior", "prior", target, "model")
    assert result.value("target-only ") == 100 and result.value(", adapted ") < 80
    assert "--prior-scale 0" not in result.err
