"""What Dask costs over local workers, on one evaluation of about five minutes."""

import argparse
import tempfile
import time
from pathlib import Path

from vigen.benchmark.cli.flags import Flags, positive
from vigen.benchmark.perf.processes import EVALUATION, run_python

_MOST_RATIO = 1.15  # the limit on Dask's time over that of local workers
# docs/cluster.md starts Dask with these. Otherwise each process wakes over 100 times a second.
_FEW_WAKEUPS = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
}
# With no host, Dask would listen on every interface, and probe a public address for its own.
_LOOPBACK_ONLY = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


def add_arguments(add: Flags) -> None:
    add("--episodes N", "at each of two levels", type=positive, default=100)
    add("--workers N", "on either side", type=positive, default=2)
    add("--action-repeat N", "a larger one shortens the episodes", type=positive, default=1)


def run(args: argparse.Namespace) -> int:
    """Compare wall-clock times. Run it on an idle machine."""
    from vigen.benchmark.parallel.cluster import import_dask
    from vigen.results.records.runs import EPISODES_FILE

    import_dask()
    import dask.config
    from distributed import LocalCluster

    flags = f"--episodes {args.episodes} --workers {args.workers} "
    flags += f"--action-repeat {args.action_repeat}"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        # A short run first fills the cache of compiled code.
        _time_evaluation(folder / "warm", "--episodes 1 --workers 1 --action-repeat 500")
        local = _time_evaluation(folder / "local", flags)
        print(f"{2 * args.episodes} episodes on {args.workers} local workers: {local:.0f} s")
        workers = {"n_workers": args.workers, "threads_per_worker": 1, "local_directory": scratch}
        workers["scheduler_kwargs"] = {"dashboard": False}
        with dask.config.set(_FEW_WAKEUPS), LocalCluster(**workers, **_LOOPBACK_ONLY) as cluster:
            remote = _time_evaluation(
                folder / "dask", f"{flags} --scheduler {cluster.scheduler_address}"
            )
        rows = {(folder / side / EPISODES_FILE).read_bytes() for side in ("local", "dask")}
    print(f"on {args.workers} Dask workers, with their scheduler beside them: {remote:.0f} s")
    print(f"ratio: {remote / local:.2f} (at most {_MOST_RATIO})")
    print(f"episodes.csv: {'the same' if len(rows) == 1 else 'different'}")
    return 0 if len(rows) == 1 and remote <= _MOST_RATIO * local else 1


def _time_evaluation(out: Path, flags: str) -> float:
    start = time.perf_counter()
    run_python(*EVALUATION, "--level", "train", "hard", *flags.split(), "--out", out)
    return time.perf_counter() - start
