"""Draw aggregate intervals, performance profiles and the probability of improvement.

These are the plots of Agarwal et al. (2021). Scores are normalised so that 0 is what an agent earns
without looking, and 1 the most that is possible. An `Estimate` is a value and its interval.
"""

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

_THRESHOLDS = np.linspace(0, 1, 51).round(2)  # the normalised scores on a profile's x axis
_NAME_CHARACTERS = 22

_Estimates = dict[str, dict[str, Estimate]]  # by statistic or threshold, and then by method


def draw_aggregate(
    name: str, methods: Sequence[Normalised], notes: Sequence[str], look: style.FigureStyle
) -> style.Drawing:
    """Draw the figure `intervals`, `profiles` or `improvement`.

    The last shows the probability that the first method beats each of the others.
    """
    if len({method.source for method in methods}) > 1:
        by_label = {f"{method.label} ({method.source})": method for method in methods}
    else:
        by_label = {method.label: method for method in methods}
    notes = [*notes, "Intervals are 95%, over training seeds. One seed has none."]
    if any(method.source == "published" for method in methods):
        notes.append(f"Published: {CREDIT}.")

    panels: _Estimates
    if name == "profiles":
        title = "Performance profiles"
        panels = {
            f"{threshold:g}": {
                label: method.share_above(threshold) for label, method in by_label.items()
            }
            for threshold in _THRESHOLDS
        }
        lines = [_profile(label, panels) for label in by_label]
        chart = LineChart(
            title, notes, {"": lines}, x_label="normalised score", y_label="share of runs above"
        )
        drawing = draw_lines(chart, look)
    elif name == "intervals":
        title = "Aggregate scores"
        panels = {
            "IQM": {label: method.iqm for label, method in by_label.items()},
            "mean": {label: method.mean for label, method in by_label.items()},
        }
        drawing = _draw_intervals(title, notes, panels, by_label, "normalised score", look)
    else:
        if len(by_label) < 2:
            raise InputError("The probability of improvement takes two methods. Add one to --runs.")
        (first_label, first), *others = by_label.items()
        title = f"The probability that {first_label} beats each other method"
        chances = {label: first.improvement_over(other) for label, other in others}
        panels = {f"P({first_label} > other)": chances}
        drawing = _draw_intervals(title, notes, panels, by_label, "probability", look, line_at=0.5)

    drawing.files["csv"] = _csv(
        panels, by_label, "threshold" if name == "profiles" else "statistic"
    )
    if look.in_paper:
        drawing.files["tex"] = style.latex_figure(f"figure-{name}", [f"{title}.", *notes], look)
    return drawing


def _profile(label: str, by_threshold: _Estimates) -> Line:
    estimates = [by_method[label] for by_method in by_threshold.values()]
    return Line(
        label,
        xs=_THRESHOLDS.tolist(),
        means=[share for share, _ in estimates],
        intervals=[interval for _, interval in estimates],
    )


def _csv(panels: _Estimates, methods: Mapping[str, Normalised], panel_heading: str) -> str:
    rows: list[list[object]] = [["method", "source", panel_heading, "value", "ci_low", "ci_high"]]
    for panel, estimates in panels.items():
        for label, (value, interval) in estimates.items():
            low, high = interval or (None, None)
            rows.append([methods[label].label, methods[label].source, panel, value, low, high])
    return csv_text(rows)


def _draw_intervals(
    title: str,
    notes: Sequence[str],
    panels: Mapping[str, Mapping[str, Estimate]],
    methods: Mapping[str, Normalised],
    x_label: str,
    look: style.FigureStyle,
    line_at: float | None = None,
) -> style.Drawing:
    """Draw a horizontal bar for each method's interval, with a tick at its estimate."""
    names = list(next(iter(panels.values())))
    colours = style.colours(method.label for method in methods.values())
    height = 0.65 + len(names) * (0.19 if look.in_paper else 0.3)
    with style.page(title, notes, width=7, height=height, look=look) as figure:
        row = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
        for axes, (heading, estimates) in zip(row, panels.items(), strict=True):
            for place, (name, (value, interval)) in enumerate(estimates.items()):
                low, high = interval or (value, value)
                colour = colours[methods[name].label]
                axes.barh(place, width=high - low, height=0.6, left=low, color=colour, alpha=0.8)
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
