import itertools
import math

import numpy as np
import pytest

from backtests.easy_and_hard_data import against
from portfolio import SettingError, online
from portfolio.online import FTL, AdaHedge, DProd, FixedShare, FlipFlop, Hedge, best_expert_loss
from tests.online import oracles

ROUNDS = 200
DEFINITIONS = {
    "hedge": (Hedge, oracles.hedge),
    "fixed hedge": (lambda n: Hedge(n, eta=2), lambda x: oracles.hedge(x, 2)),
    "adahedge": (AdaHedge, lambda x: oracles.flipflop(x, always_hedge=True)),
    "flipflop": (FlipFlop, oracles.flipflop),
    "ftl": (FTL, oracles.ftl),
    "ftl(1)": (lambda n: FTL(n, window=1), lambda x: oracles.ftl(x, 1)),
    "ftl(7)": (lambda n: FTL(n, window=7), lambda x: oracles.ftl(x, 7)),
    "ftl(999)": (lambda n: FTL(n, window=999), oracles.ftl),
    "fixed share": (
        lambda n: FixedShare(n, eta=0.7, alpha=0.02),
        lambda x: oracles.fixed_share(x, 0.7, 0.02),
    ),
    "dprod": (
        lambda n: DProd(n, horizon=ROUNDS),
        lambda x: oracles.dprod(x, np.full(x.shape, 1 / x.shape[1])),
    ),
    "dprod(ftl)": (
        lambda n: DProd(n, horizon=ROUNDS, reference="ftl"),
        lambda x: oracles.dprod(x, oracles.ftl(x)),
    ),
}


@pytest.mark.parametrize("name", DEFINITIONS)
@pytest.mark.parametrize("experts", [2, 5, 37])
@pytest.mark.parametrize("ties", [False, True])
def test_any_cut_into_blocks_and_rounds_follows_the_definition(name, experts, ties):
    make, oracle = DEFINITIONS[name]
    losses = np.random.default_rng(experts).random((ROUNDS, experts))
    losses = losses.round() if ties else losses
    learner = make(experts)
    runs = [learner.play(part) for part in (losses[:50], losses[:0], iter(losses[50:90]))]
    runs.append(learner.play(np.asfortranarray(losses[90:])))
    expected = np.array(list(oracle(losses)))
    np.testing.assert_allclose(np.vstack([run.decisions for run in runs]), expected, atol=1e-10)
    suffered = np.hstack([run.losses for run in runs])
    np.testing.assert_allclose(suffered, (expected * losses).sum(1), atol=1e-10)


def test_a_window_forgets_its_rounding_errors_too():
    learner = FTL(3, window=5)
    learner.play(np.random.default_rng(0).random((1003, 3)))
    learner.play(np.full((5, 3), 0.1))
    assert learner.decide().tolist() == [1 / 3] * 3


@pytest.mark.parametrize("make", [AdaHedge, FlipFlop, Hedge])
def test_identical_experts_keep_equal_weights(make):
    losses = np.random.default_rng(0).random((500, 1)).repeat(7, axis=1)
    np.testing.assert_allclose(make(7).play(losses).decisions, 1 / 7)


@pytest.mark.parametrize("name", DEFINITIONS)
def test_a_long_one_sided_run_ends_on_the_winner(name):
    learner = DEFINITIONS[name][0](2)
    learner.play(np.tile([1.0, 0.0], (100_000, 1)))
    assert learner.decide() == pytest.approx([0, 1], abs=0.03)


@pytest.mark.parametrize("experts", [2, 10])
def test_worst_case_bounds_against_an_adaptive_adversary(experts):
    rounds, segments = 2000, 3
    losses = against(Hedge(experts), rounds, experts)
    regret = Hedge(experts).play(losses).losses.cumsum() - best_expert_loss(losses)
    assert np.all(regret <= np.sqrt(np.arange(1, rounds + 1) * math.log(experts)))

    settings = {"horizon": rounds, "segments": segments}
    losses = against(FixedShare.tuned(experts, **settings), rounds, experts)
    learner = FixedShare.tuned(experts, **settings)
    regret = learner.play(losses).losses.sum() - best_expert_loss(losses, segments=segments)[-1]
    assert 0 < regret <= learner.eta * rounds / 4


def test_fixed_share_tuning():
    learner = FixedShare.tuned(4, horizon=5, segments=3)
    assert learner.alpha == 0.5
    assert learner.eta == pytest.approx(math.sqrt(8 * 10 * math.log(2) / 5))


@pytest.mark.parametrize(("experts", "segments", "gap"), [(2, 2, 0.2), (5, 4, 0.3), (10, 10, 0.8)])
def test_lemma_1(experts, segments, gap):
    rounds, regrets = 20_000, []
    unrounded = 4 * math.log(experts * rounds / segments) / gap**2
    leader = np.arange(rounds) * segments // rounds % experts
    means = 0.5 + gap / 2 - gap * (np.arange(experts) == leader[:, None])
    for seed in range(20):
        learner = FTL.tuned(experts, horizon=rounds, segments=segments, gap=gap)
        run = learner.play(np.random.default_rng(seed).random(means.shape) < means)
        regrets.append((run.decisions * means).sum() - means.min(1).sum())
    assert learner.window == math.ceil(unrounded)
    assert 0 < np.mean(regrets) <= segments * unrounded + 2 * segments


@pytest.mark.parametrize("segments", [1, 2, 3, 50])
def test_the_best_sequence_is_the_best_of_all_sequences(segments):
    losses = np.random.default_rng(segments).random((6, 3))
    expected = [
        min(
            losses[range(rounds), path].sum()
            for path in itertools.product(range(3), repeat=rounds)
            if np.count_nonzero(np.diff(path)) < segments
        )
        for rounds in range(1, 7)
    ]
    np.testing.assert_allclose(best_expert_loss(losses, segments=segments), expected)


@pytest.mark.parametrize(
    ("make", "setting"),
    [
        (lambda: Hedge(1), "experts"),
        (lambda: Hedge(2, eta=0), "eta"),
        (lambda: FTL(2, window=2.5), "window"),
        (lambda: FTL(2, window=10**12), "window"),
        (lambda: FTL.tuned(2, horizon=10, segments=2, gap=0), "gap"),
        (lambda: FixedShare.tuned(2, horizon=10, segments=1), "segments"),
        (lambda: FixedShare.tuned(2, horizon=10, segments=10), "segments"),
        (lambda: DProd(10, horizon=2), "horizon"),
        (lambda: DProd(2, horizon=9, reference="flt"), "reference"),
        (lambda: online.best_expert_loss([[0, 1]], segments=0), "segments"),
    ],
)
def test_bad_settings_are_named(make, setting):
    with pytest.raises(SettingError, match=f"^{setting} must"):
        make()
