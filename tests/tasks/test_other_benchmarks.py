"""DMC-GB2 against its recordings, and Distracting Control against its stated ranges and rates."""

import math
import shutil

import numpy as np
import pytest
from PIL import Image

import vigen
from vigen.benchmark.evaluation import video
from vigen.difficulty_presets import paper_pack
from vigen.difficulty_presets.factors import select_levels
from vigen.difficulty_presets.loader import levels_of, load_level
from vigen.results.records.runs import read_run
from vigen.results.scores.floors import Floors
from vigen.results.scores.pooling import Score
from vigen.results.sources.runs import evidence_of_runs
from vigen.tasks import registry
from vigen.tasks.engine import mujoco
from vigen.tasks.identity import describe
from vigen.tasks.shifts import turn

pytestmark = pytest.mark.filterwarnings("ignore:Distracting Control plays")
RECORDED_POSE, RECORDED_PALETTE = 37, 5


def shifts_of(env):
    return env.unwrapped._viewer.randomizer._shifts


def recorded_level(name, episode):
    """The level, such that `episode` plays video1.mp4, which is among the paper's files at hand."""
    level = load_level("dmc", f"gb2-{name}")
    if not level.background:
        return level
    first = {"clips": 2, "first": (1 + episode) % 2}
    return level.model_copy(update={"background": level.background.model_copy(update=first)})


@pytest.mark.parametrize("task", ["walker-walk", "cheetah-run", "cartpole-swingup", "cup-catch"])
def test_frames_match_dmc_gb2s_recordings(task, shared, monkeypatch):
    monkeypatch.setattr(paper_pack, "fetch", lambda f: {n: shared / "assets/paper" / n for n in f})
    recording, errors = np.load(shared / f"assets/dmc-gb2/{task}.npz"), {}
    for name in (key.removesuffix("/frames") for key in recording if key.endswith("/frames")):
        is_turned = name.startswith(("rotate", "shift"))
        episode = list(turn.ORDER).index(RECORDED_POSE) if is_turned else RECORDED_PALETTE
        with vigen.make(task, recorded_level(name, episode), assets="paper") as env:
            env.reset(seed=0, options={"episode": episode})
            if "camera turn" in shifts_of(env):
                vertical, sideways = recording.get(f"{name}/shift_degrees", (0, 0))
                drawn = sideways, vertical, recording.get(f"{name}/roll_degrees", 0)
                np.testing.assert_allclose(shifts_of(env)["camera turn"].degrees, drawn, atol=1e-6)
            model, data = env.unwrapped.model, env.unwrapped.data
            for frame, qpos in zip(
                recording[f"{name}/frames"], recording[f"{name}/qpos"], strict=True
            ):
                data.qpos[:] = qpos
                mujoco.mj_forward(model, data)
                error = abs(env.unwrapped.render() - frame.astype(float)).mean()
                errors[name] = max(errors.get(name, 0), round(float(error), 2))
                for _ in range(10):
                    env.unwrapped._viewer.advance()
    print(errors)
    assert len(errors) == 11 and max(errors.values()) <= 2.5


def test_100_episodes_take_each_roll_and_each_point_of_the_edge_once():
    env, drawn = vigen.make("cup-catch", "gb2-rotate-shift-hard", image_size=8), []
    for episode in range(100):
        env.unwrapped._viewer.start(3, episode)
        drawn.append(shifts_of(env)["camera turn"].degrees)
    sideways, vertical, rolls = np.transpose(drawn)
    np.testing.assert_allclose(sorted(rolls), np.linspace(-180, 180, 100, endpoint=False))
    assert list(rolls) != sorted(rolls) and len({*zip(sideways, vertical, strict=True)}) == 100
    sides = [np.isclose(*pair).sum() for pair in ((abs(sideways), 6), (abs(vertical - 3), 9))]
    assert sides == [52, 52]  # with their corners


def test_any_suite_can_roll_and_shift_and_either_runs_alone(tmp_path):
    (tmp_path / "turned.yaml").write_text("camera: {roll: 180, shift: {sideways: 5}}")
    upside_down = {"episode": int(np.argmin(turn.ORDER))}
    with vigen.make("adroit/pen") as plain:
        expected = plain.reset(seed=0, options=upside_down)[0]["pixels"][:, ::-1, ::-1]
    errors = {}
    for factor in ("roll", "camera"):
        with vigen.make("adroit/pen", tmp_path / "turned.yaml", factor=factor) as env:
            seen = env.reset(seed=0, options=upside_down)[0]["pixels"]
        errors[factor] = abs(seen - expected.astype(float)).mean()
    assert errors["roll"] < 1 < 5 < errors["camera"]
    assert select_levels("dmc", [], ["shift"], [0.5])[0].name == "gb2-shift-hard-x0.5"


