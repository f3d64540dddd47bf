"""Play a sample of recorded episodes again, and tell whether the records are true."""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from vigen.benchmark.agents.entries import Entry, find_entries
from vigen.benchmark.evaluation.jobs import Scored, ScoringJob
from vigen.benchmark.evaluation.protocol import protocol_of
from vigen.benchmark.evaluation.replays import Replayer
from vigen.benchmark.evaluation.rollout import EpisodeResult
from vigen.benchmark.messages import note, without_home
from vigen.benchmark.parallel.process import Failure
from vigen.benchmark.request import EvaluationRequest
from vigen.difficulty_presets.factors import select_levels
from vigen.difficulty_presets.loader import levels_of
from vigen.difficulty_presets.schema import Level
from vigen.errors import InputError, RunError
from vigen.files import short_id
from vigen.results.runs.records import Run
from vigen.results.runs.run_info import ProtocolInfo
from vigen.results.scoring.scores import grouped
from vigen.results.text_tables import terminal_notes, terminal_table
from vigen.tasks import registry
from vigen.tasks.sensors import Sensors

EXACT, ROUNDING, DIFFERENT = "exact", "within rounding", "different"
_ACTION_NOISE = 1e-5  # above what processors' rounding changes in a float32 network's action
_NOISY_REPLAYS = 8
_IDENTITY = ("agent", "checkpoint", "task", "level", "variant", "episode")
_LAST_DIGITS = 1e-9
_SETTINGS = (
    *("image_size", "action_repeat", "seed", "renderer", "options", "camera", "adaptive"),
    *vars(Sensors()),
)


@dataclass(frozen=True, eq=False)
class Recorded:
    row: dict[str, Any]  # of `episodes.csv`
    replayer: Replayer
    level: Level

    def job(self, **changes: Any) -> ScoringJob:
        episode, variant = self.row["episode"], self.row["variant"]
        return self.replayer.jobs(self.level, [episode], variant=variant, **changes)[0]


@dataclass(frozen=True)
class Check:
    agent: str
    checkpoint: str
    task: str
    level: str
    variant: str
    episode: int
    recorded: float
    replayed: float
    verdict: str


@dataclass(frozen=True)
class Verification:
    checks: list[Check]
    notes: list[str]

    @property
    def passed(self) -> bool:
        return all(check.verdict != DIFFERENT for check in self.checks)

    def to_text(self) -> str:
        headings = ["agent", "checkpoint", "task", "level", "episode", "recorded", "replayed", ""]
        rows = [
            [
                *(c.agent, c.checkpoint, c.task, f"{c.level} {c.variant}".strip(), str(c.episode)),
                *(f"{c.recorded:.4f}", f"{c.replayed:.4f}", c.verdict),
            ]
            for c in self.checks
        ]
        counts = grouped(self.checks, lambda check: check.verdict)
        total = ", ".join(f"{len(same)} {verdict}" for verdict, same in counts.items())
        verdict = (
            f"The sample {'matches' if self.passed else 'does not match'} its records: {total}."
        )
        return f"{terminal_table(headings, rows)}\n\n{terminal_notes([verdict, *self.notes])}"


def verify(
    runs: Sequence[Run], request: EvaluationRequest, names: Sequence[str] = ()
) -> Verification:
    """Sample `request.episodes` of the episodes of the request's agents, by `request.seed`.

    The records give the suite and all settings. `request.levels` are those that vigen does not
    ship. With `names`, only the episodes of agents of these names count.
    """
    notes: list[str] = []
    playable = [each for run in runs for each in _playable(run, request, names, notes)]
    notes = list(dict.fromkeys(notes))
    if not playable:
        raise InputError(" ".join(["No recorded episode can be played again.", *notes]))
    count = min(request.episodes or 1, len(playable))
    sample = [
        playable[k] for k in sorted(random.Random(request.seed).sample(range(len(playable)), count))
    ]
    played = dict(zip(sample, _play([(each, each.job()) for each in sample]), strict=True))
    doubtful = [each for each in sample if not _is_exact(each.row, played[each])]
    noisy = [
        (each, each.job(action_noise=(_ACTION_NOISE, seed)))
        for each in doubtful
        for seed in range(_NOISY_REPLAYS)
    ]
    spreads = grouped(zip(noisy, _play(noisy), strict=True), lambda pair: pair[0][0])
    checks = []
    for each, outcome in played.items():
        others = [other for _, other in spreads.get(each, [])]
        verdict = ROUNDING if _is_among(each.row, [outcome, *others]) else DIFFERENT
        about = {name: each.row[name] for name in _IDENTITY}
        returns = {"recorded": each.row["return"], "replayed": outcome.total_reward}
        checks.append(Check(**about, **returns, verdict=verdict if others else EXACT))
    notes.append(f"Drawn from {len(playable)} episodes, with --seed {request.seed}.")
    if doubtful:
        notes.append(
            f"Within rounding: noise of {_ACTION_NOISE:g} on the actions moves that episode as "
            "far. Another processor can do so."
        )
    return Verification(checks, notes)


