import hashlib
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest

from vigen import InputError, RunError
from vigen.benchmark.cli import main
from vigen.difficulty_presets import packs, paper_pack
from vigen.difficulty_presets.loader import levels_of
from vigen.difficulty_presets.media import Clip, read_clip, read_texture
from vigen.difficulty_presets.paper_pack import PaperFile
from vigen.tasks import registry
from vigen.tasks.catalog import shipped_tasks

CONTENT = bytes(range(256)) * 400
USED = sorted(
    {
        file
        for level in levels_of("robosuite").values()
        for task in (spec.scene for spec in registry.tasks_of("robosuite"))
        for file in level.pack_files(task)
    }
)
USED_BY_ANY_SUITE = {
    file
    for task in shipped_tasks()
    for level in levels_of(task.suite).values()
    for file in level.pack_files(task.scene)
}


@pytest.fixture
def server():
    """Serves `files` on loopback. It cuts the next `cuts` answers short, and logs each range."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path not in site.files:
                return self.send_error(404)
            if site.busy:
                site.busy -= 1
                self.send_response(429)
                self.send_header("Retry-After", "7")
                return self.end_headers()
            asked = self.headers.get("Range")
            site.log.append(asked)
            start = int(asked[6:-1]) if asked and site.ranges else 0
            body = site.files[self.path][start:]
            if not body:
                return self.send_error(416)
            self.send_response(206 if start else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            site.cuts -= 1
            return self.wfile.write(body[: 2**14] if site.cuts >= 0 else body)

        def log_message(self, *_):
            pass

    site = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    site.files, site.log, site.cuts, site.ranges = {}, [], 0, True
    site.busy = 0
    site.url = f"http://127.0.0.1:{site.server_port}"
    threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
    yield site
    site.shutdown()
    site.server_close()


@pytest.fixture(params=["sha256", "git hash only"])
def one_file(request, server, paper_cache, monkeypatch):
    blob = hashlib.sha1(b"blob 102400\0" + CONTENT).hexdigest()
    sha256 = hashlib.sha256(CONTENT).hexdigest() if request.param == "sha256" else ""
    entry = PaperFile("a/b.png", "owner/repo/commit/b.png", blob, sha256)
    monkeypatch.setattr(paper_pack, "manifest", lambda: {entry.name: entry})
    monkeypatch.setattr(paper_pack, "ORIGIN", server.url)
    server.files["/owner/repo/commit/b.png"] = CONTENT
    return paper_cache / "a/b.png"


def test_first_use_downloads_from_the_pinned_commit_once(server, one_file):
    for _ in range(2):
        assert packs.locate("paper", ["a/b.png"])["a/b.png"].read_bytes() == CONTENT
    assert server.log == [None]


def test_a_broken_download_resumes_with_the_same_command(server, one_file):
    server.cuts = 4
    with pytest.raises(RunError, match="same command resumes"):
        paper_pack.fetch(["a/b.png"])
    assert not one_file.exists()
    paper_pack.fetch(["a/b.png"])
    assert one_file.read_bytes() == CONTENT
    assert server.log == [None, *(f"bytes={k * 2**14}-" for k in (1, 2, 3, 4))]


def test_a_busy_server_is_waited_for_as_long_as_it_asks(server, one_file, monkeypatch):
    waits = []
    monkeypatch.setattr("urllib3.util.retry.time", SimpleNamespace(sleep=waits.append))
    server.busy = 2
    assert paper_pack.fetch(["a/b.png"])["a/b.png"].read_bytes() == CONTENT
    assert waits == [7, 7]


@pytest.mark.parametrize("ranges", [True, False])
@pytest.mark.parametrize("left", [CONTENT[:9], CONTENT, b"junk"], ids=["part", "whole", "junk"])
def test_whatever_an_earlier_try_left(server, one_file, ranges, left):
    server.ranges = ranges
    one_file.parent.mkdir(parents=True)
    one_file.write_bytes(b"damaged")
    one_file.with_name("b.png.part").write_bytes(left)
    assert paper_pack.fetch(["a/b.png"])["a/b.png"].read_bytes() == CONTENT


def test_a_wrong_or_missing_file_is_an_error_and_is_not_kept(server, one_file):
    with pytest.raises(RunError, match="HTTP 404"):
        paper_pack.fetch(["a/b.png"], server.url)
    server.files["/a/b.png"] = CONTENT[::-1]
    with pytest.raises(RunError, match="checksum differs"):
        paper_pack.fetch(["a/b.png"], server.url + "/")
    assert not list(one_file.parent.iterdir())
    with pytest.raises(InputError, match="paper pack has no"):
        packs.locate("paper", ["a/c.png"])


@pytest.mark.parametrize("way", ["folder", "mirror", "origin"])
def test_the_command_on_the_real_files(shared, server, paper_cache, monkeypatch, capsys, way):
    source = shared / "assets/paper"
    for name in USED:
        path = name if way == "mirror" else paper_pack.manifest()[name].location
        server.files[f"/{path}"] = (source / name).read_bytes()
    monkeypatch.setattr(paper_pack, "ORIGIN", server.url)
    flags = {"folder": ["--from", str(source)], "mirror": ["--from", server.url], "origin": []}
    assert main(["assets", "check", "--suite", "robosuite"]) == 1
    assert main(["assets", "fetch", "--suite", "robosuite", *flags[way]]) == 0
    assert main(["assets", "check", "--suite", "robosuite"]) == 0
    assert f"{len(USED)} files verified" in capsys.readouterr().out
    assert len(server.log) == (0 if way == "folder" else len(USED))


def test_a_folder_without_the_files(paper_cache, tmp_path, capsys):
    assert main(["assets", "fetch", "--from", str(tmp_path)]) == 2
    assert f"lacks {len(USED_BY_ANY_SUITE)} of" in capsys.readouterr().err


def test_a_folder_with_some_levels_files_gives_those_and_names_the_rest(
    shared, paper_cache, tmp_path, capsys
):
    shutil.copytree(shared / "assets/paper/palettes", tmp_path / "copy/palettes")
    fetch = ["assets", "fetch", "--from", str(tmp_path / "copy")]
    assert main([*fetch, "--suite", "dmc"]) == 2
    assert main(fetch) == 0
    not_ready = re.search("Not ready in dmc: (.*)", capsys.readouterr().out)[1].split(", ")
    assert "video-hard" in not_ready
    assert "color-hard" not in not_ready
    assert not paper_pack.missing(levels_of("dmc")["color-hard"].pack_files("walker-walk"))
    assert main(["assets", "check"]) == 1


def test_a_missing_paper_asset_never_falls_back(paper_cache, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert (
        main(
            [
                "eval",
                "--agent",
                "zero",
                "--suite",
                "robosuite",
                "--level",
                "hard",
                "--assets",
                "paper",
            ]
        )
        == 1
    )
    assert "vigen assets fetch --from" in capsys.readouterr().err
    assert not (tmp_path / "runs").exists()


def test_builtin_is_whole_and_small():
    assert paper_pack.manifest().keys() >= USED_BY_ANY_SUITE
    assert len(packs.locate("builtin", paper_pack.manifest())) == 182
    assert sum(path.stat().st_size for path in packs.BUILTIN.glob("*/*")) <= 10_000_000


def statistics(paths):
    """Of the clips: brightness, contrast, edges and motion. Of the textures: the first three."""
    clips = np.array(
        [list(map(read_clip(p, 84).frame, range(100))) for p in paths if p.suffix == ".mp4"],
        np.int16,
    )
    textures = np.array([read_texture(p, 84) for p in paths if p.suffix != ".mp4"], np.int16)
    edges, motion = (abs(np.diff(clips, axis=axis)).mean() for axis in (3, 1))
    contrast, detail = textures.std(axis=(1, 2)).mean(), abs(np.diff(textures, axis=2)).mean()
    return [clips.mean(), clips.std(), edges, motion, textures.mean(), contrast, detail]


def test_builtin_has_the_statistics_of_the_paper_s_files(shared):
    ours = statistics(packs.locate("builtin", USED).values())
    assert ours == pytest.approx(statistics([shared / "assets/paper" / n for n in USED]), rel=0.3)


@pytest.mark.parametrize(
    "names",
    [
        [f"video-hard/video{k}.mp4" for k in range(10, 16)] + ["table-hard/0.png"],
        [f"video-easy/video{k}.mp4" for k in (0, 1)] + [f"table-hard/{k}.png" for k in range(5)],
    ],
    ids=["hard clips", "easy clips and tables"],
)
def test_the_other_suites_files_have_them_too(shared, names):
    ours = statistics(packs.locate("builtin", names).values())
    assert ours == pytest.approx(statistics([shared / "assets/paper" / n for n in names]), rel=0.3)


def test_every_builtin_clip_decodes_and_differs_from_the_others():
    for folder, count in ("video-hard", 100), ("video-easy", 10), ("adroit-video-easy", 10):
        firsts = {Clip(path, 16).frame(0).tobytes() for path in (packs.BUILTIN / folder).iterdir()}
        assert len(firsts) == count


def test_a_clip_loops_after_its_500_frames():
    clip = Clip(packs.BUILTIN / "video-hard/video1.mp4", 16)
    assert np.array_equal(clip.frame(503), clip.frame(3))
    assert not np.array_equal(clip.frame(499), clip.frame(0))


@pytest.mark.usefixtures("opengl")  # OpenCV links it
def test_clips_decode_as_the_paper_s_code_decodes_them():
    import cv2

    path = packs.BUILTIN / "video-hard/video1.mp4"
    expected = cv2.resize(cv2.VideoCapture(str(path)).read()[1], (84, 84))[..., ::-1]
    assert abs(read_clip(path, 84).frame(0) - expected.astype(int)).mean() < 1.5
