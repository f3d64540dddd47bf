"""The main job on machines that are set up in awkward ways."""

import pytest

EVALUATE = "import sys; from vigen.benchmark.cli import eval_main; sys.exit(eval_main())"
SHORT_RUN = ["--suite", "robosuite", "--task", "lift", "--episodes", "1", "--action-repeat", "250"]
LIBRARIES = ["GL.so", "GL.so.1", "EGL.so", "EGL.so.1", "OpenGL.so", "OpenGL.so.0", "glib-2.0.so.0"]


@pytest.fixture
def evaluate(python, tmp_path):
    def run(*flags, agent="reference:robosuite-lift", **variables):
        return python(EVALUATE, "--agent", agent, *SHORT_RUN, *flags, cwd=tmp_path, **variables)

    return run


@pytest.fixture
def no_opengl(tmp_path):
    """Empty files stand first on the library path, so loading any of these fails."""
    for name in [*LIBRARIES, "OSMesa.so", "OSMesa.so.6", "OSMesa.so.8"]:
        (tmp_path / f"lib{name}").touch()
    return {"LD_LIBRARY_PATH": tmp_path}


@pytest.mark.parametrize(
    "chosen", ["", *(pytest.param(name, marks=pytest.mark.slow) for name in ("nonsense", "egl"))]
)
def test_scoring_needs_no_opengl(python, evaluate, no_opengl, chosen):
    if python("import cv2", **no_opengl).returncode == 0:
        pytest.skip("this system's libraries cannot be hidden through LD_LIBRARY_PATH")
    done = evaluate("--level", "hard", MUJOCO_GL=chosen, **no_opengl)
    assert done.returncode == 0, done.stderr
    assert "robosuite-lift" in done.stdout
    assert "Traceback" not in done.stderr


@pytest.mark.usefixtures("opengl")
@pytest.mark.slow
def test_missing_opengl_names_what_to_install(evaluate, no_opengl):
    done = evaluate("--level", "train", "--renderer", "gl", **no_opengl)
    assert done.returncode == 1
    assert "apt-get install libegl1" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.usefixtures("opengl")
@pytest.mark.parametrize("chosen", ["glfw", pytest.param("osmesa", marks=pytest.mark.slow)])
@pytest.mark.slow
def test_a_back_end_that_cannot_work_is_replaced(evaluate, chosen):
    done = evaluate("--level", "train", "--renderer", "gl", MUJOCO_GL=chosen, DISPLAY="")
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr
    assert "GLFW" not in done.stderr


def test_compiled_code_is_kept_outside_the_install(python, tmp_path):
    code = """
import numpy as np
from vigen.tasks.robosuite.control import move_fingers as kernel
kernel(np.zeros(1), np.zeros(1), np.zeros((1, 2)), np.zeros(1))
print(len(kernel.stats.cache_hits), kernel.stats.cache_path)
"""
    settings = {"VIGEN_CACHE": tmp_path, "NUMBA_CACHE_DIR": ""}
    cold, warm = (python(code, **settings).stdout.split(maxsplit=1) for _ in range(2))
    assert (cold[0], warm[0]) == ("0", "1")
    assert warm[1].startswith(str(tmp_path))

    (tmp_path / "file").touch()  # no folder can be made under this
    done = python(code, **settings | {"VIGEN_CACHE": tmp_path / "file"})
    assert (done.returncode, done.stderr) == (0, "")
