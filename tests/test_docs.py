"""The manual's examples, taken from its pages and run in order, each page in a folder of its own.

Tasks are cut to a few steps, suites to one task, and a list of levels, once checked, to its first.
Each command goes through its real parser as it is written. What cannot run here stops after that,
for a reason in `NOT_RUN`.
"""

import argparse
import ast
import dataclasses
import inspect
import os
import re
import runpy
import shlex
import shutil
import socket
import subprocess
import sys
import textwrap
import tomllib
from pathlib import Path
from string import Template
from unittest import mock

import pandas as pd
import pytest
import torch
import yaml

import vigen
from vigen.baselines.agents import FLOORS
from vigen.baselines.checkpoint import save_checkpoint
from vigen.baselines.networks import PatchPolicy, SmallPolicy
from vigen.benchmark import cli
from vigen.difficulty_presets import added_shifts
from vigen.difficulty_presets.loader import load_level
from vigen.tasks import registry

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]
SLOW_PAGES = (
    "baselines",
    "cluster",
    "diagnose",
    "figures",
    "datasets",
    "new-method",
    "own-code",
    "own-trainer",
)
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
TASKS = {
    "robosuite": "lift",
    "dmc": "cartpole-swingup",
    "locomotion": "unitree-walk",
    "adroit": "door",
    "carla": "highway",
    "gym": "halfcheetah-v5",
    "metaworld": "reach-v3",
}
HORIZON = 8  # the longest action repeat of any level

# A pattern for a command, and why it is only parsed. Other programs' commands are not even that.
NOT_RUN = {
    r"vigen (doctor|figure|diagnose|record) .*--carla": "needs a real CARLA server",
    r"vigen doctor": "takes ten seconds, and test_doctor.py runs it",
    r"vigen figure all": "takes ten seconds, and test_figures.py runs it",
    r"vigen leaderboard --check": "needs the tasks at their full length, and CI runs it",
    r"vigen figure intervals": "needs full-length tasks, and test_aggregates.py runs it",
    r"vigen figure 9 --runs studies/": "needs the checkout, and test_study.py runs it",
    r"vigen eval .*studies/": "needs the checkout, and takes a quarter of an hour",
    r"vigen eval .*--code (?!masked)": "needs a fork, and test_forks.py makes one",
    r"vigen assets": "needs the download",
    r"vigen bench": "measures for minutes, and test_bench.py runs it",
    r"vigen figure (?!.*--algo).*--train": "trains every algorithm, and downloads PIE-G's ResNet",
    r"vigen .* runs/door/(demos|train)": "trains for hours, and downloads PIE-G's ResNet",
    r"python -m vigen\.benchmark\.distill": "trains for minutes, and test_distill.py runs it",
    r"python -m tools\.robosuite_study": "trains for hours, and test_study.py runs it",
    r"python -m tools\.fuzz": "takes a minute, and test_readers.py runs it",
    r"python -m tools\.(level_pictures|readme_animation)": "writes into the checkout",
    r"python -m tools\.bench_": "measures for minutes, and test_bench.py runs it",
    r"pytest|mkdocs|ruff|mypy|lint-imports|\.ci/run|sh tools/": "is what runs these tests",
    r"(python -m )?pip install": "needs the network, and would change the install",
    r"docker|\S*CarlaUE4\.sh": "needs CARLA and a GPU",
    r"sbatch|srun": "needs SLURM",
    r"dask (scheduler|worker)": "runs until it is stopped, and the cluster's tests start both",
    r"tensorboard": "runs until it is stopped",
    r"source": "changes only the shell",
}
PYTHON_NOT_RUN = {
    r"carla=": "needs a real CARLA server",
    r"SLURMCluster": "needs SLURM",
    r"register_env": "needs a model's file, and test_register_env.py runs it",
}
# What is added to a command that runs, unless it has that flag.
SMALLER = {
    "gallery": ["--level train", "--steps 1"],
    "diagnose": ["--episodes 2", "--factor light", "--intensity 1"],
    "verify": ["--workers 1"],
    "record": ["--episodes 1"],
}
# A flag's value that stands in for the manual's. None drops the flag.
REPLACED = {
    "--episodes": "1",
    "--workers": "1",
    "--device": "cpu",
    "--assets": "builtin",
    "--scheduler": None,
    "--carla": None,
    "--carla-root": None,
}


def blocks(text):
    for found in re.finditer(r"(?ms)^( *)```(\w*)\n(.*?)^\1```", text):
        yield found[2], textwrap.dedent(found[3])


