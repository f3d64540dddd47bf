"""`vigen.train` trains the paper's algorithms, or the user's own."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from vigen.benchmark.api.arguments import as_path, check_positive, flagged_settings, listed
from vigen.benchmark.training import study
from vigen.benchmark.training.configs import merged_with_config
from vigen.benchmark.training.planning import DEFAULT_OUT, TrainingRequest, plan
from vigen.benchmark.training.runs import TrainingRun
from vigen.benchmark.training.slots import Machine
from vigen.errors import InputError


def train(
    algo: str | Sequence[str] | None = None,
    task: str | Sequence[str] | None = None,
    *,
    seed: int | Sequence[int] | None = None,
    level: str | None = None,
    profile: str | None = None,
    frames: int | str | None = None,
    demos: str | Path | None = None,
    overlays: str | Path | None = None,
    resnet: str | Path | None = None,
    compile: bool = False,
    set: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    keep_every: int | None = None,
    config: str | Path | None = None,
    name: str | None = None,
    out: str | Path | None = None,
    device: str | None = None,
    workers: int | None = None,
    replay_memory: float | None = None,
    no_video: bool = False,
    tensorboard: bool = False,
    wandb: bool = False,
    eval_level: str | Sequence[str] | None = None,
    dry_run: bool = False,
    scheduler: str | None = None,
    carla: str | Sequence[str] | None = None,
    carla_root: str | Path | None = None,
) -> list[TrainingRun]:
    """Train each algorithm on each task and seed, or resume that, and return the runs.

    The arguments are `vigen-train`'s flags, and `set` maps the names of settings to their values.
    `sweep` maps them to several values, each of which is trained.
    Each run has a `name`, `task`, `seed` and `folder`, in which `final.pt` is its checkpoint.
    """
    check_positive(keep_every=keep_every)
    about = {"algo": listed(algo), "task": listed(task), "seed": listed(seed)}
    settings = flagged_settings(
        set,
        level=level,
        frames=frames,
        demos=demos,
        overlays=overlays,
        resnet=resnet,
        compile=compile,
    )
    stated, settings = merged_with_config(
        as_path(config) if config else None, about | {"profile": profile, "name": name}, settings
    )
    if not stated.get("algo") or not stated.get("task"):
        raise InputError("Give --algo and --task, as in: --algo svea --task robosuite/door")
    request = TrainingRequest(
        algorithms=list(map(str, listed(stated["algo"]))),
        tasks=list(map(str, listed(stated["task"]))),
        seeds=listed(stated.get("seed")) or [1],
        profile=str(stated.get("profile", "paper")),
        settings=settings,
        name=str(stated["name"]) if stated.get("name") else None,
        out=as_path(out or DEFAULT_OUT),
        video=not no_video,
        tensorboard=tensorboard,
        wandb=wandb,
        eval_levels=listed(eval_level),
        keep_every=keep_every,
        sweep={key: listed(values) for key, values in (sweep or {}).items()},
    )
    runs = plan(request)
    machine = Machine(
        device, workers, replay_memory, listed(carla), str(carla_root) if carla_root else None
    )
    if dry_run:
        kinds = {(run.name, run.task): run for run in reversed(runs)}
        print(*(run.document_text() for run in reversed(kinds.values())), sep="---\n", end="")
    if scheduler is None or dry_run:
        study.run_study(runs, machine, dry_run=dry_run)
    else:
        from vigen.benchmark.training.cluster import train_on_cluster

        train_on_cluster(runs, machine, scheduler)
    return runs
