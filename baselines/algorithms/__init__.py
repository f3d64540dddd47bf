"""These are the baselines: a DrQ-v2 core, and what each of the other algorithms changes in it.

Start with `DrQV2.update` in `drqv2.py`. `settings.py` defines the settings, `hyperparameters.py`
has each task's values, and `registry.py` finds an algorithm by name.

Each algorithm is imported by its paper's name, as in `from vigen.baselines.algorithms import SVEA`.
"""

from pkgutil import resolve_name
from typing import Any

# They are loaded on first use, so that listing the algorithms needs no torch.
_CLASSES = {
    "CURL": "curl:Curl",
    "DrQ": "drq:DrQ",
    "DrQV2": "drqv2:DrQV2",
    "PIEG": "pieg:Pieg",
    "SADA": "sada:Sada",
    "SGQN": "sgqn:Sgqn",
    "SRM": "srm:Srm",
    "SVEA": "svea:Svea",
    "VRL3": "vrl3:Vrl3",
}


def __getattr__(name: str) -> Any:
    if name in _CLASSES:
        return resolve_name(f"{__name__}.{_CLASSES[name]}")
    raise AttributeError(f"There is no algorithm {name!r}. Choose from: {', '.join(_CLASSES)}.")
