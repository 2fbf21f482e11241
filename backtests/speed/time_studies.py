"""A sweep of 1,000 settings, beside two of universal-portfolios' runs of EG."""

import tracemalloc

import joblib
import numpy as np
from harness import Timing, best_seconds, classic_panel, peer_seconds

import portfolio as pf


def timings():
    path = classic_panel("nyse_o")
    prices = pf.read_prices(path)

    def sweep(floors, workers=None):
        grid = {"floor": np.linspace(0.5, 0.99, floors), "rate": np.linspace(1, 20, 20)}
        return pf.sweep(prices, "equal", "eg", workers=workers, **grid).table

    setup = f"import pandas; from universal import algos; prices = pandas.read_csv({str(path)!r})"
    one_run = peer_seconds("universal", setup, "algos.EG().run(prices).total_wealth")
    work, peer = "Sweep of 1,000 floors and rates on nyse_o", "universal-portfolios, two EG runs"
    every_core = best_seconds(lambda: sweep(50), repeat=3)
    yield Timing(f"{work}, on {joblib.cpu_count()} cores", every_core, peer, 2 * one_run, 1)
    one_core = best_seconds(lambda: sweep(50, workers=1), repeat=1)
    yield Timing("The same on one core", one_core, peer, 2 * one_run)

    peaks = [
        f"{peak_megabytes(sweep, runs // 20):.0f} MB for {runs:,}" for runs in (200, 1000, 5000)
    ]
    yield f"Peak memory allocated by that sweep, by its number of runs: {', '.join(peaks)}."


def peak_megabytes(work, *arguments):
    tracemalloc.start()
    try:
        work(*arguments)
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()
