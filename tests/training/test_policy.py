"""The search's rule, on tables of made-up trials."""

import numpy as np
import pytest

from prior_ssvm.training.choice import Candidate, Trial
from prior_ssvm.training.scoring import f1_of
from prior_ssvm.training.search import policy


def trial(c, right):
    """right marks each of some examples with 1 or 0."""
    hits = np.array(list(map(int, right)))
    return Trial(Candidate(c, None), *f1_of(np.c_[hits, np.ones((len(hits), 2))]))


@pytest.mark.parametrize(
    ("rows", "big", "chosen"),
    [
        (["1100", "1100", "1100"], [], 0),  # ties go to the least departure
        (["11110000", "11111100"], [], 1),  # it mends two and spoils none
        (["111110000000", "000001111110"], [], 0),  # one better, but on other examples
        (["00000000", "11111100", "11111100"], [], 1),
        (["11110000", "11111100"], [1], 0),  # a few examples justify no big step
        (["11110000" * 5, "11111100" * 5], [1], 1),
        (["11100000", "11111000", "11111110"], [2], 1),  # an unproven big step sets no bar
        (["1100", "1110"], [0, 1], 0),
    ],
)
def test_the_first_candidate_within_noise_of_the_best_wins(rows, big, chosen):
    trials = [trial(c, row) for c, row in enumerate(rows)]
    assert policy.first_of_the_best(trials, {trials[n].candidate for n in big}) is trials[chosen]


def test_without_noise_the_highest_score_wins():
    trials = [trial(0, "111110000000"), trial(1, "000001111110")]
    assert policy.first_of_the_best(trials, noise=0) is trials[1]


@pytest.mark.parametrize(
    ("source", "alone", "useless"),
    [
        ("0" * 20, "1" * 20, True),
        ("10" * 10, "10" * 9 + "11", False),
        ("1110" * 9, "1" * 36, False),
    ],
)
def test_a_prior_is_useless_only_if_it_trails_a_constant_and_the_target(source, alone, useless):
    assert policy.is_useless(trial(0, source), trial(1, alone), 50) == useless


def test_influences_give_the_bootstraps_standard_error_of_a_difference_in_f1():
    rng = np.random.default_rng(0)
    gold = rng.integers(0, 4, 400)
    first, second = (
        np.c_[hits, hits + rng.integers(0, 2, 400), gold]
        for hits in rng.binomial(gold, 0.7, (2, 400))
    )
    sums = np.c_[first, second][rng.integers(0, 400, (2000, 400))].sum(axis=1)
    f1 = 200 * sums[:, [0, 3]] / (sums[:, [1, 4]] + sums[:, [2, 5]])
    error = np.linalg.norm(f1_of(first)[1] - f1_of(second)[1])
    assert error == pytest.approx(np.std(f1[:, 0] - f1[:, 1]), rel=0.06)
