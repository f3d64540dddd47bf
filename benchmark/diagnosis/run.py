"""Run a diagnosis into a folder: the checks, the clean scene, the factors, and the report.

The clean scene is the training scene. A factor is one kind of change to it, such as light, and a
condition is a factor at one strength. The floors are the `zero` and `random` agents. An entry is
one agent on one task, and a subject is an entry with the notes on how it was read.
"""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from vigen.benchmark.agents.entry import Entry
from vigen.benchmark.diagnosis.ablations import CLEAN, Condition, plan_conditions
from vigen.benchmark.diagnosis.figures import draw_figures
from vigen.benchmark.diagnosis.findings import Findings, pair_with_clean
from vigen.benchmark.diagnosis.page import report_page
from vigen.benchmark.diagnosis.pictures import take_pictures
from vigen.benchmark.diagnosis.subject import Subject, find_subjects
from vigen.benchmark.diagnosis.tables import records_csv
from vigen.benchmark.diagnosis.verdict import Statement, verdict
from vigen.benchmark.evaluation import input_checks
from vigen.benchmark.evaluation.batches import file_name
from vigen.benchmark.evaluation.estimates import by_episode, scores_of
from vigen.benchmark.evaluation.frame_check import note_frame_differences
from vigen.benchmark.evaluation.protocol import protocol_of
from vigen.benchmark.evaluation.replays import Replayer
from vigen.benchmark.evaluation.run import run_evaluation
from vigen.benchmark.messages import each_note_once, note
from vigen.benchmark.request import EvaluationRequest
from vigen.difficulty_presets.loader import load_level
from vigen.difficulty_presets.packs import find_pack
from vigen.difficulty_presets.schema import Level
from vigen.errors import InputError
from vigen.files import short_id
from vigen.results.figures.style import SCREEN, FigureStyle
from vigen.results.records.runs import INFO_FILE, read_run
from vigen.results.render.output import write_files
from vigen.results.scores.statistics import MIN_DRAWS
from vigen.tasks.render import find_renderer

REPORT_FILE = "report.html"
TABLE_FILE = "diagnosis.csv"
EPISODES = 10  # the default for each condition, which shows each of a level's ten scenes once
DRIVES = 5  # the default in CARLA, whose episodes are far slower
_FLOORS = ("zero", "random")
_FOLDER = Path("figures")  # and not runs/, where `vigen report` would take its episodes in


@dataclass(frozen=True)
class Diagnosis:
    """A finished diagnosis: its report's folder, its numbers, and the verdict in sentences."""

    folder: Path
    findings: Findings
    statements: list[Statement]


def find_agents(request: EvaluationRequest) -> list[Subject]:
    """Return the agents that the request names. If its suite is empty, that is worked out."""
    if request.episodes is not None and request.episodes < MIN_DRAWS:
        raise InputError(f"An interval needs {MIN_DRAWS} episodes or more. Raise --episodes.")
    with _agents_folder_last():
        return find_subjects(request)


def diagnose(request: EvaluationRequest, subject: Subject, look: FigureStyle = SCREEN) -> Diagnosis:
    """Diagnose one agent on one task, and write the report. The same request resumes.

    The factors come from the request's one level, or from the whole suite if that is `CLEAN`.
    """
    entry = subject.entry
    [level] = request.levels
    suite = entry.task.suite
    conditions = plan_conditions(
        suite,
        None if level == CLEAN else level,
        request.factors,
        request.intensities,
        request.videos,
    )
    clean = load_level(suite, CLEAN)
    levels = [clean, *(condition.level for condition in conditions)]
    repeat = entry.action_repeat_at(load_level(suite, level))
    request = replace(
        request,
        suite=suite,
        factors=(),
        intensities=(),
        videos=None,
        episodes=request.episodes or (DRIVES if entry.task.needs_server else EPISODES),
        renderer=find_renderer(request.renderer),
        assets=find_pack(request.assets),
    )
    if any(entry.action_repeat_at(other) != repeat for other in levels):
        request = replace(request, action_repeat=repeat)  # so that paired episodes share it
    folder = default_folder([entry], levels, request, repeat)
    with each_note_once():
        for line in subject.notes:
            note(line)
        replayer = Replayer(entry, request, repeat)
        findings = _examine(subject, replayer, clean, conditions, folder)
        return _write_report(findings, replayer, clean, folder, look)


@contextmanager
def _agents_folder_last() -> Iterator[None]:
    """Move the folders that the block adds to `sys.path` to its end.

    Workers inherit the search path, where a `random.py` beside an agent must not come first.
    """
    before = list(sys.path)
    try:
        yield
    finally:
        sys.path.sort(key=lambda folder: folder not in before)


