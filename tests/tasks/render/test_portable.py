import json
from pathlib import Path

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import vigen
from vigen import lanes
from vigen.tasks.engine import mujoco
from vigen.tasks.render import PORTABLE_VERSION, View, open_renderer
from vigen.tasks.render.portable.geometry import geometry_of
from vigen.tasks.render.portable.lighting import _power

HERE = Path(__file__).parent
# If one of these changes, so do scores: raise PORTABLE_VERSION, or the task's or level's version.
PINNED = {
    1: {
        "wide": "3fb867ce36c10096",
        "parallel": "f34f15767372800c",
        "door train": "d3a764cb7f8db066",
        "door hard": "1cc7ff40871a8a59",
        "lift easy": "e47086f40c034148",
        "lift medium": "20daaf3ef54a9ac4",
        "lift camera-hard": "af3a382b7ebc8114",
        "lift cross-embodiment": "10ac184ac63ca317",
        "two-arm-peg-in-hole hard": "289c4fd705ac9bfb",
        "walker-walk hard": "8298c25f41353507",
        "unitree-walk medium": "a0d307923499fbff",
        "adroit/door hard": "5be67e3ba3786abf",
    }
}


@pytest.mark.parametrize(
    "cpu",
    [{}, pytest.param({"NUMBA_CPU_NAME": "generic"}, marks=pytest.mark.slow)],
    ids=["host", "generic"],
)
def test_frames_are_the_same_bytes_on_every_cpu(python, cpu):
    done = python(
        "import runpy, sys; runpy.run_path(sys.argv[1])", HERE / "pinned_frames.py", **cpu
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == PINNED[PORTABLE_VERSION]


def invert_textures(model, renderer):
    model.tex_data[:] = 255 - model.tex_data
    for texture in range(model.ntex):
        renderer.reload_texture(texture)


@pytest.mark.parametrize(
    "change",
    [
        lambda model, _: model.geom_rgba[1:].__imul__([0.5, 1, 1, 1]),
        lambda model, _: model.light_pos.__iadd__(0.3),
        lambda model, _: model.light_diffuse[2].fill(0.9),
        lambda model, _: model.cam_fovy.__iadd__(3),
        lambda model, _: model.geom_pos[1:3].__iadd__(0.1),
        lambda model, _: model.geom_size[1].__imul__(0.7),
        lambda model, _: model.mat_reflectance.__imul__(0.5),
        lambda model, _: model.mat_texrepeat[1].__imul__(2),
        lambda model, _: model.qpos0[:3].__iadd__(0.2),
        invert_textures,
    ],
)
def test_a_frame_does_not_depend_on_earlier_ones(change):
    model, view = mujoco.MjModel.from_xml_path(str(HERE / "feature_scene.xml")), View(0, 64, 48)

    def frame(renderer):
        data = mujoco.MjData(model)
        mujoco.mj_forward(model, data)
        return renderer.render(data)

    used = open_renderer("portable", model, view)
    frame(used)  # what stands still is kept from the second frame on
    before = frame(used)
    change(model, used)
    after = frame(used)
    assert np.array_equal(after, frame(open_renderer("portable", model, view)))
    assert not np.array_equal(after, before)


@pytest.mark.parametrize(
    "content",
    [
        '<worldbody><flexcomp name="f" type="grid" count="3 3 1" spacing=".1 .1 .1" dim="2">'
        '<edge equality="true"/></flexcomp></worldbody>',
        '<worldbody><light type="point"/></worldbody>',
        '<visual><quality offsamples="0"/></visual>',
        '<worldbody><site name="s" pos="0 0 1" zaxis="0 0 -1"/><geom type="plane" size="1 1 1"/>'
        '<body><geom size=".1"/></body></worldbody><sensor><rangefinder site="s"/></sensor>',
    ],
    ids=["flex", "point light", "no multisampling", "line"],
)
def test_what_cannot_be_drawn_is_an_error(content):
    camera = '<worldbody><camera pos="0 0 2"/><body><site name="z"/></body></worldbody>'
    model = mujoco.MjModel.from_xml_string(f"<mujoco>{camera}{content}</mujoco>")
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    with pytest.raises(vigen.InputError, match="--renderer gl"):
        open_renderer("portable", model, View(0, 8, 8)).render(data)


def test_a_texture_s_alpha_is_an_error_where_it_would_show():
    spec = mujoco.MjSpec.from_file(str(HERE / "feature_scene.xml"))
    flat = mujoco.mjtTexture.mjTEXTURE_2D
    spec.add_texture(name="lace", type=flat, width=1, height=1, nchannel=4).data = bytes(4)
    spec.material("lamp").textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = "lace"
    model = spec.compile()
    data, renderer = mujoco.MjData(model), open_renderer("portable", model, View(0, 8, 8))
    mujoco.mj_forward(model, data)
    assert renderer.render(data).any()
    model.material("lamp").rgba[3] = 0.5
    with pytest.raises(vigen.InputError, match=r"alpha channel\. Use --renderer gl"):
        renderer.render(data)


def test_equal_meshes_are_stored_once_and_each_is_drawn():
    corners = "0 0 0  1 0 0  0 1 0  0 0 {}"
    meshes = [f'<mesh name="{k}" vertex="{corners.format(z)}"/>' for k, z in enumerate([1, 1, 2])]
    geoms = [f'<geom type="mesh" mesh="{k}" pos="{2 * k - 2.5} 0 0"/>' for k in range(3)]
    model = mujoco.MjModel.from_xml_string(
        f"<mujoco><asset>{''.join(meshes)}</asset>"
        f'<worldbody><camera pos="0 0 9"/>{"".join(geoms)}</worldbody></mujoco>'
    )
    first, twin, other = geometry_of(model).shapes["first_cluster"][-3:]
    assert first == twin != other

    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    renderer = open_renderer("portable", model, View(0, 64, 64, keeps_nearest=True))
    renderer.render(data)
    assert set(renderer.shapes()[0].ravel()) == {-1, 0, 1, 2}


@numba.njit
def power(base, exponent):
    return _power(lanes.cast(base, np.float64), exponent)[0]


@settings(deadline=None)
@given(st.floats(1e-9, 1), st.floats(0, 128))
def test_power_is_close_to_the_library_s(base, exponent):
    assert power(base, exponent) == pytest.approx(base**exponent, abs=0.05 / 255)
