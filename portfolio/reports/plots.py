"""The bokeh plot under every chart: its axes, its tools and its tooltips."""

import re
from typing import Any, Literal

import numpy as np
import pandas as pd
from bokeh import models
from bokeh.models.annotations.geometry import Span

from portfolio.arrays import Floats
from portfolio.market.panel import local_dates

Plot = Any  # bokeh's annotations leave out the attributes of a plot's own axes and ranges
Unit = Literal["number", "percent", "money", "multiple"]
_TEXT, _RULE = "#555e69", "#e8eaed"
_MATHEMATICS = re.compile(r"(?<=\$)(?=\$)|(?<=\\)(?=[\[(])")
_TOOLTIP = {"number": "%.5g", "percent": "%.2f%%", "money": "%.6g", "multiple": "%.4g"}
_SUFFIXES = {"percent": "%", "multiple": "\N{MULTIPLICATION SIGN}"}
_TICKS = """
const value = tick * scale, size = Math.abs(value)
const notation = size >= 1e15 || (size > 0 && size < 1e-5) ? "scientific"
    : size >= 1e6 ? "compact" : "standard"
const text = size < 1e-12 && !log ? "0"
    : value.toLocaleString("en-US", {notation, maximumSignificantDigits: 6})
return text.replace("-", "\\u2212").replace("E", "e") + suffix
"""
_VALUE = """
if (!Number.isFinite(value)) return "\\u2013"
const shown = unit == "percent" ? 100 * value : value, size = Math.abs(shown)
const digits = size >= 1e15 ? {notation: "scientific"}
    : size >= 1e4 ? {maximumFractionDigits: 0} : {maximumSignificantDigits: 5}
return shown.toLocaleString("en-US", digits) + suffix
"""


