"""Recognise other tools' agents by the names and shapes of their tensors.

A layout is one project's way of naming a network's tensors. `recognise` finds the layout and loads
the tensors into the matching network of `networks.py`. A `StandIn` is a pickled object that was
read without its class: it has the attributes, and no code.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from importlib import metadata
from typing import NamedTuple

from torch import Tensor, nn

from vigen import limits
from vigen.baselines import encoders
from vigen.baselines.agents import USE_A_FACTORY, USE_ITS_CODE
from vigen.baselines.checkpoint import build_policy
from vigen.baselines.loading.known_classes import (
    ALGORITHMS,
    DMC_GB2_AGENTS,
    DMC_GB_CROPPING,
    KNOWN_CLASSES,
)
from vigen.baselines.loading.pickles import StandIn, unknown_class
from vigen.baselines.loading.weight_sets import unexplained_parts
from vigen.baselines.networks import Policy
from vigen.errors import InputError
from vigen.log import log

IMAGE_SIZE = 84
CROPPED_IMAGE_SIZE = 100  # before cropping, for the DMC-GB agents that keep the middle 84
ADROIT_JOINTS = 24
MAX_NESTING = 16
PLUGIN_GROUP = "vigen.layouts"

# A tensor that only this encoder has, and the encoder's output size. The first match counts.
_ENCODERS = {
    "encoder.projector.weight": ("projected", 512),
    "encoder.convnet.0.weight": ("shallow", encoders.stack_output_size(4, IMAGE_SIZE)),
    "encoder.layers.0.weight": ("deep", encoders.stack_output_size(11, IMAGE_SIZE)),
    "encoder.ln.weight": ("resnet", 1024),
    "encoder.model.conv1.weight": ("pooled", 256),
}
# Tensors that those two encoders save, and that take no part in acting.
_UNUSED_BY_RESNET = re.compile(
    r"encoder\.model\.(layer[34]\.|fc\.|.*\.(running_mean|running_var|num_batches_tracked)$)"
)
_UNUSED_BY_POOLED = re.compile(r"encoder\.model\.fc\.")
_WRAPPING_MODULES = re.compile(r"(?<![^.])(module|_orig_mod)\.")  # DataParallel, torch.compile
_PART_SUFFIX = re.compile(r"_(state_dict|state|weights)$")
_LAYER_SETTINGS = ("stride", "padding", "dilation", "eps")


@dataclass
class ForeignAgent:
    """This is another tool's agent, rebuilt on one of our networks."""

    policy: Policy
    algorithm: str | None  # a bare state dict does not say
    pickled_class: str | None
    acting_classes: tuple[str, ...] = ()  # the pickled classes that it acts through
    unexplained: tuple[str, ...] = ()  # further parts with tensors, which may change its actions


@dataclass
class SavedAgent:
    """A saved agent holds the encoder's and actor's tensors and pickled layers, by dotted name."""

    tensors: dict[str, Tensor] = field(default_factory=dict)
    layers: dict[str, StandIn] = field(default_factory=dict)
    pickled: StandIn | None = None  # the agent, unless only its tensors were saved
    others: dict[str, object] = field(default_factory=dict)  # the agent's other parts
    visited: int = 0  # calls of `collect` so far, which are limited

    @property
    def pickled_class(self) -> str | None:
        return self.pickled.pickled_name if self.pickled else None

    def collect(self, name: str, value: object, depth: int = 0) -> None:
        """Add `value` and everything within it, under the dotted `name`."""
        self.visited += 1  # parts that hold each other multiply at each depth
        if self.visited > limits.NETWORK_PARTS:
            raise InputError(
                f"its network is over the limit of {limits.NETWORK_PARTS:,} layers and tensors. "
                + USE_A_FACTORY
            )
        name = _WRAPPING_MODULES.sub("", name)
        if isinstance(value, Tensor):
            self.tensors[name] = value
        elif isinstance(value, StandIn):
            self.layers[name] = value
        if depth < MAX_NESTING:
            for key, child in _children(value):
                self.collect(f"{name}.{key}", child, depth + 1)

    def weight_shape(self, layer: str) -> tuple[int, int]:
        """Return the numbers of outputs and of inputs of a linear layer."""
        weight = self.tensors.get(f"{layer}.weight")
        if weight is None or weight.ndim != 2:
            raise InputError(f"it has no linear layer '{layer}'. {USE_A_FACTORY}")
        return weight.shape[0], weight.shape[1]


