"""Draw a bar chart for a screen: a panel for each level, and a name under each bar.

`panels.py` decides what the chart holds, and explains its words: scope, floor and source.
"""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from vigen.results.figures import style
from vigen.results.figures.panels import Bar, BarChart, Panel
from vigen.results.render.text import one_line
from vigen.results.sources.cells import labelled

_INCHES_A_BAR = 0.52
_AXIS_INCHES = 0.7
_PANEL_INCHES = 2.9
_LEAST_WIDTH = 7.0
_LABEL_CHARACTERS = 17
_LABEL_HEIGHT = 0.075  # the height of the number above a bar, as a share of the y axis
# Widths are counted in slots of `_INCHES_A_BAR`. A published bar takes one. Any other takes
# `_OWN_SLOT`, since its label is longer.
_OWN_SLOT = 2.2
_FEWEST_SLOTS = 6  # of a panel
HATCHES = {"published": "", "measured": "////", "supplied": "....", "cited": "xxxx"}
_FLOOR_DASHES = ("--", ":", "-.")
_MOST_IN_A_ROW = 3
_MOST_SLOTS_SIDE_BY_SIDE = 16  # wider panels are stacked, so that the picture fits a screen


def draw_bars(chart: BarChart) -> style.Drawing:
    panels = chart.panels
    columns = _column_count(chart)
    grid = [panels[start : start + columns] for start in range(0, len(panels), columns)]
    # Each column is as wide as its widest panel.
    slots = [max(_slots(panel) for panel in panels[column::columns]) for column in range(columns)]
    widths = [count * _INCHES_A_BAR + _AXIS_INCHES for count in slots]
    # Each row of panels grows by the extra lines of its tallest label, at 0.12 inches a line.
    label_lines = [
        max((_label(bar).count("\n") for p in row for bar in p.bars), default=0) for row in grid
    ]
    height = _PANEL_INCHES * len(grid) + 0.12 * sum(label_lines)
    has_dots = any(len(bar.seed_means) > 1 for panel in panels for bar in panel.bars)
    notes = [*chart.notes, "Each dot is a training seed."] if has_dots else chart.notes
    with style.page(chart.title, notes, max(sum(widths), _LEAST_WIDTH), height) as figure:
        axes = list(figure.subplots(len(grid), columns, squeeze=False, width_ratios=widths).flat)
        for row in chart.rows:
            limits = _limits(row)  # levels share a scale, so that the drop can be seen
            for panel in row:
                _draw_panel(axes.pop(0), panel, chart, limits)
        for unused in axes:
            unused.remove()
        return style.drawing(figure)


def _column_count(chart: BarChart) -> int:
    """Return how many panels stand side by side."""
    if max(map(_slots, chart.panels)) > _MOST_SLOTS_SIDE_BY_SIDE:
        return 1
    levels = len(chart.rows[0])
    if levels > 1 and len(chart.rows) > 1:
        return levels
    # With a single level or a single scope, the panels are a plain list.
    return len(chart.panels) if len(chart.panels) <= _MOST_IN_A_ROW else 2


def _slot(bar: Bar) -> float:
    return 1.0 if bar.source == "published" else _OWN_SLOT


def _slots(panel: Panel) -> float:
    return max(sum(map(_slot, panel.bars)), _FEWEST_SLOTS)


def _label(bar: Bar) -> str:
    if bar.source == "published":
        return bar.algorithm
    facts = [bar.source]
    if bar.assets:
        facts.append(f"{bar.assets} pack")
    facts += bar.remarks
    name = textwrap.fill(one_line(labelled(bar.algorithm, bar.kind)), _LABEL_CHARACTERS)
    return f"{name}\n{textwrap.fill(', '.join(facts), _LABEL_CHARACTERS, break_on_hyphens=False)}"


def bar_extent(bar: Bar, seeds: bool = True) -> list[float]:
    """Return the heights that a bar's drawing reaches: 0, its mean, its interval and its seeds."""
    return [0, bar.mean, *(bar.interval or ()), *(bar.seed_means if seeds else ())]


