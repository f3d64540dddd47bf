"""Decode textures and clips, to the same bytes on every machine."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path
from typing import cast

import av
import numpy as np
from av.video.reformatter import ColorRange
from PIL import Image

from vigen.compiled import inlined, kernel
from vigen.difficulty_presets.footage import frames_in
from vigen.errors import InputError

# ITU-R BT.601 at studio range, in 16-bit fixed point. FFmpeg's own conversion varies with the CPU.
_LUMA = 76309
# What a unit of blue chroma (Cb), and of red chroma (Cr), adds to R, G and B.
_BLUE_TO_RGB = np.array([0, -25675, 132201], np.int32)
_RED_TO_RGB = np.array([104597, -53279, 0], np.int32)
MOST_FRAMES = 1001  # of a clip: one for each control step of the longest episode
_RUN = 10  # frames that are decoded together, while the decoder is in the processor's cache


@lru_cache(maxsize=16)
def read_texture(path: Path, max_side: int) -> np.ndarray:
    """Return a square RGB image of at most `max_side` a side. It is shared, and so read-only."""
    with Image.open(path) as file:
        image = file.convert("RGB")
    side = min(*image.size, max_side)
    return np.asarray(image.resize((side, side), Image.Resampling.BOX))


class Clip:
    """A looping clip. Frames are decoded on first use, so that an episode starts at once.

    With `smooth`, a far larger clip is averaged down, and not only sampled.
    """

    def __init__(self, path: Path, size: int, smooth: bool = False) -> None:
        self._frames: list[np.ndarray | av.VideoFrame] = []
        self._path = path
        self._size = size
        self._smooth = smooth
        self._decoding = threading.Lock()
        # From memory, since a forked process would share an open file's position.
        self._content = path.read_bytes()
        with _reading(path):
            container = av.open(io.BytesIO(self._content), "r")
            container.streams.video[0].thread_count = 1
        self._decoded = islice(container.decode(video=0), MOST_FRAMES)

    def __len__(self) -> int:
        return self._length

    @cached_property
    def _length(self) -> int:
        with _reading(self._path), av.open(io.BytesIO(self._content), "r") as container:
            return min(sum(packet.size > 0 for packet in container.demux(video=0)), MOST_FRAMES)

    def frame(self, step: int) -> np.ndarray:
        """Return a frame: (size, size, RGB). It is shared, so do not change it."""
        with self._decoding, _reading(self._path):
            self._decode_up_to(step)
            step %= len(self._frames)
            frame = self._frames[step]
            if isinstance(frame, av.VideoFrame):
                frame = self._resized(frame)
                self._frames[step] = frame
        return frame

    def _decode_up_to(self, step: int) -> None:
        while step >= len(self._frames):
            run = list(islice(self._decoded, _RUN))
            if not run:
                return
            # A frame that is skipped may never be shown. If it is small to keep, resize it later.
            is_skipped = step >= len(self._frames) + _RUN
            is_small = run[0].width * run[0].height <= 2 * self._size**2
            if is_skipped and is_small:
                self._frames.extend(run)
            else:
                self._frames.extend(map(self._resized, run))

    def _resized(self, frame: av.VideoFrame) -> np.ndarray:
        if not self._smooth:  # stored channels first, as the background shift reads it
            return _resized_rgb(frame, np.empty((3, self._size, self._size), np.uint8))
        factor = max(min(frame.width, frame.height) // self._size, 1)
        image = np.empty((factor * self._size, factor * self._size, 3), np.uint8)
        _resized_rgb(frame, image.transpose(2, 0, 1))
        return np.asarray(Image.fromarray(image).reduce(factor)) if factor > 1 else image


class FrameFolder:
    """A looping clip that is stored as images."""

    def __init__(self, folder: Path, size: int) -> None:
        self._files = frames_in(folder)[:MOST_FRAMES]
        self._size = size
        self._frames: dict[int, np.ndarray] = {}

    def __len__(self) -> int:
        return len(self._files)

    def frame(self, step: int) -> np.ndarray:
        step %= len(self)
        if step not in self._frames:
            with _reading(self._files[step]), Image.open(self._files[step]) as file:
                self._frames[step] = np.asarray(
                    file.convert("RGB").resize((self._size, self._size))
                )
        return self._frames[step]


read_clip = lru_cache(maxsize=10)(Clip)


@lru_cache(maxsize=5)  # one for each episode of a batch; no more, since the frames are large
def read_smooth_clip(path: Path, size: int) -> Clip | FrameFolder:
    return FrameFolder(path, size) if path.is_dir() else Clip(path, size, smooth=True)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (av.FFmpegError, OSError, IndexError, ZeroDivisionError):
        raise InputError(
            f"{path} is damaged, or holds no pictures. Remove or replace it."
        ) from None


def _resized_rgb(frame: av.VideoFrame, planes: np.ndarray) -> np.ndarray:
    """Resize a frame into `planes` as the paper's code does: bilinear, with no low-pass filter.

    `planes` is (RGB, size, size). The result is a view of it, as (size, size, RGB).
    """
    if frame.color_range == ColorRange.JPEG:  # as phones film; the kernel takes 16 to 235
        ranges = {"src_color_range": ColorRange.JPEG, "dst_color_range": ColorRange.MPEG}
        frame = frame.reformat(format="yuv420p", **ranges)
    luma, blue, red = (
        np.frombuffer(cast(bytes, plane), np.uint8).reshape(-1, plane.line_size)
        for plane in frame.reformat(format="yuv420p").planes
    )
    size = planes.shape[1]
    _resize(luma, blue, red, _taps(frame.height, size), _taps(frame.width, size), planes)
    return planes.transpose(1, 2, 0)


@kernel
def _resize(
    luma: np.ndarray,
    blue: np.ndarray,
    red: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    planes: np.ndarray,
) -> None:
    """Convert a YUV 4:2:0 frame to RGB and resize it into `planes`, which is (RGB, size, size).

    `luma` has a value for each pixel, and the chroma planes `blue` and `red` one for each 2 x 2
    pixels. `rows` and `columns` come from `_taps`.
    """
    pairs = int(columns[-1, 1]) // 2 + 1  # of pixels that share their chroma
    above, below = np.empty((3, 2 * pairs), np.int32), np.empty((3, 2 * pairs), np.int32)
    for y in range(len(rows)):
        first, second, down = rows[y]
        _to_rgb(luma[first], blue[first // 2], red[first // 2], above)
        _to_rgb(luma[second], blue[second // 2], red[second // 2], below)
        for channel in range(3):
            line, other, out = above[channel], below[channel], planes[channel, y]
            for x in range(len(line)):
                line[x] = line[x] * (256 - down) + other[x] * down
            for x in range(len(columns)):
                left, right, across = columns[x, 0], columns[x, 1], columns[x, 2]
                out[x] = (line[left] * (256 - across) + line[right] * across + 2**15) >> 16


@inlined
def _to_rgb(luma: np.ndarray, blue: np.ndarray, red: np.ndarray, rgb: np.ndarray) -> None:
    """Convert one row of pixels into `rgb`, which is (RGB, width)."""
    for channel in range(3):
        line, from_blue, from_red = rgb[channel], _BLUE_TO_RGB[channel], _RED_TO_RGB[channel]
        for x in range(len(line) // 2):
            tint = from_blue * (blue[x] - 128) + from_red * (red[x] - 128) + 2**15 - 16 * _LUMA
            line[2 * x] = line[2 * x + 1] = tint
        for x in range(min(len(line), len(luma))):
            line[x] = min(max(np.int32(line[x] + luma[x] * _LUMA) >> 16, 0), 255)


@lru_cache(maxsize=16)
def _taps(length: int, size: int) -> np.ndarray:
    """Return how to resize an axis from `length` pixels to `size`, as an array of (size, 3).

    A row has an output pixel's lower and upper source pixel, and the upper's weight in 256ths.
    """
    position = np.clip((2 * np.arange(size) + 1) * length * 128 // size - 128, 0, None)
    lower, fraction = np.divmod(position, 256)
    neighbours = np.minimum([lower, lower + 1], length - 1)
    return np.stack([*neighbours, fraction], axis=1).astype(np.uint32)
