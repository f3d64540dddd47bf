"""These fixtures write runs with invented scores, so that no test here needs a simulator."""

import csv
import hashlib
import itertools
import json
from functools import partial
from types import SimpleNamespace

import pytest

from vigen.benchmark.cli import main
from vigen.difficulty_presets.loader import load_level
from vigen.files import short_id
from vigen.results.records.runs import RunWriter
from vigen.results.scores import floors
from vigen.tasks import registry
from vigen.tasks.identity import common_parts

TASKS = ("door", "lift", "two-arm-peg-in-hole")
ARMS = ("IIWA", "Kinova3")


def invented_run(
    agent="mine",
    *,
    seeds=(1, 2, 3),
    tasks=TASKS,
    levels=("hard",),
    episodes=4,
    score=lambda e: 100 + 10 * (e.seed or 0) + e.episode % 4,
    kind="checkpoint",
    weights=None,
    pack="builtin",
    mujoco="3.3.7",
    arms=ARMS,
    off_protocol=(),
    guessed=False,
    suite="robosuite",
    suite_tasks=TASKS,
    options=None,
    parts_changed=None,
    network=None,
    success=lambda index: index % 2 == 0,
):
    """Return the `run.json` fields and the episodes of a run with invented scores.

    `score` is given an episode's `seed`, `episode`, `task`, `level` and `variant`, and gives its
    return. `weights` is hashed to name the checkpoints, so runs with the same text share one.
    """
    protocols = []
    for task, level in itertools.product(tasks, levels):
        uses_pack = level not in ("train", "cross-embodiment")
        parts = {
            **common_parts(registry.find_task(task, suite), load_level(suite, level), None, None),
            "episodes": episodes,
            "seed": 0,
            "variants": list(arms) if level == "cross-embodiment" else [""],
            "renderer": "gl",
            "simulators": {"mujoco": mujoco},
            "assets": {"pack": pack, "sha256": "0" * 64} if uses_pack else None,
        }
        if options:
            parts["options"] = options
        parts |= parts_changed or {}
        protocols.append(
            {
                "id": short_id(parts),
                "suite": suite,
                "task": task,
                "level": level,
                "parts": parts,
                "off_protocol": list(off_protocol),
            }
        )
    agents = []
    rows = []
    for task, seed in itertools.product(tasks, seeds):
        sha256 = hashlib.sha256((weights or f"{agent} {task} {seed}").encode()).hexdigest()
        identity = {"agent": agent, "train_seed": seed, "checkpoint": sha256[:12]}
        agents.append(
            {
                **identity,
                "sha256": sha256,
                "kind": kind,
                "tasks": [task],
                "task_guessed": guessed,
                "network": network,
            }
        )
        for protocol in (p for p in protocols if p["task"] == task):
            for variant, index in itertools.product(protocol["parts"]["variants"], range(episodes)):
                where = {"task": task, "level": protocol["level"], "variant": variant}
                value = score(SimpleNamespace(seed=seed, episode=index, **where))
                rows.append(
                    {
                        **identity,
                        **where,
                        "suite": suite,
                        "episode": index,
                        "return": value,
                        "success": success(index),
                        "length": 500,
                        "scene": index,
                        "clipped": 0,
                        "protocol_id": protocol["id"],
                    }
                )
    info = {"suite": suite, "suite_tasks": suite_tasks, "protocols": protocols, "agents": agents}
    return info, rows


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Each test works in its own folder, and sees only the floors that it makes."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(floors, "FOLDER", tmp_path / "floors")


@pytest.fixture
def invent():
    return invented_run


@pytest.fixture
def make_run(tmp_path):
    """Return a function that writes an `invented_run`, with the episodes that `keep` slices."""
    numbers = itertools.count(1)

    def make(*arguments, folder=None, keep=slice(None), complete=True, **options):
        info, rows = invented_run(*arguments, **options)
        folder = tmp_path / (folder or f"run-{next(numbers)}")
        with RunWriter(folder, info | {"command": [folder.name]}) as writer:
            writer.append(rows[keep])
            writer.finish(complete)
        return folder

    return make


@pytest.fixture
def full_run(make_run):
    """Return a `make_run` whose runs have the protocol's episodes, as a leaderboard requires."""
    return partial(make_run, episodes=100)


@pytest.fixture
def with_floors(make_run):
    """Store floors: `zero` earns 3, 30 and 240 on the tasks, or 6 less with another arm.

    `random` earns half as much.
    """
    earns = dict(zip(TASKS, (3, 30, 240), strict=True))

    def zero_return(episode):
        return earns[episode.task] - 6 if episode.variant else earns[episode.task]

    for name, share in {"zero": 1, "random": 0.5}.items():
        make_run(
            name,
            folder=f"floors/{name}",
            kind="floor",
            seeds=[None],
            weights=name,
            levels=["train", "easy", "medium", "hard", "cross-embodiment"],
            score=lambda e, share=share: share * zero_return(e),
        )


@pytest.fixture
def cli(capsys):
    """Return a function that runs a command, checks its status, and gives its output as one line.

    That is the standard output after a success, and the standard error otherwise.
    """

    def call(*arguments, status=0):
        actual = main([str(argument) for argument in arguments])
        output = capsys.readouterr()
        assert actual == status, output.err
        return " ".join((output.err if status else output.out).split())

    return call


@pytest.fixture
def cli_json(cli):
    return lambda *arguments: json.loads(cli(*arguments, "--json"))


@pytest.fixture
def read_csv():
    def read(path):
        with open(path, newline="", encoding="utf-8") as file:  # noqa: PTH123
            return list(csv.DictReader(file))

    return read
