"""Test accuracy of the peers, and multi-label F1 beside theirs."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.metrics import accuracy_score, f1_score
from sklearn.preprocessing import MultiLabelBinarizer

from benchmarks.accuracy import CORPORA, SEEDS, run_on
from benchmarks.harness import Table, load_split
from benchmarks.peers import BASELINE, fit_tfidf
from corpusvec.jobs.cluster import open_cluster


def measure(corpora: Path) -> Iterator[Table]:
    row = []
    for name in CORPORA:
        texts, labels = load_split(corpora, name, "test")
        predicted = fit_tfidf(*load_split(corpora, name, "train")).predict(texts)
        row.append(f"{100 * accuracy_score(labels, predicted):.2f}")
    yield Table(
        "The baseline", f"Test accuracy in %. {BASELINE}.", ["", *CORPORA], [["TF-IDF", *row]]
    )
    yield _multi_label(corpora)


def _multi_label(corpora: Path) -> Table:
    train, test = (load_split(corpora, "reuters", split, "topics") for split in ("train", "test"))
    binarizer = MultiLabelBinarizer().fit(train[1] + test[1])
    truth = binarizer.transform(test[1])
    predicted = fit_tfidf(train[0], binarizer.transform(train[1])).predict(test[0])
    seen = np.flatnonzero(truth.any(axis=0) | predicted.any(axis=0))
    theirs = [f1_score(truth, predicted, labels=seen, average=mean) for mean in ("micro", "macro")]
    ours = []
    with open_cluster(), tempfile.TemporaryDirectory() as store:
        for seed in SEEDS:
            scores = run_on(corpora, "reuters", store, label_column="topics", seed=seed)["test"][
                "scores"
            ]
            ours.append([scores["micro_f1"], scores["f1"]])
    results = {"corpusvec, mean of three seeds": np.mean(ours, 0), "TF-IDF, one-vs-rest": theirs}
    rows = [[name, *(f"{100 * score:.2f}" for score in pair)] for name, pair in results.items()]
    method = "Test F1 in % on the `topics` of reuters. The baseline's C is tuned for micro F1."
    return Table("Several labels a document", method, ["", "micro F1", "macro F1"], rows)
