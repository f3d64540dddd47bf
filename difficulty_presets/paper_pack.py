"""Download, verify and cache the paper's own textures and clips, which we may not ship.

The *manifest* is a CSV file that lists each of them, with its place on GitHub and its hashes.
"""

import csv
import hashlib
import shutil
import urllib.parse
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from http import HTTPStatus
from pathlib import Path

from filelock import FileLock

from vigen.errors import InputError, RunError
from vigen.files import cache_dir
from vigen.progress import tracked

MANIFEST = Path(__file__).with_name("paper-manifest.csv")
ORIGIN = "https://raw.githubusercontent.com"
TIMEOUT_SECONDS = 30
ATTEMPTS = 3
_BUSY = (429, 500, 502, 503, 504)  # these are tried again, after any wait that the server asks for


@dataclass(frozen=True)
class PaperFile:
    name: str
    location: str  # under ORIGIN, at a pinned commit
    git_blob_sha1: str
    sha256: str  # empty where only git's hash is known

    def matches(self, path: Path) -> bool:
        if not path.is_file():
            return False
        content = path.read_bytes()
        if self.sha256:
            return hashlib.sha256(content).hexdigest() == self.sha256
        blob = b"blob %d\0" % len(content) + content
        return hashlib.sha1(blob).hexdigest() == self.git_blob_sha1


@cache
def manifest() -> dict[str, PaperFile]:
    with MANIFEST.open(newline="", encoding="utf-8") as file:
        return {
            row["name"]: PaperFile(
                name=row["name"],
                location=f"{row['github_repo']}/{row['commit']}/{row['path']}",
                git_blob_sha1=row["git_blob_sha1"],
                sha256=row["sha256"],
            )
            for row in csv.DictReader(file)
        }


def folder() -> Path:
    return cache_dir() / "paper"


def missing(files: Iterable[str]) -> list[str]:
    """Return the files that the cache lacks, or holds damaged."""
    return [name for name in files if not _entry(name).matches(folder() / name)]


def fetch(files: Iterable[str], source: str | None = None) -> dict[str, Path]:
    """Cache the files and return their paths.

    `source` is a folder or URL that holds them under the manifest's names. By default they come
    from their pinned commits.
    """
    files = list(files)
    if wanted := missing(files):
        if source and not _is_url(source):
            _check_folder(Path(source), wanted)
        folder().mkdir(parents=True, exist_ok=True)
        with FileLock(folder() / ".lock"):
            # Another process may have fetched them while this one waited.
            for name in tracked(missing(wanted), "files of the paper pack"):
                _fetch_one(_entry(name), source)
    return {name: folder() / name for name in files}


def _entry(name: str) -> PaperFile:
    if name not in manifest():
        raise InputError(f"The paper pack has no '{name}'. Check the name in the level.")
    return manifest()[name]


def _is_url(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


def _check_folder(source: Path, wanted: list[str]) -> None:
    if not source.is_dir():
        raise InputError(f"--from {source} is neither a folder nor an http(s) URL.")
    if absent := [name for name in wanted if not (source / name).is_file()]:
        raise InputError(
            f"{source} lacks {len(absent)} of the {len(wanted)} files needed, such as {absent[0]}. "
            "Fill it with `vigen assets fetch` on a machine with internet."
        )


def _fetch_one(entry: PaperFile, source: str | None) -> None:
    path = folder() / entry.name
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + ".part")
    if source and not _is_url(source):
        origin = str(Path(source) / entry.name)
        shutil.copyfile(origin, partial)
    else:
        if source:
            origin = f"{source.rstrip('/')}/{urllib.parse.quote(entry.name)}"
        else:
            origin = f"{ORIGIN}/{urllib.parse.quote(entry.location)}"
        resumed = partial.exists()
        _download(origin, partial)
        if resumed and not entry.matches(partial):  # the part left earlier may be the bad one
            partial.unlink()
            _download(origin, partial)
    if not entry.matches(partial):
        partial.unlink()
        raise RunError(f"{origin} is not the paper's file: its checksum differs. Try another copy.")
    partial.replace(path)


def _download(url: str, partial: Path) -> None:
    import requests

    for _ in range(ATTEMPTS):
        try:
            return _append_rest(url, partial)
        except requests.RequestException as error:  # the next try goes on from what has arrived
            if error.response is not None:
                reason = f"HTTP {error.response.status_code}"
                break
            reason = type(error).__name__
    raise RunError(
        f"Cannot download {url}: {reason}. The same command resumes. Without internet, run "
        "`vigen assets fetch --from DIR_OR_URL`, or use --assets builtin."
    )


def _append_rest(url: str, partial: Path) -> None:
    """Download the bytes that `partial` still lacks."""
    import requests
    from urllib3 import Retry

    have = partial.stat().st_size if partial.exists() else 0
    headers = {"Accept-Encoding": "identity"}
    if have:
        headers["Range"] = f"bytes={have}-"
    busy = Retry(ATTEMPTS, connect=0, read=0, status_forcelist=_BUSY, raise_on_status=False)
    with requests.Session() as session:
        session.mount(url, requests.adapters.HTTPAdapter(max_retries=busy))
        with session.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
            if response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                return  # the part is already whole
            response.raise_for_status()
            continues = response.status_code == HTTPStatus.PARTIAL_CONTENT
            with partial.open("ab" if continues else "wb") as file:
                file.writelines(response.iter_content(2**14))
