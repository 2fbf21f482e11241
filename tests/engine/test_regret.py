import subprocess
import sys

import numpy as np
import pytest

import portfolio as pf
from tests.markets import eventful_prices, random_prices, table


def test_regret_on_covers_seesaw():
    prices = table(A=[1, 2, 1, 2, 1], B=[1, 1, 1, 1, 1.0])
    result = pf.backtest(prices, {"B": 1}, {"A": 0.25, "B": 0.75}, cost_bps=0)
    np.testing.assert_allclose(result.hindsight.iloc[-1], [1, (1.5 * 0.75) ** 2])
    assert list(result.regret.index) == ["safe", "benchmark", "learner"]
    assert list(result.regret) == ["best-asset", "best-constant"]
    learner = 2 * np.log(1.25 * 0.875)
    expected = [-learner, 2 * np.log(1.125) - learner]
    np.testing.assert_allclose(result.regret.loc["learner"], expected)


def test_baselines_cover_only_the_rows_of_the_run():
    prices = table(A=[1, 9, 9, 9], B=[np.nan, 1, 2, 3])
    result = pf.backtest(prices, {"A": 0.5, "B": 0.5})
    assert result.hindsight.index.equals(result.wealth.index)
    np.testing.assert_allclose(result.hindsight["best-asset"], [1, 2, 3])


def test_cash_is_a_candidate_only_where_the_run_has_it():
    prices = table(A=[4, 2, 1])
    assert pf.backtest(prices, learner=lambda history: {"A": 1}).hindsight.iloc[-1, 0] == 0.25
    assert pf.backtest(prices, learner={"CASH": 1}).hindsight.iloc[-1, 0] == 1


def test_the_curves_are_those_of_the_strategies_without_costs():
    prices = random_prices(assets=5, volatility=0.2)
    prices.iloc[:30, 2], prices.iloc[50:80, 3], prices.iloc[100:, 4] = np.nan, np.nan, 0
    result = pf.backtest(prices, "best-asset", "best-constant", cost_bps=0, stale_after=1)
    np.testing.assert_allclose(result.hindsight, result.wealth[["benchmark", "learner"]], 1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_best_constant_is_never_behind_best_asset(seed):
    final = pf.backtest(eventful_prices(seed)).hindsight.iloc[-1]
    assert final["best-constant"] >= final["best-asset"] * (1 - 1e-12) > 0


def test_ruin():
    one_left = pf.backtest(table(A=[1, 1, 0], B=[1, 1, 1]), {"A": 1}).regret
    assert (one_left.loc["benchmark"] == np.inf).all()
    assert not pf.backtest(table(A=[1, 1, 0], B=[1, 2, 0])).regret.any(axis=None)


def test_it_needs_no_solver_on_an_ordinary_market():
    script = (
        "import sys, portfolio as pf; pf.backtest(pf.sample_prices()).regret; pf.Kelly;"
        "assert 'cvxpy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
