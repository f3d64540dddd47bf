"""The numbers of a bar chart, as CSV and as a LaTeX table."""

from vigen.results.figures.panels import Bar, BarChart, Panel
from vigen.results.grouping import grouped
from vigen.results.render.table import Table
from vigen.results.render.text import interval_text
from vigen.results.sources.cells import FLOOR, labelled
from vigen.results.spreadsheet_text import csv_text

_COLUMNS = (
    *("algorithm", "level", "mean", "ci_low", "ci_high", "source", "task", "metric"),
    *("seeds", "ci_over", "kind", "protocol_id", "assets", "marks"),
    *("floor", "standing"),
)


def bar_csv(chart: BarChart) -> str:
    rows = [
        [
            *(bar.algorithm, panel.level, bar.mean, *(bar.interval or (None, None)), bar.source),
            *(panel.scope, chart.metric, bar.seeds, bar.interval_over, bar.kind, bar.protocol_id),
            *(bar.assets, "; ".join(bar.remarks), bar.floor, bar.standing),
        ]
        for panel in chart.panels
        for bar in panel.bars + panel.floors
    ]
    return csv_text([_COLUMNS, *rows])


def bar_latex(chart: BarChart) -> str:
    """One line a method, and one column a level."""
    rows = []
    for panels in chart.rows:
        entries = [(panel.level, line, bar) for panel in panels for line, bar in _lines(panel)]
        for (name, source, _), members in grouped(entries, lambda entry: entry[1]).items():
            values = {level: _value(bar) for level, _, bar in members}
            rows.append(
                [panels[0].scope, name, source, *(values.get(p.level, "-") for p in panels)]
            )
    headings = ["tasks", "algorithm", "source", *(lv or chart.metric for lv in chart.figure.levels)]
    caption = " ".join([f"{chart.title}: {chart.metric}.", *chart.notes])
    start = 0 if len(chart.rows) > 1 else 1
    return Table(headings[start:], [row[start:] for row in rows], caption).to_latex()


def _lines(panel: Panel) -> list[tuple[tuple[str, str, int], Bar]]:
    """One method may have several bars in a panel, each under its own protocol."""
    alike = grouped(panel.bars + panel.floors, lambda b: (labelled(b.algorithm, b.kind), b.source))
    return [((*line, place), bar) for line, bars in alike.items() for place, bar in enumerate(bars)]


def _value(bar: Bar) -> str:
    if bar.seeds is None:
        return f"{bar.mean:g}"
    if bar.kind == FLOOR and not bar.marks:
        return f"{bar.mean:z.1f}"
    remarks = [f"{bar.assets} pack", *bar.remarks] if bar.assets else bar.remarks
    interval = interval_text(bar.interval) if bar.interval else ""
    return f"{bar.mean:z.1f} {interval} {', '.join(remarks)}".strip()