def commands(block):
    """A job array's are given once for each of its jobs."""
    if array := re.search(r"#SBATCH.*--array=(\d+)-(\d+)", block):
        jobs = range(int(array[1]), int(array[2]) + 1)
        block = "".join(Template(block).safe_substitute(SLURM_ARRAY_TASK_ID=job) for job in jobs)
    for line in block.replace("\\\n", " ").splitlines():
        words = shlex.split(line, comments=True)
        while words:
            end = next((i for i, word in enumerate(words) if word in ("&", "&&")), len(words))
            yield words[:end]
            words = words[end + 1 :]


def spelled_out(words):
    """Without the variables that it sets, its program's folder, and with `vigen` first."""
    while words and re.match(r"export$|[A-Z_]+=", words[0]):
        words = words[1:]
    if not words:
        return []
    program = words[0].removeprefix(".venv/bin/")
    return [*(program.split("-") if program in PROJECT["scripts"] else [program]), *words[1:]]


def values_of(flag, words):
    after = words[words.index(flag) + 1 :] if flag in words else []
    return after[: next((i for i, word in enumerate(after) if word.startswith("--")), None)]


def scaled_down(words):
    smaller = list(words)
    for flag, value in REPLACED.items():
        if flag in smaller:
            at = smaller.index(flag)
            smaller[at : at + 1 + len(values_of(flag, smaller))] = [flag, value] if value else []
    for addition in map(str.split, SMALLER.get(words[1], [])):
        smaller += addition if addition[0] not in smaller else []
    if words[1] == "train" or "--train" in words:
        smaller += ["--profile", "small", "--frames", "16", "--set", "eval_episodes=1"]
        smaller += ["--workers", "1"]
        smaller += ["--keep-every", "8"] if "--keep-every" in words else []
    if words[1] == "figure" and {"--agents", "--train"} & {*words}:
        smaller += ["--assets", "builtin"]
    if values_of("--suite", words) == ["all"] and "--level" not in words:
        smaller += ["--level", "train"]
    elif len(levels := values_of("--level", smaller)) > 1:
        for level in levels:
            load_level(values_of("--suite", words)[0], level)
        del smaller[smaller.index("--level") + 2 : smaller.index("--level") + 1 + len(levels)]
    if any(word.startswith("--carla") for word in words):
        smaller += ["--dry-run"]  # which checks every name, and contacts no server
    return smaller


class Parsed(BaseException):
    pass


def parse(start):
    """Call `start`, and stop it once its parser has accepted the flags."""
    real = argparse.ArgumentParser.parse_args

    def parse_and_stop(*arguments):
        real(*arguments)
        raise Parsed

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Parsed):
        patch.setattr(argparse.ArgumentParser, "parse_args", parse_and_stop)
        start()


def check_calls(code):
    """Each function of vigen that it calls must exist, and take those arguments."""
    for call in ast.walk(ast.parse(code)):
        if isinstance(call, ast.Call) and re.fullmatch(r"vigen\.\w+", ast.unparse(call.func)):
            signature = inspect.signature(getattr(vigen, call.func.attr))
            signature.bind(*call.args, **{keyword.arg: None for keyword in call.keywords})


def make_recipe(words):
    makefile = (ROOT / "Makefile").read_text()
    for variable in (word.partition("=")[0] for word in words if "=" in word):
        assert re.search(rf"\b{variable}\b", makefile), f"the Makefile has no {variable}"
    done = ["-o", ".venv/installed", "-o", ".venv/installed-dev"]
    environment = {"PATH": os.environ["PATH"]}  # without the flags of the make that runs us
    recipe = subprocess.check_output(["make", "-ns", *done, *words], cwd=ROOT, env=environment)
    assert recipe or words == ["setup"], "it is a file, and no target"
    return recipe.decode()


def checkpoint(path, suite, algorithm="mine", seed=1):
    task = registry.find_task(TASKS[suite], suite)
    joints = {"joint_size": task.joint_size} if task.joint_size else {}
    torch.manual_seed(seed + len(algorithm))
    network = PatchPolicy(task.action_size, **joints)
    facts = {"task": task.id, "train_seed": seed, "action_repeat": task.action_repeat}
    save_checkpoint(path, network, algorithm=algorithm, **facts)
    return path


def finished_run(path, algorithm="mine", suite="dmc", level="hard", floors=()):
    agent = checkpoint(Path(f"{algorithm}-{suite}.pt"), suite, algorithm)
    vigen.evaluate([agent, *floors], suite, level, out=path, progress=False)


def example_table(page, first_column):
    text = (ROOT / page).read_text()
    return next(block for _, block in blocks(text) if block.startswith(first_column))


