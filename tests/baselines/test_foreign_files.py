import pickle
import sys
import zipfile

import numpy as np
import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from torch import nn

import vigen

DRQV2 = ("drqv2.DrQV2Agent", "drqv2.Encoder")


def assert_acts_as(agent, expected, observations):
    assert np.ptp(expected, axis=0).max() > 1e-3  # or the comparison would show nothing
    np.testing.assert_allclose(agent.act_batch(observations), expected, atol=2e-5, rtol=0)


@pytest.mark.parametrize(
    ("algorithm", "classes"),
    [
        ("DrQ-v2", DRQV2),
        ("CURL", ("algos.curl.CURLAgent", "algos.curl.CNNEncoder")),
        ("SRM", ("algos.srm.SRMAgent", "svea.SharedCNN", "svea")),
    ],
)
def test_snapshots(foreign, frames, tmp_path, algorithm, classes):
    original, act = foreign.drqv2_family(*classes)
    snapshot = {"agent": original, "timer": foreign.new("utils.Timer", object), "_global_step": 1}
    agent = vigen.load_agent(foreign.save(snapshot, tmp_path / "snapshot.pt"))
    assert agent.description.algorithm == algorithm
    assert_acts_as(agent, act(frames), frames)


@pytest.mark.parametrize(
    ("name", "margin"),
    [("SAC", 0), ("DrQ", 0), ("SVEA", 0), ("RAD", 8), ("CURL", 8), ("PAD", 8), ("SODA", 8)],
)
def test_dmc_gb_agents_get_their_own_framing(foreign, frames, tmp_path, name, margin):
    original, act = foreign.dmc_gb(name)
    agent = vigen.load_agent(foreign.save(original, tmp_path / "500000.pt"))
    rendered = np.pad(frames, [(0, 0), (0, 0), (margin, margin), (margin, margin)])
    assert agent.observation_space.shape == rendered.shape[1:]
    assert_acts_as(agent, act(frames), rendered)


def test_a_file_from_a_gpu_loads_on_the_cpu_without_its_classes(
    foreign, frames, tmp_path, monkeypatch
):
    original, act = foreign.drqv2_family(*DRQV2)
    with monkeypatch.context() as patch:
        patch.setattr(torch.serialization, "location_tag", lambda storage: "cuda:0")
        path = foreign.save({"agent": original}, tmp_path / "snapshot.pt")
    assert b"cpu" not in zipfile.ZipFile(path).read("snapshot/data.pkl")
    (tmp_path / "drqv2.py").write_text("raise SystemExit('imported')")
    monkeypatch.syspath_prepend(tmp_path)
    assert_acts_as(vigen.load_agent(path), act(frames), frames)
    assert "drqv2" not in sys.modules


@pytest.mark.filterwarnings("ignore:Couldn't retrieve source")
def test_from_before_torch_1_6_only_state_dicts_load(foreign, frames, tmp_path):
    original, act = foreign.drqv2_family(*DRQV2)
    old_format = {"path": tmp_path / "old.pt", "_use_new_zipfile_serialization": False}
    agent = vigen.load_agent(foreign.save(flat(original), **old_format))
    assert_acts_as(agent, act(frames), frames)
    with pytest.raises(vigen.InputError, match=r"torch 1\.6 or later"):
        vigen.load_agent(foreign.save(original, **old_format))


def flat(agent, prefix=""):
    parts = nn.ModuleDict({"encoder": agent.encoder, "actor": agent.actor})
    return {prefix + name: tensor for name, tensor in parts.state_dict().items()}


@pytest.mark.parametrize(
    "save",
    [
        flat,
        lambda agent: flat(agent, "module."),
        lambda agent: {"state_dict": flat(agent), "step": 3},
        lambda agent: {name: tensor.double() for name, tensor in flat(agent).items()},
        lambda agent: {"encoder": agent.encoder.state_dict(), "actor": agent.actor.state_dict()},
    ],
)
def test_bare_state_dicts(foreign, frames, tmp_path, save):
    original, act = foreign.drqv2_family(*DRQV2)
    agent = vigen.load_agent(foreign.save(save(original), tmp_path / "weights.pt"))
    assert_acts_as(agent, act(frames), frames)


