"""A user's program, written against the manual of release 8cb4d2a. It must never need an edit.

Run it in an empty folder, with its own folder on the path. `commands.txt` has every flag.
"""

import json
import sys
from contextlib import redirect_stdout
from importlib import metadata
from io import StringIO
from pathlib import Path

import gymnasium
import mujoco
import numpy as np
import pandas as pd
import torch

import vigen
from vigen.baselines.algorithms.curl import Curl
from vigen.baselines.algorithms.drq import DrQ
from vigen.baselines.algorithms.drqv2 import DrQV2
from vigen.baselines.algorithms.pieg import Pieg
from vigen.baselines.algorithms.sgqn import Sgqn
from vigen.baselines.algorithms.srm import Srm
from vigen.baselines.algorithms.svea import Svea
from vigen.baselines.algorithms.vrl3 import Vrl3
from vigen.baselines.augmentations import (
    Patterns,
    random_colours,
    random_convolution,
    random_keying,
    random_overlay,
    strong_augmentation,
)
from vigen.baselines.encoders import Encoder

XML = """<mujoco><asset>
  <texture name="tiles" type="2d" builtin="checker" width="64" height="64"/>
  <material name="tiles" texture="tiles"/>
</asset><worldbody>
  <light pos="0 0 2"/> <camera name="top" pos="0 0 3"/>
  <geom type="plane" size="2 2 1" pos="0 0 -1" material="tiles"/>
  <body><joint type="slide" axis="1 0 0" damping="20" name="slide"/><geom size="0.2"/></body>
</worldbody><actuator><motor joint="slide" gear="50"/></actuator></mujoco>"""
LEVELS = """
suite: toys
levels:
  hard:
    color: {robot: true}
    light: {diffuse: 0.5}
    texture: {folder: table-hard, scenes: {all: [{floor: '0'}]}}
"""
ENTRY_POINTS = """
[vigen.plugins]
toys = program:register
[vigen.algorithms]
hooked = program:Hooked
[vigen.encoders]
mean = program:MeanEncoder
"""
CALLED = set()


class Slider:
    def __init__(self, scene, arm, slots):
        self.model = mujoco.MjModel.from_xml_string(XML)
        self.data = mujoco.MjData(self.model)

    @staticmethod
    def parts(scene):
        return vigen.SceneParts({"floor": vigen.Surface("tiles", "2d", "tiles")})

    def reset(self, seed):
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[0] = np.random.default_rng(seed).uniform(-1, 1)
        mujoco.mj_forward(self.model, self.data)

    def step(self, action):
        self.data.ctrl[:] = action
        mujoco.mj_step(self.model, self.data, 10)
        return vigen.Outcome(-abs(self.data.qpos[0]), success=True, terminated=False)

    def joints(self):
        return self.data.qpos


def register():
    vigen.register_task(
        vigen.TaskSpec(
            suite="toys",
            name="slider",
            version=1,
            simulation="program:Slider",
            scene="slider",
            simulators=("mujoco",),
            action_size=1,
            action_repeat=1,
            horizon=6,
            episodes=2,
            camera="top",
            image_size=24,
            joint_size=1,
        )
    )
    vigen.register_levels(Path("levels.yaml"))


class Factory:
    def __init__(self, observation_space, action_space):
        self.shape = action_space.shape

    def reset(self):
        CALLED.add("reset")

    def act(self, observation):
        return -observation["joints"]

    def act_batch(self, observations):
        return -observations["joints"]


def expert(model, data):
    return -data.qpos.clip(-1, 1)


class MeanEncoder(Encoder):
    def __init__(self, image_size, small):
        super().__init__()
        self.output_size = 4
        self.linear = torch.nn.Linear(9, 4)

    def forward(self, pixels):
        return self.linear(pixels.mean(dim=(2, 3)) / 255)


class Hooked(vigen.DrQV2):
    name = "Hooked"

    class Settings(vigen.DrQV2.Settings):
        weight: float = 0.5

    def build_extras(self):
        self.head = torch.nn.Linear(1, 1)

    def start(self, device):
        super().start(device)
        self.add_optimiser("head", self.head.parameters())

    def shift(self, pixels):
        CALLED.add("shift")
        return super().shift(pixels)

    def explore(self, features):
        CALLED.add("explore")
        return super().explore(features)

    def target(self, batch):
        CALLED.add("target")
        features = self.encode(batch.next_pixels, batch.next_joints)
        assert self.target_critic(features, batch.action).shape == (2, len(batch.discount))
        return super().target(batch)

    def critic_loss(self, batch, pixels, features, target):
        CALLED.add("critic_loss")
        assert pixels.shape == batch.pixels.shape == (4, 9, 24, 24) and pixels.max() > 1
        other = self.encode(random_convolution(pixels, self.random), batch.joints)
        extra = self.value_error(other, batch.action, target)
        return super().critic_loss(batch, pixels, features, target) + self.settings.weight * extra

    def actor_loss(self, features):
        CALLED.add("actor_loss")
        assert self.critic(features, self.policy.actor(features)).shape == (2, 4)
        return super().actor_loss(features)

    def auxiliary(self, batch, pixels):
        loss = (self.head(batch.action)[:, 0] - batch.reward).square().mean()
        self.descend(loss, "head")
        return {"head_loss": loss}


