"""Describe all that decides an environment's pixels, physics and seeds.

An evaluation adds its own settings, such as the number of episodes, and hashes the whole into the
protocol id. So a change to a key or a value here keeps new scores from being ranked with old ones.
"""

from collections.abc import Mapping
from importlib import metadata
from typing import Any

from vigen.difficulty_presets import packs
from vigen.difficulty_presets.schema import Level
from vigen.errors import InputError
from vigen.files import short_id
from vigen.tasks.arguments import check_task_names
from vigen.tasks.render import describe_renderer, find_renderer
from vigen.tasks.spec import TaskSpec
from vigen.tasks.wrapped.description import WrappedEnv


def describe(
    spec: TaskSpec,
    level: Level,
    renderer: str,
    assets: str,
    image_size: int | None = None,
    action_repeat: int | None = None,
    options: Mapping[str, object] | None = None,
) -> dict[str, Any]:
    """Return all that decides a MuJoCo task's episodes, as JSON data.

    `assets` names the pack of textures and clips: `builtin` or `paper`.

    It also checks the level, fetches its assets and tries the renderer, so call it before any work.
    """
    from vigen.tasks.shifts.checks import check_level

    if spec.needs_server:
        raise InputError(
            f"{spec.id} is drawn by a CARLA server, and this command takes MuJoCo's tasks only. "
            "To see it, run vigen-eval with --video."
        )
    check_level(level, spec.scene, spec.simulation_class().parts(spec.scene))
    pack = packs.find_pack(assets)
    files = level.pack_files(spec.scene)
    renderer = find_renderer(renderer)
    other_options = spec.changed_options(options or {})
    description: dict[str, Any] = {
        **common_parts(spec, level, image_size, action_repeat),
        "assets": {"pack": pack, "sha256": packs.fingerprint(pack, files)} if files else None,
        "camera": other_options.pop("camera", spec.camera),  # an option with a key of its own
        "renderer": renderer,
        "renderer_version": describe_renderer(renderer),
        "simulators": {name: metadata.version(name) for name in spec.simulators},
    }
    if spec.wrapped:
        description["environment"] = _checked_fingerprint(spec.wrapped)
    if other_options:
        description["options"] = other_options
    if level.footage:  # background clips that come from outside the pack
        description["videos"] = level.footage.model_dump(exclude={"clips"})
    return description


def _checked_fingerprint(wrapped: WrappedEnv) -> str:
    """Check a registered Gymnasium environment, and return the hash of its model and code."""
    from vigen.tasks.wrapped.checks import check_environment
    from vigen.tasks.wrapped.survey import survey_of

    check_environment(wrapped)
    return survey_of(wrapped).fingerprint


def common_parts(
    spec: TaskSpec, level: Level, image_size: int | None, action_repeat: int | None
) -> dict[str, Any]:
    """Return the parts of a description that every suite has, whatever draws it."""
    check_task_names(level)
    return {
        "task": spec.id,
        "task_version": spec.version,
        "horizon": spec.horizon,
        "level": level.name,
        "level_version": level.version,
        "factors": short_id(level.factors(spec.scene)),  # a hash of all that the level changes
        "variants": list(level.variants),
        "assets": None,
        "camera": spec.camera,
        "image_size": spec.checked_image_size(image_size),
        "action_repeat": action_repeat or spec.action_repeat_at(level),
    }
