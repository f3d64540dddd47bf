"""Draw a checkpoint's training frames again, and say how they differ and why.

vigen's checkpoints store a few frames of their training scene, with the simulator's state for each
and their `Origin`: the renderer, camera and versions that drew them. If those states look different
today, the agent meets a visual shift that no level intends.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from vigen.benchmark.agents.entry import Entry
from vigen.benchmark.evaluation.training_frames import (
    Origin,
    StateRenderer,
    TrainingFrames,
    read_training_frames,
)
from vigen.benchmark.messages import note, without_home
from vigen.benchmark.request import EvaluationRequest
from vigen.errors import InputError
from vigen.tasks.spec import TaskSpec

# These two are mean absolute differences between frames, on the scale of 0 to 255.
_ROUNDING = 0.01  # another processor may move an edge by a pixel
_SLIGHT = 1.0  # our two renderers are closer than this

_EXPLAINED = 0.3  # a flip and a gain explain a difference if they leave less than this share of it
_VISIBLE_GAIN = 0.02  # the smallest relative change of brightness that is mentioned

# Each flip reverses these axes of the frames, which are (frame, row, column, colour). The simplest
# come first, and win a tie.
_FLIPS = {
    (): "",
    (1,): "upside down",
    (2,): "mirrored",
    (3,): "in BGR order",
    (1, 2): "turned by 180 degrees",
    (1, 3): "upside down and in BGR order",
}


@dataclass(frozen=True, eq=False)
class FrameCheck:
    """A checkpoint's stored frames, beside the same states as they are drawn today.

    `problem` is empty if they match. Both arrays are None if the stored frames cannot be read.
    """

    problem: str
    stored: np.ndarray | None = None
    today: np.ndarray | None = None


def note_frame_differences(
    entries: Iterable[Entry], request: EvaluationRequest
) -> dict[Entry, FrameCheck]:
    """Check the entries' frames, and warn once of each difference, however many share it."""
    checks = _check_frames(entries, request)
    sources: dict[str, list[str]] = {}
    for entry, check in checks.items():
        if check.problem:
            sources.setdefault(check.problem, []).append(without_home(entry.agent.source))
    for problem, (first, *others) in sources.items():
        more = f" and {len(others)} more" if others else ""
        note(f"Warning: {first}{more}: {problem}")
    return checks


def _check_frames(entries: Iterable[Entry], request: EvaluationRequest) -> dict[Entry, FrameCheck]:
    """Check each entry that carries frames. Each task is built once, and each state drawn once."""
    checks: dict[Entry, FrameCheck] = {}
    groups: dict[tuple[TaskSpec, int], dict[Entry, TrainingFrames]] = {}
    for entry in entries:
        if not (entry.agent.task and entry.agent.path) or entry.task.needs_server:
            continue  # only our own format names a task
        try:
            if frames := read_training_frames(entry.agent.path):
                groups.setdefault((entry.task, frames.image_size), {})[entry] = frames
        except InputError as error:
            checks[entry] = FrameCheck(f"Its training frames were not checked: {error}.")
    for (task, image_size), group in groups.items():
        with StateRenderer(task, image_size, request.renderer, request.options) as state_renderer:
            draw = cache(state_renderer.draw)
            for entry, frames in group.items():
                today = np.stack([draw(state) for state in frames.states])
                same_joints = all(map(state_renderer.fits, frames.states))
                problem = _describe_mismatch(frames, today, state_renderer.origin, same_joints)
                checks[entry] = FrameCheck(problem, frames.pixels, today)
    return checks


def _describe_mismatch(
    frames: TrainingFrames, today: np.ndarray, now: Origin, same_joints: bool
) -> str:
    """Say how the frames differ and what may be the cause, or return "" if they match.

    `same_joints` says whether the stored states fit the joints of today's model.
    """
    stored = frames.pixels.astype(np.float32)
    today = today.astype(np.float32)
    difference = _distance(stored, today)
    # Rounding is excused only if nothing that drew the frames is known to have changed.
    tolerance = _ROUNDING if frames.origin == now else 0
    if difference <= tolerance:
        return ""
    flip, gain = _find_flip_and_gain(stored, today)
    symptoms = []
    if flip:
        symptoms.append(_FLIPS[flip])
    if abs(gain - 1) >= _VISIBLE_GAIN:
        symptoms.append(f"{abs(gain - 1):.0%} {'darker' if gain < 1 else 'brighter'}")
    causes = [*_causes_of_flip(flip), *_changes(frames.origin, now, same_joints)]
    if not causes:
        unrecorded = "the lights or the colour space" if symptoms else "the scene or its assets"
        causes = [f"a change to {unrecorded}, under the same renderer and versions"]
    how = f"are {' and '.join(symptoms)}, and differ from" if symptoms else "differ from"
    effect = (
        "That is slight, and seldom moves a score."
        if difference < _SLIGHT
        else "Its scores may show this mismatch, and not how it generalizes."
    )
    return (
        f"Its training frames {how} today's render by {difference:.3g} of 255 on average. "
        f"Likely cause: {'; '.join(causes)}. {effect}"
    )


def _distance(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.abs(first - second).mean())


def _find_flip_and_gain(stored: np.ndarray, today: np.ndarray) -> tuple[tuple[int, ...], float]:
    """Return the axes to reverse and the gain that turn today's frames into the stored ones.

    If nothing so simple explains the difference, return no axes and a gain of 1.
    """
    gain = float(stored.mean() / today.mean()) if today.any() else 1.0
    residuals = {
        axes: _distance(stored, np.flip(today * gain, axes).clip(max=255))  # () flips nothing
        for axes in _FLIPS
    }
    flip = min(residuals, key=residuals.__getitem__)
    if residuals[flip] < _EXPLAINED * _distance(stored, today):
        return flip, gain
    return (), 1.0


def _causes_of_flip(axes: Sequence[int]) -> Iterator[str]:
    if 1 in axes or 2 in axes:
        yield "a flip of the image"
    if 3 in axes:
        yield "the channel order"


def _changes(then: Origin, now: Origin, same_joints: bool) -> Iterator[str]:
    """Yield what has changed since training, first what tends to alter a frame the most."""
    if not same_joints or then.bodies != now.bodies:
        parts = sorted(set(then.bodies) ^ set(now.bodies))
        yield f"another robot (the models differ in {', '.join(parts[:3]) or 'their joints'})"
    if then.camera != now.camera:
        yield f"the camera ({then.camera} then, {now.camera} now)"
    elif np.round(then.camera_pose, 6).tolist() != np.round(now.camera_pose, 6).tolist():
        yield f"the camera ({now.camera} has another pose or field of view)"
    if then.renderer != now.renderer:
        yield (
            f"the renderer ({then.renderer} then, {now.renderer} now; "
            f"--renderer {then.renderer} goes back)"
        )
    before, after = _versions(then), _versions(now)
    for name in sorted(before.keys() & after.keys()):
        if before[name] != after[name]:
            yield f"the version of {name} ({before[name]} then, {after[name]} now)"


def _versions(origin: Origin) -> Mapping[str, object]:
    return {
        **origin.simulators,
        "the task": origin.task_version,
        f"the {origin.renderer} renderer": origin.renderer_version,
    }
