"""Draw the leaderboard's picture of each level: `python -m tools.level_pictures [SUITE ...]`."""

import argparse

from PIL import Image

import vigen
from vigen.difficulty_presets.loader import levels_of
from vigen.results.leaderboard.page import PICTURES
from vigen.tasks import registry

_EPISODE, _SIDE = 6, 126


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=registry.local_suites())
    for suite in parser.parse_args().suites:
        (PICTURES / suite).mkdir(parents=True, exist_ok=True)
        for level in levels_of(suite).values():
            with vigen.make(registry.tasks_of(suite)[0].id, level, image_size=_SIDE) as env:
                env.reset(seed=0, options={"episode": _EPISODE})
                picture = Image.fromarray(env.unwrapped.render())
            picture.save(PICTURES / suite / f"{level.name}.webp", quality=80)


if __name__ == "__main__":
    main()
