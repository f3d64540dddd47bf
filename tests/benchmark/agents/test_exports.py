"""An exported network acts as it was meant to, and no file runs code unless it is trusted."""

import base64
import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import vigen
from vigen.benchmark import cli

pytestmark = pytest.mark.filterwarnings("ignore")  # the exporters announce their successors
EXAMPLE = torch.zeros(1, 9, 84, 84)
FRAMES = np.full((9, 84, 84), 200, np.uint8)


class Network(nn.Module):
    def __init__(self, layer=None, outputs=lambda action: action):
        super().__init__()
        torch.manual_seed(0)
        self.layer, self.head, self.outputs = layer or nn.Identity(), nn.Linear(9, 1), outputs

    def forward(self, pixels):
        return self.outputs(self.head(self.layer(pixels / 255).mean((2, 3))))


def export_to_onnx(outputs, names):
    torch.onnx.export(Network(None, outputs), EXAMPLE, "net.onnx", dynamo=False, output_names=names)
    return "net.onnx"


def right_action():
    return Network()(torch.tensor(FRAMES)[None])[0].tolist()


def test_an_onnx_file_that_samples_is_seeded_for_each_episode(score):
    file = export_to_onnx(lambda action: action + torch.randn_like(action), ["action"])
    returns = score("--agent", file, "--out", "first")
    assert score("--agent", file, "--out", "second") == returns and np.std(returns) > 1


@pytest.mark.parametrize(
    "names", [["action_log_prob", "action"], ["version_number", "deterministic_continuous_actions"]]
)
def test_of_onnx_outputs_the_action_is_played(here, names):
    file = export_to_onnx(lambda action: (action * action, action), names)
    assert vigen.load_agent(file).act(FRAMES) == pytest.approx(right_action(), abs=1e-5)


def test_onnx_outputs_of_unclear_names_are_refused(here):
    with pytest.raises(vigen.InputError, match="no name shows which is the action"):
        vigen.load_agent(export_to_onnx(lambda action: (action * action, action), ["a", "b"]))


def save_program(how, network):
    if how == "trace":
        torch.jit.trace(network, EXAMPLE, check_trace=False).save("net.pt")
        return "net.pt"
    torch.export.save(torch.export.export(network, (EXAMPLE,)), "net.pt2")
    return "net.pt2"


@pytest.mark.parametrize("how", ["trace", "export"])
@pytest.mark.parametrize("layer", [nn.Dropout(), nn.BatchNorm2d(9)], ids=["dropout", "batch norm"])
def test_a_program_must_be_trusted_and_exported_in_evaluation_mode(here, how, layer):
    with pytest.raises(vigen.InputError, match=r"eval\(\)"):
        vigen.load_agent(save_program(how, Network(layer).train()), trust_code=True)
    network = Network(layer).eval()
    file = save_program(how, network)
    with pytest.raises(vigen.InputError, match="--trust-code"):
        vigen.load_agent(file)
    expected = network(torch.tensor(FRAMES)[None])[0].tolist()
    assert vigen.load_agent(file, trust_code=True).act(FRAMES) == pytest.approx(expected)


class LeavesAMark:
    def __reduce__(self):
        return Path.touch, (Path("mark").absolute(),)


def test_an_sb3_archive_runs_no_code_under_any_name_or_command(score, capfd):
    pickled = base64.b64encode(pickle.dumps(LeavesAMark())).decode()
    tensors = io.BytesIO()
    torch.save({}, tensors)
    with zipfile.ZipFile("snapshot.pt", "w") as archive:
        archive.writestr("data", json.dumps({"policy_class": {":serialized:": pickled}}))
        archive.writestr("policy.pth", tensors.getvalue())
    for flags in ([], ["--dry-run"]):
        score("--agent", "snapshot.pt", *flags, status=2)
        assert "--trust-code" in score.said

    score("--agent", "zero", "--out", "run")
    for flags in ([], ["--trust-code"]):  # it has none of the run's hashes
        assert cli.main(["verify", "run", "--agent", "snapshot.pt", *flags]) == 2
    assert not Path("mark").exists()

    score("--agent", "snapshot.pt", "--trust-code", status=2)
    assert Path("mark").exists()
