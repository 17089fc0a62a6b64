"""Files as annotation tools and other classifiers write them, with the outcome in cases.tsv."""

import csv
import re
import shlex

import pytest
import stand_in
from support import ROOT, weights

EXPORTS = ROOT / "tests/fixtures/exports"
with open(EXPORTS / "cases.tsv", encoding="utf-8") as file:
    CASES = {
        row["file"]: row for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
    }
# These commands need a shell or PyTorch, and have tests of their own.
OTHERS = ("gazetteer.csv", "attached-stops.conll", "legacy-vectors.vec", "unnamed-labels.py")


@pytest.fixture
def run(ssvm, tmp_path, monkeypatch):
    """A case's commands in this process. status is that of the last."""
    monkeypatch.chdir(EXPORTS)

    def run(line, status=0):
        line = re.sub(r" >/dev/null| 2>&1|; true", "", line.replace("$OUT", str(tmp_path)))
        *earlier, last = (shlex.split(x.removeprefix("ssvm-")) for x in line.split(" && "))
        for words in earlier:
            ssvm(*words)
        return "".join(ssvm(*last, status=status))

    return run


@pytest.mark.parametrize("name", [name for name in CASES if name not in OTHERS])
def test_an_export_has_the_right_outcome(run, tmp_path, name):
    command, (kind, _, pattern) = CASES[name]["command"], CASES[name]["expect"].partition(":")
    output = run(command, int(kind == "error"))
    assert re.search(pattern, output), output
    if kind.startswith("same"):
        found = weights(tmp_path / "model")
        run(command.replace(name, CASES[name]["twin"]))
        assert found and found == weights(tmp_path / "model")


def test_a_taggers_unnamed_labels_are_told_of(run, monkeypatch, tmp_path):
    stand_in.install(monkeypatch)
    stand_in.folder(tmp_path / "tagger", [f"LABEL_{n}" for n in range(7)])
    output = run("ssvm-adapt -c 1 --prior $OUT/tagger clean.conll $OUT/model")
    assert re.search(CASES["unnamed-labels.py"]["expect"].removeprefix("ok:"), output)


def test_a_gazetteer_in_csv_is_read(run):
    output = run("ssvm-learn -c 10 --gazetteer gazetteer.csv clean.conll $OUT/model")
    assert "none of its phrases" not in output


def test_an_option_that_was_given_is_not_advised(run):
    output = run("ssvm-learn -c 10 --split-sentences attached-stops.conll $OUT/model")
    assert "Use --split-sentences" not in output


def test_vectors_with_a_few_latin_1_words_are_not_called_binary(run):
    output = run("ssvm-learn -c 10 --vectors legacy-vectors.vec clean.conll $OUT/model", 1)
    assert "binary" not in output and "iconv" in output
