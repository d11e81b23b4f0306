"""Each method as a way to fill one table of word-topic vectors. The composer does the rest."""

import numpy as np

from corpusvec.pipeline.embeddings.senses import Senses
from corpusvec.pipeline.embeddings.training import Training
from corpusvec.pipeline.embeddings.words import embed_words, given_vectors, learn_senses
from corpusvec.pipeline.mixtures.fit import fit_mixture, moderate, point_weights
from corpusvec.pipeline.ragged import Array, Ragged
from corpusvec.pipeline.settings import Settings
from corpusvec.pipeline.text.vocabulary import Vocabulary
from corpusvec.pipeline.vectors.word_model import WordModel
from corpusvec.pipeline.vectors.word_topics import WordTopics


def learn_words(
    documents: Ragged, vocabulary: Vocabulary, settings: Settings, training: Training
) -> WordModel:
    """Train word vectors on documents of vocabulary ids, and group them into topics."""
    given = given_vectors(vocabulary, settings, training)
    counts, senses = vocabulary.counts, None
    if settings.multi_sense:
        senses = learn_senses(documents, vocabulary, settings, training)
        documents = senses.tag(documents)
        counts = _share_counts(documents, senses, counts)
        given = None if given is None else given[senses.word_of]
    vectors = embed_words(documents, counts, settings, training, given)
    threads = training.threads_for(settings)
    return group_words(vectors, counts / vocabulary.tokens, settings, senses, threads)


def group_words(
    vectors: Array,
    frequencies: Array,
    settings: Settings,
    senses: Senses | None = None,
    threads: int = 1,
) -> WordModel:
    """Fit the method's mixture to word vectors. A zero vector belongs to no topic."""
    present = vectors.any(axis=1)
    mixture = fit_mixture(vectors[present], point_weights(frequencies[present]), settings, threads)

    def by_word(columns: Array) -> Array:
        rows = np.zeros((len(vectors), len(columns)), np.float32)
        rows[present] = columns.T
        return rows

    posteriors, densities = by_word(moderate(mixture.posteriors, settings)), mixture.log_densities
    homes = np.where(present, posteriors.argmax(axis=1), -1).astype(np.int32)
    typicality = by_word(np.take_along_axis(densities, homes[None, present], axis=0))[:, 0]
    if settings.method == "average":
        topics, embeddings = WordTopics.from_posteriors(vectors, present[:, None]), None
    elif settings.method in ("gaussian-sc", "vmf-sc"):
        table = by_word(densities) if settings.pooling == "product" else posteriors
        topics, embeddings = WordTopics.from_posteriors(table, present[:, None]), vectors
    else:
        topics, embeddings = WordTopics.from_posteriors(vectors, posteriors), None
    return WordModel(topics, homes, typicality, senses, embeddings)


def _share_counts(tagged: Ragged, senses: Senses, word_counts: Array) -> Array:
    """Divide each word's count in the whole corpus among its senses, as the sample does."""
    seen = np.maximum(np.bincount(tagged.values, minlength=len(senses.word_of)), 1)
    scales = word_counts / np.bincount(senses.word_of, seen)
    return np.asarray(np.ceil(seen * scales[senses.word_of]), np.int64)
