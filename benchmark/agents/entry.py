"""Define the entry, which every later stage of an evaluation works with."""

from dataclasses import dataclass, field

from vigen.baselines.agents import Agent, AgentSpec
from vigen.difficulty_presets.schema import Level
from vigen.tasks.sensors import Sensors
from vigen.tasks.spec import TaskSpec


@dataclass(frozen=True, eq=False)
class Entry:
    """An entry is one agent on one task, with everything that decides how it is played."""

    name: str  # the method's, shared by its training seeds
    train_seed: int | None
    agent: AgentSpec
    task: TaskSpec
    task_guessed: bool  # from the agent's shapes, since nothing stated it
    action_repeat: int
    image_size: int
    value: str = ""  # the value of --agent that led to it
    live: Agent | None = None  # an object of the caller's, which cannot go to a worker
    repeat_stated: bool = True  # or else it is the protocol's, which a level may set
    named_by_path: bool = False  # neither its file nor the user gave it a name
    sensors: Sensors = field(default_factory=Sensors)
    adapts: bool = False  # one instance plays the episodes in order, and may learn from them
    options: dict[str, str] = field(default_factory=dict)  # the task's, where not the protocol's
    settings: dict[str, str] = field(default_factory=dict)  # of its training, as far as known

    @property
    def view(self) -> tuple[object, ...]:
        """The parts of the entry that enter its protocol, other than task and action repeat."""
        options = tuple(self.options.items())
        return self.image_size, self.sensors, self.adapts, options, self.agent.failed_checks

    def action_repeat_at(self, level: Level) -> int:
        return self.action_repeat if self.repeat_stated else self.task.action_repeat_at(level)

    @property
    def checkpoint(self) -> str:
        """The short hash that identifies the agent in records and messages."""
        return self.agent.sha256[:12]
