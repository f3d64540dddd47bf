"""Tasks and levels from other packages."""

import dataclasses
import os
import re
import sys
from importlib import import_module, metadata
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
import torch

import vigen
from vigen.baselines.loading import layouts
from vigen.baselines.networks import SmallPolicy
from vigen.benchmark import cli
from vigen.difficulty_presets import added_shifts, loader
from vigen.results.records.runs import read_run
from vigen.results.views.report import summarize
from vigen.tasks import registry

EXAMPLE = Path(__file__).with_name("plugin_example")
COMMAND = "import sys; from vigen.benchmark.cli import main; sys.exit(main())"


@pytest.fixture
def with_plugins(tmp_path, python):
    """Run `vigen` where a package with these entry points is installed."""

    def run(entry_points, command):
        info = tmp_path / "site" / "mine-1.0.dist-info"
        info.mkdir(parents=True, exist_ok=True)
        (info / "METADATA").write_text("Metadata-Version: 2.1\nName: mine\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[vigen.plugins]\n{entry_points}\n")
        paths = os.pathsep.join([str(info.parent), str(EXAMPLE)])
        return python(COMMAND, *command.split(), cwd=tmp_path, PYTHONPATH=paths)

    return run


@pytest.fixture
def own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_TASKS", dict(registry._TASKS))
    monkeypatch.setattr(loader, "_REGISTERED", {})
    monkeypatch.setattr(gymnasium, "register", lambda *arguments, **options: None)


def test_an_installed_package_adds_a_suite_that_workers_can_score(with_plugins, tmp_path):
    command = "eval --agent zero --suite toys --level train hard --video --workers 1 --out run"
    done = with_plugins("toys = my_tasks:register", command)
    assert done.returncode == 0, done.stderr
    episodes = pd.read_csv(tmp_path / "run/episodes.csv")
    assert episodes.level.value_counts().to_dict() == {"train": 4, "hard": 4}
    assert (episodes["return"] < 0).all() and "off-protocol" in done.stdout
    films = {path.read_bytes() for path in tmp_path.glob("run/videos/*/*-000.mp4")}
    assert len(films) == 2


def test_a_broken_plug_in_is_named_and_stops_nothing(with_plugins):
    done = with_plugins("gone = no_such_module:register", "list --suite adroit")
    assert (done.returncode, "hammer" in done.stdout) == (0, True)
    assert "plug-in 'gone'" in done.stderr and "Traceback" not in done.stderr


def test_a_task_added_to_our_suite_stays_out_of_its_score(own_registry):
    walk = registry.find_task("walker-walk")
    mine = dataclasses.replace(walk, name="swimmer-swim")
    vigen.register_task(mine), vigen.register_task(mine)
    assert registry.find_task("swimmer_swim") not in registry.default_tasks("dmc")
    for name, message in [("walker-walk", "already"), ("walkerwalk", "already"), ("A b", "lower")]:
        with pytest.raises(vigen.InputError, match=message):
            vigen.register_task(dataclasses.replace(walk, name=name, horizon=5))


def test_a_registered_level_is_known_by_name_and_replaces_none_of_ours(own_registry, tmp_path):
    path = tmp_path / "dusk.yaml"
    path.write_text("suite: DMC\nextends: easy\nlight: {gain: [0.1, 0.3]}")
    vigen.register_levels(path), vigen.register_levels(path)
    dusk = loader.load_level("dmc", "Dusk")
    assert (dusk.factor_names, dusk.custom) == (("color", "light"), True)
    for text, message in [
        ("suite: dmc\nlevels: {Hard: {camera: {fov: 1}}}", "already has a level"),
        ("suite: dmc\nlevels: {eval-hard: {camera: {fov: 1}}}", "already has a level"),
        ("camera: {fov: 1}", "which suite"),
    ]:
        path.write_text(text)
        with pytest.raises(vigen.InputError, match=message):
            vigen.register_levels(path)


@pytest.fixture
def fog(root, here, monkeypatch):
    """The manual's example."""
    page = (root / "docs/extending.md").read_text()
    for name in ("fog.py", "foggy.yaml"):
        (here / name).write_text(re.search(rf"(?s)# {name}\n(.*?)```", page)[1])
    monkeypatch.syspath_prepend(here)
    import_module("fog").register()
    yield sys.modules["fog"].Fog
    del sys.modules["fog"], added_shifts.REGISTERED["fog"]


