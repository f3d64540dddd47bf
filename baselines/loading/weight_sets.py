"""Choose the agent among what a file holds, and find the further parts that may act.

A set of weights is a part of the file that has an actor. A file may hold several, such as a network
and its moving average.
"""

import re
from collections.abc import Iterator, Mapping

import torch
from torch import Tensor

from vigen import names
from vigen.baselines.loading.pickles import StandIn
from vigen.errors import InputError

# Keys under which scripts commonly save an agent or its state dict.
_WRAPPERS = ("agent", "state_dict", "model_state_dict", "model", "policy")
_MAX_NESTING = 16
_ACTOR = re.compile(r"(?<![^.])actor(_state_dict|_state|_weights)?\.")
# Words in the names of what only training uses.
_TRAINING_ONLY = re.compile(
    r"critic|target|optim|(^|_)(opt|qf?\d?|vf?|pad|aug|rng|lr)(_|$)|alpha|temperature|value|curl|"
    r"aux|attribution|decoder|predictor|schedul|scaler|random|step|epoch|episode|loss|reward|"
    r"return|score|metric|best|entropy|callbacks|loops|replay|timer|config|cfg|args|param",
    re.IGNORECASE,
)


def choose_agent(content: object, key: str | None) -> tuple[object, dict[str, object]]:
    """Return the agent or its state dict, and what lies beside it. `key` is `--weights-key`."""
    beside: dict[str, object] = {}
    for _ in range(_MAX_NESTING):
        if not isinstance(content, dict):
            break
        sets = _weight_sets(content)
        if key and (len(sets) > 1 or key in sets):
            content = sets[names.resolve(key, sets, "set of weights")]
            key = None
            continue
        if not _are_copies(list(sets.values())):
            raise InputError(
                f"it holds several sets of weights: {', '.join(sets)}. "
                "Choose one with --weights-key."
            )
        # Descend into a part that has an actor, or failing that into one with a common name.
        wrapped = [name for name in _WRAPPERS if isinstance(content.get(name), dict | StandIn)]
        holding = [name for name in (*wrapped, *sets) if name in sets and name in content]
        candidates = holding or wrapped
        chosen = candidates[0] if candidates else None
        if not chosen:
            break
        for name, value in content.items():
            if name != chosen and name not in sets:
                beside[str(name)] = value
        content = content[chosen]
    if key:
        raise InputError(f"it has no set of weights named '{key}'. Leave --weights-key out.")
    return content, beside


def unexplained_parts(parts: Mapping[str, object]) -> list[str]:
    """Name the parts that hold tensors, and are not known to serve only training."""
    heads = {name.partition(".")[0] for name, value in parts.items() if _holds_arrays(value)}
    return sorted(head for head in heads if not _TRAINING_ONLY.search(head))


def _weight_sets(content: dict) -> dict[str, object]:
    """Return each part that has an actor: a value of its own, or the keys with one prefix."""
    groups: dict[str, dict[str, object]] = {}
    sets: dict[str, object] = {}
    for name, value in content.items():
        head, dot, rest = str(name).partition(".")
        if dot:
            groups.setdefault(head, {})[rest] = value
        else:
            sets[head] = value
    return {
        name: value
        for name, value in (sets | groups).items()
        if any(_ACTOR.search(inner) for inner, _ in _arrays_in(value))
    }


def _are_copies(sets: list[object]) -> bool:
    """Tell whether all these sets of weights have the same names and equal tensors."""
    if not sets:
        return True
    first, *others = [dict(_arrays_in(each)) for each in sets]
    return all(
        other.keys() == first.keys() and all(_are_equal(first[name], other[name]) for name in first)
        for other in others
    )


def _are_equal(a: object, b: object) -> bool:
    return isinstance(a, Tensor) and isinstance(b, Tensor) and torch.equal(a, b)


def _holds_arrays(value: object) -> bool:
    return next(_arrays_in(value), None) is not None


def _arrays_in(value: object) -> Iterator[tuple[str, object]]:
    """Yield each tensor and NumPy array by its dotted name. A part that recurs is visited once."""
    pending = [("", value)]
    visited: set[int] = set()
    while pending:
        name, part = pending.pop()
        # A pickled NumPy array is a call of `_reconstruct`, which was read as a stand-in.
        is_array = isinstance(part, StandIn) and part.pickled_name.endswith("._reconstruct")
        if isinstance(part, Tensor) or is_array:
            yield name, part
        elif isinstance(part, dict | StandIn) and id(part) not in visited:
            visited.add(id(part))
            children = part if isinstance(part, dict) else part.attributes
            for key, child in children.items():
                if key in ("_modules", "_parameters", "_buffers"):  # a state dict omits these
                    pending.append((name, child))
                else:
                    pending.append((f"{name}.{key}".lstrip("."), child))
