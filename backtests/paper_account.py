"""A year of monthly runs on a paper account, in whole shares, on the simulated market.

To run a real one, pass `pf.read_holdings(FILE)` and fresh prices, and leave `date` out.
"""

import tempfile
from pathlib import Path

import portfolio as pf

prices = pf.sample_prices()
first, *later = prices.index[-253::21]

with tempfile.TemporaryDirectory() as folder:
    account = pf.Account.init(
        Path(folder, "paper.account"),
        {"CASH": 100_000},
        prices,
        date=first,
        benchmark={"STOCKS": 60, "BONDS": 40},
        floor=0.9,
        min_trade=250,
    )
    run = account.last_run
    for day in later:
        holdings = run.holdings_after  # as if every order was filled at its price
        holdings["CASH"] += 500
        run = account.rebalance(holdings, prices, date=day, deposit=500)

    print(run.orders, account.status(), sep="\n\n")
