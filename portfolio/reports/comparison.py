"""A comparison's result, with the ways to show and save it."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from portfolio.engine.certificate import ROUNDING
from portfolio.reports.formats import counted, gain, margin, multiple, percent
from portfolio.reports.study import (
    GAIN_MEANS,
    Columns,
    Study,
    cells,
    floor_verdict,
    heading,
    summary_of,
    text_table,
)
from portfolio.reports.terminal import paragraph
from portfolio.studies.compare import ComparisonFigures
from portfolio.studies.scores import worst_drawdown

if TYPE_CHECKING:
    from portfolio.reports.page import Page

HEADLINE: Columns = {
    "gain": ("Guarded gain", gain),
    "split_gain": ("Split gain", gain),
    "learner_gain": ("Alone gain", gain),
    "wealth": ("Guarded wealth", multiple),
    "learner_wealth": ("Alone wealth", multiple),
    "drawdown": ("Guarded drawdown", percent),
    "learner_drawdown": ("Alone drawdown", percent),
    "closest_margin": ("Above floor", margin),
}


class Comparison(ComparisonFigures, Study):
    """What `compare` returns: its figures, and their presentation. `table` is the DataFrame."""

    def summary(self) -> dict[str, Any]:
        return summary_of(
            self.panel,
            self.first_row,
            self.grid,
            benchmark_wealth=self.benchmark.iloc[-1],
            entries=self.table.reset_index().to_dict("records"),
            notices=self.notices,
        )

    @property
    def verdict(self) -> str:
        """Whether the floor held for every entry, and how close it came."""
        table = self.table
        breaches, unguaranteed = (int((~table[name]).sum()) for name in ("held", "guaranteed"))
        closest = table["closest_margin"].min()
        return floor_verdict(self.grid, len(table), breaches, unguaranteed, closest)

    @property
    def outcome(self) -> str:
        """How many entries lost to the benchmark, in a sentence."""
        lost = (self.table[["gain", "learner_gain"]] < -ROUNDING).sum()
        return (
            f"Of {counted(len(self.table), 'run')}, {lost['gain']} ended behind the benchmark "
            f"guarded, and {lost['learner_gain']} alone. This is one history: the best row is best "
            "only in hindsight, and a sweep tests it on others."
        )

    def __repr__(self) -> str:
        wealth = np.asarray(self.benchmark, float)
        return "\n".join(
            [
                *heading(self.panel, self.first_row, self.grid),
                f"The benchmark grew from 1 to {wealth[-1]:#.5g}, with a worst drawdown of "
                f"{worst_drawdown(wealth):.1%}.",
                "",
                text_table(cells(self.table, HEADLINE)),
                "",
                *map(paragraph, (GAIN_MEANS, self.verdict, self.outcome)),
            ]
        )

    def _tables(self) -> dict[str, pd.DataFrame]:
        guarded, alone = self.safe.add_suffix(" (guarded)"), self.learner.add_suffix(" (alone)")
        wealth = pd.concat([self.benchmark, guarded, alone], axis=1)
        rows = "Row" if self.panel.dates is None else "Date"
        return {
            "comparison.csv": self.table.reset_index(),
            "wealth.csv": wealth.rename_axis(rows).reset_index(),
        }

    def _page(self) -> "Page":
        from portfolio.reports.comparison_page import comparison_page

        return comparison_page(self)
