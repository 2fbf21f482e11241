import numpy as np
import pandas as pd
import pytest

from portfolio.market.calendar import describe_calendar, periods_per_year, years_elapsed


@pytest.mark.parametrize(
    ("step", "name", "rate"),
    [
        ("B", "daily", 252),
        ("D", "seven-day", 365),
        ("W", "weekly", 52),
        ("BME", "monthly", 12),
        ("QE", "quarterly", 4),
    ],
)
@pytest.mark.parametrize("rows", [7, 30, 600])
def test_steady_calendars(step, name, rate, rows):
    index = pd.date_range("2001-01-03", periods=rows, freq=step)
    assert periods_per_year(index) == rate
    assert describe_calendar(index) == f"{name}, {rate} periods a year"


def test_intraday_rows_count_only_the_open_hours():
    minutes = pd.date_range("2024-01-08", "2024-01-20", freq="min")
    session = minutes[minutes.indexer_between_time("09:30", "15:59")]
    assert periods_per_year(session[session.day_of_week < 5]) == 390 * 252
    assert periods_per_year(pd.date_range("2024", periods=999, freq="h")) == 24 * 365


def test_a_calendar_that_changes_gives_the_rows_in_an_elapsed_year():
    index = pd.date_range("2000", "2010", freq="MS").union(pd.bdate_range("2010", "2020"))
    assert years_elapsed(index) == pytest.approx(20, abs=0.01)
    assert periods_per_year(index) == pytest.approx((12 + 261) / 2, rel=0.01)
    assert describe_calendar(index).startswith("uneven")


@pytest.mark.filterwarnings("error")
def test_zoned_dates_are_read_on_their_own_clock():
    days = pd.bdate_range("2024-03-01", periods=40)
    zoned = days.tz_localize("Australia/Sydney")
    assert describe_calendar(zoned) == "daily, 252 periods a year"
    assert periods_per_year(zoned) == 252
    assert years_elapsed(zoned) == years_elapsed(days)


def test_one_date():
    index = pd.DatetimeIndex(["2024-01-02"])
    assert years_elapsed(index) == 0
    assert np.isnan(periods_per_year(index))
