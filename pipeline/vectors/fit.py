"""Fit a vector model: sample tokens across the corpus, then train on one worker."""

from dataclasses import replace
from typing import TYPE_CHECKING

import dask
import numpy as np
from dask.delayed import Delayed
from threadpoolctl import threadpool_limits

from corpusvec.pipeline.embeddings.training import Training
from corpusvec.pipeline.errors import DataError
from corpusvec.pipeline.ragged import Ragged
from corpusvec.pipeline.settings import Settings, settle_topics
from corpusvec.pipeline.tasks import constant, task
from corpusvec.pipeline.text.tokenizer import Tokenizer
from corpusvec.pipeline.text.tokens import TokenBlock
from corpusvec.pipeline.text.vocabulary import Vocabulary
from corpusvec.pipeline.vectors.composer import (
    NO_COMPONENT,
    finish,
    first_component,
    sparsity_threshold,
)
from corpusvec.pipeline.vectors.methods import learn_words
from corpusvec.pipeline.vectors.model import VectorModel
from corpusvec.pipeline.vectors.word_model import WordModel

if TYPE_CHECKING:
    from dask.bag import Bag

_PIECE_TOKENS = 1000  # long documents are sampled in pieces, so that a few cannot fill the cap
_STATISTICS_CELLS = 2**25  # of the vectors that give the component and the threshold


def fit_vector_model(
    blocks: "Bag",
    vocabulary: Vocabulary,
    settings: Settings,
    training: Training,
    *,
    classes: int = 0,
    resources: dict[str, float] | None = None,
) -> Delayed:
    """A task that gives the `VectorModel` of a bag of token blocks."""
    settings = settle_topics(settings, classes, vocabulary.tokens / vocabulary.documents)
    share = settings.max_train_tokens / int(vocabulary.counts.sum())
    shared = constant(vocabulary)
    samples = [
        task(_sample, partition, shared, share=share, seed=settings.seed)
        for partition in blocks.to_delayed()
    ]
    with dask.annotate(**({"resources": resources} if resources else {})):
        return task(_train, samples, shared, settings=settings, training=training)


def _sample(blocks: list[TokenBlock], vocabulary: Vocabulary, share: float, seed: int) -> Ragged:
    documents = vocabulary.encode(TokenBlock.concat(list(blocks)))
    if share >= 1:
        return documents
    ids = documents.values
    long = np.flatnonzero(documents.lengths > _PIECE_TOKENS)
    offsets = documents.offsets
    cuts = [np.arange(offsets[row], offsets[row + 1], _PIECE_TOKENS) for row in long]
    pieces = Ragged(ids, np.unique(np.concatenate([offsets, *cuts])))
    random = np.random.default_rng([seed, len(ids), int(ids.sum())])
    wanted = int(share * len(pieces) + random.random())
    return pieces.take(np.sort(random.choice(len(pieces), wanted, replace=False)))


def _train(
    samples: list[Ragged], vocabulary: Vocabulary, settings: Settings, training: Training
) -> VectorModel:
    documents = Ragged.concat(samples)
    if not len(documents.values):
        raise DataError("no text was sampled for training: raise max_train_tokens")
    with threadpool_limits(training.threads_for(settings), "blas"):
        words = learn_words(documents, vocabulary, settings, training)
        return complete_model(words, documents, vocabulary, settings)


def complete_model(
    words: WordModel, documents: Ragged, vocabulary: Vocabulary, settings: Settings
) -> VectorModel:
    """Add what the finishing steps need to know of the training documents."""
    tokenizer = Tokenizer.from_settings(settings)
    model = VectorModel(settings, tokenizer, vocabulary, words, NO_COMPONENT, 0.0)
    if not (settings.remove_component or settings.sparsity):
        return model
    rows = np.random.default_rng(settings.seed).permutation(np.flatnonzero(documents.lengths))
    vectors = model.pool(documents.take(rows[: _STATISTICS_CELLS // model.width]))
    component = first_component(vectors) if settings.remove_component else NO_COMPONENT
    finish(vectors, component, settings.unit_length, 0.0)
    threshold = sparsity_threshold(vectors, settings.sparsity)
    return replace(model, component=component, threshold=threshold)