def scores(path):
    Path("scores.csv").write_text(example_table("docs/tables.md", "algorithm,"))
    table = pd.read_csv("scores.csv").assign(algorithm="Theirs")
    table.to_excel(path, index=False) if path.suffix == ".xlsx" else table.to_csv(path, index=False)


def curves(path):
    path.mkdir()
    (path / "curve.csv").write_text(example_table("docs/figures.md", "algorithm,"))


def own_network(path):
    path.write_text("from vigen.baselines.networks import SmallPolicy as Policy")
    torch.save(SmallPolicy(7).state_dict(), "weights.pt")


def own_weights(path):
    own_network(Path("my_model.py"))
    (path / "lift/seed1").mkdir(parents=True)
    shutil.copy("weights.pt", path / "lift/seed1/model.pt")
    text = (ROOT / "docs/own-code.md").read_text()
    Path("my_agent.py").write_text(next(blocks(text))[1])


# The files that the examples take for granted. Each is made when a command first names it.
GIVEN = {
    "ckpt.pt": checkpoint,
    "checkpoints": lambda path, suite: checkpoint(path / f"{suite}.pt", suite),
    "ckpts": lambda path, _: own_weights(path),
    "runs": lambda path, _: (finished_run(path / "a"), finished_run(path / "b", "baseline")),
    "runs/a": lambda path, _: finished_run(path),
    "runs/b": lambda path, _: finished_run(path, "baseline"),
    "runs/RUN": lambda path, _: finished_run(path),
    "runs/my-run": lambda path, _: finished_run(path),
    "runs/x": lambda path, _: finished_run(path, "mine", "robosuite", "cross-embodiment", FLOORS),
    "my-scores.xlsx": lambda path, _: scores(path),
    "other-scores.csv": lambda path, _: scores(path),
    "logs": lambda path, _: curves(path),
}


class Reader:
    """Follows a page, as a user would."""

    def __init__(self, page, request):
        self.page, self.request = page, request
        self.names = {"vigen": vigen, "__name__": "example"}

    def follow(self, text):
        for language, block in blocks(text):
            named = re.match(r"(?:#!.*\n)?# ([\w./-]+\.\w+)\b(?:, scored with: (.*))?", block)
            block = re.sub(r"(?m)^STEPS = .*", "STEPS = 8", block)
            if named:
                Path(named[1]).write_text(block)
                sys.modules.pop(Path(named[1]).stem, None)
            if language == "python":
                self.python(block, scored_with=named and named[2])
            elif language == "yaml":
                self.yaml(block)
            elif language == "toml":
                tomllib.loads(block)
            elif language in ("sh", "bash") or re.match(r"(vigen|make|python)\b", block):
                self.shell(block)

    def python(self, block, scored_with):
        if any(re.search(pattern, block) for pattern in PYTHON_NOT_RUN):
            check_calls(block)
        elif scored_with:
            own_network(Path("my_model.py"))
            self.shell(f"vigen-eval --suite robosuite --level train {scored_with}")
        elif not block.startswith("# train.py"):  # which the page runs by its name
            self.provide(re.findall(r'"([^"]+)"', block))
            exec(compile(block, self.page, "exec"), self.names)

    def yaml(self, block):
        fields = yaml.safe_load(block)
        if "extends" in fields:
            Path("example.yaml").write_text(block)
            load_level(fields.get("suite", Path(self.page).stem), "example.yaml")

    def shell(self, block):
        for words in filter(None, map(spelled_out, commands(block))):
            try:
                self.command(words)
            except (Exception, SystemExit) as error:
                raise AssertionError(f"{self.page}: {shlex.join(words)}") from error

    def command(self, words):
        runs = not any(re.match(pattern, " ".join(words)) for pattern in NOT_RUN)
        for word in words:
            if own := re.match(r"(tests|tools|\.ci)/[\w./-]+", word):
                assert (ROOT / own[0]).exists()
        if words[0] == "make":
            self.shell(make_recipe(words[1:]))
        elif words[0] == "vigen":
            parse(lambda: cli.main(words[1:]))
            if runs:
                self.vigen(words)
        elif words[0] == "python" and words[1].endswith(".py"):
            runpy.run_path(words[1])
        elif words[0] == "dask":
            pytest.importorskip(f"distributed.cli.dask_{words[1]}").main.make_context("", words[2:])
        elif "pip install" in " ".join(words):
            extras = re.findall(r"[\w-]+", " ".join(re.findall(r"\[.*?\]", " ".join(words))))
            assert set(extras) <= set(PROJECT["optional-dependencies"])
        elif words[:2] == ["python", "-m"] and not runs:
            with pytest.MonkeyPatch.context() as patch:
                patch.syspath_prepend(ROOT)
                patch.setattr(sys, "argv", words[2:])
                patch.delitem(sys.modules, words[2], raising=False)
                parse(lambda: runpy.run_module(words[2], run_name="__main__"))
        else:
            assert not runs, "teach this test to run it, or give NOT_RUN the reason"

    def vigen(self, words):
        if values_of("--renderer", words) == ["gl"]:
            self.request.getfixturevalue("opengl")
        self.provide(words)
        assert cli.main(scaled_down(words)[1:]) == 0

    def provide(self, words):
        [suite, *_] = [*values_of("--suite", words), "robosuite"]
        for path in (Path(word) for word in words if word not in values_of("--out", words)):
            if str(path) in ("ckpt.pt", "checkpoints"):  # a user's fit the suite at hand
                shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
            if str(path) in GIVEN and not path.exists():
                for name in ["dmc", "adroit"] if suite == "all" else [suite]:
                    GIVEN[str(path)](path, name)


