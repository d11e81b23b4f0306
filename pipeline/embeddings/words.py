"""One vector for each word or sense: trained by either engine, or the user's own."""

from dataclasses import replace

import msgspec
import numpy as np

from corpusvec.pipeline.embeddings.pretrained import as_start, match_vectors
from corpusvec.pipeline.embeddings.senses import Senses, find_senses
from corpusvec.pipeline.embeddings.skipgram import train_skipgram
from corpusvec.pipeline.embeddings.training import Training, epoch_count
from corpusvec.pipeline.errors import DataError
from corpusvec.pipeline.mixtures.kmeans import unit_rows
from corpusvec.pipeline.ragged import Array, Ragged
from corpusvec.pipeline.settings import Settings
from corpusvec.pipeline.text.vocabulary import Vocabulary

_CONTEXT_DIMENSIONS = 64
_CONTEXT_EPOCH_SHARE = 0.5


def given_vectors(vocabulary: Vocabulary, settings: Settings, training: Training) -> Array | None:
    """The user's vectors in vocabulary order, with zero rows for the words they lack."""
    if training.start is not None:
        return match_vectors(*training.start, vocabulary, settings)
    if settings.freeze_word_vectors:
        raise DataError("there are no word vectors to freeze: name a file with --word-vectors")
    return None


def embed_words(
    documents: Ragged, counts: Array, settings: Settings, training: Training, given: Array | None
) -> Array:
    """Skip-gram vectors, or the given ones if they are frozen. Given vectors set the length."""
    if given is not None and settings.freeze_word_vectors:
        vectors = given
    else:
        if given is not None:
            settings = msgspec.structs.replace(settings, dimensions=given.shape[1])
            given = as_start(given, settings.seed)
        vectors = _train(documents, counts, settings, training, given)
    return unit_rows(vectors) if settings.unit_words else vectors


def learn_senses(
    documents: Ragged, vocabulary: Vocabulary, settings: Settings, training: Training
) -> Senses:
    """Senses from a short first training, whose vectors only have to tell contexts apart."""
    if settings.freeze_word_vectors:
        raise DataError("senses need trained vectors: drop --freeze-word-vectors")
    short = msgspec.structs.replace(
        settings,
        dimensions=min(settings.dimensions, _CONTEXT_DIMENSIONS),
        epochs=int(np.ceil(_CONTEXT_EPOCH_SHARE * epoch_count(settings, len(documents.values)))),
        add_context_vectors=True,
        spherical=False,
    )
    quiet = replace(training, checkpoints=None, on_epoch=None)
    vectors = _train(documents, vocabulary.counts, short, quiet, None)
    return find_senses(documents, vectors, vocabulary.idf, settings)


def _train(
    documents: Ragged, counts: Array, settings: Settings, training: Training, start: Array | None
) -> Array:
    if settings.engine == "reference":
        from corpusvec.pipeline.embeddings.on_gensim import train_on_gensim

        inputs, outputs = train_on_gensim(documents, counts, settings, training, start)
    else:
        inputs, outputs = train_skipgram(documents, counts, settings, training, start)
    if not settings.add_context_vectors:
        return inputs
    vectors: Array = inputs + outputs
    return vectors - vectors.mean(axis=0) if len(vectors) > 1 else vectors
