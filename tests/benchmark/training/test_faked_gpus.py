"""What training does about a GPU's answers. These are simulated: no test here uses a GPU."""

from contextlib import contextmanager

import numpy as np
import pynvml
import pytest
import torch

import vigen
from vigen.baselines.devices import find_device
from vigen.benchmark.parallel import gpus
from vigen.benchmark.parallel.resources import GIGABYTE
from vigen.benchmark.training import slots
from vigen.benchmark.training.planning import TrainingRequest, plan
from vigen.benchmark.training.updates import compiling_afresh
from vigen.tasks.carla import servers


@pytest.fixture
def two_gpus(monkeypatch):
    """Fake a V100 and an A100, under a torch that was built from Turing on."""
    answers = {
        "device_count": lambda: 2,
        "init": lambda: None,
        "get_arch_list": lambda: ["sm_75", "sm_90a", "sm_120", "compute_120"],
        "get_device_capability": lambda number: [(7, 0), (8, 0)][number],
        "get_device_name": lambda number: ["Tesla V100", "A100"][number],
    }
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, answer)
    monkeypatch.setattr(pynvml, "nvmlInit", lambda: None)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetCount", lambda: 2)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetHandleByIndex", lambda number: number)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetUUID", lambda number: f"GPU-{number}abc")
    monkeypatch.setattr(pynvml, "nvmlDeviceGetComputeMode", lambda _: 0)


@pytest.fixture
def slot_for(two_gpus, here, monkeypatch):
    @contextmanager
    def reserved(device, *_):
        yield [gpus.Gpu(device, "uuid", free_bytes=24 * GIGABYTE, users=1)]

    monkeypatch.setattr(gpus, "reserved", reserved)
    monkeypatch.setattr(slots, "usable_cores", lambda: 8)
    monkeypatch.setattr(slots, "free_memory", lambda: 64 * GIGABYTE)
    monkeypatch.setattr(slots, "_servers", lambda *_: [None])

    def find(task):
        runs = plan(TrainingRequest(["drqv2"], [task], settings={"frames": 100}))
        with slots.find_slots(runs, slots.Machine("cuda:1")) as [slot]:
            return slot

    return find


def test_a_gpu_that_torch_does_not_support_gets_one_line(two_gpus):
    with pytest.raises(vigen.InputError, match=r"Tesla V100 at cuda:0.*7\.5, and that has 7\.0"):
        find_device("cuda")
    assert find_device("cuda:1").index == 1


def test_the_replay_leaves_a_carla_server_its_memory(slot_for, monkeypatch):
    with_server = slot_for("carla/highway").device_replay_bytes
    monkeypatch.setattr(slots, "_CARLA_SERVER_BYTES", 0)
    left_to_it = slot_for("carla/highway").device_replay_bytes - with_server
    assert left_to_it == pytest.approx(0.8 * 8 * GIGABYTE)  # a replay takes 80% of what is free


@pytest.mark.parametrize(("visible", "numbers"), [("GPU-1a", [1]), ("", [0, 1]), ("1", [1])])
def test_a_carla_server_keeps_to_the_users_own_gpu(two_gpus, monkeypatch, visible, numbers):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert servers._gpu_numbers() == numbers


def test_on_an_exclusive_gpu_evaluation_stays_in_the_trainers_process(slot_for, monkeypatch):
    assert slot_for("walker-walk").evaluates_aside
    exclusive = pynvml.NVML_COMPUTEMODE_EXCLUSIVE_PROCESS
    monkeypatch.setattr(pynvml, "nvmlDeviceGetComputeMode", lambda _: exclusive)
    assert not slot_for("walker-walk").evaluates_aside


def test_a_failed_allocation_of_cublas_is_the_machines_fault():
    with pytest.raises(vigen.RunError, match="out of memory"):
        gpus.check_memory(RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling"))


def test_every_network_is_compiled_in_each_of_several_runs(monkeypatch):
    graphs = []
    compile_with = torch.compile

    def backend(graph, _):
        graphs.append(graph)
        return graph.forward

    monkeypatch.setattr(
        torch, "compile", lambda f, **_: compile_with(f, backend=backend, dynamic=False)
    )
    for width in (8, 9, 10):
        with compiling_afresh():
            settings = vigen.DrQV2.Settings(hidden_size=width, image_size=28)
            learner = vigen.DrQV2(settings, 1, 0, np.random.default_rng(0))
            learner.compile_networks(torch.device("cpu"))
            for rows in (1, 2, 3, 4):
                learner.policy.actor(torch.zeros(rows, learner.encoded_size))
    assert len(graphs) == 12
