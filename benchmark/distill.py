"""Clone an expert that reads the state into a small pixel policy with DAgger (Ross et al., 2011).

python -m vigen.benchmark.distill robosuite/lift --out robosuite-lift.pt
"""

import argparse
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from vigen.baselines.agents import named_parts
from vigen.baselines.augmentations import Patterns, random_shift, strong_augmentation
from vigen.baselines.checkpoint import save_checkpoint
from vigen.baselines.dapg import DapgExpert
from vigen.baselines.experts import EXPERTS, Expert
from vigen.baselines.loading.load import describe_agent
from vigen.baselines.networks import POLICIES, Policy
from vigen.benchmark.evaluation.training_frames import capture
from vigen.errors import InputError
from vigen.files import file_sha256
from vigen.tasks import registry
from vigen.tasks.render import DEFAULT_RENDERER, RENDERERS
from vigen.tasks.spec import TaskSpec

# The environment is seeded far from the benchmark's evaluation seed, so that the policy is not
# trained on the start states that it is scored on.
_FIRST_START_SEED = 1_000_000


@dataclass(frozen=True)
class Settings:
    """This class holds the settings of one distillation. The defaults are those of Lift."""

    seed: int = 1
    renderer: str = DEFAULT_RENDERER
    rounds: int = 8  # of DAgger: each collects episodes, then trains on all examples so far
    episodes: int = 30  # in each round
    steps: int = 60  # in each episode; the expert needs about 30
    updates: int = 600  # in each round
    batch_size: int = 64
    learning_rate: float = 1e-3
    action_noise: float = 0.15  # the largest standard deviation; widens the states visited
    max_shift: int = 2  # of the random-shift augmentation, in pixels
    network: str = "small"  # a key of `POLICIES`
    augment: bool = False  # whether to train on generated backgrounds and changed colours

    @property
    def algorithm(self) -> str:
        return "distilled-augmented" if self.augment else "distilled"


# The other tasks use the "patch" network, which trains faster than Lift's.
_PATCH_SETTINGS = Settings(network="patch", batch_size=32, max_shift=1)
# The settings that made the reference agents, whose checkpoints ship with the package.
RECIPES = {
    "robosuite/lift": Settings(),
    "robosuite/door": replace(_PATCH_SETTINGS, rounds=10, episodes=16, steps=100, updates=800),
    "adroit/door": replace(_PATCH_SETTINGS, rounds=6, episodes=28, steps=50, updates=600),
    "dmc/cartpole-swingup": replace(
        _PATCH_SETTINGS, rounds=8, episodes=8, steps=200, updates=700, max_shift=0
    ),
}
_AUGMENTED_UPDATE_FACTOR = 2  # augmented frames are harder to read, so they get more updates
# The settings that change in a second pass from a checkpoint (--refine). Longer and noisier
# episodes teach the augmented agent to balance.
_REFINEMENTS: dict[str, dict[str, Any]] = {
    "dmc/cartpole-swingup": {
        "rounds": 4,
        "episodes": 10,
        "steps": 300,
        "updates": 1500,
        "learning_rate": 6e-4,
        "action_noise": 0.4,
    }
}


class Example(NamedTuple):
    """An example is an observation, labelled with the expert's action."""

    inputs: list[np.ndarray]  # pixels, then joints if the task has them
    action: np.ndarray


def recipe(task: str, augment: bool = False, refine: bool = False) -> Settings:
    """Return the settings that made the shipped agent of `task`, or its augmented version."""
    settings = RECIPES[task]
    if augment:
        settings = replace(
            settings, augment=True, updates=_AUGMENTED_UPDATE_FACTOR * settings.updates
        )
    return replace(settings, **_REFINEMENTS.get(task, {})) if refine else settings


def distill(
    task: str,
    out: Path,
    settings: Settings,
    expert_file: Path | None = None,
    start: Path | None = None,
) -> None:
    """Train a pixel policy to imitate the task's expert, and save it as the checkpoint `out`.

    `start` is the checkpoint of an earlier pass, to go on from.
    """
    spec = registry.find_task(task)
    expert = find_expert(spec, expert_file)
    provenance: dict[str, Any] = {"method": "DAgger from a scripted expert"}
    if expert_file:
        provenance = {
            "method": "DAgger from a DAPG expert (Rajeswaran et al., 2018)",
            "expert_sha256": file_sha256(expert_file),
        }
    torch.manual_seed(settings.seed)
    random = np.random.default_rng(settings.seed)
    joint_arguments = {"joint_size": spec.joint_size} if spec.joint_size else {}
    policy = POLICIES[settings.network](action_size=spec.action_size, **joint_arguments)
    if start:
        provenance["earlier_pass"] = _load_earlier_pass(start, policy, spec, settings)
    patterns = Patterns(spec.image_size, random) if settings.augment else None
    optimizer = torch.optim.AdamW(policy.parameters(), settings.learning_rate)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, settings.learning_rate, settings.rounds * settings.updates, pct_start=0.05
    )
    examples: list[Example] = []
    with registry.make(spec.id, renderer=settings.renderer) as env:
        # Seeded once: each episode then resets without a seed, to the next start state.
        env.reset(seed=_FIRST_START_SEED + settings.seed)
        for number in range(settings.rounds):
            # DAgger's beta, the chance that the expert acts in a step: 1, then 0.5, then 0.
            expert_share = max(0.0, 1 - number / 2)
            played = [
                _collect_episode(env, expert, policy, expert_share, settings, random, examples)
                for _ in range(settings.episodes)
            ]
            # A low loss proves little; what counts is how the policy does in closed loop.
            print(f"round {number + 1}: {_summarise_round(played, expert_share)}", flush=True)
            for _ in range(settings.updates):
                inputs, labels = _sample_batch(examples, settings, patterns, random)
                optimizer.zero_grad()
                functional.smooth_l1_loss(policy(*inputs), labels, beta=0.1).backward()
                optimizer.step()
                schedule.step()
    save_checkpoint(
        out,
        policy,
        algorithm=settings.algorithm,
        task=spec.id,
        train_seed=settings.seed,
        action_repeat=spec.action_repeat,
        notes={**provenance, **asdict(settings)},
        training_frames=capture(spec, image_size=spec.image_size, renderer=settings.renderer),
    )


