"""Find an algorithm's class: one that ships with vigen, a plug-in's, or `file.py:Class`.

A source is the text that names it, as `--algo` takes it. The paper is RL-ViGen's.
"""

from importlib import metadata
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from vigen import names
from vigen.baselines.loading import factories
from vigen.errors import InputError

if TYPE_CHECKING:
    from vigen.baselines.algorithms.drqv2 import DrQV2

PLUGIN_GROUP = "vigen.algorithms"
# Each algorithm's module in this package, and its class there.
SHIPPED = {
    "drqv2": "DrQV2",
    "drq": "DrQ",
    "curl": "Curl",
    "svea": "Svea",
    "srm": "Srm",
    "pieg": "Pieg",
    "sgqn": "Sgqn",
    "vrl3": "Vrl3",
    "sada": "Sada",
}
_VRL3_SUITE = "adroit"


def algorithms_of(suite: str) -> list[str]:
    """Return the algorithms that the paper trains on this suite. SADA is newer than the paper."""
    absent = ("drqv2", "drq", "sada") if suite == _VRL3_SUITE else ("vrl3", "sada")
    return [name for name in SHIPPED if name not in absent]


def canonical(source: str) -> str:
    """Return an algorithm's registered name, however it is spelled. `file.py:Class` is kept."""
    if factories.names_a_factory(source):
        return source
    return names.resolve(source, dict.fromkeys([*SHIPPED, *_plugins()]), "algorithm")


def find_algorithm(source: str, suite: str) -> "type[DrQV2]":
    """Return the algorithm's class. On Adroit, it builds on VRL3 in the place of DrQ-v2."""
    from vigen.baselines.algorithms.drqv2 import DrQV2
    from vigen.baselines.algorithms.vrl3 import on_vrl3

    source = canonical(source)
    if source not in SHIPPED:
        found: object = _import(source)
    elif source in algorithms_of(suite) or (source == "sada" and suite != _VRL3_SUITE):
        found = resolve_name(f"{__package__}.{source}:{SHIPPED[source]}")
    else:
        raise InputError(
            f"{source} is not for {suite}: on Adroit, and only there, VRL3 takes the place of "
            f"DrQ-v2, DrQ and SADA. Choose from: {', '.join(algorithms_of(suite))}."
        )
    if not (isinstance(found, type) and issubclass(found, DrQV2)):
        raise InputError(f"The algorithm {source} must be a subclass of vigen.DrQV2.")
    if source not in SHIPPED and "name" not in vars(found):
        raise InputError(f"The algorithm {source} needs a `name` of its own, for its scores.")
    return on_vrl3(found) if suite == _VRL3_SUITE else found


def paper_ancestor(kind: type) -> "type[DrQV2]":
    """Return the nearest shipped algorithm that the class `kind` is, or derives from."""
    ours = {(f"{__package__}.{module}", name) for module, name in SHIPPED.items()}
    return next(base for base in kind.__mro__ if (base.__module__, base.__name__) in ours)


def _import(source: str) -> object:
    try:
        return factories.import_factory(_plugins().get(source, source))
    except InputError as error:
        raise InputError(f"Cannot use algorithm {source}: {error}") from None


def _plugins() -> dict[str, str]:
    return {point.name: point.value for point in metadata.entry_points(group=PLUGIN_GROUP)}
