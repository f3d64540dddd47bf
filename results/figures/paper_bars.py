"""Draw a bar chart at a paper's size: a group of bars for each level, and names in a legend.

`panels.py` decides what the chart holds, and explains its words: scope, floor and source.
"""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from vigen.results.figures import style
from vigen.results.figures.bar_drawing import HATCHES, bar_extent
from vigen.results.figures.panels import Bar, BarChart, Panel
from vigen.results.sources.cells import CREDIT, labelled

_GAP = 1.0  # between levels, in bars
_ROW_INCHES = 1.65
_AXIS_INCHES = 0.5
# How wide a bar must be for its value to be written above it.
_LEAST_INCHES_FOR_VERTICAL_TEXT = 0.11
_LEAST_INCHES_FOR_HORIZONTAL_TEXT = 0.24


def draw_paper_bars(chart: BarChart, look: style.FigureStyle) -> style.Drawing:
    """Draw the chart, and add the LaTeX float that shows it to the drawing's files."""
    bars = [bar for panel in chart.panels for bar in panel.bars]
    colours = style.bar_colours(bar.algorithm for bar in bars)
    is_mixed = len({bar.source for bar in bars}) > 1
    entries: dict[str, Artist] = {
        _label(bar, is_mixed): Patch(**_bar_style(bar, colours)) for bar in bars
    }
    with style.page(
        title="", notes=[], width=0, height=_ROW_INCHES * len(chart.rows), look=look
    ) as figure:
        column = figure.subplots(len(chart.rows), squeeze=False)[:, 0]
        for axes, row in zip(column, chart.rows, strict=True):
            entries |= _draw_row(axes, row, colours, (look.inches or 0) - _AXIS_INCHES)
            scope = "all tasks" if row[0].scope == "all" else row[0].scope
            axes.set_title(scope if len(chart.rows) > 1 else "")
            axes.set_ylabel(chart.metric)
        style.add_legend(figure, [(handle, label) for label, handle in entries.items()], look)
        drawing = style.drawing(figure)
    stem = f"figure-{chart.figure.number}"
    drawing.files["tex"] = style.latex_figure(stem, _caption(chart), look, appendix=chart.details)
    return drawing


def _caption(chart: BarChart) -> list[str]:
    bars = [bar for panel in chart.panels for bar in panel.bars]
    patterns = {
        "published": f"solid bars are published by {CREDIT}",
        "measured": "striped bars are measured with vigen",
        "supplied": "dotted bars are supplied",
        "cited": "crossed bars are cited",
    }
    key = ", and ".join(patterns[source] for source in dict.fromkeys(bar.source for bar in bars))
    if len({bar.source for bar in bars}) > 1:
        key += "; their set-ups differ"
    lines = []
    sampled = {bar.interval_over for bar in bars if bar.interval_over}
    if len(sampled) > 1:
        lines.append(
            "whiskers are 95% intervals over training seeds, or over episodes for one seed"
        )
    elif sampled:
        lines.append(f"whiskers are 95% intervals over {sampled.pop()}")
    if any(panel.floors for panel in chart.panels):
        lines.append("the dashed line is the better of zero and random actions")
    sentences = [chart.subject, key, "; ".join(lines)]
    marked = (f"{bar.algorithm}: {', '.join(bar.remarks)}." for bar in bars if bar.remarks)
    return [
        *(f"{sentence[0].upper()}{sentence[1:]}." for sentence in sentences if sentence),
        *dict.fromkeys(marked),
        *chart.cautions,
    ]


def _label(bar: Bar, is_mixed: bool) -> str:
    name = labelled(bar.algorithm, bar.kind)
    return f"{name}, {bar.source}" if is_mixed and bar.source != "published" else name


def _bar_style(bar: Bar, colours: dict[str, str]) -> dict:
    colour = colours[bar.algorithm]
    return {"facecolor": colour, "edgecolor": "white", "lw": 0, "hatch": HATCHES[bar.source]}


def _draw_row(
    axes: Axes, row: list[Panel], colours: dict[str, str], inches: float
) -> dict[str, Artist]:
    """Draw a row's levels on axes `inches` wide. Return the floor's legend entry, if any."""
    sizes = [max(len(panel.bars), 1) for panel in row]
    starts = np.cumsum([0] + [size + _GAP for size in sizes])
    bar_inches = inches / starts[-1]
    legend: dict[str, Artist] = {}
    for panel, start, size in zip(row, starts, sizes, strict=False):
        floor = max((floor.mean for floor in panel.floors), default=None)
        if floor is not None:
            ends = [start - 0.7, start + size - 0.3]
            [legend["floor"]] = axes.plot(ends, [floor] * 2, color=style.INK, ls="--", lw=0.8)
        for place, bar in enumerate(panel.bars, int(start)):
            axes.bar(place, bar.mean, width=0.86, **_bar_style(bar, colours))
            if bar.interval:
                axes.plot([place] * 2, bar.interval, color=style.INK, lw=0.7)
            if bar_inches >= _LEAST_INCHES_FOR_VERTICAL_TEXT:
                axes.annotate(
                    f"{bar.mean:z.0f}",
                    xy=(place, max(*bar_extent(bar, seeds=False), floor or 0)),
                    xytext=(0, 1.5),
                    textcoords="offset points",
                    rotation=0 if bar_inches >= _LEAST_INCHES_FOR_HORIZONTAL_TEXT else 90,
                    ha="center",
                    va="bottom",
                    fontsize=6.5,
                )
    centres = [start + (size - 1) / 2 for start, size in zip(starts, sizes, strict=False)]
    axes.set_xticks(centres, [panel.level for panel in row])
    axes.tick_params(axis="x", length=0)
    axes.margins(x=0.01, y=0.14)
    axes.grid(axis="y")
    return legend