def find_expert(spec: TaskSpec, expert_file: Path | None = None) -> Expert:
    """Return the task's scripted expert, or for Adroit the DAPG expert in `expert_file`."""
    if spec.suite != "adroit":
        if spec.id not in EXPERTS:
            raise InputError(f"{spec.id} has no expert. Choose from {', '.join(EXPERTS)}.")
        if expert_file:
            raise InputError(f"The expert of {spec.id} is scripted. Leave --expert out.")
        return EXPERTS[spec.id]
    if not expert_file:
        raise InputError(
            f"{spec.id} needs the weights of a DAPG expert. Give --expert FILE.npz; "
            "docs/reference-agent.md describes the file."
        )
    from vigen.tasks.adroit.state import expert_observation  # loads MuJoCo

    dapg = DapgExpert(expert_file, spec.action_size)
    return lambda model, data: dapg(expert_observation(spec.scene, model, data))


def _load_earlier_pass(
    path: Path, policy: Policy, spec: TaskSpec, settings: Settings
) -> dict[str, Any]:
    """Put the checkpoint's weights into `policy`, and return its notes."""
    found = describe_agent(path)
    if (found.algorithm, found.task) != (settings.algorithm, spec.id):
        raise InputError(
            f"{path} is no {settings.algorithm} agent of {spec.id}. "
            "Refine a checkpoint that the same command wrote without --refine."
        )
    content = torch.load(path, weights_only=True)
    policy.load_state_dict(content["state_dict"])
    return content["notes"]


def _collect_episode(
    env: Any,
    expert: Expert,
    policy: Policy,
    expert_share: float,
    settings: Settings,
    random: np.random.Generator,
    examples: list[Example],
) -> tuple[float, bool | None]:
    """Play one episode, add its steps to `examples`, and return its return and its success."""
    observation, info = env.reset()
    noise = settings.action_noise * random.uniform()
    total = 0.0
    for _ in range(settings.steps):
        inputs = list(named_parts(observation).values())
        action = expert(env.unwrapped.model, env.unwrapped.data)
        examples.append(Example(inputs, action))
        if random.uniform() >= expert_share:
            with torch.no_grad():
                action = policy(*(torch.from_numpy(part)[None] for part in inputs))[0].numpy()
        noisy_action = action + random.normal(0, noise, len(action))
        observation, reward, terminated, truncated, info = env.step(noisy_action)
        total += reward
        if terminated or truncated:
            break
    return total, info.get("success")


def _summarise_round(played: list[tuple[float, bool | None]], expert_share: float) -> str:
    returns, successes = zip(*played, strict=True)
    solved = "" if None in successes else f", solved {sum(successes)} of {len(played)}"
    return (
        f"mean return {np.mean(returns):.1f}{solved} "
        f"with the expert acting {expert_share:.0%} of the time"
    )


def _sample_batch(
    examples: list[Example],
    settings: Settings,
    patterns: Patterns | None,
    random: np.random.Generator,
) -> tuple[list[Tensor], Tensor]:
    """Return the augmented inputs of some random examples, and the expert's actions on them."""
    chosen = [examples[k] for k in random.integers(len(examples), size=settings.batch_size)]
    parts = zip(*(example.inputs for example in chosen), strict=True)
    pixels, *joints = (torch.from_numpy(np.stack(part)) for part in parts)
    if settings.max_shift:
        pixels = random_shift(pixels, random, settings.max_shift)
    if patterns:
        pixels = strong_augmentation(pixels, patterns, random)
    labels = np.array([example.action for example in chosen], np.float32)
    return [pixels.contiguous(memory_format=torch.channels_last), *joints], torch.from_numpy(labels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=RECIPES, help="the task whose expert is cloned")
    parser.add_argument("--out", type=Path, required=True, help="the checkpoint to write")
    parser.add_argument("--seed", type=int, default=Settings.seed, help="the training seed")
    parser.add_argument(
        "--renderer", choices=RENDERERS, default=Settings.renderer, help="what draws the frames"
    )
    parser.add_argument("--augment", action="store_true", help="train on strongly changed frames")
    parser.add_argument("--expert", type=Path, metavar="FILE.npz", help="DAPG weights, for Adroit")
    parser.add_argument("--refine", type=Path, metavar="FILE.pt", help="go on from this checkpoint")
    args = parser.parse_args()
    args.out.parent.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    settings = recipe(args.task, args.augment, refine=bool(args.refine))
    settings = replace(settings, seed=args.seed, renderer=args.renderer)
    try:
        distill(args.task, args.out, settings, args.expert, args.refine)
    except InputError as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    main()
