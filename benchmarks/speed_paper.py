"""The paper's recipe on AG News, against gensim and scikit-learn doing the same."""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from gensim.models import Word2Vec
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from benchmarks.harness import Table, cli, load_split, race, split_path, timed
from corpusvec.pipeline import LinearSVM
from corpusvec.pipeline.embeddings.skipgram import train_skipgram
from corpusvec.pipeline.embeddings.training import Training
from corpusvec.pipeline.ragged import Array, Ragged
from corpusvec.pipeline.settings import resolve_settings
from corpusvec.pipeline.text.stop_words import ENGLISH

PAPER = resolve_settings(preset="paper")
TIMED_C = PAPER.c_grid[5::12]  # the middle of each third; the peer needs half an hour for all 35


def measure(corpora: Path) -> Iterator[Table]:
    paths = split_path(corpora, "agnews", "train"), "--test", split_path(corpora, "agnews", "test")
    with tempfile.TemporaryDirectory() as store:
        whole, result = cli("run", *paths, "--preset", "paper", "--out", store)

    reading, (documents, labels) = timed(lambda: _tokenized(corpora, "train"))
    test_documents, test_labels = _tokenized(corpora, "test")
    gensim, words = timed(lambda: _gensim(documents))
    ids = [[words.key_to_index[w] for w in document if w in words] for document in documents]
    counts = np.array([words.get_vecattr(word, "count") for word in words.index_to_key])
    ours, (vectors, _) = timed(
        lambda: train_skipgram(Ragged.from_lists(ids), counts, PAPER, Training(2))
    )

    def downstream(word_vectors: Array) -> tuple[float, Array, float]:
        given = word_vectors, words.index_to_key, documents, test_documents, len(set(labels))
        seconds, (train, test) = timed(lambda: _wsdv(*given))
        return seconds, train, LinearSVM(1.0).fit(train, labels).score(test, test_labels)

    composing, train, their_accuracy = downstream(words.vectors)
    accuracies = f"{downstream(vectors)[2]:.2%} to {their_accuracy:.2%}"
    fit_row, refit = _one_fit(train, labels)
    grid_row, grid = _grid(train, labels)
    accuracy = f"{result['test']['scores']['accuracy']:.2%}"
    rows = [
        race(f"skip-gram against gensim (downstream accuracy {accuracies})", ours, gensim),
        fit_row,
        grid_row,
        race(f"whole run ({accuracy})", whole, reading + gensim + composing + grid + refit),
    ]
    method = (
        "Seconds on agnews with the paper's settings, both sides with two cores. LinearSVC runs "
        "the faster of its two solvers. The peer's time for the grid is an estimate: it runs C = "
        f"{', '.join(map(str, TIMED_C))} on all 5 folds, scaled to the 35 values, and the whole "
        "run includes that estimate. Ours runs all 175 fits."
    )
    yield Table("The paper's stack", method, ["", "corpusvec", "peer", "speed-up"], rows)


def _tokenized(corpora: Path, split: str) -> tuple[list[list[str]], Array]:
    texts, labels = load_split(corpora, "agnews", split)
    stop, letters = set(ENGLISH), re.compile("[a-z]+")
    return [[w for w in letters.findall(t.lower()) if w not in stop] for t in texts], np.array(
        labels
    )


def _gensim(documents: list[list[str]]) -> Any:
    same = {name: getattr(PAPER, name) for name in ("window", "epochs", "min_count")}
    sizes = {"vector_size": PAPER.dimensions, "negative": PAPER.negatives}
    rates = {"alpha": PAPER.learning_rate, "sample": PAPER.subsample}
    return Word2Vec(documents, sg=1, workers=2, **same, **sizes, **rates).wv


def _wsdv(
    vectors: Array, words: list[str], train: list[list[str]], test: list[list[str]], topics: int
) -> list[Array]:
    """WSDV in scikit-learn, whose mixture takes no point weights."""
    counts = [CountVectorizer(analyzer=list, vocabulary=words).transform(s) for s in (train, test)]
    vectors, idf = normalize(vectors), TfidfTransformer().fit(counts[0]).idf_
    mixture = GaussianMixture(topics, max_iter=PAPER.mixture_iterations, random_state=0)
    posteriors = mixture.fit(vectors).predict_proba(vectors)
    posteriors *= posteriors >= PAPER.moderation / 100 * (posteriors.min() + posteriors.max()) / 2
    sif = PAPER.sif_a / (PAPER.sif_a + np.ravel(counts[0].sum(axis=0)) / counts[0].sum())
    table = (posteriors[:, :, None] * vectors[:, None]).reshape(len(words), -1)
    pooled = [normalize(part, "l1") @ sparse.diags(idf * sif) @ table for part in counts]
    component = TruncatedSVD(1, random_state=0).fit(pooled[0]).components_
    unit = [normalize(part - part @ component.T @ component) for part in pooled]
    threshold = PAPER.sparsity * (abs(unit[0].min(1).mean()) + abs(unit[0].max(1).mean())) / 2
    return [(part * (np.abs(part) >= threshold)).astype(np.float32) for part in unit]


def _one_fit(vectors: Array, labels: Array) -> tuple[list[str], float]:
    def objective(model: Any) -> float:
        signs = np.where(labels[:, None] == model.classes_, 1, -1)
        losses = (1 - signs * model.decision_function(vectors)).clip(0) ** 2
        return float(((model.coef_**2).sum() + (model.intercept_**2).sum()) / 2 + losses.sum())

    seconds, ours = timed(lambda: LinearSVM(1.0).fit(vectors, labels))
    fits = [timed(lambda d=dual: LinearSVC(dual=d).fit(vectors, labels)) for dual in (True, False)]
    peer, theirs = min(fits, key=lambda fit: fit[0])
    excess = objective(ours) / objective(theirs) - 1
    return race(f"one SVM fit at C = 1 (objective {excess:+.0e})", seconds, peer), peer


def _grid(vectors: Array, labels: Array) -> tuple[list[str], float]:
    seconds, ours = timed(lambda: LinearSVM(PAPER.c_grid).fit(vectors, labels))
    # One fold at the middle C tells which solver suits the grid.
    one_fold = [(np.arange(len(labels))[np.arange(len(labels)) % 5 > 0], np.arange(100))]
    solvers = GridSearchCV(
        LinearSVC(C=TIMED_C[1]), {"dual": [True, False]}, cv=one_fold, n_jobs=2, refit=False
    )
    dual = solvers.fit(vectors, labels).cv_results_["mean_fit_time"].argmin() == 0
    search = GridSearchCV(LinearSVC(dual=bool(dual)), {"C": TIMED_C}, n_jobs=2, refit=False)
    results = search.fit(vectors, labels).cv_results_
    # Two cores share the fits evenly, with no idle tail.
    peer = float(results["mean_fit_time"].mean()) * PAPER.folds * len(PAPER.c_grid) / 2
    curve = dict(ours.c_curve_)
    gap = np.abs(results["mean_test_score"] - [curve[c] for c in TIMED_C]).max()
    return race(f"the grid of C (fold scores within {100 * gap:.2f} points)", seconds, peer), peer