class Layout(NamedTuple):
    marker: str  # a tensor that only this layout has
    build: Callable[[SavedAgent], Policy]


def recognise(agent: object) -> ForeignAgent:
    """Return the policy of a pickled agent or a bare state dict."""
    tensors = {str(name): value for name, value in _children(agent) if isinstance(value, Tensor)}
    for layout in _plugin_layouts():
        if layout.marker in tensors:
            return ForeignAgent(layout.build(SavedAgent(tensors)).eval(), None, None)
    saved = _collect_parts(agent)
    pickled = [part for part in (agent, *saved.layers.values()) if isinstance(part, StandIn)]
    classes = tuple(dict.fromkeys(part.pickled_name for part in pickled))
    for name in classes:
        if name not in KNOWN_CLASSES:
            raise InputError(unknown_class(name))
    for layout in LAYOUTS:
        if layout.marker in saved.tensors:
            policy = layout.build(saved)
            _check_layers(policy, saved.layers)
            return ForeignAgent(
                policy,
                algorithm=ALGORITHMS.get(saved.pickled_class or ""),
                pickled_class=saved.pickled_class,
                acting_classes=classes,
                unexplained=tuple(unexplained_parts(saved.others)),
            )
    raise InputError(
        f"it holds no agent of a known layout, but {_summarise(agent)}. {USE_A_FACTORY}"
    )


def _plugin_layouts() -> Iterator[Layout]:
    for plugin in metadata.entry_points(group=PLUGIN_GROUP):
        try:
            yield Layout(*plugin.load())
        except Exception as error:  # another package's fault must not stop our own layouts
            log.warning(f"vigen: the layout {plugin.value} failed to load: {error}.")


def _children(value: object) -> Iterator[tuple[object, object]]:
    """Yield the items of a dict, or the parameters, buffers and layers of a pickled module."""
    if isinstance(value, dict):
        yield from value.items()
    elif isinstance(value, StandIn):
        for group in ("_parameters", "_buffers", "_modules"):
            if isinstance(members := value.attributes.get(group), dict):
                yield from members.items()


def _collect_parts(agent: object) -> SavedAgent:
    """Sort an agent's parts into its encoder and actor, which act, and all the others."""
    members = agent
    if isinstance(agent, StandIn) and "_modules" not in agent.attributes:  # no torch module
        members = agent.attributes
    named = {
        _PART_SUFFIX.sub("", _WRAPPING_MODULES.sub("", str(key))): value
        for key, value in _children(members)
    }
    named = _without_prefix(named)
    if any(name.partition(".")[0] == "mlp" for name in named):  # DMC-GB's actor, saved alone
        named = {f"actor.{name}": value for name, value in named.items()}
    parts = SavedAgent(pickled=agent if isinstance(agent, StandIn) else None)
    for name, value in named.items():
        if name.partition(".")[0] in ("encoder", "actor"):
            parts.collect(name, value)
        else:
            parts.others[name] = value
    return parts


def _without_prefix(named: dict[str, object]) -> dict[str, object]:
    """Remove whatever comes before `actor` from all the names.

    Lightning, for one, keeps the network under the name of its attribute, such as `model.`.
    """
    found = (re.match(r"(.*?)(?<![^.])actor(\.|$)", name) for name in named)
    prefixes = {each[1] for each in found if each}
    if not prefixes or "" in prefixes:
        return named
    if len(prefixes) > 1:
        raise InputError(
            f"it holds several agents, under {' and '.join(sorted(prefixes))}. Choose one with "
            "--weights-key, or save it alone."
        )
    [prefix] = prefixes
    return {name.removeprefix(prefix): value for name, value in named.items()}


