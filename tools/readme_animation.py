"""Draw the README's animation: one agent in its own scene, and from the same start at `hard`."""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

import vigen

AGENT = "studies/robosuite/checkpoints/drqv2/lift-seed-1.pt"
CAPTIONS = {"train": "The scene that it was trained in", "hard": "The same task at level hard"}
_STEPS, _STEPS_A_FRAME = 72, 2
_SIDE, _GAP, _CAPTION_HEIGHT = 252, 8, 26  # pixels
_FRAME_MILLISECONDS = 100


def film_episode(level: str, episode: int) -> list[Image.Image]:
    """Return what the agent saw, enlarged, with a caption that says when it has succeeded."""
    with vigen.make("robosuite/lift", level) as env:
        agent = vigen.load_agent(AGENT, env.observation_space, env.action_space)
        observation, info = env.reset(seed=0, options={"episode": episode})
        frames = []
        for step in range(_STEPS):
            if step % _STEPS_A_FRAME == 0:
                caption = "It has lifted the cube" if info["success"] else CAPTIONS[level]
                frames.append(add_caption(observation[-3:], caption))
            observation, _, _, _, info = env.step(agent.act(observation))
    print(f"{level}: success {info['success']}")
    return frames


def add_caption(pixels: np.ndarray, caption: str) -> Image.Image:
    """Enlarge a frame of (RGB, height, width), and write the caption under it."""
    picture = Image.new("RGB", (_SIDE, _SIDE + _CAPTION_HEIGHT), "white")
    frame = Image.fromarray(pixels.transpose(1, 2, 0))
    picture.paste(frame.resize((_SIDE, _SIDE), Image.Resampling.NEAREST))
    middle = _SIDE // 2, _SIDE + _CAPTION_HEIGHT // 2
    font = ImageFont.load_default(15)
    ImageDraw.Draw(picture).text(middle, caption, fill="black", font=font, anchor="mm")
    return picture


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episode", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("docs/images/lift.gif"))
    args = parser.parse_args()
    films = [film_episode(level, args.episode) for level in CAPTIONS]
    frames = []
    for left, right in zip(*films, strict=True):
        both = Image.new("RGB", (2 * _SIDE + _GAP, left.height), "white")
        both.paste(left)
        both.paste(right, (_SIDE + _GAP, 0))
        frames.append(both)
    first, *later = frames
    first.save(args.out, save_all=True, append_images=later, duration=_FRAME_MILLISECONDS, loop=0)


if __name__ == "__main__":
    main()
