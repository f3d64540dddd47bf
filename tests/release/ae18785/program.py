"""A user's program, written against what the manual of release ae18785 added.

It must never need an edit. Run it in an empty folder, with its own folder on the path.
`commands.txt` has the flags that the release added.
"""

import json
import sys
from contextlib import redirect_stdout
from importlib import metadata
from io import StringIO
from pathlib import Path

import numpy as np

import vigen

TASK = "dmc/cartpole-swingup"
FACTORY = """
import numpy as np

class Agent:
    vigen_options = {"name": "Mine", "image_size": 16, "frame_stack": 1}

    def __init__(self, observation_space, action_space, weights, task, train_seed, device):
        self.push = np.load(weights)

    def reset(self):
        pass

    def act(self, observation):
        return [self.push * observation.mean() / 255]

    def close(self):
        pass
"""


class Fog(vigen.Shift):
    name = "fog"

    class Settings(vigen.Shift.Settings):
        density: float = 0.5

    def start(self, episode, random):
        self.grey = random.uniform(120, 220)

    def paint(self, frame):
        share = min(self.settings.density * self.intensity, 1)
        return ((1 - share) * frame + share * self.grey).astype(np.uint8)


def command(line):
    """Run a console script, and return what it printed."""
    sys.argv = line.split()
    with redirect_stdout(StringIO()) as printed:
        assert not metadata.entry_points(group="console_scripts")[sys.argv[0]].load()(), line
    return printed.getvalue()


def use_environments():
    seen = {"modalities": ["rgb", "depth", "proprio"], "frame_stack": 1, "image_size": 16}
    with vigen.make(TASK, level="randomized", training=True, **seen) as env:
        assert env.reset(seed=1)[0]["pixels"].shape == (3, 16, 16)

    envs = vigen.make_vec(TASK, 2, level="randomized", image_size=16)
    envs.reset(seed=1)
    assert envs.step(np.zeros((2, 1)))[0].shape == (2, 9, 16, 16)
    envs.close()

    env = vigen.make_dm_env("cartpole_swingup", frame_stack=3, action_repeat=2, seed=2)
    assert env.reset().observation.shape == (9, 84, 84)
    time_step = env.step(np.ones(1, np.float32))
    assert time_step.action.tolist() == [1] and time_step.reward >= 0 and not time_step.last()


def use_a_shift():
    vigen.register_shift(Fog)
    Path("foggy.yaml").write_text("shifts: {fog: {density: 1}}")
    with vigen.make(TASK, level="foggy.yaml", image_size=16) as env:
        assert np.ptp(env.reset(seed=0, options={"episode": 0})[0]) == 0


def score():
    Path("mine.py").write_text(FACTORY)
    for seed in (1, 2):
        np.save(f"cartpole-swingup-seed{seed}.npy", seed / 4)
    options = {"episodes": 1, "action_repeat": 100, "workers": 1, "out": "run", "progress": False}
    episodes = vigen.evaluate("mine.py:Agent", "dmc", "train", weights="*.npy", **options)
    assert episodes[["agent", "train_seed"]].values.tolist() == [["Mine", 1], ["Mine", 2]]
    assert "Mine" in command("vigen table run --format markdown")
    verified = json.loads(command("vigen verify run --agent mine.py:Agent --weights *.npy --json"))
    assert verified["passed"] and {check["verdict"] for check in verified["checks"]} == {"exact"}


def main():
    use_environments()
    use_a_shift()
    score()
