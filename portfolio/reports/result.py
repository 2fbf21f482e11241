"""A backtest's result, with the ways to show and save it."""

import os
from typing import Any

from portfolio.display import write_csv
from portfolio.engine.result import Backtest
from portfolio.files import SUMMARY, results_folder
from portfolio.reports.summary import summarise, to_json
from portfolio.reports.terminal import summary_text

_FILES = ("wealth.csv", "weights.csv")


class Result(Backtest):
    """What `backtest` returns: the figures of a `Backtest`, and their presentation."""

    def summary(self) -> dict[str, Any]:
        """The headline figures and every setting, as plain data."""
        return summarise(self)

    def save(
        self, folder: str | os.PathLike[str], *, report: bool = True, overwrite: bool = False
    ) -> None:
        """Write wealth.csv, weights.csv and summary.json, all or none."""
        rows = "Date" if self.run.panel.dates is not None else "Row"
        with results_folder(folder, _FILES, overwrite=overwrite) as scratch:
            write_csv(self.wealth.rename_axis(rows), scratch / "wealth.csv")
            write_csv(self.weights.rename_axis(rows), scratch / "weights.csv")
            (scratch / SUMMARY).write_text(to_json(self.summary()) + "\n", encoding="utf-8")

    def __repr__(self) -> str:
        return summary_text(self.summary())
