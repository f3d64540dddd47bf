import json
import os
import socket
from importlib import metadata

import pytest

from vigen.benchmark.cli import main
from vigen.benchmark.doctor import checks, run
from vigen.difficulty_presets import packs
from vigen.errors import InputError

# Python runs this first in each child. A connection is logged and refused, and OpenGL crashes
# once its probe has passed.
FAULTS = """
import os, resource, signal, sys

def hook(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname"):
        open("contacted", "w").close()
        raise PermissionError(event)
    if event == "import" and arguments[0] == "vigen.tasks.render.gl":
        print("the driver's last words", file=sys.stderr, flush=True)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.kill(os.getpid(), signal.SIGSEGV)

sys.addaudithook(hook)
"""


@pytest.fixture
def in_children(here, monkeypatch):
    def run_first(code):
        (here / "sitecustomize.py").write_text(code)
        monkeypatch.setenv("PYTHONPATH", str(here), prepend=os.pathsep)

    monkeypatch.delenv("CARLA_ROOT", raising=False)
    return run_first


@pytest.mark.usefixtures("opengl")
@pytest.mark.slow
def test_it_outlives_a_crashing_driver_and_contacts_nothing(in_children, here, capsys):
    in_children(FAULTS)
    assert main(["doctor", "--json"]) == 0
    found = {check["check"]: check for check in json.loads(capsys.readouterr().out)["checks"]}
    needed = ["vigen", "packages", "builtin pack", "agents"]
    for name in [*needed, "robosuite", "dmc", "locomotion", "adroit"]:
        assert found[name]["status"] == "ok", found[name]
    assert f"mujoco=={metadata.version('mujoco')}" in found["packages"]["detail"]
    assert found["opengl"]["status"] == "warning"
    assert all(w in found["opengl"]["detail"] for w in ("Segmentation fault", "last words"))
    assert found["carla"]["status"] == "absent" and not (here / "contacted").exists()


def test_a_broken_package_and_a_missing_server_fail_it(in_children, capsys):
    in_children("import sys; sys.modules['torch'] = sys.modules['mujoco'] = None")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        assert main(["doctor", "--suite", "DMC", "--carla", address]) == 1
    printed = capsys.readouterr()
    assert printed.err == "vigen: These checks failed: dmc, agents, carla.\n"
    assert "import of torch halted" in " ".join(printed.out.split())
    assert "Traceback" not in printed.out and "bug report" in printed.out


def test_a_check_that_hangs_is_ended(in_children, monkeypatch):
    in_children("import signal; signal.pause()")
    monkeypatch.setattr(run, "CHECK_SECONDS", 0.05)
    findings = list(run.examine(["dmc"], [], None))
    assert findings[-1].check == "carla" and all("hung" in f.detail for f in findings)


@pytest.mark.parametrize("flags", ["--suite dcm", "--carla 2000", "--carla a:1 --carla-root ."])
def test_bad_flags_are_refused_before_any_check(capsys, flags):
    assert main(["doctor", *flags.split()]) == 2
    assert not capsys.readouterr().out


def test_other_pixels_are_a_warning(monkeypatch):
    monkeypatch.setitem(checks.EXPECTED_FRAMES, "dmc/walker-walk", "0")
    assert checks.check_suite("dmc")[0] == "warning"


def test_a_wrong_version_comes_with_its_fix(monkeypatch):
    version = metadata.version
    monkeypatch.setattr(metadata, "version", lambda n: "3.2.0" if n == "mujoco" else version(n))
    status, detail = checks.check_packages()
    assert status == "failed" and f"pip install 'mujoco=={version('mujoco')}'." in detail


def test_an_unusable_cache(here, monkeypatch):
    (here / "file").touch()
    monkeypatch.setenv("VIGEN_CACHE", str(here / "file" / "cache"))
    assert checks.check_cache()[0] == "warning"


def test_missing_and_damaged_assets(paper_cache, here, monkeypatch):
    assert checks.check_paper_pack()[0] == "absent" and not paper_cache.exists()
    (paper_cache / "video-easy").mkdir(parents=True)
    (paper_cache / "video-easy/video0.mp4").write_text("cut short")
    assert "video0.mp4 is damaged" in checks.check_paper_pack()[1]
    monkeypatch.setattr(packs, "BUILTIN", here)
    with pytest.raises(InputError, match="reinstall"):
        checks.check_builtin_pack()
