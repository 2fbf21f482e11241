"""Charts for pages, drawn by bokeh.

Bokeh reads `$$` in a title, legend or label as mathematics, and `@` or `$` in a tooltip as a
field. So the page sets titles and keys in HTML, and data columns go by position, never by name.
"""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Any, Literal

import numpy as np
import pandas as pd
from bokeh import models
from numpy.typing import ArrayLike

from portfolio.arrays import Floats, Ints
from portfolio.market.panel import local_dates

Unit = Literal["number", "percent", "money"]

BLUE, ORANGE, GREEN, RED, PURPLE, GREY = (
    "#1660a8", "#d98a1f", "#2a9078", "#b3362b", "#8a63b0", "#6b7480",
)  # fmt: skip
PALETTE = (BLUE, ORANGE, GREEN, PURPLE, "#5fb0dd", "#c7628f", "#8c6d46", "#a3a83b", "#24405c", RED)
MOST_POINTS = 10_000
"""A longer table is thinned to about this many rows, keeping each line's highs and lows."""

_TEXT, _RULE, _SHADE = "#555e69", "#e8eaed", "#f8e9cd"
_MATHEMATICS = re.compile(r"(?<=\$)(?=\$)|(?<=\\)(?=[\[(])")
_TOOLTIP = {"number": "%.5g", "percent": "%.2f%%", "money": "%.6g"}
_TICKS = """
const value = tick * scale, size = Math.abs(value)
const notation = size >= 1e15 || (size > 0 && size < 1e-5) ? "scientific"
    : size >= 1e4 ? "compact" : "standard"
const text = size < 1e-12 && !log ? "0"
    : value.toLocaleString("en-US", {notation, maximumSignificantDigits: 6})
return text.replace("-", "\\u2212").replace("E", "e") + suffix
"""


@dataclass(frozen=True)
class Style:
    """How a series is drawn. Dashes tell lines apart in print, where colours may not."""

    colour: str
    dash: Literal["solid", "dashed", "dotted"] = "solid"
    width: float = 1.4


