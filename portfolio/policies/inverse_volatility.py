"""Inverse-volatility weights."""

from dataclasses import dataclass

from portfolio.arrays import Floats
from portfolio.policies.trailing import Trailing, Window


@dataclass(frozen=True)
class InverseVolatility(Trailing):
    """Weights in proportion to 1 / volatility.

    window: the number of returns that it looks back on, and that an asset needs to be held.

    >>> import pandas as pd, portfolio as pf
    >>> prices = pd.DataFrame({"A": [100, 101, 99.99], "B": [100, 103, 99.91]})
    >>> policy = InverseVolatility(window=2)
    >>> pf.backtest(prices, policy, policy).next_weights.round(4).to_dict()
    {'A': 0.75, 'B': 0.25}
    """

    name = "inverse-volatility"
    needs_risk = True

    def allocate(self, window: Window, last: Floats | None) -> Floats:
        inverse = window.variance**-0.5
        weights: Floats = inverse / inverse.sum()
        return weights
