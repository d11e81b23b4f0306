"""Estimators of text, whose parameters are the fields of `Settings`."""

from inspect import Parameter, Signature
from typing import Any, ClassVar

import dask.bag as db
import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from corpusvec.pipeline.embeddings.training import Training
from corpusvec.pipeline.errors import DataError
from corpusvec.pipeline.estimators.inputs import task_threads, text_partitions
from corpusvec.pipeline.settings import Settings, resolve_settings
from corpusvec.pipeline.tasks import compute, persist, task
from corpusvec.pipeline.text.counts import count_words
from corpusvec.pipeline.text.tokenizer import Tokenizer
from corpusvec.pipeline.text.tokens import TokenBlock
from corpusvec.pipeline.vectors.fit import fit_vector_model
from corpusvec.pipeline.vectors.model import VectorModel

_SETTINGS = Settings.__struct_fields__


class TextEstimator(BaseEstimator):
    """Takes every setting as a keyword. One left at None keeps the method's default."""

    _defaults: ClassVar[dict[str, Any]] = {}

    def __init__(self, **settings: Any) -> None:
        _SIGNATURE.bind(self, **settings)
        for name in _SETTINGS:
            setattr(self, name, settings.get(name))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def _settings(self) -> Settings:
        given = {name: value for name, value in self.get_params().items() if value is not None}
        given.pop("word_vectors", None)
        if isinstance(given.get("stop_words"), str):
            given["stop_words"] = [given["stop_words"]]
        plain = {
            name: value.tolist() if isinstance(value, np.ndarray | np.generic) else value
            for name, value in given.items()
        }
        return resolve_settings(**self._defaults | plain)

    def _fit_vectors(self, texts: Any, classes: int) -> tuple[VectorModel, list[Any]]:
        """The vector model, and a task for each partition that holds `[its token block]`."""
        settings = self._settings()
        tokenizer = Tokenizer.from_settings(settings)
        blocks = persist(
            [task(_tokenize, part, tokenizer=tokenizer) for part in text_partitions(texts)]
        )
        bag = db.from_delayed(blocks)
        training = Training(task_threads(), start=self._start())
        vocabulary = count_words(bag, settings)
        model = fit_vector_model(bag, vocabulary, settings, training, classes=classes)
        return compute([model])[0], blocks

    def _start(self) -> tuple[list[str], Any] | None:
        given = self.get_params()["word_vectors"]
        if given is None:
            return None
        if not hasattr(given, "index_to_key"):
            raise DataError("an estimator's word_vectors must be gensim KeyedVectors, not a path")
        return given.index_to_key, given.vectors


def _tokenize(texts: list[str], tokenizer: Tokenizer) -> list[TokenBlock]:
    return [tokenizer(texts)]


# scikit-learn and help() read an estimator's parameters from this signature.
_SIGNATURE = Signature(
    [
        Parameter("self", Parameter.POSITIONAL_OR_KEYWORD),
        *(Parameter(name, Parameter.KEYWORD_ONLY, default=None) for name in _SETTINGS),
    ]
)
vars(TextEstimator.__init__)["__signature__"] = _SIGNATURE
