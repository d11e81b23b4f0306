"""Exact search for 1,000 queries, against scikit-learn's brute force."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.neighbors import NearestNeighbors

from benchmarks.harness import Table, cli, load_split, split_path, timed
from corpusvec.jobs.model import load_model
from corpusvec.jobs.similar import similar
from corpusvec.storage import open_store

CORPUS, QUERIES, TOP, ROUNDS = "agnews", 1000, 10, 3


def measure(corpora: Path) -> Iterator[Table]:
    texts = load_split(corpora, CORPUS, "test")[0][:QUERIES]
    with tempfile.TemporaryDirectory() as folder:
        store, queries, out = (Path(folder, name) for name in ("s.zarr", "q.jsonl", "o.parquet"))
        cli("run", split_path(corpora, CORPUS, "train"), "--out", store, "--label-column", "none")
        pl.DataFrame({"text": texts}).write_ndjson(queries)
        model, opened = load_model(store), open_store(store)
        vectors = opened.vectors.compute(scheduler="sync")

        def brute_force(metric: str, jobs: int | None) -> np.ndarray:
            search = NearestNeighbors(
                n_neighbors=TOP, algorithm="brute", metric=metric, n_jobs=jobs
            )
            return np.asarray(search.fit(vectors).kneighbors(model.transform(texts))[0])

        contenders = {
            "corpusvec similar": lambda: similar(store, queries=queries, out=out, top=TOP),
            "scikit-learn, cosine": lambda: brute_force("cosine", None),
            "scikit-learn, cosine, n_jobs=-1": lambda: brute_force("cosine", -1),
            "scikit-learn, Euclidean": lambda: brute_force("euclidean", None),
        }
        rounds = [[timed(search) for search in contenders.values()] for _ in range(ROUNDS)]
        ours = pl.read_parquet(out)["similarity"].to_numpy().reshape(QUERIES, TOP)
        np.testing.assert_allclose(ours, 1 - np.asarray(rounds[0][1][1]), atol=1e-4)
    best = [min(seconds for seconds, _ in results) for results in zip(*rounds, strict=True)]
    yield Table(
        "Search speed",
        f"The {TOP} nearest of {len(vectors):,} AG News vectors of {vectors.shape[1]:,} numbers, "
        f"for {QUERIES:,} test texts; the best of {ROUNDS} interleaved rounds, on all cores. Both "
        "sides turn the texts into vectors. corpusvec also reads the store from disk and writes "
        "the matches, while scikit-learn starts with the vectors in memory. The scores agree.",
        ["search", "seconds", "times ours"],
        [
            [name, f"{s:.2f}", f"{s / best[0]:.1f}"]
            for name, s in zip(contenders, best, strict=True)
        ],
    )
