"""`vigen bench packs` measures the change in pixels that an agent would see."""

import numpy as np
import pytest

import vigen
from vigen.benchmark.cli import main
from vigen.benchmark.perf.packs import episodes_to_cover
from vigen.difficulty_presets import paper_pack
from vigen.difficulty_presets.loader import load_level
from vigen.tasks.registry import find_task


def test_the_change_is_what_an_agent_would_see(shared, paper_cache, capsys):
    paper_pack.fetch(["palettes/color_hard.pt"], str(shared / "assets/paper"))
    assert main(["bench", "packs", "--task", "unitree-stand", "--episodes", "1"]) == 0
    out = capsys.readouterr().out
    [row] = [line.split() for line in out.splitlines() if line.split()[1] == "color-hard"]
    train, *shifted = (
        vigen.make("unitree-stand", level, assets=pack).reset(seed=0)[0].astype(int)
        for level, pack in [
            ("train", "builtin"),
            ("color-hard", "builtin"),
            ("color-hard", "paper"),
        ]
    )
    expected = [np.abs(frame - train).mean() for frame in shifted]
    assert [float(cell) for cell in row[3:5]] == pytest.approx(expected, abs=0.051)
    assert "video-hard" in out.partition("Not compared")[2]


def test_episodes_cover_the_scenes_clips_and_palettes(root):
    walker = find_task("walker-walk")
    first_clips = f"{root}/tools/first_clips.yaml:video-hard"
    assert episodes_to_cover(walker, load_level("dmc", first_clips)) == 16
    assert episodes_to_cover(walker, load_level("dmc", "color-easy")) == 100
    assert episodes_to_cover(find_task("lift"), load_level("robosuite", "easy")) == 10


@pytest.mark.parametrize(
    ("flags", "words"), [([], "vigen assets fetch"), (["--level", "train"], "uses no asset pack")]
)
def test_nothing_to_compare(paper_cache, capsys, flags, words):
    assert main(["bench", "packs", *flags]) == 2
    assert words in capsys.readouterr().err
