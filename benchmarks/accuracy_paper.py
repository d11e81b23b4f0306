"""Test accuracy of WSDV with the paper's own settings."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.accuracy import SEEDS, run_on
from benchmarks.harness import Table
from corpusvec.jobs.cluster import open_cluster

CORPORA = ("20ng", "r8", "agnews")


def measure(corpora: Path) -> Iterator[Table]:
    def accuracy(name: str, seed: int) -> float:
        with tempfile.TemporaryDirectory() as store:
            result = run_on(corpora, name, store, preset="paper", seed=seed)
        return float(100 * result["test"]["scores"]["accuracy"])

    with open_cluster():
        row = [f"{np.mean([accuracy(name, seed) for seed in SEEDS]):.2f}" for name in CORPORA]
    method = "Test accuracy in %, the mean of three seeds."
    yield Table("The paper's recipe", method, ["", *CORPORA], [["`--preset paper`", *row]])
