"""Train the paper's seven methods in the small profile on Robosuite's three tasks, and score them.

Each step is an ordinary vigen command, which is printed before it runs. Every step resumes, so the
same command goes on from where it was stopped. docs/baselines.md has the results.
"""

import argparse
import shlex
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from vigen.benchmark import cli

Command = list[str]


@dataclass(frozen=True)
class Recipe:
    """How a task's demonstrations are recorded, and how its agents are trained.

    All methods share a task's recipe, which was tuned with DrQ-v2 on seed 0, at `train` only.
    """

    demonstrations: int  # episodes of the scripted expert
    demonstration_steps: int  # in each of those episodes
    demonstration_noise: float  # standard deviation of the noise on the expert's actions
    noise_steps: int  # how many steps each draw of that noise lasts
    frames: int  # the length of training
    settings: str  # for `vigen-train --set`


RECIPES = {
    "door": Recipe(
        demonstrations=80,
        demonstration_steps=90,
        demonstration_noise=0.15,
        noise_steps=1,
        frames=8000,
        settings="cloning=10",
    ),
    "lift": Recipe(
        demonstrations=150,
        demonstration_steps=60,
        demonstration_noise=0.2,
        noise_steps=2,
        frames=8000,
        settings="cloning=200",
    ),
    "two-arm-peg-in-hole": Recipe(
        demonstrations=100,
        demonstration_steps=100,
        demonstration_noise=0.35,
        noise_steps=6,
        frames=6000,
        settings="cloning=200",
    ),
}
# The demonstrations fill the replay, so no random steps are needed. Agents are scored after
# training, so it needs no evaluations of its own.
SHARED_SETTINGS = (
    "noise_start=0.3 noise_end=0.2 noise_steps=8000 random_steps=0 first_update=0 "
    "episode_frames=100 eval_episodes=0"
)
RESNET = "timm/resnet18.a1_in1k"

# The cheapest first, so that a study which is cut short has the most methods.
METHODS = ("drqv2", "svea", "srm", "curl", "drq", "pieg", "sgqn")
MAIN_METHODS = ("drqv2", "svea")  # they get further seeds and levels
FURTHER_SEEDS = (2, 3)

# Each test's flags for `vigen-eval`. The short check tells early whether a method has learnt.
TESTS = {
    "check": "--level train --episodes 20",
    "cross-embodiment": "--level cross-embodiment",
    "train": "--level train",
    "hard": "--level hard",
    "easy": "--level easy",
    "medium": "--level medium",
}
# These are run as soon as an agent is trained. The paper's Figure 9 shows `cross-embodiment`, which
# tests an agent on robot arms that it was not trained with.
FIGURE_TESTS = ("check", "cross-embodiment")
MAIN_METHODS_TESTS = ("easy", "medium")  # run for `MAIN_METHODS` only


@dataclass(frozen=True)
class Agent:
    method: str
    task: str
    seed: int


@dataclass(frozen=True)
class Study:
    folder: Path
    agents: Sequence[Agent]
    tests: Sequence[str]  # keys of `TESTS`
    is_tiny: bool  # whether to cut every step to almost nothing, as a trial
    resnet: str

    def commands(self) -> Iterator[Command]:
        """Yield every step. Each agent's bar of Figure 9 comes before any other level."""
        for agent in self.agents:
            if not self._has_demonstrations(agent.task):
                yield self._recording(agent.task)
            yield self._training(agent)
            for test in self.tests:
                if test in FIGURE_TESTS:
                    yield self._scoring(agent, test)
        for test in self.tests:
            for agent in self.agents:
                is_wanted = agent.method in MAIN_METHODS or test not in MAIN_METHODS_TESTS
                if is_wanted and test not in FIGURE_TESTS:
                    yield self._scoring(agent, test)

    def _recipe(self, task: str) -> Recipe:
        if self.is_tiny:
            return replace(RECIPES[task], demonstrations=1, demonstration_steps=8, frames=8)
        return RECIPES[task]

    def _has_demonstrations(self, task: str) -> bool:
        found = list((self.folder / "demos" / f"robosuite-{task}").glob("*.npz"))
        return len(found) == self._recipe(task).demonstrations

    def _recording(self, task: str) -> Command:
        recipe = self._recipe(task)
        flags = (
            f"--task robosuite/{task} --expert scripted "
            f"--episodes {recipe.demonstrations} --steps {recipe.demonstration_steps} "
            f"--noise {recipe.demonstration_noise} --noise-steps {recipe.noise_steps}"
        )
        return ["record", *flags.split(), "--out", str(self.folder / "demos")]

    def _training(self, agent: Agent) -> Command:
        recipe = self._recipe(agent.task)
        command = ["train", "--algo", agent.method, "--task", f"robosuite/{agent.task}"]
        command += ["--seed", str(agent.seed), "--profile", "small", "--frames", str(recipe.frames)]
        command += ["--demos", str(self.folder / "demos"), "--out", str(self.folder / "train")]
        command += ["--no-video", "--set", *SHARED_SETTINGS.split(), *recipe.settings.split()]
        if agent.method == "pieg":
            command += ["--resnet", self.resnet]
        return command

    def _scoring(self, agent: Agent, test: str) -> Command:
        run = Path(f"{agent.method}-small", f"robosuite-{agent.task}", f"seed-{agent.seed}")
        out = self.folder / "scores" / test / f"{agent.method}-{agent.task}-seed-{agent.seed}"
        command = ["eval", "--agent", str(self.folder / "train" / run / "final.pt")]
        command += ["--suite", "robosuite", *TESTS[test].split()]
        command += ["--workers", "1", "--out", str(out)]
        if self.is_tiny:
            command += ["--episodes", "1"]
        return command


def planned_agents(
    methods: Sequence[str], tasks: Sequence[str], seeds: Sequence[int]
) -> list[Agent]:
    return [
        Agent(method, task, seed)
        for seed in seeds
        for method in methods
        for task in tasks
        if seed not in FURTHER_SEEDS or method in MAIN_METHODS
    ]


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/robosuite"))
    parser.add_argument("--algo", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--task", nargs="+", choices=RECIPES, default=list(RECIPES))
    parser.add_argument("--seed", nargs="+", type=int, default=[1, *FURTHER_SEEDS])
    parser.add_argument("--test", nargs="*", choices=TESTS, default=list(TESTS))
    parser.add_argument("--resnet", default=RESNET, help="PIE-G's weights (default: %(default)s)")
    parser.add_argument("--tiny", action="store_true", help="8 frames and 1 episode, as a trial")
    args = parser.parse_args(arguments)
    study = Study(
        folder=args.out / "tiny" if args.tiny else args.out,
        agents=planned_agents(args.algo, args.task, args.seed),
        tests=args.test,
        is_tiny=args.tiny,
        resnet=args.resnet,
    )
    for command in study.commands():
        print(f"$ vigen {shlex.join(command)}", flush=True)
        if status := cli.main(command):
            return status
    if "cross-embodiment" not in study.tests:
        return 0
    scores, figures = study.folder / "scores", study.folder / "figures"
    return cli.main(["figure", "9", "--runs", str(scores), "--out", str(figures)])


if __name__ == "__main__":
    sys.exit(main())
