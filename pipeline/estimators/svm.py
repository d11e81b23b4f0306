"""The linear SVM alone, for any matrix."""

from typing import Any, Self

import dask.array as da
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from corpusvec.pipeline.classifier.examples import LoadedExamples
from corpusvec.pipeline.classifier.fit import fit_classifier
from corpusvec.pipeline.classifier.folds import held_out_rows
from corpusvec.pipeline.classifier.rows import DenseRows, Rows, SparseRows
from corpusvec.pipeline.classifier.sample import Survey
from corpusvec.pipeline.classifier.search import InMemory
from corpusvec.pipeline.classifier.sparse import Sparse
from corpusvec.pipeline.classifier.views import VECTORS
from corpusvec.pipeline.estimators.inputs import (
    in_memory,
    row_ranges,
    scheduler_for,
    task_threads,
    worker_memory,
)
from corpusvec.pipeline.estimators.labels import LabelSet
from corpusvec.pipeline.ragged import Array, Ragged
from corpusvec.pipeline.settings import Settings, resolve_settings
from corpusvec.pipeline.tasks import constant, task

_Fit = tuple[Array, Array, float, list[tuple[float, float]]]


class LinearSVM(ClassifierMixin, BaseEstimator):
    """One-vs-rest squared hinge: LinearSVC's objective, to within 1e-3 of its optimum.

    `C` is a number, a list to choose from by cross-validation, or None for a short search.
    `class_weight` is None, "balanced", or a dict from class to weight.
    `X` is an array, a sparse matrix, or a Dask array, whose blocks stay on their workers.
    """

    def __init__(
        self, C: Any = None, *, class_weight: Any = None, folds: int = 5, seed: int = 0
    ) -> None:
        self.C, self.class_weight, self.folds, self.seed = C, class_weight, folds, seed

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        settings = resolve_settings(
            features="vectors",
            c_grid=() if self.C is None else np.atleast_1d(self.C).tolist(),
            class_weight="none"
            if isinstance(self.class_weight, dict)
            else self.class_weight or "none",
            folds=self.folds,
            seed=self.seed,
        )
        with scheduler_for(X):
            y, lazy = in_memory(y), isinstance(X, da.Array)
            if not lazy:
                X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float32, order="C")
            labels = LabelSet.of(y)
            given = self.class_weight if isinstance(self.class_weight, dict) else {}
            scales = np.array([given.get(name, 1) for name in labels.classes.tolist()], np.float32)
            fit = (_fit_blocks if lazy else _fit_matrix)(X, labels, settings, scales)
        weights, biases, self.C_, self.c_curve_ = fit
        kept = slice(1 if len(labels.classes) == 2 else 0, None)  # as scikit-learn does for two
        self.coef_, self.intercept_ = weights.T[kept].astype(float), biases[kept].astype(float)
        self.classes_, self.n_features_in_ = labels.classes, len(weights)
        return self

    def decision_function(self, X: Any) -> Any:
        check_is_fitted(self)
        if not isinstance(X, da.Array):
            X = validate_data(self, X, accept_sparse="csr", dtype=[float, np.float32], reset=False)
        scores = X @ self.coef_.T.astype(np.promote_types(X.dtype, np.float32)) + self.intercept_
        return scores[:, 0] if len(self.coef_) == 1 else scores

    def predict(self, X: Any) -> Any:
        scores = self.decision_function(X)
        best = (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
        if isinstance(best, da.Array):
            return best.map_blocks(self.classes_.take, meta=self.classes_[:0])
        return self.classes_[best]


def _fit_matrix(matrix: Any, labels: LabelSet, settings: Settings, scales: Array) -> _Fit:
    numbers = labels.numbers
    survey = Survey(len(numbers), np.bincount(numbers.values), terms=0)
    survey.require_two_classes(labels.names)
    weights = survey.class_weights(settings) * scales
    problem = InMemory(_rows(matrix), numbers, weights, settings.seed, task_threads())
    if len(settings.c_grid) == 1:
        return *problem.fit(settings.c_grid[0])[:2], settings.c_grid[0], []
    search = problem.search(held_out_rows(numbers, None, settings), settings.c_grid, False)
    return *problem.fit(search.c)[:2], search.c, search.curve


def _rows(matrix: Any) -> Rows:
    if isinstance(matrix, np.ndarray):
        return DenseRows(matrix)
    terms = Ragged(matrix.indices.astype(np.int32), matrix.indptr.astype(np.int64))
    return SparseRows(Sparse(terms, matrix.data), matrix.shape[1])


def _fit_blocks(matrix: da.Array, labels: LabelSet, settings: Settings, scales: Array) -> _Fit:
    if np.isnan(matrix.shape[0]):
        matrix = matrix.copy().compute_chunk_sizes()
    ranges = row_ranges(list(matrix.chunks[0]), len(labels.numbers))
    blocks = [
        task(LoadedExamples, constant(labels.numbers.take(rows)), block)
        for rows, block in zip(ranges, matrix.rechunk({1: -1}).to_delayed().ravel(), strict=True)
    ]
    fitted = fit_classifier(
        blocks,
        labels.names,
        settings,
        memory=worker_memory(),
        threads=task_threads(),
        class_scales=scales,
    )
    view = fitted.vectors
    return view.weights, view.biases, view.c, fitted.validation["c_curves"][VECTORS]
