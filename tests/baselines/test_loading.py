import hashlib
import subprocess
import sys

import numpy as np
import pytest
import torch
from gymnasium import spaces
from torch import nn

import vigen
from vigen.baselines import networks
from vigen.baselines.checkpoint import save_checkpoint
from vigen.baselines.loading import load

SPACES = spaces.Box(0, 255, (9, 84, 84), np.uint8), spaces.Box(-1, 1, (7,), np.float32)
METADATA = {"algorithm": "mine", "task": "robosuite/lift", "train_seed": 3, "action_repeat": 2}


@pytest.fixture
def saved(tmp_path):
    save_checkpoint(tmp_path / "own.pt", networks.SmallPolicy(7), **METADATA)
    return tmp_path / "own.pt"


@pytest.mark.parametrize(
    "build",
    [
        lambda: networks.SmallPolicy(7),
        lambda: networks.DrQV2Policy(7, encoder="pooled", hidden_size=8),
        lambda: networks.DrQPolicy(7, hidden_size=8),
    ],
)
def test_our_checkpoint_round_trips_and_loads_with_weights_only(tmp_path, frames, build):
    policy, path = build().eval(), tmp_path / "own.pt"
    save_checkpoint(path, policy, **METADATA, notes={"return": np.float64(1.5)})
    content = torch.load(path, weights_only=True)
    assert (content["format_version"], content["notes"]) == (1, {"return": 1.5})
    agent = vigen.load_agent(path)
    assert {key: getattr(agent.description, key) for key in METADATA} == METADATA
    assert agent.description.sha256 == hashlib.sha256(path.read_bytes()).hexdigest()
    expected = policy(torch.tensor(frames)).detach()
    np.testing.assert_allclose(agent.act_batch(frames), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "format 2.*Upgrade"),
        ({"action_repeat": 0}, "action_repeat"),
        ({"network": "later"}, "no network 'later'"),
        ({"state_dict": {}}, "expected shape .*found none"),
    ],
)
def test_a_checkpoint_that_we_cannot_read_says_why(saved, change, message):
    torch.save(torch.load(saved) | change, saved)
    with pytest.raises(vigen.InputError, match=message):
        vigen.load_agent(saved)


def test_overwriting_the_file_changes_no_loaded_agent_and_stops_a_later_load(saved, frames):
    agent = vigen.load_agent(saved)
    before = agent.act(frames[0])
    saved.write_bytes(bytes(saved.stat().st_size + 1))
    np.testing.assert_array_equal(agent.act(frames[0]), before)
    with pytest.raises(vigen.InputError, match="changed during the run"):
        load.load_described(agent.description, *SPACES, "cpu")


def test_a_wrong_observation_is_refused_with_both_shapes(saved):
    with pytest.raises(vigen.InputError, match=r"\(9, 84, 84\).*\(84, 84, 9\)"):
        vigen.load_agent(saved).act(np.zeros((84, 84, 9), np.uint8))


@pytest.mark.parametrize("device", ["gpu", "cuda:99"])
def test_a_device_that_is_not_there(saved, device):
    with pytest.raises(vigen.InputError, match=f"'{device}'.*cpu"):
        vigen.load_agent(saved, device=device)


def test_references_are_found_by_any_spelling():
    description = vigen.load_agent("Reference:Robosuite_Lift").description
    assert (description.kind, description.source) == ("reference", "reference:robosuite-lift")
    with pytest.raises(vigen.InputError, match="Did you mean 'robosuite-lift'"):
        vigen.load_agent("reference:lift")


def test_floors(frames):
    assert vigen.load_agent("zero", *SPACES).act(frames[0]).tolist() == [0] * 7
    agent = vigen.load_agent("Random", *SPACES)
    actions = np.array([agent.act(frames[0]) for _ in range(2000)])
    assert -1 <= actions.min() < -0.99 < 0.99 < actions.max() <= 1
    with pytest.raises(vigen.InputError, match="action_space"):
        vigen.load_agent("zero")


