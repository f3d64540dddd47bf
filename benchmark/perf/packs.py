"""How much each asset pack changes the training scene's pixels, level by level."""

import argparse
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from vigen.benchmark.cli.flags import Flags, positive
from vigen.errors import InputError
from vigen.tasks import registry
from vigen.tasks.spec import TaskSpec

if TYPE_CHECKING:
    from vigen.difficulty_presets.schema import Level

# An asset pack supplies the textures, clips and colour palettes of levels. `builtin` comes with
# vigen, and `paper` is RL-ViGen's own files, which are downloaded.
_MOMENTS = 5  # frames compared in an episode that plays a clip, evenly spread
_PALETTES = 100  # palettes in each palette file of either pack
_FETCH = "Run `vigen assets fetch`."


def add_arguments(add: Flags) -> None:
    add("--task T...", "(default: the first of each suite)")
    add("--level L...", "(default: all whose paper files are in the cache)")
    add("--episodes N", "(default: one a scene, clip or palette)", type=positive)


def run(args: argparse.Namespace) -> int:
    cases, skipped = _cases(args)
    print("Mean absolute difference from the train frame of the same state, out of 255.")
    print(f"{'task':24} {'level':24} {'episodes':>8} {'builtin':>8} {'paper':>6} {'ratio':>6}")
    for task, level in cases:
        episodes = args.episodes or episodes_to_cover(task, level)
        builtin, paper = pixel_changes(task, level, episodes)
        ratio = f"{builtin / paper:.2f}" if paper else "-"
        print(
            f"{task.id:24} {level.name:24} {episodes:8} {builtin:8.1f} {paper:6.1f} {ratio:>6}",
            flush=True,
        )
    for task_id, names in skipped.items():
        print(f"Not compared on {task_id}: {', '.join(names)}.")
    if skipped:
        print(f"The cache lacks some of the paper's files for those. {_FETCH}")
    return 0


def episodes_to_cover(task: TaskSpec, level: "Level") -> int:
    """Return the number of episodes that shows each of the level's scenes, clips and palettes."""
    clips = level.background.clips if level.background else 0
    palettes = _PALETTES if level.color and level.color.palette else 0
    return max(len(level.scenes(task.scene)), clips, palettes)


def pixel_changes(task: TaskSpec, level: "Level", episodes: int) -> tuple[float, float]:
    """Return how far the level moves the pixels: with the builtin pack, and with the paper's."""
    from vigen.difficulty_presets.loader import load_level

    # The training scene, but with the level's robot, so that the states can be the same.
    plain = load_level(task.suite, "train").model_copy(update={"embodiment": level.embodiment})
    views = (plain, "builtin"), (level, "builtin"), (level, "paper")
    sequences = (_frames(task, shown, pack, episodes) for shown, pack in views)
    # The axes are (episode, pack). One `train` frame is compared with each moment of a clip.
    changes = [
        [abs(frames - train.astype(int)).mean() for frames in shifted]
        for train, *shifted in zip(*sequences, strict=True)
    ]
    builtin, paper = np.mean(changes, axis=0)
    return builtin, paper


def _frames(task: TaskSpec, level: "Level", pack: str, episodes: int) -> Iterator[np.ndarray]:
    """Yield the frames of each episode's start state: once, or at several moments of its clip.

    Each array is (moment, row, column, RGB).
    """
    from vigen.tasks.observations import ObservationRenderer
    from vigen.tasks.render import DEFAULT_RENDERER, open_renderer
    from vigen.tasks.shifts.checks import changed_surfaces, check_level

    build = task.simulation_class()
    check_level(level, task.scene, build.parts(task.scene))
    simulation = build(task.scene, level.arm(None), changed_surfaces(level, task.scene))
    steps = task.horizon // task.action_repeat_at(level)
    opener = partial(open_renderer, DEFAULT_RENDERER)
    with closing(ObservationRenderer(simulation.model, task, level, opener, pack)) as viewer:
        for episode in range(episodes):
            viewer.start(0, episode)
            simulation.reset(episode)
            frames = [viewer.draw(simulation.data)]
            while level.background and len(frames) < _MOMENTS:
                for _ in range(steps // _MOMENTS):
                    viewer.advance()
                frames.append(viewer.draw(simulation.data))
            yield np.array(frames)


def _cases(args: argparse.Namespace) -> tuple[list[tuple[TaskSpec, "Level"]], dict[str, list[str]]]:
    """Return the tasks and levels to compare, and each task's levels that lack their files.

    Files are downloaded only for a level that the user named.
    """
    from vigen.difficulty_presets import packs, paper_pack
    from vigen.difficulty_presets.loader import levels_of, load_level

    if args.task:
        tasks = [registry.find_task(name) for name in args.task]
    else:
        tasks = [registry.default_tasks(suite)[0] for suite in registry.local_suites()]
    cases = []
    skipped: dict[str, list[str]] = {}
    for task in tasks:
        for level in [load_level(task.suite, name) for name in args.level or levels_of(task.suite)]:
            files = level.pack_files(task.scene)
            if args.level:
                if not files:
                    raise InputError(f"Level '{level.name}' uses no asset pack. Leave it out.")
                packs.locate("paper", files)
            if paper_pack.missing(files):
                skipped.setdefault(task.id, []).append(level.name)
            elif files:
                cases.append((task, level))
    if not cases:
        raise InputError(f"The cache has the paper's files for none of these levels. {_FETCH}")
    return cases, skipped
