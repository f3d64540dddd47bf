"""Play a sample of recorded episodes again, and tell whether the records are true.

This is `vigen verify`. It picks the episodes, and `rechecks.py` judges each. The records are the
runs' stored episodes. A protocol is the definition of one test, and its `parts` are the settings.
An entry is one agent on one task. A row here is all the episodes of one checkpoint on one task and
level, except that `RecordedEpisode.row` is one line of `episodes.csv`.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from vigen.benchmark.agents.entries import Entry, find_entries
from vigen.benchmark.evaluation.protocol import protocol_of
from vigen.benchmark.evaluation.rechecks import DIFFERENT, INCONCLUSIVE, RecordedEpisode, recheck
from vigen.benchmark.evaluation.replays import Replayer
from vigen.benchmark.messages import note, without_home
from vigen.benchmark.request import EvaluationRequest
from vigen.difficulty_presets.factors import select_levels
from vigen.difficulty_presets.loader import levels_of
from vigen.difficulty_presets.schema import Level
from vigen.errors import InputError
from vigen.files import short_id
from vigen.results.grouping import grouped
from vigen.results.records.run_info import ProtocolInfo
from vigen.results.records.runs import Run
from vigen.results.records.standards import is_outdated
from vigen.results.render.text import terminal_notes, terminal_table
from vigen.tasks import registry
from vigen.tasks.sensors import Sensors

MATCHES = "matches"
DOES_NOT_MATCH = "does not match"
_IDENTITY = ("agent", "checkpoint", "task", "level", "variant", "episode")
_ROW = ("agent", "checkpoint", "protocol_id")  # a checkpoint on one task and level
_LEAST_EPISODES = 10  # in a sample, by default
_EPISODES_A_ROW = 2  # a default sample has this many for each row, if that is more
_SETTINGS = (  # the parts of a protocol that the request for its replay takes over
    "image_size",
    "action_repeat",
    "seed",
    "renderer",
    "options",
    "camera",
    "adaptive",
    *vars(Sensors()),
)


@dataclass(frozen=True)
class EpisodeCheck:
    """The verdict on one episode, with its recorded and its replayed return."""

    agent: str
    checkpoint: str
    task: str
    level: str
    variant: str
    episode: int
    recorded: float
    replayed: float
    verdict: str  # one of the four in `rechecks.py`


@dataclass(frozen=True)
class Verification:
    verdict: str  # MATCHES, DOES_NOT_MATCH or INCONCLUSIVE
    checks: list[EpisodeCheck]
    notes: list[str]

    @property
    def passed(self) -> bool:
        return self.verdict == MATCHES

    def to_text(self) -> str:
        headings = ["agent", "checkpoint", "task", "level", "episode", "recorded", "replayed", ""]
        rows = [
            [
                check.agent,
                check.checkpoint,
                check.task,
                f"{check.level} {check.variant}".strip(),
                str(check.episode),
                f"{check.recorded:.4f}",
                f"{check.replayed:.4f}",
                check.verdict,
            ]
            for check in self.checks
        ]
        counts = grouped(self.checks, lambda check: check.verdict)
        total = ", ".join(f"{len(same)} {verdict}" for verdict, same in counts.items())
        if not self.checks:
            return terminal_notes(["The check is inconclusive.", *self.notes])
        if self.verdict == INCONCLUSIVE:
            summary = f"The check is inconclusive: {total}."
        else:
            summary = f"The sample {self.verdict} its records: {total}."
        return f"{terminal_table(headings, rows)}\n\n{terminal_notes([summary, *self.notes])}"


def verify(
    runs: Sequence[Run], request: EvaluationRequest, names: Sequence[str] = ()
) -> Verification:
    """Play `request.episodes` of the recorded episodes again, drawn by `request.seed`.

    The records give the suite and all settings. `request.levels` are those that vigen does not
    ship. With `names`, only the episodes of agents of these names count.
    """
    agents = [agent for run in runs for agent in run.info.agents]
    hashes = {each for agent in agents for each in (agent.sha256, agent.weights_sha256) if each}
    request = replace(request, known_hashes=frozenset(hashes))
    notes: list[str] = []
    playable = [each for run in runs for each in _playable(run, request, names, notes)]
    notes = list(dict.fromkeys(notes))
    if not playable:
        protocols = (protocol for run in runs for protocol in run.info.protocols)
        if all(is_outdated(protocol, registry) for protocol in protocols):
            advice = "Only the release that scored these episodes can play them again."
            return Verification(INCONCLUSIVE, [], [advice, *notes])
        raise InputError(" ".join(["No recorded episode can be played again.", *notes]))
    sample = _sample(playable, request.episodes, request.seed)
    note(f"Playing {len(sample)} episodes again.")
    checks = [
        EpisodeCheck(
            **{name: found.recorded.row[name] for name in _IDENTITY},
            recorded=found.recorded.row["return"],
            replayed=found.outcome.total_reward,
            verdict=found.verdict,
        )
        for found in recheck(sample)
    ]
    notes.append(f"Drawn from {len(playable)} episodes, with --seed {request.seed}.")
    verdicts = {check.verdict for check in checks}
    if INCONCLUSIVE in verdicts:
        notes.append(
            "Inconclusive: the episode went otherwise, as it may on another processor. A run's own "
            "folder, with its actions, can settle that."
        )
    unchecked = _rows_of(runs, names) - {_row_of(each.row) for each in sample}
    if unchecked:
        notes.append(
            f"No episode was played of {len(unchecked)} of the rows, each a checkpoint on one task "
            "and level. Give every agent, and at least as many --episodes as there are rows."
        )
    if DIFFERENT in verdicts or any(run.altered for run in runs):
        return Verification(DOES_NOT_MATCH, checks, notes)
    is_open = INCONCLUSIVE in verdicts or unchecked
    return Verification(INCONCLUSIVE if is_open else MATCHES, checks, notes)


def _sample(
    playable: Sequence[RecordedEpisode], count: int | None, seed: int
) -> list[RecordedEpisode]:
    """Take each row's highest return, where a forger gains most, and then others at random."""
    draws = random.Random(seed)
    rows = list(grouped(playable, lambda each: _row_of(each.row)).values())
    draws.shuffle(rows)
    for row in rows:
        draws.shuffle(row)
        highest = max(row, key=lambda each: each.row["return"])
        row.remove(highest)
        row.insert(0, highest)
    # Each row's first episode, then each row's second, and so on.
    in_turns = [row[k] for k in range(max(map(len, rows))) for row in rows if k < len(row)]
    chosen = set(in_turns[: count or max(_LEAST_EPISODES, _EPISODES_A_ROW * len(rows))])
    return [each for each in playable if each in chosen]


