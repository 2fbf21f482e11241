"""A sweep's scores as tables."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from portfolio.arrays import Flags, Floats
from portfolio.engine.certificate import ROUNDING
from portfolio.studies.grid import Grid
from portfolio.studies.paths import KINDS, Market, PricePath
from portfolio.studies.scores import by_name, gains


@dataclass(frozen=True, eq=False)
class Swept:
    """A finished sweep, in arrays."""

    market: Market
    grid: Grid
    paths: list[PricePath]
    scores: Floats
    """Paths x settings x SCORES."""
    choice: pd.DataFrame
    notices: list[str]
    evidence: dict[str, Any]
    """The keywords that chose the paths."""


class SweepFigures:
    """What every setting did on every path. A gain is final wealth over the benchmark's, less 1.

    choice: the setting that did best on earlier rows, and how it did on the later ones.
    notices: what the reader should know about the data and the runs.
    """

    def __init__(self, swept: Swept) -> None:
        self.swept, self.choice, self.notices = swept, swept.choice, swept.notices
        self._floors = np.array([settings.floor for settings in swept.grid.settings])
        self._kinds = np.array([KINDS.index(path.kind) for path in swept.paths])

    @cached_property
    def table(self) -> pd.DataFrame:
        """The spread of each setting's gain, on the history, the starts and the resamples."""
        settings = self.swept.grid.table().reset_index()
        tables = [
            settings.assign(paths=kind, **figures)
            for kind, figures in self._by_kind(lambda table: table).items()
        ]
        return pd.concat(tables).set_index(["paths", "setting"])

    @cached_property
    def overall(self) -> pd.DataFrame:
        """The same with all settings pooled: a row for each kind of path."""
        pooled = self._by_kind(lambda table: table.reshape(-1, 1))
        tables = [pd.DataFrame(figures, [kind]) for kind, figures in pooled.items()]
        return pd.concat(tables).rename_axis("paths")

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row for each setting on each path."""
        grid, paths, scores = self.swept.grid, self.swept.paths, self.swept.scores
        named, each = by_name(scores), len(grid)
        starts, ends = [], []
        for kind in np.unique(self._kinds):
            rows = np.flatnonzero(self._kinds == kind)
            index = self.swept.market.index(paths[rows[0]])
            first, stop = np.array([paths[row][1:3] for row in rows]).T
            starts.append(index[(first[:, None] + named["first_row"][rows].astype(int)).ravel()])
            ends.append(index[np.repeat(stop - 1, each)])
        figures = gains(scores, self._floors)
        if self.swept.market.history.dates is not None:
            with np.errstate(over="ignore"):
                figures["gain_per_year"] = (1 + figures["gain"]) ** (1 / named["years"]) - 1
        figures |= {
            "wealth": named["safe"],
            "benchmark_wealth": named["benchmark"],
            "learner_wealth": named["learner"],
            **{
                name: named[name]
                for name in (
                    "drawdown",
                    "turnover",
                    "final_share",
                    "lowest_ratio",
                    "closest_margin",
                )
            },
        }
        settings = grid.table().reset_index().iloc[np.tile(np.arange(each), len(paths))]
        return settings.reset_index(drop=True).assign(
            paths=pd.Categorical.from_codes(np.repeat(self._kinds, each), pd.Index(KINDS)),
            resample=np.repeat([path.number for path in paths], each),
            start=starts[0].append(starts[1:]),
            end=ends[0].append(ends[1:]),
            **{name: table.ravel() for name, table in figures.items()},
            held=named["closest_margin"].ravel() >= -ROUNDING,
            guaranteed=named["guaranteed"].ravel() > 0,
        )

    def gains_on(self, kind: str) -> dict[str, Floats]:
        """The gains of the safe account, the learner and the split: paths of a kind x settings."""
        return gains(self._scores_on(kind), self._floors)

    def _scores_on(self, kind: str) -> Floats:
        first, stop = np.searchsorted(self._kinds, [KINDS.index(kind), KINDS.index(kind) + 1])
        return self.swept.scores[first:stop]

    def _by_kind(self, arranged: Callable[[Floats], Floats]) -> dict[str, dict[str, Any]]:
        """For each kind of path, the figures of each column of paths x settings, so arranged."""
        found = {}
        for kind in (KINDS[code] for code in np.unique(self._kinds)):
            columns = by_name(self._scores_on(kind)) | self.gains_on(kind)
            found[kind] = _spread({name: arranged(columns[name]) for name in _SPREAD_FROM})
        return found


_SPREAD_FROM = "gain", "learner_gain", "split_gain", "closest_margin", "lowest_ratio", "guaranteed"


def _spread(columns: dict[str, Floats]) -> dict[str, Any]:
    """A gain is NaN, and left out, where the benchmark ends with nothing."""
    gain, split, margin = columns["gain"], columns["split_gain"], columns["closest_margin"]
    defined = np.count_nonzero(~np.isnan(gain), axis=0)

    def how_often(happened: Flags) -> Floats:
        often: Floats = happened.sum(axis=0) / np.where(defined, defined, np.nan)
        return often

    worst, low, median, high, best = _quantiles(gain, 0, 0.05, 0.5, 0.95, 1)
    return {
        "runs": len(gain),
        "negative": how_often(gain < -ROUNDING),
        "worst_gain": worst,
        "gain_5": low,
        "median_gain": median,
        "gain_95": high,
        "best_gain": best,
        "median_split_gain": _quantiles(split, 0.5)[0],
        "behind_split": how_often(gain < split - ROUNDING),
        "median_learner_gain": _quantiles(columns["learner_gain"], 0.5)[0],
        "learner_negative": how_often(columns["learner_gain"] < -ROUNDING),
        "lowest_ratio": columns["lowest_ratio"].min(axis=0),
        "closest_margin": margin.min(axis=0),
        "breaches": np.count_nonzero(margin < -ROUNDING, axis=0),
        "unguaranteed": np.count_nonzero(columns["guaranteed"] == 0, axis=0),
    }


def _quantiles(table: Floats, *levels: float) -> Floats:
    return pd.DataFrame(table, copy=False).quantile(list(levels)).to_numpy()
