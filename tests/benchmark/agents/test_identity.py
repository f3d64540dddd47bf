"""An agent is its weights and its code, and its rows depend on nothing else."""

import json

import numpy as np
import pytest

import vigen
from vigen.benchmark import cli
from vigen.benchmark.evaluation.plan import prepare
from vigen.benchmark.request import EvaluationRequest
from vigen.files import file_sha256
from vigen.results.leaderboard.board import read_board

SIGN = """
    import numpy as np
    from helper import GAIN

    AT_IMPORT = float(open("bias.txt").read())

    class Agent:
        def __init__(self, observation_space, action_space):
            self.weight = np.load("weights.npy")

        def act(self, observation):
            return np.sign(GAIN * self.weight + AT_IMPORT)
"""
CONSTANT = """
    import numpy as np

    def make(observation_space, action_space, weights, task, train_seed):
        class Agent:
            def act(self, observation):
                return np.full(action_space.shape, np.load(weights))

        assert task.partition("/")[2].replace("-", "_") in weights and str(train_seed) in weights
        return Agent()
"""
LEARNER = """
    import threading

    class Agent:
        steps = 0

        def __init__(self, observation_space, action_space):
            print("built", file=open("events.log", "a"))
            if {threaded}:
                threading.Thread(target=threading.Event().wait, daemon=True).start()

        def reset(self):
            self.sign = 1

        def act(self, observation):
            Agent.steps += {learns}
            self.sign *= -1
            return [self.sign * 0.1 + Agent.steps / 100]

        def close(self):
            print("closed", file=open("events.log", "a"))
"""


def without_first_rows(run, count):
    """As a killed command leaves it."""
    episodes, info = run.folder / "episodes.csv", run.folder / "run.json"
    header, *rows = episodes.read_text().splitlines(keepends=True)
    episodes.write_text("".join([header, *rows[count:]]))
    info.write_text(
        json.dumps(json.loads(info.read_text()) | {"complete": False, "episodes_sha256": None})
    )


def test_other_weights_data_or_helpers_are_a_new_run_though_the_actions_agree(score, write):
    write("agent.py", SIGN), write("helper.py", "GAIN = 1"), write("bias.txt", "0")
    np.save("weights.npy", [0.5])
    changes = [
        lambda: np.save("weights.npy", [0.7]),
        lambda: write("bias.txt", "0.1"),
        lambda: write("helper.py", "GAIN = 2.0"),
    ]
    returns, folders = score("--agent", "agent.py:Agent", episodes=1), {score.run.folder}
    for change in changes:
        change()
        assert score("--agent", "agent.py:Agent", episodes=1) == returns
        folders.add(score.run.folder)
    assert len(folders) == 4
    write("notes.txt", "which it never reads")
    score("--agent", "agent.py:Agent", episodes=1)
    assert "1 of 1 episodes are done" in score.said


def test_a_folder_of_seeds_and_tasks_gives_intervals_over_seeds(score, write, here):
    write("mine.py", CONSTANT)
    for task in ("cartpole_swingup", "cartpole_balance"):
        for seed in (1, 2):
            (here / f"ckpts/{task}/seed{seed}").mkdir(parents=True)
            np.save(f"ckpts/{task}/seed{seed}/model.npy", seed / 10)
    score("--agent", "mine.py:make", "--weights", "ckpts", "--name", "Mine", task=None)
    found = {(row["agent"], row["task"], row["seeds"], row["ci_over"]) for row in score.rows}
    tasks = ("cartpole-balance", "cartpole-swingup")
    assert found >= {("Mine", task, 2, "training seeds") for task in tasks}
    assert "task cartpole-balance, train seed 2 from its path" in score.said

    lines = [f"mine.py:make,ckpts\\cartpole_swingup\\seed{s}\\model.npy,{s}" for s in (1, 2)]
    write("runs.csv", "\n".join(["path,Weights,seed", *lines]))
    earlier = score.run.episodes.query("task == 'cartpole-swingup'")["return"].tolist()
    assert score("--agent", "runs.csv") == earlier


@pytest.mark.parametrize(
    "threaded", [False, pytest.param(True, marks=pytest.mark.slow)], ids=["forked", "restarted"]
)
def test_no_state_crosses_episodes_unless_it_adapts(score, write, here, threaded):
    write("still.py", LEARNER.format(threaded=threaded, learns=0))
    score("--agent", "still.py:Agent")
    events = (here / "events.log").read_text().split()
    # Two trials and one worker. An agent with a thread cannot be forked, so each episode builds it.
    assert events.count("built") == events.count("closed") == (5 if threaded else 3)

    write("agent.py", LEARNER.format(threaded=threaded, learns=1))
    whole = score("--agent", "agent.py:Agent")
    without_first_rows(score.run, 2)
    assert score("--agent", "agent.py:Agent") == whole
    assert [row["track"] for row in score.rows] == ["standard"]

    adapted = score("--agent", "agent.py:Agent", "--adapt")
    assert adapted[0] == whole[0] and adapted[1] != whole[1]
    assert [row["track"] for row in score.rows] == ["adaptive"]
    without_first_rows(score.run, 2)
    assert score("--agent", "agent.py:Agent", "--adapt") == adapted