def _row_of(episode: dict[str, Any]) -> tuple[str, ...]:
    return tuple(episode[name] for name in _ROW)


def _rows_of(runs: Sequence[Run], names: Sequence[str]) -> set[tuple[str, ...]]:
    episodes = (episode for run in runs for episode in run.episodes.to_dict("records"))
    return {_row_of(episode) for episode in episodes if not names or episode["agent"] in names}


def _playable(
    run: Run, request: EvaluationRequest, names: Sequence[str], notes: list[str]
) -> Iterator[RecordedEpisode]:
    """Yield the run's episodes that can be played again, and add to `notes` why others cannot."""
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
                level = own_levels.get(protocol.level)
                if level is None:
                    level = levels_of(run.info.suite).get(protocol.level)
                if obstacle := _obstacle(protocol, entry, level, asked):
                    notes.append(f"{protocol.task} at {protocol.level} {obstacle}.")
                    continue
                assert level
                replay_request = _with_episodes_and_assets(asked, protocol)
                replayer = Replayer(entry, replay_request, entry.action_repeat)
                rows = run.episodes.query(
                    "protocol_id == @protocol.id and checkpoint == @agent.checkpoint"
                    " and agent == @agent.agent"
                )
                yield from (
                    RecordedEpisode(row, run.folder, replayer, level)
                    for row in rows.to_dict("records")
                )


def _own_levels(run: Run, request: EvaluationRequest) -> list[Level]:
    """Return the levels that the user gave, and the shipped ones with the user's footage."""
    shipped = levels_of(run.info.suite)
    filmed = {p.level for p in run.info.protocols if "videos" in p.parts and p.level in shipped}
    levels = list(request.levels)
    if request.videos:
        levels += sorted(filmed)
    videos = request.videos if levels else None
    return select_levels(run.info.suite, levels, request.factors, request.intensities, videos)


def _settings(protocol: ProtocolInfo) -> tuple[str, str]:
    """Return a key that is equal for the protocols that one request can play again."""
    return protocol.task, short_id([protocol.parts.get(name) for name in _SETTINGS])


def _as_recorded(request: EvaluationRequest, protocol: ProtocolInfo) -> EvaluationRequest:
    """Return the request with the task and the settings that the protocol records."""
    parts = protocol.parts
    task = registry.find_task(protocol.task, protocol.suite)
    sensors = {name: parts.get(name, default) for name, default in vars(Sensors()).items()}
    # The camera is passed on only where the task has that option, and no list of cameras is set.
    has_choice = "camera" in dict(task.options) and "cameras" not in parts
    camera = {"camera": parts["camera"]} if has_choice else {}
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
        seed=parts["seed"],
        image_size=parts["image_size"],
        action_repeat=parts["action_repeat"],
        **sensors,
    )


def _with_episodes_and_assets(
    request: EvaluationRequest, protocol: ProtocolInfo
) -> EvaluationRequest:
    assets = protocol.parts["assets"]
    pack = assets["pack"] if assets else request.assets
    return replace(request, episodes=protocol.parts["episodes"], assets=pack)


def _obstacle(
    protocol: ProtocolInfo, entry: Entry, level: Level | None, request: EvaluationRequest
) -> str | None:
    """Return why this install cannot repeat the protocol, or None if it can."""
    if level is None:
        return "is left out: give its --level, --factor or --intensity as they were"
    failed = tuple(protocol.parts.get("failed_checks", ()))  # taken over: they change no episode
    entry = replace(entry, agent=replace(entry.agent, failed_checks=failed))
    today = protocol_of(entry, level, _with_episodes_and_assets(request, protocol)).parts
    changed = [
        name for name in {*today, *protocol.parts} if today.get(name) != protocol.parts.get(name)
    ]
    if not changed:
        return None
    return f"is left out: this install has another {', '.join(sorted(changed))}"
