"""Clone a scripted expert into a small pixel policy with DAgger (Ross et al., 2011).

python -m vigen.benchmark.distill robosuite/lift --out robosuite-lift.pt
"""

import argparse
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from vigen.baselines.checkpoint import save_checkpoint
from vigen.baselines.experts import EXPERTS, Expert
from vigen.baselines.networks import SmallPolicy
from vigen.tasks import registry
from vigen.tasks.render import DEFAULT_RENDERER, RENDERERS

# Start states come from evaluation seeds far from the protocol's, so that none is a test state.
_FIRST_START_SEED = 1_000_000


@dataclass(frozen=True)
class Settings:
    seed: int = 1
    renderer: str = DEFAULT_RENDERER
    rounds: int = 8
    episodes: int = 30  # a round
    steps: int = 60  # an episode; the expert needs about 30
    updates: int = 600  # a round
    batch_size: int = 64
    learning_rate: float = 1e-3
    action_noise: float = 0.15  # widens the states visited
    max_shift: int = 2  # pixels


def distill(task: str, out: Path, settings: Settings) -> None:
    spec = registry.find_task(task)
    torch.manual_seed(settings.seed)
    random = np.random.default_rng(settings.seed)
    policy = SmallPolicy(spec.action_size)
    optimizer = torch.optim.AdamW(policy.parameters(), settings.learning_rate)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, settings.learning_rate, settings.rounds * settings.updates, pct_start=0.05
    )
    examples: list[tuple[np.ndarray, np.ndarray]] = []
    with registry.make(spec.id, renderer=settings.renderer) as env:
        env.reset(seed=_FIRST_START_SEED + settings.seed)
        for number in range(settings.rounds):
            expert_share = max(0.0, 1 - number / 2)
            solved = sum(
                _collect(env, EXPERTS[spec.id], policy, expert_share, settings, random, examples)
                for _ in range(settings.episodes)
            )
            for _ in range(settings.updates):
                frames, labels = _batch(examples, settings, random)
                optimizer.zero_grad()
                functional.smooth_l1_loss(policy(frames), labels, beta=0.1).backward()
                optimizer.step()
                schedule.step()
            # A low loss proves little; what counts is how the policy does in closed loop.
            print(
                f"round {number + 1}: solved {solved} of {settings.episodes} "
                f"with the expert acting {expert_share:.0%} of the time",
                flush=True,
            )
    save_checkpoint(
        out,
        policy,
        algorithm="distilled",
        task=spec.id,
        train_seed=settings.seed,
        action_repeat=spec.action_repeat,
        notes={"method": "DAgger from a scripted expert", **asdict(settings)},
    )


def _collect(
    env: Any,
    expert: Expert,
    policy: SmallPolicy,
    expert_share: float,
    settings: Settings,
    random: np.random.Generator,
    examples: list[tuple[np.ndarray, np.ndarray]],
) -> bool:
    """Play one episode, adding each observation with the expert's action. True if it is solved."""
    observation, info = env.reset()
    noise = settings.action_noise * random.uniform()
    for _ in range(settings.steps):
        action = expert(env.unwrapped.model, env.unwrapped.data)
        examples.append((observation, action))
        if random.uniform() >= expert_share:
            with torch.no_grad():
                action = policy(torch.from_numpy(observation)[None])[0].numpy()
        observation, _, _, _, info = env.step(action + random.normal(0, noise, len(action)))
    return info["success"]


def _batch(
    examples: list[tuple[np.ndarray, np.ndarray]], settings: Settings, random: np.random.Generator
) -> tuple[torch.Tensor, torch.Tensor]:
    chosen = [examples[k] for k in random.integers(len(examples), size=settings.batch_size)]
    pad, size = settings.max_shift, chosen[0][0].shape[-1]
    padded = np.pad([frames for frames, _ in chosen], [(0, 0)] * 2 + [(pad, pad)] * 2, "edge")
    corners = random.integers(2 * pad + 1, size=(len(chosen), 2))
    crops = [f[:, y : y + size, x : x + size] for f, (y, x) in zip(padded, corners, strict=True)]
    labels = np.array([action for _, action in chosen], np.float32)
    frames = torch.from_numpy(np.stack(crops)).contiguous(memory_format=torch.channels_last)
    return frames, torch.from_numpy(labels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=EXPERTS)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=Settings.seed)
    parser.add_argument("--renderer", choices=RENDERERS, default=Settings.renderer)
    args = parser.parse_args()
    args.out.parent.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    distill(args.task, args.out, Settings(seed=args.seed, renderer=args.renderer))


if __name__ == "__main__":
    main()
