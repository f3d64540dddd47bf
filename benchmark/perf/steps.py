"""The time of an environment's step, beside another release's, and whether the frames agree."""

import argparse
import statistics
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from subprocess import Popen

from vigen.benchmark.cli.flags import Flags, positive
from vigen.benchmark.perf import options, other_release

_DEFAULT_TASKS = ("robosuite/door", "robosuite/two-arm-peg-in-hole")
_TURNS_AN_EPISODE = 10
# It takes a turn of five steps for each line that it reads.
_PLAYER = """
import hashlib, sys, time, numpy, vigen
task, level, variant, assets = sys.argv[1:]
env = vigen.make(task, level, variant=variant or None, assets=assets)
random = numpy.random.default_rng(0)
for episode, turn in (map(int, line.split()) for line in sys.stdin):
    if not turn:
        env.reset(seed=0, options={"episode": episode})
    actions, start = random.uniform(-1, 1, (5, *env.action_space.shape)), time.process_time()
    frames = [env.step(action)[0] for action in actions]
    ms = 1000 * (time.process_time() - start) / len(frames)
    pixels = [frame["pixels"] if isinstance(frame, dict) else frame for frame in frames]
    print(ms, hashlib.sha256(numpy.array(pixels)).hexdigest(), flush=True)
"""


def add_arguments(add: Flags) -> None:
    options.add_selection(add, tasks=_DEFAULT_TASKS, levels=["train", "hard"])
    add("--episodes N", "of 50 steps each", type=positive, default=10)
    add.shared("--against")


def run(args: argparse.Namespace) -> int:
    checkouts = other_release.checkouts(args.against)
    cases = options.selected(args, _DEFAULT_TASKS)
    print(f"{'CPU time, ms a step':38}" + "".join(f"{name:>14}" for name in checkouts))
    for task, level, variant in cases:
        case = [task.id, level.name, variant, args.assets]
        times, is_same = _measure(checkouts, case, args.episodes)
        line = f"{task.id:29} {variant or level.name:8}" + "".join(f"{ms:14.2f}" for ms in times)
        if args.against:
            line += f"  {times[0] / times[1]:.2f}x, {'the same' if is_same else 'other'} frames"
        print(line, flush=True)
    return 0


def _measure(
    checkouts: dict[str, Path | None], case: list[str], episodes: int
) -> tuple[list[float], bool]:
    """Return each release's milliseconds a step, and whether all drew the same frames."""
    with ExitStack() as running:
        players = [
            running.enter_context(other_release.start_python(checkout, "-c", _PLAYER, *case))
            for checkout in checkouts.values()
        ]
        turns, is_same = [], True
        # In short turns, so that a change in the machine's load reaches both alike.
        for episode, turn in product(range(1 + episodes), range(_TURNS_AN_EPISODE)):
            answers = [_ask(player, f"{episode} {turn}").split() for player in players]
            is_same &= len({digest for _, digest in answers}) == 1
            if episode:  # the first compiles
                turns.append([float(ms) for ms, _ in answers])
    return [statistics.fmean(times) for times in zip(*turns, strict=True)], is_same


def _ask(player: Popen[str], line: str) -> str:
    assert player.stdin and player.stdout
    print(line, file=player.stdin, flush=True)
    return player.stdout.readline() or other_release.output_of(player)
