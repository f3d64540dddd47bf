"""Draw the leaderboard's pictures: `python -m tools.level_pictures [SUITE ...]`.

One task of each suite is drawn at every level, and the others at those where the page shows them.
"""

import argparse

from PIL import Image

import vigen
from vigen.difficulty_presets.loader import levels_of
from vigen.results.leaderboard.board import SHIPPED_PATH, read_board
from vigen.results.leaderboard.page import PICTURED_TASKS, PICTURES
from vigen.results.leaderboard.standings import cited_entries
from vigen.results.scores.pooling import ALL_TASKS
from vigen.results.sources.cells import FLOOR
from vigen.tasks import registry

_EPISODE = 6  # the episode whose first frame is drawn
_SIDE = 126  # pixels


def pictured_tests(suite: str) -> set[tuple[str, str]]:
    """Return each task and level that has a picture."""
    # These are the leaderboard's rows and the scores cited beside them. Averages over tasks need no
    # picture, and nor do floors, the scores of agents that ignore what they see.
    entries = read_board(SHIPPED_PATH) + cited_entries(registry)
    shown = [e for e in entries if e.suite == suite and e.kind != FLOOR and e.task != ALL_TASKS]
    every_level = {(PICTURED_TASKS[suite], level) for level in levels_of(suite)}
    return every_level | {(entry.task, entry.level) for entry in shown}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=registry.local_suites())
    parser.add_argument("--missing", action="store_true", help="keep the pictures that exist")
    args = parser.parse_args()
    for suite in args.suites:
        for task, level in sorted(pictured_tests(suite)):
            file = PICTURES / suite / task / f"{level}.webp"
            if args.missing and file.is_file():
                continue
            with vigen.make(f"{suite}/{task}", level, image_size=_SIDE) as env:
                env.reset(seed=0, options={"episode": _EPISODE})
                picture = Image.fromarray(env.unwrapped.render())
            file.parent.mkdir(parents=True, exist_ok=True)
            picture.save(file, quality=80)


if __name__ == "__main__":
    main()
