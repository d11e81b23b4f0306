"""A default run on 120,000 to 3M documents, stage by stage, and what that implies."""

import json
import math
import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.generate import grow, write
from benchmarks.harness import Table, load_split, split_path, timed
from benchmarks.monitor import OTHER, Watched, watch

LARGE = 1_200_000
SIZES = 120_000, LARGE, 3_000_000
WORKERS = ("--workers", 2, "--memory-limit", "2GB")
FAR_DOCUMENTS, FAR_WORKERS = 100_000_000, 100
N_GRAMS = "train on n-grams"
CAPPED = (
    OTHER,
    "train word vectors",
    "choose C",
    "test",
    "evaluate",
)  # by a setting or the test set


def measure(corpora: Path) -> Iterator[Table]:
    runs = {}
    with tempfile.TemporaryDirectory() as scratch:
        for size in SIZES:
            path = grown(corpora, size, Path(scratch))
            runs[size] = _run(corpora, path)
            if size == LARGE:
                peer = timed(partial(_dask_ml_accuracy, path, corpora))
    yield _totals(runs, peer)
    yield _stages(runs)
    yield _projection(runs[LARGE], LARGE)


def grown(corpora: Path, size: int, folder: Path) -> Path:
    return write(grow(*load_split(corpora, "agnews", "train")), size, folder / f"{size}.jsonl")


def _run(corpora: Path, path: Path) -> Watched:
    test = split_path(corpora, "agnews", "test")
    watched = watch("run", path, "--test", test, "--out", path.with_suffix(".zarr"), *WORKERS)
    shutil.rmtree(path.with_suffix(".zarr"))
    return watched


def _gigabytes(count: float) -> str:
    return f"{count / 1e9:,.2f}"


def _totals(runs: dict[int, Watched], peer: tuple[float, float]) -> Table:
    rows: list[list[object]] = [
        [
            *("corpusvec", f"{size:,}", f"{watched.seconds:.0f}"),
            f"{100 * watched.result['test']['scores']['accuracy']:.2f}",
            _gigabytes(max(cost.client for cost in watched.stages.values())),
            _gigabytes(max(cost.worker for cost in watched.stages.values())),
            watched.restarts,
        ]
        for size, watched in runs.items()
    ]
    method = (
        "A default `run`, whole process, on 2 workers of 2 GB. The corpus is one JSON Lines file "
        "grown from a third of AG News's training rows; accuracy is on the real test set."
        " dask-ml is HashingVectorizer and 5 epochs of Incremental(SGDClassifier) on 2 workers "
        "with no memory limit; it stores no vectors."
    )
    seconds, accuracy = f"{peer[0]:.0f}", f"{100 * peer[1]:.2f}"
    rows.append(["dask-ml", f"{LARGE:,}", seconds, accuracy, "-", "-", "-"])
    header = ["", "documents", "seconds", "accuracy", "client GB", "worker GB", "restarts"]
    return Table(f"Whole runs of up to {max(runs):,} documents", method, header, rows)


def _stages(runs: dict[int, Watched]) -> Table:
    rows = [
        [
            name,
            *(
                f"{run.stages[name].seconds:.1f}" if name in run.stages else "-"
                for run in runs.values()
            ),
            *map(_gigabytes, (cost.client, cost.worker, cost.read, cost.written, cost.traffic)),
        ]
        for name, cost in runs[LARGE].stages.items()
    ]
    method = (
        f"The same runs. Bytes are GB at {LARGE:,} documents: peak resident memory, what the "
        "workers read and wrote (traffic too, when the store is on S3), and Dask's own traffic."
    )
    header = ["stage", *(f"s at {size:,}" for size in SIZES)]
    return Table("Stages", method, [*header, "client", "worker", "read", "written", "Dask"], rows)


def _projection(watched: Watched, size: int) -> Table:
    growth = FAR_DOCUMENTS / size
    projected = {
        name: cost.seconds * (1 if name in CAPPED else growth * 2 / FAR_WORKERS)
        for name, cost in watched.stages.items()
    }
    projected[N_GRAMS] *= math.sqrt(FAR_WORKERS / 2)
    moved = {
        name: (cost.read + cost.written) * growth * (name not in CAPPED)
        for name, cost in watched.stages.items()
    }
    rows = [
        [
            name,
            "no" if name in CAPPED else "yes",
            f"{seconds:,.0f}",
            f"{moved[name] / 1e9 / seconds:.1f}",
        ]
        for name, seconds in projected.items()
    ]
    total = sum(projected.values())
    serial = sum(seconds for name, seconds in projected.items() if name in CAPPED)
    method = (
        f"**A projection, not a measurement**, to {FAR_DOCUMENTS:,} documents in many files on "
        f"{FAR_WORKERS} one-core workers of 4 GB, from the run of {size:,}. Stages that a setting "
        "caps keep their time. The others grow with the corpus and divide perfectly, except that "
        "the n-gram rounds grow with the root of the shards. The store and the network are "
        f"assumed to keep up. That gives {total / 60:.0f} minutes, with a serial share of "
        f"{serial / total:.0%}."
    )
    return Table("Projection", method, ["stage", "parallel", "seconds", "store GB/s needed"], rows)


def _dask_ml_accuracy(path: Path, corpora: Path) -> float:
    import dask.array as da
    import dask.bag
    import numpy as np
    from dask_ml.feature_extraction.text import HashingVectorizer
    from dask_ml.wrappers import Incremental
    from sklearn.linear_model import SGDClassifier

    from corpusvec.jobs.cluster import open_cluster

    texts, labels = load_split(corpora, "agnews", "test")
    classes, vectorizer = sorted(set(labels)), HashingVectorizer()
    with open_cluster(workers=2):
        records = dask.bag.read_text(str(path), blocksize="16MB").map(json.loads).persist()
        numbers = records.pluck("label").map(classes.index).to_delayed()
        parts = [dask.delayed(np.array)(part) for part in numbers]
        y = da.concatenate([da.from_delayed(part, (np.nan,), int) for part in parts])
        x, y = dask.persist(vectorizer.transform(records.pluck("text")), y)
        del records
        model = Incremental(SGDClassifier(random_state=0), random_state=0)
        for _ in range(5):
            model.partial_fit(x, y, classes=range(len(classes)))
        predicted = model.estimator_.predict(vectorizer.transform(texts))
    return float(np.mean(np.array(classes)[predicted] == labels))
