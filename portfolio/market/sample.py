"""A simulated market, for trying the product without data."""

import numpy as np
import pandas as pd

from portfolio.errors import require_number

SIMULATED = "Simulated market: these prices are made up, and say nothing about real returns."

_ASSETS = ["STOCKS", "BONDS", "GOLD"]
_DAYS_A_YEAR = 261
# By regime (calm, stressed, crash): yearly drift and volatility of each asset, and the
# correlation of each with stocks.
_DRIFT = np.array([[0.14, 0.03, 0.03], [-0.08, 0.05, 0.08], [-4.0, 0.4, 0.2]])
_VOLATILITY = np.array([[0.12, 0.05, 0.13], [0.24, 0.08, 0.19], [0.55, 0.12, 0.28]])
_CORRELATION = np.array([[1, 0.1, 0.05], [1, -0.3, -0.1], [1, -0.45, 0.1]])
_MEAN_DAYS = (650, 160)
_CRASH_DAYS = 25


def sample_prices(seed: int = 0) -> pd.DataFrame:
    """Twenty years of simulated daily stocks, bonds and gold, with two regimes and one crash."""
    require_number("seed", seed, at_least=0, whole=True)
    random = np.random.default_rng(seed)
    dates = pd.bdate_range("2005-01-03", "2024-12-31", name="Date")
    days = len(dates)
    regime = np.zeros(days, dtype=int)
    day, current = 0, 0
    while day < days:
        regime[day:] = current
        day, current = day + random.geometric(1 / _MEAN_DAYS[current]), 1 - current
    crash = random.integers(days // 4, 3 * days // 4)
    regime[crash : crash + _CRASH_DAYS] = 2

    noise = random.standard_normal((days, len(_ASSETS)))
    correlation = _CORRELATION[regime]
    shocks = correlation * noise[:, :1] + np.sqrt(1 - correlation**2) * noise
    steps = _DRIFT[regime] / _DAYS_A_YEAR + _VOLATILITY[regime] / np.sqrt(_DAYS_A_YEAR) * shocks
    steps[0] = 0
    prices = pd.DataFrame(100 * np.exp(steps.cumsum(axis=0)), dates, _ASSETS)
    prices.attrs = {"simulated": True, "notices": [SIMULATED]}
    return prices
