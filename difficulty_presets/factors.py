"""Run one factor of a level alone, or a level at another strength.

A *factor* is one kind of change that a level makes, such as `light` or `camera`. *Intensity* scales
the changes: 0 is the training scene, and 1 the level as written.
"""

from collections.abc import Sequence
from numbers import Real
from pathlib import Path

from vigen import names
from vigen.difficulty_presets.added_shifts import REGISTERED
from vigen.difficulty_presets.footage import with_footage
from vigen.difficulty_presets.loader import levels_of, load_level
from vigen.difficulty_presets.schema import DRIVING_FACTORS, FACTORS, MAX_INTENSITY, Camera, Level
from vigen.errors import InputError

# The fields of the factor `camera` that can run alone: a turn about the camera's own axis, and a
# turn that slides the image sideways or up and down.
CAMERA_PARTS = ("roll", "shift")
_EVERY_FACTOR = ""  # in place of a factor's name: keep all that the level changes
_ALIASES = {
    "rotate": "roll",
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
    """Return each level with each factor alone, at each intensity.

    With no level given, a factor is taken from the hardest level that has it. `videos` is the
    user's folder of background clips, for the levels that can play them.
    """
    factors = [find_factor(factor) for factor in factors]
    given = with_footage([load_level(suite, level) for level in levels], videos)
    if not (factors or intensities):
        return given
    # Only a level that changes something can be narrowed to a factor, or scaled.
    shifted = [level for level in given if level.factor_names]
    if not shifted:
        # Either no level was given, and the loop below takes the hardest. Or none of those given
        # changes anything, and `_narrow` raises an error that names the levels that would do.
        shifted = given
    # The training scene is kept beside the others, since they are compared with it.
    selected = [level for level in given if level not in shifted]
    for factor in factors or [_EVERY_FACTOR]:
        for level in shifted or [_hardest_level(suite, factor)]:
            for intensity in intensities or [1]:
                selected.append(_narrow(level, factor, _checked_intensity(intensity)))
    return selected


def find_factor(name: str, *others: str) -> str:
    """Return the factor that `name` spells. `others` are further names to accept."""
    known = *FACTORS, *CAMERA_PARTS, *REGISTERED, *others  # REGISTERED: plug-ins' shifts
    return names.resolve(str(name), known, "factor", _ALIASES)


def factors_of(level: Level) -> tuple[str, ...]:
    """Return the level's factors that can run alone."""
    camera_parts = [part for part in CAMERA_PARTS if getattr(level.camera, part, None)]
    return *level.factor_names, *camera_parts


def _checked_intensity(intensity: float) -> float:
    if not isinstance(intensity, Real) or not 0 <= float(intensity) <= MAX_INTENSITY:
        raise InputError(
            f"The intensity is {intensity!r}. Give a number from 0 (the training scene) to "
            f"{MAX_INTENSITY}; 1 is the level's own."
        )
    return abs(float(intensity))  # -0.0 would get a name and an id of its own


def _levels_with(suite: str, factor: str) -> dict[str, Level]:
    levels = levels_of(suite)
    if factor == _EVERY_FACTOR:
        return {name: level for name, level in levels.items() if level.factor_names}
    return {name: level for name, level in levels.items() if factor in factors_of(level)}


def _hardest_level(suite: str, factor: str) -> Level:
    """Return the level from which a factor is taken when the user names none.

    It is chosen by name, or else is the last test level that has the factor.
    """
    levels = _levels_with(suite, factor)
    if not levels:
        raise InputError(
            f"No level of {suite} changes {factor or 'anything'}. Write one: see docs/levels.md."
        )
    # The `gb2-` levels are DMC-GB2's, which says `rotate` for our `roll`.
    for name in ("hard", f"{factor}-hard", f"gb2-{factor.replace('roll', 'rotate')}-hard"):
        if name in levels:
            return levels[name]
    tests = [level for level in levels.values() if not level.training]
    return tests[-1] if tests else list(levels.values())[-1]


def _narrow(level: Level, factor: str, intensity: float) -> Level:
    """Return the level with one factor alone, at `intensity` times its own strength."""
    is_camera_part = factor in CAMERA_PARTS and factor in factors_of(level)
    if factor == _EVERY_FACTOR:
        kept = list(level.factor_names)
    else:
        wanted = "camera" if is_camera_part else factor
        kept = [name for name in level.factor_names if name == wanted]
    if not kept:
        others = ", ".join(_levels_with(level.suite, factor))
        raise InputError(
            f"Level '{level.name}' does not change {factor or 'anything'}. "
            f"Levels of {level.suite} that do: {others or 'none'}."
        )
    if "embodiment" in kept and intensity != 1:
        raise InputError("Another arm has no intensity. Leave the intensity out.")
    if set(kept) & set(DRIVING_FACTORS) and intensity != 1:
        raise InputError("A weather or a layout has no intensity. Leave the intensity out.")
    changes = level.only(kept)  # field updates that remove the other factors
    if is_camera_part:
        camera = Camera(**{factor: getattr(level.camera, factor)})
        if camera != level.camera:
            changes["camera"] = camera
    if not changes and intensity == 1:
        return level
    if level.intensity * intensity > MAX_INTENSITY:
        raise InputError(
            f"Level '{level.name}' has intensity {level.intensity:g} already, and the product may "
            f"be at most {MAX_INTENSITY}. Give a smaller one."
        )
    # The new level's name is like `hard-light-x0.5`.
    words = (level.name, factor if changes else "", f"x{intensity:g}")
    return level.model_copy(
        update={
            **changes,
            "name": "-".join(filter(None, words)),
            "source": "user",
            "intensity": level.intensity * intensity,
        }
    )