def test_a_plug_ins_shift_is_a_factor_with_an_intensity(fog):
    def frame(level, **options):
        with vigen.make("dmc/cartpole-swingup", level, **options) as env:
            return env.reset(seed=0)[0].astype(float)

    clean, foggy = frame("train"), frame("foggy.yaml", factor="fog")
    grey = (foggy - 0.7 * clean) / 0.3
    assert np.ptp(grey) < 4 and 116 < grey.mean() < 220
    assert np.array_equal(frame("foggy.yaml", factor="fog", intensity=0), clean)
    assert np.ptp(frame("foggy.yaml", factor="fog", intensity=4)) == 0
    assert frame("foggy.yaml", factor="light").mean() < clean.mean()


def test_workers_play_a_plug_ins_shift_and_an_edit_makes_another_test(fog, here):
    def score():
        options = {"episodes": 1, "action_repeat": 250, "workers": 1, "factor": "fog"}
        agent = "reference:dmc-cartpole-swingup"
        return vigen.evaluate(agent, "dmc", ["train", "foggy.yaml"], **options).set_index("level")

    before = score()
    assert before["return"].nunique() == 2
    (here / "fog.py").write_text((here / "fog.py").read_text().replace("220", "221"))
    assert (score()["protocol_id"] == before["protocol_id"]).sum() == 1


@pytest.mark.slow
def test_a_plug_ins_shift_is_diagnosed(fog, here, no_workers):
    flags = "--level foggy.yaml --factor fog --intensity 1 --episodes 2 --out report"
    assert cli.main(["diagnose", "--agent", "reference:dmc-cartpole-swingup", *flags.split()]) == 0
    assert ",factor,fog," in (here / "report" / "diagnosis.csv").read_text()
    assert (here / "report" / "strength.pdf").exists()


def test_a_misspelt_or_taken_shift_is_refused(fog, here):
    for text, message in [("fgo: {}", "Did you mean 'fog'"), ("fog: {densty: 1}", "no such field")]:
        (here / "bad.yaml").write_text(f"shifts: {{{text}}}")
        with pytest.raises(vigen.InputError, match=message):
            loader.load_level("dmc", "bad.yaml")
    for name in ("Light", "FOG", ""):
        with pytest.raises(vigen.InputError, match="a `name` other than"):
            vigen.register_shift(type("Other", (fog,), {"name": name}))


def test_a_plug_ins_layout_loads_its_state_dicts(here, monkeypatch):
    def build(saved):
        policy = SmallPolicy(len(saved.tensors["head.5.bias"]))
        policy.load_state_dict(saved.tensors)
        return policy

    network, pixels = SmallPolicy(3), torch.randint(256, (1, 9, 84, 84), dtype=torch.uint8)
    torch.save({"model": network.state_dict()}, "ckpt.pt")
    with pytest.raises(vigen.InputError, match="no agent of a known layout"):
        vigen.load_agent("ckpt.pt")
    monkeypatch.setattr(layouts, "MINE", layouts.Layout("head.5.bias", build), raising=False)
    plugin = metadata.EntryPoint("mine", f"{layouts.__name__}:MINE", layouts.PLUGIN_GROUP)
    monkeypatch.setattr(metadata, "entry_points", lambda group: [plugin] * (group == plugin.group))
    action = vigen.load_agent("ckpt.pt").act(pixels[0].numpy())
    np.testing.assert_allclose(action, network(pixels)[0].detach(), atol=1e-5)


def test_a_new_suite_is_scored_by_the_metric_that_it_states(own_registry, here):
    lift = registry.find_task("robosuite/lift")
    vigen.register_task(
        dataclasses.replace(lift, suite="mine", horizon=2, metric="success_percent")
    )
    vigen.evaluate("zero", "mine", "train", episodes=1, workers=1, out="run")
    [row] = summarize([read_run(here / "run")]).to_json()["rows"]
    assert row["metric"] == "success_percent"
