"""What a run reads, packed for a machine that shares no disk with this one.

`Stager` lists the files on the user's machine, and `unpack` runs on the Dask worker once they are
in its *workspace*, a scratch folder. The *sample* is the overlay images that a run draws from its
folder, for augmentation.
"""

from dataclasses import replace
from pathlib import Path

from vigen.baselines import demonstrations, overlays, pretrained
from vigen.baselines.loading.factories import names_a_factory
from vigen.benchmark.parallel.workspace import copy_of
from vigen.benchmark.training.planning import code_files
from vigen.benchmark.training.runs import RESUME_FOLDER, SETTINGS_FILE, TrainingRun

RUN_FOLDER = Path("run")
_INPUTS = Path("inputs")
_SAMPLE = Path("sample")


class Stager:
    """Lists the files that runs read. Code and overlays are looked up once for all runs."""

    def __init__(self, search_path: list[str]) -> None:
        self._search_path = search_path
        self._code: dict[str, dict[Path, Path]] = {}
        self._samples: dict[tuple[str, int], dict[Path, Path]] = {}

    def inputs_of(self, run: TrainingRun) -> tuple[TrainingRun, dict[Path, Path]]:
        """Return the run with paths relative to the workspace, and the files to send.

        The files map each path in the workspace to its path on this machine.
        """
        files = dict(self._code_of(run))
        values = dict(run.values)
        if source := values.get("demonstrations"):
            found = demonstrations.find_episodes(source, run.demonstrations_wanted)
            place = _INPUTS / "demonstrations"
            values["demonstrations"] = place
            files |= {place / f"{k:07}.npz": path for k, path in enumerate(found)}
        if source := values.get("overlays"):
            files |= self._sample(source, values["overlay_count"])
            values["overlays"] = _INPUTS / "overlays" / (Path(source).resolve().name or "images")
        if source := values.get("resnet"):
            weights = pretrained.weights_file(source)
            values["resnet"] = _INPUTS / "resnet" / weights.name
            files[values["resnet"]] = weights
        # A run that began on this machine goes on from where it was saved.
        files |= {
            RUN_FOLDER / RESUME_FOLDER / path.name: path
            for path in (run.folder / RESUME_FOLDER).glob("[!.]*")
        }
        location, _, name = run.algorithm.rpartition(":")
        if location.endswith(".py"):
            run = replace(run, algorithm=f"{copy_of(Path(location).expanduser())}:{name}")
        return replace(run, values=values, folder=RUN_FOLDER), files

    def _code_of(self, run: TrainingRun) -> dict[Path, Path]:
        if names_a_factory(run.algorithm) and run.algorithm not in self._code:
            files = code_files(run.algorithm, run.spec.suite, self._search_path)
            self._code[run.algorithm] = {copy_of(path): path for path in files}
        return self._code.get(run.algorithm, {})

    def _sample(self, folder: str, count: int) -> dict[Path, Path]:
        """Return only the images that a run draws: Places365 has millions."""
        if (folder, count) not in self._samples:
            chosen = enumerate(overlays.sampled_files(folder, count))
            self._samples[folder, count] = {_SAMPLE / f"{k:07}.png": path for k, path in chosen}
        return self._samples[folder, count]


def unpack(run: TrainingRun, workspace: Path) -> TrainingRun:
    """Return the run with the worker's own paths, once its files are in `workspace`."""
    # `Stager.inputs_of` made a Path of just those settings that point into the workspace.
    values = {k: str(workspace / v) if isinstance(v, Path) else v for k, v in run.values.items()}
    algorithm = str(workspace / run.algorithm) if ".py:" in run.algorithm else run.algorithm
    run = replace(run, algorithm=algorithm, values=values, folder=workspace / run.folder)
    if folder := values.get("overlays"):
        _lay_out_sample(sorted((workspace / _SAMPLE).iterdir()), Path(folder))
    run.folder.mkdir(exist_ok=True)
    (run.folder / SETTINGS_FILE).write_text(run.document_text())
    return run


def _lay_out_sample(images: list[Path], folder: Path) -> None:
    """Name the images so that sampling all of `folder` gives them in the order that they have."""
    folder.mkdir(parents=True)
    for image in images:
        (folder / image.name).touch()
    for image, place in zip(images, overlays.sampled_files(str(folder), len(images)), strict=True):
        image.replace(place)