def command(line):
    """Run a console script, and return what it printed."""
    sys.argv = line.split()
    with redirect_stdout(StringIO()) as printed:
        assert not metadata.entry_points(group="console_scripts")[sys.argv[0]].load()(), line
    return printed.getvalue()


def use_environments():
    with vigen.make(
        "dmc/cartpole-swingup",
        level="hard",
        factor="light",
        intensity=0.5,
        variant=None,
        renderer="portable",
        assets="builtin",
        image_size=84,
        action_repeat=4,
        pixels=True,
        render_mode="rgb_array",
        camera="lookatcart",
    ) as env:
        observation, info = env.reset(seed=0, options={"episode": 3})
        assert observation.shape == (9, 84, 84) and info["scene"] == 0
        agent = vigen.load_agent("reference:dmc-cartpole-swingup", device="cpu")
        agent.reset()
        assert env.step(agent.act(observation))[2:4] == (False, False)
        assert env.render().shape == (84, 84, 3) and env.unwrapped.model.nq == 2
        assert np.isclose(env.unwrapped.data.time, 0.04)
        floor = vigen.load_agent("zero", env.observation_space, env.action_space)
        assert floor.act(observation).tolist() == [0]
    with gymnasium.make("vigen/locomotion-unitree-walk-v0", pixels=False, actions="radians") as env:
        assert not env.reset(seed=1)[0].any()
    try:
        vigen.make("dmc/nothing")
    except vigen.InputError as error:
        assert isinstance(error, vigen.VigenError) and not isinstance(error, vigen.RunError)
    else:
        raise AssertionError("an unknown task was made")


def use_augmentations():
    random, stacks = np.random.default_rng(0), torch.full((2, 9, 16, 16), 99, dtype=torch.uint8)
    for changed in (
        strong_augmentation(stacks, Patterns(16, random, 2), random),
        random_colours(stacks, random),
        random_keying(stacks, stacks, random),
        random_overlay(stacks, stacks, random),
    ):
        assert changed.shape == stacks.shape
    assert all(issubclass(kind, DrQV2) for kind in (Curl, DrQ, Pieg, Sgqn, Srm, Svea, Vrl3))


def train():
    command("vigen record --task toys/slider --expert program:expert --episodes 2")
    command(
        "vigen-train --algo hooked --task toys/slider --seed 1 2 --frames 12 --workers 1 --demos "
        "demonstrations --set encoder=mean weight=1 batch_size=4 hidden_size=8 first_update=0 "
        "random_steps=2 eval_episodes=1"
    )
    folder = Path("runs/train/hooked/toys-slider/seed-1")
    assert {"frame", "return", "updates", "head_loss"} <= set(pd.read_csv(folder / "train.csv"))
    assert {"frame", "return", "success"} <= set(pd.read_csv(folder / "curve.csv"))
    saved = torch.load(folder / "final.pt", weights_only=True)
    assert (saved["format"], saved["algorithm"]) == ("vigen-checkpoint", "Hooked")


def score():
    episodes = vigen.evaluate(
        ["runs/train", "program:Factory", Factory(None, gymnasium.spaces.Box(-1, 1))],
        "toys",
        ["train", "hard"],
        factor=(),
        intensity=(),
        options={},
        task="slider",
        episodes=2,
        seed=0,
        workers=1,
        device="cpu",
        out="runs/scored",
        video=False,
        renderer="portable",
        assets="builtin",
        action_repeat=1,
        carla=(),
        carla_root=None,
        shard=None,
        scheduler=None,
        progress=False,
    )
    assert len(episodes) == 16
    means = episodes.groupby("agent")["return"].mean()
    assert means["Factory"] == means["program:Factory"]
    rows = json.loads(command("vigen report runs/scored --json"))["rows"]
    assert {(row["agent"], row["seeds"]) for row in rows} >= {("Hooked", 2), ("Factory", 1)}
    compared = json.loads(command("vigen compare Hooked Factory --runs runs/scored --json"))
    assert np.isclose(compared["rows"][0]["b"], means["Factory"])


def main():
    Path("levels.yaml").write_text(LEVELS)
    installed = Path("site/toys-1.0.dist-info")
    installed.mkdir(parents=True)
    (installed / "METADATA").write_text("Name: toys\nVersion: 1.0\n")
    (installed / "entry_points.txt").write_text(ENTRY_POINTS)
    sys.path.append(str(installed.parent.absolute()))
    use_environments()
    use_augmentations()
    train()
    score()
    assert {"shift", "explore", "target", "critic_loss", "actor_loss", "reset"} == CALLED
