"""Charts for pages, drawn by bokeh.

Bokeh reads `$$` in a title, legend or label as mathematics, and `@` or `$` in a tooltip as a
field. So the page sets titles and keys in HTML, and data columns go by position, never by name.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Any, Literal

import numpy as np
import pandas as pd
from bokeh import models
from numpy.typing import ArrayLike

from portfolio.arrays import Floats, Ints
from portfolio.reports.plots import (
    Plot,
    Unit,
    add_rule,
    blank_plot,
    fit_axis,
    hover,
    hover_by_row,
    in_unit,
    indexed_plot,
    literal,
    positions,
    tooltip_field,
)

BLUE, ORANGE, GREEN, RED, PURPLE, GREY = (
    "#1660a8", "#d98a1f", "#2a9078", "#b3362b", "#8a63b0", "#6b7480",
)  # fmt: skip
PALETTE = (BLUE, ORANGE, GREEN, PURPLE, "#5fb0dd", "#c7628f", "#8c6d46", "#a3a83b", "#24405c", RED)
MOST_POINTS = 10_000
"""A longer table is thinned to about this many rows, keeping each line's highs and lows."""

_SHADE = "#faf0dc"
_MOST_STRETCHES = 400
_WIDE = 8  # beyond this ratio of highest to lowest, a chart reads better on a log scale


@dataclass(frozen=True)
class Style:
    """How a series is drawn. Dashes tell lines apart in print, where colours may not."""

    colour: str
    dash: Literal["solid", "dashed", "dotted"] = "solid"
    width: float = 1.4


STYLES: Mapping[Hashable, Style] = {
    "safe": Style(BLUE, width=1.7),
    "benchmark": Style(GREY),
    "learner": Style(ORANGE),
    "split": Style(GREEN, "dotted"),
    "floor": Style(RED, "dashed"),
}
"""Series with these names, in any case, look the same in every chart."""


@dataclass(frozen=True)
class Chart:
    """A block of a page. `plot` is an ordinary bokeh plot, to which more can be added."""

    title: str
    plot: models.Plot
    key: Sequence[tuple[str, Style]] = ()
    note: str = ""


def line_chart(
    table: pd.DataFrame,
    title: str,
    *,
    note: str = "",
    unit: Unit = "number",
    log: bool = False,
    styles: Mapping[Any, Style] | None = None,
    level: float | None = None,
    from_zero: bool = False,
    x_label: str = "",
    x_unit: Unit = "number",
    height: int = 260,
) -> Chart:
    """A line for each column, the first on top, against the index: dates, rows or any numbers.

    Values that are not finite, or on a `log` scale not positive, leave a gap. `level` draws a
    horizontal rule. With unit="percent", 0.5 is shown as 50%.
    """
    values = table.to_numpy(dtype=float)
    values = np.where(np.isfinite(values) & ((values > 0) | (not log)), values, np.nan)
    kept = _extreme_rows(values)
    plot, source = indexed_plot(table.index[kept], values[kept], unit, log, height, x_unit)
    plot.below[0].axis_label = literal(x_label) or None
    fit_axis(plot, values, log, from_zero)
    key = _key(table.columns, styles)
    add_rule(plot, level, "width")
    for position, (_, style) in reversed(list(enumerate(key))):
        line = models.Line(
            x="x",
            y=f"y{position}",
            line_color=style.colour,
            line_dash=style.dash,
            line_width=style.width,
            line_join="round",
        )
        plot.add_glyph(source, line)
    hover_by_row(plot, source, table, unit)
    return Chart(f"{title} (log scale)" if log else title, plot, key, note)


def needs_log_scale(table: pd.DataFrame) -> bool:
    """Whether the values span a wide range, with no zero, which a log scale would hide."""
    values = table.to_numpy()
    values = values[np.isfinite(values)]
    return bool(values.min() > 0 and values.max() / _WIDE > values.min())


