"""What a level may hold. Each factor is optional; a level with none is the training scene.

A *level* is a test condition, and these classes are the fields of its YAML, which docs/levels.md
lists. A *factor* is one kind of change, such as `light`. A *variant* is one of a level's arms,
roads or weathers, each of which is scored separately. A *pack* is a set of texture, clip and
palette files. A *surface* is a named part of the scene, such as `table`.

Throughout, `task` is the simulator's name for a task (`TaskSpec.scene`), not its id.
"""

import re
from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from vigen import names
from vigen.difficulty_presets.added_shifts import AddedShift, added_shifts

FORMAT_VERSION = 1
STOCK_PREFIX = "stock/"  # marks a texture that comes with the simulator and not with a pack
EVERY_TASK = "all"  # the key, in a mapping by task, of the tasks that it does not name
GENERATED = "generated"  # in place of a pack's folder or palette: drawn anew in each episode
DRIVING_FACTORS = ("weather", "layout")  # CARLA's; the others are MuJoCo's
FACTORS = (
    "color",
    "texture",
    "light",
    "background",
    "camera",
    "motion",
    "sensor",
    "embodiment",
    *DRIVING_FACTORS,
)
MAX_INTENSITY = 10
# As tables spell them. The first is the training arm.
ARMS = ("Panda", "IIWA", "Kinova3", "Sawyer", "UR5e", "Jaco")

_ARMS = {names.fold(arm): arm for arm in ARMS}
# A file's keys are read in lower case, and the paper's tables spell these as CARLA does.
_WEATHERS = {names.fold(name): name for name in ("HardRainSunset", "SoftRainSunset")}

Vector = tuple[float, float, float]
_TIDIED = BeforeValidator(lambda name: str(name).strip().lower().removesuffix(".png"))
_Short = Annotated[str, Field(max_length=60)]  # so that it fits in a file's name
AssetName = Annotated[_Short, Field(pattern=r"^[\w-]+$"), _TIDIED]
PlainName = Annotated[_Short, Field(pattern=r"^[\w-]+$")]
TextureName = Annotated[_Short, Field(pattern=rf"^({STOCK_PREFIX})?[\w-]+$"), _TIDIED]
TaskName = Annotated[str, AfterValidator(lambda name: name.replace("_", "-"))]
SurfaceName = Annotated[str, AfterValidator(lambda name: re.sub(r"[\s-]+", "_", name.lower()))]
ArmName = Annotated[str, AfterValidator(lambda name: _ARMS.get(names.fold(name), name))]
WeatherName = Annotated[
    PlainName, AfterValidator(lambda name: _WEATHERS.get(names.fold(name), name))
]
Byte = Annotated[int, Field(ge=0, le=255)]
Size = Annotated[float, Field(ge=0)]
Percent = Annotated[float, Field(ge=0, le=100)]
Share = Annotated[float, Field(ge=0, le=1)]
Scene = dict[SurfaceName, TextureName]  # the texture of each surface, in one episode
_Value = TypeVar("_Value")


def _of_task(by_task: Mapping[str, _Value], task: str) -> _Value | None:
    return by_task.get(task, by_task.get(EVERY_TASK))


class _Strict(BaseModel):
    # A misspelt key must not pass for an easier level.
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Texture(_Strict):
    """Other textures for the surfaces. Episode k of a task shows scene k modulo their number."""

    folder: AssetName
    scenes: dict[TaskName, Annotated[list[Scene], Field(min_length=1)]]

    def scenes_of(self, task: str) -> list[Scene]:
        return self.scenes.get(task) or self.scenes.get(EVERY_TASK, [])

    def pack_file(self, texture: str) -> str | None:
        """Return the texture's file in an asset pack, or None if it is stock or generated."""
        if texture.startswith(STOCK_PREFIX) or self.folder == GENERATED:
            return None
        return f"{self.folder}/{texture}.png"


class Color(_Strict):
    tint: float = Field(0.0, ge=0, le=1)  # share of a random colour in each untextured object
    robot: bool = False  # paint the whole robot one random colour
    palette: AssetName | None = None  # episode k gives `parts` the colours of its entry k
    parts: list[Annotated[Literal["body", "sky", "floor"], _TIDIED]] = []
    drift: Share = 0  # how far each material's channels wander, as in Distracting Control
    jitter: Share = 0  # half-width of what each channel of every shape's colour gains

    @model_validator(mode="after")
    def _check_palette(self) -> Self:
        if bool(self.palette) != bool(self.parts):
            raise ValueError("give `palette` and `parts` together")
        return self

    @property
    def pack_file(self) -> str | None:
        if self.palette is None or self.palette == GENERATED:
            return None
        return f"palettes/{self.palette.replace('-', '_')}.pt"


