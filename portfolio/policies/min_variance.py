"""The long-only portfolio of least variance."""

from dataclasses import dataclass

import numpy as np

from portfolio.arrays import Floats
from portfolio.policies.solvers import minimise_quadratic
from portfolio.policies.trailing import Optimised, Window


@dataclass(frozen=True)
class MinVariance(Optimised):
    """The weights with the least variance (Markowitz, 1952).

    window: the number of returns that it looks back on, and that an asset needs to be held.
    shrinkage: of the correlations, from 0 to 1; by default it is estimated from the window.

    >>> import pandas as pd, portfolio as pf
    >>> prices = pd.DataFrame({"A": [100, 101, 99.99], "B": [100, 103, 99.91]})
    >>> policy = MinVariance(window=2, shrinkage=1)
    >>> pf.backtest(prices, policy, policy).next_weights.round(4).to_dict()
    {'A': 0.9, 'B': 0.1}
    """

    name = "min-variance"
    needs_risk = True

    def allocate(self, window: Window, last: Floats | None) -> Floats:
        return minimise_quadratic(self.covariance(window), np.zeros_like(window.mean), last)
