"""The images that training blends into its frames: a folder's, or generated ones."""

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
_GENERATED_VERSION = 1
_MOST_GENERATED = 2000
_OVERSIZE = 1.5  # of a kept image, so that a crop of it is still sharp
_LEAST_AREA, _MOST_ASPECT = 0.08, 4 / 3  # of a crop, as ImageNet's training has them


class Overlays:
    def __init__(self, folder: str | None, count: int, side: int) -> None:
        self._side, self._kept_side = side, round(_OVERSIZE * side)
        self._images = _read_folder(folder, count, self._kept_side) if folder else None
        self._count = min(count, _MOST_GENERATED) if self._images is None else len(self._images)
        self._kept: Tensor | None = None  # on the device; a picture is generated when first drawn
        self._is_kept = np.zeros(self._count, bool)
        self.source: dict[str, Any] = {"images": self._count}
        if self._images is None:
            self.source |= {"generated": _GENERATED_VERSION}
        else:
            digest = hashlib.sha256(self._images.data).hexdigest()
            self.source |= {"folder": Path(folder or "").resolve().name, "sha256": digest}

    def draw(self, count: int, random: np.random.Generator, device: torch.device) -> Tensor:
        """Random crops, half of them mirrored, as floats from 0 to 255."""
        floats = self._images_on(device, random.integers(self._count, size=count)).float()
        area = random.uniform(_LEAST_AREA, 1, (count, 1))
        aspect = _MOST_ASPECT ** random.uniform(-1, 1, (count, 1))
        reach = np.sqrt(area * aspect ** np.array([1, -1])).clip(max=1)
        crops = np.zeros((count, 2, 3), np.float32)
        crops[:, 0, 0], crops[:, 1, 1] = reach[:, 0] * random.choice([-1, 1], count), reach[:, 1]
        crops[:, :, 2] = (1 - reach) * random.uniform(-1, 1, (count, 2))
        shape = [count, 3, self._side, self._side]
        grid = functional.affine_grid(to_device(crops, device).to(floats.dtype), shape, False)
        return functional.grid_sample(floats, grid, padding_mode="border", align_corners=False)

    def _images_on(self, device: torch.device, chosen: np.ndarray) -> Tensor:
        side = self._kept_side
        if self._kept is None:
            if self._images is None:
                self._kept = torch.empty(
                    self._count, 3, side, side, dtype=torch.uint8, device=device
                )
            else:
                self._kept, self._is_kept[:] = torch.from_numpy(self._images).to(device), True
        if len(new := np.unique(chosen[~self._is_kept[chosen]])):
            pictures = np.stack([_generated(int(number), side) for number in new])
            self._kept[to_device(new, device)] = to_device(pictures, device)
            self._is_kept[new] = True
        return self._kept.index_select(0, to_device(chosen, device))


@cache
def _generated(number: int, side: int) -> np.ndarray:
    return generated_picture(side, np.random.default_rng([_GENERATED_VERSION, number]))


@lru_cache(maxsize=1)
def _read_folder(folder: str, count: int, side: int) -> np.ndarray:
    """It is read once, since decoding a batch is slower than an update."""
    return np.array([_read_image(path, side) for path in sampled_files(folder, count)])


def sampled_files(folder: str, count: int) -> list[Path]:
    """The same sample for every seed."""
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
