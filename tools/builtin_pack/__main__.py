"""Generate the builtin asset pack from its seeds: python -m tools.builtin_pack

The result is stored and not made on users' machines, so that everyone scores on the same bytes.
Encoders differ between releases: any new file changes the protocol id of the levels that use it.
"""

from collections.abc import Iterable
from pathlib import Path

import av
import numpy as np
from PIL import Image

from tools.builtin_pack import rooms, textures
from vigen.difficulty_presets.packs import BUILTIN

CLIPS = 10


def write_clip(path: Path, frames: Iterable[np.ndarray]) -> None:
    with av.open(str(path), "w") as container:
        stream = container.add_stream("h264", rate=30, options={"crf": "22", "threads": "1"})
        stream.width = stream.height = rooms.SIDE
        stream.pix_fmt = "yuv420p"
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        container.mux(stream.encode())


for folder in ("robosuite-textures", "video-hard"):
    (BUILTIN / folder).mkdir(parents=True, exist_ok=True)
for number in range(1, len(textures.RECIPES) + 1):
    image = Image.fromarray(textures.texture(number))
    image.save(BUILTIN / "robosuite-textures" / f"custom{number:02}.webp", quality=75)
for number in range(CLIPS):
    write_clip(BUILTIN / "video-hard" / f"video{number}.mp4", rooms.clip(number))
