"""Each factor alone, at any strength; and a task's options."""

import numpy as np
import pytest

import vigen
from vigen.difficulty_presets.factors import select_levels
from vigen.difficulty_presets.loader import load_level
from vigen.tasks import registry
from vigen.tasks.identity import describe

VISUAL = ("color", "texture", "light", "background", "camera")
CASES = [
    (task, factor)
    for task in ("robosuite/lift", "dmc/walker-walk", "locomotion/unitree-walk", "adroit/door")
    for factor in VISUAL
    if (task, factor) != ("dmc/walker-walk", "texture")  # no DMC level has one
]


def seen(task, *level, **options):
    with vigen.make(task, *level, **options) as env:
        env.reset(seed=0, options={"episode": 1})
        for _ in range(2):
            env.step(np.full(env.action_space.shape, 0.3))
        return env.unwrapped.render().astype(int), env.unwrapped.data.qpos.tobytes()


@pytest.mark.parametrize(("task", "factor"), CASES)
@pytest.mark.slow
def test_the_change_grows_from_nothing_with_the_intensity(task, factor):
    clean, state = seen(task)
    results = [seen(task, factor=factor, intensity=x) for x in (0, 0.1, 1)]
    none, little, whole = (abs(frame - clean).mean() for frame, _ in results)
    assert 0 == none < little < whole
    assert all(shifted == state for _, shifted in results)


def test_a_clip_is_mixed_with_what_it_replaces():
    clean, whole, part = (seen("cup-catch", "video-hard", intensity=x)[0] for x in (0, 1, 0.25))
    assert abs(part - (0.75 * clean + 0.25 * whole)).max() <= 0.5


def test_a_factor_alone_takes_the_draws_that_it_has_in_the_level_times_the_intensity():
    def lights(*level, **options):
        env = vigen.make("adroit/pen", *level, image_size=8, **options)
        env.reset(seed=3)
        env.step(np.zeros(24))
        return np.hstack([env.unwrapped.data.light_xpos, env.unwrapped.model.light_diffuse])

    clean, hard = lights(), lights("hard")
    assert lights("hard", factor="Lighting", intensity=0.5) == pytest.approx((clean + hard) / 2)
    assert np.array_equal(lights("hard", factor="color"), clean)


def test_each_factor_and_intensity_is_a_level_with_a_name_and_an_id_of_its_own():
    levels = select_levels("dmc", ["train", "hard"], ["light", "colour"], [0.5, 1])
    assert [(level.name, level.custom) for level in levels] == [
        ("train", False),
        *[(f"hard-{f}-x{x}", True) for f in ("light", "color") for x in (0.5, 1)],
    ]
    task = registry.find_task("cup-catch")
    assert len({describe(task, lv, "portable", "builtin")["factors"] for lv in levels}) == 5
    assert select_levels("dmc", [], ["camera"], [1]) == [load_level("dmc", "camera-hard")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"factor": "ligth"}, "Did you mean 'light'"),
        ({"level": "hard", "factor": "camera"}, "that do: camera-easy, camera-hard"),
        ({"level": "train", "intensity": 0.5}, "does not change anything"),
        ({"factor": "embodiment", "intensity": 0.5}, "no intensity"),
        ({"task": "cup-catch", "factor": "arm"}, "No level of dmc changes embodiment"),
        *[({"intensity": x}, "from 0") for x in (-1, 50, float("nan"), "half")],
        ({"camera": "side"}, "no option 'camera'"),
        ({"task": "unitree-walk", "camera": "front"}, "trunk, side"),
        ({"task": "unitree-walk", "action": "radians"}, "Did you mean 'actions'"),
    ],
)
def test_what_cannot_be_run_is_refused(options, message):
    with pytest.raises(vigen.InputError, match=message):
        vigen.make(**{"task": "lift", **options})


def test_a_tasks_options_change_what_they_name():
    frame, state = seen("unitree-walk")
    side_frame, side_state = seen("unitree-walk", camera="Side")
    assert side_state == state and abs(side_frame - frame).mean() > 5
    assert seen("unitree-walk", actions="radians")[1] != state
