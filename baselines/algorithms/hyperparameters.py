"""These tables give each task's settings: the paper's, and those of the `small` profile.

The paper is RL-ViGen's. `small` applies on top of the paper's settings, with smaller networks and
shorter runs. `settings.py` says what each setting means.
"""

from fnmatch import fnmatchcase
from typing import Any

PROFILES = ("paper", "small")

# A row is (tasks, algorithms, settings). The first two are glob patterns, separated by spaces.
# Later rows win, and an algorithm ignores the settings that it lacks.
_Rows = list[tuple[str, str, dict[str, Any]]]
_QUICK_NOISE = {"noise_steps": 100_000}
# Tasks of DrQ-v2's medium difficulty, which get longer runs.
_DMC_MEDIUM = "dmc/cheetah-run dmc/walker-run dmc/reacher-easy dmc/quadruped-walk"
_DMC_MORE_MEDIUM = (
    "dmc/acrobot-swingup dmc/cartpole-swingup-sparse dmc/finger-turn-* dmc/hopper-hop "
    "dmc/quadruped-run dmc/reacher-hard"
)
_PAPER: _Rows = [
    ("dmc/*", "*", {"frames": 1_100_000, **_QUICK_NOISE}),
    (_DMC_MEDIUM, "*", {"frames": 3_100_000, "noise_steps": 500_000}),
    ("dmc/walker-*", "*", {"n_step": 1, "batch_size": 512}),
    ("locomotion/unitree-walk", "*", {"frames": 7_000_000}),
    ("locomotion/unitree-stand", "*", {"frames": 4_000_000}),
    ("robosuite/*", "*", {"frames": 800_000, "quantile": 0.9, "consistency": 0.7}),
    ("robosuite/door", "*", {"frames": 600_000, **_QUICK_NOISE}),
    ("robosuite/lift", "SVEA SRM PIE-G SGQN", {"learning_rate": 8e-5}),
    ("robosuite/two-arm-peg-in-hole", "*", {"learning_rate": 8e-5, "quantile": 0.87}),
    ("robosuite/two-arm-peg-in-hole", "SGQN", {"learning_rate": 1e-4}),
    ("carla/*", "*", {"n_step": 1, "noise_start": 0.2, "noise_end": 0.2}),
    ("carla/*", "SGQN", {"quantile": 0.9, "consistency": 0.5}),
    ("carla/*", "PIE-G", {"learning_rate": 5e-5}),
    ("carla/*", "DrQ", {"learning_rate": 5e-4}),
    ("adroit/*", "*", {"noise_start": 0.01, "noise_end": 0.01, "random_steps": 0}),
    ("adroit/*", "*", {"first_update": 0, "demonstrations": "demonstrations"}),
    ("adroit/*", "VRL3 CURL SGQN", {"encoder": "pooled"}),
    ("adroit/*", "SGQN", {"quantile": 0.9, "auxiliary_rate": 8e-5}),
    ("adroit/door", "SGQN", {"consistency": 0.5}),
    ("adroit/pen", "*", {"frames": 2_000_000}),
    ("locomotion/unitree-walk", "DrQ", {"n_step": 3}),
    ("adroit/*", "*", {"eval_episodes": 25}),
    # These further tasks take their settings from DrQ-v2.
    (_DMC_MORE_MEDIUM, "*", {"frames": 3_100_000, "noise_steps": 500_000}),
    ("dmc/quadruped-run", "*", {"replay_size": 100_000}),
    ("dmc/humanoid-*", "*", {"frames": 30_100_000, "noise_steps": 2_000_000}),
    ("dmc/humanoid-*", "*", {"learning_rate": 8e-5}),
    ("dmc/humanoid-*", "DrQ-v2 CURL", {"feature_size": 100}),
    ("*", "SADA", {"learning_rate": 5e-4, "n_step": 1, "batch_size": 256}),
    ("dmc/*", "SADA", {"frames": 1_000_000}),
]
_SMALL: _Rows = [
    ("*", "*", {"shrink": 2, "shift": 2, "small_encoder": True, "overlay_count": 500}),
    ("*", "*", {"feature_size": 50, "hidden_size": 256, "batch_size": 64, "n_step": 3}),
    ("*", "*", {"frames": 50_000, "learning_rate": 1e-3, "target_rate": 0.1}),
    ("*", "*", {"output_decay": 0.02}),  # at this learning rate the actor would saturate for good
    ("*", "*", {"noise_steps": 6000, "eval_episodes": 3, "save_every": 2500}),
    ("adroit/*", "*", {"frames": 30_000, "learning_rate": 3e-4, "target_rate": 0.03}),
    # Cart-pole takes its action repeat from DMC-GB.
    ("dmc/cartpole-*", "*", {"action_repeat": 8, "discount": 0.96, "shrink": 3, "shift": 1}),
    ("dmc/cartpole-*", "*", {"frames": 320_000, "random_steps": 500}),
    ("dmc/cartpole-*", "*", {"noise_start": 0.6, "noise_end": 0.25}),
    # Tuned on Door. The door opens within 40 steps, so short episodes give four times the tries.
    ("robosuite/*", "*", {"frames": 40_000, "episode_frames": 125, "shrink": 3, "shift": 1}),
    ("robosuite/*", "*", {"discount": 0.97, "learning_rate": 5e-4, "eval_episodes": 2}),
    ("robosuite/*", "*", {"random_steps": 1000, "first_update": 1000}),
    ("robosuite/*", "*", {"noise_start": 0.8, "noise_end": 0.3, "noise_steps": 30_000}),
    ("robosuite/*", "SVEA SRM", {"encoder": "shallow"}),  # with `deep`, SVEA seldom opens the door
]


def hyperparameters(profile: str, task: str, algorithm: str) -> dict[str, Any]:
    """Return the settings that replace an algorithm's defaults.

    `task` is an id such as dmc/walker-walk, and `algorithm` is a class's `name`, such as PIE-G.
    """
    rows = _PAPER + _SMALL if profile == "small" else _PAPER
    values: dict[str, Any] = {}
    for tasks, algorithms, row in rows:
        if _matches(task, tasks) and _matches(algorithm, algorithms):
            values |= row
    return values


def _matches(name: str, patterns: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns.split())
