"""What a level needs of a task, and whether the task has it."""

from vigen import names
from vigen.difficulty_presets.schema import DRIVING_FACTORS, STOCK_PREFIX, Level
from vigen.errors import InputError
from vigen.tasks.simulation import SceneParts


def covered_surfaces(level: Level, task: str) -> set[str]:
    """Those that take a texture or a clip."""
    textured = {surface for scene in level.scenes(task) for surface in scene}
    return textured.union(level.background.surfaces if level.background else ())


def changed_surfaces(level: Level, task: str) -> tuple[str, ...]:
    colored = set(level.color.parts if level.color else ()) - {"body"}
    return tuple(sorted(covered_surfaces(level, task) | colored))


def check_level(level: Level, task: str, parts: SceneParts) -> None:
    """Refuse a level that names what the task lacks: it would pass for an easier test."""
    if driving := [name for name in level.factor_names if name in DRIVING_FACTORS]:
        raise InputError(f"Level '{level.name}' changes {driving[0]}, which only CARLA has.")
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
    has_alpha = level.background and level.background.floor_alpha_for(task) is not None
    needed = covered_surfaces(level, task) | ({"floor"} if has_alpha else set())
    files = sorted(parts.stock_textures().glob("*.png")) if parts.stock_textures else []
    colorable = [
        name for name, surface in parts.surfaces.items() if name == "sky" or surface.texture
    ]
    for kind, given, valid in (
        ("surface", sorted(needed), parts.surfaces),
        (
            "part",
            level.color.parts if level.color else (),
            colorable + ["body"] * bool(parts.paint_body),
        ),
        ("arm", level.embodiment.arms if level.embodiment else (), parts.arms),
        ("texture", level.stock_textures(task), [STOCK_PREFIX + path.stem for path in files]),
    ):
        for name in given:
            spelling = names.resolve(name, valid, f"{kind} for {task} in level '{level.name}':")
            if spelling != name:
                raise InputError(
                    f"Level '{level.name}': write the {kind} '{name}' as '{spelling}'."
                )