def test_a_dmc_gb_actor_saved_alone_fits_both_framings(foreign, frames, tmp_path):
    original, act = foreign.dmc_gb("RAD")
    agent = vigen.load_agent(foreign.save(original.actor.state_dict(), tmp_path / "actor.pt"))
    assert agent.description.image_sizes == (84, 100)
    assert_acts_as(agent, act(frames), frames)


@pytest.mark.parametrize(
    ("edit", "named"),
    [
        (lambda agent: agent.actor.policy.__setitem__(1, nn.Tanh()), "actor.policy.1"),
        (lambda agent: agent.actor.policy.append(nn.Tanh()), "actor.policy"),
        (lambda agent: setattr(agent.actor, "action_scale", 2), "rescales"),
        (lambda agent: agent.encoder.convnet.pop(7), "encoder.convnet"),
        (lambda agent: setattr(agent.encoder.convnet[2], "padding", (1, 1)), "encoder.convnet.2"),
        (lambda agent: setattr(agent.encoder, "gate", nn.Linear(2, 2)), "encoder.gate"),
        (lambda agent: agent.encoder.convnet.__setitem__(0, nn.Conv2d(12, 32, 3, 2)), "32, 12, 3"),
    ],
)
def test_an_edited_network_is_refused_rather_than_misread(foreign, tmp_path, edit, named):
    original, _ = foreign.drqv2_family(*DRQV2)
    edit(original)
    with pytest.raises(vigen.InputError, match=f"{named}.*file.py:factory"):
        vigen.load_agent(foreign.save(original, tmp_path / "edited.pt"))


def test_an_unknown_callable_is_named_and_not_run(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            import os

            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"agent": MakesAFolder()}, tmp_path / "other.pt")
    with pytest.raises(vigen.InputError, match=r"mkdir.*file\.py:factory"):
        vigen.load_agent(tmp_path / "other.pt")
    assert not (tmp_path / "ran").exists()


def truncated(path):
    torch.save({"x": torch.zeros(1000)}, path)
    path.write_bytes(path.read_bytes()[:2000])


@pytest.mark.parametrize(
    ("write", "found"),
    [
        (lambda path: None, "no such file"),
        (lambda path: path.mkdir(), "folder"),
        (lambda path: path.touch(), "empty"),
        (truncated, "truncated"),
        (lambda path: path.write_text("version https://git-lfs.github.com/spec/v1\n"), "LFS"),
        (lambda path: path.write_text("<!DOCTYPE html>"), "web page"),
        (lambda path: path.write_text("hello"), "not a PyTorch, safetensors, ONNX or SB3 file"),
        (lambda path: path.write_bytes(pickle.dumps({"a": 1})), "torch.save"),
        (lambda path: torch.save({"timer": 1, "_global_step": 5}, path), "no agent.*_global_step"),
        (lambda path: torch.save(torch.zeros(2), path), "no agent.*Tensor"),
        (lambda path: torch.save(nn.Linear(2, 2).state_dict(), path), "no agent.*'weight'"),
    ],
)
def test_what_is_no_agent_gets_one_line(tmp_path, write, found):
    write(tmp_path / "file.pt")
    with pytest.raises(vigen.InputError, match=f"file.pt: .*{found}") as refusal:
        vigen.load_agent(tmp_path / "file.pt")
    assert "\n" not in str(refusal.value)


NAMES = st.sampled_from(
    [
        *("agent", "actor", "encoder", "mlp", "format", "format_version", "state_dict", 3),
        *("actor.policy.0.weight", "actor.policy.4.weight", "actor.trunk.0.weight"),
        *("actor.trunk.4.weight", "encoder.convnet.0.weight", "mlp.0.weight", "mlp.4.weight"),
    ]
)
TENSORS = st.lists(st.integers(0, 3), max_size=3).map(torch.zeros)
LEAVES = TENSORS | st.sampled_from([None, 1, "vigen-checkpoint"])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(st.recursive(LEAVES, lambda inner: st.dictionaries(NAMES, inner, max_size=8)))
def test_any_other_arrangement_of_tensors_is_refused_cleanly(tmp_path, content):
    torch.save(content, tmp_path / "file.pt")
    with pytest.raises(vigen.InputError):
        vigen.load_agent(tmp_path / "file.pt")
