"""Write a small file of every stored format into the working directory.

Run it once with each release, in a new folder that is named after the release's commit. The files
are then never written again: they stand for what users have stored.
"""

import shlex
import shutil
from pathlib import Path
from unittest import mock

from vigen.baselines.algorithms.drqv2 import DrQV2
from vigen.benchmark import cli
from vigen.results.records.runs import RunWriter

TINY = (
    "--profile small --workers 1 --no-video --set first_update=0 random_steps=4 batch_size=4 "
    "hidden_size=8 feature_size=4 shrink=4 save_every=10 eval_episodes=1 replay_size=32"
)
TRAINING = {
    "drqv2": f"--algo drqv2 --task cartpole-swingup --frames 4000 {TINY} action_repeat=100",
    "sgqn": f"--algo sgqn --task adroit/door --frames 800 {TINY} action_repeat=20 overlay_count=2 "
    "demonstrations=none",
}
EVALUATION = (
    "--agent checkpoint.pt random --suite dmc --task cartpole-swingup --level train level.yaml "
    "--episodes 2 --action-repeat 100 --workers 1"
)
DIAGNOSIS = (
    "--agent reference:dmc-cartpole-swingup --factor color --intensity 1 --episodes 2 --workers 1 "
    "--out diagnosis"
)
LEVEL = """\
format_version: 1
suite: dmc
name: dusk
extends: medium
light: {gain: [0.2, 0.4]}
texture: {folder: table-hard, scenes: {all: [{floor: '0'}, {floor: '1'}]}}
camera: {position: 0.05}
action_repeat: {cartpole_swingup: 4}
"""


def vigen(command, status=0):
    assert cli.main(shlex.split(command)) == status


def interrupted(owner, name, calls):
    """A context in which Ctrl-C takes the place of a method's call after so many."""
    real, left = getattr(owner, name), iter(range(calls))

    def method(*arguments):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return real(*arguments)

    return mock.patch.object(owner, name, method)


def main():
    Path("level.yaml").write_text(LEVEL)
    vigen(f"train {TRAINING['drqv2']} --out finished-training")
    next(Path("finished-training").rglob("final.pt")).rename("checkpoint.pt")
    shutil.rmtree("finished-training")
    for flags in TRAINING.values():
        with interrupted(DrQV2, "update", 12):
            vigen(f"train {flags} --out unfinished-training", status=1)
    vigen("record --task cartpole-swingup --expert scripted --episodes 1 --action-repeat 100")
    vigen(f"eval {EVALUATION} --out finished-run")
    with interrupted(RunWriter, "append", 2):
        vigen(f"eval {EVALUATION} --out unfinished-run", status=1)
    vigen(f"diagnose {DIAGNOSIS}")
    for test in ("dmc --task cartpole-swingup --level hard", "adroit --task door --level easy"):
        vigen(f"eval --agent random --suite {test} --workers 1 --out floor")
        vigen("submit floor --name Random --leaderboard leaderboard.csv")
        shutil.rmtree("floor")
    for pattern in ("*.lock", "diagnosis/*.pdf", "diagnosis/*.html"):
        for path in Path().rglob(pattern):
            path.unlink()


if __name__ == "__main__":
    main()
