"""The path that a GPU takes, on torch's `meta` device, which has shapes and no values."""

import numpy as np
import pytest
import torch
from torch import nn

import vigen
from vigen.baselines.algorithms.registry import algorithms_of
from vigen.benchmark.perf.host_share import DeviceTraffic
from vigen.benchmark.perf.updates import untrained_learner
from vigen.benchmark.training.estimate import noise_replay
from vigen.benchmark.training.updates import Updater

META = torch.device("meta")
TASKS = {"robosuite": "robosuite/door", "adroit": "adroit/door"}
CASES = [(algorithm, task) for suite, task in TASKS.items() for algorithm in algorithms_of(suite)]


@pytest.mark.parametrize(("algorithm", "task"), [*CASES, ("sada", "cheetah-run")])
def test_an_update_at_the_papers_size_stays_on_its_device(algorithm, task, monkeypatch):
    monkeypatch.setattr(nn.init, "orthogonal_", lambda *_: None)
    monkeypatch.setattr("vigen.benchmark.training.estimate._NOISE_BYTES", 2**22)
    # Fused Adam has no kernel for this device.
    monkeypatch.setattr(torch.optim.Adam, "step", lambda _: None)
    learner = untrained_learner(algorithm, META, "paper", {}, task)
    assert learner.settings.batch_size == 256
    with noise_replay(learner, META) as replay:
        updater = Updater(learner, replay, META)
        updater.update(0)  # this one copies the replay's frames and the overlays
        with DeviceTraffic() as traffic:
            updater.update(1)
    assert traffic.counts["operations"] > 100
    assert (traffic.counts["reads"], traffic.counts["waits"]) == (0, 0)
    assert traffic.counts["bytes"] < 2e6  # a batch's frames alone are 32 MB


def test_the_watch_refuses_mixed_devices_and_counts_reads():
    on_device = torch.ones(2, device=META)
    with DeviceTraffic() as traffic:
        on_device.sum().item()
        torch.ones(2).to(META)
        with pytest.raises(RuntimeError, match="of the host and of the device"):
            on_device + torch.ones(2)
    assert (traffic.counts["reads"], traffic.counts["waits"]) == (1, 1)


def test_a_callers_choice_of_precision_changes_no_action_and_is_kept(frames):
    agent = vigen.load_agent("reference:robosuite-lift")
    expected = agent.act(frames[0])
    before = torch.backends.fp32_precision
    torch.backends.fp32_precision = "tf32"
    try:
        np.testing.assert_array_equal(agent.act(frames[0]), expected)
        assert torch.backends.mkldnn.conv.fp32_precision == "tf32"
    finally:
        torch.backends.fp32_precision = before
