"""What each large-corpus shortcut costs in accuracy, when forced on real corpora."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.harness import Table, split_path
from corpusvec.jobs import info, run
from corpusvec.jobs.cluster import open_cluster

CORPORA = ("agnews", "r8")


def measure(corpora: Path) -> Iterator[Table]:
    with open_cluster(), tempfile.TemporaryDirectory() as scratch:
        columns = [_column(corpora, name, Path(scratch) / name) for name in CORPORA]
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    method = (
        "Test accuracy of the default classifier, and in brackets of the vectors alone, with one "
        "seed and one training thread. agnews has a third of its training rows."
    )
    yield Table("Shortcuts, forced", method, ["shortcut", *CORPORA], rows)


def _column(corpora: Path, name: str, store: Path) -> dict[str, str]:
    def accuracy(**settings: Any) -> str:
        train, test = (split_path(corpora, name, split) for split in ("train", "test"))
        report = run(train, store, test=test, train_threads=1, **settings)["test"]
        full, alone = (100 * report[kind]["accuracy"] for kind in ("scores", "vectors_alone"))
        return f"{full:.2f} ({alone:.2f})"

    column, whole = {"none": accuracy()}, info(store)
    shortcuts = {
        "C from a quarter of the rows, then streamed": {"max_sample_rows": whole["documents"] // 4},
        "counts pruned to half the vocabulary": {"max_vocabulary": whole["vocabulary"] // 2},
        "float16 vectors": {"dtype": "float16"},
        "word vectors from half the tokens": {"max_train_tokens": whole["tokens"] // 2},
    }
    return column | {title: accuracy(**settings) for title, settings in shortcuts.items()}
