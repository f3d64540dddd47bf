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

    Each run has a `name`, `task`, `seed` and `folder`, in which `final.pt` is its checkpoint.

    Args:
        algo: The algorithms: a shipped one such as `svea`, a plug-in's name, or `file.py:Class`.
        task: The tasks, such as `robosuite/door`.
        seed: The training seeds. The default is 1.
        level: The level to train on, such as `randomized`. The default is `train`.
        profile: The settings to start from: `paper`, the default, or `small`, for one CPU core.
        frames: How many control steps to train for. The default is the profile's.
        demos: A folder of episodes from `vigen.record`. Adroit needs them.
        overlays: A folder of images to blend in, such as Places365. The default is generated ones.
        resnet: PIE-G's ResNet-18, as a model on the Hugging Face hub or a file.
        compile: Uses `torch.compile`, with CUDA graphs on a GPU.
        set: Any other settings, as a mapping from their names to their values.
        sweep: A mapping from names of settings to several values. Each combination is trained.
        keep_every: Also keeps a checkpoint at each multiple of so many frames.
        config: A YAML file of settings. The other arguments win over it.
        name: The method's name beside its scores. The default is the algorithm's.
        out: The folder that holds the runs. The default is `runs/train`.
        device: `cpu`, `cuda` or `cuda:N`. The default is the GPUs, if there are any.
        workers: How many runs train at a time. The default is all of them.
        replay_memory: Gigabytes of memory for each run's replay buffer. A larger buffer is
            mapped from disk.
        no_video: Does not film the evaluations during training.
        tensorboard: Also writes TensorBoard's event files.
        wandb: Also logs to Weights & Biases.
        eval_level: Test levels that the training curves follow too.
        dry_run: Prints the settings and an estimate of the time, and trains nothing.
        scheduler: The address of a Dask scheduler, on whose workers the runs train.
        carla: Running CARLA servers, as `HOST:PORT`, one for each worker.
        carla_root: CARLA's folder, from which servers are started. The default is `$CARLA_ROOT`.
    """
    check_positive(keep_every=keep_every)
    # Two groups of arguments are merged with the config file: those that say which runs to train,
    # and the algorithm's settings.
    run_arguments = {
        "algo": listed(algo),
        "task": listed(task),
        "seed": listed(seed),
        "profile": profile,
        "name": name,
    }
    settings = flagged_settings(
        set,
        level=level,
        frames=frames,
        demos=demos,
        overlays=overlays,
        resnet=resnet,
        compile=compile,
    )
    config_path = as_path(config) if config else None
    stated, settings = merged_with_config(config_path, run_arguments, settings)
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
        device=device,
        workers=workers,
        replay_gigabytes=replay_memory,
        carla=listed(carla),
        carla_root=str(carla_root) if carla_root else None,
    )
    if dry_run:
        # The seeds share their settings, so only the first of each method and task is shown.
        # A dictionary keeps a key's last value, hence the reversal, which the next line undoes.
        first_seeds = {(run.name, run.task): run for run in reversed(runs)}
        documents = [run.document_text() for run in reversed(first_seeds.values())]
        print("---\n".join(documents), end="")
    if scheduler is None or dry_run:  # in a dry run, `run_study` only estimates the time
        study.run_study(runs, machine, dry_run=dry_run)
    else:
        from vigen.benchmark.training.cluster import train_on_cluster

        train_on_cluster(runs, machine, scheduler)
    return runs
