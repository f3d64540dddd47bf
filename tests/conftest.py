import os
import subprocess
import sys
import uuid
from contextlib import nullcontext
from pathlib import Path

import pytest
from hypothesis import settings

from vigen.benchmark.parallel import local
from vigen.benchmark.parallel.resources import keep_freed_memory
from vigen.difficulty_presets import paper_pack
from vigen.errors import RunError
from vigen.tasks.render import describe_renderer

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")
keep_freed_memory()  # the tests build thousands of models

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def shared():
    """Other people's data, which lies beside the checkout on the project's own machines."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("needs third-party data in ../shared, which is not distributed")
    return folder


@pytest.fixture(scope="session")
def opengl():
    try:
        return describe_renderer("gl")
    except RunError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def device(request):
    return request.param


@pytest.fixture(autouse=True)
def own_measured_floors(monkeypatch, tmp_path_factory):
    """No test sees the floors that the user, or another test, has measured."""
    cache = tmp_path_factory.getbasetemp() / f"floors-{uuid.uuid4().hex}"
    monkeypatch.setattr("vigen.results.scores.floors.cache_dir", lambda: cache)


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def no_workers(monkeypatch):
    """The same jobs in this process, which saves the seconds that each worker takes to start."""
    monkeypatch.setattr(local, "ProcessPool", local.InProcessPool)
    monkeypatch.setattr("vigen.benchmark.cli.eval.started_early", lambda *_: nullcontext())


@pytest.fixture
def paper_cache(tmp_path, monkeypatch):
    """An empty cache for the paper pack, which can download from nowhere."""
    monkeypatch.setattr(paper_pack, "folder", lambda: tmp_path / "paper")
    monkeypatch.setattr(paper_pack, "ORIGIN", (tmp_path / "no-origin").as_uri())
    return tmp_path / "paper"


@pytest.fixture(scope="session")
def python():
    """Run code in a new process, with more environment variables, and return what it did."""

    def run(code, *arguments, cwd=None, **variables):
        return subprocess.run(
            [sys.executable, "-P", "-c", code, *map(str, arguments)],
            env={**os.environ, **{name: str(value) for name, value in variables.items()}},
            cwd=cwd,
            capture_output=True,
            text=True,
        )

    return run


@pytest.fixture
def train_at_full_size(tmp_path, monkeypatch):
    """Two updates of the paper's networks, after which the checkpoint must act as they do."""
    import numpy as np
    import torch

    import vigen
    from vigen.baselines.encoders import ResNetEncoder
    from vigen.benchmark import cli
    from vigen.benchmark.training import inputs

    learners, make_learner = [], inputs.make_learner

    def kept(*arguments):
        learner = make_learner(*arguments)
        weights = learner.policy.named_parameters()
        learners.append((learner, {name: weight.detach().clone() for name, weight in weights}))
        return learner

    monkeypatch.setattr(inputs, "make_learner", kept)

    def train(algorithm, task, *flags, repeat=20):
        settings = [f"action_repeat={repeat}", "first_update=0", "eval_episodes=0"]
        settings += [] if os.getenv("VIGEN_FULL_SIZE") else ["batch_size=4"]
        if algorithm == "pieg":
            torch.save(ResNetEncoder(8).model.state_dict(), tmp_path / "resnet.pt")
            settings += [f"resnet={tmp_path / 'resnet.pt'}"]
        command = ["train", "--algo", algorithm, "--task", task, "--frames", str(4 * repeat)]
        out = ["--out", str(tmp_path / "full"), "--device", "cpu"]
        assert cli.main([*command, *out, *map(str, flags), "--set", *settings]) == 0
        [(learner, start)], [final] = learners, tmp_path.glob("full/**/final.pt")
        assert torch.load(final, mmap=True)["notes"]["updates"] == 2
        for name, weight in learner.policy.named_parameters():
            assert torch.equal(weight, start[name]) != weight.requires_grad, name

        agent = vigen.load_agent(final)
        agent.observation_space.seed(0)
        observation = agent.observation_space.sample()
        parts = [torch.from_numpy(part)[None] for part in inputs.parts(observation) if part.size]
        with torch.no_grad():
            expected = learner.policy.eval()(*parts)[0].numpy()
        np.testing.assert_allclose(agent.act(observation), expected, atol=3e-5)
        assert abs(expected).max() > 1e-3
        final.unlink()  # up to 300 MB

    return train
