"""Agents of other libraries, each with the real one, over two seeds."""

import subprocess
import sys
import warnings
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from stable_baselines3 import PPO, SAC, TD3
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

import vigen
from vigen.baselines.loading.load import REFERENCE_FOLDER
from vigen.benchmark.evaluation.rollout import run_episodes

RECURRENT = """
    import torch
    from safetensors.torch import load_file

    class Network(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.cell, self.head = torch.nn.GRUCell(3 * 8 * 8, 4), torch.nn.Linear(4, 1)

    class Agent:
        vigen_options = {"name": "Mine", "image_size": 64, "frame_stack": 1}

        def __init__(self, observation_space, action_space, weights):
            self.network = Network()
            self.network.load_state_dict(load_file(weights))

        def reset(self):
            self.state = None

        def act(self, observation):
            pixels = torch.as_tensor(observation) / 255
            self.state = self.network.cell(pixels[:, ::8, ::8].flatten(), self.state)
            return self.network.head(self.state).tanh()
"""
JAX = """
    import importlib.util, jax, numpy as np

    assert not importlib.util.find_spec("vigen") and not importlib.util.find_spec("gymnasium")

    class Agent:
        def __init__(self, observation_space, action_space, weights):
            weight = np.load(weights)[: observation_space.shape[0], : action_space.shape[0]]
            self.act = jax.jit(lambda pixels: jax.numpy.tanh(pixels.mean((1, 2)) / 255 @ weight))

        def reset(self):
            pass
"""
DINO = """
    import torch
    from transformers import AutoModel

    class Agent:
        vigen_options = {"image_size": 224, "frame_stack": 1}

        def __init__(self, observation_space, action_space, weights):
            self.encoder = AutoModel.from_pretrained("facebook/dinov2-small").eval()
            self.head = torch.load(weights)

        def reset(self):
            pass

        @torch.no_grad()
        def act(self, observation):
            pixels = (torch.as_tensor(observation)[None] / 255 - 0.45) / 0.225
            return (self.encoder(pixels).pooler_output[0] @ self.head).tanh()
"""
SMALL = {"net_arch": [8], "features_extractor_kwargs": {"features_dim": 8}}
OFF_POLICY = {"buffer_size": 50, "learning_starts": 4, "batch_size": 4}
ON_POLICY = {"n_steps": 8, "batch_size": 8, "n_epochs": 1}


def cartpole(**options):
    return vigen.make("cartpole-swingup", action_repeat=100, **{"image_size": 36} | options)


def returns_of(act, env):
    agent = type("Agent", (), {"act": staticmethod(act)})()
    return [run_episodes([env], agent, 0, [k])[0].total_reward for k in range(3)]


def assert_two_seeds(score, name, track):
    [row] = score.rows
    assert (row["agent"], row["seeds"], row["ci_over"], row["track"]) == (
        name,
        2,
        "training seeds",
        track,
    )
    assert row["ci_high"] > row["ci_low"]


