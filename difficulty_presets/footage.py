"""Find the user's own footage: DAVIS as it unpacks, or a folder of clips or of frame folders.

Footage is what `--videos` names. It plays as a level's video background, in place of the asset
pack's clips. DAVIS is the video data set that Distracting Control (`dcs`) uses.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from vigen.difficulty_presets.schema import Footage, Level
from vigen.errors import InputError
from vigen.files import file_sha256, file_stamp, short_id

_CLIP_SUFFIXES = (".mp4", ".avi", ".mkv", ".mov", ".webm", ".gif", ".m4v")
_FRAME_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp")
# Where DAVIS's videos may lie, relative to the folder that the user names.
_DAVIS_FRAMES = ("DAVIS/JPEGImages/480p", "JPEGImages/480p", "480p", ".")
# The training videos of DAVIS 2017 (Pont-Tuset et al.). The validation ones lie among them.
_DAVIS_TRAINING = """
    bear bmx-bumps boat boxing-fisheye breakdance-flare bus car-turn cat-girl classic-car color-run
    crossing dance-jump dancing disc-jockey dog-agility dog-gooses dogs-scale drift-turn drone
    elephant flamingo hike hockey horsejump-low kid-football kite-walk koala lady-running lindy-hop
    longboard lucia mallard-fly mallard-water miami-surf motocross-bumps motorbike night-race
    paragliding planes-water rallye rhino rollerblade schoolgirls scooter-board scooter-gray sheep
    skate-park snowboard soccerball stroller stunt surf swing tennis tractor-sand train tuk-tuk
    upside-down varanus-cage walking
""".split()  # noqa: SIM905


def with_footage(levels: Sequence[Level], videos: str | Path | None) -> list[Level]:
    """Let Distracting Control's levels and the user's play `videos`. Others keep their clips."""
    if videos is None:
        return list(levels)
    if not any(level.takes_footage for level in levels):
        raise InputError(
            "--videos is for the dcs levels, and for a level of your own that has a background. "
            "Give one of those, or leave it out."
        )
    folder = Path(videos).expanduser().absolute()
    return [_attach_footage(level, folder) if level.takes_footage else level for level in levels]


def checked_clips(footage: Footage) -> list[Path]:
    """Return the clips' paths, after checking that this worker has the same files there."""
    clips = list(map(Path, footage.clips))
    if not all(map(Path.exists, clips)) or _hash_clips(clips) != footage.sha256:
        raise InputError(
            f"The footage in {clips[0].parent} is missing here, or has changed. Every worker needs "
            "the same files at that path."
        )
    return clips


def frames_in(folder: Path) -> list[Path]:
    return [path for path in _list_folder(folder) if path.suffix.casefold() in _FRAME_SUFFIXES]


def _attach_footage(level: Level, folder: Path) -> Level:
    assert level.background
    if not folder.is_dir():
        raise InputError(f"--videos {folder} is no folder. Unpack the footage, and name its own.")
    count = level.background.clips
    davis = _find_davis_clips(folder, count)
    clips = davis or _find_clips(folder)[:count]
    footage = Footage(is_davis=bool(davis), clips=tuple(map(str, clips)), sha256=_hash_clips(clips))
    return level.model_copy(
        update={"background": level.background.model_copy(update={"footage": footage})}
    )


def _find_davis_clips(folder: Path, count: int) -> list[Path]:
    """Return the first `count` of DAVIS's training videos, or none if the folder is not DAVIS."""
    for frames in (folder / place for place in _DAVIS_FRAMES):
        if all((frames / name).is_dir() for name in _DAVIS_TRAINING[:2]):
            clips = [frames / name for name in _DAVIS_TRAINING[:count]]
            if missing := [clip for clip in clips if not (clip.is_dir() and frames_in(clip))]:
                raise InputError(
                    f"{frames} lacks the video {missing[0].name}. Unpack DAVIS 2017's TrainVal at "
                    "480p there."
                )
            return clips
    return []


def _find_clips(folder: Path) -> list[Path]:
    """Return the folder's clips. A folder that holds only frames is one clip itself."""
    clips = [path for path in _list_folder(folder) if _is_clip(path)]
    if not (clips or frames_in(folder)):
        raise InputError(
            f"{folder} holds no footage. Give DAVIS, or a folder of clips "
            f"({', '.join(_CLIP_SUFFIXES)}) or of folders of frames."
        )
    return clips or [folder]


def _is_clip(path: Path) -> bool:
    if path.is_dir():
        return bool(frames_in(path))
    return path.suffix.casefold() in _CLIP_SUFFIXES


def _list_folder(folder: Path) -> list[Path]:
    """List a folder with frame 9 before frame 10, and without the hidden files of macOS."""

    def order(path: Path) -> tuple[str, str]:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name.casefold()), path.name

    shown = (path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))
    return sorted(shown, key=order)


def _hash_clips(clips: Iterable[Path]) -> str:
    files = (frames_in(clip) if clip.is_dir() else [clip] for clip in clips)
    return short_id([[_hash_file(file, file_stamp(file)) for file in each] for each in files])


@cache
def _hash_file(path: Path, stamp: object) -> str:
    """Hash a file. `stamp` is only a key of the cache, so that a changed file is read again."""
    return file_sha256(path)
