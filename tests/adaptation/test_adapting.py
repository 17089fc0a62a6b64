import json
import re

import numpy as np
import pytest
from oracles import all_paths, path_score
from support import (
    DEMO,
    INPUTS,
    INTEROP,
    assert_close,
    first_fields,
    model_text,
    section,
    settings,
    svmlight_text,
    text,
    unseen_sports_test,
    weights,
    write,
)

import prior_ssvm
from prior_ssvm.data.options import ReadOptions
from prior_ssvm.features.reader import FeatureReader
from prior_ssvm.training.search.folds import make_folds

SPORTS, TEST = DEMO / "sports.conll", DEMO / "sports-test.conll"
TIGHT = ("-e", 1e-9)


def f1(ssvm, model):
    return ssvm("classify", TEST, model).value("Entity F1 on test set:")


def test_adapting_aligns_by_name_and_can_be_repeated(ssvm):
    ssvm("learn", "-c", 100, write("source", "1 5:1\n2 6:1\n3 7:1\n"), "model")
    before = weights("model")
    for target in ("4 9:1\n2 6:1 9:-1\n", "0 10:1\n"):
        ssvm("adapt", "-c", 100, "--prior", "model", write("target", target), "model")
    after = weights("model")
    assert section("model", "labels") == ["0", "1", "2", "3", "4"]
    assert all(after[key] == value for key, value in before.items() if key[0] != "6")
    ssvm("classify", write("test", "5:1\n7:1\n9:1\n10:1\n"), "model", "out")
    assert first_fields("out") == ["1", "3", "4", "0"]


def test_the_printed_options_reproduce_the_model(ssvm, news_model):
    write("target", text(SPORTS).replace("-ORG", "-TEAM"))
    result = ssvm("adapt", "--prior", news_model, "--json", "report", "target", "chosen")
    options = result.out.split("Using: ")[1].split(" (")[0].split()
    ssvm("adapt", "--prior", news_model, *options, "target", "given")
    ssvm("adapt", "--prior", news_model, "--threads", 1, "target", "alone")
    assert text("chosen") == text("given") == text("alone")
    report = json.loads(text("report"))
    best = max(trial["score"] for trial in report["scores"]["trials"])
    assert best - 5 < report["scores"]["estimates"]["adapted"] <= best
    assert list(report["scores"]["estimates"]) == ["source-only", "target-only", "adapted"]
    assert (
        report["objective"]["gap"] <= report["settings"]["c"] * 0.1
        and report["seconds"]["search"] > 0
    )


def test_adapting_beats_both_baselines_on_the_demo(ssvm, news_model):
    ssvm("learn", SPORTS, "target")
    ssvm("adapt", "--prior", news_model, SPORTS, "adapted")
    assert f1(ssvm, "adapted") > max(f1(ssvm, "target"), f1(ssvm, news_model)) + 5


def test_a_list_is_chosen_from_on_dev_by_the_score_of_cold_models(ssvm, news_model):
    dev = unseen_sports_test()
    options = "--prior", news_model, "-c", "0.001,3", "-e", 1e-5, "--dev", dev
    result = ssvm("adapt", *options, SPORTS, "model")
    assert "Using: -c 3 (chosen by dev)" in result.out
    score = ssvm("classify", dev, "model").value("Entity F1 on test set:")
    assert f"{score:6.2f}  -c 3\n" in result.out


def test_a_handful_of_examples_gets_the_scaled_c(ssvm, news_model):
    result = ssvm("adapt", "--prior", news_model, write("few", "Fenby\tB-ORG\nwon\tO\n"), "model")
    assert "(scaled to the data)" in result.out and "too few" in result.out


def test_the_scaled_c_follows_the_data(ssvm):
    def scaled(content):
        return ssvm("learn", "--no-standardise", write("data", content), "model").value("Using: -c")

    assert (
        scaled("1 1:1\n2 2:1\n" * 4)
        == 4 * scaled("1 1:1\n2 2:1\n")
        == 400 * scaled("1 1:10\n2 2:10\n")
    )