def shaded(chart: Chart, flags: "pd.Series[bool]", name: str) -> Chart:
    """A line chart with a band behind each stretch of rows whose flag is set."""
    x, step = positions(flags.index), -(-len(flags) // MOST_POINTS)
    starts = np.arange(0, len(flags), step)
    marked = np.logical_or.reduceat(flags.to_numpy(), starts)
    edges = np.append(x[starts], x[-1])[
        np.flatnonzero(np.diff(marked, prepend=False, append=False))
    ]
    source = models.ColumnDataSource({"x0": edges[::2], "x1": edges[1::2]})
    bands = models.VStrip(x0="x0", x1="x1", fill_color=_SHADE, line_color=_SHADE)
    chart.plot.add_glyph(source, bands, level="image")
    return replace(chart, key=[*chart.key, (name, Style(_SHADE, width=10))])


def area_chart(
    table: pd.DataFrame,
    title: str,
    *,
    note: str = "",
    styles: Mapping[Any, Style] | None = None,
    height: int = 260,
) -> Chart:
    """Fractions stacked with the first column at the bottom; a long table is averaged."""
    length = -(-len(table) // _MOST_STRETCHES)
    kept = np.unique(np.append(np.arange(0, len(table), length), len(table) - 1))
    sums = np.add.reduceat(table.to_numpy(dtype=float), kept)
    values = sums / np.diff(kept, append=len(table))[:, None]
    if length > 1:
        note = f"Averaged over {length:,} rows at a time. {note}".strip()
    plot, source = indexed_plot(table.index[kept], values, "percent", False, height)
    plot.y_range.update(start=0, range_padding=0)
    key = [(name, Style(style.colour, width=10)) for name, style in _key(table.columns, styles)]
    tops = values.cumsum(axis=1).T.astype(np.float32)
    source.data.update({f"top{position}": top for position, top in enumerate(tops)})
    for position, (_, style) in enumerate(key):
        bottom = f"top{position - 1}" if position else 0
        area = models.VArea(
            x="x", y1=bottom, y2=f"top{position}", fill_color=style.colour, fill_alpha=0.85
        )
        plot.add_glyph(source, area)
    hover_by_row(plot, source, table, "percent")
    return Chart(title, plot, key, note)


def bar_chart(
    values: "pd.Series[float]",
    title: str,
    *,
    note: str = "",
    unit: Unit = "percent",
    height: int = 220,
) -> Chart:
    """A bar at each whole number of the index, such as a year: blue above zero and red below."""
    plot = blank_plot(height, "number", unit)
    plot.below[0].update(
        ticker=models.AdaptiveTicker(min_interval=1, num_minor_ticks=0),
        formatter=models.PrintfTickFormatter(format="%d"),
    )
    finite = values[np.isfinite(values)]
    x, heights = finite.index.to_numpy(dtype=float), np.asarray(finite, np.float64)
    bars = _bars(plot, x - 0.38, x + 0.38, heights, heights < 0)
    bars.data_source.data.update(x=x, shown=in_unit(heights, unit))
    add_rule(plot, 0, "width")
    hover(plot, bars, [("", "@x{%d}"), ("", tooltip_field("shown", unit))], "vline")
    return Chart(title, plot, note=note)


def histogram(
    values: ArrayLike,
    title: str,
    *,
    note: str = "",
    unit: Unit = "percent",
    x_label: str = "",
    bins: int = 30,
    height: int = 240,
) -> Chart:
    """How often the finite values fall in each bin: red below zero, which no bin straddles."""
    sample = np.asarray(values, dtype=float).ravel()
    sample = sample[np.isfinite(sample)]
    spread = (np.ptp(sample) or abs(sample[0])) if len(sample) else 0.0
    width = spread / bins or 1e-3
    numbers, counts = np.unique(np.floor(sample / width), return_counts=True)
    left, right = numbers * width, (numbers + 1) * width
    plot = blank_plot(height, unit, "number")
    plot.below[0].axis_label = literal(x_label) or None
    plot.left[0].ticker = models.AdaptiveTicker(min_interval=1, num_minor_ticks=0)
    plot.x_range.range_padding, plot.y_range.start = 0.1, 0
    bars = _bars(plot, left, right, counts.astype(float), numbers < 0)
    bars.data_source.data.update(low=in_unit(left, unit), high=in_unit(right, unit))
    add_rule(plot, 0, "height")
    span = f"{tooltip_field('low', unit)} to {tooltip_field('high', unit)}"
    hover(plot, bars, [("Range", span), ("Count", "@top{%d}")], "vline")
    return Chart(title, plot, note=note)


def scatter_chart(
    points: pd.DataFrame,
    x: str,
    y: str,
    title: str,
    *,
    note: str = "",
    group: str | None = None,
    label: str | None = None,
    x_unit: Unit = "number",
    unit: Unit = "number",
    styles: Mapping[Any, Style] | None = None,
    level: float | None = None,
    height: int = 320,
) -> Chart:
    """A point for each row, at the columns `x` and `y`, whose names label the axes.

    The column `group` colours the points, and `label` names each in its tooltip.
    """
    points = points[np.isfinite(points[[x, y]].to_numpy(dtype=float)).all(axis=1)]
    groups = points[group].astype(str) if group else pd.Series("", points.index)
    key = _key(groups.unique().tolist(), styles)
    across, up = points[x].to_numpy(dtype=float), points[y].to_numpy(dtype=float)
    data: dict[str, Any] = {
        "x": across,
        "y": up,
        "across": in_unit(across, x_unit),
        "up": in_unit(up, unit),
        "colour": groups.map({name: style.colour for name, style in key}).tolist(),
        "name": (points[label].astype(str) if label else groups).tolist(),
    }
    plot = blank_plot(height, x_unit, unit)
    plot.x_range.range_padding = 0.1
    plot.below[0].axis_label, plot.left[0].axis_label = literal(x), literal(y)
    add_rule(plot, level, "width")
    size = 9 if len(points) <= 200 else 5
    dots = models.Scatter(
        x="x", y="y", size=size, fill_color="colour", fill_alpha=0.7, line_color=None
    )
    renderer = plot.add_glyph(models.ColumnDataSource(data), dots)
    tips = [("", "@name"), (x, tooltip_field("across", x_unit)), (y, tooltip_field("up", unit))]
    hover(plot, renderer, tips if label or group else tips[1:], "mouse")
    return Chart(title, plot, [(n, Style(s.colour, width=10)) for n, s in key if group], note)


def _extreme_rows(values: Floats) -> Ints:
    """The rows to draw: all, or the first, the last and each stretch's highs and lows."""
    rows, lines = values.shape
    if rows <= MOST_POINTS:
        return np.arange(rows)
    length = -(-rows // max(MOST_POINTS // (2 * lines), 500))
    starts = np.arange(0, rows, length)
    kept = [np.array([0, rows - 1])]
    for line in values.T:
        stretches = np.pad(line, (0, -rows % length), constant_values=np.nan).reshape(-1, length)
        gaps = np.isnan(stretches)
        kept.append(starts + np.where(gaps, np.inf, stretches).argmin(axis=1))
        kept.append(starts + np.where(gaps, -np.inf, stretches).argmax(axis=1))
    return np.unique(np.concatenate(kept))


def _key(names: Any, styles: Mapping[Any, Style] | None) -> list[tuple[str, Style]]:
    given = STYLES if styles is None else styles
    chosen = [given.get(name) or given.get(str(name).casefold()) for name in names]
    taken = {style.colour for style in chosen if style}
    colours = [colour for colour in PALETTE if colour not in taken] or PALETTE
    spare = cycle(Style(colour, dash) for dash in ("solid", "dashed") for colour in colours)
    return [(str(name), style or next(spare)) for name, style in zip(names, chosen, strict=True)]


def _bars(plot: Plot, left: Floats, right: Floats, top: Floats, losing: Any) -> Any:
    colours = np.where(losing, RED, BLUE).tolist()
    source = models.ColumnDataSource({"left": left, "right": right, "top": top, "colour": colours})
    bars = models.Quad(
        left="left", right="right", top="top", bottom=0, fill_color="colour", line_color=None
    )
    return plot.add_glyph(source, bars)
