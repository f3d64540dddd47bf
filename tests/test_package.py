import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

FOLDERS = ["baselines", "benchmark", "difficulty_presets", "results", "tasks"]
# A Python that states another version, and prints its name instead of making a venv.
OTHER_PYTHON = """#!/bin/sh
test "$1" = -m && echo "venv by {name}" && exit
exec "{real}" -c "import sys; sys.version_info = {version}; $2"
"""


def test_the_wheel_holds_the_whole_tree_and_runs_from_another_folder(root, tmp_path, python):
    source, site = tmp_path / "source", tmp_path / "site"
    litter = shutil.ignore_patterns("__pycache__", ".*", "leaderboard.html", "*.lock")
    for folder in [*FOLDERS, "vigen"]:
        shutil.copytree(root / folder, source / folder, symlinks=True, ignore=litter)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(root / name, source)
    tree = {
        f"vigen/{path.relative_to(source).as_posix()}"
        for folder in FOLDERS
        for path in (source / folder).rglob("*")
        if path.is_file()
    } | {f"vigen/{path.name}" for path in (source / "vigen").iterdir() if path.is_file()}
    tree = {name for name in tree if "leaderboard-records" not in name}
    for link in filter(Path.is_symlink, (source / "results/floors").iterdir()):
        tree |= {f"vigen/results/floors/{link.name}/{file.name}" for file in link.iterdir()}
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", source]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == tree
        wheel.extractall(site)

    code = "from vigen.benchmark import cli; print(cli.__file__); cli.main(['figure', '9'])"
    done = python(code, cwd=tmp_path, PYTHONPATH=site)
    assert done.stdout.startswith(str(site)), done.stderr
    assert (tmp_path / "figures/figure-9.pdf").exists()

    # Without their records, the shipped rows pass the check only as they were released.
    board = (site / "vigen/results/leaderboard.csv").read_text()
    (tmp_path / "edited.csv").write_text(board.replace("SRM (small, cloning)", "Mine"))
    check = "import sys; from vigen.benchmark import cli; sys.exit(cli.main(sys.argv[1:]))"
    for flags, passes in [([], True), (["--leaderboard", "edited.csv"], False)]:
        done = python(check, "leaderboard", "--check", *flags, cwd=tmp_path, PYTHONPATH=site)
        assert (done.returncode == 0) == passes, done.stderr


def test_help_loads_no_simulator_and_no_torch(python):
    code = """
import contextlib, sys
from vigen.benchmark import cli
for command in cli.COMMANDS:
    with contextlib.suppress(SystemExit):
        cli.main([command, "--help"])
sys.exit(", ".join({"torch", "mujoco", "robosuite", "numba"} & set(sys.modules)) or None)
"""
    done = python(code)
    assert (done.returncode, done.stderr) == (0, "")
    assert "usage: vigen bench" in done.stdout


@pytest.mark.parametrize(
    ("pythons", "said", "code"),
    [
        ({"python3": (3, 14, 0)}, "vigen needs Python 3.11, 3.12 or 3.13", 2),
        ({"python3": (3, 10, 9)}, "vigen needs Python 3.11, 3.12 or 3.13", 2),
        ({"python3": (3, 14, 0), "python3.12": (3, 12, 1)}, "venv by python3.12\n", 0),
        ({"python3": (3, 13, 2), "python3.12": (3, 12, 1)}, "venv by python3\n", 0),
    ],
)
def test_make_finds_a_python_with_wheels_or_refuses_at_once(pythons, said, code, root, tmp_path):
    for name, version in pythons.items():
        script = OTHER_PYTHON.format(name=name, real=sys.executable, version=version)
        (tmp_path / name).write_text(script)
        (tmp_path / name).chmod(0o755)
    make = [shutil.which("make"), "--silent", "--file", root / "Makefile", ".venv/bin/pip"]
    done = subprocess.run(make, cwd=tmp_path, env={"PATH": tmp_path}, capture_output=True)
    assert (done.returncode, done.stdout.count(b"venv by")) == (code, code == 0)
    assert said in done.stdout.decode()
