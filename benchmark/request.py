"""What an evaluation is asked to do.

Each field of `EvaluationRequest` is explained in the docstring of `evaluate`, in
`evaluation/api.py`. "The protocol" means the benchmark's standard settings for scoring a task.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Self

from vigen.baselines.agents import TIMEOUT_SECONDS, Agent, LoadingChoices
from vigen.baselines.loading.load import find_code
from vigen.difficulty_presets.schema import Level
from vigen.errors import InputError
from vigen.names import fold
from vigen.results.records.standards import PROTOCOL_SEED
from vigen.tasks.render import DEFAULT_RENDERER

ALL_SUITES = "all"
API_COMMAND = ("vigen.evaluate",)  # the `command` of a request that was made from Python
_PLURALS = {  # flag -> field, where their names differ
    "agent": "agents",
    "level": "levels",
    "task": "tasks",
    "factor": "factors",
    "intensity": "intensities",
}
_RANGES = {  # the lowest and highest value of each whole number
    "episodes": (1, 1_000_000),
    "seed": (0, 2**32 - 1),
    "workers": (1, 4096),
    "action_repeat": (1, 1_000_000),
    "train_seed": (0, 2**63 - 1),
    "image_size": (1, 1_000_000),
    "frame_stack": (1, 1_000_000),
}


@dataclass(frozen=True)
class EvaluationRequest:
    """A request holds `vigen-eval`'s flags, which `vigen.evaluate` explains one by one.

    None leaves the choice to the agent or the protocol.
    """

    agents: Sequence[str | Path | Agent]
    suite: str
    levels: Sequence[str | Path | Level]
    tasks: Sequence[str] | None = None
    episodes: int | None = None
    seed: int = PROTOCOL_SEED
    workers: int | None = None
    device: str = "cpu"
    out: str | Path | None = None
    video: bool = False
    renderer: str = DEFAULT_RENDERER
    assets: str = "builtin"
    action_repeat: int | None = None
    factors: Sequence[str] = ()
    intensities: Sequence[float] = ()
    options: Mapping[str, str] = field(default_factory=dict)
    command: Sequence[str] = ()  # the command line, which is stored with the results
    quiet: bool = False  # no progress bar
    carla: Sequence[str] = ()
    carla_root: str | Path | None = None
    shard: str | None = None  # "I/N" plays the I-th of N parts
    scheduler: str | None = None  # Dask's address
    orientation: str | None = None  # "upright" or "bottom-up": the checkpoints' training frames
    weights: Sequence[str | Path] = ()
    name: str | None = None
    train_seed: int | None = None
    image_size: int | None = None
    frame_stack: int | None = None
    modalities: str | Sequence[str] | None = None
    cameras: str | Sequence[str] | None = None
    adapt: bool | None = None  # None leaves it to the agent's `vigen_options`
    python: str | Path | None = None
    timeout: float = TIMEOUT_SECONDS
    videos: str | Path | None = None
    code: str | Path | None = None
    trust_code: bool = False
    weights_key: str | None = None
    black_start: bool = False
    skip_checks: bool = False
    all_checkpoints: bool = False
    # The fields below have no flag.
    # Whether checkpoints are first checked against their training logs. `vigen diagnose` turns this
    # off, since it must go on where an evaluation would stop.
    checks_logs: bool = True
    # If given, an agent's file is opened only if its SHA-256 is one of these.
    known_hashes: frozenset[str] | None = None

    @property
    def loading_choices(self) -> LoadingChoices:
        return LoadingChoices(
            code=find_code(self.code),
            trust_code=self.trust_code,
            weights_key=self.weights_key,
            black_start=self.black_start,
            skip_checks=self.skip_checks,
        )

    def for_this_machine(self) -> Self:
        """Return the request to use for checks that run on this machine.

        With a Dask scheduler, `device` and `workers` describe the cluster, so they are reset.
        """
        return replace(self, device="cpu", workers=None, scheduler=None) if self.scheduler else self

    @property
    def is_study(self) -> bool:
        """Tell whether this is `--suite all`, which makes one run for each suite."""
        return fold(str(self.suite)) == ALL_SUITES

    def __post_init__(self) -> None:
        has_levels = self.levels or self.factors or self.intensities or self.is_study
        if not (self.agents and has_levels):
            raise InputError("Give at least one agent and one level, such as --level hard.")
        if not (isinstance(self.timeout, Real) and self.timeout > 0):
            raise InputError(f"--timeout is {self.timeout!r}. Give seconds, above 0.")
        if self.name is not None and not str(self.name).strip():
            raise InputError("--name is empty. Give the method's name, or leave it out.")
        for name, (low, high) in _RANGES.items():
            value = getattr(self, name)
            if value is None and name != "seed":
                continue
            if not isinstance(value, Integral) or not low <= int(value) <= high:
                flag = "--" + name.replace("_", "-")
                raise InputError(f"{flag} is {value!r}. Give a whole number from {low} to {high}.")
            object.__setattr__(self, name, int(value))  # NumPy's integers are not JSON


def request_fields(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Return the flags of a command that are fields of a request, under the fields' names."""
    named = {_PLURALS.get(name, name): value for name, value in keywords.items()}
    return {f.name: named[f.name] for f in fields(EvaluationRequest) if f.name in named}
