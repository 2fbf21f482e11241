"""Prices and strategies for the tests of studies."""

import numpy as np
import pandas as pd

HOSTILE = ["<script>alert(1)</script>", "$a^^b$", "$$x^^y$$", "[red]", "=cmd", "@x{y}", "\x1b[31m"]


def walk(rows=240, names="CAB", seed=0):
    steps = np.random.default_rng(seed).normal(0, 0.02, (rows, len(names)))
    dates = pd.bdate_range("2020-06-01", periods=rows, name="Date")
    return pd.DataFrame(100 * np.exp(steps.cumsum(axis=0)), dates, list(names))


def with_gaps(rows=240):
    """B lists on row 20, and A halts twice."""
    prices = walk(rows)
    prices.iloc[:20, 2] = np.nan
    prices.iloc[[50, 51, 52, 120], 1] = np.nan
    return prices


def last_winner(history):
    if len(history) < 2:
        return None
    values = history.to_numpy()
    return {history.columns[np.nanargmax(values[-1] / values[-2])]: 1}


def logging_calls(path, function=last_winner):
    """The function, adding a byte to a file for each call, in whichever process."""

    def logged(history):
        with path.open("ab") as file:
            file.write(b".")
        return function(history)

    return logged