class Swing(_Strict):
    """The movement of a light that goes to and fro along a line."""

    step: Vector  # m an agent step
    reach: tuple[float, float]  # m behind and ahead of the start, along the step's longest axis

    @model_validator(mode="after")
    def _check_movement(self) -> Self:
        behind, ahead = self.reach
        if not (any(self.step) and behind <= 0 <= ahead and behind < ahead):
            raise ValueError("`step` must not be zero, and `reach` must run from below 0 to above")
        return self


class Light(_Strict):
    # These three make a spotlight that casts shadows, and moves to and fro along a line.
    start: Vector | None = None  # m
    step: Vector | None = None  # m an agent step
    x_range: tuple[float, float] | None = None  # m; the light turns once it has left this range

    # These change the scene's own lights, each by its own draws.
    offset: tuple[Size, Size, Size] = (0, 0, 0)  # m; half-widths
    offset_choices: list[float] = []  # m; one is added along each axis
    diffuse: Size = 0  # half-width of what each colour channel gains
    gain: tuple[Size, Size] = (1, 1)  # range of a factor on the colour
    swing: Swing | None = None
    negative: bool = False  # whether a channel may go below 0, and so take light away

    @model_validator(mode="after")
    def _check_fields(self) -> Self:
        if self.start and self.step and self.x_range:
            if not self.x_range[0] <= self.start[0] <= self.x_range[1]:
                raise ValueError("the x of `start` must lie within `x_range`")
            if self.swing or self.offset_choices or any(self.offset):
                raise ValueError("`start` places the light, so it takes no offset or swing")
        elif self.start or self.step or self.x_range:
            raise ValueError("give `start`, `step` and `x_range` together")
        elif not self.model_dump(exclude_defaults=True):
            raise ValueError("it changes nothing; fill it in or leave it out")
        if self.gain[0] > self.gain[1]:
            raise ValueError("`gain` must run from low to high")
        return self


class Footage(_Strict):
    """The user's clips, in place of a pack's."""

    is_davis: bool
    clips: tuple[str, ...]  # the paths of files, or of folders of frames
    sha256: str


class Background(_Strict):
    """A video. Episode k plays clip `first` + k on `surfaces`, one frame for each agent step."""

    folder: AssetName
    clips: int = Field(ge=1, le=1000)
    surfaces: list[SurfaceName] = Field(min_length=1)
    first: int = Field(0, ge=0)
    paint: tuple[Byte, Byte, Byte] = (0, 0, 0)  # the RGB that the surfaces are painted first
    # Which pixels show the clip: those of exactly the colour `paint`, or those in a range of
    # greens. With `none`, the clip becomes the surfaces' texture, `texture_size` pixels a side.
    key: Annotated[Literal["exact", "green", "none"], _TIDIED] = "exact"
    texture_size: int = Field(256, ge=4, le=1024)
    # `bounce` plays as Distracting Control does: a random clip, from a random frame, to and fro.
    play: Annotated[Literal["loop", "bounce"], _TIDIED] = "loop"
    floor_alpha: dict[TaskName, Share] = {}  # the floor's opacity
    # Set by --videos. It is left out of dumps, since the protocol id counts it with the assets.
    footage: Footage | None = Field(None, exclude=True)
    upside_down: bool = False
    paper_clips_in_bgr: bool = False  # swap red and blue in the clips of the `paper` pack

    @model_validator(mode="after")
    def _check_key(self) -> Self:
        # Lights change every colour but black, so the clip would never show.
        if self.key == "exact" and any(self.paint) and self.surfaces != ["sky"]:
            raise ValueError("with `key: exact`, only the sky can have a `paint` other than black")
        red, green, blue = self.paint
        if self.key == "green" and green <= 1.5 * max(red, blue):
            raise ValueError("`key: green` needs a green `paint`, such as [51, 204, 51]")
        return self

    def pack_file(self, episode: int) -> str:
        return f"{self.folder}/video{(self.first + episode) % self.clips}.mp4"

    @property
    def pack_files(self) -> list[str]:
        if self.footage or self.folder == GENERATED:
            return []
        return [self.pack_file(episode) for episode in range(self.clips)]

    def floor_alpha_for(self, task: str) -> float | None:
        return _of_task(self.floor_alpha, task)


