"""Tables I and II of the second paper: pooling and semantic clustering, plain and spherical."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Table
from benchmarks.trial import Split, Trial

_SIZES = (50, 100, 150, 200)
_ROWS = [("average", 50)] + [(method, m) for method in ("gaussian-sc", "vmf-sc") for m in _SIZES]
# The paper's figures in the order of those rows: over plain vectors, then over spherical ones.
_PAPER = {
    ("Table I", "reuters"): (
        [80.46, 70.65, 77.47, 79.11, 81.14],
        [79.17, 74.76, 79.96, 83.11, 82.17, 76.26, 80.05, 81.52, 83.84],
    ),
    ("Table II", "20ng 80/20"): (
        [72.73, 51.91, 74.11, 77.75, 80.53],
        [67.76, 56.35, 74.32, 77.21, 80.99, 56.81, 72.61, 78.24, 81.73],
    ),
}
_METHOD = (
    "Test accuracy (%) with `--preset paper`, one seed, but with C from {1, 10} by 2-fold "
    "cross-validation. Our cells give Eq. 1 as printed, then the mean of the words' posteriors "
    "(`--pooling mean`)."
)


def measure(corpora: Path) -> Iterator[Table]:
    for (title, corpus), claims in _PAPER.items():
        split = Split.load(corpora, corpus)
        trial = Trial(split, method="average", preset="paper", c_grid=(1.0, 10.0), folds=2)
        rows: list[list[object]] = [list(row) for row in _ROWS]
        for spherical, claimed in zip((False, True), claims, strict=True):
            words = trial.learn(spherical=spherical).words
            for row, (method, size), claim in zip(rows, _ROWS, claimed, strict=False):
                scores = [
                    trial.accuracy(
                        trial.regroup(words, method=method, topics=size, pooling=pooling)
                    )
                    for pooling in (["mean"] if method == "average" else ["product", "mean"])
                ]
                row += [" / ".join(f"{score:.1f}" for score in scores), claim]
            for row in rows[len(claimed) :]:
                row += ["-", "-"]
        header = ["method", "size", "ours, plain", "paper", "ours, spherical", "paper"]
        yield Table(f"{title}: {corpus}", _METHOD, header, rows)
