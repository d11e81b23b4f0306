"""The default run, `predict` and `transform`, against TF-IDF and fastText."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import accuracy_score
from threadpoolctl import threadpool_limits

from benchmarks.harness import Table, cli, load_split, race, split_path, timed
from benchmarks.peers import BASELINE, fit_fasttext, fit_tfidf
from corpusvec.jobs import load_model


def measure(corpora: Path) -> Iterator[Table]:
    rows = [row for name in ("20ng", "agnews") for row in _rows(corpora, name)]
    method = (
        f"Seconds. {BASELINE}. fastText has bigrams and 25 epochs, and its time includes the "
        "lower-casing and word splitting that it needs. Our run is a whole process that also "
        "starts workers and writes the store; the peers' are timed inside a running one. "
        "`predict` and `transform` take the raw test texts on one core, best of three."
    )
    yield Table("The default pipeline", method, ["", "corpusvec", "peer", "speed-up"], rows)


def _rows(corpora: Path, name: str) -> Iterator[list[str]]:
    paths = split_path(corpora, name, "train"), "--test", split_path(corpora, name, "test")
    with tempfile.TemporaryDirectory() as store:
        seconds, result = cli("run", *paths, "--out", store)
        model = load_model(store)
    texts, labels = load_split(corpora, name, "test")
    predictors = {}
    for peer, fit in {
        "TF-IDF": lambda *train: fit_tfidf(*train).predict,
        "fastText": fit_fasttext,
    }.items():
        fitting, predictors[peer] = timed(lambda fit=fit: fit(*load_split(corpora, name, "train")))
        testing, predicted = timed(lambda peer=peer: predictors[peer](texts))
        scores = (
            f"{result['test']['scores']['accuracy']:.1%} to {accuracy_score(labels, predicted):.1%}"
        )
        yield race(f"{name}: `run --test` against {peer} ({scores})", seconds, fitting + testing)

    def best(function: Callable[[list[str]], object]) -> float:
        with threadpool_limits(1):
            return min(timed(lambda: function(texts))[0] for _ in range(3))

    for peer, predict in predictors.items():
        yield race(f"{name}: `predict` against {peer}", best(model.predict), best(predict))
    unigrams = TfidfVectorizer().fit(load_split(corpora, name, "train")[0]).transform
    yield race(
        f"{name}: `transform` against TfidfVectorizer()", best(model.transform), best(unigrams)
    )
