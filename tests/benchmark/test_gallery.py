import av
import numpy as np
import pytest
from PIL import Image

import vigen
from vigen.benchmark.cli import main
from vigen.benchmark.evaluation.video import newest_frame
from vigen.benchmark.gallery import Row, Sheet


def seen(task, level=None, episode=0, **options):
    env = vigen.make(task, level, **options)
    return newest_frame(env.reset(seed=0, options={"episode": episode})[0])


def shows(picture, frame):
    """Whether the picture holds exactly this frame somewhere."""
    picture, side = np.asarray(picture), len(frame)
    corners = np.argwhere((picture == frame[0, 0]).all(axis=2))
    return any(np.array_equal(picture[y : y + side, x : x + side], frame) for y, x in corners)


def test_sheet_and_film_hold_exactly_what_the_agent_sees(tmp_path):
    flags = "--task cartpole-swingup --factor background --intensity 0.5 --episode 3 --steps 2"
    assert main(["gallery", *flags.split(), "--animation", "mp4", "--out", str(tmp_path)]) == 0
    sheet = Image.open(tmp_path / "dmc.png")
    assert shows(sheet, seen("cartpole-swingup", "train", 3))
    assert shows(sheet, seen("cartpole-swingup", None, 3, factor="background", intensity=0.5))
    with av.open(tmp_path / "dmc.mp4") as film:
        first, _, last = (frame.to_ndarray(format="rgb24") for frame in film.decode(video=0))
    assert np.array_equal(first, sheet)
    assert not np.array_equal(first, last)


def test_the_overview_leaves_out_suites_that_lack_the_level(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["gallery", "--level", "gb-video-easy", "--steps", "2"]) == 0
    assert "leaving out adroit" in capsys.readouterr().err
    assert shows(Image.open("gallery/overview.png"), seen("walker-walk", "gb-video-easy"))
    assert Image.open("gallery/overview.gif").n_frames == 3


def test_a_users_level_on_a_task_that_also_shows_joints(tmp_path):
    level = tmp_path / "mine.yaml"
    level.write_text("camera: {position: 0.1}")
    flags = ["--task", "pen", "--level", str(level), "--animation", "none", "--scale", "2"]
    assert main(["gallery", *flags, "--out", str(tmp_path / "out")]) == 0
    [path] = (tmp_path / "out").iterdir()
    assert shows(Image.open(path), seen("pen", level).repeat(2, 0).repeat(2, 1))


def test_long_labels_unequal_rows_and_a_short_film_hide_no_frame(tmp_path):
    frames = list(np.random.default_rng(0).integers(256, size=(5, 84, 84, 3), dtype=np.uint8))
    rows = [Row("a", [("x" * 60, frames[:1]), ("b", frames[1:3])]), Row("b", [("c", frames[3:])])]
    (tmp_path / "a.mp4").write_bytes(Sheet(rows, "caption " * 20).mp4())
    with av.open(tmp_path / "a.mp4") as film:
        _, last = (frame.to_ndarray(format="rgb24") for frame in film.decode(video=0))
    assert [shows(last, frame) for frame in frames] == [True, False, True, False, True]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--level hrad", "Did you mean 'hard'"),
        ("--suite adroit --task lift", "Unknown task 'lift'"),
        ("--suite dmc --factor embodiment", "No level of dmc"),
        ("--intensity -1", "from 0"),
        ("--episode -1", "counts from 0"),
        ("--steps 0", "--animation none"),
        ("--scale 99", "--scale"),
        ("--assets papr", "Did you mean 'paper'"),
    ],
)
def test_bad_input_writes_nothing(tmp_path, capsys, flags, words):
    assert main(["gallery", *flags.split(), "--out", str(tmp_path / "out")]) == 2
    assert words in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
