"""GPUs and control groups. Both are faked: the tests show the choices, not that CUDA runs."""

from types import SimpleNamespace

import pynvml
import pytest
import torch

import vigen
from vigen.benchmark.parallel import gpus, local, resources
from vigen.benchmark.parallel.resources import GIGABYTE
from vigen.benchmark.request import EvaluationRequest
from vigen.benchmark.training import slots
from vigen.benchmark.training.planning import TrainingRequest, plan
from vigen.errors import InputError, RunError


@pytest.fixture
def fake_gpus(monkeypatch, tmp_path):
    def install(*free_gigabytes, init=lambda: None):
        def about(index):
            return SimpleNamespace(uuid=index, total_memory=80 * GIGABYTE)

        def memory(handle):
            return SimpleNamespace(free=int(GIGABYTE * free_gigabytes[int(handle[4:])]))

        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(free_gigabytes))
        monkeypatch.setattr(torch.cuda, "get_device_properties", about)
        monkeypatch.setattr(torch.cuda, "init", init)
        monkeypatch.delattr(torch.cuda, "mem_get_info")  # which would take a context
        monkeypatch.setattr(pynvml, "nvmlInit", lambda: None)
        monkeypatch.setattr(pynvml, "nvmlDeviceGetHandleByUUID", str)
        monkeypatch.setattr(pynvml, "nvmlDeviceGetMemoryInfo", memory)

    monkeypatch.setattr(gpus, "_folder", lambda: tmp_path)
    for module in (resources, slots):
        monkeypatch.setattr(module, "usable_cores", lambda: 64)
        monkeypatch.setattr(module, "free_memory", lambda: 512 * GIGABYTE)
    return install


@pytest.fixture
def find_slots(tmp_path):
    runs = plan(TrainingRequest(["drqv2"], ["robosuite/door"], profile="small", out=tmp_path))
    return lambda device=None: slots.find_slots(runs, slots.Machine(device))


def test_commands_that_start_together_take_the_freest_usable_gpus(fake_gpus, find_slots):
    fake_gpus(0.1, 30, 70, 50)
    with find_slots() as [first], find_slots() as [second]:
        assert (first.device, second.device) == ("cuda:2", "cuda:3")
        assert first.evaluates_aside and first.device_replay_bytes > 50 * GIGABYTE
    with find_slots() as [later]:
        assert later.device == "cuda:2"
    with pytest.raises(InputError, match=r"the freest has 0\.1 GB"), find_slots("cuda:0"):
        pass


def test_a_driver_that_is_too_old_gets_one_line(fake_gpus, find_slots, capsys):
    def init():
        raise RuntimeError("The NVIDIA driver on your system is too old. Please update it.")

    fake_gpus(80, init=init)
    with pytest.raises(InputError, match=r"too old\. Update the driver"), find_slots("cuda"):
        pass
    with find_slots() as [slot]:
        assert slot.device == "cpu" and "Training on the CPU" in capsys.readouterr().err


def test_scoring_workers_fit_the_gpus_and_are_spread_over_them(fake_gpus, capsys):
    fake_gpus(3.5, 0.5, 2.5)
    request = EvaluationRequest(["zero"], "dmc", ["train"], device="cuda")
    with local.scoring_slots(request, None, 100) as slots:
        assert sorted(slot.device for slot in slots) == ["cuda:0"] * 3 + ["cuda:2"] * 2
    assert "Using 5 of 64 workers" in capsys.readouterr().err


def test_a_full_gpu_is_not_the_users_fault(short_task):
    class Agent:
        def act(self, observation):
            raise torch.OutOfMemoryError("CUDA out of memory")

    with pytest.raises(RunError, match=r"The GPU ran out of memory\. Try fewer --workers"):
        vigen.evaluate(Agent(), "robosuite", "train", task=short_task, progress=False)


@pytest.mark.parametrize(
    ("own_groups", "files"),
    [
        ("0::/slurm/job/step", {"slurm/job/memory.max": 6 * GIGABYTE, "slurm/cpu.max": "1 1"}),
        (
            "4:memory:/slurm/job/step\n3:cpu,cpuacct:/slurm/job\n1:name=systemd:/",
            {
                "memory/slurm/job/memory.limit_in_bytes": 6 * GIGABYTE,
                "memory/slurm/job/step/memory.limit_in_bytes": 2**63 - 4096,
                "cpu/slurm/job/cpu.cfs_quota_us": 100_000,
                "cpu/slurm/job/cpu.cfs_period_us": 100_000,
            },
        ),
    ],
    ids=["v2", "v1"],
)
def test_a_jobs_limits_are_seen(tmp_path, monkeypatch, own_groups, files):
    for name, value in (files | {"own": own_groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{value}\n")
    monkeypatch.setattr(resources, "_CGROUP", tmp_path)
    monkeypatch.setattr(resources, "_OWN_GROUPS", tmp_path / "own")
    plenty = SimpleNamespace(available=512 * GIGABYTE)
    monkeypatch.setattr(resources.psutil, "virtual_memory", lambda: plenty)
    assert resources.free_memory() < 6 * GIGABYTE
    assert resources.usable_cores() == 1
