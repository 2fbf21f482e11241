"""Standard statistics of wealth, from quantstats.

quantstats guesses whether it was given prices or returns, assumes 252 rows a year, moves zoned
dates and realigns benchmarks. What it is given here leaves it nothing to guess.
"""

import warnings
from collections.abc import Callable, Hashable
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from portfolio.market.calendar import periods_per_year, years_elapsed
from portfolio.market.panel import local_dates
from portfolio.reports.formats import number, percent

# Name: its title and its format.
_SHOWN: dict[str, tuple[str, Callable[[float], str]]] = {
    "total_return": ("Total return", percent),
    "growth_per_year": ("Growth a year", partial(percent, decimals=2)),
    "volatility": ("Volatility a year", percent),
    "volatility_per_row": ("Volatility a row", partial(percent, decimals=2)),
    "sharpe": ("Sharpe ratio", number),
    "sortino": ("Sortino ratio", number),
    "worst_drawdown": ("Worst drawdown", percent),
    "calmar": ("Calmar ratio", number),
    "best_row": ("Best row", percent),
    "worst_row": ("Worst row", percent),
    "tracking_error": ("Tracking error a year", partial(percent, decimals=2)),
    "information_ratio": ("Information ratio", number),
}
_NEGLIGIBLE_LOSS = -1e-300  # changes no product, and tells quantstats that these are not prices
_ROUNDING = 1e-14  # returns that vary by less than this do not vary


def statistics(wealth: pd.DataFrame, benchmark: Hashable | None = None) -> pd.DataFrame:
    """Statistics (rows) of each account (columns), from its wealth on each row, at any scale.

    Every table has total_return, worst_drawdown, best_row and worst_row. With dates it also has
    growth_per_year (by elapsed time), volatility, sharpe, sortino (both over a rate of 0) and
    calmar, and against the column named by `benchmark`, tracking_error and information_ratio.
    Without dates it has volatility_per_row. What is undefined is NaN.
    """
    stats = load_quantstats()[0].stats
    dates = wealth.index if isinstance(wealth.index, pd.DatetimeIndex) else None
    # No statistic here reads the dates, but quantstats wants some.
    clock = pd.date_range("2000-01-01", periods=len(wealth), freq="s")
    paths = (wealth / wealth.iloc[0]).set_axis(clock)
    returns = returns_of(paths)
    columns: list[dict[str, float]] = []
    with np.errstate(all="ignore"):
        for position in range(paths.shape[1]):
            path, gains = paths.iloc[:, position], returns.iloc[:, position].dropna()
            if gains.empty:
                columns.append({})
                continue
            found = {
                "total_return": stats.comp(gains),
                "worst_drawdown": stats.max_drawdown(path),
                "best_row": stats.best(gains, prepare_returns=False),
                "worst_row": stats.worst(gains, prepare_returns=False),
            }
            if dates is None:
                found["volatility_per_row"] = stats.volatility(gains, 1, prepare_returns=False)
            else:
                periods = periods_per_year(dates)
                found |= _yearly_figures(stats, gains, periods, years_elapsed(dates))
                found["calmar"] = found["growth_per_year"] / (-found["worst_drawdown"] or np.nan)
                if benchmark is not None and paths.columns[position] != benchmark:
                    found |= _relative_figures(stats, gains - returns[benchmark], periods)
            columns.append(found)
    table = pd.DataFrame(columns, wealth.columns, dtype=float).T
    return table.loc[[name for name in _SHOWN if name in table.index]]


def statistics_text(table: pd.DataFrame) -> pd.DataFrame:
    """A table from `statistics`, or some of its rows, with titles and formatted cells."""
    shown = [_SHOWN[name] for name in table.index]
    cells = [list(map(form, row)) for (_, form), row in zip(shown, table.to_numpy(), strict=True)]
    return pd.DataFrame(cells, [title for title, _ in shown], table.columns)


def returns_of(wealth: pd.DataFrame) -> pd.DataFrame:
    """The return on each row from the second; NaN once an account is worth nothing."""
    return (wealth / wealth.where(wealth > 0).shift() - 1).iloc[1:]


def drawdowns(wealth: pd.DataFrame) -> pd.DataFrame:
    """How far each account stands below its highest wealth so far, from 0 down to -1."""
    return wealth / wealth.cummax() - 1


def yearly_returns(wealth: pd.DataFrame) -> pd.DataFrame:
    """The return in each calendar year, by the exchange's own clock. Wealth must have dates."""
    years = pd.DatetimeIndex(local_dates(wealth.index)).year  # type: ignore[arg-type]
    closing = wealth.iloc[1:].groupby(years[1:].to_numpy()).last()
    return returns_of(pd.concat([wealth.iloc[:1], closing], ignore_index=True)).set_axis(
        closing.index.rename("Year")
    )


@cache
def load_quantstats() -> tuple[Any, dict[Any, Any]]:
    """quantstats and the matplotlib style that it draws in, leaving the user's own as it was."""
    import matplotlib

    with matplotlib.rc_context(), warnings.catch_warnings():
        before = dict.copy(matplotlib.rcParams)
        import quantstats

        after = dict.items(matplotlib.rcParams)
        style = {key: value for key, value in after if key != "backend" and value != before[key]}
    return quantstats, style


def _yearly_figures(
    stats: Any, returns: "pd.Series[float]", periods: float, years: float
) -> dict[str, float]:
    padded = pd.Series(np.append(returns, _NEGLIGIBLE_LOSS))
    return {
        "growth_per_year": stats.cagr(padded, periods=len(padded) / years),
        "volatility": stats.volatility(returns, periods, prepare_returns=False),
        "sharpe": _ratio(stats.sharpe, returns, periods),
        "sortino": _ratio(stats.sortino, returns, periods),
    }


def _relative_figures(stats: Any, excess: "pd.Series[float]", periods: float) -> dict[str, float]:
    return {
        "tracking_error": stats.volatility(excess, periods, prepare_returns=False),
        "information_ratio": _ratio(stats.sharpe, excess, periods),
    }


def _ratio(statistic: Any, returns: "pd.Series[float]", periods: float) -> float:
    """Such a ratio ignores scale, so the returns are shrunk until they cannot pass for prices."""
    if not returns.std() > _ROUNDING:
        return np.nan
    return float(statistic(returns / max(returns.max(), 1.0), periods=periods))
