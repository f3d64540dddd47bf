"""A diagnosis as rows: for the terminal and the page, and in full for the CSV and JSON.

A drop is the score in the clean (training) scene minus the row's own. The column `part` says what a
row is about: `clean`, a `floor` (the zero or random agent), a `factor` at one strength, one `scene`
of a factor, or a `suspect`, which is a change to the input that was tried, such as a flip.
"""

from collections.abc import Iterator
from typing import Any

from vigen.benchmark.diagnosis.findings import ConditionResult, Findings
from vigen.benchmark.evaluation.estimates import Estimate, estimate_difference, estimate_score
from vigen.benchmark.evaluation.input_checks import InputCheck, TransformTrial
from vigen.results.render.text import interval_text, number_text, share_text
from vigen.results.spreadsheet_text import csv_text

FORMAT_VERSION = 1
_COLUMNS = (
    "format_version",
    "agent",
    "task",
    "metric",
    "part",
    "name",
    "strength",
    "level",
    "scene",
    "episodes",
    "mean",
    "ci_low",
    "ci_high",
    "drop",
    "drop_low",
    "drop_high",
)

Table = tuple[list[str], list[list[str]]]  # headings and rows


def factor_table(findings: Findings) -> Table:
    """Return a row for each factor, at its highest strength.

    "lead lost" is the drop as a share of the agent's lead over the better floor in the clean scene.
    """

    def row(result: ConditionResult) -> list[str]:
        return [
            result.condition.factor,
            result.condition.level.name,
            number_text(result.score.mean),
            number_text(result.drop.mean),
            interval_text(result.drop.interval),
            share_text(findings.share_lost(result)),
            number_text(result.floor),
        ]

    headings = ["factor", "level", findings.metric, "drop", "95% interval", "lead lost", "floor"]
    return headings, [row(result) for result in findings.strongest.values()]


def transform_table(input_check: InputCheck, metric: str) -> Table:
    """Return a row for each change to the input that was tried."""

    def row(trial: TransformTrial) -> list[str]:
        if not (trial.score and trial.gain):
            return [f"{trial.transform} (failed)", "-", "-", "-", "-"]
        return [
            str(trial.transform),
            str(trial.score.episodes),
            number_text(trial.score.mean),
            number_text(trial.gain.mean),
            interval_text(trial.gain.interval),
        ]

    headings = ["change", "episodes", metric, "gain", "95% interval"]
    return headings, [row(trial) for trial in input_check.trials]


def records(findings: Findings) -> list[dict[str, Any]]:
    """Return every number of the report, as rows with the keys of `_COLUMNS`.

    A change that raises the score has a negative drop.
    """
    entry = findings.subject.entry
    shared = {
        "format_version": FORMAT_VERSION,
        "agent": entry.name,
        "task": entry.task.id,
        "metric": entry.task.metric,
    }
    return [dict.fromkeys(_COLUMNS) | shared | record for record in _records(findings)]


def records_csv(findings: Findings) -> str:
    return csv_text([_COLUMNS, *(list(record.values()) for record in records(findings))])


def _records(findings: Findings) -> Iterator[dict[str, Any]]:
    yield {"part": "clean", "name": "clean", **_numbers(findings.clean_score)}
    for name, floor in findings.floors.items():
        score = estimate_score(findings.subject.entry.task, floor)
        lead = estimate_difference(findings.subject.entry.task, findings.clean - floor)
        yield {"part": "floor", "name": name, **_numbers(score, lead)}
    # A series is one factor's results, at rising strength.
    for results in findings.series.values():
        for result in results:
            yield {"part": "factor", **_about(result), **_numbers(result.score, result.drop)}
    for result in findings.strongest.values():
        for scene in result.scenes:
            numbers = _numbers(scene.score, scene.drop)
            yield {"part": "scene", **_about(result), "scene": scene.name, **numbers}
    if findings.input_check:
        for trial in findings.input_check.trials:
            numbers = _numbers(trial.score, -trial.gain) if trial.score and trial.gain else {}
            yield {"part": "suspect", "name": str(trial.transform), **numbers}


def _about(result: ConditionResult) -> dict[str, Any]:
    condition = result.condition
    return {"name": condition.factor, "strength": condition.strength, "level": condition.level.name}


def _numbers(score: Estimate, drop: Estimate | None = None) -> dict[str, Any]:
    numbers: dict[str, Any] = {"episodes": score.episodes, "mean": score.mean}
    numbers["ci_low"], numbers["ci_high"] = score.interval or (None, None)
    if drop:
        numbers["drop"] = drop.mean
        numbers["drop_low"], numbers["drop_high"] = drop.interval or (None, None)
    return numbers
