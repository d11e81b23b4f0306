"""Document vectors from word-topic vectors. Every method is a setting of these kernels.

Each row is computed from its own words alone and in their order, so its bits never depend on the
block around it.
"""

import numpy as np

from corpusvec.pipeline.kernels import kernel
from corpusvec.pipeline.ragged import Array, Ragged
from corpusvec.pipeline.settings import Settings
from corpusvec.pipeline.text.tokens import count_terms, log_counts
from corpusvec.pipeline.text.vocabulary import Vocabulary
from corpusvec.pipeline.vectors.word_topics import WordTopics

NO_COMPONENT = np.empty(0, np.float32)
_POWER_STEPS = 100


def word_weights(vocabulary: Vocabulary, settings: Settings) -> Array:
    weights = np.ones(len(vocabulary), np.float32)
    if settings.idf and settings.pooling != "product":
        weights *= vocabulary.idf**settings.idf_power
    if settings.pooling == "sif":
        weights *= settings.sif_a / (settings.sif_a + vocabulary.frequencies)
    return weights


def term_shares(terms: Ragged, counts: Array, lengths: Array, pooling: str) -> Array:
    """How much each of a document's distinct words counts, given the documents' lengths."""
    shares = log_counts(counts) if pooling == "log-tf" else counts.astype(np.float32)
    if pooling in ("sif", "mean"):
        shares /= np.repeat(np.maximum(lengths, 1), terms.lengths)
    return shares


def pool(documents: Ragged, topics: WordTopics, weights: Array, pooling: str) -> Array:
    """The weighted sum of each document's word-topic vectors, (documents, topics.width)."""
    terms, counts = count_terms(documents)
    shares = term_shares(terms, counts, documents.lengths, pooling) * weights[terms.values]
    vectors: Array = np.zeros(
        (len(documents), topics.slot_count, topics.table.shape[1]), np.float32
    )
    entries = topics.slots.offsets, topics.slots.values, topics.rows, topics.weights
    _add_words(vectors, terms.offsets, terms.values, shares, topics.table, *entries)
    vectors = vectors.reshape(len(documents), topics.width)
    if pooling == "product":
        _softmax(vectors, documents.lengths)
    return vectors


@kernel
def _add_words(
    vectors: Array,
    offsets: Array,
    words: Array,
    shares: Array,
    table: Array,
    entry_offsets: Array,
    slots: Array,
    rows: Array,
    weights: Array,
) -> None:
    for document in range(len(vectors)):
        for term in range(offsets[document], offsets[document + 1]):
            for entry in range(entry_offsets[words[term]], entry_offsets[words[term] + 1]):
                scale = shares[term] * weights[entry]
                slot, vector = vectors[document, slots[entry]], table[rows[entry]]
                for column in range(len(vector)):
                    slot[column] += scale * vector[column]


@kernel
def _softmax(log_densities: Array, lengths: Array) -> None:
    for document in np.flatnonzero(lengths):
        densities = np.exp(log_densities[document] - log_densities[document].max())
        log_densities[document] = densities / densities.sum()


@kernel
def finish(vectors: Array, component: Array, unit_length: bool, threshold: float) -> None:
    """In place: remove the component, scale to unit length, and zero the small entries."""
    for document in range(len(vectors)):
        vector = vectors[document]
        along = squares = np.float32(0)
        for column in range(len(component)):
            along += vector[column] * component[column]
        for column in range(len(component)):
            vector[column] -= along * component[column]
        for column in range(len(vector)):
            squares += vector[column] * vector[column]
        scale = np.float32(1 / np.sqrt(squares) if unit_length and squares > 0 else 1)
        for column in range(len(vector)):
            value = vector[column] * scale
            vector[column] = value if abs(value) >= np.float32(threshold) else np.float32(0)


def first_component(vectors: Array) -> Array:
    """The top right singular vector, by power iteration."""
    component = vectors[np.abs(vectors).sum(axis=1).argmax()]
    for _ in range(_POWER_STEPS if component.any() else 0):
        previous, component = component, (vectors @ component) @ vectors
        component /= np.linalg.norm(component)
        if np.linalg.norm(component - previous) < 1e-4:
            break
    return np.array(component, np.float32)


def sparsity_threshold(vectors: Array, share: float) -> float:
    return share * float(abs(vectors.min(axis=1).mean()) + abs(vectors.max(axis=1).mean())) / 2