def _limits(panels: list[Panel]) -> tuple[float, float]:
    """Return the range of the y axis, with room above for the values and the floors' legend."""
    values = [value for panel in panels for bar in panel.bars for value in bar_extent(bar)]
    values += [floor.mean for panel in panels for floor in panel.floors]
    low, high = min(values, default=0), max(values, default=0)
    span = high - low or 1
    headroom = 0.24 if any(panel.floors for panel in panels) else 0.1
    if low < 0:
        low -= 0.03 * span
    return low, high + headroom * span


def _draw_panel(axes: Axes, panel: Panel, chart: BarChart, limits: tuple[float, float]) -> None:
    slots = np.array([_slot(bar) for bar in panel.bars])
    colours = style.bar_colours(bar.algorithm for each in chart.panels for bar in each.bars)
    centres = slots.cumsum() - slots / 2
    for centre, bar in zip(centres, panel.bars, strict=True):
        _draw_bar(axes, centre, bar, colours[bar.algorithm], _value_height(bar, panel, limits))
    axes.axhline(0, color=style.INK, linewidth=0.8)
    lines: list[Line2D] = [
        axes.axhline(floor.mean, color=style.INK, linestyle=dashes, linewidth=1.2, zorder=2)
        for floor, dashes in zip(panel.floors, _FLOOR_DASHES, strict=False)
    ]
    if lines:
        labels = [f"{floor.algorithm} {floor.mean:.1f}" for floor in panel.floors]
        labels[-1] += " (measured floors)"
        axes.legend(
            lines, labels, loc="upper left", ncols=3, fontsize=8, borderaxespad=0, columnspacing=1
        )
    scope = "all tasks" if panel.scope == "all" else panel.scope
    show_scope = len(chart.rows) > 1
    axes.set_title(", ".join(filter(None, [panel.level, scope if show_scope else ""])))
    axes.set_xticks(centres, [_label(bar) for bar in panel.bars], fontsize=8)
    axes.set(xlim=(0, slots.sum() or 1), ylim=limits, ylabel=chart.metric)
    axes.tick_params(axis="x", length=0)
    axes.grid(axis="y")


def _value_height(bar: Bar, panel: Panel, limits: tuple[float, float]) -> float:
    """Return where to write a bar's value: above its drawing, and above any floor in the way."""
    height = max(bar_extent(bar))
    for floor in sorted(floor.mean for floor in panel.floors):
        if 0 < floor - height < _LABEL_HEIGHT * (limits[1] - limits[0]):
            height = floor
    return height


def _draw_bar(axes: Axes, centre: float, bar: Bar, colour: str, value_height: float) -> None:
    axes.bar(
        centre,
        bar.mean,
        width=0.76,
        color=colour,
        edgecolor="white",
        linewidth=0,
        hatch=HATCHES[bar.source],
    )
    if bar.interval:
        reach = [[bar.mean - bar.interval[0]], [bar.interval[1] - bar.mean]]
        axes.errorbar(
            centre, bar.mean, yerr=reach, color=style.INK, linewidth=1, capsize=3, zorder=3
        )
    if len(bar.seed_means) > 1:
        places = centre + np.linspace(-0.26, 0.26, len(bar.seed_means))
        axes.scatter(
            places, bar.seed_means, s=9, c="white", edgecolors=style.INK, linewidths=0.6, zorder=4
        )
    # A bar without seeds is a number that the paper prints, so it keeps the paper's digits.
    # The format `z` writes -0.0 as 0.0.
    axes.annotate(
        f"{bar.mean:g}" if bar.seeds is None else f"{bar.mean:z.1f}",
        xy=(centre, value_height),
        xytext=(0, 3),
        textcoords="offset points",
        ha="center",
        va="bottom",
        fontsize=8.5,
        zorder=5,
        bbox={"facecolor": "white", "edgecolor": "none", "pad": 0.4, "alpha": 0.85},
    )
