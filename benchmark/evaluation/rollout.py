"""The one evaluation loop: episodes in lock-step, with one call of the policy a step."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import gymnasium
import numpy as np

from vigen.baselines.agent_host.user_code import as_numbers, explain_failure
from vigen.baselines.agent_process import AgentFailure, AgentKilled
from vigen.baselines.agents import BATCH_SIZE, Observation
from vigen.benchmark.parallel.gpus import check_memory
from vigen.errors import RunError


class AgentError(RunError):
    """The agent's own fault, which another try would only repeat."""


@dataclass
class EpisodeResult:
    episode: int
    scene: object  # the number of the level's scene (its set of textures) that was shown
    total_reward: float = 0.0
    success: bool | None = None  # from the last step's `info`; None if that does not say
    length: int = 0  # agent steps
    clipped: int = 0  # how many action values lay outside [-1, 1]
    measures: dict[str, float] = field(default_factory=dict)  # further values of the last `info`
    actions: list[np.ndarray] = field(default_factory=list, compare=False)  # after clipping


def run_episodes(
    envs: Sequence[gymnasium.Env],
    agent: Any,
    seed: int,
    episodes: Sequence[int],
    watch: Callable[[int, Observation], None] | None = None,
    measures: Sequence[str] = (),
) -> list[EpisodeResult]:
    """Run each episode in its own environment, to its end.

    An agent with `act_batch` takes up to `BATCH_SIZE` episodes, episode k in slot k modulo that
    size. Any other takes one. `watch(episode, observation)` sees all that the agent is shown.
    `measures` are kept from each episode's last `info`.
    """
    batched = hasattr(agent, "act_batch")
    slots = BATCH_SIZE if batched else 1
    if len({episode % slots for episode in episodes}) < len(episodes):
        raise ValueError(f"Episodes {episodes} do not fit the agent's {slots} slots.")
    env_of = dict(zip(episodes, envs[: len(episodes)], strict=True))
    shape = envs[0].action_space.shape or ()
    # Both are by episode. `running` holds the newest observation of each unfinished one.
    running, outcomes = {}, {}
    for episode, env in env_of.items():
        running[episode], info = env.reset(seed=seed, options={"episode": episode})
        outcomes[episode] = EpisodeResult(episode, info.get("scene"))
    with _blaming_agent(episodes[0], 0):
        getattr(agent, "reset", lambda: None)()
    while running:
        if watch:
            for episode, observation in running.items():
                watch(episode, observation)
        first = next(iter(running))
        with _blaming_agent(first, outcomes[first].length):
            if batched:
                actions = _with_shape(agent.act_batch(_batch(running)), (slots, *shape))
            else:
                actions = _with_shape(agent.act(running[first]), shape)[None]
        # For the whole batch at once, since NumPy's cost at this size is all in the call.
        by_slot = actions.reshape(slots, -1)
        is_finite = np.isfinite(by_slot).all(axis=1)
        out_of_range = (abs(by_slot) > 1).sum(axis=1)
        clipped = actions.clip(-1, 1)
        for episode in list(running):
            outcome, slot = outcomes[episode], episode % slots
            if not is_finite[slot]:
                returned = actions[slot].tolist()
                raise AgentError(f"{_when(episode, outcome.length)}, it returned {returned}")
            outcome.actions.append(clipped[slot])
            running[episode], reward, *ended, info = env_of[episode].step(outcome.actions[-1])
            outcome.total_reward += float(reward)
            outcome.success = info.get("success")
            outcome.length += 1
            outcome.clipped += int(out_of_range[slot])
            if any(ended):
                outcome.measures = {name: info[name] for name in measures}
                del running[episode]
    return list(outcomes.values())


class _BadAction(Exception):
    pass


def _with_shape(action: Any, shape: tuple[int, ...]) -> np.ndarray:
    try:
        numbers = as_numbers(action)
    except (TypeError, ValueError, RuntimeError):
        raise _BadAction(f"a {type(action).__name__}, not an array of shape {shape}") from None
    if numbers.shape != shape:
        raise _BadAction(f"shape {numbers.shape}, not {shape}")
    return numbers


def _batch(observations: dict[int, Any]) -> Any:
    """Stack the observations, episode k in slot k modulo the batch size. Other slots are zero."""
    first = next(iter(observations.values()))
    if isinstance(first, dict):
        return {key: _batch({k: o[key] for k, o in observations.items()}) for key in first}
    batch = np.zeros((BATCH_SIZE, *first.shape), first.dtype)
    for episode, observation in observations.items():
        batch[episode % BATCH_SIZE] = observation
    return batch


@contextmanager
def _blaming_agent(episode: int, step: int) -> Iterator[None]:
    """Turn what the agent's call raises into an `AgentError`, unless the machine is at fault."""
    try:
        yield
    except _BadAction as problem:
        raise AgentError(f"{_when(episode, step)}, it returned {problem}") from None
    except AgentKilled:
        raise
    except (Exception, SystemExit) as error:
        check_memory(error)
        did = error if isinstance(error, AgentFailure) else f"raised {explain_failure(error)}"
        raise AgentError(f"{_when(episode, step)}, it {did}") from error


def _when(episode: int, step: int) -> str:
    return f"in episode {episode} at step {step}"
