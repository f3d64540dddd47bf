"""Diagnose several methods and seeds at once: score against strength, a line for each method.

A factor is one kind of change to the training scene, such as light, and a condition is a factor at
one strength. An entry is one agent on one task. A cell is one agent's score on one task and level,
and a `Score` pools a method's cells at one level.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from vigen.benchmark.agents.entry import Entry
from vigen.benchmark.diagnosis.ablations import CLEAN, Condition, plan_conditions
from vigen.benchmark.diagnosis.run import EPISODES, default_folder
from vigen.benchmark.evaluation.run import run_evaluation
from vigen.benchmark.messages import each_note_once
from vigen.benchmark.request import EvaluationRequest
from vigen.difficulty_presets.loader import load_level
from vigen.difficulty_presets.schema import Level
from vigen.errors import InputError
from vigen.results.figures import style
from vigen.results.figures.lines import Line, LineChart, draw_lines
from vigen.results.grouping import grouped
from vigen.results.records.runs import read_run
from vigen.results.render.output import write_files
from vigen.results.render.text import number_text, terminal_notes, terminal_table
from vigen.results.scores.floors import Floors
from vigen.results.scores.pooling import Score, one_checkpoint_a_seed
from vigen.results.sources.cells import METRIC_LABELS, Evidence
from vigen.results.sources.runs import evidence_of_runs
from vigen.results.spreadsheet_text import csv_text

FIGURE = "strength"  # the name of the files that are written, without their suffixes
_COLUMNS = (
    "method",
    "factor",
    "strength",
    "level",
    "mean",
    "ci_low",
    "ci_high",
    "ci_over",
    "seeds",
)


@dataclass(frozen=True)
class Sweep:
    """The result of diagnosing several agents: a chart, and the rows of its CSV."""

    folder: Path
    chart: LineChart
    rows: list[dict[str, object]]

    def to_text(self) -> str:
        tables = [
            terminal_table(
                [factor, *(f"{x:g}" for x in lines[0].xs)],
                [[line.label, *map(number_text, line.means)] for line in lines],
            )
            for factor, lines in self.chart.panels.items()
        ]
        figure = f"Figure: {self.folder / FIGURE}.pdf"
        return "\n\n".join([*tables, terminal_notes(self.chart.notes), figure])


def diagnose_several(
    request: EvaluationRequest, entries: Sequence[Entry], look: style.FigureStyle
) -> Sweep:
    """Score the agents at each strength, and write the chart. The same request resumes.

    Each method is averaged over its seeds and tasks.
    """
    suite = entries[0].task.suite
    [level] = request.levels
    by_name = grouped(entries, lambda entry: entry.name)
    tasks = {name: {e.task.name for e in own} for name, own in by_name.items()}
    if len(set(map(frozenset, tasks.values()))) > 1 or any(e.task_guessed for e in entries):
        listed = "; ".join(f"{name}: {', '.join(sorted(own))}" for name, own in tasks.items())
        raise InputError(f"The methods need the same, known tasks ({listed}). Choose with --task.")
    source = None if level == CLEAN else level
    planned = plan_conditions(suite, source, request.factors, request.intensities, request.videos)
    conditions = [condition for condition in planned if condition.strength]
    if not conditions:
        raise InputError("Those factors have no strength. Use vigen-eval, and then vigen table.")
    clean = load_level(suite, CLEAN)
    levels = [clean, *(condition.level for condition in conditions)]
    if not request.action_repeat:
        levels = _with_one_action_repeat(levels)
    request = replace(request, suite=suite, levels=levels, factors=(), intensities=(), videos=None)
    request = replace(request, episodes=request.episodes or EPISODES)
    folder = default_folder(entries, levels, request)
    with each_note_once():
        run = read_run(run_evaluation(replace(request, out=folder / "episodes")))
    evidence = evidence_of_runs([run])
    cells, notes = one_checkpoint_a_seed(evidence.cells)
    by_test = grouped(cells, lambda cell: (Score((cell,)).label, cell.level))
    scores = {test: Score(tuple(same)) for test, same in by_test.items()}
    chart, rows = _chart(scores, conditions, [*Evidence([], evidence.notes).all_notes, *notes])
    files = draw_lines(chart, look).files
    files["csv"] = csv_text([_COLUMNS, *([row[name] for name in _COLUMNS] for row in rows)])
    if look.in_paper:
        files["tex"] = style.latex_figure(FIGURE, [f"{chart.title}.", *chart.notes], look)
    write_files(folder, {f"{FIGURE}.{suffix}": content for suffix, content in files.items()})
    return Sweep(folder, chart, rows)


def _with_one_action_repeat(levels: list[Level]) -> list[Level]:
    """Give every level the action repeat of the first that sets one.

    Or else an agent that states none would play the points of one curve at different repeats.
    """
    repeat = next((level.action_repeat for level in levels if level.action_repeat), {})
    changes = {"action_repeat": repeat, "source": "user"}
    return [
        level if level.action_repeat == repeat else level.model_copy(update=changes)
        for level in levels
    ]


def _chart(
    scores: dict[tuple[str, str], Score], conditions: Sequence[Condition], remarks: Sequence[str]
) -> tuple[LineChart, list[dict[str, object]]]:
    """Return the chart and its rows, from the scores by method and level."""
    methods = {label: score for (label, level), score in scores.items() if level == CLEAN}
    panels: dict[str, list[Line]] = {}
    rows: list[dict[str, object]] = []
    for factor, own in grouped(conditions, lambda condition: condition.factor).items():
        # `points` maps each strength to the name of its level.
        points = {0.0: CLEAN} | {each.strength or 0: each.level.name for each in own}
        for method in methods:
            along = [scores[method, level] for level in points.values()]
            line = Line(method, [*points], [s.mean for s in along], [s.interval for s in along])
            panels.setdefault(factor, []).append(line)
            for (strength, level), score in zip(points.items(), along, strict=True):
                low, high = score.interval or (None, None)
                rows.append(
                    {
                        "method": method,
                        "factor": factor,
                        "strength": strength,
                        "level": level,
                        "mean": score.mean,
                        "ci_low": low,
                        "ci_high": high,
                        "ci_over": score.interval_over,
                        "seeds": score.seeds,
                    }
                )
    first = next(iter(methods.values()))
    # The floor, the better of the zero and random agents, is drawn if all methods share one.
    floors = {Floors().highest_under(score) for score in methods.values()}
    floor = floors.pop() if len(floors) == 1 else None
    over = " or ".join(dict.fromkeys(score.varies_over for score in methods.values()))
    episodes = len(first.first.episodes.indices) if first.first.episodes else 0
    notes = [
        f"Measured with vigen on {', '.join(first.tasks)}, with {episodes} episodes for each seed "
        f"and strength. Bands are 95% intervals over {over}.",
        *remarks,
    ]
    chart = LineChart(
        title="Score against strength",
        notes=notes,
        panels=panels,
        x_label="strength",
        y_label=METRIC_LABELS[first.first.metric],
        floors=dict.fromkeys(panels, floor) if floor is not None else None,
    )
    return chart, rows
