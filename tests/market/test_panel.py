import numpy as np
import pandas as pd
import pytest

import portfolio as pf
from tests.markets import eventful_prices

FORMS = {
    "newest first": lambda prices: prices.iloc[::-1],
    "dates as text": lambda prices: prices.set_axis(prices.index.strftime("%Y-%m-%d"))[::-1],
    "date objects": lambda prices: prices.set_axis(prices.index.date),
    "periods": lambda prices: prices.to_period("D"),
    "nullable floats": lambda prices: prices.astype("Float64"),
    "objects": lambda prices: prices.astype(object),
    "a block a column": lambda prices: pd.concat([prices[name].copy() for name in prices], axis=1),
    "a strided view": lambda prices: pd.DataFrame(
        np.repeat(prices.to_numpy(), 2, axis=1)[:, ::2], prices.index, prices.columns, copy=False
    ),
    "row order": lambda prices: pd.DataFrame(
        np.ascontiguousarray(prices), prices.index, prices.columns, copy=False
    ),
    "numbered columns": lambda prices: prices.set_axis(range(5), axis=1),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_dataframe_gives_the_same_result(form):
    prices = eventful_prices()
    expected = pf.backtest(prices, rebalance="weekly")
    result = pf.backtest(FORMS[form](prices), rebalance="weekly")
    np.testing.assert_array_equal(result.wealth, expected.wealth)
    np.testing.assert_array_equal(result.weights, expected.weights)


def test_the_callers_prices_are_untouched_and_still_writable():
    prices = eventful_prices()
    pf.backtest(prices)
    pd.testing.assert_frame_equal(prices, eventful_prices())
    prices.iloc[0, 0] = 7
    assert prices.iloc[0, 0] == 7
