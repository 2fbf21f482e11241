import numpy as np
import pandas as pd
import pytest

import portfolio as pf
from tests.markets import table

PRICES = table(SPY=[1, 2, 3], TLT=[1, 1, 1])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"benchmark": {"SPY": 60, "TLX": 40}}, "benchmark names TLX.*Did you mean 'TLT'"),
        ({"learner": "spy=100"}, "learner names spy.*Did you mean 'SPY'"),
        ({"benchmark": {"SPY": 0.6, "TLT": 0.3}}, "sum to 0.9, not 1 or 100.*CASH"),
        ({"benchmark": "SPY=90,TLT=60"}, "sum to 150.*leverage"),
        ({"benchmark": {"SPY": 1.2, "TLT": -0.2}}, "TLT has the weight -0.2, a short position"),
        ({"benchmark": {"SPY": 1, "TLT": np.nan}}, "weight of TLT is NaN"),
        ({"benchmark": {"SPY": "all"}}, "weight of SPY is 'all'"),
        ({"benchmark": "SPY=60,SPY=40"}, "SPY is given twice"),
        ({"benchmark": "SPY=60,TLT"}, "expected NAME=VALUE, not 'TLT'"),
        ({"benchmark": "SPY"}, "write SPY=100"),
        ({"benchmark": 0.6}, "benchmark must be a strategy"),
        ({"learner": "hedg"}, "Did you mean 'hedge'"),
        ({"learner": "hedge:etta=1"}, "hedge has no setting 'etta'. Did you mean 'eta'"),
        ({"learner": "hedge:eta=-1"}, "hedge: eta must be a number above 0"),
        ({"learner": lambda history: [np.nan, 1]}, "on 2024-01-01: the weight of SPY is NaN"),
        ({"combiner": "prd"}, "combiner must be one of.*Did you mean 'prod'"),
        *(
            ({"floor": bad}, "floor must be a number above 0 and below 1")
            for bad in (0, 1, 90, np.nan, "x", True)
        ),
        ({"reserve": 0.2}, "reserve must be .* at most 0.1"),
        ({"cost_bps": -1}, "cost_bps must be"),
        ({"cost_bps": {"SPY": 1}}, "no cost for TLT"),
        ({"lag": 0.5}, "lag must be a whole number"),
        ({"lag": 10**400}, "lag must be a whole number"),
        ({"benchmark": {"SPY": 10**400}}, "weight of SPY is inf"),
        ({"learner": lambda history: [10**400, 1]}, "expected weights by asset"),
        ({"learner": "universal:seed=4294967296"}, "below 4294967296, not 4294967296"),
        ({"rebalance": "montly"}, "Did you mean 'monthly'"),
        ({"renew": "daily"}, "renew must be one of yearly, peak"),
        ({"guard": "no"}, "guard must be"),
        ({"max_drop": 20}, "max_drop must be"),
        ({"cash_rate": 4}, "cash_rate .a fraction a year. must be"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(pf.PortfolioError, match=message):
        pf.backtest(PRICES, **settings)


@pytest.mark.parametrize(
    ("prices", "message"),
    [
        (table(A=[1, 0, 1]), "A has the price 0 on 2024-01-02"),
        (table(A=[0, 0, 0], B=[1, 1, 1]), "A has the price 0 on 2024-01-01"),
        (table(A=[1, 1, -2]), "A has the price -2 on 2024-01-03"),
        (table(A=[1, np.inf, 1]), "A has the price inf on 2024-01-02"),
        (PRICES.iloc[[0, 1, 1]], "2024-01-02 appears more than once"),
        (PRICES[["SPY", "SPY"]], "more than one column for SPY"),
        (PRICES.rename_axis("Date").reset_index(), "column Date .* index by it"),
        (PRICES.assign(TLT="n/a"), "column TLT of the prices must hold floats"),
        (PRICES.set_axis([20240103, 20240102, 20240101]), "not in rising order"),
        (PRICES.set_axis(["03/01/2024", "02/01/2024", "01/01/2024"]), "to_datetime"),
        (PRICES.set_axis(pd.to_datetime(["2024-01-01", None, "2024-01-03"])), "row 1 .* no date"),
        (PRICES.iloc[:1], "the last row of prices"),
        (PRICES.iloc[:0], "empty"),
        (PRICES * np.nan, "no asset with a price"),
        (table(A=[1e-200, 1, 1e200]), "wealth passes 1e308 on 2024-01-03"),
        ("prices.csv", "read_prices"),
    ],
)
def test_bad_prices_are_named(prices, message):
    with pytest.raises(pf.PortfolioError, match=message):
        pf.backtest(prices)


@pytest.mark.parametrize(
    "settings",
    [{"rebalance": "monthly"}, {"renew": "yearly"}, {"cash_rate": 0.02, "learner": {"CASH": 1}}],
)
def test_calendar_settings_need_dates(settings):
    with pytest.raises(pf.SettingError, match=f"{next(iter(settings))}.*dates"):
        pf.backtest(PRICES.reset_index(drop=True), **settings)


def test_a_strategy_class_is_checked_too():
    class Broken(pf.Strategy):
        def advance(self, state, rows):
            return np.where(rows.relatives > 1, np.nan, 0.5)

    with pytest.raises(pf.StrategyError, match="learner on 2024-01-02: the weight of SPY is NaN"):
        pf.backtest(PRICES, learner=Broken())
