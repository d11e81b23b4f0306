"""The classifiers that users would otherwise run."""

import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import LinearSVC

C_VALUES = [0.1, 0.3, 1, 3, 10]
BASELINE = (
    "TF-IDF is word 1-2-grams seen in two documents (characters, for text without spaces), with "
    "sublinear counts and GridSearchCV(LinearSVC) over 5 values of C, 5 folds, 2 jobs"
)
_WORD = re.compile(r"\w+")


def fit_tfidf(texts: list[str], labels: Any) -> Pipeline:
    """`labels` is a list, or an indicator matrix for a one-vs-rest fit tuned for micro F1."""
    unspaced = sum(text.count(" ") for text in texts) < sum(map(len, texts)) / 12
    vectorizer = TfidfVectorizer(
        analyzer="char" if unspaced else "word", ngram_range=(1, 2), min_df=2, sublinear_tf=True
    )
    search = GridSearchCV(LinearSVC(), {"C": C_VALUES}, n_jobs=2)
    if np.ndim(labels) == 2:
        grid = {"estimator__C": C_VALUES}
        search = GridSearchCV(OneVsRestClassifier(LinearSVC()), grid, scoring="f1_micro", n_jobs=2)
    return make_pipeline(vectorizer, search).fit(texts, labels)


def fit_fasttext(texts: list[str], labels: list[str]) -> Callable[[list[str]], list[str]]:
    """Bigrams and 25 epochs on shuffled, lower-cased words. Returns its `predict` for raw text."""
    import fasttext

    def line(text: str) -> str:
        return " ".join(_WORD.findall(text.lower()))

    with tempfile.TemporaryDirectory() as scratch:
        path, order = Path(scratch) / "train.txt", np.random.default_rng(0).permutation(len(texts))
        path.write_text("".join(f"__label__{labels[row]} {line(texts[row])}\n" for row in order))
        options = {"wordNgrams": 2, "epoch": 25, "lr": 0.5, "thread": 2, "verbose": 0}
        model = fasttext.train_supervised(str(path), **options)
    return lambda new: [
        best.removeprefix("__label__") for (best,) in model.predict(list(map(line, new)))[0]
    ]
