"""A strategy of your own is a function of the prices so far. Copy this one and change it.

portfolio backtest data/prices.csv --learner strategies/momentum.py:allocate --rebalance monthly
"""

import pandas as pd

LOOKBACK = 126  # rows: about six months of daily prices
WINNERS = 2


def allocate(prices: pd.DataFrame) -> dict[str, float] | None:
    """Equal parts in the assets that rose most; a part that no rising asset fills goes to cash.

    `prices` ends on the current row. Return weights by asset, or None to hold.
    """
    if len(prices) <= LOOKBACK:
        return None
    growth = prices.iloc[-1] / prices.iloc[-1 - LOOKBACK]
    winners = growth[growth > 1].drop("CASH", errors="ignore").nlargest(WINNERS)
    weights = dict.fromkeys(winners.index, 1 / WINNERS)
    return {**weights, "CASH": 1 - len(winners) / WINNERS}
