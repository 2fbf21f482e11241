"""A sweep's result, with the ways to show and save it."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from portfolio.market.panel import date_text
from portfolio.reports.formats import ascii_signs, counted, gain, how_often, margin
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
from portfolio.studies.figures import SweepFigures
from portfolio.studies.paths import HISTORY, RESAMPLE, START
from portfolio.studies.scores import by_name

if TYPE_CHECKING:
    from portfolio.reports.page import Page

SPREAD: Columns = {
    "negative": ("Gain negative", how_often),
    "worst_gain": ("Worst gain", gain),
    "gain_5": ("5th percentile", gain),
    "median_gain": ("Median gain", gain),
    "gain_95": ("95th percentile", gain),
    "median_split_gain": ("Split's median", gain),
    "closest_margin": ("Above floor", margin),
}
ONE_PATH: Columns = {
    "median_gain": ("Guarded gain", gain),
    "median_split_gain": ("Split gain", gain),
    "median_learner_gain": ("Alone gain", gain),
    "closest_margin": ("Above floor", margin),
}
_SETTINGS_PRINTED = 40
_CHOICES_SHOWN = 8


class Sweep(SweepFigures, Study):
    """What `sweep` returns: its figures, and their presentation."""

    def summary(self) -> dict[str, Any]:
        return summary_of(
            self.swept.market.history,
            self.first_row,
            self.swept.grid,
            overall=self.overall.to_dict("index"),
            choice=self.choice.reset_index().to_dict("records"),
            table=self.table.reset_index().to_dict("records"),
            notices=self.notices,
            sweep=self.swept.evidence,
        )

    @property
    def first_row(self) -> int:
        """The row of the prices on which the history's earliest run starts."""
        return int(by_name(self.swept.scores[0])["first_row"].min())

    @property
    def verdict(self) -> str:
        """Whether the floor held in every run, and how close it came."""
        runs, breaches, unguaranteed = self.overall[["runs", "breaches", "unguaranteed"]].sum()
        closest = self.overall["closest_margin"].min()
        return floor_verdict(self.swept.grid, runs, breaches, unguaranteed, closest)

    def describe_paths(self, kind: str) -> str:
        """The paths of one kind in a few words, such as "20 start dates"."""
        if kind == HISTORY:
            return "the whole history"
        count = sum(path.kind == kind for path in self.swept.paths)
        return counted(count, {START: "start date", RESAMPLE: "resample"}[kind])

    def describe_choices(self) -> list[str]:
        """For each setting that was best on the earlier rows, how it did on the later ones."""
        sentences = [
            (f"With {row['given']}: up" if row["given"] else "Up")
            + f" to {date_text(row['cut'])}, the best of {row['candidates']:,} settings was "
            f"{row['name']}, with a gain of {gain(row['earlier_gain'])}. Started afresh there, on "
            f"rows that played no part in choosing it, its gain was {gain(row['later_gain'])} "
            f"(the split's: {gain(row['later_split_gain'])})."
            for row in self.choice.head(_CHOICES_SHOWN).to_dict("records")
        ]
        if (more := len(self.choice) - _CHOICES_SHOWN) > 0:
            sentences.append(f"The summary has {counted(more, 'more such choice')}.")
        return sentences

    def setting_cells(self, kind: str, limit: int) -> pd.DataFrame:
        """The formatted figures of the first settings on one kind of path."""
        table = self.table.loc[[kind]].head(limit)
        names = pd.Index(map(self.swept.grid.name, range(len(table))), name="Setting")
        return cells(table.set_axis(names), SPREAD if table["runs"].iloc[0] > 1 else ONE_PATH)

    def __repr__(self) -> str:
        panel, grid = self.swept.market.history, self.swept.grid
        parts = heading(panel, self.first_row, grid)
        kinds = self.overall.index
        if len(grid) * len(kinds) <= _SETTINGS_PRINTED and len(grid) > 1:
            for kind in kinds:
                table = text_table(self.setting_cells(kind, len(grid)))
                parts += ["", f"On {self.describe_paths(kind)}", table]
        else:
            pooled = cells(self.overall.rename(self.describe_paths), SPREAD)
            parts += ["", f"{counted(len(grid), 'setting')}, on", text_table(pooled)]
            if 1 < len(grid) <= _SETTINGS_PRINTED:
                table = text_table(self.setting_cells(kinds[-1], len(grid)))
                parts += ["", f"Each on {self.describe_paths(kinds[-1])}", table]
        texts = GAIN_MEANS, self.verdict, *map(ascii_signs, self.describe_choices())
        return "\n".join([*parts, "", *map(paragraph, texts)])

    def _tables(self) -> dict[str, pd.DataFrame]:
        return {"table.csv": self.table.reset_index(), "runs.csv": self.runs}

    def _page(self) -> "Page":
        from portfolio.reports.sweep_page import sweep_page

        return sweep_page(self)
