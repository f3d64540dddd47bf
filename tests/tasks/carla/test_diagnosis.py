import json
from pathlib import Path

import pytest

from vigen.benchmark import cli

DRIVER = """
class Driver:
    def __init__(self, observation_space, action_space):
        pass

    def act(self, observation):
        return [0.0, 1.0]
"""


@pytest.mark.slow
def test_a_diagnosis_has_weathers_but_no_strengths(
    serve, short_highway, capsys, monkeypatch, no_workers
):
    monkeypatch.setattr("vigen.benchmark.evaluation.input_checks.is_suspicious", lambda *_: False)
    server = serve()
    Path("driver.py").write_text(DRIVER)
    flags = f"--agent driver.py:Driver --task highway --carla {server.address} --factor weather"
    assert cli.main(["diagnose", *flags.split(), "--episodes", "2", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    scenes = [row["scene"] for row in found["rows"] if row["part"] == "scene"]
    assert scenes == ["hard_low_light", "hard_noisy_low_light"] and server.is_tidy
    report = Path(found["report"])
    assert {path.name for path in report.parent.glob("*.pdf")} == {"drops.pdf", "scenes.pdf"}
    assert "have no strength" in report.read_text() and 'alt="hard_low_light"' in report.read_text()
