"""A sweep's report."""

import numpy as np
import pandas as pd
from bokeh import models

from portfolio.reports.charts import BLUE, STYLES, Chart, histogram, line_chart, scatter_chart
from portfolio.reports.comparison_page import ABOVE_FLOOR, closing_sections, verdict_box
from portfolio.reports.comparison_parts import (
    GAIN_MEANS,
    cells,
    counted,
    describe_constants,
    describe_prices,
    gain,
    is_simulated,
    margin,
)
from portfolio.reports.formats import percent
from portfolio.reports.page import Block, Figure, Figures, Page, Section, Table, Text
from portfolio.reports.summary import plain_data
from portfolio.reports.sweep import SPREAD, Sweep
from portfolio.studies.paths import HISTORY, RESAMPLE, START

_TITLES = {
    HISTORY: "The whole history",
    START: "Other start dates",
    RESAMPLE: "Resampled histories",
}
_SETTINGS_LISTED = 200
_SETTINGS_UNFOLDED = 24
_MOST_POINTS = 2000
_GAINS = [title for title, form in SPREAD.values() if form is gain]
_SIGNED = [*_GAINS, "Guarded gain", "Split gain", "Alone gain"]


def sweep_page(sweep: Sweep) -> Page:
    """How the gain is spread, how often it is negative, and how near the floor came."""
    swept = sweep.swept
    panel, grid = swept.market.history, swept.grid
    sections = [Section("", _opening(sweep))]
    if choices := sweep.describe_choices():
        later = sweep.choice["later_gain"]
        texts = [Text(text) for text in choices]
        if len(choices) == 1:
            texts = [Text(choices[0], "bad" if later.iloc[0] < 0 else "good")]
        sections.append(Section("Chosen on earlier data, scored on later", texts))
    sections += [Section(_TITLES[kind], _evidence(sweep, kind)) for kind in sweep.overall.index]
    sections += closing_sections(sweep.notices, grid, plain_data(swept.evidence))
    about = describe_prices(panel, sweep.first_row), describe_constants(grid)
    return Page("Sweep", "; ".join(filter(None, about)), sections, is_simulated(panel))


def _opening(sweep: Sweep) -> list[Block]:
    overall = sweep.overall
    kind = overall.index[-1]
    widest = overall.iloc[-1]
    settings, paths = counted(len(sweep.swept.grid), "setting"), sweep.describe_paths(kind)
    median, closest = widest["median_gain"], overall["closest_margin"].min()
    held = not overall["breaches"].any()
    pooled = cells(overall.rename(sweep.describe_paths), SPREAD)
    return [
        Text(
            f"With {settings} on {paths}, the safe account ended behind the benchmark in "
            f"{percent(widest['negative'], 0)} of runs, and behind the split in "
            f"{percent(widest['behind_split'], 0)}.",
            "lead",
        ),
        Figures(
            [
                Figure(
                    "Median gain",
                    gain(median),
                    f"the split's: {gain(widest['median_split_gain'])}",
                    "bad" if median < 0 else "good" if median > 0 else "plain",
                ),
                Figure(
                    "Gain negative",
                    percent(widest["negative"], 0),
                    f"the learner alone: {percent(widest['learner_negative'], 0)}",
                ),
                Figure(
                    "Worst gain", gain(widest["worst_gain"]), f"best: {gain(widest['best_gain'])}"
                ),
                Figure(
                    "Above the floor, at the closest",
                    margin(closest),
                    "on any row of any run",
                    "plain" if held else "bad",
                ),
            ]
        ),
        verdict_box(sweep.verdict, held, not overall["unguaranteed"].any()),
        _floor_against_gain(sweep, kind),
        Table(
            pooled.rename(str.capitalize).rename_axis(None),
            "All settings together",
            f"{GAIN_MEANS} {ABOVE_FLOOR}",
            signed=_SIGNED,
        ),
    ]


