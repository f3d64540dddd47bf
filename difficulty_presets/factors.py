"""Run one factor of a level alone, or a level at another strength."""

from collections.abc import Sequence
from numbers import Real
from pathlib import Path

from vigen import names
from vigen.difficulty_presets.added_shifts import REGISTERED
from vigen.difficulty_presets.footage import with_footage
from vigen.difficulty_presets.loader import levels_of, load_level
from vigen.difficulty_presets.schema import DRIVING_FACTORS, FACTORS, MAX_INTENSITY, Camera, Level
from vigen.errors import InputError

CAMERA_PARTS = ("roll", "shift")  # fields of the factor `camera` that can run alone
_OTHER_NAMES = {"rotate": "roll"} | {
    "colour": "color",
    "lighting": "light",
    "video": "background",
    "arm": "embodiment",
}


def select_levels(
    suite: str,
    levels: Sequence[str | Path | Level],
    factors: Sequence[str],
    intensities: Sequence[float],
    videos: str | Path | None = None,
) -> list[Level]:
    """Each level with each factor alone, at each intensity.

    With no level given, a factor is taken from the hardest level that has it.
    """
    alone = [find_factor(factor) for factor in factors]
    given = with_footage([load_level(suite, level) for level in levels], videos)
    if not (alone or intensities):
        return given
    # The training scene is kept beside the others, since they are compared with it.
    shifted = [level for level in given if level.factor_names] or given
    return [level for level in given if level not in shifted] + [
        _narrowed(level, factor, _checked(intensity))
        for factor in alone or [""]
        for level in shifted or [_hardest(suite, factor)]
        for intensity in intensities or [1]
    ]


def find_factor(name: str, *others: str) -> str:
    known = *FACTORS, *CAMERA_PARTS, *REGISTERED, *others
    return names.resolve(str(name), known, "factor", _OTHER_NAMES)


def factors_of(level: Level) -> tuple[str, ...]:
    """Each that can run alone."""
    return *level.factor_names, *(p for p in CAMERA_PARTS if getattr(level.camera, p, None))


def _checked(intensity: float) -> float:
    if not isinstance(intensity, Real) or not 0 <= float(intensity) <= MAX_INTENSITY:
        raise InputError(
            f"The intensity is {intensity!r}. Give a number from 0 (the training scene) to "
            f"{MAX_INTENSITY}; 1 is the level's own."
        )
    return abs(float(intensity))  # -0.0 would get a name and an id of its own


def _with_factor(suite: str, factor: str) -> dict[str, Level]:
    return {
        name: level
        for name, level in levels_of(suite).items()
        if (factor in factors_of(level) if factor else level.factor_names)
    }


def _hardest(suite: str, factor: str) -> Level:
    levels = _with_factor(suite, factor)
    if not levels:
        raise InputError(
            f"No level of {suite} changes {factor or 'anything'}. Write one: see docs/levels.md."
        )
    usual = "hard", f"{factor}-hard", f"gb2-{factor.replace('roll', 'rotate')}-hard"
    tests = [level for level in levels.values() if not level.training] or [*levels.values()]
    return next((levels[name] for name in usual if name in levels), tests[-1])


def _narrowed(level: Level, factor: str, intensity: float) -> Level:
    whole = "camera" if factor in CAMERA_PARTS and factor in factors_of(level) else factor
    kept = [name for name in level.factor_names if whole in (name, "")]
    if not kept:
        others = ", ".join(_with_factor(level.suite, factor))
        raise InputError(
            f"Level '{level.name}' does not change {factor or 'anything'}. "
            f"Levels of {level.suite} that do: {others or 'none'}."
        )
    if "embodiment" in kept and intensity != 1:
        raise InputError("Another arm has no intensity. Leave the intensity out.")
    if set(kept) & set(DRIVING_FACTORS) and intensity != 1:
        raise InputError("A weather or a layout has no intensity. Leave the intensity out.")
    dropped = level.only(kept)
    if whole != factor and level.camera != (
        part := Camera(**{factor: getattr(level.camera, factor)})
    ):
        dropped["camera"] = part
    if not dropped and intensity == 1:
        return level
    if level.intensity * intensity > MAX_INTENSITY:
        raise InputError(
            f"Level '{level.name}' has intensity {level.intensity:g} already, and the product may "
            f"be at most {MAX_INTENSITY}. Give a smaller one."
        )
    words = (level.name, factor if dropped else "", f"x{intensity:g}")
    return level.model_copy(
        update={
            **dropped,
            "name": "-".join(filter(None, words)),
            "source": "user",
            "intensity": level.intensity * intensity,
        }
    )
