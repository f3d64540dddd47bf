"""Check that a task has all that a level changes.

`task` is always the simulator's name for the task, `TaskSpec.scene`. A level's *scenes* are
something else: each is one assignment of textures to surfaces, such as the floor and the sky.
"""

from collections.abc import Collection, Iterable

from vigen import names
from vigen.difficulty_presets.schema import DRIVING_FACTORS, STOCK_PREFIX, Level
from vigen.errors import InputError
from vigen.tasks.simulation import SceneParts


def covered_surfaces(level: Level, task: str) -> set[str]:
    """Return the surfaces that take a texture or a clip."""
    textured = {surface for scene in level.scenes(task) for surface in scene}
    return textured.union(level.background.surfaces if level.background else ())


def changed_surfaces(level: Level, task: str) -> tuple[str, ...]:
    """Return the surfaces that take a texture, a clip or a palette's colours."""
    colored = set(level.color.parts if level.color else ()) - {"body"}  # the robot is no surface
    return tuple(sorted(covered_surfaces(level, task) | colored))


def check_level(level: Level, task: str, parts: SceneParts) -> None:
    """Refuse a level that names what the task lacks.

    To skip that change silently would score an easier test under the level's name.
    """
    for factor in level.factor_names:
        if factor in DRIVING_FACTORS:
            raise InputError(f"Level '{level.name}' changes {factor}, which only CARLA has.")
    if level.texture and not level.texture.scenes_of(task):
        raise InputError(f"Level '{level.name}' lists no scenes for '{task}' under texture.scenes.")
    if level.camera and level.camera.shift and not level.camera.shift_for(task):
        raise InputError(
            f"Level '{level.name}' lists no rectangle for '{task}' under camera.shift."
        )
    if level.source == "dmc-gb2" and level.background and "screen" not in parts.surfaces:
        raise InputError(
            f"DMC-GB2 has no video for {task}, only for the walker, cheetah, cartpole, finger and "
            f"cup. Leave '{level.name}' out there."
        )
    _check_names(level, task, parts)


def _check_names(level: Level, task: str, parts: SceneParts) -> None:
    """Refuse a surface, part, arm or texture that the task lacks, or spells in another way."""

    def check(kind: str, given: Iterable[str], valid: Collection[str]) -> None:
        for name in given:
            spelling = names.resolve(name, valid, f"{kind} for {task} in level '{level.name}':")
            if spelling != name:
                raise InputError(
                    f"Level '{level.name}': write the {kind} '{name}' as '{spelling}'."
                )

    surfaces = covered_surfaces(level, task)
    if level.background and level.background.floor_alpha_for(task) is not None:
        surfaces.add("floor")
    check("surface", sorted(surfaces), parts.surfaces)

    if level.color:
        # A palette can colour the sky, and any surface that has a texture of its own.
        colorable = [
            name for name, surface in parts.surfaces.items() if name == "sky" or surface.texture
        ]
        if parts.paint_body:
            colorable.append("body")
        check("part", level.color.parts, colorable)

    if level.embodiment:
        check("arm", level.embodiment.arms, parts.arms)

    # Stock textures are those that come with the simulator.
    files = sorted(parts.stock_textures().glob("*.png")) if parts.stock_textures else []
    check("texture", level.stock_textures(task), [STOCK_PREFIX + path.stem for path in files])
