"""The tasks that ship with vigen."""

from collections.abc import Iterator

from vigen.tasks.spec import Option, TaskSpec

_ROBOSUITE_ACTIONS = {"door": 7, "lift": 7, "two-arm-peg-in-hole": 12}

# Name: actions, then cameras in dm_control's order.
_DMC_STANDARD = {
    "walker-walk": (6, ("side", "back")),
    "walker-stand": (6, ("side", "back")),
    "cartpole-swingup": (1, ("fixed", "lookatcart")),
    "cup-catch": (2, ("cam0", "cam1")),
    "finger-spin": (2, ("cam0", "cam1")),
    "cheetah-run": (6, ("side", "back")),
}
_DMC_OTHERS: dict[str, tuple[int, tuple[str, ...]]] = {
    "walker-run": (6, ("side", "back")),
    "cartpole-balance": (1, ("fixed", "lookatcart")),
    "reacher-easy": (2, ("fixed", "hand")),
    "hopper-stand": (4, ("cam0", "back")),
    "quadruped-walk": (12, ("global", "x", "y", "egocentric")),
    "acrobot-swingup": (1, ("fixed", "lookat")),
    "pendulum-swingup": (1, ("fixed", "lookat")),
    "cartpole-balance-sparse": (1, ("fixed", "lookatcart")),
    "cartpole-swingup-sparse": (1, ("fixed", "lookatcart")),
    "finger-turn-easy": (2, ("cam0", "cam1")),
    "finger-turn-hard": (2, ("cam0", "cam1")),
    "hopper-hop": (4, ("cam0", "back")),
    "reacher-hard": (2, ("fixed", "hand")),
    "quadruped-run": (12, ("global", "x", "y", "egocentric")),
    "humanoid-stand": (21, ("back", "side", "egocentric")),
    "humanoid-walk": (21, ("back", "side", "egocentric")),
    "humanoid-run": (21, ("back", "side", "egocentric")),
}

# Name: actions, control steps, camera.
_ADROIT = {"door": (28, 200, "top"), "hammer": (26, 200, "top"), "pen": (24, 100, "vil_camera")}

_HIGHWAY = TaskSpec(
    suite="carla",
    name="highway",
    version=2,
    simulation="vigen.tasks.carla.env:CarlaEnv",
    scene="highway",
    simulators=("carla",),
    action_size=2,
    action_repeat=2,
    horizon=1000,
    episodes=50,
    camera="front",
    aliases=("carla",),  # RL-ViGen's configs name the task so
    needs_server=True,
    measures=("distance", "collisions"),
)


def shipped_tasks() -> Iterator[TaskSpec]:
    yield from _robosuite()
    yield from _dmc()
    yield from _locomotion()
    yield from _adroit()
    yield _HIGHWAY


def _robosuite() -> Iterator[TaskSpec]:
    for name, action_size in _ROBOSUITE_ACTIONS.items():
        yield TaskSpec(
            suite="robosuite",
            name=name,
            version=1,
            simulation="vigen.tasks.robosuite.simulation:RobosuiteSimulation",
            scene=name,
            simulators=("mujoco", "robosuite"),
            action_size=action_size,
            action_repeat=1,
            horizon=500,
            episodes=100,
            camera="agentview",
        )


def _dmc() -> Iterator[TaskSpec]:
    for name, (action_size, cameras) in (_DMC_STANDARD | _DMC_OTHERS).items():
        yield TaskSpec(
            suite="dmc",
            name=name,
            version=1,
            simulation="vigen.tasks.dmc:DmcSimulation",
            scene=name,
            simulators=("mujoco", "dm-control"),
            action_size=action_size,
            action_repeat=2,
            horizon=1000,
            episodes=100,
            camera=cameras[0],
            in_default_set=name in _DMC_STANDARD,
            options=(Option("camera", cameras),),
            aliases=("ball-in-cup-catch",) if name == "cup-catch" else (),
        )


def _locomotion() -> Iterator[TaskSpec]:
    for name in ("unitree-walk", "unitree-stand"):
        yield TaskSpec(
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


def _adroit() -> Iterator[TaskSpec]:
    for name, (action_size, horizon, camera) in _ADROIT.items():
        yield TaskSpec(
            suite="adroit",
            name=name,
            version=2,
            simulation="vigen.tasks.adroit.simulation:AdroitSimulation",
            scene=name,
            simulators=("mujoco", "gymnasium-robotics"),
            action_size=action_size,
            action_repeat=2,
            horizon=horizon,
            episodes=100,
            camera=camera,
            joint_size=24,
            metric="success_percent",
            aliases=(f"{name}-v0",),
        )
