"""Test accuracy and calibration with no flags."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import Table, load_split, split_path
from corpusvec.jobs import load_model, run
from corpusvec.jobs.cluster import open_cluster

CORPORA = (
    "20ng",
    "r8",
    "r52",
    "agnews",
    "snippets",
    "twitter",
    "banking77",
    "thucnews_zh",
    "reuters",
)
SEEDS = (0, 1, 2)


def measure(corpora: Path) -> Iterator[Table]:
    with open_cluster():
        columns = [np.mean([_row(corpora, name, seed) for seed in SEEDS], 0) for name in CORPORA]
    titles = "default", "`--features vectors`", "held-out estimate", "calibration error"
    rows = [
        [title, *(f"{cell:.2f}" for cell in row)]
        for title, row in zip(titles, np.transpose(columns), strict=True)
    ]
    method = (
        "Test accuracy in %, the mean of three seeds. The two runs of a seed share their vectors. "
        "The estimate is what the default run reports from training rows only. The "
        "expected calibration error is in points, over 15 bins of equal width."
    )
    yield Table("Accuracy with no flags", method, ["", *CORPORA], rows)


def run_on(corpora: Path, name: str, store: str, **options: Any) -> dict[str, Any]:
    train, test = (split_path(corpora, name, split) for split in ("train", "test"))
    return run(train, store, test=test, **options)


def _row(corpora: Path, name: str, seed: int) -> list[float]:
    texts, labels = load_split(corpora, name, "test")
    with tempfile.TemporaryDirectory() as store:
        result = run_on(corpora, name, store, seed=seed)
        model = load_model(store)
        alone = run_on(corpora, name, store, seed=seed, features="vectors")
    probabilities = model.predict_proba(texts)
    confidence = probabilities.max(axis=1)
    right = model.classes[probabilities.argmax(axis=1)] == labels
    error = np.abs(np.bincount((confidence * 15).astype(int).clip(0, 14), confidence - right)).sum()
    reports = (
        result["test"]["scores"],
        alone["test"]["scores"],
        result["validation"]["scores"],
    )
    return [*(100 * report["accuracy"] for report in reports), 100 * error / len(texts)]
