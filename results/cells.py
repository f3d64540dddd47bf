"""What every table and figure is built from: one trained agent's result on one variant."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

# Who vouches for a number: the paper's authors, this harness, or the user whose table it is.
Source = Literal["published", "measured", "supplied"]
Metric = Literal["return", "success_percent"]

UNSTATED_PROTOCOL = "unstated"
METRIC_LABELS = {"return": "return", "success_percent": "success (%)"}

PARTIAL = "partial"
OFF_PROTOCOL = "off-protocol"
INCOMPLETE = "incomplete"
GUESSED_TASK = "guessed task"
ALTERED = "altered"


@dataclass(frozen=True, order=True)
class Setup:
    """What the tasks of one aggregate must share."""

    source: Source
    description: str = ""  # renderer, simulator versions, episodes and evaluation seed
    assets: str = ""  # the pack's name; empty where the level draws on none


@dataclass(frozen=True, eq=False)
class Episodes:
    indices: np.ndarray  # ascending
    scores: np.ndarray
    successes: np.ndarray
    clipped: np.ndarray


@dataclass(frozen=True, eq=False)
class Cell:
    method: str
    seed: str  # of training; empty when unknown
    suite: str
    task: str
    level: str
    variant: str
    metric: Metric
    score: float
    setup: Setup
    protocol_id: str
    suite_tasks: tuple[str, ...]
    kind: str = ""
    checkpoint: str = ""
    episodes: Episodes | None = None  # a table of scores has none
    marks: frozenset[str] = frozenset()


@dataclass
class Evidence:
    """Cells, and what a reader should know about where they came from."""

    cells: list[Cell] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __add__(self, other: "Evidence") -> "Evidence":
        return Evidence(self.cells + other.cells, self.notes + other.notes)
