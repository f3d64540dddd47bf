"""The suite `metaworld`: Meta-World's 50 tasks (Yu et al., 2019), on DrM's protocol.

DrM (Xu et al., 2024) is a visual RL method. docs/metaworld.md compares its settings with ours.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from importlib import import_module, util
from typing import Any

import gymnasium
import numpy as np

from vigen.errors import InputError
from vigen.tasks.spec import TaskSpec
from vigen.tasks.wrapped.specs import describe_env, wrapped_task

SUITE = "metaworld"
PACKAGE_VERSION = "3.1.2"
_CAMERA = "corner2"
_CAMERA_POSITION = (0.75, 0.075, 0.7)  # m; nearer than Meta-World's own, as in DrM and TD-MPC2

# The tasks that count in the suite's score: Meta-World's own set MT10.
_IN_SCORE = """
    reach push pick-place door-open drawer-open drawer-close button-press-topdown
    peg-insert-side window-open window-close
""".split()  # noqa: SIM905
_OTHERS = """
    assembly basketball bin-picking box-close button-press button-press-topdown-wall
    button-press-wall coffee-button coffee-pull coffee-push dial-turn disassemble door-close
    door-lock door-unlock faucet-close faucet-open hammer hand-insert handle-press
    handle-press-side handle-pull handle-pull-side lever-pull peg-unplug-side pick-out-of-hole
    pick-place-wall plate-slide plate-slide-back plate-slide-back-side plate-slide-side
    push-back push-wall reach-wall shelf-place soccer stick-pull stick-push sweep sweep-into
""".split()  # noqa: SIM905


def listed_tasks() -> Iterator[TaskSpec]:
    for short in (*_IN_SCORE, *_OTHERS):
        name = f"{short}-v3"
        task = wrapped_task(
            SUITE,
            name,
            describe_env(f"{SUITE}/{name}", partial(make_env, name)),
            action_size=4,
            horizon=500,
            camera=_CAMERA,
            package="metaworld",
            metric="success_percent",
        )
        yield replace(task, action_repeat=2, in_default_set=short in _IN_SCORE, aliases=(short,))


def make_env(name: str) -> gymnasium.Env:
    """Make Meta-World's environment, with a new goal in each episode."""
    if not util.find_spec("metaworld"):
        raise InputError(
            "Meta-World is not installed. Run `make metaworld`, or: "
            f"pip install --no-deps metaworld=={PACKAGE_VERSION}"
        )
    env = import_module("metaworld.env_dict").ALL_V3_ENVIRONMENTS[name]()
    env._set_task_called = True  # otherwise it refuses to step until `set_task` is called
    env._partially_observable = False  # True would hide the goal in the state, not in the pixels
    del env.sawyer_observation_space  # it was worked out with the goal hidden
    # Draw new places for the objects and the goal at each reset, from the seeded generator.
    env._freeze_rand_vec = False
    env.seeded_rand_vec = True
    camera = env.model.camera(_CAMERA)
    camera.pos = _CAMERA_POSITION
    # The camera hangs upside down. This is half a turn about its line of sight.
    w, x, y, z = camera.quat
    camera.quat = np.array([-z, y, -x, w])
    # In pick-out-of-hole, Meta-World draws the goal in the right place but lists the object's start
    # as the marker's place. Moving the marker there would hide it inside the object.
    if name != "pick-out-of-hole-v3":
        env._render_callback = partial(_place_goal_markers, env)  # called before each frame
    return _SeededAtReset(env)


def _place_goal_markers(env: Any) -> None:
    """Put the sites that mark the goal in their places, before a frame is drawn.

    Meta-World places them in each step, but in eight tasks its next `mj_forward` undoes that.
    """
    for site, position in env._target_site_config:
        env.data.site(site).xpos = position[:3]


class _SeededAtReset(gymnasium.Wrapper):
    """Makes `reset` use its seed, which Meta-World's own `reset` ignores."""

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        env: Any = self.env
        if seed is not None:
            env.seed(seed)
        return env.reset(options=options)