def own_python(folder, *packages, python=sys.executable):
    subprocess.run([python, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", *packages], check=True)
    return folder / "bin/python"


@pytest.mark.slow
def test_a_recurrent_torch_network_with_safetensors_at_64_pixels_and_one_frame(score, write):
    own = {}
    exec(Path(write("mine.py", RECURRENT)).read_text(), own)
    for seed in (1, 2):
        torch.manual_seed(seed)
        save_file(own["Network"]().state_dict(), f"seed{seed}.safetensors")
    returns = score("--agent", "mine.py:Agent", "--weights", "seed*.safetensors")
    assert_two_seeds(score, "Mine", "64 px, 1 frame")
    agent, env = (
        own["Agent"](None, None, "seed2.safetensors"),
        cartpole(image_size=64, frame_stack=1),
    )
    assert returns[3:] == [run_episodes([env], agent, 0, [k])[0].total_reward for k in range(3)]


@pytest.mark.slow
def test_a_factory_that_wraps_our_network_gets_the_native_rows_under_any_python(score, write):
    code = """
        import vigen

        def make(observation_space, action_space, weights):
            return vigen.load_agent(weights)
    """
    weights = REFERENCE_FOLDER / "dmc-cartpole-swingup.pt"
    flags = ("--weights", weights, "--python", sys.executable)
    wrapped = score("--agent", f"{write('wrap.py', code)}:make", *flags, episodes=6)
    assert wrapped == score("--agent", weights, episodes=6)


def test_sb3s_policies_and_their_onnx_exports_earn_the_same(score, here):
    expected = []
    (here / "sac").mkdir()
    for seed in (1, 2):
        model = SAC(
            "CnnPolicy", cartpole(), policy_kwargs=SMALL | {}, seed=seed, **OFF_POLICY
        ).learn(8)
        model.save(f"sac/seed{seed}.zip")
        expected += returns_of(
            lambda seen, m=model: m.predict(seen, deterministic=True)[0], cartpole()
        )
        with warnings.catch_warnings(action="ignore"):  # of the exporter's deprecation
            example = torch.zeros(1, 9, 36, 36)
            torch.onnx.export(
                Deterministic(model.policy), example, f"sac/seed{seed}.onnx", dynamo=False
            )
    assert score("--agent", "sac") == expected
    assert_two_seeds(score, "SAC (SB3)", "36 px")
    assert "Its code is run" not in score.said and "and not its .onnx" in score.said
    assert score("--agent", "sac/*.onnx") == pytest.approx(expected, rel=1e-4)
    assert_two_seeds(score, "sac", "36 px")


class Deterministic(torch.nn.Module):
    def __init__(self, policy):
        super().__init__()
        self.policy = policy

    def forward(self, pixels):
        return self.policy(pixels, deterministic=True)


def channels_last(env):
    space = gymnasium.spaces.Box(0, 255, env.observation_space.shape[::-1], np.uint8)
    return gymnasium.wrappers.TransformObservation(env, lambda o: o.transpose(1, 2, 0), space)


@pytest.mark.parametrize(
    ("algorithm", "policy", "options", "wrap"),
    [
        (TD3, "CnnPolicy", {"frame_stack": 2}, channels_last),
        (PPO, "MultiInputPolicy", {"modalities": ["rgb", "proprio"]}, lambda env: env),
        (PPO, "MlpPolicy", {"image_size": 8}, channels_last),
    ],
)
def test_an_sb3_policy_gets_its_own_layout(here, algorithm, policy, options, wrap):
    settings = ON_POLICY if algorithm is PPO else OFF_POLICY
    env, plain = wrap(cartpole(**options)), cartpole(**options)
    model = algorithm(policy, env, policy_kwargs={"net_arch": [8]}, seed=0, **settings).learn(8)
    model.save("model.zip")
    agent = vigen.load_agent("model.zip")
    assert agent.description.algorithm == f"{algorithm.__name__} (SB3)"
    assert agent.description.options["frame_stack"] == options.get("frame_stack", 3)
    expected = model.predict(env.reset(seed=1)[0], deterministic=True)[0]
    np.testing.assert_array_equal(agent.act(plain.reset(seed=1)[0]), expected)


def test_sb3s_normalisation_is_applied_and_hashed_or_else_asked_for(here):
    env = VecNormalize(DummyVecEnv([cartpole]))
    options = SMALL | {"normalize_images": False}
    model = PPO("CnnPolicy", env, policy_kwargs=options, seed=0, **ON_POLICY).learn(8)
    model.save("model.zip")
    with pytest.raises(vigen.InputError, match="beside it as model_vecnormalize"):
        vigen.load_agent("model.zip")
    env.save("vecnormalize.pkl")
    agent, seen = vigen.load_agent("model.zip"), cartpole().reset(seed=1)[0]
    expected = model.predict(env.normalize_obs(seen), deterministic=True)[0]
    np.testing.assert_array_equal(agent.act(seen), expected)
    env.obs_rms.count += 1
    env.save("vecnormalize.pkl")
    assert vigen.load_agent("model.zip").description.sha256 != agent.description.sha256


def test_an_sb3_model_saved_again_or_beside_anothers_statistics_acts_as_it_did(here):
    model = SAC("CnnPolicy", cartpole(), policy_kwargs=SMALL | {}, seed=0, **OFF_POLICY).learn(8)
    model.save("first.zip")
    SAC.load("first.zip", env=cartpole()).save("again.zip")
    other = VecNormalize(DummyVecEnv([cartpole]))
    other.reset()
    other.save("vecnormalize.pkl")
    seen = cartpole().reset(seed=1)[0]
    for file in ("first.zip", "again.zip"):
        action = vigen.load_agent(file).act(seen)
        np.testing.assert_array_equal(action, model.predict(seen, deterministic=True)[0])


def test_the_zoos_model_gets_its_own_statistics_and_then_its_black_start(here):
    single = VecNormalize(DummyVecEnv([lambda: cartpole(frame_stack=1)]))
    env, options = VecFrameStack(single, 2, "first"), SMALL | {"normalize_images": False}
    model = PPO("CnnPolicy", env, policy_kwargs=options, seed=0, **ON_POLICY).learn(8)
    model.save("best_model.zip")
    (here / "cartpole").mkdir()
    single.save("cartpole/vecnormalize.pkl")
    agent, seen = vigen.load_agent("best_model.zip"), cartpole(frame_stack=2).reset(seed=1)[0]
    stack = np.concatenate([np.zeros((3, 36, 36)), single.normalize_obs(seen[3:])])
    np.testing.assert_allclose(agent.act(seen), model.predict(stack, deterministic=True)[0], 1e-5)

    single.obs_rms.mean += 100
    single.save("cartpole/vecnormalize.pkl")
    with pytest.raises(vigen.InputError, match="may be another run's"):
        vigen.load_agent("best_model.zip")


def test_a_black_start_that_the_file_does_not_show_is_given_by_a_flag(here):
    env = VecFrameStack(DummyVecEnv([lambda: cartpole(frame_stack=1)]), 2, "first")
    model = PPO("CnnPolicy", env, policy_kwargs=SMALL, seed=0, **ON_POLICY).learn(8)
    model.save("model.zip")
    agent = vigen.load_agent("model.zip", black_start=True)
    seen = cartpole(frame_stack=2).reset(seed=1)[0]
    for shown in (np.concatenate([0 * seen[:3], seen[3:]]), seen):  # the first step, and a later
        np.testing.assert_array_equal(agent.act(seen), model.predict(shown, deterministic=True)[0])


def test_sb3s_stacks_of_our_stacks_are_refused(here):
    env = VecFrameStack(DummyVecEnv([cartpole]), 2, "first")
    PPO("CnnPolicy", env, policy_kwargs=SMALL, seed=0, **ON_POLICY).learn(8).save("model.zip")
    with pytest.raises(vigen.InputError, match="stacks of our stacks"):
        vigen.load_agent("model.zip")


def test_an_onnx_files_outside_tensors_are_in_its_hash(here):
    import onnx

    def export(seed):
        torch.manual_seed(seed)
        network = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(8 * 8 * 3, 2))
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(network, torch.zeros(1, 8, 8, 3), "whole.onnx", dynamo=False)
        data = f"{'long' * 40}.data"  # whose length takes two bytes in the model's file
        Path(data).unlink(missing_ok=True)
        outside = {"save_as_external_data": True, "location": data, "size_threshold": 0}
        onnx.save(onnx.load("whole.onnx"), "model.onnx", **outside)
        agent, frame = vigen.load_agent("model.onnx"), np.arange(192).reshape(3, 8, 8)
        expected = network(torch.tensor(frame).permute(1, 2, 0)[None].float())[0].detach()
        np.testing.assert_allclose(agent.act(frame), expected, rtol=1e-4)
        return Path("model.onnx").read_bytes(), agent.description.sha256

    (file, sha256), (same_file, other) = export(1), export(2)
    assert file == same_file and sha256 != other


@pytest.mark.slow
def test_a_jax_policy_in_a_venv_of_its_own(score, write, here, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    python = own_python(here / "env", "jax")
    for seed in (1, 2):
        np.save(f"seed{seed}.npy", np.random.default_rng(seed).normal(size=(9, 1)))
    flags = ("--weights", "seed*.npy", "--python", python, "--name", "JAX")
    score("--agent", f"{write('mine.py', JAX)}:Agent", *flags)
    assert_two_seeds(score, "JAX", "standard")


@pytest.mark.slow
def test_a_head_on_dinov2_at_224_pixels(score, write):
    pytest.importorskip("transformers", reason="pip install transformers")
    for seed in (1, 2):
        torch.manual_seed(seed)
        torch.save(torch.randn(384, 1) / 50, f"seed{seed}.pt")
    score("--agent", f"{write('dino.py', DINO)}:Agent", "--weights", "seed*.pt", episodes=2)
    assert_two_seeds(score, "dino.py:Agent", "224 px, 1 frame")
    assert "unrepeatable" not in score.rows[0]["marks"]
