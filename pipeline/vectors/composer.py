"""Document vectors from word-topic vectors. Every method is a setting of these kernels.

Each row is computed from its own words alone and in their order, so its bits never depend on the
block around it.
"""

import numpy as np

from corpusvec.pipeline.kernels import inlined, kernel
from corpusvec.pipeline.lanes import LANES, load, multiply_add, prefetch_row, spread, store
from corpusvec.pipeline.ragged import Array, Ragged
from corpusvec.pipeline.settings import Settings
from corpusvec.pipeline.text.tokens import count_terms, log_counts
from corpusvec.pipeline.text.vocabulary import Vocabulary
from corpusvec.pipeline.vectors.word_topics import WordTopics

NO_COMPONENT = np.empty(0, np.float32)
_POWER_STEPS = 100
_STRIP = 4 * LANES  # of a slot's numbers are summed at once, in registers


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


def weighted_terms(documents: Ragged, weights: Array, pooling: str) -> tuple[Ragged, Array]:
    """Each document's distinct words, and the factor on each one's word-topic vector."""
    terms, counts = count_terms(documents)
    return terms, term_shares(terms, counts, documents.lengths, pooling) * weights[terms.values]


def pool(terms: Ragged, factors: Array, topics: WordTopics, pooling: str = "sum") -> Array:
    """The weighted sum of each document's word-topic vectors, (documents, topics.width)."""
    vectors = np.empty((len(terms), topics.width), np.float32)
    _add_words(vectors, terms.offsets, terms.values, factors, *topics.arrays)
    if pooling == "product":
        _softmax(vectors, terms.lengths)
    return vectors


@kernel
def _add_words(
    vectors: Array,
    offsets: Array,
    words: Array,
    factors: Array,
    table: Array,
    entry_offsets: Array,
    slots: Array,
    rows: Array,
    weights: Array,
) -> None:
    """A document's entries are first chained by slot, so that each slot is written once."""
    size = table.shape[1]
    heads = np.empty(vectors.shape[1] // size, np.int32)
    chain, scales = np.empty((0, 2), np.int32), np.empty(0, np.float32)  # table row, next link
    for document in range(len(vectors)):
        count = 0
        for word in words[offsets[document] : offsets[document + 1]]:
            count += entry_offsets[word + 1] - entry_offsets[word]
        if count > len(scales):
            chain, scales = np.empty((2 * count, 2), np.int32), np.empty(2 * count, np.float32)
        heads[:] = -1
        for term in range(offsets[document + 1] - 1, offsets[document] - 1, -1):
            first, end = entry_offsets[words[term]], entry_offsets[words[term] + 1]
            if first < end:
                prefetch_row(table, rows[first])
            for entry in range(end - 1, first - 1, -1):
                count -= 1
                chain[count, 0], chain[count, 1] = rows[entry], heads[slots[entry]]
                scales[count], heads[slots[entry]] = factors[term] * weights[entry], count
        for slot in range(len(heads)):
            _sum_chain(vectors, document, slot * size, table, chain, scales, heads[slot])


@inlined
def _sum_chain(
    vectors: Array, document: int, start: int, table: Array, chain: Array, scales: Array, head: int
) -> None:
    size = table.shape[1]
    for column in range(size if size < _STRIP else 0):
        link, value = head, np.float32(0)
        while link >= 0:
            value, link = value + scales[link] * table[chain[link, 0], column], chain[link, 1]
        vectors[document, start + column] = value
    for strip in range(0, size if size >= _STRIP else 0, _STRIP):
        link, column = head, min(strip, size - _STRIP)  # the last strip overlaps the one before
        first = second = third = fourth = spread(0)
        while link >= 0:
            scale, row, link = spread(scales[link]), chain[link, 0], chain[link, 1]
            first = multiply_add(scale, load(table, row, column), first)
            second = multiply_add(scale, load(table, row, column + LANES), second)
            third = multiply_add(scale, load(table, row, column + 2 * LANES), third)
            fourth = multiply_add(scale, load(table, row, column + 3 * LANES), fourth)
        store(vectors, document, start + column, first)
        store(vectors, document, start + column + LANES, second)
        store(vectors, document, start + column + 2 * LANES, third)
        store(vectors, document, start + column + 3 * LANES, fourth)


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