def _as_range(given: Any) -> Any:
    """Read one number as the range from minus that number to plus it."""
    return (-given, given) if type(given) in (int, float) else given


Degrees = Annotated[float, Field(ge=-90, le=90)]
_Span = Annotated[tuple[Degrees, Degrees], BeforeValidator(_as_range)]


class Rectangle(_Strict):
    """The least and the most degrees of a camera's two turns. One number means both ways."""

    sideways: _Span = (0, 0)
    vertical: _Span = (0, 0)


def _for_every_task(given: Any) -> Any:
    """Read a rectangle that stands under no task's name as that of every task."""
    is_one = isinstance(given, dict) and given.keys() & Rectangle.model_fields.keys()
    return {EVERY_TASK: given} if is_one else given


class Camera(_Strict):
    """A displaced camera. The sizes are half-widths of uniform draws, made once an episode."""

    position: float = Field(0.0, ge=0)  # m, along each axis
    rotation: float = Field(0.0, ge=0, le=3.1416)  # rad, about a random axis
    fov: float = Field(0.0, ge=0, lt=45)  # degrees
    quaternion: float = Field(0.0, ge=0, lt=0.5)  # added to each component
    whole_fov: tuple[int, int] = (0, 0)  # least and most whole degrees added

    # DMC-GB2's. 100 episodes take evenly spaced rolls, and points on the rectangle's edge.
    roll: float = Field(0.0, ge=0, le=180)  # degrees
    shift: Annotated[dict[TaskName, Rectangle], BeforeValidator(_for_every_task)] = {}
    orbit: Share = 0  # Distracting Control's intensity

    def shift_for(self, task: str) -> Rectangle | None:
        return _of_task(self.shift, task)

    @model_validator(mode="after")
    def _check_fov(self) -> Self:
        if not -45 < self.whole_fov[0] <= self.whole_fov[1] < 45:
            raise ValueError("`whole_fov` must run from low to high, within 44 degrees")
        return self


class Motion(_Strict):
    """The camera moves within an episode. The sizes are half-widths."""

    position: Size = 0  # m that it sways along each axis
    rotation: float = Field(0.0, ge=0, le=1.5)  # rad that it sways about each axis
    period: float = Field(100, ge=2)  # agent steps that a sway there and back takes, on average
    shake: float = Field(0.0, ge=0, le=1.5)  # rad about each axis, drawn anew for each frame

    @model_validator(mode="after")
    def _check_movement(self) -> Self:
        if not (self.position or self.rotation or self.shake):
            raise ValueError("it changes nothing; give `position`, `rotation` or `shake`")
        return self


class Sensor(_Strict):
    """The standard deviations of a Gaussian blur, and of the noise that follows it."""

    blur: float = Field(0.0, ge=0, le=20)  # pixels, in a frame of 84
    noise: float = Field(0.0, ge=0, le=255)  # of 255, drawn anew for each frame

    @model_validator(mode="after")
    def _check_not_empty(self) -> Self:
        if not (self.blur or self.noise):
            raise ValueError("it changes nothing; give `blur` or `noise`")
        return self


