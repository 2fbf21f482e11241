"""quantstats' own tear-sheet, of the safe account against the benchmark."""

import logging
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import matplotlib
import numpy as np
import pandas as pd
from matplotlib import pyplot

from portfolio.engine.result import Backtest
from portfolio.errors import DataError
from portfolio.market.calendar import describe_calendar, periods_per_year
from portfolio.market.panel import local_dates
from portfolio.reports.opening import subtitle
from portfolio.reports.page import template
from portfolio.reports.statistics import load_quantstats, returns_of

_FEWEST_ROWS = 4
# The places in quantstats' template for its figures, and the figures' names.
_CHARTS = (
    "returns", "log_returns", "vol_returns", "eoy_returns", "monthly_dist", "daily_returns",
    "rolling_beta", "rolling_vol", "rolling_sharpe", "rolling_sortino", "dd_periods", "dd_plot",
    "monthly_heatmap", "returns_dist",
)  # fmt: skip


def tearsheet_html(result: Backtest) -> str:
    """The tear-sheet as one page that opens offline. quantstats is given none of the user's text."""
    dates = local_dates(result.wealth.index)
    if dates is None:
        raise DataError("the tear-sheet needs dates, and the prices have none; use the report")
    wealth = result.wealth[["safe", "benchmark"]].set_axis(pd.DatetimeIndex(dates))
    if not wealth.index.normalize().is_unique:  # quantstats takes a row to be a day or longer
        closes = wealth.groupby(wealth.index.normalize()).last()
        eve = wealth.iloc[:1].set_axis(closes.index[:1] - pd.offsets.BDay())
        wealth = pd.concat([eve, closes])
    returns, calendar = returns_of(wealth).fillna(0.0), pd.DatetimeIndex(wealth.index)
    if len(wealth) < _FEWEST_ROWS:
        raise DataError(f"the tear-sheet needs at least {_FEWEST_ROWS} dates; use the report")

    quantstats, style = load_quantstats()
    with (
        tempfile.TemporaryDirectory() as folder,
        _contained(style),
        _no_guessing(quantstats, calendar),
    ):
        layout, output = Path(folder, "layout.html"), Path(folder, "output.html")
        layout.write_text(_layout(), encoding="utf-8")
        try:
            quantstats.reports.html(
                returns["safe"],
                returns["benchmark"],
                output=output,
                template_path=layout,
                periods_per_year=max(round(periods_per_year(calendar)), 1),
                match_dates=False,
                strategy_title="Safe",
                benchmark_title="Benchmark",
            )
        except (ArithmeticError, LookupError, ValueError, TypeError) as error:
            raise DataError(
                f"quantstats cannot draw a tear-sheet of these {len(returns):,} returns "
                f"({type(error).__name__}: {error}); use the report"
            ) from error
        sheet = output.read_text(encoding="utf-8")
    return template("tearsheet.html").render(
        subtitle=subtitle(result),
        calendar=describe_calendar(calendar),
        certificate=result.certificate,
        simulated=result.simulated,
        quantstats=quantstats.__version__,
        sheet=sheet,
    )


def _layout() -> str:
    """What quantstats fills in. Its own template calls for an icon on the web."""
    charts = "".join(f"<div>{{{{{name}}}}}</div>" for name in _CHARTS)
    return (
        f'<div class="charts">{charts}</div>'
        '<div class="tables"><h3>Statistics</h3>{{metrics}}'
        "<h3>Return in each year, in %</h3>{{eoy_table}}"
        "<h3>Worst drawdowns, in %</h3>{{dd_info}}</div>"
    )


@contextmanager
def _contained(style: dict[Any, Any]) -> Iterator[None]:
    """Draw in quantstats' style, leaving behind no setting, figure or warning."""
    fonts, figures = logging.getLogger("matplotlib.font_manager"), set(pyplot.get_fignums())
    with ExitStack() as stack:
        stack.enter_context(matplotlib.rc_context(style))
        stack.enter_context(pyplot.ioff())
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        stack.enter_context(np.errstate(all="ignore"))
        stack.callback(fonts.setLevel, fonts.level)
        fonts.setLevel(logging.ERROR)  # it asks for Arial, and is told each time that there is none
        try:
            yield
        finally:
            for number in set(pyplot.get_fignums()) - figures:
                pyplot.close(number)


@contextmanager
def _no_guessing(quantstats: Any, calendar: pd.DatetimeIndex) -> Iterator[None]:
    """Switch off two guesses that no argument reaches."""
    cagr = quantstats.stats.cagr

    def growth_by_elapsed_time(returns: Any, *_: Any, **__: Any) -> Any:
        before = calendar[calendar.searchsorted(returns.index[0]) - 1]
        years = (returns.index[-1] - before) / pd.Timedelta(days=365.25)
        return cagr(returns, periods=len(returns) / years)

    def as_given(returns: Any, *_: Any, **__: Any) -> Any:
        return returns.copy()

    def always(returns: Any) -> Any:
        return pd.Series(True, returns.columns) if returns.ndim == 2 else True

    # Returns that never fall and once pass 100% would be taken for prices, again at each step.
    with (
        patch.object(quantstats.utils, "_prepare_returns", as_given),
        patch.object(quantstats.utils, "_looks_like_returns", always),
        patch.object(quantstats.stats, "cagr", growth_by_elapsed_time),
    ):
        yield
