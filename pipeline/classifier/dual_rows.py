"""Rows with their dual variables, and the arithmetic on one row, be it dense, sparse or spelt."""

from typing import NamedTuple

import numpy as np

from corpusvec.pipeline.classifier.sparse import Sparse, inverse_roots
from corpusvec.pipeline.kernels import inlined, kernel
from corpusvec.pipeline.lanes import (
    LANES,
    load,
    multiply_add,
    padded,
    prefetch,
    prefetch_row,
    spread,
    store,
)
from corpusvec.pipeline.ragged import Array

_RUN = 24  # a word's n-grams are copied this many at a time
_NO_MATRIX = np.empty((0, 0), np.float32)
_NO_SPARSE = np.empty(0, np.int64), np.empty(0, np.int32), np.empty(0, np.float32)


class Duals(NamedTuple):
    """Some rows and their dual variables. Build it with `duals_of`."""

    dense: Array
    offsets: Array
    terms: Array
    values: Array
    spelling_offsets: Array
    spelling_terms: Array
    spelling_values: Array
    spelt_terms: Array  # room for one row, spelt out
    spelt_values: Array
    by_ngram: Array  # zeros, in which such a row's repeats are added up
    emphasis: Array
    targets: Array
    gains: Array
    squares: Array  # NaN until a row's first visit
    alphas: Array
    awake: Array


def duals_of(
    rows: Array | Sparse,
    targets: Array,
    emphasis: Array | None,
    spellings: Sparse | None = None,
    gains: Array | None = None,
) -> Duals:
    """`targets` (rows, up to 8) holds each row's sign times its weight; a zero leaves the row out.

    With a padded `emphasis`, each column sees sparse rows with feature f scaled by the root of
    `emphasis[f]`, and then brought to unit length by `gains`; the rows must be binary. With
    `spellings`, the true rows are the product of the two sparse matrices.
    """
    targets = padded(targets)
    matrices = (rows, *_NO_SPARSE) if isinstance(rows, np.ndarray) else (_NO_MATRIX, *rows.arrays)
    edges, ngrams, factors = spellings.arrays if spellings else _NO_SPARSE
    by_ngram = np.zeros(ngrams.max(initial=-1) + 1, np.float32)
    spelling = edges, ngrams, factors, np.empty_like(ngrams), np.empty_like(factors), by_ngram
    if isinstance(rows, Sparse) and gains is None and emphasis is not None:
        gains = inverse_roots(rows.times(emphasis))
    gains = np.ones_like(targets) if gains is None else padded(gains)
    table = _NO_MATRIX if emphasis is None else emphasis
    squares = np.full(len(targets), np.nan, np.float32)
    state = squares, np.zeros_like(targets), targets != 0
    return Duals._make([*matrices, *spelling, table, targets, gains, *state])


@inlined
def foresee(duals: Duals, row: int, weights: Array) -> None:
    """Ask for what this row will need, since tables of n-grams outgrow the processor's cache."""
    if len(duals.dense):
        prefetch_row(duals.dense, row)
    elif len(duals.emphasis):
        for term in duals.terms[duals.offsets[row] : duals.offsets[row + 1]]:
            prefetch(weights, LANES * term)
            prefetch(duals.emphasis, LANES * term)


@inlined
def _dot(left: Array, left_row: int, right: Array, right_row: int) -> np.float32:
    total = np.float32(0)
    for feature in range(left.shape[1]):
        total += left[left_row, feature] * right[right_row, feature]
    return total


@inlined
def entries_of(duals: Duals, row: int) -> tuple[Array, Array]:
    """A sparse row's features and values. Spelt out, it may hold a feature more than once."""
    first, end = (0, 0) if len(duals.dense) else (duals.offsets[row], duals.offsets[row + 1])
    terms, values, edges = duals.terms[first:end], duals.values[first:end], duals.spelling_offsets
    if len(edges):
        count = _spell(
            terms,
            values,
            edges,
            duals.spelling_terms,
            duals.spelling_values,
            duals.spelt_terms,
            duals.spelt_values,
        )
        terms, values = duals.spelt_terms[:count], duals.spelt_values[:count]
    return terms, values


@kernel
def _spell(
    words: Array,
    shares: Array,
    edges: Array,
    ngrams: Array,
    factors: Array,
    terms: Array,
    values: Array,
) -> int:
    """Copying too much, for the next word to overwrite, spares a wrong branch at every word."""
    ngram_bits, term_bits = ngrams.view(np.float32)[None], terms.view(np.float32)[None]
    factor_row, value_row, count = factors[None], values[None], 0
    for entry in range(len(words)):
        first, end, share = edges[words[entry]], edges[words[entry] + 1], shares[entry]
        if end - first <= _RUN and max(first, count) + _RUN <= len(ngrams):
            for lane in range(0, _RUN, LANES):
                store(term_bits, 0, count + lane, load(ngram_bits, 0, first + lane))
                scaled = multiply_add(spread(share), load(factor_row, 0, first + lane), spread(0))
                store(value_row, 0, count + lane, scaled)
        else:
            for part in range(end - first):
                terms[count + part] = ngrams[first + part]
                values[count + part] = share * factors[first + part]
        count += end - first
    return count


@inlined
def square_of(duals: Duals, row: int, terms: Array, values: Array) -> np.float32:
    if len(duals.emphasis):
        return np.float32(1)
    if len(duals.dense):
        return _dot(duals.dense, row, duals.dense, row)
    total, sums = np.float32(0), duals.by_ngram
    for entry in range(len(values)):
        value = values[entry]
        total += value * value
        if len(sums):
            total += np.float32(2) * value * sums[terms[entry]]
            sums[terms[entry]] += value
    for entry in range(len(terms) if len(sums) else 0):
        sums[terms[entry]] = 0
    return total


@inlined
def multiply_row(
    dense: Array,
    row: int,
    terms: Array,
    values: Array,
    weights: Array,
    awake: Array,
    products: Array,
) -> None:
    if len(dense):
        for column in range(LANES):
            if awake[row, column]:
                products[0, column] = _dot(dense, row, weights, column)
        return
    sums = others = spread(0)  # taking turns, so that no sum waits for the last
    for entry in range(len(terms)):
        weight = load(weights, terms[entry], 0)
        sums, others = others, multiply_add(spread(values[entry]), weight, sums)
    store(products, 0, 0, multiply_add(spread(1), sums, others))


@inlined
def add_row(
    dense: Array,
    row: int,
    terms: Array,
    values: Array,
    emphasis: Array,
    weights: Array,
    steps: Array,
) -> None:
    if len(dense):
        for column in range(LANES):
            step = steps[0, column]
            for feature in range(weights.shape[1] if step else 0):
                weights[column, feature] += step * dense[row, feature]
        return
    sizes = load(steps, 0, 0)
    for entry in range(len(terms)):
        term = terms[entry]
        direction = load(emphasis, term, 0) if len(emphasis) else spread(values[entry])
        store(weights, term, 0, multiply_add(direction, sizes, load(weights, term, 0)))
