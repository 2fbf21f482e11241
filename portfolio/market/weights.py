"""Dated-weights files."""

import os

import pandas as pd

from portfolio.market.prices import read_prices


def read_weights(path: str | os.PathLike[str]) -> pd.DataFrame:
    """Read dated weights."""
    return read_prices(path).fillna(0.0)
