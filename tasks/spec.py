"""Describe a task without loading its simulator.

Here "the protocol" means the benchmark's standard settings for scoring the task.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from gymnasium import spaces

from vigen import limits, names
from vigen.errors import InputError
from vigen.tasks.wrapped.description import WrappedEnv

if TYPE_CHECKING:
    from vigen.difficulty_presets.schema import Level
    from vigen.tasks.simulation import Simulation

FRAME_STACK = 3


class Option(NamedTuple):
    """An option is a part of a task's set-up that the user may change, such as its camera."""

    name: str
    choices: tuple[str, ...]  # the first is the protocol's


@dataclass(frozen=True)
class TaskSpec:
    """A task as plain data: its name, its shapes, its protocol and where its simulation is."""

    suite: str
    name: str
    version: int  # raised by any change to pixels, physics or seeds
    simulation: str  # "module:class" of its Simulation
    scene: str  # the simulator's name for the task
    simulators: tuple[str, ...]  # Python packages whose versions enter the protocol id
    action_size: int
    action_repeat: int
    horizon: int  # control steps in an episode
    episodes: int  # for each level and variant
    camera: str
    image_size: int = 84
    joint_size: int = 0  # length of the proprioceptive vector beside the pixels; 0 for none
    in_default_set: bool = True  # whether it counts in the suite's score
    options: tuple[Option, ...] = ()
    aliases: tuple[str, ...] = ()
    needs_server: bool = False  # as CARLA does; then `simulation` names the whole environment
    measures: tuple[str, ...] = ()  # keys of `info`, recorded beside an episode's return
    metric: Literal["return", "success_percent"] = "return"  # what its suite is scored by
    # If an agent names no task and its shapes fit several, those with `is_guessed` are preferred.
    is_guessed: bool = True
    wrapped: WrappedEnv | None = None  # the Gymnasium environment behind `vigen.register_env`

    @property
    def id(self) -> str:
        return f"{self.suite}/{self.name}"

    def action_repeat_at(self, level: "Level") -> int:
        """Return the protocol's action repeat: the level's if it sets one, or else the task's."""
        return level.action_repeat_for(self.scene, self.action_repeat)

    def simulation_class(self) -> "type[Simulation]":
        """Import and return the class that runs the task's physics."""
        try:
            found = resolve_name(self.simulation)
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(
                f"{self.id} cannot load '{self.simulation}': {error}. Install its package."
            ) from None
        # Registered Gymnasium environments share one class, which `of` binds to this one.
        return found.of(self.wrapped) if self.wrapped else found

    def checked_image_size(self, asked: int | None) -> int:
        """Return the asked size, or else the task's. Refuse one that is over the limit."""
        size = asked or self.image_size
        if size > limits.IMAGE_SIZE:
            raise InputError(
                f"An image_size of {size:,} is over the limit of {limits.IMAGE_SIZE:,} pixels a "
                "side. Give the size that the agent was trained on."
            )
        return size

    def observation_space(self, image_size: int | None = None) -> spaces.Space:
        size = self.checked_image_size(image_size)
        pixels = spaces.Box(0, 255, (3 * FRAME_STACK, size, size), np.uint8)
        if not self.joint_size:
            return pixels
        joints = spaces.Box(-np.inf, np.inf, (self.joint_size,), np.float32)
        return spaces.Dict({"pixels": pixels, "joints": joints})

    def action_space(self) -> spaces.Box:
        return spaces.Box(-1.0, 1.0, (self.action_size,), np.float32)

    def changed_options(self, given: Mapping[str, object]) -> dict[str, str]:
        """Return the given options that differ from the protocol's, under their canonical names."""
        choices_of = dict(self.options)
        if given and not choices_of:
            raise InputError(f"{self.id} has no option '{next(iter(given))}'. Leave it out.")
        changed = {}
        for written, value in given.items():
            name = names.resolve(written, choices_of, f"option of {self.id}:")
            choice = names.resolve(str(value), choices_of[name], f"{name} for {self.id}:")
            if choice != choices_of[name][0]:
                changed[name] = choice
        return dict(sorted(changed.items()))