@pytest.fixture
def small_world(tmp_path, monkeypatch, no_workers):
    """An empty folder, short tasks, one process and no network."""

    def shortened(task):
        chosen = task.name == TASKS.get(task.suite)
        return dataclasses.replace(task, horizon=HORIZON, episodes=1, in_default_set=chosen)

    def refuse(*arguments):
        raise AssertionError(f"an example tried to reach {arguments[-1]}")

    suites = [*registry.suites(), *registry.SUITES_BY_NAME]
    tasks = {task.id: shortened(task) for suite in suites for task in registry.tasks_of(suite)}
    monkeypatch.setattr(registry, "_TASKS", tasks)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.delenv("CARLA_ROOT", raising=False)
    monkeypatch.chdir(tmp_path)
    with mock.patch.dict(added_shifts.REGISTERED):
        yield


@pytest.mark.usefixtures("small_world")
@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[pytest.mark.slow] * (Path(page).stem in SLOW_PAGES))
        for page in PAGES
    ],
)
def test_a_pages_examples_run(page, request):
    Reader(page, request).follow((ROOT / page).read_text())


@pytest.mark.usefixtures("small_world")
@pytest.mark.parametrize(
    "command",
    [
        "vigen-eval --agent zero --suite dmc --levels hard",
        "vigen-eval --agent zero --suite dmc --level hardest",
        "vigen-eval --agent ckpt.pt --suite carla --level foggy --carla localhost:2000",
        "vigen report rnus/",
        "vigen bench packs --level tools/gone.yaml:hard",
        "vigen-score zero",
        "make reproduce-figure-9 AGENT=checkpoints/",
        "make reproduce-figure-99",
        "make tests",
        "vigen-train --algo svea --task dmc/cartpole-swingup --set batch=256",
        "python -m tools.fuzz --case 1",
        "pip install '.[cluster]'",
    ],
)
def test_a_wrong_example_fails(command, request):
    with pytest.raises(AssertionError):
        Reader("page.md", request).follow(f"```sh\n{command}\n```")


def test_make_takes_a_path_with_spaces_or_a_list(tmp_path):
    folder = tmp_path / "my checkpoints"
    folder.mkdir()
    words = shlex.split(make_recipe(["reproduce-figure-9", f"AGENTS={folder}", "RUNS=a 'b c'"]))
    assert values_of("--agents", words) == [str(folder)]
    assert values_of("--runs", words) == ["a", "b c"]


@pytest.mark.parametrize("variable", ["PUBLISHED=1", "AGENTS=a", "RUNS=a", "TRAIN=1"])
def test_our_own_bars_join_figure_9_only_when_nothing_else_is_asked_for(variable):
    assert "studies/robosuite/scores" in make_recipe(["reproduce-figure-9"])
    assert "studies" not in make_recipe(["reproduce-figure-9", variable])


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_in_a_pages_sentences_exist(page, capsys):
    prose = re.sub(r"(?s)```.*?```", "", (ROOT / page).read_text())
    for span in re.findall(r"`((?:vigen|vigen-\w+|make) [^`]+)`", prose):
        program, name, *rest = spelled_out(shlex.split(span))
        if program == "make":
            make_recipe([name, *rest])
            continue
        nested = rest[:1] if name == "bench" else []
        with pytest.raises(SystemExit, match="0"):
            cli.main([name, *nested, "--help"])
        known = re.findall(r"--[\w-]+", capsys.readouterr().out)
        assert {word for word in rest if word.startswith("--")} <= set(known), span
