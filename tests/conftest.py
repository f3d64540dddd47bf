import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from vigen.difficulty_presets import paper_pack
from vigen.errors import RunError
from vigen.tasks.render import describe_renderer

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def shared():
    """Other people's data, which lies beside the checkout on the project's own machines."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("needs third-party data in ../shared, which is not distributed")
    return folder


@pytest.fixture(scope="session")
def opengl():
    try:
        return describe_renderer("gl")
    except RunError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))


@pytest.fixture
def paper_cache(tmp_path, monkeypatch):
    """An empty cache for the paper pack, which can download from nowhere."""
    monkeypatch.setattr(paper_pack, "folder", lambda: tmp_path / "paper")
    monkeypatch.setattr(paper_pack, "ORIGIN", (tmp_path / "no-origin").as_uri())
    return tmp_path / "paper"


@pytest.fixture(scope="session")
def python():
    """Run code in a new process, with more environment variables, and return what it did."""

    def run(code, *arguments, cwd=None, **variables):
        return subprocess.run(
            [sys.executable, "-P", "-c", code, *map(str, arguments)],
            env={**os.environ, **{name: str(value) for name, value in variables.items()}},
            cwd=cwd,
            capture_output=True,
            text=True,
        )

    return run
