"""The growth-optimal weights of a trailing window."""

from collections.abc import Collection
from dataclasses import dataclass

from portfolio.arrays import Floats, State
from portfolio.errors import require_number
from portfolio.market.panel import CASH
from portfolio.market.rows import Rows
from portfolio.policies.solvers import maximise_growth
from portfolio.policies.trailing import Optimised, Window


@dataclass(frozen=True)
class Kelly(Optimised):
    """The weights with the highest mean log return (Kelly, 1956).

    window: the number of returns that it looks back on, and that an asset needs to be held.
    shrinkage: of the correlations, from 0 to 1; by default it is estimated from the window.
    fraction: the part invested so, with the rest in CASH; 0.5 is half Kelly.

    >>> import pandas as pd, portfolio as pf
    >>> prices = pd.DataFrame({"A": [1, 2, 1], "B": [1, 1, 1]})
    >>> policy = Kelly(window=2, shrinkage=0)
    >>> pf.backtest(prices, policy, policy).next_weights.round(4).to_dict()
    {'A': 0.5, 'B': 0.5}
    """

    name = "kelly"
    fraction: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("fraction", self.fraction, above=0, at_most=1)

    def named_assets(self) -> Collection[str]:
        return (CASH,) if self.fraction < 1 else ()

    def allocate(self, window: Window, last: Floats | None) -> Floats:
        shrinkage = self.shrinkage
        if shrinkage is None:
            _, shrinkage = window.shrunk_covariance(None)
        return maximise_growth(window.relatives, last, shrinkage)

    def advance(self, state: State, rows: Rows) -> Floats:
        proposals = super().advance(state, rows)
        if self.fraction < 1:
            proposals[:, -1] += (1 / self.fraction - 1) * proposals.sum(axis=1)
            proposals *= self.fraction
        return proposals
