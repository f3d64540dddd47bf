"""Find the statistics of the `VecNormalize` that a Stable-Baselines3 model was trained under.

`data` is the dict of the model's saved attributes. In it, `_last_obs` is the last observation of
training, and `_last_original_obs` is that observation before any normalising.
"""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from vigen.baselines.loading.sb3_pickles import unpickle
from vigen.errors import InputError

# How closely statistics must reproduce the last normalised observation, in standard deviations.
# Those that were saved later in the same run are closer than this.
_MAX_MEAN_ERROR = 0.5


@dataclass(frozen=True)
class Statistics:
    file: Path
    normaliser: Any  # the `VecNormalize`

    def shape_of(self, key: str) -> tuple[int, ...]:
        """Return the shape that was normalised. It is one frame's if frames were stacked later."""
        return _part_of(self.normaliser.observation_space, key).shape


def find_statistics(
    path: Path, data: dict[str, Any], pixels: str, *, trusted: bool
) -> Statistics | None:
    """Return the model's statistics, from a file beside it. `pixels` names its image input.

    Return None for a model that saw plain observations, whatever lies beside it.
    """
    places = _possible_files(path)
    found = [file for file in places if file.is_file()]
    if not _was_normalised(data, pixels, has_file=bool(found)):
        return None
    if not found:
        raise InputError(
            "its observations were normalised, as by VecNormalize, and it does not hold the "
            f"statistics. Save them beside it as {places[0].name}."
        )
    for file in found:
        statistics = Statistics(file, unpickle(file.read_bytes(), trusted=trusted))
        if _gives_last_observation(statistics.normaliser, data):
            return statistics
    raise InputError(
        f"{found[0].name} does not give the observations that it was trained on, so it may be "
        f"another run's. Save its own VecNormalize beside it as {places[0].name}."
    )


def _possible_files(path: Path) -> list[Path]:
    """Return where callbacks and RL Zoo put the statistics, the most particular place first."""
    step = re.fullmatch(r"(.*)_(\d+_steps)", path.stem)
    names = [f"{step[1]}_vecnormalize_{step[2]}.pkl"] if step else []
    names += [f"{path.stem}_vecnormalize.pkl", "vecnormalize.pkl", "vec_normalize.pkl"]
    own = [folder / name for name in names for folder in (path.parent, path.with_suffix(""))]
    # The Zoo keeps ENV/vecnormalize.pkl beside both ENV.zip and best_model.zip.
    return own + sorted(path.parent.glob("*/vecnormalize.pkl"))


def _part_of(space: Any, key: str) -> Any:
    """Return that part of a Dict space. Any other space is its own only part."""
    return space.spaces[key] if hasattr(space, "spaces") else space


def _was_normalised(data: dict[str, Any], pixels: str, *, has_file: bool) -> bool:
    """Tell whether the model's spaces or its last observation show a `VecNormalize`."""
    if _part_of(data["observation_space"], pixels).low.min() < 0:
        return True
    original, last = data.get("_last_original_obs"), data.get("_last_obs")
    if original is None:
        return False
    # Off-policy algorithms keep an original even without a VecNormalize.
    is_on_policy = "gae_lambda" in data
    if last is None:  # as after loading a model and saving it again
        return isinstance(original, dict) and (is_on_policy or has_file)
    if not isinstance(last, dict):
        return bool(last.min() < 0)
    changed = [key for key in last if not np.array_equal(last[key], original[key])]
    only_numbers = bool(changed) and pixels not in changed  # only inputs other than the image
    return bool(last[pixels].min() < 0) or (only_numbers and (is_on_policy or has_file))


def _gives_last_observation(normaliser: Any, data: dict[str, Any]) -> bool:
    """Tell whether `normaliser` reproduces the model's last normalised observation.

    The model keeps that observation both as it came and as it was normalised.
    """
    original, last = data.get("_last_original_obs"), data.get("_last_obs")
    if original is None or last is None:
        return True
    try:
        normalised = normaliser.normalize_obs(original)
    except (ValueError, KeyError, AssertionError):  # it is for other shapes
        return False
    if not isinstance(last, dict):
        normalised, last = {"": normalised}, {"": last}
    for key, ours in normalised.items():
        newest_frame = last[key][tuple(slice(-size, None) for size in ours.shape)]
        if newest_frame.shape != ours.shape:
            continue  # an image that was transposed, and not normalised
        if abs(newest_frame.astype(float) - ours).mean() > _MAX_MEAN_ERROR:
            return False
    return True
