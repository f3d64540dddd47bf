"""A run's logs: two CSV files, and TensorBoard's events or a W&B run if asked for."""

import os
from typing import Any

from vigen.benchmark.training.runs import TRAINING_LEVEL, TrainingRun
from vigen.errors import InputError
from vigen.files import short_id, write_atomically
from vigen.results.spreadsheet_text import csv_text

Rows = list[dict[str, Any]]


class Logs:
    """Keeps the rows of `curve.csv` and `train.csv`, and passes them to TensorBoard and W&B.

    `curve` has a row for each periodic evaluation and level, and `train` one for each training
    episode. A resumed run passes its saved `rows`, and the `frame` at which it resumes.
    """

    def __init__(
        self, run: TrainingRun, rows: dict[str, Rows] | None = None, frame: int = 0
    ) -> None:
        self._run = run
        self.rows = rows or {"curve": [], "train": []}
        for row in self.rows["curve"]:
            row.setdefault("level", TRAINING_LEVEL)  # the first release had no other
        self._events = None
        if run.tensorboard:
            from torch.utils.tensorboard import SummaryWriter

            self._events = SummaryWriter(str(run.folder / "tensorboard"), purge_step=frame + 1)
        self._wandb = _start_wandb(run) if run.wandb else None

    def add(self, log: str, frame: int, values: dict[str, float], level: str | None = None) -> None:
        """Add a row to the log "curve" or "train". It reaches the CSV file at the next `write`."""
        row: dict[str, Any] = {"frame": frame, **values}
        if level:
            row["level"] = level
        self.rows[log].append(row)
        group = log if level in (None, TRAINING_LEVEL) else f"{log}/{level}"
        named = {f"{group}/{name}": value for name, value in values.items()}
        if self._events:
            for name, value in named.items():
                self._events.add_scalar(name, value, frame)
        if self._wandb:
            self._wandb.log({"frame": frame, **named})

    def write(self) -> None:
        about = {"algorithm": self._run.name, "task": self._run.task, "seed": self._run.seed}
        for log, rows in self.rows.items():
            if rows:
                columns = list(dict.fromkeys(column for row in rows for column in row))
                lines = ([*about.values(), *map(row.get, columns)] for row in rows)
                text = csv_text([[*about, *columns], *lines])
                write_atomically(self._run.folder / f"{log}.csv", text)

    def close(self) -> None:
        if self._events:
            self._events.close()
        if self._wandb:
            self._wandb.finish()


def _start_wandb(run: TrainingRun) -> Any:
    """Start the run's W&B run, or resume it. W&B's own variables choose account and mode."""
    import wandb

    id_file = (run.folder / ".wandb-id").resolve()
    if not id_file.exists():
        write_atomically(id_file, short_id(os.urandom(8).hex()))
    try:
        wandb_run = wandb.init(
            project=os.environ.get("WANDB_PROJECT", "vigen"),
            name=run.label,
            group=f"{run.name} on {run.task}",
            id=id_file.read_text(),
            resume="allow",
            dir=run.folder,
            config=run.document(),
            settings=wandb.Settings(console="off", quiet=True),
        )
    except wandb.Error as error:
        raise InputError(
            f"W&B cannot start: {str(error).rstrip('.')}. Run `wandb login`, or set "
            "WANDB_MODE=offline."
        ) from None
    wandb_run.define_metric("*", step_metric="frame")  # an evaluation may end after later episodes
    return wandb_run
