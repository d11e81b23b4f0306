"""A store's models in memory, for a service or a notebook."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from corpusvec.jobs.stored import load_part
from corpusvec.pipeline.classifier.model import Classifier
from corpusvec.pipeline.errors import DataError
from corpusvec.pipeline.ragged import Array, Ragged
from corpusvec.pipeline.text.tokens import TokenBlock
from corpusvec.pipeline.vectors.model import VectorModel
from corpusvec.storage.store.files import Files, Url
from corpusvec.storage.store.manifest import id_of
from corpusvec.storage.store.reader import Store, open_store

TEXTS_AT_ONCE = 2048  # their vectors take a few megabytes, and stay in the processor's cache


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
        return self._apply(Model._transform, texts)

    def predict(self, texts: Iterable[str]) -> Any:
        """Each text's class or, after a multi-label corpus, its list of classes."""
        return self._apply(Model._predict, texts)

    def predict_proba(self, texts: Iterable[str]) -> Any:
        """(texts, classes), calibrated."""
        return self._apply(Model._predict_proba, texts)

    def batches(self, texts: list[str]) -> Iterator[tuple[TokenBlock, Array]]:
        """Tokens and vectors, a few texts at a time. No texts make one empty batch."""
        for start in range(0, len(texts) or 1, TEXTS_AT_ONCE):
            tokens = self.vector_model.tokenizer(texts[start : start + TEXTS_AT_ONCE])
            yield tokens, self.vector_model.compose(tokens)

    def _transform(self, texts: list[str]) -> Array:
        return self.vector_model.transform(texts)

    def _predict_proba(self, texts: list[str]) -> Array:
        score = self.classifier.probabilities
        return np.concatenate([score(*batch) for batch in self.batches(texts)])

    def _predict(self, texts: list[str]) -> Array:
        score, decide = self.classifier.probabilities, self.classifier.decide
        return np.concatenate([self._name(decide(score(*batch))) for batch in self.batches(texts)])

    def _name(self, chosen: Ragged) -> Array:
        if not self.classifier.multi_label:
            return np.asarray(self.classes[chosen.values])
        rows = (self.classes[chosen[row]].tolist() for row in range(len(chosen)))
        return np.fromiter(rows, object, len(chosen))

    def _apply(self, method: Callable[["Model", list[str]], Array], texts: Any) -> Any:
        if not hasattr(texts, "to_delayed"):
            return method(self, _checked(texts))
        import dask.array as da

        from corpusvec.pipeline.tasks import constant, task

        like, model = method(self, []), constant(self)
        parts = (task(Model._apply, model, method, part) for part in texts.to_delayed())
        shape = (np.nan, *like.shape[1:])
        return da.concatenate([da.from_delayed(part, shape, meta=like) for part in parts])


def _checked(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str | bytes):
        raise DataError("expected a list of texts, and got one text: write [text]")
    if getattr(texts, "ndim", 1) != 1:
        raise DataError("expected one column of texts, and got a table")
    texts = list(texts)
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise DataError(f"text {row} is {text!r:.40}, not a string")
    return texts
