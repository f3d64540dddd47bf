import shutil

import pytest

from vigen.tasks import registry


@pytest.fixture(autouse=True)
def own_tasks(monkeypatch, here, root):
    """What a test registers is gone after it."""
    monkeypatch.setattr(registry, "_TASKS", dict(registry._TASKS))
    shutil.copy(root / "docs/push.xml", here)
