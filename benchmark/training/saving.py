"""What a run writes: checkpoints to score, and the state from which it resumes.

The checkpoints are `latest.pt` while the run trains, `frame-N.pt` for `--keep-every`, and
`final.pt` at the end. The state and the replay buffer are in the folder `resume`.
"""

import io
import shutil
from dataclasses import asdict, dataclass
from typing import Any

import torch

from vigen.baselines.algorithms.drqv2 import DrQV2
from vigen.baselines.algorithms.sgqn import Sgqn
from vigen.baselines.checkpoint import save_checkpoint
from vigen.baselines.learner_policy import copy_policy
from vigen.baselines.probes import Probe
from vigen.benchmark.evaluation.training_frames import capture
from vigen.benchmark.training.runs import (
    FINAL_FILE,
    LATEST_FILE,
    PATH_SETTINGS,
    RESUME_FOLDER,
    TrainingRun,
)
from vigen.errors import InputError
from vigen.files import write_atomically
from vigen.results.records.run_info import name_at_frame

STATE_VERSION = 2  # in version 1, SGQN's decoder also read the joint angles


@dataclass
class Clock:
    """How far a run has come."""

    step: int = 0  # agent steps taken
    episode: int = 0
    updates: int = 0
    seconds: float = 0.0


class Store:
    """Writes a run's checkpoints, and saves and restores the state from which it resumes."""

    def __init__(self, run: TrainingRun, learner: DrQV2, device: torch.device) -> None:
        self._run = run
        self._learner = learner
        self._gpu = device if device.type == "cuda" else None
        self._state_file = run.folder / RESUME_FOLDER / "state.bin"
        self._state_file.parent.mkdir(exist_ok=True)
        self.replay_file = self._state_file.with_name("replay.bin")
        size = run.values["image_size"]
        # Each checkpoint carries a probe, which is observations with the policy's actions on them,
        # and except on CARLA a few frames of the training scene. Both are for later checks.
        self._frames = capture(run.spec, image_size=size, renderer=run.values["renderer"])
        real_frames = self._frames["pixels"] if self._frames else None
        self.probe = Probe.of_frames(real_frames, size, run.spec.joint_size)
        for draft in run.folder.rglob(".*.tmp"):  # left by a killed write
            draft.unlink()

    def save(self, clock: Clock, rows: int, logs: dict[str, Any]) -> None:
        """Save the state. Call it between episodes, once the replay's `rows` are on disk."""
        learner = self._learner
        state = {
            "format_version": STATE_VERSION,
            "clock": asdict(clock),
            "rows": rows,
            "logs": logs,
            "sources": _source_identities(learner),
            "weights": learner.state_dict(),
            "optimisers": {name: each.state_dict() for name, each in learner.optimisers.items()},
            "random": learner.random.bit_generator.state,
            "torch_random": torch.get_rng_state(),
            "gpu_random": torch.cuda.get_rng_state(self._gpu) if self._gpu else None,  # dropout's
        }
        file = io.BytesIO()
        torch.save(state, file)
        write_atomically(self._state_file, file.getvalue())
        # Under another name, so that it is never averaged with finished seeds.
        self._write_checkpoint(LATEST_FILE, f"{self._run.name}, unfinished", clock)

    def restore(self) -> tuple[Clock, int, dict[str, Any] | None]:
        """Put the learner back as it was saved, and return the clock, replay rows and logs.

        A new run has no logs.
        """
        if not self._state_file.is_file():
            return Clock(), 0, None
        learner = self._learner
        afresh = f"Or delete {self._state_file.parent} to start again."
        try:
            state = torch.load(self._state_file, map_location="cpu", weights_only=True)
            if state["format_version"] > STATE_VERSION:
                raise InputError(f"A later release wrote {self._state_file}. Upgrade rl-vigen.")
            if state["sources"] != _source_identities(learner):
                raise InputError(
                    f"{self._run.label} began with other overlays, weights or demonstrations. "
                    f"Give the same. {afresh}"
                )
            if state["format_version"] == 1 and isinstance(learner, Sgqn):
                _drop_decoders_joints(state, learner)
            learner.load_state_dict(state["weights"])
            for name, optimiser in learner.optimisers.items():
                optimiser.load_state_dict(state["optimisers"][name])
        except InputError:
            raise
        except Exception:  # a damaged file can fail in any way
            raise InputError(f"{self._state_file} is damaged. Restore it. {afresh}") from None
        if not self.replay_file.is_file():
            raise InputError(f"{self.replay_file} is missing. Restore it. {afresh}")
        learner.random.bit_generator.state = state["random"]
        torch.set_rng_state(state["torch_random"])
        if self._gpu and state.get("gpu_random") is not None:
            torch.cuda.set_rng_state(state["gpu_random"], self._gpu)
        return Clock(**state["clock"]), state["rows"], state["logs"]

    def keep(self, clock: Clock) -> None:
        """Write a checkpoint that stays, as --keep-every asks."""
        frame = clock.step * self._run.values["action_repeat"]
        self._write_checkpoint(f"frame-{frame}.pt", name_at_frame(self._run.name, frame), clock)

    def finish(self, clock: Clock) -> None:
        self._write_checkpoint(FINAL_FILE, self._run.name, clock)
        tidy(self._run)

    def _write_checkpoint(self, file: str, name: str, clock: Clock) -> None:
        run = self._run
        repeat = run.values["action_repeat"]
        settings = {key: value for key, value in run.values.items() if key not in PATH_SETTINGS}
        notes = {"profile": run.profile, "frames": clock.step * repeat, "updates": clock.updates}
        if run.code_sha256:
            notes["code_sha256"] = run.code_sha256
        policy = copy_policy(self._learner, run.algorithm, self.probe)
        save_checkpoint(
            run.folder / file,
            policy,
            algorithm=name,
            task=run.task,
            train_seed=run.seed,
            action_repeat=repeat,
            notes=notes | {"settings": settings} | self._learner.sources,
            training_frames=self._frames,
            probe=self.probe.answered_by(policy),
        )


def tidy(run: TrainingRun) -> None:
    """Delete what a finished run no longer needs: its latest checkpoint, state and replay."""
    (run.folder / LATEST_FILE).unlink(missing_ok=True)
    shutil.rmtree(run.folder / RESUME_FOLDER, ignore_errors=True)


def _drop_decoders_joints(state: dict[str, Any], learner: Sgqn) -> None:
    """Convert an SGQN state of version 1, in place.

    The joints' columns are cut from the decoder's first weights, and from Adam's averages.
    """
    name = "decoder.0.weight"
    first = learner.policy.encoder.output_size

    def cut(tensor: torch.Tensor) -> torch.Tensor:
        return torch.cat([tensor[:, :first], tensor[:, first + learner.joint_size :]], dim=1)

    shape = state["weights"][name].shape
    state["weights"][name] = cut(state["weights"][name])
    for averages in state["optimisers"]["decoder"]["state"].values():
        averages.update({k: cut(each) for k, each in averages.items() if each.shape == shape})


def _source_identities(learner: DrQV2) -> dict[str, Any]:
    """Identify the learner's outside data, by hash where there is one: files may be renamed."""
    return {
        name: source.get("sha256", source) if isinstance(source, dict) else source
        for name, source in learner.sources.items()
    }
