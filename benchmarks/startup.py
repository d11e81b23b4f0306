"""Small jobs, where starting up is most of the work."""

import pickle
import random
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

from benchmarks.generate import write
from benchmarks.harness import Table, load_split, timed
from corpusvec.jobs import load_model

_PEER_FIT = """
import json, pickle
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
rows = [json.loads(line) for line in open("small.jsonl")]
search = GridSearchCV(LinearSVC(), {"C": [0.1, 0.3, 1, 3, 10]}, cv=5)
model = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), search)
model.fit([row["text"] for row in rows], [row["label"] for row in rows])
pickle.dump(model, open("peer.pickle", "wb"))
"""
_PEER_PREDICT = (
    'import pickle; print(pickle.load(open("peer.pickle", "rb")).predict([*open("line.txt")]))'
)


def measure(corpora: Path) -> Iterator[Table]:
    sample = random.Random(0).sample(
        [*zip(*load_split(corpora, "agnews", "train"), strict=True)], 1000
    )
    text = load_split(corpora, "agnews", "test")[0][0]
    with tempfile.TemporaryDirectory() as scratch:
        folder, fresh = Path(scratch), count()
        write(({"text": t, "label": label} for t, label in sample), 1000, folder / "small.jsonl")
        (folder / "line.txt").write_text(text)

        def ours(words: str) -> Callable[[], object]:
            program = Path(sys.executable).with_name("corpusvec")
            return lambda: _run(folder, program, *words.format(next(fresh)).split())

        def peer(code: str) -> Callable[[], object]:
            return lambda: _run(folder, sys.executable, "-c", code)

        rows = [
            _row(
                "`run` on 1,000 documents", ours("run small.jsonl --out {}.zarr"), peer(_PEER_FIT)
            ),
            _row("`predict` of one line", ours("predict 0.zarr line.txt"), peer(_PEER_PREDICT)),
            _row("`--help`", ours("--help")),
            _row("`demo`", ours("demo --out demo{}"), repeats=1),
        ]
        model, theirs = (
            load_model(folder / "0.zarr"),
            pickle.loads((folder / "peer.pickle").read_bytes()),
        )
        calls = (lambda: model.predict([text])), (lambda: theirs.predict([text]))
        rows.append(_row("`load_model(...).predict([text])`, loaded", *calls, repeats=300))
    method = (
        "Milliseconds, the median after one untimed go; commands are whole processes, each `run` "
        "into a new store. scikit-learn is a script with TF-IDF 1-2-grams and a 5-fold search over "
        "5 values of C for LinearSVC, pickled. Documents are from AG News."
    )
    yield Table("Small jobs", method, ["", "corpusvec", "scikit-learn", "speed-up"], rows)


def _run(folder: Path, *words: object) -> None:
    subprocess.run(list(map(str, words)), cwd=folder, capture_output=True, check=True)


def _row(title: str, *calls: Callable[[], object], repeats: int = 3) -> list[str]:
    medians = [
        1000 * statistics.median([timed(call)[0] for _ in range(repeats + 1)][1:]) for call in calls
    ]
    cells = [f"{median:,.0f}" if median > 10 else f"{median:.2f}" for median in medians]
    if len(calls) == 1:
        return [title, *cells, "-", "-"]
    return [title, *cells, f"{medians[1] / medians[0]:.1f}x"]
