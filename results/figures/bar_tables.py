"""Write the numbers of a bar chart as CSV and as a LaTeX table.

`Bar`, in `panels.py`, explains the CSV's columns.
"""

from vigen.results.figures.panels import Bar, BarChart, Panel
from vigen.results.grouping import grouped
from vigen.results.render.table import Table
from vigen.results.render.text import interval_text
from vigen.results.sources.cells import FLOOR, labelled
from vigen.results.spreadsheet_text import csv_text

_COLUMNS = (
    "algorithm",
    "level",
    "mean",
    "ci_low",
    "ci_high",
    "source",
    "task",
    "metric",
    "seeds",
    "ci_over",
    "kind",
    "protocol_id",
    "assets",
    "marks",
    "floor",
    "standing",
)


def bar_csv(chart: BarChart) -> str:
    """Return a line for each bar and each floor."""
    rows = []
    for panel in chart.panels:
        for bar in panel.bars + panel.floors:
            ci_low, ci_high = bar.interval or (None, None)
            row = {
                "algorithm": bar.algorithm,
                "level": panel.level,
                "mean": bar.mean,
                "ci_low": ci_low,
                "ci_high": ci_high,
                "source": bar.source,
                "task": panel.scope,
                "metric": chart.metric,
                "seeds": bar.seeds,
                "ci_over": bar.interval_over,
                "kind": bar.kind,
                "protocol_id": bar.protocol_id,
                "assets": bar.assets,
                "marks": "; ".join(bar.remarks),
                "floor": bar.floor,
                "standing": bar.standing,
            }
            rows.append([row[column] for column in _COLUMNS])
    return csv_text([_COLUMNS, *rows])


def bar_latex(chart: BarChart) -> str:
    """Return a table with a line for each method and a column for each level."""
    rows = []
    for panels in chart.rows:
        lines: dict[tuple[str, str, int], dict[str, str]] = {}
        for panel in panels:
            for line, bar in _bars_by_line(panel).items():
                lines.setdefault(line, {})[panel.level] = _value(bar)
        for (name, source, _), by_level in lines.items():
            values = [by_level.get(panel.level, "-") for panel in panels]
            rows.append([panels[0].scope, name, source, *values])
    headings = ["tasks", "algorithm", "source"]
    headings += [level or chart.metric for level in chart.figure.levels]
    caption = " ".join([f"{chart.title}: {chart.metric}.", *chart.notes])
    start = 0 if len(chart.rows) > 1 else 1  # a single scope needs no column of tasks
    return Table(headings[start:], [row[start:] for row in rows], caption).to_latex()


def _bars_by_line(panel: Panel) -> dict[tuple[str, str, int], Bar]:
    """Return the bars by their line of the table: (name, source, place).

    A method that was scored under several protocols has several bars, which `place` numbers.
    """
    by_method = grouped(
        panel.bars + panel.floors, lambda bar: (labelled(bar.algorithm, bar.kind), bar.source)
    )
    return {
        (name, source, place): bar
        for (name, source), bars in by_method.items()
        for place, bar in enumerate(bars)
    }


def _value(bar: Bar) -> str:
    """Return a bar's text in the table: its mean, with any interval and remarks."""
    if bar.seeds is None:  # a value that the paper only prints
        return f"{bar.mean:g}"
    if bar.kind == FLOOR and not bar.marks:
        return f"{bar.mean:z.1f}"
    remarks = [f"{bar.assets} pack", *bar.remarks] if bar.assets else bar.remarks
    interval = interval_text(bar.interval) if bar.interval else ""
    return f"{bar.mean:z.1f} {interval} {', '.join(remarks)}".strip()
