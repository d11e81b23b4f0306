"""Transformers from text to document vectors."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from corpusvec.pipeline.estimators.base import TextEstimator
from corpusvec.pipeline.estimators.inputs import (
    in_memory,
    scheduler_for,
)
from corpusvec.pipeline.estimators.labels import LabelSet
from corpusvec.pipeline.ragged import Array
from corpusvec.pipeline.text.collections import apply_to_texts, as_texts
from corpusvec.pipeline.vectors.model import VectorModel


class _Vectorizer(TransformerMixin, TextEstimator):
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from texts. Labels matter only where the paper's preset takes K from them."""
        with scheduler_for(X):
            from_labels = y is not None and self._settings().preset == "paper"
            classes = len(LabelSet.of(in_memory(y)).classes) if from_labels else 0
            self.model_ = self._fit_vectors(X, classes)[0]
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        texts = as_texts(X) if hasattr(X, "__next__") else X  # an iterator can be read only once
        return self.fit(texts, y).transform(texts)

    def transform(self, X: Any) -> Any:
        """(texts, width): an array for a list, and a lazy Dask array for a Dask collection."""
        check_is_fitted(self)
        return apply_to_texts(VectorModel.transform, self.model_, X)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{column}" for column in range(self.model_.width)], object)

    @property
    def words_(self) -> list[str]:
        """The vocabulary, most frequent first."""
        return self.model_.words.names(self.model_.vocabulary.words.strings())

    @property
    def word_vectors_(self) -> Array:
        """A row for each of `words_`."""
        return self.model_.words.vectors


class WSDV(_Vectorizer):
    """Weighted Sparse Document Vectors. `method="scdv"` or `"scdv-ms"` gives its relatives."""


class WCDV(_Vectorizer):
    """Weighted Compact Document Vectors, from words that are Gaussian mixtures."""

    _defaults: ClassVar = {"method": "wcdv"}


class SemanticClustering(_Vectorizer):
    """A document's posterior over vMF components, or Gaussian ones with `method="gaussian-sc"`."""

    _defaults: ClassVar = {"method": "vmf-sc"}


class SkipGram(_Vectorizer):
    """Skip-gram vectors in `word_vectors_`. A document is their weighted average."""

    _defaults: ClassVar = {"method": "average", "dimensions": 100}
