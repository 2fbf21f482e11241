import math
import re
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import mean, stdev
from unittest.mock import Mock

import matplotlib
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib import pyplot

import portfolio as pf
from portfolio.cli.main import main
from portfolio.reports.statistics import load_quantstats
from tests.markets import random_prices
from tests.reports.browser import PHONE, browser, open_page  # noqa: F401

NAME = "<script>alert(1)</script>$a^^b${{title}}"
RETURNS = [0.0] * 3 + [0.1, 1.5, 0.2, 0, 0.05] + [0.01] * 22


def shown(page, statistic):
    """The benchmark's and the safe account's figures."""
    cells = re.search(f"<td>{re.escape(statistic)}</td><td>(.*?)</td><td>(.*?)</td>", page)
    return [float(cell.rstrip("%").replace(",", "")) for cell in cells.groups()]


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    """Zoned, monthly returns that start flat, never fall and once pass 100%, with an odd name."""
    dates = pd.date_range("2019-12-01", periods=31, freq="MS", tz="Asia/Tokyo")
    prices = pd.DataFrame({NAME: np.cumprod([1, *(1 + np.array(RETURNS))])}, dates)
    before = dict.copy(matplotlib.rcParams) | {"backend": None}
    path = pf.backtest(prices, {NAME: 1}).tearsheet(tmp_path_factory.mktemp("sheet") / "t.html")
    assert dict.copy(matplotlib.rcParams) | {"backend": None} == before
    assert not pyplot.get_fignums()
    return path


def test_none_of_quantstats_guesses_reaches_the_figures(sheet):
    page, total = sheet.read_text("utf-8"), math.prod(1 + gain for gain in RETURNS)
    expected = {
        "Cumulative Return": 100 * (total - 1),
        "CAGR": 100 * (total ** (365.25 / 913) - 1),
        "Sharpe": mean(RETURNS) / stdev(RETURNS) * math.sqrt(12),
        "Volatility (ann.)": 100 * stdev(RETURNS) * math.sqrt(12),
        "Best Day": 150,
        "2020": 100 * (math.prod(1 + gain for gain in RETURNS[:12]) - 1),
    }
    for statistic, value in expected.items():
        assert shown(page, statistic) == pytest.approx([value] * 2, abs=0.006), statistic
    assert "<td>2019</td>" not in page and "monthly, 12 periods a year" in page


def test_the_tearsheet_opens_offline_and_keeps_names_as_text(sheet, open_page):  # noqa: F811
    page = open_page(sheet, PHONE)
    assert page.locator("svg").count() == 13
    assert NAME in page.locator(".subtitle").inner_text()


def test_the_flag_adds_a_tearsheet_in_which_hours_become_days(tmp_path, monkeypatch):
    monkeypatch.setattr(load_quantstats()[0].reports, "_plots", Mock())  # only its tables count
    prices = random_prices(24 * 20, freq="h")
    prices.to_csv(tmp_path / "prices.csv")
    words = ["backtest", tmp_path / "prices.csv", "--tearsheet", "--no-report", "--out", tmp_path]
    assert CliRunner().invoke(main, list(map(str, words))).exit_code == 0
    page, found = (tmp_path / "tearsheet.html").read_text("utf-8"), pf.backtest(prices).statistics()
    for statistic, name in (("Cumulative Return", "total_return"), ("CAGR", "growth_per_year")):
        expected = 100 * found.loc[name, ["benchmark", "safe"]]
        assert shown(page, statistic) == pytest.approx(expected.tolist(), abs=0.006)


def test_prices_without_dates_are_refused_and_nothing_is_written(tmp_path):
    result = pf.backtest(random_prices().reset_index(drop=True))
    with pytest.raises(pf.DataError, match="needs dates"):
        result.save(tmp_path, tearsheet=True)
    assert not list(tmp_path.iterdir())


def test_sheets_drawn_at_once_leave_quantstats_as_it_was(tmp_path, monkeypatch):
    quantstats = load_quantstats()[0]
    cagr, drawing, most = quantstats.stats.cagr, [], []

    def draw(*_, output, **__):
        drawing.append(output)
        time.sleep(0.1)
        most.append(len(drawing))
        drawing.remove(output)
        output.write_text("")

    monkeypatch.setattr(quantstats.reports, "html", draw)
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(pf.backtest(random_prices()).tearsheet, [tmp_path / "a", tmp_path / "b"]))
    assert most == [1, 1] and quantstats.stats.cagr is cagr
