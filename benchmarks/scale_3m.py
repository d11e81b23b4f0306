"""The run of `scale`, on 3M documents. It needs about 25 GB of scratch disk."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Table
from benchmarks.scale import grown, run, totals

SIZE = 3_000_000


def measure(corpora: Path) -> Iterator[Table]:
    with tempfile.TemporaryDirectory() as scratch:
        yield totals({SIZE: run(corpora, grown(corpora, SIZE, Path(scratch)))})
