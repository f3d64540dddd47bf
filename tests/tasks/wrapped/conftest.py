import shutil

import pytest

from vigen.results.scores import floors
from vigen.tasks import registry


@pytest.fixture(autouse=True)
def own_tasks_and_floors(monkeypatch, here, root):
    """What a test registers or measures is gone after it."""
    for suite in registry.SUITES_BY_NAME:
        registry.tasks_of(suite)
    monkeypatch.setattr(registry, "_TASKS", dict(registry._TASKS))
    monkeypatch.setattr(floors, "cache_dir", lambda: here / "cache")
    shutil.copy(root / "docs/push.xml", here)
