"""Write recorded episodes in our format, in Minari's or in robomimic's.

`wanted` gives the task, action repeat and image size of the recording. An episode's `origin` gives
its seed, level, cameras and simulator states; every episode that vigen records has one.
"""

import json
import os
import warnings
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import numpy as np
from gymnasium import spaces

from vigen.baselines.demonstrations import Episode, Wanted, save_episode
from vigen.errors import InputError
from vigen.results.render.output import write_files

FORMATS = ("npz", "minari", "robomimic")
_PACKAGES = {"npz": (), "minari": ("minari", "h5py"), "robomimic": ("h5py",)}
_ROBOMIMIC_GYM_TYPE = 2  # robomimic's code for a Gym environment


def destination(root: Path, wanted: Wanted, format: str) -> Path:
    """Return where a task's dataset goes. Refuse one that exists, or that lacks its library."""
    if not all(map(find_spec, _PACKAGES[format])):
        raise InputError(
            f"--format {format} needs its extra. In a clone: pip install '.[{format}]'"
        )
    folder = wanted.folder_in(root)
    place = {
        "npz": folder,
        "minari": folder.with_name(f"{folder.name}-v0"),
        "robomimic": folder.with_name(f"{folder.name}.hdf5"),
    }[format]
    is_taken = any(place.glob("*.npz")) if format == "npz" else place.exists()
    if is_taken:
        raise InputError(f"{place} holds demonstrations already. Choose another --out.")
    write_files(place if format == "npz" else root, {})  # creates the folder, or fails now
    return place


def write_dataset(place: Path, episodes: Sequence[Episode], wanted: Wanted, format: str) -> None:
    if format == "minari":
        _write_minari(place, episodes, wanted)
    elif format == "robomimic":
        _write_robomimic(place, episodes, wanted)
    else:
        for number, episode in enumerate(episodes):
            save_episode(place / f"episode-{number:04}.npz", episode, wanted)


def _observations(episode: Episode) -> dict[str, np.ndarray]:
    """Return each modality's array, with a row for the reset and one for each step.

    Images go from (time, channels, height, width) to channels last, as both libraries want.
    """
    arrays = {"pixels": episode.pixels, **episode.sensed}
    if episode.joints.size:
        arrays["joints"] = episode.joints
    return {key: np.moveaxis(a, 1, -1) if a.ndim == 4 else a for key, a in arrays.items()}


def _is_last_step(episode: Episode) -> np.ndarray:
    return np.arange(len(episode.actions)) == len(episode.actions) - 1


def _write_minari(place: Path, episodes: Sequence[Episode], wanted: Wanted) -> None:
    import minari
    from minari.data_collector import EpisodeBuffer

    def box(array: np.ndarray) -> spaces.Box:
        low, high = (0, 255) if array.dtype == np.uint8 else (-np.inf, np.inf)
        return spaces.Box(low, high, array.shape[1:], array.dtype.type)

    buffers = []
    for number, episode in enumerate(episodes):
        assert episode.origin
        buffer = EpisodeBuffer(
            id=number,
            seed=episode.origin.seed,
            options={"episode": episode.origin.episode},
            observations=_observations(episode),
            actions=episode.actions,
            rewards=list(episode.rewards),
            terminations=list(_is_last_step(episode) & episode.terminated),
            truncations=list(_is_last_step(episode) & (not episode.terminated)),
            infos={"states": episode.origin.states},
        )
        buffers.append(buffer)
    seen = {key: box(array) for key, array in _observations(episodes[0]).items()}
    # Minari takes its folder only from this variable, and warns of each optional field left out.
    with (
        mock.patch.dict(os.environ, MINARI_DATASETS_PATH=str(place.parent.absolute())),
        warnings.catch_warnings(action="ignore", category=UserWarning),
    ):
        minari.create_dataset_from_buffers(
            place.name,
            buffers,
            observation_space=spaces.Dict(dict(seen)),
            action_space=spaces.Box(-1, 1, (wanted.action_size,), np.float64),
            description=json.dumps(_how_to_make(episodes[0], wanted)),
            data_format="hdf5",
            jpeg_encoding=False,  # which would change the pixels
        )


def _write_robomimic(place: Path, episodes: Sequence[Episode], wanted: Wanted) -> None:
    import h5py

    draft = place.with_name(f".{place.name}.tmp")
    with h5py.File(draft, "w") as file:
        data = file.create_group("data")
        data.attrs["total"] = sum(len(episode.actions) for episode in episodes)
        data.attrs["env_args"] = json.dumps(
            {
                "env_name": wanted.task,
                "type": _ROBOMIMIC_GYM_TYPE,
                "env_kwargs": _how_to_make(episodes[0], wanted),
            }
        )
        for number, episode in enumerate(episodes):
            assert episode.origin
            demo = data.create_group(f"demo_{number}")
            demo.attrs["num_samples"] = len(episode.actions)
            demo.attrs["seed"] = episode.origin.seed
            demo.attrs["episode"] = episode.origin.episode
            demo["actions"] = episode.actions
            demo["rewards"] = episode.rewards
            demo["dones"] = _is_last_step(episode).astype(np.int64)
            demo["states"] = episode.origin.states[:-1]
            for key, array in _observations(episode).items():
                demo.create_dataset(f"obs/{key}", data=array[:-1], compression="gzip")
                demo.create_dataset(f"next_obs/{key}", data=array[1:], compression="gzip")
    draft.replace(place)


def _how_to_make(episode: Episode, wanted: Wanted) -> dict[str, object]:
    """Return the keywords of `vigen.make` that give the episode's environment."""
    assert episode.origin
    return {
        "task": wanted.task,
        "level": episode.origin.level,
        "cameras": list(episode.origin.cameras),
        "action_repeat": wanted.action_repeat,
        "image_size": wanted.image_size,
    }
