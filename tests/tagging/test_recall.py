"""--recall keeps a promise that was measured on held-out text, or refuses to make it."""

import json
import random
import re

import pytest
from structures import made_up
from support import DEMO, json_lines, section, text, write

import prior_ssvm
from prior_ssvm.models.recall import RecallCurve


def doubtful(count, seed, kind="NAME"):
    """Each cue has its own chance that a name follows, and no other clue tells."""
    rng = random.Random(seed)
    records = []
    for _ in range(count):
        cue = rng.randrange(10)
        word = "".join(rng.choices("bcdfglmnpr", k=6)).title()
        is_name = rng.random() < (cue + 0.5) / 10
        spans = [[5, 11, kind]] if is_name else []
        records.append({"text": f"cue{cue} {word} came", "entities": spans})
    return records


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("recall") / "model"
    prior_ssvm.train(doubtful(1500, 0)).save(path)
    return path


def test_the_share_and_the_precision_come_true_on_new_text(ssvm, model):
    write("test", json_lines(doubtful(2000, 1)))
    assert ssvm("classify", "test", model).value("that leak on test set:") > 20
    for share in (0.85, 0.97):
        done = ssvm("classify", "--recall", share, "--json", "report", "test", model)
        assert done.value("that leak on test set:") == pytest.approx(100 * (1 - share), abs=4)
        expected = done.value(f"at a recall of {share}:")
        assert done.value("(precision") == pytest.approx(expected, abs=4)
        assert json.loads(text("report"))["expected"]["precision"] == pytest.approx(expected, 0.01)


def test_a_share_that_is_met_already_changes_nothing_and_leaning_inflates_no_confidence(model):
    texts = [record["text"] for record in doubtful(100, 2)]
    loaded = prior_ssvm.load(model)
    plain = loaded.tag(texts)
    assert loaded.tag(texts, recall=0.1) == plain

    pairs = list(zip(plain, loaded.tag(texts, recall=0.97), strict=True))
    assert all(before == after for before, after in pairs if before["entities"])
    least = min(x["confidence"] for before, _ in pairs for x in before["entities"])
    added = [x for before, after in pairs if not before["entities"] for x in after["entities"]]
    assert added and max(x["confidence"] for x in added) <= least


def test_a_refusal_gives_the_most_that_can_be_promised(ssvm, model):
    write("test", json_lines(doubtful(5, 1)))
    refusal = ssvm("classify", "--recall", 0.9999, "test", model, status=1).err
    most = float(re.search(r"entities, is ([\d.]+);", refusal)[1])
    ssvm("classify", "--recall", most, "test", model)
    ssvm("classify", "--recall", most + 0.0002, "test", model, status=1)


def test_few_entities_promise_little_and_costs_are_interpolated():
    curve = RecallCurve(19, [0, 1], [9, 19], [9, 15], [10, 30])
    assert curve.most == 0.95
    assert curve.promise(0.7) == pytest.approx((0.5, 70))
    assert curve.promise(0.96) is None


def test_the_using_line_repeats_the_promise(ssvm):
    write("train", json_lines(doubtful(200, 0)))
    options = made_up.using(ssvm("learn", "train", "first"))
    ssvm("learn", *options, "train", "second")
    assert section("first", "recall") == section("second", "recall")


def test_a_promise_is_never_inherited_by_other_weights(ssvm, model):
    write("few", json_lines(doubtful(6, 3)))
    write("pile", json_lines(doubtful(200, 4)))
    ssvm("adapt", "--prior", model, "few", "adapted")
    ssvm("distill", model, "pile", "student")
    ssvm("inspect", "--prune", 0.01, "--output", "pruned", model)
    for changed in ("adapted", "student", "pruned"):
        assert "promise none" in ssvm("classify", "--recall", 0.9, "few", changed, status=1).err

    ssvm("inspect", "--label-map", "NAME=WHO", "--output", "renamed", model)
    assert section("renamed", "recall") == section(model, "recall")
    ssvm("distill", "--dev", write("dev", json_lines(doubtful(99, 5))), model, "pile", "student")
    ssvm("classify", "--recall", 0.9, "few", "student")


def test_an_adapted_model_says_which_types_its_promise_leaves_out(ssvm, news_model):
    write("target", json_lines(doubtful(120, 0, "PER")))
    ssvm("adapt", "--prior", news_model, "--complete-types", "PER", "target", "adapted")
    assert "leaves out LOC, ORG" in ssvm("classify", "--recall", 0.8, "target", "adapted").out


def test_a_name_is_found_at_its_other_mentions_in_the_same_text_alone(model):
    loaded = prior_ssvm.load(model)
    texts = ["cue9 Bdfgl came\n\ncue3 BDFGL came", "cue3 BDFGL came"]
    assert [len(x["entities"]) for x in loaded.tag(texts)] == [1, 0]
    assert [len(x["entities"]) for x in loaded.tag(texts, recall=0.1)] == [2, 0]


@pytest.mark.parametrize("structure", ["joint", "nested"])
def test_joint_and_nested_models_lean_too(structure):
    records = [x | {"intent": f"c{i % 2}"} for i, x in enumerate(doubtful(300, 0))]
    trained = prior_ssvm.train(records, structure=structure)
    test = [record["text"] for record in doubtful(400, 1) if record["entities"]]

    def covered(**options):
        return sum("[NAME]" in x for x in trained.redact(test, **options)) / len(test)

    assert covered() < 0.9 < covered(recall=0.97)


def test_what_cannot_be_promised_is_refused(ssvm, model):
    write("test", json_lines(doubtful(5, 1)))
    ssvm("classify", "--recall", 0.9, "--min-confidence", 0.5, "test", model, status=2)
    ssvm("learn", "-c", 1, DEMO / "tickets.csv", "classes")
    done = ssvm("classify", "--recall", 0.9, DEMO / "tickets.csv", "classes", status=2)
    assert "marks entities" in done.err
