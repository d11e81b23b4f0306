"""The classifier that `corpusvec run` trains, as an estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from corpusvec.pipeline.classifier.examples import LoadedExamples
from corpusvec.pipeline.classifier.fit import fit_classifier
from corpusvec.pipeline.estimators.base import TextEstimator
from corpusvec.pipeline.estimators.inputs import (
    in_memory,
    row_ranges,
    scheduler_for,
    task_threads,
    worker_memory,
)
from corpusvec.pipeline.estimators.labels import LabelSet, as_given
from corpusvec.pipeline.ragged import Array, Ragged
from corpusvec.pipeline.tasks import compute, constant, persist, task
from corpusvec.pipeline.text.collections import apply_to_texts, as_texts
from corpusvec.pipeline.text.tokens import TokenBlock
from corpusvec.pipeline.vectors.model import VectorModel


class TextClassifier(ClassifierMixin, TextEstimator):
    """Document vectors, word n-grams and character n-grams, as views of one linear model."""

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """`groups` holds each row's group or time, for `split="group"` or `split="time"`."""
        with scheduler_for(X):
            labels = LabelSet.of(in_memory(y))
            keys = None if groups is None else np.unique(in_memory(groups), return_inverse=True)[1]
            model, blocks = self._fit_vectors(X, len(labels.classes))
            sizes = compute([task(len, block[0]) for block in blocks])
            shared, examples = constant(model), []
            for block, rows in zip(blocks, row_ranges(sizes, len(labels.numbers)), strict=True):
                own = {
                    "labels": labels.numbers.take(rows),
                    "keys": None if keys is None else keys[rows],
                }
                examples.append(task(_examples, block[0], shared, **own))
            resources: dict[str, Any] = {"memory": worker_memory(), "threads": task_threads()}
            fitted = fit_classifier(persist(examples), labels.names, model.settings, **resources)
        self.model_, self.classifier_, self.validation_ = model, fitted, fitted.validation
        self.classes_, self._label_form = labels.classes, labels.form
        return self

    def predict(self, X: Any) -> Any:
        """Labels in the form that `y` had. A Dask collection gives a lazy Dask array."""
        check_is_fitted(self)
        return apply_to_texts(TextClassifier._predict, self, X)

    def predict_proba(self, X: Any) -> Any:
        """Calibrated probabilities, a column for each of `classes_`."""
        check_is_fitted(self)
        return apply_to_texts(TextClassifier._probabilities, self, X)

    def explain(self, X: Any, top: int = 5) -> list[list[tuple[str, float]]]:
        """The words that did most for each text's likeliest class, with what each added."""
        texts = as_texts(X)
        best = self.predict_proba(texts).argmax(axis=1)
        return self.classifier_.explain(self.model_.tokenizer(texts), self.model_, best, top)

    def _predict(self, texts: list[str]) -> Array:
        numbers = self.classifier_.decide(self._probabilities(texts))
        return as_given(numbers, self.classes_, self._label_form)

    def _probabilities(self, texts: list[str]) -> Array:
        return self.classifier_.probabilities_of_texts(texts, self.model_)


def _examples(
    block: TokenBlock, model: VectorModel, labels: Ragged, keys: Array | None
) -> LoadedExamples:
    return LoadedExamples(labels, model.compose(block), block, keys)
