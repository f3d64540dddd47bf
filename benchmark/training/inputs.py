"""Build what a run trains with: its environment, learner and demonstrations.

The learner is the algorithm's object, with its networks and optimisers. Every algorithm is a
subclass of `DrQV2`. `run.values` maps each hyperparameter's name to its value.
"""

from collections.abc import Sequence
from pathlib import Path

import gymnasium
import numpy as np
import torch

from vigen.baselines import demonstrations
from vigen.baselines.agents import Observation
from vigen.baselines.algorithms.drqv2 import DrQV2
from vigen.baselines.demonstrations import Episode
from vigen.baselines.encoders import ENCODERS
from vigen.benchmark.parallel.pool import WorkerSlot
from vigen.benchmark.training.runs import TRAINING_LEVEL, TrainingRun
from vigen.errors import InputError
from vigen.tasks.registry import make

_NO_JOINTS = np.zeros(0, np.float32)


def make_env(
    run: TrainingRun, slot: WorkerSlot, level: str | None = None, modalities: Sequence[str] = ()
) -> gymnasium.Env:
    """Return the run's environment, by default at the level that the run trains on.

    `modalities` are observed besides RGB. Of `slot`, only the CARLA settings are used.
    """
    options = {name: run.values[name] for name in ("image_size", "action_repeat", "renderer")}
    if modalities:
        options["modalities"] = ["rgb", *modalities]
    if run.spec.needs_server:  # CARLA
        options |= {"carla": slot.carla, "carla_root": slot.carla_root, "reload": False}
    return make(run.task, level or run.level, **options)


def make_learner(run: TrainingRun, device: torch.device) -> DrQV2:
    """Return the run's learner with its seeded initial weights, on `device`."""
    spec, settings = run.spec, run.settings
    torch.manual_seed(run.seed)
    random = np.random.default_rng(run.seed)
    try:
        learner = run.learner_class(settings, spec.action_size, spec.joint_size, random)
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"Cannot build {run.name}: {error}. Change its settings.") from None
    except KeyError as error:
        if error.args != (settings.encoder,):
            raise
        known = ", ".join(ENCODERS)
        raise InputError(f"Unknown encoder '{settings.encoder}'. Choose from: {known}.") from None
    if settings.demonstrations:
        files = demonstrations.find_episodes(settings.demonstrations, run.demonstrations_wanted)
        learner.sources["demonstrations"] = demonstrations.identify(files)
    learner.start(device)
    if settings.compile:
        learner.compile_networks(device)
    return learner


def read_demonstrations(run: TrainingRun) -> list[Episode]:
    """Return the run's demonstrations, checked, and cut to the length of its episodes."""
    source = run.values["demonstrations"]
    wanted = run.demonstrations_wanted
    files = demonstrations.find_episodes(source, wanted) if source else []
    episodes = [demonstrations.read_episode(file, wanted) for file in files]
    for file, episode in zip(files, episodes, strict=True):
        _check_fits(file, episode, run)
    if run.values["episode_frames"]:
        return [episode.first_steps(run.episode_steps) for episode in episodes]
    return episodes


def _check_fits(file: Path, episode: Episode, run: TrainingRun) -> None:
    """Refuse a demonstration that lacks a modality, or shows another level or camera."""
    if missing := [m for m in run.values["replay_modalities"] if m not in episode.sensed]:
        raise InputError(
            f"{file} has no {missing[0]}, which {run.name} trains on. Record with --modalities "
            f"{' '.join(run.values['replay_modalities'])}."
        )
    if episode.origin is None:  # the file does not say at which level it was recorded
        return
    level, cameras = episode.origin.level, episode.origin.cameras
    if level not in (TRAINING_LEVEL, run.level):
        raise InputError(
            f"{file} shows the level {level}, and the agent's rows must say that it saw that. "
            f"Add --level {level}."
        )
    if cameras and cameras[0] != run.spec.camera:
        raise InputError(
            f"{file} is seen from {cameras[0]}, and training from {run.spec.camera}. Record with "
            "that camera first."
        )


def check_orientation(episodes: list[Episode], observation: Observation) -> None:
    """Refuse demonstrations that are upside down, as RL-ViGen stores Adroit's frames.

    Each one's first frame is compared with `observation`, from a reset of the task. It is refused
    if flipping it more than halves the difference.
    """
    ours = parts(observation)[0][-3:].astype(np.float32)  # the newest frame: (RGB, height, width)
    for number, episode in enumerate(episodes, start=1):
        theirs = episode.pixels[0]
        if 2 * abs(theirs[:, ::-1] - ours).mean() < abs(theirs - ours).mean():
            raise InputError(
                f"Demonstration {number} is upside down, beside the task's own frames. "
                "Flip its rows."
            )


def parts(observation: Observation) -> tuple[np.ndarray, np.ndarray]:
    """Return an observation's pixels and joint angles. Most tasks have no joint angles."""
    if isinstance(observation, dict):
        return observation["pixels"], observation.get("joints", _NO_JOINTS)
    return observation, _NO_JOINTS
