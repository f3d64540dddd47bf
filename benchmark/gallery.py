"""Draw labelled grids of what agents see.

Each row is a task and episode, and each column is a level and variant (one of the level's arms,
roads or weathers). `vigen gallery` makes the rows with `film_rows`, and draws them as a `Sheet`.
"""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

import gymnasium
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from vigen.benchmark.evaluation import video
from vigen.benchmark.request import PROTOCOL_SEED
from vigen.difficulty_presets.schema import Level
from vigen.tasks.registry import make
from vigen.tasks.spec import TaskSpec

_GAP = 4  # pixels
_BACKGROUND_COLOUR = "white"
_TEXT_COLOUR = "black"

Film = list[np.ndarray]  # the frames of one episode, each as (row, column, RGB)


@dataclass(frozen=True)
class Row:
    """A row of a sheet shows one episode of one task, at each level."""

    label: str
    films: list[tuple[str, Film]]  # each under its column's heading

    @property
    def headings(self) -> list[str]:
        return [heading for heading, _ in self.films]


def film_rows(
    task: TaskSpec, levels: Sequence[Level], episodes: Sequence[int], steps: int, **options: str
) -> list[Row]:
    """Film the protocol's episodes under the same random actions at every level: a row each.

    `options` are keywords of `make`, which builds each environment.
    """
    rows = [Row(f"{task.suite}\n{task.name}\nepisode {episode}", []) for episode in episodes]
    for level in levels:
        for variant in level.variants:
            with closing(make(task.id, level, variant=variant, **options)) as env:
                for episode, row in zip(episodes, rows, strict=True):
                    film = _film_episode(env, episode, steps, task.action_size)
                    row.films.append((f"{level.name} {variant}".strip(), film))
    return rows


def _film_episode(env: gymnasium.Env, episode: int, steps: int, action_size: int) -> Film:
    random = np.random.default_rng(episode)
    observation, _ = env.reset(seed=PROTOCOL_SEED, options={"episode": episode})
    film = [video.newest_frame(observation)]
    for _ in range(steps):
        observation, _, terminated, truncated, _ = env.step(random.uniform(-1, 1, action_size))
        film.append(video.newest_frame(observation))
        if terminated or truncated:
            break
    return film


class Sheet:
    """A sheet lays out rows of films with their labels, as a picture or an animation.

    Frames are enlarged by repeating pixels, and are otherwise untouched.
    """

    def __init__(self, rows: Sequence[Row], caption: str, scale: int = 1) -> None:
        self._scale = scale
        self._font = ImageFont.load_default(8 + 3 * scale)
        self._line_height = 11 + 3 * scale  # pixels
        self.cells: list[tuple[tuple[int, int], Film]] = []  # each with its top left corner
        side = scale * max(len(film[0]) for row in rows for _, film in row.films)
        labels = [line for row in rows for line in row.label.splitlines()]
        left = max(map(self._text_width, labels)) + 3 * _GAP
        columns = range(max(len(row.films) for row in rows))
        lefts = [left + column * (side + _GAP) for column in columns]

        texts: list[tuple[int, int, list[str]]] = []  # x, y and lines
        top = _GAP
        headings = None
        for row in rows:
            if row.headings != headings:  # rows with the same columns share their headings
                headings = row.headings
                wrapped = [self._wrap(heading, side) for heading in headings]
                texts += [(x, top, lines) for x, lines in zip(lefts, wrapped, strict=False)]
                top += self._line_height * max(map(len, wrapped)) + _GAP
            texts.append((_GAP, top, row.label.splitlines()))
            self.cells += [((x, top), film) for x, (_, film) in zip(lefts, row.films, strict=False)]
            top += side + _GAP
        width = lefts[-1] + side + _GAP
        footer = self._wrap(caption, width - 2 * _GAP)
        texts.append((_GAP, top, footer))

        height = top + self._line_height * len(footer) + _GAP
        self._blank = Image.new("RGB", (width, height), _BACKGROUND_COLOUR)
        pen = ImageDraw.Draw(self._blank)
        for x, y, lines in texts:
            for number, line in enumerate(lines):
                pen.text((x, y + number * self._line_height), line, _TEXT_COLOUR, self._font)

    def png(self) -> bytes:
        """Return a picture with the first frame of each film."""
        file = io.BytesIO()
        next(self._pictures()).save(file, "PNG", optimize=True)
        return file.getvalue()

    def gif(self) -> bytes:
        """Return an animation that plays anywhere, but has only 256 colours in a frame."""
        first, *rest = (p.quantize(method=Image.Quantize.FASTOCTREE) for p in self._pictures())
        file = io.BytesIO()
        milliseconds = 1000 // video.FRAMES_PER_SECOND
        first.save(file, "GIF", save_all=True, append_images=rest, duration=milliseconds, loop=0)
        return file.getvalue()

    def mp4(self) -> bytes:
        """Return an animation that keeps every colour."""
        return video.encode([np.asarray(picture) for picture in self._pictures()])

    def _pictures(self) -> Iterator[Image.Image]:
        for step in range(max(len(film) for _, film in self.cells)):
            picture = self._blank.copy()
            for corner, film in self.cells:
                frame = film[min(step, len(film) - 1)]  # an episode that has ended stands still
                enlarged = frame.repeat(self._scale, 0).repeat(self._scale, 1)
                picture.paste(Image.fromarray(enlarged), corner)
            yield picture

    def _text_width(self, text: str) -> int:
        return round(self._font.getlength(text.rstrip()))

    def _wrap(self, text: str, width: int) -> list[str]:
        """Break after spaces and hyphens, and inside a word that is too wide by itself."""
        lines = [""]
        for word in re.split(r"(?<=[ -])", text):
            pieces = [word] if self._text_width(word) <= width else list(word)
            for piece in pieces:
                if self._text_width(lines[-1] + piece) > width:
                    lines.append("")
                lines[-1] += piece
        return lines
