import os
import pickle
import shutil

import numba
import pytest

import vigen
from vigen.tasks import scene_cache
from vigen.tasks.render.portable import geometry, passes, renderer
from vigen.tasks.robosuite import scenes
from vigen.tasks.robosuite.stock import build_stock
from vigen.tasks.scene_cache import cached


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(scene_cache, "cache_dir", lambda: tmp_path)
    return tmp_path / "scenes"


def test_only_the_same_inputs_and_source_find_what_was_kept(folder, monkeypatch):
    assert cached(lambda: 1, [b"ab", b"c"]) == 1
    assert cached(lambda: 2, [b"ab", b"c"]) == 1
    assert cached(lambda: 3, [b"a", b"bc"]) == 3
    monkeypatch.setattr(scene_cache, "_SOURCES", [*scene_cache._SOURCES[1:], b"edited"])
    assert cached(lambda: 4, [b"ab", b"c"]) == 4


def test_a_cut_file_or_an_unusable_folder_costs_only_the_build(folder):
    cached(lambda: bytes(100), [])
    [file] = folder.iterdir()
    file.write_bytes(file.read_bytes()[:50])
    assert cached(lambda: 2, []) == cached(lambda: 3, []) == 2
    shutil.rmtree(folder)
    folder.touch()
    assert [cached(lambda: 4, []), cached(lambda: 5, [])] == [4, 5]


def test_the_oldest_files_make_room(folder, monkeypatch):
    monkeypatch.setattr(scene_cache, "MOST_BYTES", 2500)
    for name in (b"a", b"b", b"c"):
        for file in folder.glob("*"):
            os.utime(file, (0, file.stat().st_mtime - 10))
        cached(lambda name=name: name * 1000, [name])
    assert {pickle.loads(file.read_bytes())[:1] for file in folder.iterdir()} == {b"b", b"c"}


def test_a_kept_scene_is_the_compiled_one_until_a_texture_changes(folder, tmp_path, monkeypatch):
    textures = shutil.copytree(scenes._stock_textures(), tmp_path / "textures")
    monkeypatch.setattr(scenes, "_stock_textures", lambda: textures)

    def scene():
        monkeypatch.setattr(geometry, "_latest", {})
        model = build_stock("door", "Panda").sim.model._model
        shapes = geometry.geometry_of(model)
        return pickle.dumps(model), [a.tobytes() for a in shapes[:6]], shapes[6:]

    compiled = scene()
    assert scene() == compiled and len(list(folder.iterdir())) == 2
    shutil.copy(textures / "wood-tiles.png", textures / "ceramic.png")
    assert scene()[0] != compiled[0]


def test_the_renderer_is_compiled_ahead_for_the_types_that_scenes_have():
    vigen.make("dmc/cartpole-swingup").reset(seed=0)
    assert passes.draw.signatures == [tuple(map(numba.typeof, renderer.empty_arguments()))]
    assert renderer.is_on_disk(passes.draw)
