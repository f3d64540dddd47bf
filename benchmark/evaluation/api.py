"""`vigen.evaluate`: the evaluation command as a function."""

import shutil
import tempfile
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vigen.baselines.agents import TIMEOUT_SECONDS, Agent
from vigen.benchmark.evaluation.run import run_evaluation
from vigen.benchmark.request import API_COMMAND, PROTOCOL_SEED, EvaluationRequest
from vigen.errors import InputError
from vigen.results.records.runs import read_run
from vigen.results.sources.frames import frame_of_runs
from vigen.results.sources.loading import run_folders
from vigen.tasks import registry
from vigen.tasks.render import DEFAULT_RENDERER


def evaluate(
    agent: str | Path | Agent | Sequence[str | Path | Agent],
    suite: str,
    level: str | Path | Sequence[str | Path] = (),
    *,
    factor: str | Sequence[str] = (),
    intensity: float | Sequence[float] = (),
    options: Mapping[str, str] | None = None,
    task: str | Sequence[str] | None = None,
    episodes: int | None = None,
    seed: int = PROTOCOL_SEED,
    workers: int | None = None,
    device: str = "cpu",
    out: str | Path | None = None,
    video: bool = False,
    renderer: str = DEFAULT_RENDERER,
    assets: str = "builtin",
    action_repeat: int | None = None,
    carla: str | Sequence[str] = (),
    carla_root: str | Path | None = None,
    shard: str | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    orientation: str | None = None,
    weights: str | Path | Sequence[str | Path] = (),
    name: str | None = None,
    train_seed: int | None = None,
    image_size: int | None = None,
    frame_stack: int | None = None,
    modalities: str | Sequence[str] | None = None,
    cameras: str | Sequence[str] | None = None,
    adapt: bool | None = None,
    python: str | Path | None = None,
    timeout: float = TIMEOUT_SECONDS,
    videos: str | Path | None = None,
    code: str | Path | None = None,
    trust_code: bool = False,
    weights_key: str | None = None,
    black_start: bool = False,
    skip_checks: bool = False,
    all_checkpoints: bool = False,
) -> pd.DataFrame:
    """Score agents, and return one row an episode, with the columns of `episodes.csv`.

    Three more columns say on what terms each episode was played: `assets` names the textures and
    clips, `track` says what the agent was given to see, and `marks` holds any caveats.

    The arguments are `vigen-eval`'s flags. Where a flag takes several values, give one or a list.

    Args:
        agent: A checkpoint, a folder or glob of them, a CSV manifest, `file.py:factory`,
            `module:factory`, `reference:NAME`, `random`, `zero`, or an object with `act`. An
            object plays in this process, and its run cannot be resumed.
        suite: A suite that `vigen list` shows, or `all`.
        level: `train`, `easy`, `medium`, `hard`, another of the suite's levels, or a YAML file.
            It may be left out with `factor`, with `intensity`, or for the suite `all`.
        factor: Run each of these factors of the level alone, such as `light`.
        intensity: Scale the level's shifts. 0 is the training scene, 1 the level's own strength.
        options: Another set-up of the task, such as `{"camera": "side"}`.
        task: Score only these tasks. By default, each agent's own, or else the suite's.
        episodes: How many to play for each task, level and variant. By default, the protocol's.
        seed: The evaluation's seed, from which the start states and scenes are drawn.
        workers: The number of processes. By default, as many as cores and memory allow.
        device: Where the policy runs: `cpu`, `cuda` or `cuda:N`.
        out: The run's folder. An unfinished run there is resumed. Without it, a finished run is
            not kept on disk.
        video: Film the first ten episodes of each task, level and variant. This needs `out`.
        renderer: What draws the frames: `portable`, on the CPU, or `gl`, MuJoCo's OpenGL.
        assets: The textures and clips: `builtin`, or `paper`, which are downloaded.
        action_repeat: Frames for each action. By default, the agent's, or else the protocol's.
        carla: The `HOST:PORT` of running CARLA servers, one for each worker.
        carla_root: CARLA's folder, from which servers are started. By default, `$CARLA_ROOT`.
        shard: `I/N` plays the I-th of N parts, for a job array.
        scheduler: The address of a Dask scheduler, whose workers then play the episodes.
        progress: Show a progress bar.
        orientation: Whether the checkpoints were trained on `upright` or `bottom-up` frames. By
            default, what is usual for their kind.
        weights: Files, folders or globs to give to a factory. Each file is one training seed.
        name: The method's name in tables. By default, the agent's own.
        train_seed: The training seed to record. By default, the agent's own.
        image_size: The side of a frame, in pixels. By default, the agent's, or else 84.
        frame_stack: The frames in one observation. By default, the agent's, or else 3.
        modalities: What the agent observes, of `rgb` (the default), `depth`, `segmentation`,
            `proprio`, `eef` and `state`.
        cameras: The cameras to observe, the main one first. By default, the task's own.
        adapt: Give one instance of the agent all episodes of a task and level in order, so that
            it can adapt. Such scores are ranked apart. By default, its `vigen_options` decide.
        python: Run the factory under this interpreter.
        timeout: The seconds that one call of an agent's code may take.
        videos: A folder of DAVIS or other footage, for Distracting Control's levels.
        code: The fork, or the method's file, whose classes play the checkpoint.
        trust_code: Load files that can run code: TorchScript, `torch.export` and unusual
            Stable-Baselines3 files.
        weights_key: Which of a file's sets of weights to use, such as `ema_state_dict`.
        black_start: Pad a Stable-Baselines3 agent's first stack of frames with black, as
            `VecFrameStack` does.
        skip_checks: Score an agent that fails a check, and mark its rows off-protocol.
        all_checkpoints: Score each checkpoint that `vigen-train` kept, and not only the last.

    Raises:
        InputError: An argument or an agent is refused.
        RunError: Some episodes could not be scored. The message names the folder with the others.
    """
    if video and not out:
        raise InputError("Videos need a folder to stay in. Pass out=... with video=True.")
    folder = Path(out or Path(tempfile.gettempdir(), f"vigen-{uuid.uuid4().hex[:12]}"))
    request = EvaluationRequest(
        agents=_as_list(agent),
        suite=suite,
        levels=_as_list(level),
        factors=_as_list(factor),
        intensities=_as_list(intensity),
        options=options or {},
        tasks=None if task is None else _as_list(task),
        episodes=episodes,
        seed=seed,
        workers=workers,
        device=device,
        out=folder,
        video=video,
        renderer=renderer,
        assets=assets,
        action_repeat=action_repeat,
        carla=_as_list(carla),
        carla_root=carla_root,
        shard=shard,
        scheduler=scheduler,
        quiet=not progress,
        orientation=orientation,
        weights=_as_list(weights),
        name=name,
        train_seed=train_seed,
        image_size=image_size,
        frame_stack=frame_stack,
        modalities=modalities,
        cameras=cameras,
        adapt=adapt,
        python=python,
        timeout=timeout,
        videos=videos,
        code=code,
        trust_code=trust_code,
        weights_key=weights_key,
        black_start=black_start,
        skip_checks=skip_checks,
        all_checkpoints=all_checkpoints,
        command=API_COMMAND,
    )
    runs = run_folders(run_evaluation(request))
    scored = frame_of_runs([read_run(run) for run in runs], registry)
    if not out:
        shutil.rmtree(folder)  # after a failure it stays, and the error names it
    return scored


def _as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    if isinstance(value, np.ndarray):
        return value.ravel().tolist()
    if isinstance(value, list | tuple):
        return list(value)
    return [value]
