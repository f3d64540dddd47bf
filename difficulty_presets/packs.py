"""Asset packs: the textures and clips that levels draw on, under the same names in each pack.

`builtin` ships with vigen. `paper` has RL-ViGen's original files, which are downloaded. Levels name
files as the paper's pack does, such as `video-hard/video0.mp4`.
"""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from vigen import names
from vigen.difficulty_presets import paper_pack
from vigen.errors import InputError
from vigen.files import file_sha256, short_id

PACKS = ("builtin", "paper")
BUILTIN = Path(__file__).parent / "builtin"
# The builtin pack stores these kinds of file in another format. WebP is a tenth of the size of PNG,
# and decoded alike everywhere.
_BUILTIN_SUFFIXES = {".png": ".webp", ".pt": ".csv"}


def find_pack(name: str) -> str:
    return names.resolve(name, PACKS, "asset pack")


def locate(pack: str, files: Iterable[str]) -> dict[str, Path]:
    """Return each file's path. The paper's files are verified, and downloaded if need be."""
    if find_pack(pack) == "paper":
        return paper_pack.fetch(files)
    return {name: _builtin_path(name) for name in files}


def fingerprint(pack: str, files: Iterable[str]) -> str:
    """Return a hash of the files' contents."""
    return short_id({name: _sha256(path) for name, path in locate(pack, files).items()})


_sha256 = cache(file_sha256)


def _builtin_path(name: str) -> Path:
    path = BUILTIN / name
    path = path.with_suffix(_BUILTIN_SUFFIXES.get(path.suffix, path.suffix))
    if not path.is_file():
        raise InputError(
            f"The builtin pack has no '{name}'. Check the name in the level, try --assets paper, "
            "or reinstall vigen if the level is one of ours."
        )
    return path
