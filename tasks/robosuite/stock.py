"""Build robosuite's own environment for a task, with the paper's settings and scene.

"Stock" means robosuite's own, and "the paper" is RL-ViGen's.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

from vigen.tasks.engine import mujoco
from vigen.tasks.robosuite import scenes
from vigen.tasks.robosuite.catalog import HORIZON, TASKS
from vigen.tasks.robosuite.package import import_robosuite
from vigen.tasks.scene_cache import cached
from vigen.tasks.shifts.surfaces import add_slots

CONTROL_HZ = 20


@contextmanager
def global_seed(seed: int) -> Iterator[None]:
    """Seed NumPy's global generator in this block. robosuite draws from it, and so may agents."""
    state = np.random.get_state()
    np.random.seed(seed)
    try:
        yield
    finally:
        np.random.set_state(state)


def build_stock(task: str, arm: str, slots: tuple[str, ...] = ()) -> Any:
    """Build a robosuite environment that does not render.

    `task` is a key of `catalog.TASKS`. `slots` names the surfaces, such as the table, that get a
    spare texture for a level to fill.
    """
    robosuite = import_robosuite()
    class_name = TASKS[task].class_name
    arm_count = TASKS[task].arms

    def initialize_sim(env: Any, xml_string: None = None) -> None:
        """Compile the model with our edits, in place of robosuite's `_initialize_sim`."""
        xml = env.model.get_xml()
        spec = mujoco.MjSpec.from_string(xml)
        scenes.make_training_scene(spec, task, arm)
        add_slots(spec, scenes.scene_parts(task), slots)
        files = [Path(part.file) for part in (*spec.meshes, *spec.textures) if part.file]
        inputs = repr((xml, task, arm, slots)).encode(), *map(Path.read_bytes, files)
        env.sim = robosuite.utils.binding_utils.MjSim(cached(spec.compile, inputs))
        mujoco.mj_clearCache(mujoco.mj_getCache())  # it would keep a third of a gigabyte
        env.sim.forward()
        env.initialize_time(env.control_freq)

    def middle_size(size: Any, size_max: Any, size_min: Any, *defaults: Any) -> np.ndarray:
        if size is not None:
            return np.array(size)
        # robosuite draws the cube's and the peg's size at each build. Scores need a fixed size.
        return (np.array(size_min) + np.array(size_max)) / 2

    stock_class = robosuite.environments.base.REGISTERED_ENVS[class_name]
    primitives = robosuite.models.objects.primitive
    with (
        global_seed(0),
        mock.patch.object(stock_class, "_initialize_sim", initialize_sim),
        mock.patch.object(primitives.box, "get_size", middle_size),
        mock.patch.object(primitives.cylinder, "get_size", middle_size),
    ):
        env = robosuite.make(
            class_name,
            robots=[arm] * arm_count,
            controller_configs=robosuite.load_controller_config(default_controller="OSC_POSE"),
            control_freq=CONTROL_HZ,
            reward_shaping=True,
            horizon=HORIZON,  # Wipe scales its rewards by it
            ignore_done=True,
            has_offscreen_renderer=False,
            use_camera_obs=False,
            hard_reset=False,  # a hard reset is slow and leaks memory
        )
        env.reset()  # hides the marker sites
    return env
