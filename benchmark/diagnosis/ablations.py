"""The levels of a diagnosis: each factor alone at rising strength, and all together.

A factor is one kind of change to the training scene, such as light or camera. Its strength is what
`--intensity` sets: 0 is the training scene, and 1 is the level's own strength.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from vigen.difficulty_presets.added_shifts import REGISTERED
from vigen.difficulty_presets.factors import CAMERA_PARTS, factors_of, find_factor, select_levels
from vigen.difficulty_presets.footage import with_footage
from vigen.difficulty_presets.loader import levels_of, load_level
from vigen.difficulty_presets.schema import DRIVING_FACTORS, FACTORS, Level
from vigen.errors import InputError

CLEAN = "train"  # the level of the unchanged scene
TOGETHER = "all together"
DISTRACTION = "distraction"  # Distracting Control's camera, colour and background at once
STRENGTHS = (0.25, 0.5, 1.0)
_WITHOUT_STRENGTH = {"embodiment", *DRIVING_FACTORS}


@dataclass(frozen=True, eq=False)
class Condition:
    """A condition is one factor at one strength, with the level that plays it."""

    factor: str  # or TOGETHER
    strength: float | None  # None where there are no degrees: another robot arm, weather or road
    level: Level


def plan_conditions(
    suite: str,
    level: str | Path | Level | None,
    factors: Sequence[str],
    strengths: Sequence[float],
    videos: str | Path | None = None,
) -> list[Condition]:
    """Return each factor alone at each strength, and then the factors together.

    Without `level`, each factor is that of the suite's hardest level that has it.
    """
    factors = [find_factor(factor, DISTRACTION) for factor in factors]
    if DISTRACTION in factors:
        others = [factor for factor in factors if factor != DISTRACTION]
        conditions = plan_conditions(suite, level, others, strengths) if others else []
        return conditions + _distractions(suite, () if others else strengths, videos)
    given = with_footage([load_level(suite, level)] if level else [], videos)
    # The factors come from the given level, or else from all of the suite's test levels.
    sources = given or [each for each in levels_of(suite).values() if not each.training]
    offered = {name for source in sources for name in factors_of(source)}
    camera_parts = () if given else CAMERA_PARTS
    # `REGISTERED` holds the factors that plug-ins add.
    known = [name for name in (*FACTORS, *camera_parts, *REGISTERED) if name in offered]
    if not known:
        raise InputError(
            f"Level '{sources[0].name}' changes nothing, so there is nothing to compare with the "
            "clean scene. Give another --level."
        )
    if strengths and not any(strengths):
        raise InputError("Intensity 0 is the clean scene, which is always run. Give a higher one.")
    strengths = sorted(set(strengths or STRENGTHS) - {0})
    alone = {name: select_levels(suite, given, [name], ())[0] for name in factors or known}
    conditions = []
    for factor, at_full_strength in alone.items():
        conditions += _at_strengths(factor, suite, given, [factor], at_full_strength, strengths)
    # Roll and shift are parts of the factor `camera`, so they are not combined as factors.
    whole = {name: each for name, each in alone.items() if name not in CAMERA_PARTS}
    if together := _together(whole, sources):
        conditions += _at_strengths(TOGETHER, suite, [together], [], together, strengths)
    return conditions


def _distractions(
    suite: str, strengths: Sequence[float], videos: str | Path | None
) -> list[Condition]:
    """Return Distracting Control's own levels, at the given intensities or else at all."""
    shipped = [level for level in levels_of(suite).values() if level.source == "dcs"]
    # The camera's orbit in each of these levels equals the level's intensity.
    levels = {level.camera.orbit: level for level in with_footage(shipped, videos) if level.camera}
    if not levels or set(strengths) - {0, *levels}:
        known = ", ".join(map(str, levels))
        advice = f"Its intensities are {known}." if known else "It is DMC's."
        raise InputError(f"Distracting Control has no such level in {suite}. {advice}")
    return [
        Condition(DISTRACTION, strength, level)
        for strength, level in levels.items()
        if not strengths or strength in strengths
    ]


def _at_strengths(
    name: str,
    suite: str,
    given: Sequence[Level],
    factors: Sequence[str],
    whole: Level,
    strengths: Sequence[float],
) -> Iterator[Condition]:
    """Yield a condition called `name` for each strength of `factors`, taken from `given`.

    `whole` is their level at full strength. If they have no strength, it is the only condition.
    """
    if _WITHOUT_STRENGTH & set(whole.factor_names):
        yield Condition(name, None, whole)
        return
    levels = select_levels(suite, given, factors, strengths)
    for strength, level in zip(strengths, levels, strict=True):
        yield Condition(name, strength, level)


def _together(alone: dict[str, Level], sources: Sequence[Level]) -> Level | None:
    """Return a level with all these factors, or None if there are fewer than two to combine.

    Another arm changes the physics too, so it stays out unless a level has it with the rest.
    """
    if len(alone) < 2:
        return None
    if _WITHOUT_STRENGTH & alone.keys():
        for source in sources:
            if set(source.factor_names) == alone.keys():
                return source
    visual = {name: level for name, level in alone.items() if name not in _WITHOUT_STRENGTH}
    if len(visual) < 2:
        return None
    parts = {name: getattr(level, name) for name, level in visual.items() if name in FACTORS}
    parts["shifts"] = {n: shift for level in visual.values() for n, shift in level.shifts.items()}
    return next(iter(visual.values())).model_copy(update=parts | {"name": "all", "source": "user"})
