"""Prices from Yahoo."""

from typing import Any

import pandas as pd


def download_prices(tickers: Any, start: Any = None, end: Any = None, **_: Any) -> pd.DataFrame:
    """Total-return prices."""
    import yfinance

    names = tickers.replace(",", " ").split() if isinstance(tickers, str) else tickers
    closes = {n: yfinance.Ticker(n).history(period="max")["Close"].tz_localize(None) for n in names}
    return pd.DataFrame(closes).loc[start:end]
