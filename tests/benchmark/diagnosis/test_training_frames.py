import copy
import random

import numpy as np
import pytest
import torch

import vigen
from vigen.baselines.checkpoint import save_checkpoint
from vigen.baselines.networks import SmallPolicy
from vigen.benchmark.agents.entries import find_entries
from vigen.benchmark.evaluation import frame_check, training_frames
from vigen.benchmark.request import EvaluationRequest
from vigen.tasks import registry

CARTPOLE = "dmc/cartpole-swingup"


def capture(task=CARTPOLE, renderer="portable"):
    return training_frames.capture(registry.find_task(task), image_size=84, renderer=renderer)


@pytest.fixture(scope="module")
def captured():
    return capture()


@pytest.fixture
def frames(captured):
    return copy.deepcopy(captured)


def save(frames, name="agent.pt", task=CARTPOLE, seed=1):
    policy = SmallPolicy(registry.find_task(task).action_size)
    facts = {"algorithm": "mine", "task": task, "train_seed": seed, "action_repeat": 500}
    save_checkpoint(name, policy, **facts, training_frames=frames)
    return name


@pytest.fixture
def warnings(here, capsys):
    def of(*agents, suite="dmc", **flags):
        request = EvaluationRequest(agents, suite, ["train"], **flags)
        entries = find_entries(request)
        capsys.readouterr()
        frame_check.note_frame_differences(entries, request)
        return capsys.readouterr().err

    return of


@pytest.mark.parametrize("task", [CARTPOLE, "dmc/reacher-easy", "adroit/pen"])
def test_states_give_their_frames_again_in_any_order(here, task):
    spec = registry.find_task(task)
    torch.save({"training_frames": capture(task)}, "frames.pt")
    stored = training_frames.read_training_frames(here / "frames.pt")
    assert len({frame.tobytes() for frame in stored.pixels}) == 3
    with training_frames.StateRenderer(spec, 84, "portable", {}) as state_renderer:
        for state, frame in zip(stored.states[::-1], stored.pixels[::-1], strict=True):
            np.testing.assert_array_equal(state_renderer.draw(state), frame)


def test_the_first_frame_is_what_an_agent_is_shown(frames):
    with vigen.make(CARTPOLE) as env:
        observation, _ = env.reset(seed=frames["states"][0]["seed"], options={"episode": 0})
    np.testing.assert_array_equal(observation[-3:].transpose(1, 2, 0), frames["pixels"][0])


def test_capturing_leaves_the_global_generators_alone():
    def states():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()

    before = states()
    capture()
    assert states() == before


def test_carla_has_no_frames():
    assert capture("carla/highway") is None


def test_frames_are_an_extra_that_changes_nothing_else(here, frames, warnings):
    plain = torch.load(save(None, "plain.pt"), weights_only=True)
    framed = torch.load(save(frames), weights_only=True)
    assert framed.keys() - plain.keys() == {"training_frames"}
    assert framed["format_version"] == plain["format_version"] == 1
    assert warnings("agent.pt") == ""


@pytest.mark.parametrize(
    ("change", "symptom", "cause"),
    [
        (lambda p: (0.8 * p).round().byte(), "are 20% darker", "the lights or the colour space"),
        (lambda p: p.flip(1), "are upside down,", "a flip"),
        (lambda p: p.flip(2), "are mirrored", "a flip"),
        (lambda p: p.flip(3), "are in BGR order", "the channel order"),
        (lambda p: (0.8 * p).round().byte().flip(1), "upside down and 20% darker", "a flip"),
        (lambda p: p.roll(9, 1), "frames differ", "the scene or its assets"),
    ],
)
def test_changed_pixels_are_named(frames, warnings, change, symptom, cause):
    frames["pixels"] = change(frames["pixels"])
    symptoms, causes = warnings(save(frames)).split("Likely cause")
    assert symptom in symptoms and cause in causes


@pytest.mark.parametrize(
    ("origin", "cause"),
    [
        ({"simulators": {"mujoco": "2.3.0"}}, "the version of mujoco (2.3.0 then"),
        ({"task_version": 0}, "the version of the task (0 then"),
        ({"renderer_version": "0"}, "the version of the portable renderer (0 then"),
        ({"camera_pose": [0] * 8}, "the camera (fixed has another pose"),
    ],
)
def test_a_change_of_origin_counts_only_with_other_pixels(frames, warnings, origin, cause):
    frames["origin"] |= origin
    assert warnings(save(frames)) == ""
    frames["pixels"] //= 2
    assert f"Likely cause: {cause}" in warnings(save(frames))


def test_another_camera_or_robot_is_named(frames, warnings):
    other_camera = warnings(save(frames), options={"camera": "lookatcart"})
    assert "the camera (fixed then, lookatcart now)" in other_camera
    assert "Likely cause: another robot" in warnings(save(capture("dmc/reacher-easy")))


def test_another_renderer_is_named(warnings, opengl):
    warning = warnings(save(capture("dmc/walker-walk", "gl"), task="dmc/walker-walk"))
    assert "the renderer (gl then, portable now" in warning and "slight" in warning


@pytest.mark.parametrize(
    "damage",
    [
        {"pixels": torch.zeros(2, 84, 84, 3, dtype=torch.uint8)},
        {"pixels": torch.zeros(3, 84, 84, 3)},
        {"pixels": "text"},
        {"states": [{"seed": -1, "episode": 0, "qpos": [0, 0]}] * 3},
        {"states": [{"seed": 0, "episode": 0, "qpos": [float("nan"), 0]}] * 3},
        {"states": [{"seed": 0, "episode": 0, "qpos": [1e300, 0]}] * 3},
        {"origin": None},
        {"format_version": 2},
    ],
)
def test_frames_that_cannot_be_read_do_not_stop_the_scoring(frames, warnings, damage):
    assert "training frames were not checked" in warnings(save(frames | damage))


def test_many_checkpoints_share_one_render_and_one_warning(frames, warnings, monkeypatch):
    frames["pixels"] = frames["pixels"].flip(1)
    drawn, draw = [], training_frames.StateRenderer.draw
    monkeypatch.setattr(
        training_frames.StateRenderer, "draw", lambda *a: drawn.append(a) or draw(*a)
    )
    assert warnings(save(None), "reference:dmc-cartpole-swingup", "zero") == "" and not drawn
    [line] = warnings(*(save(frames, f"{k}.pt", seed=k) for k in range(4))).splitlines()
    assert "0.pt and 3 more" in line and len(drawn) == 3
