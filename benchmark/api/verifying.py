"""`vigen.verify` plays recorded episodes again, and compares."""

import json
import secrets
from collections.abc import Sequence
from pathlib import Path

from vigen import names
from vigen.baselines.agents import TIMEOUT_SECONDS
from vigen.benchmark.api.arguments import as_path, listed
from vigen.benchmark.evaluation import verification
from vigen.benchmark.request import ALL_SUITES, EvaluationRequest
from vigen.errors import InputError
from vigen.results.leaderboard import board
from vigen.results.records.runs import Run, read_run
from vigen.results.sources.loading import runs_among

_Paths = str | Path | Sequence[str | Path]


def verify(
    records: str | Path,
    *,
    agent: _Paths,
    episodes: int | None = None,
    seed: int | None = None,
    leaderboard: str | Path | None = None,
    level: _Paths | None = None,
    factor: str | Sequence[str] | None = None,
    intensity: float | Sequence[float] | None = None,
    videos: str | Path | None = None,
    weights: _Paths | None = None,
    code: str | Path | None = None,
    trust_code: bool = False,
    weights_key: str | None = None,
    black_start: bool = False,
    skip_checks: bool = False,
    python: str | Path | None = None,
    timeout: float = TIMEOUT_SECONDS,
    workers: int | None = None,
    device: str = "cpu",
    carla: str | Sequence[str] | None = None,
) -> verification.Verification:
    """Play a sample of a run's episodes again. The result has a `verdict`, and `passed`.

    The arguments from `level` to `python` must be as the run had them.

    Args:
        records: A run's folder, or the name of a method on the leaderboard.
        agent: The agents, as for `vigen.evaluate`. They are matched to episodes by their hashes.
        episodes: The size of the sample. The default is 2 for each checkpoint, task and level,
            and at least 10.
        seed: The seed that draws the sample. The default is a new one each time.
        leaderboard: The CSV file in which a method's name is looked up. The default is
            `results/leaderboard.csv`, or else vigen's own.
        level: The YAML files of the run's own levels, and the levels whose factors it ran alone.
        factor: The factors that the run played alone.
        intensity: The intensities that the run played.
        videos: The folder of DAVIS or other footage, for dcs levels.
        weights: Files, folders or globs of weights, for an agent that is a factory.
        code: The fork, or the method's file, whose classes play the checkpoint.
        trust_code: Loads files that can run code, such as TorchScript.
        weights_key: Which of a file's sets of weights to load, such as `ema_state_dict`.
        black_start: Pads an SB3 agent's first stack of frames with black, as `VecFrameStack` does.
        skip_checks: Plays an agent even if it fails a check.
        python: The interpreter under which a factory runs.
        timeout: The seconds that one call of an agent's code may take.
        workers: The number of processes. The default is as many as cores and memory allow.
        device: Where the agents run: `cpu`, `cuda` or `cuda:N`.
        carla: Running CARLA servers, as `HOST:PORT`, one for each worker.
    """
    runs, agent_names = _read_records(str(records), leaderboard)
    request = EvaluationRequest(
        agents=listed(agent),
        suite=ALL_SUITES,
        levels=listed(level),
        episodes=episodes,
        seed=secrets.randbelow(10**6) if seed is None else seed,
        factors=listed(factor),
        intensities=listed(intensity),
        videos=videos,
        weights=listed(weights),
        code=code,
        trust_code=trust_code,
        weights_key=weights_key,
        black_start=black_start,
        skip_checks=skip_checks,
        python=python,
        timeout=timeout,
        workers=workers,
        device=device,
        carla=listed(carla),
    )
    return verification.verify(runs, request, agent_names)


def _read_records(given: str, leaderboard: str | Path | None) -> tuple[list[Run], list[str]]:
    """Return the runs that `given` stands for, which is a path or a method on the leaderboard.

    For a method, also return the names that its agents have in those runs. For a path, return none.
    """
    if as_path(given).exists() and not leaderboard:
        return runs_among([given]), []
    path = as_path(leaderboard) if leaderboard else board.usual_path()
    # A measured row's `records` names the folders of its runs, with spaces between.
    measured = [entry for entry in board.read_board(path) if entry.records]
    if not measured:
        raise InputError(f"{path} has no measured row to verify.")
    method = names.resolve(given, dict.fromkeys(e.method for e in measured), "run or method")
    rows = [entry for entry in measured if entry.method == method]
    folders = sorted({name for row in rows for name in row.records.split()})
    if not all((board.records_folder(path) / name).exists() for name in folders):
        raise InputError(
            f"The records of {method} are not in {board.records_folder(path)}. Those of vigen's "
            "own leaderboard are not installed with it, so verify its rows in a clone."
        )
    runs = [read_run(board.records_folder(path) / name) for name in folders]
    return runs, [name for row in rows for name in json.loads(row.agents)]
