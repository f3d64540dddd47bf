"""Generate files of the builtin asset pack from their seeds: python -m tools.builtin_pack NAME...

The result is stored and not made on users' machines, so that everyone scores on the same bytes.
Encoders differ between releases: any new file changes the protocol id of the levels that use it.
"""

import argparse
from collections.abc import Callable, Iterable
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

import av
import numpy as np
from PIL import Image

from tools.builtin_pack import landscapes, palettes, rooms, tables, textures, tours
from vigen.difficulty_presets.packs import BUILTIN
from vigen.difficulty_presets.palettes import CSV_COLUMNS

Clips = Callable[[int], Iterable[np.ndarray]]  # from a clip's number to its RGB frames
# Options of the H.264 encoder.
_FINE = {"crf": "22"}
_EASY = {"crf": "19", "preset": "veryslow"}
_SMALL = {"crf": "23", "preset": "veryslow"}


def write_clip(clips: Clips, number: int, options: dict[str, str], path: Path) -> None:
    frames = list(clips(number))
    with av.open(str(path), "w") as container:
        stream = container.add_stream("h264", rate=30, options={**options, "threads": "1"})
        stream.height, stream.width = frames[0].shape[:2]
        stream.pix_fmt = "yuv420p"
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        container.mux(stream.encode())


def write_texture(number: int, path: Path) -> None:
    Image.fromarray(textures.texture(number)).save(path, quality=75)


def write_table(difficulty: str, number: int, path: Path) -> None:
    tables.table(difficulty, number).save(path, quality=85)


def write_palettes(difficulty: str, path: Path) -> None:
    header = ",".join(CSV_COLUMNS)
    np.savetxt(path, palettes.palettes(difficulty), "%.3f", ",", header=header, comments="")


def writers() -> dict[str, Callable[[Path], None]]:
    """Return the function that writes each file of the pack, by the file's name."""
    found: dict[str, Callable[[Path], None]] = {}
    for n in range(1, len(textures.RECIPES) + 1):
        found[f"robosuite-textures/custom{n:02}.webp"] = partial(write_texture, n)
    for n in range(100):
        clips, options = (rooms.clip, _FINE) if n < 10 else (tours.clip, _SMALL)
        found[f"video-hard/video{n}.mp4"] = partial(write_clip, clips, n, options)
    for n in range(10):
        adroit_scene = n + 10 if n < 3 else n  # Adroit's set has its own first three
        for folder, scene in [("video-easy", n), ("adroit-video-easy", adroit_scene)]:
            found[f"{folder}/video{n}.mp4"] = partial(write_clip, landscapes.clip, scene, _EASY)
    for difficulty in ("easy", "hard"):
        found[f"palettes/color_{difficulty}.csv"] = partial(write_palettes, difficulty)
        for n in range(10):
            found[f"table-{difficulty}/{n}.webp"] = partial(write_table, difficulty, n)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.builtin_pack", description=__doc__)
    parser.add_argument("names", nargs="+", help="folders or files, such as 'video-hard/video1?.*'")
    parser.add_argument("--out", type=Path, default=BUILTIN, help="default: the pack itself")
    args = parser.parse_args()
    chosen = {}
    for pattern in args.names:
        matches = {
            name: write
            for name, write in writers().items()
            if fnmatch(name, pattern) or fnmatch(name, f"{pattern.rstrip('/')}/*")
        }
        if not matches:
            parser.error(f"the pack has no '{pattern}'")
        chosen |= matches
    for name, write in chosen.items():
        (args.out / name).parent.mkdir(parents=True, exist_ok=True)
        write(args.out / name)
        print(name)


if __name__ == "__main__":
    main()
