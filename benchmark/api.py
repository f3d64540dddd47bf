"""`vigen.evaluate`: the evaluation command as a function."""

import tempfile
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import pandas as pd

from vigen.baselines.agents import Agent
from vigen.benchmark.evaluation import IncompleteRun, run_evaluation
from vigen.benchmark.request import PROTOCOL_SEED, EvaluationRequest
from vigen.errors import InputError, RunError
from vigen.results.records import read_run
from vigen.tasks.render import DEFAULT_RENDERER


def evaluate(
    agent: str | Path | Agent | Sequence[str | Path | Agent],
    suite: str,
    level: str | Path | Sequence[str | Path],
    *,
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
    progress: bool = True,
) -> pd.DataFrame:
    """Score agents, and return one row an episode, with the columns of `episodes.csv`.

    `agent` is anything that `--agent` takes, an object with `act`, or a list of those. The other
    arguments are `vigen-eval`'s flags. Nothing is kept on disk unless `out` is given.
    """
    if video and not out:
        raise InputError("Videos need a folder to stay in. Pass out=... with video=True.")
    with nullcontext(out) if out else tempfile.TemporaryDirectory(prefix="vigen-") as folder:
        request = EvaluationRequest(
            agents=_listed(agent),
            suite=suite,
            levels=_listed(level),
            tasks=None if task is None else _listed(task),
            episodes=episodes,
            seed=seed,
            workers=workers,
            device=device,
            out=folder,
            video=video,
            renderer=renderer,
            assets=assets,
            action_repeat=action_repeat,
            command=["vigen.evaluate"],
            quiet=not progress,
        )
        try:
            return read_run(run_evaluation(request)).episodes
        except IncompleteRun as error:
            if out:
                raise
            raise RunError(str(error).rpartition("\n")[0]) from None  # there is nothing to resume


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]
