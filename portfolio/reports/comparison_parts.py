"""What comparisons and sweeps share on their way to a terminal, a folder or a page."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from portfolio.display import write_csv
from portfolio.engine.specs import label_of
from portfolio.files import SUMMARY, results_folder
from portfolio.market.panel import Panel, date_text
from portfolio.reports import formats
from portfolio.reports.formats import number, percent
from portfolio.reports.summary import plain_data, to_json
from portfolio.reports.terminal import aligned
from portfolio.studies.grid import Grid

if TYPE_CHECKING:
    from portfolio.reports.page import Page

Columns = Mapping[str, tuple[str, Callable[[Any], str]]]
"""For each column to show, its title and its format."""

GAIN_MEANS = (
    "A gain is final wealth over the benchmark's, after costs. The split puts 1 - floor into the "
    "learner once, and the rest into the benchmark."
)
_FILES = "comparison.csv", "wealth.csv", "table.csv", "runs.csv", "report.html"
_LONGEST_NAME = 44
_VAST = 1e4
_ASCII = str.maketrans(
    {
        "\N{MINUS SIGN}": "-",
        "\N{EN DASH}": "-",
        "\N{MULTIPLICATION SIGN}": "x",
        "\N{INFINITY}": "inf",
    }
)


def gain(fraction: float) -> str:
    """A gain that fits a narrow column, however vast."""
    vast = fraction >= _VAST
    return f"{multiple(1 + fraction)}\N{MULTIPLICATION SIGN}" if vast else formats.gain(fraction)


def multiple(wealth: float) -> str:
    """Wealth, from 1."""
    return f"{wealth:.2e}" if wealth >= _VAST else number(wealth, 3)


def how_often(fraction: float) -> str:
    """A frequency that shows as 0% or 100% only if it is."""
    if 0 < fraction < 0.01 or 0.99 < fraction < 1:
        return "<1%" if fraction < 0.5 else ">99%"
    return percent(fraction, 0)


def margin(fraction: float) -> str:
    """The distance above the promised level, which is negative only in a breach."""
    return percent(fraction, 2)


class Study(ABC):
    """The ways to show and save a study."""

    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """The figures and every setting, as plain data."""

    @abstractmethod
    def _tables(self) -> dict[str, pd.DataFrame]:
        """The CSV files to save, by name."""

    @abstractmethod
    def _page(self) -> "Page":
        """The report."""

    def report(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Write one HTML file that opens offline."""
        return self._page().write(path, overwrite=overwrite)

    def save(
        self, folder: str | os.PathLike[str], *, report: bool = True, overwrite: bool = False
    ) -> None:
        """Write the tables as CSV files, summary.json and report.html, all or none."""
        with results_folder(folder, _FILES, overwrite=overwrite) as scratch:
            for name, table in self._tables().items():
                write_csv(table, scratch / name, index=False)
            (scratch / SUMMARY).write_text(to_json(self.summary()) + "\n", encoding="utf-8")
            if report:
                self.report(scratch / "report.html")

    def _repr_html_(self) -> str:
        return self._page()._repr_html_()


def summary_of(panel: Panel, first: int, grid: Grid, **figures: Any) -> dict[str, Any]:
    """A study's summary, around its own figures."""
    summary: dict[str, Any] = plain_data(
        {
            "safe-portfolio": version("safe-portfolio"),
            "simulated": is_simulated(panel),
            "start": panel.frame.index[first],
            "end": panel.frame.index[-1],
            "rows": len(panel) - first,
            "assets": len(panel.assets),
            **figures,
            "settings": grid.to_dict(),
        }
    )
    return summary


def is_simulated(panel: Panel) -> bool:
    """Whether the prices are those of the made-up sample market."""
    return bool(panel.frame.attrs.get("simulated"))


def describe_prices(panel: Panel, first: int) -> str:
    """The rows that a study used, in a few words."""
    span = f"{panel.when(first)} to {date_text(panel.frame.index[-1])}"
    size = f"{counted(len(panel.assets), 'asset')}, {len(panel) - first:,} rows"
    return f"{size}, {'no dates' if panel.dates is None else span}"


def describe_constants(grid: Grid) -> str:
    """The main settings that are the same in every run."""
    settings = grid.settings[0]
    costs = settings.cost_bps
    words = {
        "benchmark": f"benchmark {label_of(settings.benchmark)}",
        "learner": f"learner {label_of(settings.learner)}",
        "floor": f"floor {settings.floor:g}",
        "cost_bps": "costs by asset" if isinstance(costs, Mapping) else f"costs {costs:g} bp",
        "rebalance": f"rebalanced {settings.rebalance}",
    }
    return "; ".join(text for name, text in words.items() if name not in grid.picks)


def floor_verdict(runs: int, breaches: int, unguaranteed: int, closest: float) -> str:
    """Whether the floor held, and how close it came."""
    if breaches:
        text = (
            f"The floor was BROKEN in {breaches:,} of {counted(runs, 'run')}, at worst by "
            f"{percent(-closest, 2)}."
        )
    else:
        text = (
            f"The floor held on every row of {'the run' if runs == 1 else f'all {runs:,} runs'}; "
            f"the closest approach was {percent(max(closest, 0), 2)} above the promised level."
        )
    if unguaranteed:
        text += (
            f" In {unguaranteed:,} of them it was not promised throughout, because the guard was "
            "off or a condition of max_drop failed."
        )
    return f"{text} The floor is relative: if the benchmark halves, the safe account may too."


def counted(number: int, noun: str) -> str:
    """1 run, or 2 runs."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def cells(table: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    """Those of the columns that the table has, titled and formatted."""
    shown = {
        title: [form(value) for value in table[name]]
        for name, (title, form) in columns.items()
        if name in table
    }
    return pd.DataFrame(shown, table.index)


def text_table(formatted: pd.DataFrame) -> str:
    """Cells for a terminal, in ASCII signs, with each title split over two lines."""
    titles = [str(title).rpartition(" ") for title in formatted.columns]
    rows = [["", *(title[0] for title in titles)], ["", *(title[2] for title in titles)]]
    for name, *values in formatted.itertuples(name=None):
        name = str(name)
        if len(name) > _LONGEST_NAME:
            name = f"{name[: _LONGEST_NAME // 2 - 3]}...{name[-_LONGEST_NAME // 2 :]}"
        rows.append([name, *map(ascii_signs, values)])
    return aligned(rows)


def ascii_signs(text: str) -> str:
    """Formatted numbers that any terminal can print."""
    return text.translate(_ASCII)