def wandering(task, x, episodes, steps, action_repeat=2, **options):
    """By episode and agent step: colours, the camera's pose, and the clip's frame."""
    env = vigen.make(task, f"dcs-{x}", image_size=8, action_repeat=action_repeat, **options)
    model, data, randomizer = (
        env.unwrapped.model,
        env.unwrapped.data,
        env.unwrapped._viewer.randomizer,
    )
    seen = []
    for episode in range(episodes):
        env.reset(seed=0, options={"episode": episode})
        for _ in range(steps):
            orbit, clip = shifts_of(env)["camera orbit"], shifts_of(env)["background"]
            mujoco.mj_camlight(model, data)
            orbit.pose(data)
            pose = data.cam_xpos[0].copy(), data.cam_xmat[0].copy(), orbit.roll
            seen.append((model.mat_rgba.copy(), *pose, clip.frame_number()))
            randomizer.advance()
    parts = (np.array(part) for part in zip(*seen, strict=True))
    return env, *(part.reshape(episodes, steps, *part.shape[1:]) for part in parts)


@pytest.mark.parametrize("x", [0.025, 0.5])
def test_distractions_keep_to_their_ranges_and_rates(x):
    with vigen.make("cartpole-swingup") as plain:
        own = plain.unwrapped.model.mat_rgba[:, :3].copy()
    env, rgba, places, axes, rolls, frames = wandering("cartpole-swingup", x, 30, 60)

    colors = rgba[..., :3]
    assert 0.98 * x < abs(colors - own).max() <= x + 1e-6 and 0 <= colors.min() <= colors.max() <= 1
    free = (abs(colors - own) < 0.8 * x) & (abs(colors - 0.5) < 0.4)
    assert np.diff(colors, axis=1)[free[:, :-1]].std() == pytest.approx(0.03 * x, rel=0.03)
    assert rgba[0, 0, env.unwrapped.model.material("grid").id, 3] == pytest.approx(0.3)

    radius, reach = np.linalg.norm(places, axis=-1), math.pi * x / 2
    stock = math.hypot(4, 1)  # the camera stands at (0, -4, 1)
    measured = {
        (1 - 0.5 * x, 1 + 1.5 * x): radius / stock,
        (-reach, reach): np.arctan2(places[..., 1], places[..., 0]) + math.pi / 2,
        (math.atan2(4, 1) - reach, min(math.atan2(4, 1) + reach, math.pi / 2)): np.arccos(
            places[..., 2] / radius
        ),
        (0, 1.01 * 0.4 * x * stock / 4): np.linalg.norm(np.diff(places, axis=1), axis=-1),
        (-math.pi * x / 50, math.pi * x / 50): np.diff(rolls, axis=1),
        (-reach - 1e-12, reach): rolls,
    }
    for (low, high), values in measured.items():
        assert low - 1e-9 <= values.min() and values.max() <= high + 1e-9
        assert np.ptp(values) > 0.85 * (high - low)
    spins = np.diff(rolls, axis=1)
    loose = (abs(rolls[:, 1:-1]) < 0.8 * reach) & (abs(spins[:, :-1]) < math.pi * x / 100)
    assert np.diff(spins, axis=1)[loose].std() == pytest.approx(math.pi * x / 300, rel=0.15)

    sight, target = -axes.reshape(-1, 3, 3)[:, :, 2], [0, 0, 1] - places.reshape(-1, 3)
    assert np.linalg.norm(np.cross(sight, target), axis=1).max() < 0.05
    assert set(np.diff(frames).ravel()) == {-1, 1} and len(set(frames[:, 0])) > 20


