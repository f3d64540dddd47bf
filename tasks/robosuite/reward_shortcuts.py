"""Quicker ways to the answers that robosuite's rewards ask for. The rewards keep every bit.

`stock` is robosuite's own environment, and `sim` is its wrapper of MuJoCo's model and data.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any


def check_contact(sim: Any, geoms_1: Any, geoms_2: Any = None) -> bool:
    """Return whether a geom of the first group touches one of the second, by default any geom.

    This stands in for robosuite's method of that name, which builds a Python object for each
    contact. A group is a geom's name, a list of names, or one of robosuite's models.
    """
    first = _names(geoms_1)
    second = None if geoms_2 is None else _names(geoms_2)
    name_of = sim.model.geom_id2name
    for one, other in sim.data.contact.geom.tolist():
        if name_of(one) in first and (second is None or name_of(other) in second):
            return True
        if name_of(other) in first and (second is None or name_of(one) in second):
            return True
    return False


def _names(group: Any) -> list[str]:
    if isinstance(group, str):
        return [group]
    return getattr(group, "contact_geoms", group)


@contextmanager
def measuring_the_peg_once(stock: Any) -> Iterator[None]:
    """Reuse the peg's place in its hole within this block, which must not move anything.

    robosuite works it out three times for a step's reward and success.
    """
    if not hasattr(stock, "_compute_orientation"):  # another task
        yield
        return
    stock._compute_orientation = cache(stock._compute_orientation)
    try:
        yield
    finally:
        del stock._compute_orientation
