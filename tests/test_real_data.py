"""Checks against other programs' results on public corpora. They need --data."""

import gzip
import json
import random
import subprocess
import sys

import pytest
from support import ROOT, text

import prior_ssvm


@pytest.mark.parametrize(
    ("corpus", "intervals"),
    [
        ("pos/general", {100: (383.07, 391.29), 1000: (1565.00, 1640.39)}),
        ("chunking/conll2000", {100: (276.08, 285.13), 1000: (1104.54, 1188.29)}),
    ],
)
def test_objectives_agree_with_svm_hmms_intervals(ssvm, corpora, corpus, intervals):
    subprocess.run(
        [
            sys.executable,
            ROOT / "benchmarks/featurize.py",
            ".",
            f"train={corpora / corpus}.train.conll.gz",
        ],
        check=True,
    )
    for c, (dual, primal) in intervals.items():
        result = ssvm("learn", "-c", c, "-e", 0.1, "train.dat", "/dev/null")
        assert result.value("dval=") <= primal and dual <= result.value("pval=")
        assert result.value("duality gap:") <= c * 0.1


def test_suspects_find_most_changed_intents(corpora):
    with gzip.open(corpora / "intents/clinc.train.jsonl.gz", "rt") as file:
        rows = [json.loads(next(file)) for _ in range(1500)]
    rng, classes = random.Random(0), sorted({row["label"] for row in rows})
    for i in (changed := rng.sample(range(len(rows)), 75)):
        rows[i]["label"] = rng.choice([x for x in classes if x != rows[i]["label"]])
    prior_ssvm.train(rows, suspects="suspects")
    first = [json.loads(line)["line"] - 1 for line in text("suspects").splitlines()[:75]]
    assert len({*first} & {*changed}) >= 55


def test_heart_matches_libsvm(ssvm, corpora):
    data = corpora / "heart/heart_scale.dat.gz"
    assert ssvm("kernel", "-t", 2, "-c", 1, "-g", 0.1, "-e", 0.00001, data, "model").value(
        "dval="
    ) == pytest.approx(98.1773, abs=1e-4)
    assert "(235 correct" in ssvm("classify", data, "model").out


def test_digits_match_libsvm(ssvm, corpora):
    ssvm("kernel", "-t", 2, "-g", 0.008, "-c", 10, corpora / "digits/usps.train.dat.gz", "model")
    assert ssvm("classify", corpora / "digits/usps.test.dat.gz", "model").value(
        "% ("
    ) == pytest.approx(1913, abs=3)


def test_protein_families(ssvm, corpora):
    ssvm(
        "kernel",
        "-t",
        "spectrum",
        "--kmer",
        3,
        "-c",
        10,
        corpora / "protein/families.train.tsv.gz",
        "model",
    )
    assert (
        ssvm("classify", corpora / "protein/families.test.tsv.gz", "model").value(
            "Accuracy on test set:"
        )
        >= 98
    )


def test_a_whole_treebank_keeps_all_but_its_label_field(ssvm, corpora):
    data = corpora / "samples/en_ewt-ud-dev.conllu.gz"
    assert "2,001 sequences, 25,147 tokens" in ssvm("learn", data, "model").err
    ssvm("classify", data, "model", "out")
    assert ssvm("eval", "--gold", data, "out").value("Accuracy:") > 98
