"""What the benchmarks share: corpora, clocks, the command line and result tables."""

import gzip
import json
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

R = TypeVar("R")


@dataclass(frozen=True)
class Table:
    title: str
    method: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def markdown(self) -> str:
        lines = [self.header, ["---"] * len(self.header), *self.rows]
        body = "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
        return f"### {self.title}\n\n{self.method}\n\n{body}\n"


def split_path(corpora: Path, name: str, split: str) -> Path:
    return corpora / name / f"{split}.jsonl.gz"


def load_split(
    corpora: Path, name: str, split: str, label: str = "label"
) -> tuple[list[str], list[Any]]:
    with gzip.open(split_path(corpora, name, split), "rt", encoding="utf-8") as lines:
        records = [json.loads(line) for line in lines]
    return [record["text"] for record in records], [record[label] for record in records]


def timed(function: Callable[[], R]) -> tuple[float, R]:
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def cli(*arguments: object) -> tuple[float, Any]:
    """Time one whole `corpusvec` process, and return what it printed under --json."""
    command = [str(Path(sys.executable).with_name("corpusvec")), *map(str, arguments), "--json"]
    seconds, done = timed(lambda: subprocess.run(command, capture_output=True, text=True))
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{done.stderr}")
    return seconds, json.loads(done.stdout)


def race(title: str, ours: float, theirs: float) -> list[str]:
    """A table row of two times and their ratio."""
    times = (
        f"{seconds:,.0f}" if seconds >= 100 else f"{seconds:.3g}" for seconds in (ours, theirs)
    )
    return [title, *times, f"{theirs / ours:.1f}x"]
