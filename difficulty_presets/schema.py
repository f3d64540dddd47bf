"""What a level may hold. Each factor is optional; a level with none is the training scene."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from vigen import names

FORMAT_VERSION = 1
STOCK_PREFIX = "stock/"  # marks a texture that comes with the simulator and not with a pack

_ARMS = {names.fold(arm): arm for arm in ("Panda", "IIWA", "Kinova3")}  # as tables spell them

Vector = tuple[float, float, float]
_TIDIED = BeforeValidator(lambda name: str(name).strip().lower().removesuffix(".png"))
AssetName = Annotated[str, Field(pattern=r"^[\w-]+$"), _TIDIED]
TextureName = Annotated[str, Field(pattern=rf"^({STOCK_PREFIX})?[\w-]+$"), _TIDIED]
TaskName = Annotated[str, AfterValidator(lambda name: name.replace("_", "-"))]
SurfaceName = Annotated[str, AfterValidator(lambda name: re.sub(r"[\s-]+", "_", name.lower()))]
ArmName = Annotated[str, AfterValidator(lambda name: _ARMS.get(names.fold(name), name))]
Scene = dict[SurfaceName, TextureName]


class _Strict(BaseModel):
    # A misspelt key must not pass for an easier level.
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Texture(_Strict):
    """Episode k of a task shows scene k modulo their number."""

    folder: AssetName
    scenes: dict[TaskName, Annotated[list[Scene], Field(min_length=1)]]

    def pack_file(self, texture: str) -> str | None:
        return None if texture.startswith(STOCK_PREFIX) else f"{self.folder}/{texture}.png"


class Color(_Strict):
    tint: float = Field(0.0, ge=0, le=1)  # share of a random colour in each untextured object
    robot: bool = False  # paint the whole robot one random colour


class Light(_Strict):
    """A spotlight that casts shadows, and moves to and fro along a line."""

    start: Vector  # m
    step: Vector  # m an agent step
    x_range: tuple[float, float]  # m; the light turns once it has left this range

    @model_validator(mode="after")
    def _starts_in_range(self) -> Self:
        if not self.x_range[0] <= self.start[0] <= self.x_range[1]:
            raise ValueError("the x of `start` must lie within `x_range`")
        return self


class Background(_Strict):
    """Episode k plays clip k modulo their number on `surfaces`, one frame an agent step."""

    folder: AssetName
    clips: int = Field(ge=1, le=1000)
    surfaces: list[SurfaceName] = Field(min_length=1)
    paper_clips_in_bgr: bool = False

    def pack_file(self, episode: int) -> str:
        return f"{self.folder}/video{episode % self.clips}.mp4"


class Camera(_Strict):
    """Half-widths of uniform draws, made once an episode."""

    position: float = Field(0.0, ge=0)  # m, along each axis
    rotation: float = Field(0.0, ge=0, le=3.1416)  # rad, about a random axis
    fov: float = Field(0.0, ge=0, lt=45)  # degrees


class Embodiment(_Strict):
    arms: list[ArmName] = Field(min_length=1)  # each is a variant


class Level(_Strict):
    name: str
    suite: str
    version: int = Field(1, ge=1)
    source: Literal["paper", "ours", "user"] = "user"
    description: str = ""
    quirks: list[str] = []

    texture: Texture | None = None
    color: Color | None = None
    light: Light | None = None
    background: Background | None = None
    camera: Camera | None = None
    embodiment: Embodiment | None = None

    @property
    def custom(self) -> bool:
        return self.source == "user"

    @property
    def variants(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.embodiment.arms)) if self.embodiment else ("",)

    def arm(self, variant: str | None) -> str | None:
        """The arm of a variant, or None for the training arm."""
        return (variant or self.variants[0]) if self.embodiment else None

    def scenes(self, task: str) -> list[Scene]:
        """The textures that each scene shows: those under a background are left out."""
        hidden = self.background.surfaces if self.background else []
        listed = self.texture.scenes[task] if self.texture else [{}]
        return [{s: t for s, t in scene.items() if s not in hidden} for scene in listed]

    def pack_files(self, task: str) -> list[str]:
        files: set[str | None] = set()
        if self.texture:
            names = {name for scene in self.scenes(task) for name in scene.values()}
            files |= {self.texture.pack_file(name) for name in names}
        if self.background:
            files |= {self.background.pack_file(k) for k in range(self.background.clips)}
        return sorted(file for file in files if file)

    def factors(self, task: str) -> dict[str, Any]:
        """All that the level changes in `task`, as JSON data.

        Defaults are left out, so that a field added in a later release changes no protocol id.
        """
        words = {"name", "suite", "version", "source", "description", "quirks"}
        factors = self.model_dump(mode="json", exclude=words, exclude_defaults=True)
        if self.texture:
            factors["texture"]["scenes"] = self.scenes(task)
        return factors
