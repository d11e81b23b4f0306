"""deploy/slurm/job.py against real slurmctld and slurmd."""

import json
import sys
from pathlib import Path

from tests.command import execute
from tests.deploy.hosts import need_namespaces
from tests.deploy.manifests import DEPLOY
from tests.needs import need_module, need_program


def test_a_run_gets_its_workers_from_slurm_and_gives_them_back(news):
    need_namespaces()
    need_module("dask_jobqueue")
    for program in ("munged", "slurmctld", "slurmd", "sbatch"):
        need_program(program)
    done = execute(
        *("unshare", "--net", "--pid", "--uts", "--fork", "--kill-child", "--mount-proc"),
        *("bash", Path(__file__).with_name("inside_slurm.sh")),
        *(sys.executable, DEPLOY / "slurm" / "job.py", "--jobs", 2, "--host", "127.0.0.1", "--"),
        *("run", "train.jsonl", "--test", "test.jsonl", "--out", "slurm.zarr", "--json"),
    )
    result = json.loads(done.stdout)
    assert result["documents"] == 600
    assert result["test"]["scores"]["accuracy"] > 0.8
    assert (news / "slurm" / "finished.log").read_text().count("Name=dask-worker") == 2
    assert any("tls://127.0.0.1" in log.read_text() for log in news.glob("slurm-*.out"))
    assert (news / "slurm" / "queue").read_text() == ""
    assert not list(news.glob(".corpusvec-tls-*"))
