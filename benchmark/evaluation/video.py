"""Lossless MP4 of the frames that an agent saw."""

import io
from collections.abc import Sequence

import numpy as np

from vigen.baselines.agents import Observation, named_parts

FRAMES_PER_SECOND = 20


def newest_frame(observation: Observation) -> np.ndarray:
    """Return the last RGB frame of an observation's stack, as (row, column, channel)."""
    return named_parts(observation)["pixels"][-3:].transpose(1, 2, 0).copy()


def encode(frames: Sequence[np.ndarray]) -> bytes:
    """Return an MP4 file of the frames, each of which is uint8 (row, column, RGB)."""
    import av

    file = io.BytesIO()
    with av.open(file, "w", format="mp4") as container:
        # RGB and no quantisation: the usual YUV would change the colours that are under test.
        options = {"qp": "0", "preset": "veryfast", "threads": "1"}
        stream = container.add_stream("libx264rgb", FRAMES_PER_SECOND, options)
        assert isinstance(stream, av.VideoStream)
        stream.height, stream.width = frames[0].shape[:2]
        stream.pix_fmt = "rgb24"
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode())  # flushes the frames that the encoder still holds
    return file.getvalue()