STYLES: Mapping[Hashable, Style] = {
    "safe": Style(BLUE, width=2),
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
    plot, source = _indexed_plot(table.index[kept], values[kept], unit, log, height, x_unit)
    plot.below[0].axis_label = _literal(x_label) or None
    if from_zero:
        plot.y_range.start = 0
    key = _key(table.columns, styles)
    _rule(plot, level, "width")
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
    _hover_by_row(plot, source, table, unit)
    return Chart(f"{title} (log scale)" if log else title, plot, key, note)


def shaded(chart: Chart, flags: "pd.Series[bool]", name: str) -> Chart:
    """A line chart with a band behind each stretch of rows whose flag is set."""
    x, step = _positions(flags.index), -(-len(flags) // MOST_POINTS)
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
    """Fractions that add up to at most 1, stacked with the first column at the bottom."""
    kept = np.unique(np.linspace(0, len(table) - 1, MOST_POINTS // 5).astype(int))
    values = table.iloc[kept].to_numpy(dtype=float)
    plot, source = _indexed_plot(table.index[kept], values, "percent", False, height)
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
    _hover_by_row(plot, source, table, "percent")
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
    plot = _plot(height, "number", unit)
    plot.below[0].update(
        ticker=models.AdaptiveTicker(min_interval=1, num_minor_ticks=0),
        formatter=models.PrintfTickFormatter(format="%d"),
    )
    finite = values[np.isfinite(values)]
    x = finite.index.to_numpy(dtype=float)
    bars = _bars(plot, x - 0.38, x + 0.38, finite.to_numpy(), finite.to_numpy() < 0)
    bars.data_source.data.update(x=x, shown=_shown(finite.to_numpy(), unit))
    _rule(plot, 0, "width")
    _hover(plot, bars, [("", "@x{%d}"), ("", _field("shown", unit))], "vline")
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
    plot = _plot(height, unit, "number")
    plot.below[0].axis_label = _literal(x_label) or None
    plot.left[0].ticker = models.AdaptiveTicker(min_interval=1, num_minor_ticks=0)
    plot.x_range.range_padding, plot.y_range.start = 0.1, 0
    bars = _bars(plot, left, right, counts.astype(float), numbers < 0)
    bars.data_source.data.update(low=_shown(left, unit), high=_shown(right, unit))
    _rule(plot, 0, "height")
    span = f"{_field('low', unit)} to {_field('high', unit)}"
    _hover(plot, bars, [("Range", span), ("Count", "@top{%d}")], "vline")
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
        "across": _shown(across, x_unit),
        "up": _shown(up, unit),
        "colour": groups.map({name: style.colour for name, style in key}).tolist(),
        "name": (points[label].astype(str) if label else groups).tolist(),
    }
    plot = _plot(height, x_unit, unit)
    plot.x_range.range_padding = 0.1
    plot.below[0].axis_label, plot.left[0].axis_label = _literal(x), _literal(y)
    _rule(plot, level, "width")
    size = 9 if len(points) <= 200 else 5
    dots = models.Scatter(
        x="x", y="y", size=size, fill_color="colour", fill_alpha=0.7, line_color=None
    )
    renderer = plot.add_glyph(models.ColumnDataSource(data), dots)
    tips = [("", "@name"), (x, _field("across", x_unit)), (y, _field("up", unit))]
    _hover(plot, renderer, tips if label or group else tips[1:], "mouse")
    return Chart(title, plot, [(n, Style(s.colour, width=10)) for n, s in key if group], note)


def _plot(
    height: int, x_unit: Unit | Literal["date"], unit: Unit, log: bool = False
) -> models.Plot:
    zoom = models.BoxZoomTool(dimensions="width")
    plot = models.Plot(
        height=height,
        sizing_mode="stretch_width",
        title=None,
        x_range=models.DataRange1d(range_padding=0),
        y_scale=models.LogScale() if log else models.LinearScale(),
        # No tool starts active, so that a finger on a chart still scrolls the page.
        toolbar=models.Toolbar(
            tools=[zoom, models.ResetTool()], active_drag=None, logo=None, autohide=True
        ),
        toolbar_location="above",
        toolbar_inner=True,
        outline_line_color=None,
        min_border_left=52,
        min_border_right=14,
        min_border_top=8,
    )
    look: dict[str, Any] = {
        "axis_line_color": None,
        "major_tick_line_color": None,
        "minor_tick_line_color": None,
        "major_label_text_color": _TEXT,
        "major_label_text_font_size": "12px",
        "axis_label_text_color": _TEXT,
        "axis_label_text_font_style": "normal",
    }
    ruled = look | {"axis_line_color": "#b8bec6", "major_tick_line_color": "#b8bec6"}
    if x_unit == "date":
        dates = models.DatetimeTickFormatter(days="%d %b %Y", months="%b %Y", context=None)
        plot.add_layout(models.DatetimeAxis(formatter=dates, major_tick_in=0, **ruled), "below")
    else:
        plot.add_layout(
            models.LinearAxis(formatter=_ticks(x_unit), major_tick_in=0, **ruled), "below"
        )
    kind = models.LogAxis if log else models.LinearAxis
    side = kind(formatter=_ticks(unit, log), major_tick_out=0, **look)
    plot.add_layout(side, "left")
    plot.add_layout(models.Grid(dimension=1, axis=side, grid_line_color=_RULE))
    return plot


def _indexed_plot(
    index: "pd.Index[Any]",
    values: Floats,
    unit: Unit,
    log: bool,
    height: int,
    x_unit: Unit = "number",
) -> tuple[models.Plot, models.ColumnDataSource]:
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    fits_single = not len(sizes) or (sizes.max() < 1e30 and (not log or sizes.min() > 1e-30))
    columns = np.ascontiguousarray(values.T, np.float32 if fits_single else float)
    data: dict[str, Any] = {f"y{i}": column for i, column in enumerate(columns)}
    plot = _plot(height, "date" if isinstance(index, pd.DatetimeIndex) else x_unit, unit, log)
    return plot, models.ColumnDataSource({"x": _positions(index), **data})


def _positions(index: "pd.Index[Any]") -> Floats:
    """Dates as the milliseconds that bokeh counts in, and any other index as it is."""
    dates = local_dates(index)
    return index.to_numpy(dtype=float) if dates is None else dates.astype("M8[ms]").astype(float)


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


def _bars(plot: models.Plot, left: Floats, right: Floats, top: Floats, losing: Any) -> Any:
    colours = np.where(losing, RED, BLUE).tolist()
    source = models.ColumnDataSource({"left": left, "right": right, "top": top, "colour": colours})
    bars = models.Quad(
        left="left", right="right", top="top", bottom=0, fill_color="colour", line_color=None
    )
    return plot.add_glyph(source, bars)


def _rule(plot: models.Plot, level: float | None, along: Literal["width", "height"]) -> None:
    if level is not None:
        plot.add_layout(models.Span(location=level, dimension=along, line_color=GREY))


def _hover_by_row(
    plot: models.Plot, source: models.ColumnDataSource, table: pd.DataFrame, unit: Unit
) -> None:
    """One tooltip for all the columns, which follows an unseen line that has no gaps."""
    dates = local_dates(table.index)
    if dates is None:
        when = (str(table.index.name or "Row"), "@x{%.10g}")
    else:
        when = ("Date", "@x{%F}" if (dates == dates.astype("M8[D]")).all() else "@x{%F %T}")
    tips = [when, *((str(name), f"@y{i}{{custom}}") for i, name in enumerate(table.columns))]
    shown = models.CustomJSHover(args={"unit": unit}, code=_VALUE)
    formatters: dict[str, Any] = {f"@y{i}": shown for i in range(table.shape[1])}
    formatters["@x"] = "printf" if dates is None else "datetime"
    guide = plot.add_glyph(source, models.VSpan(x="x", line_color=None))
    hover = models.HoverTool(
        renderers=[guide], tooltips=tips, formatters=formatters, visible=False, limit=1
    )
    plot.add_tools(hover)


_VALUE = """
if (!Number.isFinite(value)) return "\\u2013"
const shown = unit == "percent" ? 100 * value : value, size = Math.abs(shown)
const digits = size >= 1e15 ? {notation: "scientific"}
    : size >= 1e4 ? {maximumFractionDigits: 0} : {maximumSignificantDigits: 4}
return shown.toLocaleString("en-US", digits) + (unit == "percent" ? "%" : "")
"""


def _hover(plot: models.Plot, renderer: Any, tips: list[tuple[str, str]], mode: Any) -> None:
    fields = re.findall(r"(@\w+)\{", " ".join(value for _, value in tips))
    formatters: dict[str, Any] = dict.fromkeys(fields, "printf")
    plot.add_tools(
        models.HoverTool(
            renderers=[renderer],
            tooltips=tips,
            formatters=formatters,
            mode=mode,
            visible=False,
            limit=5,
        )
    )


def _ticks(unit: Unit, log: bool = False) -> models.CustomJSTickFormatter:
    scale, suffix = (100, "%") if unit == "percent" else (1, "")
    return models.CustomJSTickFormatter(
        args={"scale": scale, "suffix": suffix, "log": log}, code=_TICKS
    )


def _shown(values: Floats, unit: Unit) -> Floats:
    return 100 * values if unit == "percent" else values


def _field(name: str, unit: Unit) -> str:
    return f"@{name}{{{_TOOLTIP[unit]}}}"


def _literal(text: str) -> str:
    """Text in which bokeh finds no mathematics."""
    return _MATHEMATICS.sub("\N{ZERO WIDTH SPACE}", text)
