"""Run a corpusvec command on workers that SLURM grants, and release them afterwards.

    python job.py --jobs 8 -- run /shared/corpus --out /shared/corpus.zarr

Start it in a folder that the compute nodes share: a throwaway TLS identity is passed through it.
Queue, account and wall time come from dask-jobqueue's own configuration.
"""

import argparse
import socket
import sys
import tempfile

from dask_jobqueue import SLURMCluster
from distributed import Client

from corpusvec.jobs.cli import main


def run_on_slurm() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--jobs", type=int, default=2, help="SLURM jobs, one worker each")
    parser.add_argument("--cores", type=int, default=1, help="cores of a worker")
    parser.add_argument("--memory", default="4GB", help="memory of a worker")
    parser.add_argument("--host", default=socket.gethostname(), help="how workers reach this node")
    parser.add_argument("command", nargs="+", help="the corpusvec command, after --")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory(prefix=".corpusvec-tls-", dir=".") as private,
        SLURMCluster(
            n_workers=options.jobs,
            cores=options.cores,
            processes=1,
            memory=options.memory,
            security=True,
            shared_temp_directory=private,
            scheduler_options={
                "host": options.host,
                "dashboard": False,
                "dashboard_address": "127.0.0.1:0",
            },
            worker_extra_args=["--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
        ) as cluster,
        Client(cluster),
    ):
        return main(options.command)


if __name__ == "__main__":
    sys.exit(run_on_slurm())
