"""Orders against brute force, and their invariants on seeded cases."""

import itertools
from decimal import Decimal

import numpy as np
import pytest

from portfolio.live.rounding import Desk, choose_orders


def random_case(seed, assets, size):
    rng = np.random.default_rng(seed)
    prices = rng.uniform(5, 400, assets).round(2)
    held = np.floor(rng.dirichlet(np.ones(assets)) * size / prices) + rng.choice([0, 0.5], assets)
    desk = Desk(
        held,
        prices,
        rng.choice([1.0, 1.0, 2.0] if assets < 4 else [0, 0.001, 1, 1, 10], assets),
        rng.choice([0, 5e-4, 0.01], assets),
        round(rng.uniform(0, 0.3) * size, 2),
        fee=rng.choice([0, 0, 4.95]),
        min_trade=rng.choice([0, 0, 150]),
        buy_only=rng.random() < 0.15,
    )
    target = rng.dirichlet(np.ones(assets + 1)) * desk.size * 0.995
    benchmark = target * rng.uniform(0.6, 0.97) * (rng.random(assets + 1) < 0.8)
    return desk, target, benchmark, 0.02 * target, rng.choice([0, 0.5]) * desk.cash


def outcome(desk, orders):
    """Positions and cash in money, for one set of orders or many."""
    amounts = orders * desk.prices
    paid = amounts + np.abs(amounts) * desk.costs + desk.fee * (orders != 0)
    cash = desk.cash - paid.sum(axis=-1, keepdims=True)
    return np.concatenate([(desk.held + orders) * desk.prices, cash], axis=-1)


@pytest.mark.parametrize("seed", range(40))
def test_orders_obey_every_rule(seed):
    desk, target, benchmark, learner, buffer = random_case(seed, 4 + seed % 5, 10 ** (3 + seed % 5))
    orders = choose_orders(desk, target, benchmark, learner, buffer)
    assert outcome(desk, orders)[-1] >= buffer - 1e-13 * desk.size
    assert (desk.held + orders >= 0).all()
    lots = orders[desk.lots > 0] / desk.lots[desk.lots > 0]
    np.testing.assert_allclose(lots, lots.round(), rtol=1e-12, atol=1e-8)
    assert (np.abs(orders * desk.prices)[orders != 0] >= desk.min_trade - 1e-6).all()
    assert not desk.buy_only or (orders >= 0).all()
    if seed % 4 == 0:
        assert (orders == choose_orders(desk, target, benchmark, learner, buffer)).all()


@pytest.mark.parametrize("seed", range(60))
def test_orders_are_the_closest_that_keep_the_best_floor(seed):
    desk, target, benchmark, learner, buffer = random_case(seed, 3, 1500)
    choices = []
    for held, price, lot in zip(desk.held, desk.prices, desk.lots, strict=True):
        sizes = lot * np.arange(0 if desk.buy_only else -(held // lot), desk.size / price / lot)
        choices.append(sizes[(sizes == 0) | (np.abs(sizes) * price >= desk.min_trade)])
    every = outcome(desk, np.array(list(itertools.product(*choices))))
    every = every[every[:, -1] >= buffer]
    chosen = outcome(desk, choose_orders(desk, target, benchmark, learner, buffer))

    def secured(after):
        return (after[..., benchmark > 0] / benchmark[benchmark > 0]).min(axis=-1, initial=1)

    assert secured(chosen) == pytest.approx(secured(every).max(), abs=1e-8)
    safe = every[(every >= benchmark + learner).all(axis=1)]
    if len(safe):
        assert (chosen >= benchmark + learner - 1e-6).all()
        best = np.maximum(target - safe, 0).sum(axis=1).min()
        assert np.maximum(target - chosen, 0).sum() <= best + 3e-4 * desk.size


@pytest.mark.parametrize(
    ("price", "shares", "cost", "fee"),
    [
        ("100", 10, "0", "0"),
        ("0.1", 3, "0", "0"),
        ("33.33", 7, "0.0005", "0"),
        ("579.11", 173, "0.001", "4.95"),
    ],
)
def test_the_exact_budget_is_spent_and_a_cent_less_is_not(price, shares, cost, fee):
    budget = Decimal(price) * shares * (1 + Decimal(cost)) + Decimal(fee)
    target, none = np.array([float(price) * shares, 0]), np.zeros(2)
    for cash, bought in ((budget, shares), (budget - Decimal("0.01"), shares - 1)):
        arrays = (np.array([float(x)]) for x in (0, price, 1, cost))
        desk = Desk(*arrays, float(cash), float(fee))
        assert choose_orders(desk, target, none, none, 0).tolist() == [bought]


def test_a_cent_counts_in_a_large_account():
    desk = Desk(np.array([0.0, 1e6]), np.array([100.0, 500]), np.ones(2), np.zeros(2), 999.99)
    target = np.array([1000, 5e8, 0])
    assert choose_orders(desk, target, target * [0, 1, 0], 0 * target, 0).tolist() == [9, 0]


def test_a_floor_rounds_a_position_up():
    desk = Desk(np.zeros(2), np.array([300.0, 10]), np.ones(2), np.zeros(2), 1000)
    target, none = np.array([320.0, 680, 0]), np.zeros(3)
    assert choose_orders(desk, target, none, none, 0).tolist() == [1, 68]
    assert choose_orders(desk, target, np.array([310.0, 0, 0]), none, 0).tolist() == [2, 40]
