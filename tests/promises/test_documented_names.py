"""Uses the lines, flags and names that the manual promises. test_docs.py runs its examples."""

import importlib
import re

import numpy as np
from support import DEMO, INTEROP, ROOT, sentences, text

import prior_ssvm

COMMANDS = ("learn", "adapt", "distill", "classify", "eval", "compare", "kernel", "inspect")
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("data_formats/*.md")]
NOT_OURS = ("--split", "--me")  # of the benchmarks and of Wapiti
NUMBER = r"[0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)?"


def shapes(lines):
    return {re.sub(NUMBER, "N", line) for line in lines.splitlines() if line}


def test_the_lines_that_scripts_rely_on_are_printed(ssvm, news_model):
    manual = text(ROOT / "docs/commands.md")
    promised = re.search(r"rely on the wording.*?```\n(.*?)```", manual, re.DOTALL)[1]
    printed = ssvm("learn", "-c", 10, "-e", 0.00001, INTEROP / "seq.train", "model").out
    printed += ssvm("classify", INTEROP / "seq.test", "model").out
    printed += ssvm("classify", DEMO / "sports.conll", news_model).out
    assert len(shapes(promised)) > 10
    assert shapes(promised) <= shapes(printed)


def test_every_flag_in_the_manual_belongs_to_a_command():
    flags = {"--help", *NOT_OURS}
    for name in COMMANDS:
        module = importlib.import_module(f"prior_ssvm.cli.{name}_command")
        for parameter in module.command.params:
            flags.update(parameter.opts, parameter.secondary_opts)
    named = {
        flag for page in PAGES for flag in re.findall(r"`(--[a-z-]*[a-z])(?: [^`]*)?`", text(page))
    }
    assert len(named) > 50
    assert named <= flags


def test_a_taggers_methods_agree_with_each_other(news_model):
    model = prior_ssvm.load(news_model)
    words, gold = sentences(DEMO / "sports.conll")
    data = prior_ssvm.read(words, gold, like=model)
    predicted = model.predict(data)

    assert data.y == gold
    assert model.training["converged"] == "yes"
    assert [paths[0][0] for paths in model.nbest(words, 2)] == predicted
    assert list(map(len, model.margins(words))) == list(map(len, words))
    assert model.decision_function(words).shape == (sum(map(len, words)), len(model.labels))
    assert model.score(words, predicted) == 1
    assert model.predict(words, pins=predicted, constrain=True, beam=50) == predicted


def test_short_flags_have_the_keywords_that_the_manual_gives(ssvm):
    flags = "-c 10 --t 2 --e 1 -o 1 -p 2"
    keywords = {
        "C": 10,
        "transitions": 2,
        "emission_order": 1,
        "slack_power": 2,
        "rescaling": "slack",
    }
    ssvm("learn", *flags.split(), "--max-passes", 3, INTEROP / "seq.train", "from-flags")
    prior_ssvm.train(INTEROP / "seq.train", **keywords, max_passes=3).save("from-keywords")
    assert text("from-keywords") == text("from-flags")

    ssvm("kernel", "-c", 1, "-j", 3, INTEROP / "binary.train", "from-flags")
    kernel = prior_ssvm.train_kernel(INTEROP / "binary.train", C=1, positive_weight=3)
    np.testing.assert_allclose(
        kernel.decision_function(INTEROP / "binary.test"),
        prior_ssvm.load("from-flags").decision_function(INTEROP / "binary.test"),
    )
