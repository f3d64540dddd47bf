"""Adapt a Gymnasium environment from `vigen.register_env` to the `Simulation` interface.

The environment's own `reset` and `step` run the physics. Its *survey* is what vigen found by
inspecting it: its camera, its surfaces, its key for success, and a hash of its model.
"""

from collections.abc import Iterable
from typing import ClassVar
from unittest import mock

import numpy as np

from vigen.errors import InputError
from vigen.tasks.engine import mujoco
from vigen.tasks.shifts.surfaces import add_slots
from vigen.tasks.simulation import Outcome, SceneParts, Surface
from vigen.tasks.wrapped import hashes
from vigen.tasks.wrapped.building import build, find_data, own_action
from vigen.tasks.wrapped.description import DEFAULT_CAMERA, UNNAMED_SKY, Survey, WrappedEnv
from vigen.tasks.wrapped.survey import survey_of

_STATE = ("qpos", "qvel", "act", "mocap_pos", "mocap_quat")


class WrappedSimulation:
    """This class keeps two MjData: the environment steps `own_data`, and vigen draws `data`.

    Some environments read poses that are a physics step old, and drawing needs current ones. To
    update them in `own_data` would change the environment's rewards.
    """

    wrapped: ClassVar[WrappedEnv]

    @classmethod
    def of(cls, wrapped: WrappedEnv) -> "type[WrappedSimulation]":
        """Return a subclass that is bound to this environment.

        A `Simulation`'s constructor and its `parts` have no argument that could pass it.
        """
        return type(cls.__name__, (cls,), {"wrapped": wrapped})

    def __init__(self, scene: str, arm: str | None, slots: tuple[str, ...]) -> None:
        """Build it with a texture for each surface in `slots`. `scene` and `arm` are unused."""
        self._survey = survey_of(self.wrapped)
        self.env, self.model, self.own_data = build(
            self.wrapped, edit=lambda spec: _add_visual_elements(spec, self._survey, slots)
        )
        self._check_model()
        self.data = mujoco.MjData(self.model)
        self.control_seconds = getattr(self.env.unwrapped, "dt", self.model.opt.timestep)
        self.is_truncated = False  # whether its last step met a limit of the environment's own

    @classmethod
    def parts(cls, scene: str) -> SceneParts:
        return _parts(survey_of(cls.wrapped))

    def reset(self, seed: int) -> None:
        self.env.reset(seed=seed)
        if find_data(self.wrapped, self.env) is not self.own_data:
            raise InputError(
                f"{self.wrapped.name} makes a new MjData when it is reset, which vigen cannot "
                "follow. Keep one model and one MjData, and call mujoco.mj_resetData."
            )
        self._copy_state()

    def step(self, action: np.ndarray) -> Outcome:
        _, reward, terminated, truncated, info = self.env.step(own_action(self.env, action))
        self.is_truncated = bool(truncated)
        self._copy_state()
        success_key = self._survey.success
        return Outcome(
            reward=float(reward),
            success=bool(info.get(success_key)) if success_key else None,
            terminated=bool(terminated),
        )

    def _copy_state(self) -> None:
        """Bring `data` up to date with the environment's, with its poses ready to draw."""
        for name in _STATE:
            getattr(self.data, name)[:] = getattr(self.own_data, name)
        self.data.time = self.own_data.time
        self.data.warning.number[:] = self.own_data.warning.number
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_comPos(self.model, self.data)
        mujoco.mj_tendon(self.model, self.data)
        # This is Gymnasium-Robotics's hook for what is placed only to be drawn, such as a goal.
        if place_markers := getattr(self.env.unwrapped, "_render_callback", None):
            with mock.patch.object(self.env.unwrapped, "data", self.data):
                place_markers()

    def _check_model(self) -> None:
        """Refuse a model that did not take our additions, or is not the one that was surveyed."""
        name = self.wrapped.name
        model = self.model
        has_camera = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_CAMERA, self._survey.camera) >= 0
        has_materials = (
            mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_MATERIAL, _material_name("floor")) >= 0
        )
        if not (has_camera and has_materials):
            raise InputError(
                f"vigen cannot add textures to the model of {name}. Compile it from its XML each "
                "time that the environment is made, and not once for all, nor from a binary file."
            )
        self.env.reset(seed=0)  # as in the survey, since a reset may change the model
        if hashes.hash_model(model, hashes.PHYSICS) != self._survey.physics:
            raise InputError(
                f"The model of {name} is not the one that was registered. If its file has changed, "
                "register it again. If it is drawn at random, draw from `self.np_random` in "
                "`reset`."
            )


def _parts(survey: Survey) -> SceneParts:
    surfaces = {
        found.name: Surface(_material_name(found.name), found.texture_kind, geoms=found.geoms)
        for found in survey.surfaces
    }
    sky = Surface("", "sky", texture=survey.sky)
    return SceneParts(surfaces={**surfaces, "sky": sky}, objects=survey.objects)


def _material_name(surface: str) -> str:
    return f"vigen_{surface}"


def _add_visual_elements(spec: mujoco.MjSpec, survey: Survey, slots: Iterable[str]) -> None:
    """Add materials, textures and a camera. They come last, so no existing MuJoCo id changes."""
    if spec.material(_material_name("floor")):  # an environment may compile one spec twice
        return
    for surface in survey.surfaces:
        material = spec.add_material(name=_material_name(surface.name))
        # Matt, so that a surface which is painted black for a video is black all over.
        material.specular = material.reflectance = material.emission = 0
        material.rgba = [1, 1, 1, 1]
        material.texuniform = surface.texture_kind == "2d"  # so that it repeats over a wide floor
    # Levels find a texture by its name, so a skybox without one is given ours.
    if survey.sky == UNNAMED_SKY:
        skybox = mujoco.mjtTexture.mjTEXTURE_SKYBOX
        next(texture for texture in spec.textures if texture.type == skybox).name = UNNAMED_SKY
    add_slots(spec, _parts(survey), slots)
    # Add the camera that the survey placed, or else name the model's own unnamed one.
    if view := survey.free_view:
        camera = spec.worldbody.add_camera(
            name=DEFAULT_CAMERA, pos=view.position, quat=view.quaternion
        )
        camera.fovy = spec.visual.global_.fovy
    elif spec.cameras and survey.camera == DEFAULT_CAMERA and not spec.camera(DEFAULT_CAMERA):
        spec.cameras[0].name = DEFAULT_CAMERA
