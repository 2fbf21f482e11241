"""Price files."""

from typing import Any

import pandas as pd

from portfolio.errors import DataError


def read_prices(source: Any, *, column: str | None = None, input: str = "prices", **_: Any) -> pd.DataFrame:
    """Read a clean wide CSV file."""
    path = source[0] if isinstance(source, list | tuple) else source
    try:
        frame = pd.read_csv(path)
    except OSError as error:
        raise DataError(f"cannot read {path}: {error.strerror}") from error
    if frame.columns[0].lower() == "date":
        frame.index = pd.DatetimeIndex(frame.pop(frame.columns[0]), name="Date")
    frame = frame.astype(float).sort_index()
    frame.attrs["notices"] = []
    return frame
