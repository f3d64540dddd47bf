"""The manual's two recipes, on a real one-node SLURM.

It runs in namespaces of its own, where loopback is the only network and every process ends with it.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import vigen
from vigen.baselines.loading.load import REFERENCE_FOLDER
from vigen.benchmark import cli

PROGRAMS = "slurmctld", "slurmd", "sbatch", "munged", "ip", "unshare"
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        os.geteuid() or not all(map(shutil.which, PROGRAMS)),
        reason="needs root, and Debian's slurmctld, slurmd, slurm-client, munge and iproute2",
    ),
]
MANUAL = (Path(__file__).parents[2] / "docs" / "cluster.md").read_text()
SMALL = {"level": ["train", "hard"], "episodes": 20, "action_repeat": 100}
CONFIGURATION = """
ClusterName=test
SlurmctldHost=localhost
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
MpiDefault=none
SlurmdParameters=config_overrides
NodeName=localhost CPUs=16 RealMemory=48000
PartitionName=all Nodes=localhost Default=YES
"""
START = """
hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # with 127.0.0.1 alone, SLURM resolves no address
(umask 077; head -c 128 /dev/urandom > munge.key)
munged --force --key-file "$PWD/munge.key" --socket "$PWD/munge.socket" \\
    --pid-file "$PWD/munge.pid" --log-file "$PWD/munge.log" --seed-file "$PWD/munge.seed"
slurmctld -D &
slurmd -D &
until sinfo | grep -q idle; do sleep 1; done
"""


@pytest.fixture
def on_slurm(here):
    (here / "checkpoints").mkdir()
    shutil.copy(REFERENCE_FOLDER / "dmc-cartpole-swingup.pt", here / "checkpoints")
    (here / "slurm.conf").write_text(CONFIGURATION.format(folder=here))
    (here / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    variables = {
        "SLURM_CONF": str(here / "slurm.conf"),
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "DASK_JOBQUEUE__SLURM__INTERFACE": "lo",
        "DASK_TEMPORARY_DIRECTORY": str(here),
    }
    apart = ["unshare", "--net", "--uts", "--pid", "--mount-proc", "--fork", "--kill-child"]

    def run(command):
        shell = ["sh", "-ec", START + command]
        subprocess.run([*apart, *shell], env=os.environ | variables, check=True, timeout=600)

    return run


def recipe(marker):
    [block] = [b for b in re.findall(r"(?s)```\w+\n(.*?)```", MANUAL) if marker in b]
    return block


def local_rows():
    vigen.evaluate("checkpoints/", "dmc", **SMALL, workers=1, out="local", progress=False)
    return Path("local/episodes.csv").read_bytes()


def test_dasks_recipe_gives_a_local_runs_rows(on_slurm, here):
    (here / "study.py").write_text(recipe("SLURMCluster").replace('"all"', f'"dmc", **{SMALL}'))
    on_slurm("python study.py")
    assert list(here.glob("slurm-*.out"))
    assert (here / "runs" / "study" / "episodes.csv").read_bytes() == local_rows()


def test_the_job_array_gives_a_local_runs_rows(on_slurm, here):
    flags = "--suite dmc --level train hard --episodes 20 --action-repeat 100"
    (here / "array.sh").write_text(recipe("#SBATCH").replace("--suite all", flags))
    on_slurm("sbatch --wait array.sh")
    assert len(list(here.glob("slurm-*_*.out"))) == 8
    assert cli.main(["report", "runs/parts", "--out", "merged"]) == 0
    assert (here / "merged" / "episodes.csv").read_bytes() == local_rows()