def default_folder(
    entries: Sequence[Entry], levels: Sequence[Level], request: EvaluationRequest, repeat: int = 0
) -> Path:
    """Return the folder of `--out`, or else one that is named by what is diagnosed.

    This also checks every level, and fetches its assets, before any work.
    """
    protocols = sorted({protocol_of(e, level, request).id for e in entries for level in levels})
    if not request.out:
        agents: list[object] = []
        for entry in entries:
            agents += [entry.name, entry.train_seed, entry.agent.sha256, entry.task_guessed, repeat]
            if entry.agent.flipped:
                agents.append("flipped")
        name = f"diagnosis-{entries[0].task.id}-{short_id([agents, protocols])}"
        return _FOLDER / file_name(name)
    folder = Path(request.out).expanduser()
    if (folder / INFO_FILE).exists():
        raise InputError(f"{folder} holds a run of vigen-eval. Choose another --out.")
    return folder


def _examine(
    subject: Subject,
    replayer: Replayer,
    clean: Level,
    conditions: Sequence[Condition],
    folder: Path,
) -> Findings:
    """Score the clean scene, the floors and the conditions.

    If a change to the agent's input restores a low clean score, the conditions are not played.
    """
    entry = subject.entry
    request = replayer.request

    def score(request: EvaluationRequest, name: str, levels: Sequence[Level]) -> pd.DataFrame:
        with _agents_folder_last():
            run = run_evaluation(replace(request, levels=levels, out=folder / "episodes" / name))
        rows = read_run(run).episodes
        return rows.assign(score=scores_of(entry.task, rows["return"], rows["success"]))

    frames = note_frame_differences([entry], request).get(entry)
    note("Scoring the clean scene, and then the floors.")
    clean_rows = score(request, "clean", [clean])
    levels = [condition.level for condition in conditions]
    # The floors see nothing, so only another robot arm or road changes their scores.
    other_physics = [level for level in levels if level.embodiment or level.layout]
    for_floors = replace(
        request,
        agents=_FLOORS,
        tasks=[entry.task.id],
        action_repeat=replayer.action_repeat,
        weights=(),
        python=None,
        code=None,
    )
    floor_rows = score(for_floors, "floors", [clean, *other_physics])
    # This maps (level, agent) to the rows of those episodes.
    floors = dict(iter(floor_rows.groupby(["level", "agent"])))
    findings = Findings(
        subject=subject,
        request=request,
        action_repeat=replayer.action_repeat,
        frames=frames,
        clean=by_episode(clean_rows),
        floors={name: by_episode(floors[clean.name, name]) for name in _FLOORS},
    )
    if input_checks.is_suspicious(entry, findings.clean, findings.floor):
        note("The clean score is low. Trying flips, channel orders, scales and action repeats.")
        input_check = input_checks.try_transforms(
            replayer, clean, findings.clean, findings.floor.mean()
        )
        findings = replace(findings, input_check=input_check)
        if input_check.best_fix:
            return findings
    note(f"Scoring {', '.join(dict.fromkeys(condition.factor for condition in conditions))}.")
    rows = score(request, "shifted", levels)
    results = []
    for condition in conditions:
        level = condition.level
        physics = level if level in other_physics else clean
        floor = max(floors[physics.name, name]["score"].mean() for name in _FLOORS)
        own_rows = rows[rows["level"] == level.name]
        results.append(pair_with_clean(entry.task, condition, own_rows, clean_rows, floor))
    return replace(findings, results=results)


def _write_report(
    findings: Findings, replayer: Replayer, clean: Level, folder: Path, look: FigureStyle
) -> Diagnosis:
    if findings.results:
        note("Filming the worst episodes.")
    pictures = take_pictures(findings, replayer, clean)
    figures = draw_figures(findings, look)
    statements = verdict(findings, folder)
    files: dict[str, bytes | str] = {
        f"{name}.{suffix}": figure[suffix]
        for name, figure in figures.items()
        for suffix in figure.keys() - {"png"}
    }
    best_fix = findings.input_check.best_fix if findings.input_check else None
    # If a change to the pixels restores the score, write a wrapper that applies it.
    if best_fix and best_fix.alteration:
        files |= input_checks.wrapper_files(
            best_fix.alteration, replayer.entry, replayer.action_repeat
        )
    files[TABLE_FILE] = records_csv(findings)
    files[REPORT_FILE] = report_page(findings, statements, figures, pictures)
    write_files(folder, files)
    return Diagnosis(folder, findings, statements)
