"""The Robosuite study: the script that repeats it, and the records of it that ship."""

import runpy

import pandas as pd
import pytest

from vigen.benchmark import cli
from vigen.results.records.runs import read_run
from vigen.results.records.standards import is_outdated
from vigen.tasks import registry


def test_figure_9_has_seven_measured_methods_on_protocol_beside_the_published(root, here):
    scores = root / "studies/robosuite/scores"
    for folder in (scores / "cross-embodiment").iterdir():
        run = read_run(folder)
        [protocol] = run.info.protocols
        assert run.info.complete and not run.altered
        assert not protocol.off_protocol and not is_outdated(protocol, registry)

    assert cli.main(["figure", "9", "--runs", str(scores)]) == 0
    bars = pd.read_csv("figures/figure-9.csv")
    whole = bars[bars["algorithm"].str.endswith("(small)") & (bars["task"] == "all")]
    assert len(whole) == 7 and set(whole["source"]) == {"measured"}
    for place, name in whole["algorithm"].items():
        before = bars.loc[place - 1]
        assert (f"{before['algorithm']} (small)", before["source"]) == (name, "published")


@pytest.mark.slow
def test_the_study_runs_at_a_tiny_size_and_resumes(root, here, no_workers, capsys):
    study = runpy.run_path(str(root / "tools/robosuite_study.py"))["main"]
    flags = ["--tiny", "--algo", "drqv2", "--seed", "1", "--test", "cross-embodiment"]
    assert study(flags) == 0
    files = sorted(here.glob("runs/robosuite/tiny/**/final.pt"))
    times = [file.stat().st_mtime_ns for file in files]
    assert len(files) == 3 and (here / "runs/robosuite/tiny/figures/figure-9.png").is_file()
    capsys.readouterr()
    assert study(flags) == 0
    assert capsys.readouterr().err.count("2 of 2 episodes are done") == 3
    assert [file.stat().st_mtime_ns for file in files] == times
