"""The tasks that ship with vigen."""

from collections.abc import Iterator
from typing import Any

from vigen.tasks.robosuite import catalog as robosuite
from vigen.tasks.spec import Option, TaskSpec

# Suite: the version of its tasks, their simulation, and the simulators.
_SUITES = {
    "robosuite": (2, "robosuite.simulation:RobosuiteSimulation", ("mujoco", "robosuite")),
    "dmc": (1, "dmc:DmcSimulation", ("mujoco", "dm-control")),
    "locomotion": (2, "locomotion.simulation:UnitreeSimulation", ("mujoco",)),
    "adroit": (2, "adroit.simulation:AdroitSimulation", ("mujoco", "gymnasium-robotics")),
    "carla": (2, "carla.env:CarlaEnv", ("carla",)),
}
# Domain: actions, then cameras in dm_control's order.
_DMC_DOMAINS = {
    **dict.fromkeys(("walker", "cheetah"), (6, ("side", "back"))),
    **dict.fromkeys(("cup", "finger"), (2, ("cam0", "cam1"))),
    **dict.fromkeys(("acrobot", "pendulum"), (1, ("fixed", "lookat"))),
    "cartpole": (1, ("fixed", "lookatcart")),
    "reacher": (2, ("fixed", "hand")),
    "hopper": (4, ("cam0", "back")),
    "quadruped": (12, ("global", "x", "y", "egocentric")),
    "humanoid": (21, ("back", "side", "egocentric")),
}
_DMC_STANDARD = "walker-walk walker-stand cartpole-swingup cup-catch finger-spin cheetah-run"
_DMC_OTHERS = """walker-run cartpole-balance reacher-easy hopper-stand quadruped-walk
    acrobot-swingup pendulum-swingup cartpole-balance-sparse cartpole-swingup-sparse
    finger-turn-easy finger-turn-hard hopper-hop reacher-hard quadruped-run
    humanoid-stand humanoid-walk humanoid-run"""
_UNITREE_OPTIONS = Option("camera", ("trunk", "side")), Option("actions", ("scaled", "radians"))
# Name: actions, control steps, camera.
_ADROIT = {"door": (28, 200, "top"), "hammer": (26, 200, "top"), "pen": (24, 100, "vil_camera")}


def shipped_tasks() -> Iterator[TaskSpec]:
    for name, task in robosuite.TASKS.items():
        yield _task(
            "robosuite",
            name,
            task.arms * task.actions_per_arm,
            task.camera,
            action_repeat=1,
            horizon=robosuite.HORIZON,
            in_default_set=task.is_in_paper,
            is_guessed=task.is_in_paper,
        )
    for name in f"{_DMC_STANDARD} {_DMC_OTHERS}".split():
        actions, cameras = _DMC_DOMAINS[name.partition("-")[0]]
        own: dict[str, Any] = {
            "in_default_set": name in _DMC_STANDARD.split(),
            "options": (Option("camera", cameras),),
            "aliases": ("ball-in-cup-catch",) if name == "cup-catch" else (),
        }
        yield _task("dmc", name, actions, cameras[0], **own)
    for name in ("unitree-walk", "unitree-stand"):
        yield _task("locomotion", name, 12, "trunk", options=_UNITREE_OPTIONS)
    for name, (actions, horizon, camera) in _ADROIT.items():
        own = {"joint_size": 24, "metric": "success_percent", "aliases": (f"{name}-v0",)}
        yield _task("adroit", name, actions, camera, horizon=horizon, **own)
    driving = {"episodes": 50, "needs_server": True, "measures": ("distance", "collisions")}
    yield _task("carla", "highway", 2, "front", aliases=("carla",), **driving)  # RL-ViGen's name


def _task(suite: str, name: str, action_size: int, camera: str, **own: Any) -> TaskSpec:
    version, simulation, simulators = _SUITES[suite]
    usual: dict[str, Any] = {"action_repeat": 2, "horizon": 1000, "episodes": 100, "scene": name}
    usual |= {"version": version, "simulators": simulators}
    usual |= {"simulation": f"vigen.tasks.{simulation}"}
    return TaskSpec(suite, name, action_size=action_size, camera=camera, **usual | own)
