"""A store's models in memory, for a service or a notebook."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from corpusvec.jobs.stored import load_part
from corpusvec.pipeline.classifier.model import Classifier
from corpusvec.pipeline.errors import DataError
from corpusvec.pipeline.ragged import Array, Ragged
from corpusvec.pipeline.text.collections import apply_to_texts
from corpusvec.pipeline.vectors.model import VectorModel
from corpusvec.storage.store.files import Files, Url
from corpusvec.storage.store.manifest import id_of
from corpusvec.storage.store.reader import Store, open_store


def load_model(store: Url, version: int | None = None) -> "Model":
    """The models of a store or of an exported model. Once loaded, they need neither."""
    return ModelRef.of(open_store(store, version)).load()


@dataclass(frozen=True)
class ModelRef:
    """What a task carries in place of the models, which each worker loads once."""

    files: Files
    model: str
    classifier: str | None

    @classmethod
    def of(cls, store: Store) -> Self:
        return cls(store.files, store.manifest.model, store.manifest.classifier)

    def require_classifier(self) -> Self:
        if not self.classifier:
            raise DataError(f"{self.files} has no classifier, because its corpus had no labels")
        return self

    def load(self) -> "Model":
        classifier = load_part(Classifier, self.files, self.classifier) if self.classifier else None
        return Model(self, load_part(VectorModel, self.files, self.model), classifier)


class Model:
    """Each method takes texts, or a Dask bag of texts, for which it gives a lazy Dask array."""

    def __init__(
        self, source: ModelRef, vector_model: VectorModel, classifier: Classifier | None
    ) -> None:
        self.model_id = id_of(source.model)
        self.classifier_id = source.classifier and id_of(source.classifier)
        self.vector_model = vector_model
        self._source, self._classifier = source, classifier

    def __repr__(self) -> str:
        return f"<Model {self.model_id}, {self.vector_model.width} dimensions>"

    @property
    def classifier(self) -> Classifier:
        self._source.require_classifier()
        assert self._classifier
        return self._classifier

    @cached_property
    def classes(self) -> Array:
        """In the order of `predict_proba`'s columns."""
        return np.array(self.classifier.classes, object)

    def transform(self, texts: Iterable[str]) -> Any:
        """(texts, width). A text with no known word gets zeros."""
        return apply_to_texts(VectorModel.transform, self.vector_model, texts)

    def predict(self, texts: Iterable[str]) -> Any:
        """Each text's class or, after a multi-label corpus, its list of classes."""
        return apply_to_texts(Model._predict, self, texts)

    def predict_proba(self, texts: Iterable[str]) -> Any:
        """(texts, classes), calibrated."""
        return apply_to_texts(Model._predict_proba, self, texts)

    def _predict_proba(self, texts: list[str]) -> Array:
        return self.classifier.probabilities_of_texts(texts, self.vector_model)

    def _predict(self, texts: list[str]) -> Array:
        score, decide = self.classifier.probabilities, self.classifier.decide
        chosen = Ragged.concat([decide(score(*rows)) for rows in self.vector_model.batches(texts)])
        if self.classifier.multi_label:
            return chosen.lists_of(self.classes)
        return np.asarray(self.classes[chosen.values])