def blank_plot(height: int, x_unit: Unit | Literal["date"], unit: Unit, log: bool = False) -> Plot:
    """A plot with quiet axes and nothing drawn, as wide as its place on the page."""
    zoom = models.BoxZoomTool(dimensions="auto")
    plot = models.Plot(
        height=height,
        sizing_mode="stretch_width",
        title=None,
        x_range=models.DataRange1d(range_padding=0),
        y_scale=models.LogScale() if log else models.LinearScale(),
        # No tool starts active, so that a finger on a chart still scrolls the page.
        toolbar=models.Toolbar(
            tools=[zoom, models.ResetTool()],
            active_drag=None,
            logo=None,
            autohide=True,
            styles={"background": "none"},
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
    ruled: dict[str, Any] = look | {
        "axis_line_color": "#b8bec6",
        "major_tick_line_color": "#b8bec6",
    }
    if x_unit == "date":
        dates = models.DatetimeTickFormatter(days="%d %b %Y", months="%b %Y", context=None)
        plot.add_layout(models.DatetimeAxis(formatter=dates, major_tick_in=0, **ruled), "below")
    else:
        plot.add_layout(
            models.LinearAxis(formatter=_ticks(x_unit), major_tick_in=0, **ruled), "below"
        )
    kind: Any = models.LogAxis if log else models.LinearAxis
    side = kind(formatter=_ticks(unit, log), major_tick_out=0, **look)
    side.ticker.desired_num_ticks = 4 if height < 250 else 6
    plot.add_layout(side, "left")
    plot.add_layout(models.Grid(dimension=1, axis=side, grid_line_color=_RULE))
    return plot


def indexed_plot(
    index: "pd.Index[Any]",
    values: Floats,
    unit: Unit,
    log: bool,
    height: int,
    x_unit: Unit = "number",
) -> tuple[Plot, Any]:
    """A blank plot against an index, and a source with the columns x, y0, y1 and so on."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    fits_single = not len(sizes) or (sizes.max() < 1e30 and (not log or sizes.min() > 1e-30))
    columns = np.ascontiguousarray(values.T, np.float32 if fits_single else float)
    data: dict[str, Any] = {f"y{i}": column for i, column in enumerate(columns)}
    plot = blank_plot(height, "date" if isinstance(index, pd.DatetimeIndex) else x_unit, unit, log)
    return plot, models.ColumnDataSource({"x": positions(index), **data})


def fit_axis(plot: Plot, values: Floats, log: bool, from_zero: bool) -> None:
    """Mend the two cases in which bokeh's own choice reads badly."""
    if from_zero:
        plot.y_range.start = 0
    if np.isnan(values).all():
        return
    low, high = np.nanmin(values), np.nanmax(values)
    if low == high and not log:  # a flat line would get a range of 2, whatever its size
        plot.y_range.default_span = abs(high) or 0.02
    elif log and high / 1000 < low < high / 4:  # the lower part of the axis would have no ticks
        decades = 10.0 ** np.arange(np.floor(np.log10(low)), np.log10(high) + 1)
        plot.left[0].ticker = models.FixedTicker(
            ticks=np.outer(decades, [1, 2, 5]).ravel().tolist()
        )


def positions(index: "pd.Index[Any]") -> Floats:
    """Dates as the milliseconds that bokeh counts in, and any other index as it is."""
    dates = local_dates(index)
    return index.to_numpy(dtype=float) if dates is None else dates.astype("M8[ms]").astype(float)


def add_rule(plot: Plot, level: float | None, along: Literal["width", "height"]) -> None:
    if level is not None:
        rule = Span(location=level, dimension=along, line_color="#9aa2ad", level="underlay")
        plot.add_layout(rule)


def hover_by_row(plot: Plot, source: Any, table: pd.DataFrame, unit: Unit) -> None:
    """One tooltip for all the columns, which follows an unseen line that has no gaps."""
    dates = local_dates(table.index)
    if dates is None:
        when = (str(table.index.name or "Row"), "@x{%.10g}")
    else:
        when = ("Date", "@x{%F}" if (dates == dates.astype("M8[D]")).all() else "@x{%F %T}")
    tips = [when, *((str(name), f"@y{i}{{custom}}") for i, name in enumerate(table.columns))]
    shown = models.CustomJSHover(
        args={"unit": unit, "suffix": _SUFFIXES.get(unit, "")}, code=_VALUE
    )
    formatters: dict[str, Any] = {f"@y{i}": shown for i in range(table.shape[1])}
    formatters["@x"] = "printf" if dates is None else "datetime"
    heights = np.concatenate([source.data[f"y{i}"] for i in range(table.shape[1])])
    heights = heights[np.isfinite(heights)]
    source.data["guide"] = np.full(len(source.data["x"]), np.median(heights) if len(heights) else 1)
    guide = plot.add_glyph(source, models.Line(x="x", y="guide", line_color=None))
    tool = models.HoverTool(
        renderers=[guide],
        tooltips=tips,
        formatters=formatters,
        mode="vline",
        visible=False,
        limit=1,
    )
    plot.add_tools(tool)


def hover(plot: Plot, renderer: Any, tips: list[tuple[str, str]], mode: Any) -> None:
    """A tooltip of labelled fields, each as `tooltip_field` writes it."""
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


def _ticks(unit: Unit, log: bool = False) -> Any:
    scale, suffix = 100 if unit == "percent" else 1, _SUFFIXES.get(unit, "")
    return models.CustomJSTickFormatter(
        args={"scale": scale, "suffix": suffix, "log": log}, code=_TICKS
    )


def in_unit(values: Floats, unit: Unit) -> Floats:
    return 100 * values if unit == "percent" else values


def tooltip_field(name: str, unit: Unit) -> str:
    return f"@{name}{{{_TOOLTIP[unit]}}}"


def literal(text: str) -> str:
    """Text in which bokeh finds no mathematics."""
    return _MATHEMATICS.sub("\N{ZERO WIDTH SPACE}", text)
