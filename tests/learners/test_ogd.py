import numpy as np
import pytest

import portfolio as pf
from tests.markets import eventful_prices, random_prices, table


def project(point):
    ordered = np.sort(point)[::-1]
    thresholds = (ordered.cumsum() - 1) / np.arange(1, len(point) + 1)
    return np.maximum(point - thresholds[ordered > thresholds][-1], 0)


@pytest.mark.parametrize("step", [1, 0.1])
def test_ogd_follows_its_definition_from_the_benchmarks_weights(step):
    prices = random_prices(200, 6)
    weights, squares, wealth = np.array([0.6, 0.4, 0, 0, 0, 0]), 0, [1]
    for relatives in prices.to_numpy()[1:] / prices.to_numpy()[:-1]:
        wealth.append(wealth[-1] * weights @ relatives)
        gradient = -relatives / (weights @ relatives)
        squares += ((gradient - gradient.mean()) ** 2).sum()
        weights = project(weights - step * gradient / np.sqrt(squares))
    result = pf.backtest(prices, {"A": 60, "B": 40}, pf.OGD(step), cost_bps=0)
    np.testing.assert_allclose(result.wealth.learner, wealth, rtol=1e-10)


def test_ogd_nears_the_best_constant_portfolio_on_covers_example():
    prices = table(A=np.ones(2001), B=np.resize([1, 2], 2001))
    result = pf.backtest(prices, {"A": 1}, "ogd", cost_bps=0)
    regret = 1000 * np.log(9 / 8) - np.log(result.wealth.learner.iloc[-1])
    assert 0 < regret < 2 * np.sqrt(2000 * 0.5)


def test_assets_that_move_as_one_leave_the_weights_alone():
    level = random_prices(50, 1).A.to_numpy()
    result = pf.backtest(table(A=level, B=3 * level, C=0.7 * level), {"A": 60, "B": 40})
    assert result.turnover.learner.max() < 1e-12


def test_a_late_listing_is_taken_up():
    prices = eventful_prices()
    prices["C"] *= 1.02 ** np.arange(len(prices))
    weights = pf.backtest(prices, {"A": 60, "B": 40}, "ogd").weights.C
    assert not weights.iloc[:30].any() and weights.iloc[-1] > 0.05
