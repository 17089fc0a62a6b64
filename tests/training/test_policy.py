"""The search's decisions, on tables of made-up trials."""

import pytest

from prior_ssvm.adaptation.target_only import Variant
from prior_ssvm.training.choice import Candidate, Trial
from prior_ssvm.training.search import policy


def trial(score, c=1, **variant):
    return Trial(Candidate(c, Variant(**variant)), score, 1.0)


@pytest.mark.parametrize(
    ("stiffness", "score", "wins"),
    [(0.3, 80.9, False), (0.3, 81.1, True), (0, 81.9, False), (0, 82.1, True)],
)
def test_a_variant_must_beat_the_usual_one_by_more_than_noise(stiffness, score, wins):
    usual, rival = trial(80, stiffness=0.15), trial(score, stiffness=stiffness)
    assert policy.best_variant([usual, rival], usual.candidate.variant) is (
        rival if wins else usual
    )


@pytest.mark.parametrize(
    ("scores", "c"), [((80, 80.4, 80), 1), ((80, 80, 81), 10), ((81, 79, 80.9), 0.1)]
)
def test_the_nearest_c_of_the_best_wins(scores, c):
    assert policy.nearest_of_the_best(list(map(trial, scores, (0.1, 1, 10))), 1).candidate.c == c


@pytest.mark.parametrize(("high", "step"), [(84, 3), (82, None), (79.6, None), (79, 1 / 3)])
def test_c_moves_only_after_a_clear_win(high, step):
    assert policy.direction(trial(80, 0.3), trial(high))[1] == step


@pytest.mark.parametrize(("score", "scales"), [(79.6, [0.7]), (79, [])])
def test_a_scale_between_two_level_ones_is_tried(score, scales):
    found = policy.between(trial(80), [trial(score, prior_scale=0.5)])
    assert [each.variant.prior_scale for each in found] == scales


@pytest.mark.parametrize(
    ("alone", "source", "hurts"), [(80.5, 70, False), (81.5, 70, True), (80, 51, True)]
)
def test_the_target_alone_must_win_clearly_unless_the_prior_is_useless(alone, source, hurts):
    assert policy.prior_hurts(trial(alone), trial(80), (source, 1), 50) == hurts