def test_a_target_that_marks_nothing_is_refused_unless_it_is_said_to_be_complete(ssvm):
    ssvm("learn", DEMO / "news.conll", "prior")
    words = ["the", "match", "was", "slow", "and", "nobody", "scored", "in", "it"]
    lines = ("".join(f"{word}\tO\n" for word in words[n % 5 :]) for n in range(30))
    arguments = "--prior", "prior", write("target", "\n".join(lines)), "model"
    assert "target: no entity is marked" in ssvm("adapt", *arguments, status=1).err
    ssvm("adapt", "--complete-types", "all", *arguments)
    assert ssvm("classify", DEMO / "news.conll", "model").value("Entity F1 on test set:") > 97


def test_a_harmful_prior_is_reported(ssvm):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 2))
    write("prior", model_text(np.array([[5000.0, -5000], [0, 0]]), None, "multiclass", 100))
    assert (
        "the prior hurts"
        in ssvm(
            "adapt",
            "--prior",
            "prior",
            write("target", svmlight_text(x, 1 + (x[:, 0] > 0))),
            "model",
        ).err
    )


def test_folds_are_blocks_of_sentences_or_stratified():
    chain = FeatureReader(str(SPORTS), ReadOptions()).read()
    assert [fold.held_out.tolist() for fold in make_folds(chain, 0, 5)] == np.arange(15).reshape(
        5, 3
    ).tolist()
    data = FeatureReader(write("data", "1 1:1\n" * 20 + "2 1:1\n" * 5), ReadOptions()).read()
    folds = make_folds(data, 0, 5)
    assert [np.bincount(data.gold[fold.held_out]).tolist() for fold in folds] == [[4, 1]] * 5
    assert all(sorted([*fold.train, *fold.held_out]) == list(range(25)) for fold in folds)
    assert folds[0].held_out.tolist() != make_folds(data, 1, 5)[0].held_out.tolist()


def test_seeding_mixes_the_labels_that_the_tokens_received(ssvm):
    emissions, edges = np.array([[4.0, 0], [0, 8]]), np.array([[0.1, 0.2], [0.3, 0.4]])
    write("prior", model_text(emissions, edges))
    write("target", "3 qid:1 1:1\n3 qid:2 1:1\n3 qid:3 1:1\n3 qid:4 2:1\n")
    ssvm(
        "adapt",
        "--prior",
        "prior",
        "-c",
        1e-12,
        "--seed-labels",
        "--prior-scale",
        0.5,
        "target",
        "model",
    )
    assert_close(
        weights("model"), {("1", "1"): 2, ("2", "2"): 4, ("1", "3"): 1.5, ("2", "3"): 1}, 1e-6
    )
    mix = np.array([[1, 0, 0.75], [0, 1, 0.25]])
    expected = {
        (str(a + 1), str(b + 1)): v / 2 for (a, b), v in np.ndenumerate(mix.T @ edges @ mix)
    }
    assert_close(weights("model", "transitions"), expected, 1e-6)
    assert settings("model")["seed-labels"] == "yes" and settings("model")["prior-scale"] == "0.5"


def test_a_trial_learns_nothing_from_its_held_out_labels(ssvm, news_model):
    """So it scores on them as a model does that never saw them, even where they are spoilt."""
    target = write("target", text(SPORTS).replace("-ORG", "-TEAM"))
    dev = write("dev", text(unseen_sports_test()).replace("\tO\n", "\tB-TEAM\n"))
    options = "--prior", news_model, "-c", 0.01, "--seed-labels", "--learn-seeds"
    ssvm("adapt", *options, target, "model")
    unseen = ssvm("classify", dev, "model").value("Accuracy on test set:")
    search = "--stiffness", "0,0.5", "--metric", "accuracy", "--dev", dev
    assert ssvm("adapt", *options, *search, target, "model").value("on the dev file:") == unseen


