import pandas as pd

import portfolio as pf


def test_the_sample_market_is_seeded():
    pd.testing.assert_frame_equal(pf.sample_prices(), pf.sample_prices())
    assert not pf.sample_prices(1).equals(pf.sample_prices())


def test_it_has_a_crash_and_stocks_are_riskier_than_bonds():
    prices = pf.sample_prices()
    assert prices.STOCKS.pct_change(25).min() < -0.2
    volatility = prices.pct_change().std()
    assert volatility.STOCKS > 2 * volatility.BONDS


def test_results_say_that_it_is_simulated():
    result = pf.backtest(pf.sample_prices())
    assert "SIMULATED" in str(result)
    assert result.summary()["simulated"] is True
