"""Each method as a way to fill one table of word-topic vectors. The composer does the rest."""

from dataclasses import replace

import msgspec
import numpy as np

from corpusvec.pipeline.embeddings.training import Training
from corpusvec.pipeline.embeddings.wcdv import train_wcdv
from corpusvec.pipeline.embeddings.words import embed_words, given_vectors, learn_senses
from corpusvec.pipeline.errors import DataError
from corpusvec.pipeline.mixtures.em import softmax
from corpusvec.pipeline.mixtures.fit import fit_mixture, moderate, point_weights
from corpusvec.pipeline.mixtures.kmeans import unit_rows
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
    counts, senses, threads = vocabulary.counts, None, training.threads_for(settings)
    if settings.method == "wcdv":
        if settings.multi_sense or settings.spherical or settings.freeze_word_vectors:
            raise DataError(
                "WCDV trains its own senses, as Gaussians: "
                "drop --multi-sense, --spherical and --freeze-word-vectors"
            )
        weights = point_weights(vocabulary.frequencies)
        means, shares = train_wcdv(documents, counts, weights, settings, training, given)
        return group_components(means, shares, vocabulary.frequencies, settings)
    if settings.multi_sense:
        senses = learn_senses(documents, vocabulary, settings, training)
        documents = senses.tag(documents)
        counts = np.ceil(counts[senses.word_of] * senses.shares).astype(np.int64)
        given = None if given is None else given[senses.word_of]
    vectors = embed_words(documents, counts, settings, training, given)
    return replace(
        group_words(vectors, counts / vocabulary.tokens, settings, threads), senses=senses
    )


def group_words(
    vectors: Array, frequencies: Array, settings: Settings, threads: int = 1
) -> WordModel:
    """Fit the method's mixture to word vectors. A zero vector belongs to no topic."""
    present = np.asarray(vectors.any(axis=1))
    mixture = fit_mixture(vectors[present], point_weights(frequencies[present]), settings, threads)
    densities, posteriors = mixture.log_densities, mixture.posteriors
    best = posteriors.argmax(axis=0)
    if settings.temperature != 1:
        posteriors, _ = softmax(densities / settings.temperature)

    def by_word(columns: Array, absent: int = 0) -> Array:
        rows = np.full((len(vectors), *columns.shape[:-1]), absent, columns.dtype)
        rows[present] = columns.T
        return rows

    shares = by_word(moderate(posteriors, settings))
    if settings.method == "average":
        topics, embeddings = WordTopics.from_posteriors(vectors, present[:, None]), None
    elif settings.method in ("gaussian-sc", "vmf-sc"):
        table = by_word(densities) if settings.pooling == "product" else shares
        topics, embeddings = WordTopics.from_posteriors(table, present[:, None]), vectors
    else:
        topics, embeddings = WordTopics.from_posteriors(vectors, shares), None
    homes, typicality = best.astype(np.int32), densities[best, np.arange(len(best))]
    return WordModel(topics, by_word(homes, -1), by_word(typicality), embeddings=embeddings)


def group_components(
    means: Array, shares: Array, frequencies: Array, settings: Settings
) -> WordModel:
    """WCDV's words from their (words, K, d) means and (words, K) mixture weights.

    The paper gives component k slot k, although two words' k-th components are unrelated.
    With `settings.components`, each mean takes the slot of its topic, as a word does in WSDV.
    """
    words, count, dimensions = means.shape
    table = means.reshape(-1, dimensions)
    if settings.unit_words:
        table = unit_rows(table - table.mean(axis=0) if words > 1 else table)
    grouping = msgspec.structs.replace(
        settings, covariance="tied", point_weights="repeat", engine="native"
    )
    grouped = group_words(table, (frequencies[:, None] * shares).ravel(), grouping)
    entries = grouped.topics
    if settings.components is None:
        entries = WordTopics.from_posteriors(table, np.tile(np.eye(count, dtype=bool), (words, 1)))
    topics = replace(
        entries,
        slots=Ragged(entries.slots.values, entries.slots.offsets[::count].copy()),
        weights=entries.weights * shares.ravel()[entries.rows],
    )
    main = np.arange(words) * count + shares.argmax(axis=1)
    return WordModel(
        topics, grouped.homes[main], grouped.typicality[main], component_weights=shares
    )