def test_label_map_renames_in_either_domain_and_merges(ssvm, news_model):
    ssvm("adapt", "--prior", news_model, "-c", 1, SPORTS, "plain")
    write("target", text(SPORTS).replace("-PER", "-person"))
    ssvm("adapt", "--prior", news_model, "-c", 1, "--label-map", "person=PER", "target", "model")
    assert weights("model") == weights("plain")
    ssvm("adapt", "--prior", news_model, "-c", 1, "--label-map", "PER=person", "target", "model")
    assert weights("model") == {
        (f, k.replace("PER", "person")): v for (f, k), v in weights("plain").items()
    }
    write("target", text(SPORTS).replace("-LOC", "-ORG"))
    ssvm("adapt", "--prior", news_model, "-c", 1e-9, "--label-map", "LOC=ORG", "target", "model")
    assert section("model", "labels") == ["B-ORG", "B-PER", "I-ORG", "I-PER", "O"]
    assert ssvm("classify", "target", "model").value("Entity F1 on test set:") > ssvm(
        "classify", "target", news_model
    ).value("Entity F1 on test set:")
    assert (
        "neither domain"
        in ssvm("adapt", "--prior", news_model, "--label-map", "X=Y", SPORTS, "model", status=1).err
    )


@pytest.mark.parametrize("scheme", ["iob1", "bioes"])
def test_another_tag_scheme_is_converted(ssvm, news_model, scheme):
    ssvm("adapt", "--prior", news_model, "-c", 1, INPUTS / "ner.conll", "plain")
    assert (
        f"{scheme} tags are converted to iob2"
        in ssvm("adapt", "--prior", news_model, "-c", 1, INPUTS / f"{scheme}.conll", "model").err
    )
    assert text("model") == text("plain")


def test_another_loss_scale_rescales_the_prior(ssvm):
    prior_ssvm.load(INTEROP / "multiclass.model").save("prior")
    ssvm(
        "adapt", "--prior", "prior", "-c", 1e-12, "--loss-scale", 1, INTEROP / "multi.test", "model"
    )
    assert_close(
        weights("model"), {key: value / 100 for key, value in weights("prior").items()}, 1e-6
    )
    ssvm("adapt", "--prior", "model", "-c", 1, INTEROP / "multi.test", "again")
    assert settings("again", "model")["loss-scale"] == "1.0"


@pytest.mark.parametrize("data", ["seq", "multi"])
class TestBaselines:
    """Each against the same problem written out by hand."""

    @pytest.fixture(autouse=True)
    def domains(self, ssvm, data):
        def rows(part):
            lines = (
                line.partition("#")[0].strip()
                for line in text(INTEROP / f"{data}.{part}").splitlines()
            )
            return [
                line.replace("qid:", "qid:100" if part == "test" else "qid:")
                for line in lines
                if line
            ]

        self.source, self.target = rows("train"), rows("test")
        write("source", "\n".join(self.source))
        write("target", "\n".join(self.target))
        ssvm("learn", "-c", 10, "source", "prior")

    def by_hand(self, ssvm, lines):
        ssvm("learn", "-c", 10, *TIGHT, write("by-hand", "\n".join(lines)), "expected")
        return weights("expected")

    def test_all(self, ssvm):
        ssvm("adapt", "--method", "all", "--source", "source", "-c", 10, *TIGHT, "target", "model")
        assert_close(weights("model"), self.by_hand(ssvm, self.source + self.target), 1e-3)

    def test_augment(self, ssvm):
        def copied(lines, prefix):
            return [
                " ".join([line, *(prefix + item for item in line.split()[1:] if item[0] != "q")])
                for line in lines
            ]

        folded = {}
        for (feature, label), value in self.by_hand(
            ssvm, copied(self.source, "100") + copied(self.target, "200")
        ).items():
            if not feature.startswith("100"):
                key = feature.removeprefix("200"), label
                folded[key] = folded.get(key, 0) + value
        ssvm(
            "adapt",
            "--method",
            "augment",
            "--source",
            "source",
            "-c",
            10,
            *TIGHT,
            "target",
            "model",
        )
        assert_close(weights("model"), folded, 1e-3)

    def test_lin_int(self, ssvm):
        target, source = self.by_hand(ssvm, self.target), weights("prior")
        ssvm(
            "adapt",
            "--method",
            "lin-int",
            "--prior",
            "prior",
            "--lambda",
            0.3,
            "-c",
            10,
            *TIGHT,
            "target",
            "model",
        )
        assert_close(
            weights("model"),
            {
                key: 0.3 * source.get(key, 0) + 0.7 * target.get(key, 0)
                for key in {*source, *target}
            },
            1e-3,
        )

    def test_pred(self, ssvm):
        def stacked(lines):
            ssvm("classify", write("plain", "\n".join(lines)), "prior", "guesses")
            return [
                f"{line} 10{guess}:1"
                for line, guess in zip(lines, first_fields("guesses"), strict=True)
            ]

        self.by_hand(ssvm, stacked(self.target))
        ssvm("classify", write("test", "\n".join(stacked(self.source))), "expected", "wanted")
        ssvm("adapt", "--method", "pred", "--prior", "prior", "-c", 10, *TIGHT, "target", "model")
        write("prior", "gone")
        ssvm("classify", "source", "model", "out")
        np.testing.assert_allclose(np.loadtxt("out"), np.loadtxt("wanted"), atol=1e-2)

    @pytest.mark.parametrize("method", ["pred", "lin-int", "all", "augment"])
    def test_choosing_works_by_folds_and_on_dev(self, ssvm, method):
        given = ["--source", "source"] if method in ("all", "augment") else ["--prior", "prior"]
        assert (
            "chosen by cross-validation"
            in ssvm("adapt", "--method", method, *given, "target", "model").out
        )
        write("dev", re.sub(r"(?m)(\d)( *#.*)?$", r"\1 9999:1", text("source")))
        options = "--method", method, *given, "--dev", "dev"
        assert "chosen by dev" in ssvm("adapt", *options, "target", "model").out