def _build_dmc_gb(saved: SavedAgent) -> Policy:
    hidden_size, feature_size = saved.weight_shape("actor.mlp.0")
    convolution = re.compile(r"actor\.encoder\.shared_cnn\.layers\.\d+\.weight")
    crops = ALGORITHMS.get(saved.pickled_class or "") in DMC_GB_CROPPING
    arguments = {
        "action_size": saved.weight_shape("actor.mlp.4")[0] // 2,
        "image_size": CROPPED_IMAGE_SIZE if crops else IMAGE_SIZE,
        "depth": sum(1 for name in saved.tensors if convolution.fullmatch(name)),
        "feature_size": feature_size,
        "hidden_size": hidden_size,
    }
    return build_policy("dmc-gb", arguments, saved.tensors)


def _build_drq(saved: SavedAgent) -> Policy:
    outputs, hidden_size = saved.weight_shape("actor.trunk.4")
    arguments = {"action_size": outputs // 2, "hidden_size": hidden_size}
    return build_policy("drq", arguments, saved.tensors)


def _build_drqv2(saved: SavedAgent) -> Policy:
    known = [encoder for marker, encoder in _ENCODERS.items() if marker in saved.tensors]
    if not known:
        raise InputError(f"it has an actor but no encoder of a known layout. {USE_A_FACTORY}")
    encoder, image_features = known[0]
    feature_size, inputs = saved.weight_shape("actor.trunk.0")
    outputs, hidden_size = saved.weight_shape("actor.policy.4")
    has_joints = inputs == image_features + ADROIT_JOINTS
    # Joints, or the attribute `act_dim`, mark an agent for Adroit. Those saw flipped frames.
    is_adroit = has_joints or bool(saved.pickled and "act_dim" in saved.pickled.attributes)
    is_sac = saved.pickled_class in DMC_GB2_AGENTS
    arguments = {
        "action_size": outputs // 2 if is_sac else outputs,
        "encoder": encoder,
        "feature_size": feature_size,
        "hidden_size": hidden_size,
        "joint_size": ADROIT_JOINTS if has_joints else 0,
        "bottom_up": is_adroit,
    }
    unused = {"resnet": _UNUSED_BY_RESNET, "pooled": _UNUSED_BY_POOLED}.get(encoder)
    tensors = saved.tensors
    if unused:
        tensors = {name: tensor for name, tensor in tensors.items() if not unused.match(name)}
    return build_policy("sac" if is_sac else "drqv2", arguments, tensors)


LAYOUTS = (
    Layout("actor.mlp.0.weight", _build_dmc_gb),
    Layout("actor.trunk.4.weight", _build_drq),
    Layout("actor.policy.0.weight", _build_drqv2),
)


def _check_layers(policy: Policy, pickled: dict[str, StandIn]) -> None:
    """Refuse edits that leave every shape alone, such as another activation."""
    for name, ours in policy.named_modules():
        theirs = pickled.get(name)
        if theirs is None or not theirs.pickled_name.startswith("torch.nn."):
            continue
        found = [type(theirs).__name__, *map(theirs.attributes.get, _LAYER_SETTINGS)]
        if isinstance(ours, nn.Sequential):
            found += [key for key, _ in _children(theirs)]
        expected = [type(ours).__name__, *(getattr(ours, key, None) for key in _LAYER_SETTINGS)]
        expected += [key for key, _ in ours.named_children()]
        if found != expected:
            raise InputError(f"its layer '{name}' differs from the known layout. {USE_ITS_CODE}")
    actor = pickled["actor"].attributes if "actor" in pickled else {}
    if (actor.get("action_scale", 1), actor.get("action_shift", 0)) != (1, 0):
        raise InputError(f"its actor rescales its actions. {USE_ITS_CODE}")


def _summarise(content: object) -> str:
    if not isinstance(content, dict):
        return f"an object of type {type(content).__name__}"
    keys = [ascii(key) for key in content]
    more = f" and {len(keys) - 6} more" if len(keys) > 6 else ""
    return f"a dict with the keys {', '.join(keys[:6])}{more}" if keys else "an empty dict"
