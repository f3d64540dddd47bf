"""These are a training run's settings, with DrQ-v2's defaults.

`hyperparameters.py` has each task's own values.
"""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from vigen.baselines.replay_modalities import MODALITIES

# The types of the settings, each with the range that pydantic checks.
Count = Annotated[int, Field(ge=1, le=10**10)]
CountOrZero = Annotated[int, Field(ge=0, le=10**10)]
Share = Annotated[float, Field(ge=0, le=1)]
Rate = Annotated[float, Field(gt=0, le=1)]
Amount = Annotated[float, Field(ge=0)]


def setting(default: Any, meaning: str, **limits: Any) -> Any:
    """Declare a setting with its default, a line of help, and limits such as `ge` and `le`."""
    return Field(default, description=meaning, **limits)


class Settings(BaseModel):
    """`Settings` holds the training settings that all algorithms have in common.

    A frame is one control step of the simulator; a step is one action of the agent.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    frames: Count = setting(1_000_000, "length of the run")
    action_repeat: Count = setting(2, "frames per step")
    episode_frames: Count | None = setting(None, "training episodes are cut to this length")
    level: str = setting("train", "the level that it trains on, such as randomized")
    renderer: Literal["portable", "gl"] = setting("portable", "what draws the training scene")
    image_size: int = setting(84, "pixels a side, as the task is drawn", ge=8, le=512)
    shrink: Count = setting(1, "the network averages squares of this many pixels a side")

    encoder: str = setting("shallow", "shallow, projected, deep, resnet, pooled or a plug-in's")
    small_encoder: bool = setting(False, "fewer filters and layers")
    feature_size: int = setting(50, "width of the actor's and critic's first layer", ge=2, le=8192)
    hidden_size: int = setting(1024, "width of their other layers", ge=1, le=8192)

    batch_size: Count = setting(256, "transitions an update")
    learning_rate: Rate = setting(1e-4, "Adam's learning rate")
    discount: Share = setting(0.99, "for each step")
    # The next five are n-step returns, the Polyak rate tau, a penalty that keeps tanh from
    # saturating, a behaviour-cloning loss, and the padding of the random-shift augmentation.
    n_step: int = setting(3, "rewards summed before the critic takes over", ge=1, le=100)
    target_rate: Rate = setting(0.01, "how far the target critic follows, each update")
    output_decay: Amount = setting(0, "weight of the actor's squared outputs, before tanh")
    cloning: Amount = setting(0, "weight of the actor's squared distance from demonstrated actions")
    shift: int = setting(4, "pixels by which images are moved at most", ge=0, le=64)
    update_every: Count = setting(2, "steps between updates")
    first_update: CountOrZero = setting(4000, "frame at which updates start")

    random_steps: CountOrZero = setting(2000, "steps with uniform actions, at the start")
    noise_start: Amount = setting(1.0, "deviation of the action noise, at first")
    noise_end: Amount = setting(0.1, "and at last")
    noise_steps: Count = setting(500_000, "steps from the one to the other")
    noise_clip: Amount = setting(0.3, "limit of the noise within an update")

    replay_size: int = setting(1_000_000, "steps kept", ge=16, le=10**10)
    replay_modalities: tuple[str, ...] = setting((), "also in a batch: segmentation, depth, state")
    demonstrations: str | None = setting(None, "folder or file of episodes to start the replay")

    eval_every: Count = setting(10_000, "frames between evaluations")
    eval_episodes: CountOrZero = setting(10, "episodes an evaluation")
    save_every: Count = setting(10_000, "steps between the points from which a run resumes")
    threads: int = setting(1, "CPU threads; their number changes the last digits", ge=1, le=256)
    compile: bool = setting(False, "use torch.compile, with CUDA graphs on a GPU")

    @field_validator("*", mode="before")
    @classmethod
    def _read_numbers(cls, value: Any, info: Any) -> Any:
        """Read text such as 1e6 and 500k as a number, and refuse a boolean in a number's place.

        YAML takes 1e6 for text, and pydantic would take `yes` for 1.
        """
        if cls.model_fields[info.field_name].annotation not in (int, float, Count | None):
            return value
        if isinstance(value, bool):
            raise ValueError("it should be a number")
        if isinstance(value, str):
            text = value.strip()
            unit = {"k": "e3", "K": "e3", "M": "e6"}.get(text[-1:])
            try:
                return float(text[:-1] + unit if unit else text)
            except ValueError:
                raise ValueError("it should be a number, such as 0.5, 600000 or 6e5") from None
        return value

    @field_validator("replay_modalities", mode="before")
    @classmethod
    def _read_words(cls, value: Any) -> Any:
        """Split the text that a command line gives, such as `segmentation,depth`."""
        if isinstance(value, str):
            return value.replace(",", " ").split()
        return value or ()

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        if self.image_size % self.shrink:
            raise ValueError(f"shrink ({self.shrink}) must divide image_size ({self.image_size})")
        if unknown := set(self.replay_modalities) - set(MODALITIES):
            raise ValueError(
                f"replay_modalities has {min(unknown)}, not segmentation, depth or state"
            )
        if self.cloning and not self.demonstrations:
            raise ValueError("cloning needs demonstrations, which --demos names")
        return self

    @property
    def side(self) -> int:
        """Return the side, in pixels, of the images that the encoder and the replay buffer get."""
        return self.image_size // self.shrink

    def noise_at(self, step: int) -> float:
        """Return the deviation of the action noise, which follows a linear schedule."""
        done = min(step / self.noise_steps, 1)
        return (1 - done) * self.noise_start + done * self.noise_end