@pytest.mark.parametrize("seed", range(4))
def test_partial_labels_lower_the_latent_objective_found_by_exhaustive_search(ssvm, seed):
    rng = np.random.default_rng(seed)
    x, w0 = rng.normal(size=(18, 4)).round(2), (rng.normal(size=(4, 3)), rng.normal(size=(3, 3)))
    y = rng.choice(["?", "?", "1", "3"], 18)
    write("prior", model_text(*w0))
    write("target", svmlight_text(x, y, [3] * 6))
    result = ssvm(
        "adapt",
        "--prior",
        "prior",
        "-c",
        5,
        "-e",
        1e-7,
        "--unknown-label",
        "?",
        "--complete-types",
        3,
        "target",
        "model",
    )
    assert "covers the last convex problem" in result.out

    def objective(emissions, edges):
        total = (np.square(emissions - w0[0]).sum() + np.square(edges - w0[1]).sum()) / 2
        for rows, given in zip(np.split(x, 6), np.split(y, 6), strict=True):
            sets = [(0, 1) if label == "?" else (int(label) - 1,) for label in given]
            scored = [
                (
                    sum(k not in s for k, s in zip(path, sets, strict=True)),
                    path_score(rows @ emissions, edges, path),
                )
                for path in all_paths(3, 3)
            ]
            total += (
                5 / 6 * (max(map(sum, scored)) - max(score for loss, score in scored if loss == 0))
            )
        return total

    w = np.zeros((4, 3)), np.zeros((3, 3))
    for matrix, name in zip(w, ("weights", "transitions"), strict=True):
        for (row, column), value in weights("model", name).items():
            matrix[int(row) - 1, int(column) - 1] = value
    assert objective(*w) == pytest.approx(result.value("pval="), abs=1e-4)
    assert objective(*w) < objective(*w0)


def test_marking_only_a_new_type_keeps_the_old_ones(ssvm, news_model):
    def with_days(path):
        return [
            (line.split("\t")[0] + "\tB-DAY" if "day\t" in line else line)
            for line in text(path).split("\n")
        ]

    scores, test = {}, write("test", "\n".join(with_days(DEMO / "news.conll")))
    for filler, options in (("O", []), ("?", ["--unknown-label", "?", "--complete-types", "DAY"])):
        lines = (
            line if "DAY" in line or not line else line.split("\t")[0] + "\t" + filler
            for line in with_days(TEST)
        )
        ssvm("adapt", "--prior", news_model, *options, write("target", "\n".join(lines)), "model")
        scores[filler] = ssvm("classify", test, "model").value("Entity F1 on test set:")
    assert "?" not in section("model", "labels") and "B-DAY" in section("model", "labels")
    assert scores["?"] > 95 and scores["O"] > 95
