import math

import numpy as np
import pytest

from portfolio import DataError
from portfolio.online import EXP3, UCB, TwoPointBandit
from tests.online import oracles


@pytest.mark.parametrize(
    ("make", "oracle"),
    [
        (lambda: UCB(4), oracles.ucb),
        (
            lambda: EXP3(4, seed=np.random.default_rng(5)),
            lambda losses: oracles.exp3(losses, np.random.default_rng(5).spawn(1)[0]),
        ),
    ],
)
def test_blocks_and_single_rounds_follow_the_definition(make, oracle):
    losses = np.random.default_rng(0).integers(3, size=(400, 4)) / 2
    learner = make()
    pulled = learner.play(losses[:2]).decisions.tolist()
    for loss in losses[2:100]:
        pulled.append(learner.decide())
        learner.learn(loss[pulled[-1]])
    run = learner.play(losses[100:])
    assert pulled + run.decisions.tolist() == list(oracle(losses))
    np.testing.assert_array_equal(run.losses, losses[np.arange(100, 400), run.decisions])


def test_pseudo_regret_bounds():
    rounds, gaps = 20_000, np.array([0.3, 0.2, 0.0, 0.4])
    exp3, ucb = [], []
    for seed in range(10):
        losses = np.random.default_rng(seed).random((rounds, 4)) < 0.3 + gaps
        exp3.append(gaps[EXP3(4, seed=seed).play(losses).decisions].sum())
        ucb.append(gaps[UCB(4).play(losses).decisions].sum())
    assert np.mean(exp3) <= 2 * math.sqrt(rounds * 4 * math.log(4))
    assert np.mean(ucb) <= sum(8 * math.log(rounds) / gap + 4.3 * gap for gap in gaps if gap)


def test_only_the_two_proposed_arms_are_observed():
    losses = np.random.default_rng(0).random((300, 6))
    whole, by_function, by_mapping = (
        TwoPointBandit(EXP3(6, seed=1), UCB(6), seed=2) for _ in range(3)
    )
    run = whole.play(losses)
    for loss, arm in zip(losses, run.decisions, strict=True):
        proposed, asked = set(by_function.proposals), []
        assert by_function.decide() == arm
        assert by_function.learn(lambda i, a=asked, x=loss: a.append(i) or x[i]) == loss[arm]
        assert sorted(asked) == sorted(proposed)
        by_mapping.learn({i: loss[i] for i in proposed})
    np.testing.assert_allclose(by_mapping.report().shares, whole.report().shares)
    np.testing.assert_array_equal(whole.report().losses_b, UCB(6).play(losses).losses)


class Stubborn:
    def __init__(self, arm):
        self.arm, self.told = arm, []

    def decide(self):
        return self.arm

    def learn(self, loss):
        self.told.append(loss)


def test_your_own_learner_is_told_its_own_loss_alone():
    a, b = Stubborn(0), Stubborn(2)
    TwoPointBandit(a, b, seed=0).play(np.array([[0.1, 0.2, 0.3], [0.4, 0.5, 0.6]]))
    assert (a.told, b.told) == ([0.1, 0.4], [0.3, 0.6])


@pytest.mark.parametrize(
    ("arm", "loss", "message"),
    [
        (1, {0: 0.5}, "round 1: no loss was given for B's arm, 1"),
        (-1, [0.5, 0.5], "round 1: no loss was given for B's arm, -1"),
        (1, 0.5, "round 1: no loss was given for A's arm"),
        (1, [0.5, 2], r"round 1: B's loss is 2.0, outside \[0, 1\]"),
    ],
)
def test_unusable_feedback_reaches_neither_learner(arm, loss, message):
    player = TwoPointBandit(Stubborn(0), Stubborn(arm), seed=0)
    with pytest.raises(DataError, match=message):
        player.learn(loss)
    assert player.a.told == player.b.told == []


@pytest.mark.parametrize("loss", [math.nan, -0.1, [0.1, 0.2]])
def test_a_lone_learner_refuses_all_but_one_number_in_range(loss):
    with pytest.raises(DataError, match="round 1: the arm's loss"):
        UCB(2).learn(loss)
