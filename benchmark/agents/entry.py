"""Define the entry, which every later stage of an evaluation works with.

The protocol is the benchmark's fixed way to score a task. An entry's fields record where its agent
departs from that, such as in action repeat or image size.
"""

from dataclasses import dataclass, field

from vigen.baselines.agents import Agent, AgentSpec
from vigen.difficulty_presets.schema import Level
from vigen.tasks.sensors import Sensors
from vigen.tasks.spec import TaskSpec


@dataclass(frozen=True, eq=False)
class Entry:
    """An entry is one agent on one task, with everything that decides how it is played."""

    name: str  # the method's name, shared by its training seeds
    train_seed: int | None
    agent: AgentSpec  # a description, from which a worker builds the agent
    task: TaskSpec
    task_guessed: bool  # nothing stated the task, so it was guessed from the agent's shapes
    action_repeat: int  # use `action_repeat_at`, since a level may change one that is not stated
    image_size: int
    value: str = ""  # the value of --agent that led to it
    live: Agent | None = None  # an object given to `vigen.evaluate`; it plays in this process
    repeat_stated: bool = True  # False if `action_repeat` is only the task's default
    named_by_path: bool = False  # neither its file nor the user gave it a name
    sensors: Sensors = field(default_factory=Sensors)  # its frame stack, modalities and cameras
    adapts: bool = False  # one instance plays the episodes in order, and may learn from them
    # The task's options, such as its camera, that differ from the protocol's.
    options: dict[str, str] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)  # its known training settings

    @property
    def view(self) -> tuple[object, ...]:
        """The entry's own test conditions, other than task and action repeat, as a key.

        Entries with different views have different protocols.
        """
        options = tuple(self.options.items())
        return self.image_size, self.sensors, self.adapts, options, self.agent.failed_checks

    def action_repeat_at(self, level: Level) -> int:
        return self.action_repeat if self.repeat_stated else self.task.action_repeat_at(level)

    @property
    def checkpoint(self) -> str:
        """The short hash that identifies the agent in records and messages."""
        return self.agent.sha256[:12]
