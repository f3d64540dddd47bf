"""The difference between two methods, on each test that both have taken."""

import json
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

import numpy as np

from vigen.errors import InputError
from vigen.results import statistics, text_tables
from vigen.results.scoring.cells import MARK_NOTES, UNSTATED_PROTOCOL, Evidence
from vigen.results.scoring.scores import OVER_EPISODES, LevelScores, Score, level_scores
from vigen.results.spreadsheet_text import csv_text
from vigen.results.statistics import Interval, Sample, Stratum
from vigen.results.text_tables import interval_text, number_text, share_text

FORMAT_VERSION = 1
PAIRED_EPISODES = "paired episodes"
SEEDS_AND_EPISODES = "seeds and episodes"
OTHER_PROTOCOL = "other protocol"
_VERDICTS = {"a": "A is better", "b": "B is better", "tie": "tie", "unknown": "too few seeds"}


@dataclass(frozen=True)
class Difference:
    suite: str
    level: str
    task: str
    metric: str
    protocol_id: str | None  # None across protocols
    a: float
    b: float
    difference: float
    ci_low: float | None
    ci_high: float | None
    ci_over: str | None
    probability_of_improvement: float | None
    verdict: str
    marks: list[str]


@dataclass(frozen=True)
class Comparison:
    a: str
    b: str
    rows: list[Difference]
    notes: list[str]

    def to_json(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION} | asdict(self)

    def to_text(self) -> str:
        names = text_tables.terminal_notes([f"A: {self.a}", f"B: {self.b}"])
        table = text_tables.terminal_table(*self._grid())
        return f"{names}\n\n{table}\n\n{text_tables.terminal_notes(self.notes)}".rstrip()

    def files(self) -> dict[str, str]:
        words = " ".join([f"A: {self.a}. B: {self.b}.", *self.notes])
        rows = (
            [self.a, self.b, *(vars(row) | {"marks": "; ".join(row.marks)}).values()]
            for row in self.rows
        )
        markdown = text_tables.markdown_table(*self._grid()), text_tables.markdown_text(words)
        return {
            "compare.md": "\n\n".join(markdown) + "\n",
            "compare.tex": text_tables.latex_table(*self._grid(), words, wide=True),
            "compare.csv": csv_text([["method_a", "method_b", *vars(self.rows[0])], *rows]),
            "compare.json": json.dumps(self.to_json(), indent=2) + "\n",
        }

    def _grid(self) -> tuple[list[str], list[list[str]]]:
        headings = ["suite", "level", "task", "A", "B", "A - B", "95% interval", "over"]
        headings += ["P(A > B)", "verdict", "protocol", "marks"]
        rows = [
            [
                *(
                    row.suite,
                    row.level,
                    row.task,
                    *map(number_text, (row.a, row.b, row.difference)),
                ),
                interval_text(statistics.as_interval(row.ci_low, row.ci_high)),
                row.ci_over or "-",
                share_text(row.probability_of_improvement),
                *(_VERDICTS[row.verdict], row.protocol_id or "-", ", ".join(row.marks)),
            ]
            for row in self.rows
        ]
        return headings, rows


def compare(a: Evidence, b: Evidence, across_protocols: bool = False) -> Comparison:
    """Each side holds one method."""
    a, b = _without_citations(a), _without_citations(b)
    (levels_a, notes_a), (levels_b, notes_b) = level_scores(a), level_scores(b)
    label_a, label_b = _label(levels_a), _label(levels_b)
    rows, left_out = [], []
    for level_a in levels_a:
        for level_b in levels_b:
            pairs = [(x, y) for x in level_a.tasks for y in level_b.tasks if _test(x) == _test(y)]
            alike = [(x, y) for x, y in pairs if across_protocols or _same_protocol(x, y)]
            left_out += [x for x, y in pairs if (x, y) not in alike]
            if len(alike) > 1:
                first, second = (_together(side) for side in zip(*alike, strict=True))
                alike.append((first, second))
            rows += [_difference(*pair) for pair in alike]
    if left_out and not rows:
        raise InputError(
            f"{label_a} and {label_b} were scored under different protocols, so a difference may "
            "come from the test. Score both alike, or add --across-protocols to see it anyway."
        )
    if not rows:
        raise InputError(f"{label_a} and {label_b} have no task and level in common.")
    notes = [*a.all_notes, *b.all_notes, *notes_a, *notes_b, *_notes(rows)]
    if left_out:
        tests = dict.fromkeys(f"{score.task} at {score.first.level}" for score in left_out)
        notes.append(f"Left out where the protocols differ: {', '.join(tests)}.")
    return Comparison(label_a, label_b, rows, list(dict.fromkeys(notes)))


def is_tie(a: Score, b: Score) -> bool:
    """Where no interval can tell, scores within one deviation of each other are tied."""
    if (verdict := _difference(a, b).verdict) != "unknown":
        return verdict == "tie"
    return abs(a.mean - b.mean) <= max(a.deviation or 0, b.deviation or 0)