def _playable(
    run: Run, request: EvaluationRequest, names: Sequence[str], notes: list[str]
) -> Iterator[Recorded]:
    if run.altered:
        notes.append(f"The episodes of {without_home(str(run.folder))} were edited after scoring.")
    agents = [agent for agent in run.info.agents if not names or agent.agent in names]
    own_levels = {level.name: level for level in _own_levels(run, request)}
    for protocols in grouped(run.info.protocols, _settings).values():
        asked = _as_recorded(request, protocols[0])
        try:
            entries = {entry.agent.sha256: entry for entry in find_entries(asked)}
        except InputError as refusal:
            notes.append(str(refusal))
            continue
        for agent in (agent for agent in agents if protocols[0].task in agent.tasks):
            if not (entry := entries.get(agent.sha256)):
                notes.append(f"No agent given has the hash of {agent.agent}, {agent.checkpoint}.")
                continue
            entry = replace(entry, agent=replace(entry.agent, flipped=agent.flipped))
            for protocol in protocols:
                level = own_levels.get(protocol.level) or levels_of(run.info.suite).get(
                    protocol.level
                )
                if obstacle := _obstacle(protocol, entry, level, asked):
                    notes.append(f"{protocol.task} at {protocol.level} {obstacle}.")
                    continue
                assert level
                replayer = Replayer(entry, _at(asked, protocol), entry.action_repeat)
                rows = run.episodes.query(
                    "protocol_id == @protocol.id and checkpoint == @agent.checkpoint"
                    " and agent == @agent.agent"
                )
                yield from (Recorded(row, replayer, level) for row in rows.to_dict("records"))


def _own_levels(run: Run, request: EvaluationRequest) -> list[Level]:
    shipped = levels_of(run.info.suite)
    filmed = {p.level for p in run.info.protocols if "videos" in p.parts and p.level in shipped}
    levels = [*request.levels, *(sorted(filmed) if request.videos else ())]
    chosen = levels, request.factors, request.intensities, request.videos if levels else None
    return select_levels(run.info.suite, *chosen)


def _settings(protocol: ProtocolInfo) -> tuple[str, str]:
    return protocol.task, short_id([protocol.parts.get(name) for name in _SETTINGS])


def _as_recorded(request: EvaluationRequest, protocol: ProtocolInfo) -> EvaluationRequest:
    parts, task = protocol.parts, registry.find_task(protocol.task, protocol.suite)
    seen: dict[str, Any] = vars(Sensors()) | {k: parts[k] for k in vars(Sensors()) if k in parts}
    camera = {"camera": parts["camera"]} if parts["camera"] != task.camera else {}
    return replace(
        request,
        suite=protocol.suite,
        levels=["train"],
        factors=(),
        intensities=(),
        videos=None,
        tasks=[protocol.task],
        renderer=request.renderer if task.needs_server else parts["renderer"],
        options=camera | parts.get("options", {}),
        adapt=parts.get("adaptive", False),
        **{name: parts[name] for name in ("seed", "image_size", "action_repeat")},
        **seen,
    )


def _at(request: EvaluationRequest, protocol: ProtocolInfo) -> EvaluationRequest:
    pack = (protocol.parts["assets"] or {"pack": request.assets})["pack"]
    return replace(request, episodes=protocol.parts["episodes"], assets=pack)


def _obstacle(
    protocol: ProtocolInfo, entry: Entry, level: Level | None, request: EvaluationRequest
) -> str | None:
    if level is None:
        return "is left out: give its --level, --factor or --intensity as they were"
    today = protocol_of(entry, level, _at(request, protocol)).parts
    changed = [
        name for name in {*today, *protocol.parts} if today.get(name) != protocol.parts.get(name)
    ]
    return (
        f"is left out: this install has another {', '.join(sorted(changed))}" if changed else None
    )


def _play(jobs: Sequence[tuple[Recorded, ScoringJob]]) -> list[EpisodeResult]:
    answers: dict[ScoringJob, Scored | Failure] = {}
    for same in grouped(jobs, lambda pair: pair[0].replayer.entry.task).values():
        note(f"Playing {len(same)} episodes of {same[0][0].replayer.entry.task.id}.")
        answers |= same[0][0].replayer.play([job for _, job in same])
    outcomes = []
    for _, job in jobs:
        if not isinstance(answer := answers[job], Scored):
            raise RunError(f"Cannot play {without_home(job.agent.label)}: {answer.reason}.")
        outcomes.append(answer.outcomes[-1])  # an adaptive agent plays the earlier ones first
    return outcomes


def _measures(outcome: EpisodeResult) -> tuple[float, ...]:
    return outcome.total_reward, outcome.length, float(bool(outcome.success))


def _recorded(row: dict[str, Any]) -> tuple[float, ...]:
    return row["return"], row["length"], 0.0 if math.isnan(row["success"]) else row["success"]


def _is_exact(row: dict[str, Any], outcome: EpisodeResult) -> bool:
    return _recorded(row) == _measures(outcome)


def _is_among(row: dict[str, Any], outcomes: Sequence[EpisodeResult]) -> bool:
    """Whether each measure lies in the outcomes' range, widened by its own width each way."""

    def holds(value: float, *others: float) -> bool:
        margin = max(others) - min(others) + _LAST_DIGITS * abs(value)
        return min(others) - margin <= value <= max(others) + margin

    return all(map(holds, _recorded(row), *map(_measures, outcomes)))
