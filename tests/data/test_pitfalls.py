"""Files that are easy to misread or to learn badly from. Each test is a row of their cases.tsv."""

import csv
import json
import re
import shlex
import subprocess

import pytest
from support import ROOT, json_lines, section, text, weights, write

import prior_ssvm

PITFALLS = ROOT / "tests/fixtures/pitfalls"
with open(PITFALLS / "cases.tsv", encoding="utf-8") as file:
    CASES = {x["file"]: x for x in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)}

AS_THEIR_TWINS = (
    *("two-word-cells.csv", "stock-phrases.csv", "class-spellings.csv", "class-decimals.csv"),
    *("glued.txt", "relation-column.conll", "vote-rows.json", "imported-label.json", "choices.csv"),
)
NAMES = ["B-PER", "O", "O", "B-LOC", "O", "O", "O", "O"]


def labels_in(name, **options):
    return prior_ssvm.read(PITFALLS / name, **options).y


def recall(ssvm, model):
    return ssvm("classify", PITFALLS / "names.conll", model, "out").value("recall ")


@pytest.mark.parametrize("name", AS_THEIR_TWINS)
def test_a_file_gives_the_model_of_its_clean_twin(ssvm, name):
    ssvm("learn", "-c", 10, PITFALLS / name, "model")
    ssvm("learn", "-c", 10, PITFALLS / CASES[name]["twin"], "twin")
    assert weights("model") and weights("model") == weights("twin")


def test_names_are_found_in_text_with_no_capitals(ssvm):
    def n_found(*options):
        ssvm("learn", *options, PITFALLS / "many-names.conll", "model")
        ssvm("classify", "--format", "text", PITFALLS / "small-letters.txt", "model", "out")
        return text("out").count('"start"')

    assert n_found() >= 30
    assert n_found("--no-safeguards") == 0


@pytest.mark.parametrize("options", [(), ("-c", 10_000)])
@pytest.mark.parametrize(
    ("name", "plain"),
    [
        ("curly.conll", "contractions.conll"),
        ("skin-tones.csv", "replies.csv"),
        ("wide-letters.csv", "messages.csv"),
    ],
)
def test_characters_match_their_plain_forms_also_with_c(ssvm, name, plain, options):
    ssvm("learn", *options, PITFALLS / plain, "model")
    assert ssvm("classify", PITFALLS / name, "model").value("Accuracy on test set:") == 100


def test_copies_stay_in_one_fold(ssvm):
    ssvm("learn", "--json", "run", PITFALLS / "oversampled.csv", "model")
    scores = [trial["score"] for trial in json.loads(text("run"))["scores"]["trials"]]
    assert scores and max(scores) < 90


def test_dev_texts_that_were_trained_on_are_not_scored(ssvm):
    data = PITFALLS / "messages.csv"
    told = ssvm("learn", "--json", "run", "--dev", PITFALLS / "seen-dev.csv", data, "model")
    assert "Left out of every estimate: 30" in told.out
    assert max(trial["score"] for trial in json.loads(text("run"))["scores"]["trials"]) < 100


def test_texts_that_nobody_reached_are_not_learnt(ssvm):
    ssvm("learn", PITFALLS / "export-in-progress.jsonl", "model")
    assert recall(ssvm, "model") >= 70


def test_a_file_that_mostly_marks_a_new_type_keeps_the_old_ones(ssvm):
    ssvm("learn", PITFALLS / "names.conll", "prior")
    ssvm("adapt", "--prior", "prior", PITFALLS / "new-type-mostly.conll", "model")
    assert recall(ssvm, "model") >= 90


def test_a_row_for_each_label_is_refused_with_the_option_that_reads_it(ssvm):
    path = PITFALLS / "row-for-each.csv"
    assert "--structure multilabel" in ssvm("learn", path, "model", status=1).err

    ssvm("learn", "-c", 1000, "--structure", "multilabel", path, "model")
    ssvm("learn", "-c", 1000, PITFALLS / "row-for-each-clean.jsonl", "twin")
    assert weights("model") == weights("twin")


def test_rasas_yaml_has_the_classes_of_its_twin():
    assert sorted(labels_in("intents.yml")) == sorted(labels_in("messages.csv"))


def test_the_remedy_for_a_class_at_the_end_of_each_line_works(ssvm):
    path = PITFALLS / "class-last.txt"
    [command] = re.findall(r"sed -E '.*'", ssvm("learn", path, "model", status=1).err)
    write("data", subprocess.check_output([*shlex.split(command), path]))
    assert prior_ssvm.read("data").y == labels_in("messages.csv")


def test_rasas_json_gives_the_model_of_its_twin(ssvm):
    ssvm("learn", "-c", 10, PITFALLS / "wrapped-examples.json", "model")
    ssvm("learn", "-c", 10, PITFALLS / "wrapped-examples-clean.jsonl", "twin")
    assert weights("model") == weights("twin")


@pytest.mark.parametrize("name", ["span-keys.jsonl", "token-mentions.jsonl"])
def test_spans_under_other_keys_or_in_tokens_give_the_tags_of_the_columns(name):
    assert labels_in(name) == labels_in("names.conll")


def test_the_likeliest_field_for_the_class_is_named_first(ssvm):
    refusal = ssvm("learn", PITFALLS / "queue-field.jsonl", "model", status=1).err
    [field] = re.findall(r"--label-column '(\w+)'", refusal)
    assert labels_in("queue-field.jsonl", label_column=field) == labels_in("messages.csv")


def test_the_remedy_for_inclusive_ends_works(ssvm):
    path = PITFALLS / "last-letter-ends.jsonl"
    assert "add 1 to each end" in ssvm("learn", path, "model", status=1).err

    records = list(map(json.loads, text(path).splitlines()))
    for span in (span for record in records for span in record["label"]):
        span[1] += 1
    mended = prior_ssvm.read(write("data", json_lines(records))).y
    assert mended.pop(4) == ["O", "B-LOC", "O", "O", "O"]
    assert mended == labels_in("names.conll")


def test_spacys_patterns_are_a_gazetteer(ssvm):
    found = []
    for name in ("match-patterns.jsonl", "match-patterns-clean.tsv"):
        ssvm("learn", "-c", 10, "--gazetteer", PITFALLS / name, PITFALLS / "names.conll", "model")
        found.append([line.lower() for line in section("model", "gazetteer.1")])
    assert found[0] and found[0] == found[1]


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("vote-order.json", 12),
        ("label-passes.jsonl", 12),
        ("unannotated-docs.jsonl", 6),
        ("span-lists.jsonl", 12),
        ("span-groups.jsonl", 12),
    ],
)
def test_each_annotated_text_has_its_person_and_its_place(name, count):
    assert labels_in(name) == [NAMES] * count


def test_a_taxonomys_paths_are_the_classes():
    tasks = json.loads(text(PITFALLS / "taxonomy.json"))
    paths = [task["annotations"][0]["result"][0]["value"]["taxonomy"][0] for task in tasks]
    assert labels_in("taxonomy.json") == [" > ".join(path) for path in paths]


def test_doccanos_joined_classes_are_sets():
    rows = csv.DictReader(text(PITFALLS / "joined.csv").splitlines())
    assert labels_in("joined.csv") == [sorted(row["label"].split("#")) for row in rows]


def test_parquets_binary_strings_are_text():
    assert labels_in("byte-strings.parquet") == ["bill", "box", "app"] * 8