def _floor_against_gain(sweep: Sweep, kind: str) -> Chart:
    grid, table = sweep.swept.grid, sweep.table.loc[[kind]]
    shown = np.arange(len(grid))
    if len(grid) > _MOST_POINTS:  # at random, since even steps could follow one keyword
        shown = np.sort(np.random.default_rng(0).choice(shown, _MOST_POINTS, replace=False))
    table = table.iloc[shown]
    spread = table["runs"].iloc[0] > 1
    y = "Median gain" if spread else "Gain"
    floors = np.array([grid.settings[position].floor for position in shown])
    names = [grid.name(position) for position in shown.tolist()]
    points = pd.concat(
        pd.DataFrame({"Floor": floors, y: table[column].to_numpy(), "kind": label, "name": names})
        for label, column in (("Split", "median_split_gain"), ("Guarded", "median_gain"))
    )
    note = "A point for each setting" + (
        f", of {_MOST_POINTS:,} picked at random." if len(shown) < len(grid) else "."
    )
    chart = scatter_chart(
        points.reset_index(drop=True),
        "Floor",
        y,
        f"Floor against gain, on {sweep.describe_paths(kind)}",
        note=note + (" Its bar runs from the 5th to the 95th percentile." if spread else ""),
        group="kind",
        label="name",
        x_unit="percent",
        unit="percent",
        styles={"Guarded": STYLES["safe"], "Split": STYLES["split"]},
        level=0,
    )
    if spread:
        ends = {name: table[name].to_numpy() for name in ("gain_5", "gain_95")}
        bars = models.Segment(
            x0="x", x1="x", y0="gain_5", y1="gain_95", line_color=BLUE, line_alpha=0.3, line_width=3
        )
        chart.plot.add_glyph(models.ColumnDataSource({"x": floors, **ends}), bars, level="underlay")
    return chart


def _evidence(sweep: Sweep, kind: str) -> list[Block]:
    grid, gains = sweep.swept.grid, sweep.gains_on(kind)
    blocks: list[Block] = [Text(text) for text in _method(sweep, kind)]
    if gains["gain"].size >= 20:
        blocks.append(
            histogram(
                gains["gain"],
                f"The gain in {counted(gains['gain'].size, 'run')}",
                x_label="Gain over the benchmark",
            )
        )
    if kind == START and len(gains["gain"]) > 1:
        index = sweep.swept.market.history.frame.index
        starts = index[[path.first for path in sweep.swept.paths if path.kind == START]]
        medians = {
            name: pd.DataFrame(gains[column], starts).median(axis=1)
            for name, column in (("Safe", "gain"), ("Split", "split_gain"))
        }
        note = "The median over the settings." if len(grid) > 1 else ""
        title = "Gain by start date"
        blocks.append(line_chart(pd.DataFrame(medians), title, note=note, unit="percent", level=0))
    listed = sweep.setting_cells(kind, _SETTINGS_LISTED)
    title = "Each setting"
    if len(listed) < len(grid):
        title = f"The first {len(listed)} of {len(grid):,} settings; table.csv has all"
    return [*blocks, Table(listed, title, signed=_SIGNED, folded=len(grid) > _SETTINGS_UNFOLDED)]


def _method(sweep: Sweep, kind: str) -> list[str]:
    swept = sweep.swept
    last = [path for path in swept.paths if path.kind == kind][-1]
    length = f"lasts {last.stop - last.first - 1:,} rows"
    if kind == START:
        if swept.evidence["horizon"] is None:
            length = "goes on to the last row"
        return [
            f"Each run starts afresh and {length}. The runs overlap, so they are not independent "
            "trials."
        ]
    if kind == RESAMPLE:
        return [
            f"Each resample {length}, and is made of blocks of the real returns, "
            f"{swept.evidence['block']:,} rows long on average, drawn for all assets together. "
            "That keeps short-lived patterns, and breaks trends and reversals that take longer."
        ]
    return []
