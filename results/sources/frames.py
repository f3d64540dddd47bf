"""The DataFrame that `vigen.evaluate` returns is made here, and read back as a source of scores.

It has a row for each episode. A hash in its `attrs` shows whether it has been changed since. If it
has, `loading.py` reads it as a user's table and not as a measured run.
"""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from vigen.results.catalog import Catalog
from vigen.results.records.run_info import RunInfo
from vigen.results.records.runs import Run
from vigen.results.sources.runs import evidence_of_runs

_RECORD = "vigen"  # the key of the frame's `attrs` that holds each run.json


def frame_of_runs(runs: Sequence[Run], catalog: Catalog) -> pd.DataFrame:
    """Return the runs' episodes as one DataFrame, with each `run.json` in its `attrs`."""
    frame = pd.concat([_with_terms(run, catalog) for run in runs], ignore_index=True)
    infos = [{"rows": len(run.episodes), "info": run.info.model_dump(mode="json")} for run in runs]
    frame.attrs[_RECORD] = json.dumps({"sha256": _sha256(frame), "runs": infos})
    return frame


def runs_of_frame(frame: pd.DataFrame) -> list[Run]:
    """Return the runs that a frame holds, or none if it was changed or is the user's own."""
    record = json.loads(frame.attrs.get(_RECORD, "{}"))
    if not record or record["sha256"] != _sha256(frame):
        return []
    runs = []
    start = 0
    for run in record["runs"]:
        episodes = frame.iloc[start : start + run["rows"]].reset_index(drop=True)
        runs.append(Run(Path("DataFrame"), RunInfo.model_validate(run["info"]), episodes))
        start += run["rows"]
    return runs


def _with_terms(run: Run, catalog: Catalog) -> pd.DataFrame:
    """Return the run's episodes, with columns for the assets, track and marks of `run.json`."""
    cells = {
        (cell.method, cell.checkpoint, cell.protocol_id): cell
        for cell in evidence_of_runs([run], catalog).cells
    }
    own = [
        cells[test]
        for test in run.episodes[["agent", "checkpoint", "protocol_id"]].itertuples(index=False)
    ]
    return run.episodes.assign(
        assets=[cell.setup.assets for cell in own],
        track=[cell.setup.track for cell in own],
        marks=["; ".join(sorted(cell.marks)) for cell in own],
    )


def _sha256(frame: pd.DataFrame) -> str:
    return hashlib.sha256(frame.to_csv(index=False).encode()).hexdigest()
