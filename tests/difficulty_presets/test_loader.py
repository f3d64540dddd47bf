import pytest
from hypothesis import given
from hypothesis import strategies as st

from vigen import InputError
from vigen.difficulty_presets.loader import PRESETS, levels_of, load_level

CLEAN = """format_version: 1
suite: robosuite
color:
  tint: 0.5
  robot: true
camera:
  fov: 5
"""


@pytest.fixture
def load(tmp_path):
    def write_and_load(content, name="mine.yaml", selector=""):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load_level("robosuite", f"{tmp_path / name}{selector}")

    return write_and_load


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        ("Hard", "hard"),
        ("eval-hard", "hard"),
        ("camera_easy", "camera-easy"),
        ("cam-hard", "camera-hard"),
    ],
)
def test_spellings(spelling, name):
    assert load_level("robosuite", spelling).name == name


def test_an_unknown_level_lists_the_valid_ones_and_the_nearest():
    with pytest.raises(InputError, match=r"Did you mean 'medium'\? Choose from: train, easy, "):
        load_level("robosuite", "meduim")


def test_shipped_levels():
    levels = levels_of("robosuite")
    for name in ("easy", "medium", "hard"):
        assert {len(scenes) for scenes in levels[name].texture.scenes.values()} == {10}
    assert levels["cross-embodiment"].variants == ("IIWA", "Kinova3")
    assert not any(level.custom for level in levels.values())


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.upper(),
        CLEAN.replace("  ", "\t"),
        CLEAN.replace(" ", "\xa0"),
        f"```yaml\n{CLEAN}description:\n```\n",
        f"# caf\xe9\n{CLEAN}".encode("cp1252"),
        "---\n# Mine\n\n" + CLEAN.replace("\n", "  \n\n"),
        CLEAN.replace("0.5", "'0.5'").replace("true", "yes"),
        CLEAN.replace("0.5", "5e-1"),
        CLEAN.replace("0.5", "0,5"),
        "mine:\n  color: {tint: .5, robot: on}\n  camera: {fov: 5.0}",
        "levels:\n  any name:\n    color: {tint: .5, robot: on}\n    camera: {fov: 5.0}",
    ],
)
def test_a_file_as_people_save_it(load, content):
    assert load(content) == load(CLEAN)


def test_a_copy_never_passes_for_the_benchmark_s_level(load):
    hard = load_level("robosuite", "hard")
    copied = load((PRESETS / "robosuite.yaml").read_text(), selector=":Hard")
    extended = load("extends: hard\nsource: paper", name="Hard.yml")
    assert (copied.name, extended.name) == ("mine-hard", "custom-Hard")
    for level in (copied, extended):
        assert level.custom
        assert level.factors("door") == hard.factors("door")


def test_extending_changes_single_fields_and_can_drop_a_factor(load):
    level = load("extends: medium\ncolor: {tint: 0.6}\nlight: null")
    assert (level.color.tint, level.color.robot, level.light) == (0.6, True, None)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no level"),
        ("format_version: 1", "holds no level"),
        ("- a\n- b", "holds no level"),
        ("colour: {tint: 0.5}", "colour: no such field"),
        ("color: {tnit: 0.5}", "color.tnit: no such field"),
        ("color: {tint: 0,5}", "'5' is empty"),
        ("color:\ncamera: {fov: 1}", "'color' is empty"),
        ("color: {tint: 2}", "less than or equal to 1, not '2'"),
        ("camera: {position: .nan}", "finite"),
        ("camera: {fov: 010}", "leading zero"),
        ("color: {tint: 0.1}\nColor: {tint: 0.2}", "line 2: 'Color' is given twice"),
        ("color:\n  robot: true\n\ttint: 0.5", "Indent with spaces"),
        ("light: {start: [9, 0, 0], step: [1, 1, 1], x_range: [0, 1]}", "within `x_range`"),
        ("format_version: 2\ncolor: {}", "Upgrade vigen"),
        ("suite: dmc\ncolor: {}", "is for suite 'dmc'"),
        ("extends: harder", "Did you mean 'hard'"),
        ("levels: {a: {color: {}}, b: {color: {}}}", r"holds 2 levels \(a, b\)"),
        ("texture: {folder: ../up, scenes: {}}", "texture.folder"),
        ("a: &a [*a]", "nests or repeats"),
        (b"\x89PNG\x00\x01", "not a text file"),
    ],
)
def test_bad_files_name_the_cause(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)


def test_a_missing_file():
    with pytest.raises(InputError, match=r"Cannot read the level file gone\.yaml"):
        load_level("robosuite", "gone.yaml")


@given(st.integers(0, len(CLEAN)), st.integers(0, 8), st.text(":-{}[]&*!,. \n\t0aé<", max_size=6))
def test_a_damaged_file_loads_or_is_refused(tmp_path_factory, start, length, inserted):
    path = tmp_path_factory.getbasetemp() / "damaged.yaml"
    path.write_text(CLEAN[:start] + inserted + CLEAN[start + length :], encoding="utf-8")
    try:
        assert load_level("robosuite", path).custom
    except InputError as error:
        assert "damaged.yaml" in str(error)
