"""What the agent saw: each scene's first frame, and the worst episodes beside their clean pairs.

An episode's clean pair is the one with the same start state in the training scene. Frames are
(height, width, RGB).
"""

from dataclasses import dataclass, field, replace

import numpy as np

from vigen.baselines.loading.load import describe_agent
from vigen.benchmark.diagnosis.findings import Findings, SceneResult
from vigen.benchmark.evaluation.estimates import score_of
from vigen.benchmark.evaluation.jobs import Scored, ScoringJob
from vigen.benchmark.evaluation.replays import Replayer, frames_of
from vigen.benchmark.messages import note
from vigen.benchmark.parallel.process import Failure
from vigen.difficulty_presets.schema import Level

FRAMES_A_STRIP = 10
_MOST_FRAMES_A_FILM = 60


@dataclass(frozen=True)
class _Film:
    """The score and every frame of one episode that was played again."""

    score: float
    frames: list[np.ndarray]


@dataclass(frozen=True)
class Strip:
    """A few frames of one episode, to show in a row."""

    score: float
    frames: dict[int, np.ndarray]  # by agent step; an episode that ends early has fewer
    is_as_scored: bool  # False if the replay's score differs from the one that was recorded


@dataclass(frozen=True)
class PairedRollout:
    """A factor's worst episode, beside the clean one with the same start state."""

    factor: str
    variant: str
    episode: int
    clean: Strip
    shifted: Strip
    film: list[np.ndarray]  # both episodes, side by side


@dataclass(frozen=True)
class Pictures:
    """The first frame of each scene that the report shows, and each factor's worst episode."""

    scenes: dict[SceneResult, np.ndarray] = field(default_factory=dict)
    paired: list[PairedRollout] = field(default_factory=list)


def take_pictures(findings: Findings, replayer: Replayer, clean: Level) -> Pictures:
    """Film what the report shows. An episode depends only on its index, so it is played again."""
    # A first frame does not depend on the agent, so the zero agent stands in for it.
    idle = replace(replayer, entry=replace(replayer.entry, agent=describe_agent("zero")))
    first_frame_jobs: dict[SceneResult, ScoringJob] = {}
    worst = {}
    shifted_jobs = {}
    for factor, result in findings.strongest.items():
        level = result.condition.level
        for scene in result.scenes_shown:
            [first_frame_jobs[scene]] = idle.jobs(
                level, [scene.first_episode], variant=scene.variant, video=True, most_steps=1
            )
        if (row := result.worst_episode) is not None:
            worst[factor] = row
            [shifted_jobs[factor]] = replayer.jobs(
                level, [int(row["episode"])], variant=row["variant"], video=True
            )
    episodes = sorted({int(row["episode"]) for row in worst.values()})
    clean_jobs = replayer.jobs(clean, episodes, video=True)
    answers = replayer.play([*clean_jobs, *shifted_jobs.values(), *first_frame_jobs.values()])
    for reason in {answer.reason for answer in answers.values() if isinstance(answer, Failure)}:
        note(f"A picture is left out of the report: {reason}")
    played = {job: answer for job, answer in answers.items() if isinstance(answer, Scored)}

    def film(job: ScoringJob, episode: int) -> _Film:
        [outcome] = (outcome for outcome in played[job].outcomes if outcome.episode == episode)
        return _Film(score_of(job.env_spec.task, outcome), frames_of(played[job].videos[episode]))

    paired = []
    for factor, row in worst.items():
        episode = int(row["episode"])
        clean_job = next(job for job in clean_jobs if episode in job.episodes)
        pair = (clean_job, shifted_jobs[factor])
        if all(job in played for job in pair):
            films = [film(job, episode) for job in pair]
            as_clean, as_shifted = _strips(films, [findings.clean[episode], row["score"]])
            both = _side_by_side(films)
            paired.append(
                PairedRollout(factor, row["variant"], episode, as_clean, as_shifted, both)
            )
    first_frames = {
        scene: frames_of(played[job].videos[scene.first_episode])[0]
        for scene, job in first_frame_jobs.items()
        if job in played
    }
    return Pictures(first_frames, paired)


def _strips(films: list[_Film], scored: list[float]) -> list[Strip]:
    """Return a strip of each film, all at the same steps. `scored` are the stored scores."""
    last = max(len(film.frames) for film in films) - 1
    # The steps are denser at the start, where most episodes are decided.
    steps = np.unique((last * np.linspace(0, 1, FRAMES_A_STRIP) ** 2).round().astype(int)).tolist()
    return [
        Strip(
            score=film.score,
            frames={step: film.frames[step] for step in steps if step < len(film.frames)},
            is_as_scored=bool(np.isclose(film.score, stored)),
        )
        for film, stored in zip(films, scored, strict=True)
    ]


def _side_by_side(films: list[_Film]) -> list[np.ndarray]:
    """Join the films into one. An episode that ends early keeps showing its last frame."""
    length = max(len(film.frames) for film in films)
    steps = np.linspace(0, length - 1, min(length, _MOST_FRAMES_A_FILM)).round().astype(int)
    return [
        np.hstack([film.frames[min(step, len(film.frames) - 1)] for film in films])
        for step in steps
    ]
