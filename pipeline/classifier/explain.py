"""Each view is a sum over words, so a score splits into what each word gave."""

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from corpusvec.pipeline.classifier.linear import LinearView
from corpusvec.pipeline.classifier.rows import gains
from corpusvec.pipeline.classifier.sparse import inverse_roots
from corpusvec.pipeline.classifier.views import WORDS, character_rows, view_rows
from corpusvec.pipeline.ragged import Array, Ragged
from corpusvec.pipeline.text.ngrams import traced_word_ngrams
from corpusvec.pipeline.text.tokens import TokenBlock
from corpusvec.pipeline.vectors.composer import term_shares

if TYPE_CHECKING:
    from corpusvec.pipeline.vectors.model import VectorModel

_WORDS_AT_ONCE = 4096


def strongest_words(
    views: list[LinearView],
    slopes: Array,
    vector_model: "VectorModel",
    block: TokenBlock,
    chosen: Array,
    top: int,
) -> list[list[tuple[str, float]]]:
    terms = block.term_counts[0]
    gifts = slopes[0] * _from_vectors(views[0], vector_model, block, chosen)
    for view, slope in zip(views[1:], slopes[1:], strict=True):
        share = _from_word_ngrams if view.view == WORDS else _from_characters
        gifts += slope * share(view, block, chosen)
    words = block.words.strings()
    order = np.lexsort((-gifts, terms.row_numbers()))
    ranked = list(zip(terms.values[order].tolist(), gifts[order].tolist(), strict=True))
    return [
        [(words[word], gift) for word, gift in ranked[start : min(start + top, end)] if gift > 0]
        for start, end in pairwise(terms.offsets.tolist())
    ]


def _from_vectors(
    view: LinearView, model: "VectorModel", block: TokenBlock, chosen: Array
) -> Array:
    """This and the next two give a number for each entry of `block.term_counts`.

    It is exact for the default steps, and leaves out senses and the paper's finishing steps.
    """
    known = model.vocabulary.index.find(block.keys)
    by_word = np.empty((len(known), len(view.biases)), np.float32)
    for start in range(0, len(known), _WORDS_AT_ONCE):
        ids = known[start : start + _WORDS_AT_ONCE]
        alone = Ragged(ids, np.arange(len(ids) + 1)).without_negatives()
        by_word[start : start + len(ids)] = model.pool(alone) @ view.weights
    terms, counts = block.term_counts
    documents, rows = model.vocabulary.encode(block), terms.row_numbers()
    shares = term_shares(terms, counts, documents.lengths, model.settings.pooling)
    if model.settings.unit_length:
        pooled = model.pool(documents)
        shares *= inverse_roots(np.vecdot(pooled, pooled))[rows]
    return np.asarray(shares * by_word[terms.values, chosen[rows]])


def _from_characters(view: LinearView, block: TokenBlock, chosen: Array) -> Array:
    assert view.table
    rows = character_rows(view.table, block)
    by_word, terms = rows.spellings.times(view.padded_tables[0]), rows.matrix.terms
    return np.asarray(rows.matrix.values * by_word[terms.values, chosen[terms.row_numbers()]])


def _from_word_ngrams(view: LinearView, block: TokenBlock, chosen: Array) -> Array:
    """A pair's weight is halved between its two words."""
    assert view.table
    keys, origins = traced_word_ngrams(block)
    ngrams = view.table.find(keys)
    rows = ngrams.row_numbers().astype(np.int64)
    found = np.unique(rows << 32 | ngrams.values.astype(np.uint32), return_index=True)[1]
    found = found[ngrams.values[found] >= 0]  # presence counts once
    rows, features = rows[found], ngrams.values[found]
    gain = np.asarray(gains(view_rows(WORDS, view.table, block), view.padded_tables[1]))
    halves = view.weights[features, chosen[rows]] * gain[rows, chosen[rows]] / 2
    last, is_pair = np.divmod(origins[found], 2)
    terms = block.term_counts[0]
    entries = terms.row_numbers().astype(np.int64) << 32 | terms.values
    order = entries.argsort()
    gifts = np.zeros(len(entries))
    for token in (last - is_pair, last):
        wanted = rows << 32 | block.ids.values[token]
        np.add.at(gifts, order[entries.searchsorted(wanted, sorter=order)], halves)
    return gifts
