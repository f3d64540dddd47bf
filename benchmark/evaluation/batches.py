"""Split what is still to score into jobs.

A job is a few episodes that one worker plays. An entry is one agent on one task, and a variant is
one of a level's robot arms, weathers or roads. A floor is the `zero` or the `random` agent. A shard
is the part of a run that `--shard` gives to one process of a job array.
"""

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

VIDEO_EPISODES = 10  # --video films the first ten, which show each of a level's ten scenes


@dataclass(frozen=True, eq=False)
class PlannedCell:
    """A cell is one agent on one task, level and variant."""

    entry: Entry
    level: Level
    variant: str  # empty if the level has none
    protocol: ProtocolInfo  # all that defines the test, such as its episodes and action repeat
    job_starts: range | None = None  # the first episode of each of the shard's jobs; None for all

    @property
    def episodes(self) -> int:
        return self.protocol.parts["episodes"]

    @property
    def job_size(self) -> int:
        """The episodes in one job. An agent that adapts plays all of its episodes in one."""
        return self.episodes if self.entry.adapts else batch_size_of(self.entry)

    @property
    def blocks(self) -> list[range]:
        """Return the episodes of each job."""
        size = self.job_size
        starts = self.job_starts
        starts = range(0, self.episodes, size) if starts is None else starts
        return [range(start, min(start + size, self.episodes)) for start in starts]

    @property
    def wanted(self) -> list[int]:
        """Return the episodes that this run must hold: all of them, or else its shard's."""
        return [episode for block in self.blocks for episode in block]

    @property
    def action_repeat(self) -> int:
        return self.protocol.parts["action_repeat"]

    def key(self, episode: int) -> dict[str, Any]:
        """Return the columns that identify an episode in `episodes.csv`."""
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
        """Return an episode's row. A floor may have played it at another level than this cell's."""
        scene = outcome.scene
        if played_at.name != self.level.name:
            # Record the scene that this cell's level would have shown in that episode.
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
        """Return the path of an episode's video, relative to the run's folder."""
        entry = self.entry
        parts = [entry.task.name, self.level.name, self.variant]
        if self.action_repeat != entry.task.action_repeat_at(self.level):
            parts.append(f"x{self.action_repeat}")
        parts.append(f"{episode:03}")
        name = "-".join(part for part in parts if part)
        agent = file_name(f"{entry.name}-{entry.checkpoint}")
        return Path(VIDEOS_FOLDER, agent, f"{file_name(name)}.mp4")


def batch_size_of(entry: Entry) -> int:
    """Return how many episodes the agent plays at a time.

    A CARLA server holds only one episode. A network's batch is then padded to its usual size.
    """
    return BATCH_SIZE if entry.agent.batched and not entry.task.needs_server else 1


def file_name(text: str) -> str:
    """Return the text as a safe file name, of at most its last 120 characters."""
    return re.sub(r"[^\w+-]+", "-", text, flags=re.ASCII).strip("-")[-120:]


def plan_jobs(
    cells: Sequence[PlannedCell],
    request: EvaluationRequest,
    folder: Path,
    is_done: Callable[[Mapping[str, Any]], bool],
) -> dict[ScoringJob, list[PlannedCell]]:
    """Return the jobs that are left to run, each with the cells that record its episodes.

    `is_done` takes an episode's `PlannedCell.key`, and tells whether the run already has its row.
    """

    def sharing_key(cell: PlannedCell) -> object:
        """Return a key that is equal for the cells that can share their episodes."""
        # Only arms and roads change physics, so a floor plays once for all visual shifts.
        body = cell.level.arm(cell.variant), cell.level.road(cell.variant)
        physics = (cell.entry, body, cell.action_repeat, cell.episodes)
        return cell if _needs_pixels(cell, request) else physics

    groups = grouped(cells, sharing_key).values()
    return {
        job: group for group in groups for job in _remaining_jobs(group, request, folder, is_done)
    }


def env_spec_of(
    entry: Entry, request: EvaluationRequest, level: Level, variant: str, repeat: int, pixels: bool
) -> EnvSpec:
    """Describe the environment that a worker builds. Without `pixels`, it draws no frames."""
    return EnvSpec(
        task=entry.task,
        level=level,
        variant=variant,
        renderer=request.renderer,
        assets=request.assets,
        image_size=entry.image_size,
        action_repeat=repeat,
        pixels=pixels,
        options=entry.options,
        sensors=entry.sensors,
    )


def _needs_pixels(cell: PlannedCell, request: EvaluationRequest) -> bool:
    return request.video or cell.entry.agent.kind != "floor"


def _remaining_jobs(
    cells: list[PlannedCell],
    request: EvaluationRequest,
    folder: Path,
    is_done: Callable[[Mapping[str, Any]], bool],
) -> Iterator[ScoringJob]:
    """Yield jobs for the episodes that lack a video, or a row in any of these cells."""
    first = cells[0]
    entry = first.entry
    pixels = _needs_pixels(first, request)
    env_spec = env_spec_of(entry, request, first.level, first.variant, first.action_repeat, pixels)
    filmed = range(min(VIDEO_EPISODES, first.episodes) if request.video else 0)
    to_film = {episode for episode in filmed if not (folder / first.video(episode)).exists()}
    for block in first.blocks:
        episodes = tuple(
            episode
            for episode in block
            if episode in to_film or not all(is_done(cell.key(episode)) for cell in cells)
        )
        if episodes:
            video_episodes = tuple(episode for episode in episodes if episode in to_film)
            # An agent that adapts plays finished episodes again, to learn the same from them.
            played = tuple(block) if entry.adapts else episodes
            yield ScoringJob(
                env_spec=env_spec,
                agent=entry.agent,
                device=request.device,
                seed=request.seed,
                episodes=played,
                video_episodes=video_episodes,
                adapts=entry.adapts,
                live=entry.live,
            )
