"""The figures of a diagnosis. Each comes as PNG for the page, as PDF, and in a paper as LaTeX.

The clean scene is the training scene, and a drop is the score that is lost against it. The floor is
the better of the `zero` and `random` agents. "Suspects" are the changes to the input that were
tried, such as a flip.
"""

import io
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from vigen.benchmark.diagnosis.ablations import DISTRACTION, TOGETHER
from vigen.benchmark.diagnosis.findings import Findings
from vigen.benchmark.evaluation.estimates import Estimate
from vigen.benchmark.evaluation.input_checks import InputCheck
from vigen.results.figures.style import (
    INK,
    SCREEN,
    FigureStyle,
    add_legend,
    images,
    latex_figure,
    page,
)

Images = dict[str, bytes]  # by suffix

_WIDTH = 5.2  # inches
_HEIGHT = 2.6
_GREY = "#777777"
_LOOKS = {  # Okabe and Ito's and Tol's colours, and a marker for print without them
    "color": ("#E69F00", "o"),
    "texture": ("#009E73", "s"),
    "light": ("#56B4E9", "^"),
    "background": ("#D55E00", "D"),
    "camera": ("#0072B2", "v"),
    "roll": ("#332288", "<"),
    "shift": ("#882255", ">"),
    "motion": ("#117733", "p"),
    "sensor": ("#CC6677", "d"),
    DISTRACTION: ("#999933", "*"),
    "embodiment": ("#CC79A7", "P"),
    "weather": ("#56B4E9", "^"),
    "layout": ("#CC79A7", "P"),
    TOGETHER: ("#6B6B6B", "X"),
}
_PLUG_IN = ("#44AA99", "h")  # the look of any factor that a plug-in adds


def draw_figures(findings: Findings, look: FigureStyle = SCREEN) -> dict[str, Images]:
    """Return, by name, each figure for which the findings have data."""
    notes = [f"{findings.title}."]
    if not findings.beats_floors:
        notes.append("It does not clearly beat the floors in the clean scene.")
    intervals = f"95% intervals over {len(findings.clean)} start states."
    figures = {}

    def draw(name: str, title: str, remark: str, fill: Callable[[Figure], None]) -> None:
        width, height = (_WIDTH + 1, 3.2) if name == "suspects" else (_WIDTH, _HEIGHT)
        if look.in_paper:
            height *= 0.75
        with page(title, [*notes, remark], width, height, look) as figure:
            fill(figure)
            handles, labels = figure.axes[0].get_legend_handles_labels()
            if handles:
                add_legend(figure, list(zip(handles, labels, strict=True)), look)
            figures[name] = _export(figure)
        if look.in_paper:
            figures[name]["tex"] = latex_figure(name, [f"{title}.", *notes, remark], look).encode()

    if findings.results:
        draw("drops", "Drop from the clean scene", intervals, partial(_draw_drops, findings))
        if any(result.condition.strength for result in findings.results):
            draw("strength", "Score against strength", intervals, partial(_draw_strength, findings))
        remark = "A mark is one scene or variant."
        draw("scenes", "Scores by scene", remark, partial(_draw_scenes, findings))
    if findings.input_check:
        fill = partial(_draw_input_checks, findings, findings.input_check)
        draw("suspects", "Changes to the input, in the clean scene", "95% intervals.", fill)
    return figures


def _draw_drops(findings: Findings, figure: Figure) -> None:
    strongest = findings.strongest
    axes = figure.subplots()
    drops = [result.drop for result in strongest.values()]
    _draw_bars(
        axes, list(strongest), drops, [_LOOKS.get(factor, _PLUG_IN)[0] for factor in strongest]
    )
    if findings.beats_floors:
        lead = (findings.clean - findings.floor).mean()
        axes.axvline(lead, color=_GREY, linestyle="--", linewidth=1)
        axes.text(lead, -0.55, "down to the floor", color=_GREY, size=7.5, ha="right", va="bottom")
    axes.set_xlabel(f"paired drop in {findings.metric}, at the highest strength")


def _draw_strength(findings: Findings, figure: Figure) -> None:
    axes = figure.subplots()
    for factor, results in findings.series.items():
        strengths = [0, *filter(None, (result.condition.strength for result in results))]
        if len(strengths) == 1:
            continue
        scores = [findings.clean_score, *(result.score for result in results)]
        means, lows, highs = np.array([(score.mean, *score.ends) for score in scores]).T
        colour, marker = _LOOKS.get(factor, _PLUG_IN)
        axes.plot(strengths, means, color=colour, marker=marker, markersize=4, label=factor)
        axes.fill_between(strengths, lows, highs, color=colour, alpha=0.1, linewidth=0)
    for (name, floor), style in zip(findings.floors.items(), (":", "--"), strict=True):
        axes.axhline(floor.mean(), color=_GREY, linestyle=style, linewidth=1, label=name)
    axes.set(xlabel="strength (1 is the level's own)", ylabel=findings.metric)
    axes.grid(axis="y")


def _draw_scenes(findings: Findings, figure: Figure) -> None:
    axes = figure.subplots()
    for row, (factor, result) in enumerate(findings.strongest.items()):
        means = [scene.score.mean for scene in result.scenes]
        colour, marker = _LOOKS.get(factor, _PLUG_IN)
        rows = row + np.linspace(-0.2, 0.2, len(means))  # so that equal scores all show
        axes.scatter(means, rows, 16, color=colour, marker=marker, alpha=0.8, linewidths=0)
    axes.axvline(findings.clean.mean(), color=INK, linewidth=1, label="clean")
    axes.axvline(findings.floor.mean(), color=_GREY, linestyle="--", linewidth=1, label="floor")
    _label_rows(axes, list(findings.strongest))
    axes.set_xlabel(f"{findings.metric}, at the highest strength")


def _draw_input_checks(findings: Findings, input_check: InputCheck, figure: Figure) -> None:
    scores = {"as given": findings.clean_score}
    scores |= {str(trial.transform): trial.score for trial in input_check.trials if trial.score}
    colours = ["#009E73" if name == str(input_check.best_fix) else "#BBBBBB" for name in scores]
    axes = figure.subplots()
    _draw_bars(axes, list(scores), list(scores.values()), colours)
    axes.axvline(findings.floor.mean(), color=_GREY, linestyle="--", linewidth=1)
    axes.set_xlabel(f"{findings.metric}; dashed: the highest floor")


def _export(figure: Figure) -> Images:
    """Return the figure's files. The PNG loses its notes, which the page around it has."""
    layout: Any = figure.get_layout_engine()
    notes_share = layout.get()["rect"][1]  # the share of the height that the notes take
    files = images(figure)
    cropped = io.BytesIO()
    with Image.open(io.BytesIO(files["png"])) as png:
        png.crop((0, 0, png.width, round(png.height * (1 - notes_share)))).save(cropped, "png")
    return files | {"png": cropped.getvalue()}


def _draw_bars(
    axes: Axes, names: Sequence[str], values: Sequence[Estimate], colours: Sequence[str]
) -> None:
    means, lows, highs = np.array([(value.mean, *value.ends) for value in values]).T
    margins = np.abs([lows - means, highs - means])
    whiskers = {"ecolor": INK, "elinewidth": 1, "capsize": 2.5}
    axes.barh(range(len(names)), means, 0.62, xerr=margins, color=colours, error_kw=whiskers)
    axes.axvline(0, color=INK, linewidth=0.8)
    _label_rows(axes, names)


def _label_rows(axes: Axes, names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
