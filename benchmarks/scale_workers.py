"""What a second worker buys in each stage."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Table
from benchmarks.monitor import watch
from benchmarks.scale import grown

SIZE, PREDICTED = 250_000, 1_000_000


def measure(corpora: Path) -> Iterator[Table]:
    with tempfile.TemporaryDirectory() as scratch:
        paths = [grown(corpora, size, Path(scratch)) for size in (SIZE, PREDICTED)]
        rounds = [[_stage_seconds(*paths, workers=count) for count in (1, 2)] for _ in range(2)]
    one, two = (
        {name: min(first[name], second[name]) for name in first}
        for first, second in zip(*rounds, strict=True)
    )
    rows = [
        [name, f"{seconds:.1f}", f"{two[name]:.1f}", f"{seconds / two[name]:.2f}x"]
        for name, seconds in one.items()
        if seconds >= 0.5
    ]
    method = (
        f"A default `run` on {SIZE:,} documents grown from AG News, and `predict` on "
        f"{PREDICTED:,}; workers of one thread and 2 GB, the better of two rounds. The client and "
        "scheduler share the workers' two cores. Stages under half a second are left out."
    )
    yield Table("Two workers against one", method, ["stage", "1, s", "2, s", "speed-up"], rows)


def _stage_seconds(path: Path, new: Path, workers: int) -> dict[str, float]:
    store, where = (
        path.with_name(f"{workers}.zarr"),
        ("--workers", workers, "--memory-limit", "2GB"),
    )
    stages = watch("run", path, "--out", store, *where).stages
    predicting = watch("predict", store, new, "--out", path.with_suffix(".parquet"), *where)
    shutil.rmtree(store)
    stages["predict"] = predicting.stages["predict"]
    return {name: cost.seconds for name, cost in stages.items()}
