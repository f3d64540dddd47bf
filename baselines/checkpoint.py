"""Write and read vigen's own checkpoints.

Each is a dictionary of tensors and plain metadata, so `torch.load(weights_only=True)` reads it
without running code. Errors that start with "it" get the file's name from the caller.
"""

import io
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pydantic
import torch
from torch import Tensor

from vigen.baselines.loading.network_checks import check_network
from vigen.baselines.networks import POLICIES, Policy
from vigen.baselines.probes import PROBE, Probe
from vigen.errors import InputError
from vigen.files import write_atomically

FORMAT = "vigen-checkpoint"
FORMAT_VERSION = 1
# An optional key: a few frames of the training scene, to detect a later change in rendering.
TRAINING_FRAMES = "training_frames"
# The `network` of a checkpoint whose policy is none of `POLICIES`. It holds the weights of the
# whole algorithm object (the learner), so only that algorithm's code can rebuild it.
LEARNER_NETWORK = "learner"


class Metadata(pydantic.BaseModel):
    """This model holds what a checkpoint says about its weights."""

    algorithm: str
    task: str  # suite/task
    train_seed: int
    action_repeat: pydantic.PositiveInt
    notes: dict[str, Any] = {}  # free-form; `vigen-train` keeps its settings here
    network: str  # a key of `POLICIES`, or `LEARNER_NETWORK`
    network_arguments: dict[str, Any]  # for that class's constructor

    @property
    def training(self) -> dict[str, Any]:
        """Return what `vigen-train` noted about the run, as fields of an `AgentSpec`."""
        settings = self.notes.get("settings")
        frames = self.notes.get("frames")
        if not (isinstance(settings, dict) and isinstance(frames, int)):
            return {}
        settings = dict(settings)
        if self.notes.get("code_sha256"):
            settings["code"] = self.notes["code_sha256"]
        return {
            "trained_on": str(settings.get("level", "train")),
            "train_frames": frames,
            "trained_with": self._trained_with(),
            "settings": settings,
        }

    def _trained_with(self) -> tuple[str, ...]:
        """Return, in words, what sets the run apart from the paper's."""
        words = []
        if self.notes.get("profile") == "small":
            words.append("the small profile")
        if self.notes.get("demonstrations"):
            words.append("demonstrations")
        names = {"segmentation": "true masks", "depth": "depth", "state": "the true state"}
        for modality in self.notes["settings"].get("replay_modalities") or ():
            words.append(names.get(str(modality), str(modality)))
        return tuple(words)


def save_checkpoint(
    path: str | Path,
    policy: Policy,
    *,
    algorithm: str,
    task: str,
    train_seed: int,
    action_repeat: int,
    notes: Mapping[str, Any] | None = None,
    training_frames: Mapping[str, Any] | None = None,
    probe: Probe | None = None,
) -> None:
    """Write `policy` atomically. `notes` holds anything that JSON can.

    `training_frames` is what `vigen.benchmark.evaluation.training_frames.capture` returns.
    A `probe` holds a few observations with the policy's actions on them. Loading checks that the
    policy still takes those actions.
    """
    metadata = Metadata(
        algorithm=algorithm,
        task=task,
        train_seed=train_seed,
        action_repeat=action_repeat,
        notes=json.loads(json.dumps(dict(notes or {}))),  # a NumPy float would stop weights_only
        network=policy.name,
        network_arguments=policy.arguments,
    )
    tensors = {
        name: tensor.detach().cpu().clone(memory_format=torch.contiguous_format)
        for name, tensor in policy.state_dict().items()
    }
    header = {"format": FORMAT, "format_version": FORMAT_VERSION}
    extras = {TRAINING_FRAMES: dict(training_frames)} if training_frames else {}
    if probe:
        extras[PROBE] = vars(probe)
    buffer = io.BytesIO()
    torch.save({**header, **metadata.model_dump(), "state_dict": tensors, **extras}, buffer)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    write_atomically(Path(path), buffer.getvalue())


def is_checkpoint(content: object) -> bool:
    return isinstance(content, dict) and content.get("format") == FORMAT


def needs_code(path: Path) -> bool:
    """Tell whether a checkpoint of ours holds a learner, which only its method's code can play."""
    return torch.load(path, weights_only=True, mmap=True)["network"] == LEARNER_NETWORK


def restore_checkpoint(content: dict[str, Any]) -> tuple[Policy, Metadata]:
    """Rebuild the policy from what `torch.load` read."""
    metadata = read_metadata(content)
    tensors = content.get("state_dict")
    if not isinstance(tensors, dict):
        raise InputError("it has no 'state_dict'. Save it again.")
    return build_policy(metadata.network, metadata.network_arguments, tensors), metadata


def read_metadata(content: dict[str, Any]) -> Metadata:
    if content.get("format_version") != FORMAT_VERSION:
        raise InputError(
            f"it has checkpoint format {content.get('format_version')}, and this release reads "
            f"format {FORMAT_VERSION}. Upgrade rl-vigen."
        )
    try:
        return Metadata.model_validate(content)
    except pydantic.ValidationError as error:
        fields = ", ".join(str(problem["loc"][0]) for problem in error.errors())
        raise InputError(f"its metadata is missing or wrong: {fields}. Save it again.") from None


def build_policy(network: str, arguments: dict[str, Any], tensors: Mapping[str, Tensor]) -> Policy:
    """Build the named network around these tensors, which are neither copied nor read."""
    check_network(arguments, tensors)
    try:
        with torch.device("meta"):  # allocates no weights; `assign=True` below supplies them
            policy = POLICIES[network](**arguments)
    except (ArithmeticError, KeyError, TypeError, ValueError, RuntimeError):
        raise InputError(
            f"this release has no network '{network}' with {arguments}. Upgrade rl-vigen."
        ) from None
    expected = policy.state_dict()
    for name in sorted(expected.keys() | tensors.keys(), key=str):
        wanted = _describe_shape(expected.get(name))
        found = _describe_shape(tensors.get(name))
        if wanted != found:
            raise InputError(
                f"tensor '{name}' does not fit the {network} network: expected {wanted}, found "
                f"{found}. Score a network of your own with --agent file.py:factory."
            )
    policy.load_state_dict(tensors, assign=True)
    return policy.eval()


def _describe_shape(tensor: object) -> str:
    return f"shape {tuple(tensor.shape)}" if isinstance(tensor, Tensor) else "none"
