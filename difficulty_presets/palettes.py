"""Read the colour palettes of DMC-GB's colour levels: the paper's pickles, or our CSV."""

import csv
import pickle
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vigen.errors import InputError

_PAPER_KEYS = ("self_rgb", "skybox_rgb", "grid_rgb1", "grid_rgb2")  # in the order of Palette
_HEADER_PICKLES = 3  # torch 1.5 and earlier wrote a magic number, a version and type sizes first


class Palette(NamedTuple):
    """An episode's colours, as RGB from 0 to 1. The arrays are shared, and so read-only."""

    body: np.ndarray
    sky: np.ndarray
    floor_a: np.ndarray  # the two colours of the floor's grid
    floor_b: np.ndarray


CSV_COLUMNS = [f"{part}_{channel}" for part in Palette._fields for channel in "rgb"]


@cache
def read_palettes(path: Path) -> Sequence[Palette]:
    try:
        rows = _read_csv(path) if path.suffix == ".csv" else _read_pickle(path)
        colors = np.array(rows, float).reshape(len(rows), len(Palette._fields), 3).clip(0, 1)
    except Exception as error:  # a damaged pickle can fail in any way
        raise InputError(
            f"{path} is not a list of palettes ({error}). Name palettes/color_easy.pt or "
            "palettes/color_hard.pt in the level."
        ) from None
    colors.flags.writeable = False
    return tuple(Palette(*palette) for palette in colors)


def _read_csv(path: Path) -> list[Any]:
    with path.open(newline="", encoding="utf-8") as file:
        return [[float(row[column]) for column in CSV_COLUMNS] for row in csv.DictReader(file)]


def _read_pickle(path: Path) -> list[Any]:
    with path.open("rb") as file:
        for _ in range(_HEADER_PICKLES):
            _ArrayUnpickler(file).load()
        palettes = _ArrayUnpickler(file).load()
    return [[palette[key].as_array() for key in _PAPER_KEYS] for palette in palettes]


class _Pickled:
    """Stands in for a NumPy array or dtype, and only keeps what it was pickled with."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.state = state

    def as_array(self) -> np.ndarray:
        # NumPy pickles an array as (version, shape, dtype, is_fortran, bytes). A dtype has its byte
        # order at `state[1]`, and a code such as "f8" as its first argument.
        _, _, dtype, _, content = self.state
        return np.frombuffer(content, dtype.state[1] + dtype.arguments[0])


class _ArrayUnpickler(pickle.Unpickler):
    """An unpickler of NumPy arrays, which runs no code that the file names."""

    def find_class(self, module: str, name: str) -> Any:
        match f"{module}.{name}":
            case "numpy.core.multiarray._reconstruct" | "numpy.ndarray" | "numpy.dtype":
                return _Pickled
            case "_codecs.encode":  # how protocol 2 spells bytes
                return lambda text, _: text.encode("latin1")
            case refused:
                raise pickle.UnpicklingError(f"it names {refused!a}")
