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
from vigen.benchmark.request import API_COMMAND, PROTOCOL_SEED, EvaluationRequest, request_fields
from vigen.errors import InputError
from vigen.results.records.runs import read_run
from vigen.results.sources.frames import frame_of_runs
from vigen.results.sources.loading import run_folders
from vigen.tasks import registry
from vigen.tasks.render import DEFAULT_RENDERER

_LISTS = ("agents", "levels", "factors", "intensities", "carla", "weights")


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

    Three more, `assets`, `track` and `marks`, say on what terms each episode was played.

    `agent` is anything that `--agent` takes, an object with `act`, or a list of those. The other
    arguments are `vigen-eval`'s flags. A finished run is kept only if `out` is given.
    """
    given = request_fields(locals())
    if video and not out:
        raise InputError("Videos need a folder to stay in. Pass out=... with video=True.")
    folder = Path(out or Path(tempfile.gettempdir(), f"vigen-{uuid.uuid4().hex[:12]}"))
    given |= {field: _listed(given[field]) for field in _LISTS}
    given |= {"tasks": None if task is None else _listed(task), "options": options or {}}
    given |= {"out": folder, "command": API_COMMAND, "quiet": not progress}
    request = EvaluationRequest(**given)
    runs = run_folders(run_evaluation(request))
    scored = frame_of_runs([read_run(run) for run in runs], registry)
    if not out:
        shutil.rmtree(folder)  # after a failure it stays, and the error names it
    return scored


def _listed(value: Any) -> list[Any]:
    if isinstance(value, np.ndarray):
        return value.ravel().tolist()
    return list(value) if isinstance(value, list | tuple) else [] if value is None else [value]
