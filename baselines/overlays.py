"""Training blends other images into its frames. They come from a folder, or are generated."""

import hashlib
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor
from torch.nn import functional

from vigen.baselines.augmentations import generated_picture
from vigen.baselines.devices import to_device
from vigen.errors import InputError

SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp")
# The version seeds the generated pictures, and is recorded in `Overlays.source`.
_GENERATED_VERSION = 1
_MAX_GENERATED = 2000
_OVERSIZE = 1.5  # images are kept this much larger than a frame, so that a crop is still sharp
# The limits of a random crop, as in ImageNet's training.
_MIN_AREA = 0.08
_MAX_ASPECT = 4 / 3


class Overlays:
    """This class holds up to `count` images, and draws crops of `side` pixels from them."""

    def __init__(self, folder: str | None, count: int, side: int) -> None:
        self._side = side
        self._kept_side = round(_OVERSIZE * side)
        self._images = _read_folder(folder, count, self._kept_side) if folder else None
        self._count = min(count, _MAX_GENERATED) if self._images is None else len(self._images)
        self._kept: Tensor | None = None  # on the device; a picture is generated when first drawn
        self._is_kept = np.zeros(self._count, bool)
        # This identifies the images, for the record of a training run.
        self.source: dict[str, Any] = {"images": self._count}
        if self._images is None:
            self.source |= {"generated": _GENERATED_VERSION}
        else:
            digest = hashlib.sha256(self._images.data).hexdigest()
            self.source |= {"folder": Path(folder or "").resolve().name, "sha256": digest}

    def draw(self, count: int, random: np.random.Generator, device: torch.device) -> Tensor:
        """Return random crops as floats from 0 to 255, shaped (count, 3, side, side).

        Each is mirrored with a chance of one half.
        """
        floats = self._images_on(device, random.integers(self._count, size=count)).float()
        area = random.uniform(_MIN_AREA, 1, (count, 1))
        aspect = _MAX_ASPECT ** random.uniform(-1, 1, (count, 1))
        # A crop's width and height, as shares of the image's.
        extent = np.sqrt(area * aspect ** np.array([1, -1])).clip(max=1)
        crops = np.zeros((count, 2, 3), np.float32)  # an affine matrix for each
        crops[:, 0, 0] = extent[:, 0] * random.choice([-1, 1], count)
        crops[:, 1, 1] = extent[:, 1]
        crops[:, :, 2] = (1 - extent) * random.uniform(-1, 1, (count, 2))
        shape = [count, 3, self._side, self._side]
        grid = functional.affine_grid(
            to_device(crops, device).to(floats.dtype), shape, align_corners=False
        )
        return functional.grid_sample(floats, grid, padding_mode="border", align_corners=False)

    def _images_on(self, device: torch.device, chosen: np.ndarray) -> Tensor:
        """Return the chosen images on `device`, and generate any that were never drawn before."""
        side = self._kept_side
        if self._kept is None:
            if self._images is None:
                self._kept = torch.empty(
                    self._count, 3, side, side, dtype=torch.uint8, device=device
                )
            else:
                self._kept = torch.from_numpy(self._images).to(device)
                self._is_kept[:] = True
        new = np.unique(chosen[~self._is_kept[chosen]])
        if len(new):
            pictures = np.stack([_generate_picture(int(number), side) for number in new])
            self._kept[to_device(new, device)] = to_device(pictures, device)
            self._is_kept[new] = True
        return self._kept.index_select(0, to_device(chosen, device))


@cache
def _generate_picture(number: int, side: int) -> np.ndarray:
    return generated_picture(side, np.random.default_rng([_GENERATED_VERSION, number]))


@lru_cache(maxsize=1)
def _read_folder(folder: str, count: int, side: int) -> np.ndarray:
    """Decode the folder's images once, since decoding a batch is slower than an update."""
    return np.array([_read_image(path, side) for path in sampled_files(folder, count)])


def sampled_files(folder: str, count: int) -> list[Path]:
    """Return up to `count` of the folder's images. The sample is the same for every seed."""
    root = Path(folder).expanduser()
    found = (path for path in root.rglob("*") if path.suffix.casefold() in SUFFIXES)
    paths = sorted(path for path in found if not path.name.startswith("."))
    if not paths:
        raise InputError(
            f"The overlays' folder {folder} is missing, or has no image ({', '.join(SUFFIXES)}). "
            "Check the path, or leave it out to use generated pictures."
        )
    chosen = np.random.default_rng(0).permutation(len(paths))[:count]
    return [paths[number] for number in chosen]


def _read_image(path: Path, side: int) -> np.ndarray:
    try:
        with Image.open(path) as image:
            image.draft("RGB", (side, side))
            return np.asarray(ImageOps.fit(image.convert("RGB"), (side, side))).transpose(2, 0, 1)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise InputError(f"The overlay {path} cannot be read as an image. Remove it.") from None
