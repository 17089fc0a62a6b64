"""Without -c, a training report leads with the score to expect, and says what happened in words."""

import json
import re

import numpy as np
import pytest
from generated import accuracy, word
from support import DEMO, json_lines, text, write

SCRIPTS_LINES = ("Using:", "Number of iterations:", "Upper bound on duality gap:")


def half_random(n, seed, n_classes=2):
    """Texts whose first word gives the class, but for the three in ten that have a random one."""
    rng = np.random.default_rng(seed)
    records = []
    for i in range(n):
        label = i % n_classes
        sign = label if rng.random() < 0.7 else rng.integers(n_classes)
        words = [word(int(k)) for k in [sign, *rng.integers(100, 140, 4)]]
        records.append({"text": " ".join(words), "label": f"c{label}"})
    return json_lines(records)


def test_adapting_leads_with_the_estimate_what_was_kept_and_the_model(ssvm, news_model):
    report = ssvm("adapt", "--prior", news_model, DEMO / "sports.conll", "sports.model").out
    lead, details = report.split("\n\n")
    estimate, kept, where, converged = lead.splitlines()

    assert estimate.startswith("Estimated F1: source-only ") and kept.startswith("Kept: ")
    assert where == "Wrote the model to sports.model"
    assert converged.startswith("The fit converged")
    assert all(f"\n{start}" in details for start in SCRIPTS_LINES)


@pytest.mark.parametrize("n", [200, 3000])
def test_the_estimate_of_a_new_model_is_near_its_score(ssvm, n):
    report = ssvm("learn", "--json", "run", write("train", half_random(n, 0)), "model").out
    found = re.match(r"Estimated accuracy: ([\d.]+) \(give or take ([\d.]+)", report)
    estimate, error = map(float, found.groups())

    score = accuracy("model", write("test", half_random(4000, 1)))
    assert 0.5 < error < 4
    assert estimate == pytest.approx(score, abs=2.5 * error)
    recorded = json.loads(text("run"))["scores"]["estimate"]
    assert recorded == pytest.approx({"score": estimate, "standard_error": error}, abs=0.05)


def test_classes_of_three_examples_give_no_estimate(ssvm):
    report = ssvm("learn", write("train", half_random(30, 0, n_classes=10)), "model").out
    assert report.startswith("Wrote the model to model\n")


def test_a_fit_that_was_stopped_says_so(ssvm):
    report = ssvm("learn", "--max-passes", 1, "-e", 1e-6, DEMO / "news.conll", "model").out
    assert "\nThe fit was stopped by max-passes before it converged.\n" in report


def test_with_c_the_report_is_the_details_alone(ssvm):
    assert ssvm("learn", "-c", 10, DEMO / "sports.conll", "model").out.startswith("Using: -c 10 ")
