"""Split what is still to score into jobs."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vigen.baselines.agents import BATCH_SIZE
from vigen.benchmark.agents.entry import Entry
from vigen.benchmark.evaluation.jobs import EnvSpec, ScoringJob
from vigen.benchmark.evaluation.rollout import EpisodeResult
from vigen.benchmark.request import EvaluationRequest
from vigen.difficulty_presets.schema import Level
from vigen.results.grouping import grouped
from vigen.results.records.run_info import ProtocolInfo
from vigen.results.records.runs import VIDEOS_FOLDER

VIDEO_EPISODES = 10  # one of each scene


@dataclass(frozen=True, eq=False)
class PlannedCell:
    """One agent on one task, level and variant."""

    entry: Entry
    level: Level
    variant: str
    protocol: ProtocolInfo
    job_starts: range | None = None  # a shard's; or else it has every job

    @property
    def episodes(self) -> int:
        return self.protocol.parts["episodes"]

    @property
    def job_size(self) -> int:
        return self.episodes if self.entry.adapts else batch_size_of(self.entry)

    @property
    def blocks(self) -> list[range]:
        """The episodes of each job."""
        size, starts = self.job_size, self.job_starts
        starts = range(0, self.episodes, size) if starts is None else starts
        return [range(start, min(start + size, self.episodes)) for start in starts]

    @property
    def wanted(self) -> list[int]:
        return [episode for block in self.blocks for episode in block]

    @property
    def action_repeat(self) -> int:
        return self.protocol.parts["action_repeat"]

    def key(self, episode: int) -> dict[str, Any]:
        return {
            "agent": self.entry.name,
            "train_seed": self.entry.train_seed,
            "checkpoint": self.entry.checkpoint,
            "suite": self.protocol.suite,
            "task": self.protocol.task,
            "level": self.protocol.level,
            "protocol_id": self.protocol.id,
            "variant": self.variant,
            "episode": episode,
        }

    def row(self, outcome: EpisodeResult, played_at: Level) -> dict[str, Any]:
        scene = outcome.scene
        if played_at.name != self.level.name:
            scene = outcome.episode % len(self.level.scenes(self.entry.task.scene))
        return self.key(outcome.episode) | {
            "return": outcome.total_reward,
            "success": outcome.success,
            "length": outcome.length,
            "scene": scene,
            "clipped": outcome.clipped,
            "frame": self.entry.agent.train_frames,
            **outcome.measures,
        }

    def video(self, episode: int) -> Path:
        """Its place in the run's folder."""
        entry = self.entry
        own = entry.task.action_repeat_at(self.level)
        repeat = self.action_repeat != own and f"x{self.action_repeat}"
        test = (entry.task.name, self.level.name, self.variant, repeat, f"{episode:03}")
        name = "-".join(part for part in test if part)
        agent = file_name(f"{entry.name}-{entry.checkpoint}")
        return Path(VIDEOS_FOLDER, agent, f"{file_name(name)}.mp4")


def batch_size_of(entry: Entry) -> int:
    """A server holds one episode at a time. A network's batch is padded all the same."""
    return BATCH_SIZE if entry.agent.batched and not entry.task.needs_server else 1


def file_name(text: str) -> str:
    return re.sub(r"[^\w+-]+", "-", text, flags=re.ASCII).strip("-")[-120:]


def plan_jobs(
    cells: Sequence[PlannedCell],
    request: EvaluationRequest,
    folder: Path,
    is_done: Callable[[Mapping[str, Any]], bool],
) -> dict[ScoringJob, list[PlannedCell]]:
    """Each job, and the cells that its episodes are recorded under."""

    def played_with(cell: PlannedCell) -> object:
        """Only arms and roads change physics, so an agent that does not look plays once."""
        body = cell.level.arm(cell.variant), cell.level.road(cell.variant)
        physics = (cell.entry, body, cell.action_repeat, cell.episodes)
        return cell if _needs_pixels(cell, request) else physics

    groups = grouped(cells, played_with).values()
    return {job: group for group in groups for job in _jobs(group, request, folder, is_done)}


def env_spec_of(
    entry: Entry, request: EvaluationRequest, level: Level, variant: str, repeat: int, pixels: bool
) -> EnvSpec:
    drawn = request.renderer, request.assets, entry.image_size, repeat, pixels
    return EnvSpec(entry.task, level, variant, *drawn, entry.options, entry.sensors)


def _needs_pixels(cell: PlannedCell, request: EvaluationRequest) -> bool:
    return request.video or cell.entry.agent.kind != "floor"


def _jobs(
    cells: list[PlannedCell],
    request: EvaluationRequest,
    folder: Path,
    is_done: Callable[[Mapping[str, Any]], bool],
) -> Iterator[ScoringJob]:
    first, entry = cells[0], cells[0].entry
    pixels = _needs_pixels(first, request)
    env_spec = env_spec_of(entry, request, first.level, first.variant, first.action_repeat, pixels)
    recorded = range(min(VIDEO_EPISODES, first.episodes) if request.video else 0)
    unrecorded = {episode for episode in recorded if not (folder / first.video(episode)).exists()}
    for block in first.blocks:
        episodes = tuple(
            episode
            for episode in block
            if episode in unrecorded or not all(is_done(cell.key(episode)) for cell in cells)
        )
        if episodes:
            video_episodes = tuple(episode for episode in episodes if episode in unrecorded)
            played = tuple(block) if entry.adapts else episodes  # it must learn the same again
            given = env_spec, entry.agent, request.device, request.seed, played, video_episodes
            yield ScoringJob(*given, adapts=entry.adapts, live=entry.live)