class CarryOver(_Strict):
    """Tints and the spotlight carry over between episodes, as in RL-ViGen's code of 2023.

    The episodes are dealt into series, and each goes on from the earlier ones of its series.
    """

    episodes: int = Field(ge=2, le=100)  # the length of a series, and the number of series
    steps: int = Field(ge=1, le=10_000)  # the spotlight's moves in each earlier episode

    def earlier(self, episode: int) -> list[int]:
        """Return the episodes before this one in its series, oldest first.

        Series start at different turns, so that a short run has early and late episodes alike.
        """
        count = self.episodes
        series = episode % count
        place = (episode // count + series) % count  # of this episode in its series
        first = episode - episode % count**2  # of the block in which every series runs once
        turns = [(before - series) % count for before in range(place)]
        return [first + turn * count + series for turn in turns]


class Embodiment(_Strict):
    arms: list[ArmName] = Field(min_length=1)  # each is a variant


class Weather(_Strict):
    """A weather, in the names and units of `carla.WeatherParameters`."""

    cloudiness: Percent = 0
    precipitation: Percent = 0
    precipitation_deposits: Percent = 0
    wind_intensity: Percent = 0
    fog_density: Percent = 0
    fog_distance: Size = 0  # m
    wetness: Percent = 0
    sun_altitude_angle: float = Field(0, ge=-90, le=90)
    sun_azimuth_angle: float = Field(0, ge=0, le=360)
    # The paper's levels state none of these. They take the values of CARLA's own day presets,
    # since the client's default of 0 turns the sky's haze and the fog's glow off.
    fog_falloff: float = Field(default=0.1, ge=0, le=5)
    scattering_intensity: Size = 1
    mie_scattering_scale: Size = 0.03
    rayleigh_scattering_scale: Size = 0.0331


class Road(_Strict):
    """Where a drive starts: at one of some positions, or in one of some lanes of a road."""

    town: PlainName
    at: tuple[tuple[float, float], ...] = ()  # x and y, in m
    yaw: float = 0  # degrees; the heading at those positions
    road: Annotated[int, Field(ge=0, lt=2**31)] | None = None  # OpenDRIVE's id
    lanes: tuple[Annotated[int, Field(ge=-99, le=99)], ...] = ()
    along: tuple[Size, Size] = (0, 0)  # m; the range of a draw, from the position or road's start
    speed: Annotated[float, Field(ge=0, le=100)] = 0  # m/s
    cars: int = Field(0, ge=0, le=1000)  # other cars in the town
    nearby: int = Field(0, ge=0)  # how many of those are placed around the start

    @model_validator(mode="after")
    def _check_start(self) -> Self:
        starts_at_positions = bool(self.at) and self.road is None and not self.lanes
        starts_in_lanes = not self.at and self.road is not None and bool(self.lanes)
        if not (starts_at_positions or starts_in_lanes):
            raise ValueError("give either `at`, or `road` and `lanes`")
        if self.along[0] > self.along[1] or self.nearby > self.cars:
            raise ValueError("`along` must run from low to high, and `cars` must include `nearby`")
        return self


def _drop_null_variants(variants: Any) -> Any:
    """Let a level that extends another replace one of its variants, or drop it with null."""
    if not isinstance(variants, dict):
        return variants
    newest = {names.fold(str(name)): (name, fields) for name, fields in variants.items()}
    return {name: fields for name, fields in newest.values() if fields is not None}


_VARIANTS = BeforeValidator(_drop_null_variants)


class Level(_Strict):
    """A test condition: the factors that it changes in a suite's training scene."""

    name: str
    suite: str
    version: int = Field(1, ge=1)  # raised when the level changes
    # Who defined the level. "paper" is RL-ViGen, "dcs" Distracting Control, and "ours" vigen.
    source: Literal["paper", "paper-2023", "dmc-gb", "dmc-gb2", "dcs", "ours", "user"] = "user"
    description: str = ""
    quirks: list[str] = []  # notes for readers; they change nothing

    texture: Texture | None = None
    color: Color | None = None
    light: Light | None = None
    background: Background | None = None
    camera: Camera | None = None
    motion: Motion | None = None
    sensor: Sensor | None = None
    embodiment: Embodiment | None = None
    # Each of these is a variant. The roads of a layout share one weather.
    weather: Annotated[dict[WeatherName, Weather], Field(min_length=1), _VARIANTS] | None = None
    layout: Annotated[dict[PlainName, Road], Field(min_length=1), _VARIANTS] | None = None
    shifts: Annotated[dict[str, AddedShift], BeforeValidator(added_shifts)] = {}  # plug-ins'
    carry_over: CarryOver | None = None
    intensity: float = Field(1, ge=0, le=MAX_INTENSITY)  # 0 is the training scene
    training: bool = False  # a level to train on: it draws from random streams that no test uses

    # For another benchmark's protocol. Without them, each task keeps its own.
    episodes: int | None = Field(None, ge=1, le=1_000_000)
    action_repeat: dict[TaskName, Annotated[int, Field(ge=1)]] = {}

    @model_validator(mode="after")
    def _check_variants(self) -> Self:
        if self.embodiment and self.intensity != 1:
            raise ValueError("another arm has no intensity; leave that out")
        if (self.weather or self.layout) and self.intensity != 1:
            raise ValueError("a weather or a layout has no intensity; leave that out")
        if self.layout and len(self.weather or ()) > 1:
            raise ValueError("with a `layout`, give one weather at most")
        return self

    @property
    def factor_names(self) -> tuple[str, ...]:
        present = [factor for factor in FACTORS if getattr(self, factor)]
        return *present, *self.shifts

    def only(self, factors: Collection[str]) -> dict[str, Any]:
        """Return the field updates, for `model_copy`, that remove every factor but `factors`."""
        changes: dict[str, Any] = {
            name: None for name in FACTORS if getattr(self, name) and name not in factors
        }
        shifts = {name: shift for name, shift in self.shifts.items() if name in factors}
        if shifts != self.shifts:
            changes["shifts"] = shifts
        return changes

    def episodes_for(self, default: int) -> int:
        return self.episodes or default

    def action_repeat_for(self, task: str, default: int) -> int:
        return self.action_repeat.get(task) or self.action_repeat.get(EVERY_TASK, default)

    @property
    def custom(self) -> bool:
        return self.source == "user"

    @property
    def takes_footage(self) -> bool:
        return self.background is not None and self.source in ("dcs", "user")

    @property
    def footage(self) -> Footage | None:
        return self.background.footage if self.background else None

    @property
    def variants(self) -> tuple[str, ...]:
        """Return the names of the level's arms, roads or weathers, or one empty name."""
        arms = self.embodiment.arms if self.embodiment else ()
        return tuple(dict.fromkeys(arms or self.layout or self.weather or [""]))

    @property
    def variant_aliases(self) -> dict[str, str]:
        """Return RL-ViGen's names for the weathers, such as `custom_soft_high_light`."""
        return {f"custom_{name}": name for name in self.variants if name in (self.weather or ())}

    def arm(self, variant: str | None) -> str | None:
        """Return the arm of a variant, or None for the training arm."""
        if not self.embodiment:
            return None
        return variant or self.variants[0]

    def road(self, variant: str) -> Road | None:
        """Return the road of a variant, or None for the training road."""
        return (self.layout or {}).get(variant)

    def weather_of(self, variant: str) -> Weather | None:
        """Return the weather of a variant, or None for the training weather."""
        if not self.weather:
            return None
        if self.layout:  # the variants are its roads, which share one weather
            return next(iter(self.weather.values()))
        return self.weather[variant]

    def scenes(self, task: str) -> list[Scene]:
        """Return the textures that each scene shows, without those that a background hides."""
        hidden = self.background.surfaces if self.background else []
        listed = self.texture.scenes_of(task) if self.texture else [{}]
        return [
            {surface: texture for surface, texture in scene.items() if surface not in hidden}
            for scene in listed
        ]

    def sometimes_textured(self, task: str) -> set[str]:
        """Return the surfaces that some scenes give a texture, and others leave alone."""
        surfaces = [set(scene) for scene in self.scenes(task) or [{}]]
        return set.union(*surfaces) - set.intersection(*surfaces)

    def stock_textures(self, task: str) -> list[str]:
        names = {name for scene in self.scenes(task) for name in scene.values()}
        return sorted(name for name in names if name.startswith(STOCK_PREFIX))

    def pack_files(self, task: str) -> list[str]:
        """Return the files of an asset pack that the level needs in `task`."""
        files: set[str | None] = {self.color.pack_file if self.color else None}
        if self.texture:
            names = {name for scene in self.scenes(task) for name in scene.values()}
            files |= {self.texture.pack_file(name) for name in names}
        if self.background:
            files |= set(self.background.pack_files)
        return sorted(file for file in files if file)

    def factors(self, task: str) -> dict[str, Any]:
        """Return all that the level changes in `task`, as JSON data.

        Its hash is part of the protocol id, which identifies a test. Defaults are left out, so that
        a field added in a later release changes no id.
        """
        fields = {*FACTORS, "intensity", "carry_over", "training"}
        factors = self.model_dump(mode="json", include=fields, exclude_defaults=True)
        if self.texture:
            factors["texture"]["scenes"] = self.scenes(task)
        for factor, by_task in (("camera", "shift"), ("background", "floor_alpha")):
            if by_task in factors.get(factor, ()):
                factors[factor][by_task] = _of_task(factors[factor][by_task], task)
        if self.shifts:
            factors["shifts"] = {
                name: [shift.code_sha256, shift.settings] for name, shift in self.shifts.items()
            }
        # These two marks keep scores apart from those of releases that drew such levels otherwise.
        if self.sometimes_textured(task):
            factors["texture"]["restored"] = True  # the first release kept the last scene's
        if self.background and self.background.play == "bounce":
            factors["background"]["last_frame_twice"] = True  # earlier releases showed it once
        return factors
