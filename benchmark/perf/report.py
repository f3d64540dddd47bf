"""How a report's time grows with its episodes."""

import argparse
import math
import statistics
import tempfile
import time
from pathlib import Path

from vigen.benchmark.cli.flags import Flags, positive
from vigen.files import file_sha256, short_id
from vigen.tasks import registry

_MOST_RATIO = 12  # ten times the episodes may take at most this many times as long
_REPEATS = 3
_TASKS = ("door", "lift", "two-arm-peg-in-hole")
_LEVELS = ("train", "easy", "medium", "hard")
_SEEDS = 5
_EPISODES = 100
_ROWS_A_METHOD = len(_TASKS) * len(_LEVELS) * _SEEDS * _EPISODES


def add_arguments(add: Flags) -> None:
    add("--rows N", type=positive, default=1_000_000)


def run(args: argparse.Namespace) -> int:
    methods = math.ceil(args.rows / (10 * _ROWS_A_METHOD))  # of the smaller run
    with tempfile.TemporaryDirectory() as scratch:
        folders = [_synthetic_run(Path(scratch, str(n)), n) for n in (methods, 10 * methods)]
        # Taken in turns, so that a change in the machine's load reaches both alike.
        timings = [[_report_seconds(folder) for folder in folders] for _ in range(_REPEATS)]
    tenth, whole = map(statistics.median, zip(*timings, strict=True))
    rows = methods * _ROWS_A_METHOD
    print(f"report, {rows:>9,} rows: {tenth:5.2f} s of CPU")
    print(f"report, {10 * rows:>9,} rows: {whole:5.2f} s of CPU")
    print(f"ratio: {whole / tenth:.1f} (at most {_MOST_RATIO})")
    return 0 if whole <= _MOST_RATIO * tenth else 1


def _report_seconds(folder: Path) -> float:
    """Return the CPU seconds that it takes to read the run and format its report."""
    from vigen.results.sources.loading import load_evidence
    from vigen.results.views.report import summarize_evidence

    start = time.process_time()
    summarize_evidence(load_evidence([str(folder)], registry)).to_text()
    return time.process_time() - start


def _synthetic_run(folder: Path, methods: int) -> Path:
    """Write a run of random returns. It grows by methods, so the statistics grow with it."""
    import numpy as np
    import pandas as pd

    from vigen.results.records.run_info import RunInfo
    from vigen.results.records.runs import COLUMNS, EPISODES_FILE, INFO_FILE

    protocols = [
        {"id": short_id([task, level]), "suite": "robosuite", "task": task, "level": level}
        for task in _TASKS
        for level in _LEVELS
    ]
    agents = [
        {"agent": f"method-{method}", "train_seed": seed, "checkpoint": short_id([method, seed])}
        for method in range(methods)
        for seed in range(_SEEDS)
    ]
    episodes = (
        pd.DataFrame(agents)
        .merge(pd.DataFrame(protocols).rename(columns={"id": "protocol_id"}), how="cross")
        .merge(pd.DataFrame({"episode": range(_EPISODES)}), how="cross")
        .assign(variant="", length=500, scene="0", clipped=0)
    )
    episodes["return"] = np.random.default_rng(0).uniform(0, 500, len(episodes))
    episodes["success"] = (episodes["return"] > 250).astype(int)
    folder.mkdir()
    episodes.to_csv(folder / EPISODES_FILE, columns=COLUMNS, index=False, lineterminator="\n")
    info = {
        "suite": "robosuite",
        "suite_tasks": _TASKS,
        "complete": True,
        "protocols": [{**protocol, "parts": {"episodes": _EPISODES}} for protocol in protocols],
        "agents": [
            {**agent, "sha256": agent["checkpoint"], "kind": "checkpoint", "tasks": _TASKS}
            for agent in agents
        ],
        "episodes_sha256": file_sha256(folder / EPISODES_FILE),
    }
    (folder / INFO_FILE).write_text(RunInfo.model_validate(info).model_dump_json())
    return folder
