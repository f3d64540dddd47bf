"""Aggregate intervals, performance profiles and the probability of improvement."""

import textwrap
from collections.abc import Mapping, Sequence

import numpy as np

from vigen.errors import InputError
from vigen.results.figures import style
from vigen.results.figures.lines import Line, LineChart, draw_lines
from vigen.results.render.text import one_line
from vigen.results.scores.normalised import Estimate, Normalised
from vigen.results.sources.cells import CREDIT
from vigen.results.spreadsheet_text import csv_text

_THRESHOLDS = np.linspace(0, 1, 51).round(2)
_NAME_CHARACTERS = 22


def draw_aggregate(
    name: str, methods: Sequence[Normalised], notes: Sequence[str], look: style.FigureStyle
) -> style.Drawing:
    """`name` is `intervals`, `profiles` or `improvement`, which is that of the first method."""
    is_mixed = len({method.source for method in methods}) > 1
    named = {m.label + f" ({m.source})" * is_mixed: m for m in methods}
    notes = [*notes, "Intervals are 95%, over training seeds. One seed has none."]
    notes += [f"Published: {CREDIT}."] * any(m.source == "published" for m in methods)
    panels: dict[str, dict[str, Estimate]]
    if name == "profiles":
        title = "Performance profiles"
        panels = {f"{t:g}": {n: m.share_above(t) for n, m in named.items()} for t in _THRESHOLDS}
        lines = [
            Line(n, _THRESHOLDS.tolist(), *zip(*(each[n] for each in panels.values()), strict=True))
            for n in named
        ]
        chart = LineChart(title, notes, {"": lines}, "normalised score", "share of runs above")
        drawing = draw_lines(chart, look)
    elif name == "intervals":
        title = "Aggregate scores"
        panels = {
            "IQM": {n: method.iqm for n, method in named.items()},
            "mean": {n: method.mean for n, method in named.items()},
        }
        drawing = _draw_intervals(title, notes, panels, named, "normalised score", look)
    else:
        if len(named) < 2:
            raise InputError("The probability of improvement takes two methods. Add one to --runs.")
        (own, first), *others = named.items()
        title = f"The probability that {own} beats each other method"
        panels = {f"P({own} > other)": {n: first.improvement_over(other) for n, other in others}}
        drawing = _draw_intervals(title, notes, panels, named, "probability", look, 0.5)
    rows = [
        [named[n].label, named[n].source, panel, value, *(interval or (None, None))]
        for panel, estimates in panels.items()
        for n, (value, interval) in estimates.items()
    ]
    column = "threshold" if name == "profiles" else "statistic"
    drawing.files["csv"] = csv_text(
        [["method", "source", column, "value", "ci_low", "ci_high"], *rows]
    )
    if look.in_paper:
        drawing.files["tex"] = style.latex_figure(f"figure-{name}", [f"{title}.", *notes], look)
    return drawing


def _draw_intervals(
    title: str,
    notes: Sequence[str],
    panels: Mapping[str, Mapping[str, Estimate]],
    methods: Mapping[str, Normalised],
    x_label: str,
    look: style.FigureStyle,
    line_at: float | None = None,
) -> style.Drawing:
    names = list(next(iter(panels.values())))
    colours = style.colours(method.label for method in methods.values())
    height = 0.65 + len(names) * (0.19 if look.in_paper else 0.3)
    with style.page(title, notes, 7, height, look) as figure:
        row = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
        for axes, (heading, estimates) in zip(row, panels.items(), strict=True):
            for place, (name, (value, interval)) in enumerate(estimates.items()):
                low, high = interval or (value, value)
                axes.barh(
                    place, high - low, 0.6, low, color=colours[methods[name].label], alpha=0.8
                )
                axes.plot([value] * 2, [place - 0.38, place + 0.38], color=style.INK, lw=1)
            if line_at is not None:
                axes.axvline(line_at, color=style.INK, ls="--", lw=0.6)
                axes.set_xlim(-0.02, 1.02)
            axes.use_sticky_edges = False
            axes.set(title=one_line(heading), xlabel=x_label, ylim=(len(names) - 0.5, -0.5))
            axes.tick_params(axis="y", length=0)
            axes.grid(axis="x")
        row[0].set_yticks(
            range(len(names)), [textwrap.fill(one_line(name), _NAME_CHARACTERS) for name in names]
        )
        return style.drawing(figure)
