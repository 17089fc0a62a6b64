"""What a model finds in a file, beside what it found in its held-out training text."""

import json
import random
from collections import Counter

import pytest
from support import DEMO, ROOT, json_lines, settings, text, write

import prior_ssvm

STALE = "may be stale"
TOPICS = {"red": range(20), "green": range(20, 40), "blue": range(40, 60)}


def messages(n, seed, topics=tuple(TOPICS), is_mixed=False):
    """Return records whose words all belong to their class, or else two to each class."""
    rng = random.Random(seed)
    records = []
    for label in rng.choices(topics, k=n):
        sources = 2 * list(TOPICS) if is_mixed else 6 * [label]
        words = [f"w{rng.choice(TOPICS[source])}" for source in sources]
        records.append({"text": " ".join(words), "label": label})
    return json_lines(records)


def classified(ssvm, *arguments):
    """Return the record's findings, and the warnings."""
    warnings = ssvm("classify", "--json", "run", *arguments).err
    return json.loads(text("run"))["findings"], warnings


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    path = tmp_path_factory.mktemp("staleness") / "train.jsonl"
    path.write_text(messages(200, 0))
    return prior_ssvm.train(path)


@pytest.fixture
def classifier(trained):
    write("train", messages(200, 0))
    trained.save("model")
    return "model"


@pytest.mark.parametrize("output", [(), ("out",), ("out", "--output-format", "jsonl")])
def test_text_that_the_model_is_unsure_of_gets_one_warning(ssvm, classifier, output):
    write("mixed", messages(300, 1, is_mixed=True))
    findings, warnings = classified(ssvm, "mixed", classifier, *output)
    assert warnings.count(STALE) == 1
    assert findings["file"]["confidence"] < 0.8 < findings["held_out"]["confidence"]


@pytest.mark.parametrize(
    "content",
    [messages(300, 1), messages(300, 1, ["red"]), messages(30, 1, is_mixed=True)],
    ids=["alike", "one class", "too small"],
)
def test_other_files_get_none(ssvm, classifier, content):
    assert STALE not in classified(ssvm, write("test", content), classifier)[1]


def test_a_tagger_that_finds_hardly_anything_gets_the_warning(ssvm, news_model):
    lines = text(DEMO / "news.conll").splitlines()
    words = [line.split()[0] for line in lines if line.endswith("O")]
    write("plain", "".join(" ".join(words[i : i + 10]) + "\n" for i in range(len(words) - 10)))
    assert "entities in 100 tokens" in classified(ssvm, "--format", "text", "plain", news_model)[1]
    assert STALE not in classified(ssvm, DEMO / "news.conll", news_model)[1]


def test_the_files_findings_are_those_of_its_answers_whatever_is_asked(ssvm, news_model):
    arguments = "--format", "text", DEMO / "sports.txt", news_model
    whole = classified(ssvm, *arguments, "out")[0]["file"]
    entities = [x for line in text("out").splitlines() for x in json.loads(line)["entities"]]
    counts = Counter(entity["label"] for entity in entities)
    rates = {name: count / json.loads(text("run"))["tokens"] for name, count in counts.items()}
    confidence = sum(entity["confidence"] for entity in entities) / len(entities)
    assert whole["rates"] == pytest.approx(rates, abs=1e-6)
    assert whole["confidence"] == pytest.approx(confidence, abs=1e-4)

    write("rules", "WORD\t\\b[a-z]+\\b\n")
    for options in (("--rules", "rules"), ("--min-confidence", 0.99)):
        sample = classified(ssvm, *options, *arguments, "out")[0]["file"]
        assert sample["rates"] == pytest.approx(rates, abs=0.02)


def test_held_out_rates_are_near_those_of_the_training_labels(ssvm, classifier):
    counts = Counter(json.loads(line)["label"] for line in text("train").splitlines())
    held_out = classified(ssvm, "train", classifier)[0]["held_out"]
    assert held_out["rates"] == pytest.approx({x: n / 200 for x, n in counts.items()}, abs=0.02)


def test_adapting_records_the_new_text_unless_it_lacks_classes(ssvm, classifier):
    write("mixed", messages(150, 1, is_mixed=True))
    ssvm("adapt", "--prior", classifier, "mixed", "adapted")
    assert settings("adapted", "held-out")["tokens"] == "150"
    write("test", messages(300, 2, is_mixed=True))
    assert STALE not in classified(ssvm, "test", "adapted")[1]

    ssvm("adapt", "--prior", classifier, write("red", messages(30, 3, ["red"])), "reddened")
    assert settings("reddened", "held-out") == settings(classifier, "held-out")


def test_a_student_has_findings_of_its_own(ssvm, classifier):
    ssvm("distill", classifier, write("pile", messages(600, 1)), "student")
    assert settings("student", "held-out")["tokens"] == "60"
    assert STALE in classified(ssvm, write("test", messages(300, 2, is_mixed=True)), "student")[1]


def test_renaming_keeps_the_findings_and_dropping_forgets_them(ssvm, classifier):
    rates = classified(ssvm, "train", classifier)[0]["held_out"]["rates"]
    rates["pink"] = rates.pop("red")
    ssvm("inspect", "--label-map", "red=pink", "--output", "renamed", classifier)
    assert classified(ssvm, "train", "renamed")[0]["held_out"]["rates"] == rates

    for edit in (("--drop", "red"), ("--label-map", "red=blue")):
        ssvm("inspect", *edit, "--output", "edited", classifier)
        assert classified(ssvm, "train", "edited")[0]["held_out"] is None


@pytest.mark.parametrize(("old", "new"), [("tokens\t", "tokens\t-"), ("\tcount\t", "\tcount\t-")])
def test_damaged_findings_are_refused(old, new):
    head, mark, rest = text(ROOT / "tests/fixtures/models/1/held-out.model").partition("[held-out]")
    with pytest.raises(prior_ssvm.DataError):
        prior_ssvm.load(write("model", head + mark + rest.replace(old, new, 1)))
