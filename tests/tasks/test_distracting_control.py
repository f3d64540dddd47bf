"""The dcs levels against recordings of DMC-GB's Distracting Control. -rP prints the errors."""

import numpy as np
import pytest

import vigen
from vigen.difficulty_presets.footage import _DAVIS_TRAINING
from vigen.difficulty_presets.loader import levels_of, load_level
from vigen.tasks.engine import mujoco
from vigen.tasks.shifts.background import bounced_frame

CASES = [(task, x) for task in ("walker-walk", "cartpole-swingup") for x in (0.1, 0.3, 0.5)]


@pytest.fixture(scope="module")
def recordings(shared):
    return shared / "assets/more-recordings"


@pytest.fixture(scope="module")
def davis(recordings, tmp_path_factory):
    """The recordings' four clips, laid out as DAVIS's sixty."""
    folder = tmp_path_factory.mktemp("DAVIS")
    footage = dict(np.load(recordings / "dcs-footage.npz"))
    for number, name in enumerate(_DAVIS_TRAINING):
        (folder / name).mkdir()
        for frame in range(6):
            jpeg = footage[f"clip{number % 4}_{frame:05d}"].tobytes()
            (folder / name / f"{frame:05d}.jpg").write_bytes(jpeg)
    return folder


def test_a_clip_shows_its_last_frame_twice_when_it_turns():
    def shown(first, direction):
        return [bounced_frame(4, first, direction, changes) for changes in range(9)]

    assert shown(1, 1) == [1, 2, 3, 3, 2, 1, 0, 1, 2]
    assert shown(3, -1) == [3, 2, 1, 0, 1, 2, 3, 3, 2]
    assert shown(0, -1) == [0, 0, 1, 2, 3, 3, 2, 1, 0]
    assert bounced_frame(1, 0, -1, 5) == 0


def test_the_levels_follow_dmc_gbs_protocol():
    levels = [level for level in levels_of("dmc").values() if level.source == "dcs"]
    protocol = load_level("dmc", "gb-train")
    assert len(levels) == 8
    assert all((v.episodes, v.action_repeat) == (30, protocol.action_repeat) for v in levels)


@pytest.mark.parametrize(("task", "intensity"), CASES)
def test_episodes_with_the_recorded_draws(recordings, davis, task, intensity):
    recording = dict(np.load(recordings / f"dcs-{task}-{intensity}.npz"))
    env = vigen.make(task, f"dcs-{intensity}", videos=davis).unwrapped
    assert env._repeat == recording["action_repeat"]
    model, data, shifts = env.model, env.data, env._viewer.randomizer._shifts
    background, errors = shifts["background"], []
    for k, clip in enumerate(recording["clip"]):
        for seed in range(100):  # any episode that plays the recorded footage
            env.reset(seed=seed)
            if _DAVIS_TRAINING.index(background._clip._files[0].parent.name) % 4 == clip % 4:
                break
        background._first = recording["clip_frame"][k, 0]
        background._direction = recording["direction"][k]
        data.qpos[:], data.qvel[:] = recording["qpos"][k, 0], recording["qvel"][k, 0]
        mujoco.mj_forward(model, data)
        frames = dict(zip(recording["frame_steps"], recording["frames"][k], strict=True))
        for step in range(13):
            if step:
                reward = env.step(recording["actions"][k, step - 1])[1]
                assert reward == pytest.approx(recording["rewards"][k, step - 1], abs=1e-5)
            assert background.frame_number() == recording["clip_frame"][k, step]
            if step in frames:
                env._viewer.randomizer.pose(data)
                model.mat_rgba[:, :3] = recording["mat_rgba"][k, step, :, :3]
                data.cam_xpos[0] = recording["cam_xpos"][k, step]
                data.cam_xmat[0] = recording["cam_xmat"][k, step].ravel()
                errors.append(abs(env._viewer.renderer.render(data) - frames[step].astype(int)))
    worst = np.mean(errors, axis=(1, 2, 3)).max()
    print(f"frames differ by {worst:.2f}")
    assert worst <= 1


@pytest.mark.slow
@pytest.mark.parametrize(("task", "intensity"), CASES)
def test_resets_change_the_scene_as_much(recordings, davis, task, intensity):
    theirs = np.load(recordings / f"dcs-{task}-{intensity}-resets.npz")["change"]
    shifted, plain = vigen.make(task, f"dcs-{intensity}", videos=davis), vigen.make(task)
    ours = [
        abs(shifted.reset(seed=seed)[0] - plain.reset(seed=seed)[0].astype(int)).mean()
        for seed in range(32)
    ]
    print(f"change {np.mean(ours):.1f} against {theirs.mean():.1f}")
    standard_error = np.sqrt((np.var(ours) + theirs.var()) / 32)
    assert abs(np.mean(ours) - theirs.mean()) < 3 * standard_error