def test_distractions_change_at_every_second_control_step():
    usual, slower, faster = (
        wandering("walker-walk", 0.2, 1, 16 // repeat, action_repeat=repeat)[1:]
        for repeat in (2, 1, 4)
    )
    for part, held, skipping in zip(usual, slower, faster, strict=True):
        np.testing.assert_array_equal(part.repeat(2, axis=1), held)
        np.testing.assert_array_equal(part[:, ::2], skipping)


def write_frames(folder, color, count=3):
    folder.mkdir(parents=True)
    for number in range(count):
        shade = np.multiply(color, 1 - number / 20).astype(int)
        Image.new("RGB", (32, 18), tuple(shade)).save(folder / f"{number * 5}.jpg")


def sky_level(folder):
    (folder / "mine.yaml").write_text("background: {folder: video-hard, clips: 9, surfaces: [sky]}")
    return folder / "mine.yaml"


def test_davis_plays_its_first_training_videos_and_enters_the_protocol(tmp_path):
    frames = tmp_path / "DAVIS/JPEGImages/480p"
    for name, color in {
        "bear": (250, 0, 0),
        "blackswan": (0, 250, 0),
        "bmx-bumps": (0, 0, 250),
    }.items():
        write_frames(frames / name, color)

    def parts(videos, name="dcs-0.025"):
        [level] = select_levels("dmc", [name], [], [], videos)
        return describe(registry.find_task("cartpole-swingup"), level, "portable", "builtin")

    with vigen.make("cartpole-swingup", "dcs-0.025", videos=tmp_path, frame_stack=1) as env:
        assert {env.reset(seed=k)[0][:, 0].sum(axis=1).argmax() for k in range(8)} == {0, 2}
        assert [file.stem for file in shifts_of(env)["background"]._clip._files] == ["0", "5", "10"]
    before, moved = parts(tmp_path), shutil.copytree(frames, tmp_path / "elsewhere")
    assert before == parts(frames) == parts(moved) and before["videos"]["is_davis"]
    assert before["assets"] is None and parts(None)["assets"]["pack"] == "builtin"
    Image.new("RGB", (32, 18)).save(frames / "bear/0.jpg")
    assert parts(tmp_path)["videos"] != before["videos"]
    with pytest.raises(vigen.InputError, match="lacks the video boat"):
        parts(tmp_path, "dcs-0.1")


def test_a_folder_of_clips_serves_a_level_of_ones_own_and_is_no_davis(here, capfd):
    (here / "clips").mkdir()
    green = np.full((64, 64, 3), (0, 200, 0), np.uint8)
    (here / "clips/Lawn.MP4").write_bytes(video.encode([green] * 2))
    (here / "clips/._Lawn.MP4").write_text("what macOS leaves")
    with vigen.make("cartpole-swingup", sky_level(here), videos="clips") as env:
        assert abs(env.reset(seed=0)[0][-3:, 0, 0] - [0, 200, 0]).max() < 4
    settings = {"task": "cartpole-swingup", "episodes": 1, "workers": 1, "out": "run"}
    vigen.evaluate("zero", "dmc", ["dcs-0.1", "video-hard"], videos="clips", **settings)
    said = capfd.readouterr().err
    assert "video-hard: --videos does not apply" in said and "1 clips of your footage" in said
    [protocol] = [p for p in read_run(here / "run").info.protocols if p.level == "dcs-0.1"]
    assert "its footage is not DAVIS" in protocol.off_protocol


@pytest.mark.parametrize(
    ("level", "content", "message"),
    [
        ("dcs-0.1", None, "holds no footage"),
        ("dcs-0.1", "no film", r"a.mp4 is damaged"),
        ("video-hard", "", "is for the dcs levels"),
    ],
)
def test_bad_footage_gets_one_message(tmp_path, level, content, message):
    if content is not None:
        (tmp_path / "a.mp4").write_text(content)
    with pytest.raises(vigen.InputError, match=message):
        vigen.make("cartpole-swingup", level, videos=tmp_path).reset()


def test_without_footage_it_says_so():
    with pytest.warns(UserWarning, match="For DAVIS, give videos"):
        vigen.make("cartpole-swingup", "dcs-0.1", pixels=False)


def test_every_task_has_floors_and_they_serve_the_new_levels(here):
    assert all(
        len(Floors().at("dmc", "train", [t.name], [""])) == 2 for t in registry.tasks_of("dmc")
    )
    new = [v for v in levels_of("dmc").values() if v.source in ("dmc-gb2", "dcs") or v.training]
    vigen.evaluate("zero", "dmc", new, task="cheetah-run", episodes=1, workers=1, out="run")
    cells = evidence_of_runs([read_run(here / "run")]).cells
    floor = max(each.mean for each in Floors().at("dmc", "train", ["cheetah-run"], [""]))
    slower = max(each.mean for each in Floors().at("dmc", "gb-train", ["cheetah-run"], [""]))
    expected = [slower if cell.level.startswith("dcs") else floor for cell in cells]
    assert [Floors().highest_under(Score((cell,))) for cell in cells] == expected
    assert len(cells) == 22
