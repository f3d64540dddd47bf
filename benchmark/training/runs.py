"""A training run is one algorithm, task and seed, with the folder that holds its files.

A *step* is one action of the agent, and lasts `action_repeat` *frames*. The folder's
`settings.yaml` records what the run is, and its `final.pt` marks it as finished.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from vigen.baselines.algorithms.registry import find_algorithm
from vigen.baselines.demonstrations import Wanted
from vigen.benchmark.messages import note, without_home
from vigen.difficulty_presets.yaml_file import read_yaml
from vigen.errors import InputError
from vigen.tasks.registry import ensure_registered, find_task
from vigen.tasks.spec import TaskSpec

if TYPE_CHECKING:
    from vigen.baselines.algorithms.drqv2 import DrQV2
    from vigen.baselines.algorithms.settings import Settings

FORMAT_VERSION = 1
SETTINGS_FILE = "settings.yaml"
FINAL_FILE = "final.pt"
LATEST_FILE = "latest.pt"
RESUME_FOLDER = "resume"
MOST_SEED = 10**9
TRAINING_LEVEL = "train"
PATH_SETTINGS = ("demonstrations", "overlays", "resnet")  # their values are paths
# Start states are drawn from seeds far from the one used in scoring, so that none is a test state.
_FIRST_START_SEED = 2_000_000
# Settings that an earlier release's settings.yaml lacks, with the values that it trained by.
# A new setting belongs here, or else an old run would resume with a profile's value for it.
_IMPLIED_SETTINGS: dict[str, Any] = {
    "level": TRAINING_LEVEL,
    "episode_frames": None,
    "compile": False,
    "cloning": 0,
    "replay_modalities": [],
}


@dataclass(frozen=True)
class TrainingRun:
    """A run is plain data, so that another process or machine can take it."""

    algorithm: str  # as --algo takes it
    name: str  # the method's name in tables
    task: str  # its id, such as "robosuite/lift"
    seed: int
    profile: str  # the set of default hyperparameters: "paper" or "small"
    values: dict[str, Any]  # every hyperparameter by name; `settings` gives them as an object
    folder: Path
    video: bool = True  # whether the periodic evaluations are filmed
    tensorboard: bool = False
    wandb: bool = False
    eval_levels: tuple[str, ...] = ()  # levels that are evaluated periodically, besides `train`
    code_sha256: str | None = None  # a hash of a user's own algorithm and the files that it needs
    keep_every: int | None = None  # frames between the checkpoints that are kept
    task_spec: TaskSpec | None = None  # lets a worker register a task that a script had registered

    @property
    def label(self) -> str:
        return f"{self.name} on {self.task}, seed {self.seed}"

    @property
    def spec(self) -> TaskSpec:
        if self.task_spec:
            ensure_registered(self.task_spec)
        return find_task(self.task)

    @property
    def learner_class(self) -> "type[DrQV2]":
        return find_algorithm(self.algorithm, self.spec.suite)

    @property
    def settings(self) -> "Settings":
        return self.learner_class.Settings(**self.values)

    @cached_property
    def episode_steps(self) -> int:
        """The most steps of a training episode."""
        frames = min(self.spec.horizon, self.values["episode_frames"] or self.spec.horizon)
        return math.ceil(frames / self.values["action_repeat"])

    @property
    def level(self) -> str:
        """The name of the level that the run trains on."""
        return self.values["level"]

    @property
    def curve_levels(self) -> tuple[str, ...]:
        """The levels that get a learning curve. `train` is always the first."""
        return tuple(dict.fromkeys([TRAINING_LEVEL, *self.eval_levels]))

    @property
    def steps(self) -> int:
        return math.ceil(self.values["frames"] / self.values["action_repeat"])

    @property
    def start_seeds(self) -> tuple[int, int]:
        """The seeds of the start states: in training, and in the periodic evaluation."""
        return _FIRST_START_SEED + 2 * self.seed, _FIRST_START_SEED + 2 * self.seed + 1

    @property
    def demonstrations_wanted(self) -> Wanted:
        """The task, action repeat and sizes that the run's demonstrations must have."""
        repeat, size = self.values["action_repeat"], self.values["image_size"]
        return Wanted(self.task, repeat, size, self.spec.action_size, self.spec.joint_size)

    @property
    def is_finished(self) -> bool:
        return (self.folder / FINAL_FILE).is_file()

    def document(self) -> dict[str, Any]:
        """Return the content of `settings.yaml`, which resuming and --config read back."""
        document = {
            "format_version": FORMAT_VERSION,
            "release": metadata.version("rl-vigen"),
            "algo": without_home(self.algorithm),
            "name": self.name,
            "task": self.task,
            "seed": self.seed,
            "profile": self.profile,
            **self.values,
        }
        for key in PATH_SETTINGS:
            if self.values.get(key):
                document[key] = without_home(self.values[key])
        if self.code_sha256:
            document["code_sha256"] = self.code_sha256
        return document

    def document_text(self) -> str:
        return yaml.safe_dump(self.document(), sort_keys=False, allow_unicode=True)

    def check_folder(self) -> None:
        """Refuse a folder unless it is new or holds this very run."""
        if not (self.folder / SETTINGS_FILE).is_file():
            if any(self.folder.glob("[!.]*")):
                raise InputError(f"{self.folder} holds other files. Choose another --out.")
            return
        saved = read_stored_run(self.folder)
        own = self.document()
        self._check_code(saved.pop("code_sha256", self.code_sha256))
        # Data may have moved; a resumed run compares its hashes.
        changed = [k for k in saved if k not in PATH_SETTINGS and saved[k] != own.get(k)]
        changed += [k for k in PATH_SETTINGS if bool(saved.get(k)) != bool(own.get(k))]
        if self.is_finished:
            changed += [
                k for k in PATH_SETTINGS if _file_name(saved.get(k)) != _file_name(own.get(k))
            ]
        if self.is_finished and not changed and self._lacks_kept_checkpoints():
            raise InputError(
                f"{self.folder} has finished without the checkpoints that --keep-every asks for. "
                "Choose another --out to train it again."
            )
        if changed:
            key = changed[0]
            raise InputError(
                f"{self.folder} holds a run with {key} = {saved.get(key)}, not {own.get(key)}. "
                "Choose another --out or --name, or give that value to resume it."
            )

    def _lacks_kept_checkpoints(self) -> bool:
        is_asked = self.keep_every and self.keep_every < self.values["frames"]
        return bool(is_asked) and not any(self.folder.glob("frame-*.pt"))

    def _check_code(self, saved: str | None) -> None:
        """Refuse a finished run whose algorithm was edited since. Warn of an unfinished one."""
        if saved == self.code_sha256:
            return
        edited = f"{without_home(self.algorithm)}, or a file that it reads, was edited after"
        if self.is_finished:
            raise InputError(
                f"{edited} {self.folder} was trained. Choose another --name or --out. If the edit "
                f"changes nothing, delete the line code_sha256 of its {SETTINGS_FILE}."
            )
        note(
            f"{edited} {self.folder} began. It goes on with the new code; delete it to start anew."
        )


def _file_name(path: str | None) -> str:
    return Path(path or "").name


def read_stored_run(folder: Path) -> dict[str, Any]:
    """Return a run's settings.yaml, completed with the settings that its release did not have."""
    stored = read_settings_file(folder / SETTINGS_FILE)
    for key, value in _IMPLIED_SETTINGS.items():
        stored.setdefault(key, value)
    return stored


def read_settings_file(path: Path) -> dict[str, Any]:
    """Return the content of a run's or a user's settings file, without its version keys."""
    document = read_yaml(path, "settings", "docs/training.md")
    version = document.pop("format_version", FORMAT_VERSION)
    if version != FORMAT_VERSION:
        raise InputError(
            f"{path} has format {version}, and this release reads {FORMAT_VERSION}. "
            "Upgrade rl-vigen."
        )
    document.pop("release", None)
    document.pop("recipes_version", None)  # an earlier release wrote it, and nothing needs it
    return document


def is_of_this_release(folder: Path) -> bool:
    """Tell whether the run in `folder` began under the defaults that hold today."""
    document = read_yaml(folder / SETTINGS_FILE, "settings", "docs/training.md")
    return document.get("release") == metadata.version("rl-vigen")