@pytest.mark.parametrize(
    "draw",
    [pytest.param("torch.rand(1)", marks=pytest.mark.slow), "[self.random.uniform()]"],
    ids=["global", "own generator"],
)
def test_a_seed_at_import_does_not_tie_rows_to_the_split(score, write, draw):
    library = "import torch; torch.manual_seed(0)" if "torch" in draw else "np.random.seed(0)"
    own = "" if "torch" in draw else "self.random = np.random.default_rng(np.random.randint(999))"
    code = f"""
        import numpy as np
        {library}

        class Agent:
            def __init__(self, *spaces): {own or "pass"}
            def reset(self): pass
            def act(self, observation): return {draw}
    """
    whole = score("--agent", f"{write('agent.py', code)}:Agent")
    assert np.std(whole) > 1  # the start states alone hardly differ
    without_first_rows(score.run, 2)
    assert score("--agent", "agent.py:Agent") == whole


def test_an_unrepeatable_agent_at_64_pixels_says_so_on_the_leaderboard(
    short_task, write, here, capfd
):
    code = """
        import numpy as np

        class Agent:
            vigen_options = {"name": "Mine", "image_size": 64, "frame_stack": 1}

            def __init__(self, observation_space, action_space, weights):
                assert observation_space.shape == (3, 64, 64)

            def act(self, observation):
                return np.random.default_rng().uniform(-1, 1, 7)
    """
    agent, weights = f"{write('agent.py', code)}:Agent", write("w.bin", "weights")
    options = {"task": short_task, "weights": weights, "train_seed": 4, "out": "run"}
    vigen.evaluate(agent, "robosuite", "train", progress=False, **options)
    board = ["--leaderboard", "board.csv"]
    assert cli.main(["submit", "run", "--name", "Mine", *board]) == 0
    assert cli.main(["leaderboard", "--check", *board]) == 0
    [row] = read_board(here / "board.csv")
    assert (row.track, row.marks) == ("64 px, 1 frame", "unrepeatable")
    assert row.weights_sha256 == file_sha256(here / "w.bin") != row.checkpoints_sha256
    capfd.readouterr()
    assert cli.main(["leaderboard", *board]) == 0
    shown = capfd.readouterr().out
    assert "Mine (64 px, 1 frame)" in shown and "[1] unrepeatable" in shown
    assert cli.main(["leaderboard", "--level", "train", *board]) == 0
    shown = capfd.readouterr().out
    assert "short (64 px, 1 frame)" in shown and "Mine (unrepeatable)" in shown


def test_each_track_has_its_own_protocol_and_is_on_protocol(here):
    def protocol(**options):
        request = EvaluationRequest(["zero"], "robosuite", ["train"], tasks=["lift"], **options)
        [found] = prepare(request, None)[1][0].info.protocols
        assert not found.off_protocol
        return found.track, found.id

    standard = protocol()
    assert standard == protocol(image_size=84, frame_stack=3, modalities="RGB", cameras="AgentView")
    others = [
        protocol(image_size=224),
        protocol(modalities=["depth", "rgb", "joints"]),
        protocol(modalities=["rgb", "segmentation"]),
        protocol(cameras=["agentview", "robot0-eye-in-hand"]),
    ]
    assert [track for track, _ in others] == [
        "224 px",
        "rgb+depth+proprio",
        "privileged: rgb+segmentation",
        "agentview+robot0_eye_in_hand",
    ]
    assert len({protocol_id for _, protocol_id in [standard, *others]}) == 5


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        ("--agent zero --weights w.bin", "", "--weights go to one factory"),
        ("--agent a.py:A --weights gone.pt", "", "There are no weights"),
        ("--agent a.py:A --weights w.bin", "", "unexpected keyword argument 'weights'"),
        ("--agent a.py:A", "A.vigen_options = {'image_sise': 64}", "Did you mean 'image_size'"),
        ("--agent a.py:A", "A.vigen_options = {'frame_stack': 'x'}", "frame_stack is 'x'"),
        ("--agent a.py:A", "A.vigen_options = [64]", "Write a dict"),
        ("--agent a.py:A --python nowhere/python", "", "is no program"),
        ("--agent a.py:A --timeout 0", "", "--timeout is 0"),
        ("--agent zero --adapt", "", "--adapt is for an agent of your own code"),
        ("--agent reference:dmc-cartpole-swingup --image-size 64", "", "takes images of 84"),
        ("--agent reference:dmc-cartpole-swingup --frame-stack 1", "", "takes 3 frames of rgb"),
    ],
)
def test_bad_input_gets_one_message(score, write, flags, code, message):
    write("w.bin", "weights")
    write("a.py", f"class A:\n    def __init__(self, seen, actions): pass\n{code}")
    score(*flags.split(), status=2)
    assert message in score.said and "Traceback" not in score.said
