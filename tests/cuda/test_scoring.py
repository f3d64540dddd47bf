"""A score from a GPU is the CPU's score, and comes out the same twice."""

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

import vigen
from vigen.benchmark import cli
from vigen.benchmark.doctor.checks import check_gpu
from vigen.benchmark.parallel import gpus

pytestmark = pytest.mark.cuda

GPU = "cuda"
FACTORIES = """
import torch
from torch import nn

assert torch.cuda.is_available()  # most code asks, and that alone loads the driver


class Plain:
    def __init__(self, observation_space, action_space, device):
        layers = nn.Conv2d(9, 32, 3, 2), nn.ReLU(), nn.Conv2d(32, 32, 3), nn.Flatten()
        self.policy, self.device = nn.Sequential(*layers, nn.Linear(32 * 39**2, 1)), device
        self.place()

    def place(self):
        self.policy.to(self.device)

    @torch.no_grad()
    def act(self, observation):
        return self.policy(torch.as_tensor(observation, device=self.device)[None] / 25)[0].tanh()


class Late(Plain):
    def place(self):
        pass

    def reset(self):
        self.policy.to(self.device)


class Sampling(Late):
    def act(self, observation):
        return (super().act(observation) + torch.randn(1, device=self.device)).tanh()


class Counting(Plain):
    steps = 0

    def reset(self):
        pass

    def act(self, observation):
        Counting.steps += 1
        return super().act(observation) * Counting.steps / 1000


class Pinned(Plain):
    def place(self):
        torch.cuda.set_device(self.device)  # which refuses a CPU
        self.policy.cuda()


class Greedy(Plain):
    def act(self, observation):
        return torch.empty(2**42, device=self.device)
"""


def score(agent, out, *flags, device=GPU, task="dmc/cartpole-swingup", status=0):
    """Run `vigen eval`, check its exit status, and return its episodes if it succeeded."""
    where = ["--suite", task.partition("/")[0], "--task", task, "--level", "hard", "--out", out]
    command = ["eval", "--agent", agent, *where, "--episodes", "5", "--device", device, *flags]
    assert cli.main(command) == status
    return None if status else pd.read_csv(f"{out}/episodes.csv").sort_values("episode")


@pytest.fixture
def factories(here):
    (here / "mine.py").write_text(FACTORIES)


def test_the_doctor_finds_the_gpu():
    status, said = check_gpu()
    assert status == "ok" and torch.cuda.get_device_name() in said


def test_the_free_memory_comes_from_the_driver():
    held = torch.empty(2**31, dtype=torch.uint8, device=GPU)
    with gpus.reserved("cuda:0", 1, 1, "") as [gpu]:
        assert 0 < gpu.free_bytes < torch.cuda.get_device_properties(0).total_memory - len(held)


def test_a_worker_stays_within_the_memory_that_is_reserved_for_it(python):
    done = python(
        "import os, pynvml, vigen\n"
        f"agent = vigen.load_agent('reference:robosuite-door', device='{GPU}')\n"
        "agent.act_batch([agent.observation_space.sample()] * 5)\n"
        "pynvml.nvmlInit()\n"
        "gpu = pynvml.nvmlDeviceGetHandleByIndex(0)\n"
        "users = pynvml.nvmlDeviceGetComputeRunningProcesses(gpu)\n"
        "print(*(user.usedGpuMemory for user in users if user.pid == os.getpid()))"
    )
    assert done.returncode == 0, done.stderr
    if not done.stdout.strip():
        pytest.skip("the driver does not know this container's process ids")
    assert int(done.stdout) <= gpus.CONTEXT_BYTES


@pytest.mark.parametrize(
    "task", ["dmc/cartpole-swingup", "robosuite/door", "robosuite/lift", "adroit/door"]
)
def test_a_reference_agent_earns_the_cpus_score(here, task):
    agent = f"reference:{task.replace('/', '-')}"
    first = score(agent, "first", task=task)
    assert first["return"].tolist() == score(agent, "second", task=task)["return"].tolist()
    on_cpu = score(agent, "cpu", task=task, device="cpu")
    print(task, first["return"].tolist(), on_cpu["return"].tolist())
    assert first["protocol_id"].tolist() == on_cpu["protocol_id"].tolist()
    assert cli.main(["verify", "first", "--agent", agent]) == 0


@pytest.mark.parametrize("form", ["torchscript", "export"])
def test_a_saved_program_acts_as_on_the_cpu(tmp_path, form):
    torch.manual_seed(0)
    layers = nn.Conv2d(9, 32, 3, 2), nn.ReLU(), nn.Conv2d(32, 32, 3), nn.Flatten()
    network = nn.Sequential(*layers, nn.Linear(32 * 39**2, 7))
    example = torch.zeros(1, 9, 84, 84)
    path = tmp_path / "policy.pt2" if form == "export" else tmp_path / "policy.pt"
    if form == "export":
        torch.export.save(torch.export.export(network, (example,)), path)
    else:
        torch.jit.trace(network, example).save(path)
    frames = np.random.default_rng(0).integers(256, size=(9, 84, 84), dtype=np.uint8)
    on_cpu, on_gpu = (vigen.load_agent(path, device=d).act(frames) for d in ("cpu", GPU))
    np.testing.assert_allclose(on_gpu, on_cpu, atol=1e-5 * abs(on_cpu).max())


@pytest.mark.parametrize("name", ["Plain", "Late", "Sampling", "Counting", "Pinned"])
def test_a_factory_scores_the_same_on_any_number_of_workers(factories, name):
    alone = score(f"mine.py:{name}", "alone", "--workers", "1", "--episodes", "7")
    shared = score(f"mine.py:{name}", "shared", "--workers", "2", "--episodes", "7")
    pd.testing.assert_frame_equal(alone.reset_index(drop=True), shared.reset_index(drop=True))
    assert alone["return"].nunique() == 7


def test_a_factorys_run_is_verified_on_a_cpu(factories):
    on_gpu, on_cpu = score("mine.py:Plain", "gpu"), score("mine.py:Plain", "cpu", device="cpu")
    print(on_gpu["return"].tolist(), on_cpu["return"].tolist())
    assert cli.main(["verify", "gpu", "--agent", "mine.py:Plain"]) == 0


def test_a_full_gpu_is_not_blamed_on_the_agent(factories, capsys):
    score("mine.py:Greedy", "full", status=1)
    assert "The GPU ran out of memory" in capsys.readouterr().err
