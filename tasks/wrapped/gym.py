"""The suite `gym`: any id that Gymnasium knows. Its own MuJoCo tasks are listed here."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from vigen import names
from vigen.errors import InputError
from vigen.tasks.spec import TaskSpec
from vigen.tasks.wrapped.description import DEFAULT_CAMERA
from vigen.tasks.wrapped.specs import describe_env, gymnasium_ids, surveyed_task, wrapped_task

SUITE = "gym"


@dataclass(frozen=True)
class _Listed:
    """Facts about a task, stated here so that listing the tasks need not load their models."""

    actions: int  # the length of an action
    camera: str = DEFAULT_CAMERA
    horizon: int = 1000
    is_in_score: bool = False  # whether it counts in the suite's score


_LISTED = {
    "HalfCheetah-v5": _Listed(actions=6, camera="track", is_in_score=True),
    "Hopper-v5": _Listed(actions=3, camera="track", is_in_score=True),
    "Walker2d-v5": _Listed(actions=6, camera="track", is_in_score=True),
    "Ant-v5": _Listed(actions=8, camera="track", is_in_score=True),
    "Humanoid-v5": _Listed(actions=17, camera="track", is_in_score=True),
    "HumanoidStandup-v5": _Listed(actions=17, camera="track"),
    "Swimmer-v5": _Listed(actions=2, camera="track"),
    "InvertedPendulum-v5": _Listed(actions=1),
    "InvertedDoublePendulum-v5": _Listed(actions=1),
    "Reacher-v5": _Listed(actions=2, horizon=50),
    "Pusher-v5": _Listed(actions=7, horizon=100),
}


def listed_tasks() -> Iterator[TaskSpec]:
    for gymnasium_id, listed in _LISTED.items():
        name = _task_name(gymnasium_id)
        task = wrapped_task(
            SUITE,
            name,
            describe_env(f"{SUITE}/{name}", gymnasium_id),
            action_size=listed.actions,
            horizon=listed.horizon,
            camera=listed.camera,
            package="gymnasium",
        )
        yield replace(task, in_default_set=listed.is_in_score)


def unlisted_task(asked: str) -> TaskSpec | None:
    """Return the task of any other registered id, or None if there is no such id."""
    by_task_name = {_task_name(known): known for known in gymnasium_ids(asked)}
    try:
        name = names.resolve(asked, by_task_name, "task")
    except InputError:
        return None
    wrapped = describe_env(f"{SUITE}/{name}", by_task_name[name])
    return replace(surveyed_task(SUITE, name, wrapped), in_default_set=False)


def _task_name(gymnasium_id: str) -> str:
    return gymnasium_id.lower().replace("_", "-").replace("/", "-")
