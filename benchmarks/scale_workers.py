"""What a second worker buys in each stage."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.harness import Table
from benchmarks.monitor import watch
from benchmarks.scale import grown

SIZE, ROUNDS = 1_200_000, 3


def measure(corpora: Path) -> Iterator[Table]:
    with tempfile.TemporaryDirectory() as scratch:
        path = grown(corpora, SIZE, Path(scratch))
        rounds = [[_stage_seconds(path, count) for count in (1, 2)] for _ in range(ROUNDS)]
    rows: list[list[object]] = []
    for name in rounds[0][0]:
        one, two = (median(runs[side][name] for runs in rounds) for side in (0, 1))
        ratios = ", ".join(f"{alone[name] / pair[name]:.2f}" for alone, pair in rounds)
        if one >= 2:
            rows.append([name, f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}x", ratios])
    method = (
        f"A default `run`, and `predict`, on one file of {SIZE:,} documents grown from AG News. "
        f"Workers have one thread and 2 GB; times are medians of {ROUNDS} rounds. The client and "
        "scheduler share the workers' two cores. Stages under two seconds are left out."
    )
    header = ["stage", "1, s", "2, s", "speed-up", "in each round"]
    yield Table("Two workers against one", method, header, rows)


def _stage_seconds(path: Path, workers: int) -> dict[str, float]:
    store, where = path.with_suffix(".zarr"), ("--workers", workers, "--memory-limit", "2GB")
    stages = watch("run", path, "--out", store, *where).stages
    predicting = watch("predict", store, path, "--out", path.with_suffix(".parquet"), *where)
    shutil.rmtree(store)
    stages["predict"] = predicting.stages["predict"]
    return {name: cost.seconds for name, cost in stages.items()}
