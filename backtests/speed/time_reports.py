"""Our HTML report beside quantstats' tear-sheet of the same dates, and our CSV writer."""

import logging
import sys
from collections.abc import Iterator

from harness import Timing, best_seconds, process_seconds, random_panel, scratch

import portfolio as pf
from portfolio.display import write_csv

PEER = "quantstats.reports.html"
PEER_SCRIPT = """
import sys, pandas, quantstats
returns = pandas.read_csv(sys.argv[1], index_col=0, parse_dates=True).pct_change().iloc[1:]
quantstats.reports.html(returns["safe"], returns["benchmark"], output=sys.argv[2])
"""


def timings() -> Iterator[Timing | str]:
    import quantstats

    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
    ours, theirs = scratch("report.html"), scratch("quantstats.html")
    for rows, assets, target in ((8300, 20, 2), (250, 3, None), (5000, 500, None)):
        prices = random_panel(rows, assets)
        returns = pf.backtest(prices).wealth.pct_change().iloc[1:]
        yield Timing(
            f"backtest and report, {rows} x {assets}",
            best_seconds(lambda prices=prices: pf.backtest(prices).report(ours), 3),
            PEER,
            best_seconds(
                lambda returns=returns: quantstats.reports.html(
                    returns["safe"], returns["benchmark"], output=theirs
                ),
                2,
            ),
            target,
        )

    prices, source, out = random_panel(8300, 20), scratch("report_prices.csv"), scratch("report")
    write_csv(prices, source)
    yield Timing(
        "whole process with --out, 8300 x 20",
        process_seconds([sys.executable, "-m", "portfolio", "backtest", source, "--out", out], 2),
        f"a script that calls {PEER}",
        process_seconds([sys.executable, "-c", PEER_SCRIPT, out / "wealth.csv", theirs], 2),
    )

    weights, path = pf.backtest(random_panel(2500, 500)).weights, scratch("weights.csv")
    yield Timing(
        "weights.csv, 2500 x 500",
        best_seconds(lambda: write_csv(weights, path), 3),
        "DataFrame.to_csv",
        best_seconds(lambda: weights.to_csv(path), 1),
    )
