"""The tasks that ship with vigen: one line for each, then what the tasks of a suite share.

Robosuite's tasks also name parts of their models, so they are listed in `robosuite/catalog.py`.
The suites gym and metaworld list theirs in `wrapped/`.

`TaskSpec` explains the fields. Here `actions` is the length of an action, `in_score` says whether a
task counts in its suite's score, and "the paper" is RL-ViGen.
"""

from collections.abc import Iterator

from vigen.tasks.robosuite import catalog as robosuite
from vigen.tasks.spec import Option, TaskSpec


def shipped_tasks() -> Iterator[TaskSpec]:
    """Yield the tasks. A short name such as `door` means the first one that has it."""
    for name, task in robosuite.TASKS.items():
        yield _robosuite(name, task)

    # The cameras are in dm_control's order, and the agent sees through the first.
    yield _dmc("walker-walk", actions=6, cameras=("side", "back"), in_score=True)
    yield _dmc("walker-stand", actions=6, cameras=("side", "back"), in_score=True)
    yield _dmc("cartpole-swingup", actions=1, cameras=("fixed", "lookatcart"), in_score=True)
    yield _dmc("cup-catch", actions=2, cameras=("cam0", "cam1"), in_score=True)
    yield _dmc("finger-spin", actions=2, cameras=("cam0", "cam1"), in_score=True)
    yield _dmc("cheetah-run", actions=6, cameras=("side", "back"), in_score=True)
    yield _dmc("walker-run", actions=6, cameras=("side", "back"))
    yield _dmc("cartpole-balance", actions=1, cameras=("fixed", "lookatcart"))
    yield _dmc("reacher-easy", actions=2, cameras=("fixed", "hand"))
    yield _dmc("hopper-stand", actions=4, cameras=("cam0", "back"))
    yield _dmc("quadruped-walk", actions=12, cameras=("global", "x", "y", "egocentric"))
    yield _dmc("acrobot-swingup", actions=1, cameras=("fixed", "lookat"))
    yield _dmc("pendulum-swingup", actions=1, cameras=("fixed", "lookat"))
    yield _dmc("cartpole-balance-sparse", actions=1, cameras=("fixed", "lookatcart"))
    yield _dmc("cartpole-swingup-sparse", actions=1, cameras=("fixed", "lookatcart"))
    yield _dmc("finger-turn-easy", actions=2, cameras=("cam0", "cam1"))
    yield _dmc("finger-turn-hard", actions=2, cameras=("cam0", "cam1"))
    yield _dmc("hopper-hop", actions=4, cameras=("cam0", "back"))
    yield _dmc("reacher-hard", actions=2, cameras=("fixed", "hand"))
    yield _dmc("quadruped-run", actions=12, cameras=("global", "x", "y", "egocentric"))
    yield _dmc("humanoid-stand", actions=21, cameras=("back", "side", "egocentric"))
    yield _dmc("humanoid-walk", actions=21, cameras=("back", "side", "egocentric"))
    yield _dmc("humanoid-run", actions=21, cameras=("back", "side", "egocentric"))

    yield _locomotion("unitree-walk")
    yield _locomotion("unitree-stand")

    yield _adroit("door", actions=28, horizon=200, camera="top")
    yield _adroit("hammer", actions=26, horizon=200, camera="top")
    yield _adroit("pen", actions=24, horizon=100, camera="vil_camera")

    yield _carla("highway", alias="carla")  # RL-ViGen's name


def _robosuite(name: str, task: robosuite.RobosuiteTask) -> TaskSpec:
    return TaskSpec(
        suite="robosuite",
        name=name,
        version=2,
        simulation="vigen.tasks.robosuite.simulation:RobosuiteSimulation",
        scene=name,
        simulators=("mujoco", "robosuite"),
        action_size=task.arms * task.actions_per_arm,
        action_repeat=1,
        horizon=robosuite.HORIZON,
        episodes=100,
        camera=task.camera,
        in_default_set=task.is_in_paper,
        is_guessed=task.is_in_paper,
    )


def _dmc(name: str, *, actions: int, cameras: tuple[str, ...], in_score: bool = False) -> TaskSpec:
    return TaskSpec(
        suite="dmc",
        name=name,
        version=1,
        simulation="vigen.tasks.dmc:DmcSimulation",
        scene=name,
        simulators=("mujoco", "dm-control"),
        action_size=actions,
        action_repeat=2,
        horizon=1000,
        episodes=100,
        camera=cameras[0],
        in_default_set=in_score,
        options=(Option("camera", cameras),),
        aliases=("ball-in-cup-catch",) if name == "cup-catch" else (),  # dm_control's name
    )


def _locomotion(name: str) -> TaskSpec:
    return TaskSpec(
        suite="locomotion",
        name=name,
        version=2,
        simulation="vigen.tasks.locomotion.simulation:UnitreeSimulation",
        scene=name,
        simulators=("mujoco",),
        action_size=12,
        action_repeat=2,
        horizon=1000,
        episodes=100,
        camera="trunk",
        options=(Option("camera", ("trunk", "side")), Option("actions", ("scaled", "radians"))),
    )


def _adroit(name: str, *, actions: int, horizon: int, camera: str) -> TaskSpec:
    return TaskSpec(
        suite="adroit",
        name=name,
        version=2,
        simulation="vigen.tasks.adroit.simulation:AdroitSimulation",
        scene=name,
        simulators=("mujoco", "gymnasium-robotics"),
        action_size=actions,
        action_repeat=2,
        horizon=horizon,
        episodes=100,
        camera=camera,
        joint_size=24,
        aliases=(f"{name}-v0",),
        metric="success_percent",
    )


def _carla(name: str, *, alias: str) -> TaskSpec:
    return TaskSpec(
        suite="carla",
        name=name,
        version=2,
        simulation="vigen.tasks.carla.env:CarlaEnv",
        scene=name,
        simulators=("carla",),
        action_size=2,
        action_repeat=2,
        horizon=1000,
        episodes=50,
        camera="front",
        aliases=(alias,),
        needs_server=True,
        measures=("distance", "collisions"),
    )