def test_floors_need_no_torch():
    code = (
        "import sys, vigen, gymnasium; box = gymnasium.spaces.Box(-1, 1, (2,)); "
        "vigen.load_agent('random', box, box); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


class Counting(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("calls", torch.zeros(1))

    def forward(self, pixels):
        self.calls.add_(1)
        return pixels.float().mean(dim=(2, 3))[:, :7] / 255 / self.calls


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["torchscript", "export"])
def test_programs_act_and_forget_at_reset(tmp_path, frames, kind):
    path = tmp_path / "policy.pt"
    with path.open("wb") as file:
        if kind == "torchscript":
            torch.jit.save(torch.jit.script(Counting()), file)
        else:
            example = torch.zeros(2, 9, 84, 84, dtype=torch.uint8)
            torch.export.save(torch.export.export(Counting(), (example,)), file)
    agent = vigen.load_agent(path, trust_code=True)
    assert (agent.description.action_size, agent.description.runs_code) == (7, True)
    means = frames[0, :7].mean(axis=(1, 2)) / 255
    for _ in range(2):
        np.testing.assert_allclose(agent.act(frames[0]), means, rtol=1e-5)
        np.testing.assert_allclose(agent.act(frames[0]), means / 2, rtol=1e-5)
        agent.reset()


@pytest.mark.filterwarnings("ignore")
def test_a_program_for_other_inputs_is_refused(tmp_path):
    torch.jit.script(nn.Linear(3, 7)).save(tmp_path / "policy.pt")
    with pytest.raises(vigen.InputError, match=r"\(1, 9, 84, 84\).*file\.py:factory"):
        vigen.load_agent(tmp_path / "policy.pt", trust_code=True)


FACTORY = """
class Agent:
    def __init__(self, observation_space, action_space):
        self.size = action_space.shape[0]

    def act(self, observation):
        return [self.value] * self.size

def make(*spaces):
    import their_weights
    agent = Agent(*spaces)
    agent.value = their_weights.VALUE
    return agent

def forgetful(*spaces):
    pass

def broken(*spaces):
    return 1 / 0
"""


def write_agent(folder, value):
    folder.mkdir(exist_ok=True)
    (folder / "their_agent.py").write_text(FACTORY)
    (folder / "their_weights.py").write_text(f"VALUE = {value}")
    return folder / "their_agent.py"


def test_factories_in_two_folders_each_import_their_own_neighbours(tmp_path):
    files = {value: write_agent(tmp_path / str(value), value) for value in (0.25, 0.5)}
    for value in (0.25, 0.5, 0.25):
        assert vigen.load_agent(f"{files[value]}:make", *SPACES).act(None) == [value] * 7


def test_a_module_is_found_from_the_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(write_agent(tmp_path, 0.75).parent)
    assert vigen.load_agent("their_agent:make", *SPACES).act(None) == [0.75] * 7


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("their_agent.py", "their_agent.py:factory"),
        ("their_agent.py:mak", "no function or class 'mak'. It has: Agent, make"),
        ("their_agent.py:forgetful", "returned a NoneType"),
        ("their_agent.py:broken", r"ZeroDivisionError.*their_agent.py, line 19"),
        ("absent.py:make", "no file .*absent.py"),
        ("absent_module:make", "No module named 'absent_module'"),
    ],
)
def test_a_bad_factory_says_what_is_wrong(tmp_path, monkeypatch, source, message):
    monkeypatch.chdir(write_agent(tmp_path, 0).parent)
    with pytest.raises(vigen.InputError, match=message):
        vigen.load_agent(source, *SPACES)


@pytest.mark.parametrize("parameter", ["device", "device='own'"])
def test_a_factory_without_weights_gets_the_device(tmp_path, parameter):
    code = f"import types\ndef make(a, b, {parameter}):\n"
    (tmp_path / "a.py").write_text(code + "    return types.SimpleNamespace(act=lambda _: device)")
    box = spaces.Box(-1, 1, (1,))
    assert (
        vigen.load_agent(f"{tmp_path}/a.py:make", box, box, device="cuda:1").act(None) == "cuda:1"
    )