def _without_citations(side: Evidence) -> Evidence:
    """A name such as SGQN has scores by seed in one suite, and cited ones in another."""
    by_seed = [cell for cell in side.cells if cell.setup.source != "cited"]
    return Evidence(by_seed or side.cells, side.notes)


def _label(levels: list[LevelScores]) -> str:
    labels = {f"{level.overall.label} [{level.overall.first.setup.source}]" for level in levels}
    if len(labels) > 1:
        raise InputError(
            f"One side holds several methods: {', '.join(sorted(labels))}. "
            "Name the two to compare: vigen compare NAME NAME --runs RUN ..."
        )
    return labels.pop()


def _test(score: Score) -> tuple[str, ...]:
    return score.first.suite, score.first.level, score.task, score.first.metric


def _same_protocol(a: Score, b: Score) -> bool:
    return (a.protocol_id, a.variants) == (b.protocol_id, b.variants)


def _together(scores: tuple[Score, ...]) -> Score:
    return Score(tuple(cell for score in scores for cell in score.cells))


def _difference(a: Score, b: Score) -> Difference:
    paired = _paired_episodes(a, b)
    sample = paired or statistics.independent_difference(a.sample, b.sample)
    interval = _feasible(statistics.welch_interval(sample), a, b)
    over = a.varies_over if a.varies_over == b.varies_over else SEEDS_AND_EPISODES
    same_protocol = _same_protocol(a, b)
    marks = a.marks | b.marks | (set() if same_protocol else {OTHER_PROTOCOL})
    return Difference(
        suite=a.first.suite,
        level=a.first.level,
        task=a.task,
        metric=a.first.metric,
        protocol_id=a.protocol_id if same_protocol else None,
        a=a.mean,
        b=b.mean,
        difference=a.mean - b.mean,
        ci_low=interval[0] if interval else None,
        ci_high=interval[1] if interval else None,
        ci_over=(PAIRED_EPISODES if paired else over) if interval else None,
        probability_of_improvement=_improvement(a, b, paired) if interval else None,
        verdict=_verdict(interval),
        marks=sorted(marks),
    )


def _feasible(interval: Interval | None, a: Score, b: Score) -> Interval | None:
    if not (interval and a.interval and b.interval):
        return interval
    low, high = interval
    if a.first.metric == "success_percent" and high - low < 1e-9:
        # Episodes that all agree do not make two rates of success certain.
        low, high = statistics.difference_interval(a.mean, a.interval, b.mean, b.interval)
    span, difference = a.possible[1] - a.possible[0], a.mean - b.mean
    return (max(low, -span), min(high, span)) if abs(difference) <= span else (low, high)


def _paired_episodes(a: Score, b: Score) -> Sample | None:
    """Under one protocol, episode k starts alike for both agents."""

    def episodes(score: Score) -> list[tuple[str, str, bytes]]:
        cells = score.cells
        return sorted(
            (c.task, c.variant, c.episodes.indices.tobytes()) for c in cells if c.episodes
        )

    lone_checkpoints = a.varies_over == b.varies_over == OVER_EPISODES
    if not (lone_checkpoints and _same_protocol(a, b) and episodes(a) == episodes(b)):
        return None
    strata = zip(a.sample, b.sample, strict=True)
    return [Stratum(x.values - y.values, x.weights) for x, y in strata]


def _improvement(a: Score, b: Score, paired: Sample | None) -> float | None:
    if paired:
        return statistics.mean([Stratum((np.sign(s.values) + 1) / 2, s.weights) for s in paired])
    if a.varies_over == b.varies_over == OVER_EPISODES:
        return None
    return fmean(
        statistics.probability_of_improvement(
            *(np.array(list(score.seed_scores[task].values())) for score in (a, b))
        )
        for task in a.tasks
    )


def _verdict(interval: Interval | None) -> str:
    if interval is None:
        return "unknown"
    return "a" if interval[0] > 0 else "b" if interval[1] < 0 else "tie"


def _notes(rows: list[Difference]) -> list[str]:
    marks = {mark for row in rows for mark in row.marks}
    notes = {
        "A tie means that the interval includes 0: these scores cannot tell the two apart.": any(
            row.verdict == "tie" for row in rows
        ),
        "A side with one training seed is judged over its episodes. The verdict is about that "
        "checkpoint, not its method.": any("episodes" in (row.ci_over or "") for row in rows),
        "No verdict: an interval takes two training seeds on every task.": any(
            row.verdict == "unknown" for row in rows
        ),
        "Other protocol: the difference may come from the test, not the method.": (
            OTHER_PROTOCOL in marks
        ),
        "The tables state no protocol, so they are taken to share one.": any(
            row.protocol_id == UNSTATED_PROTOCOL for row in rows
        ),
        "Each row is a test of its own: one in twenty true ties may read as a win.": len(rows) > 4,
    }
    return [
        *(note for note, applies in notes.items() if applies),
        *(note for mark, note in MARK_NOTES.items() if mark in marks),
    ]
