"""WCDV's loss and its gradient: the weighted expected likelihood kernel (Eq. 17-19).

A word is a row of parameters, and a cell is a pair of components, one from each of two words.
The energy is symmetric, so a pair of words is scored once and serves both as the centre word.
"""

from typing import NamedTuple

import numpy as np

from corpusvec.pipeline.embeddings.series import exp, log
from corpusvec.pipeline.kernels import inlined, kernel
from corpusvec.pipeline.lanes import LANES, load, multiply_add, spread, store, total
from corpusvec.pipeline.ragged import Array

MARGIN = 1.0
_NEGLIGIBLE_SHARE = 1e-4
f32 = np.float32


class Layout(NamedTuple):
    """A row holds K means padded to `stride`, K times `variances` log variances, then K logits."""

    components: int
    dimensions: int
    stride: int
    variances: int  # 1 if spherical, else `dimensions`
    first_variance: int
    first_logit: int

    @staticmethod
    def of(components: int, dimensions: int, diagonal: bool) -> "Layout":
        stride, variances = -(-dimensions // LANES) * LANES, dimensions if diagonal else 1
        ends = components * stride, components * (stride + variances)
        return Layout(components, dimensions, stride, variances, *ends)

    def split(self, rows: Array) -> tuple[Array, Array, Array]:
        """Views of the (n, K, d) means, (n, K, 1 or d) log variances and (n, K) logits."""
        shape = len(rows), self.components, -1
        return (
            rows[:, : self.first_variance].reshape(shape)[:, :, : self.dimensions],
            rows[:, self.first_variance : self.first_logit].reshape(shape),
            rows[:, self.first_logit : self.first_logit + self.components],
        )


@kernel
def add_gradients(
    table: Array, weights: Array, layout: Layout, words: Array, pairs: Array, gradients: Array
) -> float:
    """Add the hinge loss's gradient to a row for each of `words`, and return the loss.

    `words` are n words of text, then a negative for each. `pairs` index them: first the n
    (word, negative) pairs, then the words that occur together.
    """
    variances, log_shares = _unpack(table, weights, layout, words)
    cells, distances = _score_cells(table, layout, words, pairs, variances, log_shares)
    energies = _log_sum_exp(cells)
    slopes, loss = np.zeros(len(pairs), f32), 0.0
    for pair in range(len(words) // 2, len(pairs)):
        for centre in (pairs[pair, 0], pairs[pair, 1]):
            shortfall = MARGIN - energies[pair] + energies[centre]
            if shortfall > 0:
                loss += shortfall
                slopes[pair] -= 1
                slopes[centre] += 1
    _pull(table, layout, words, pairs, variances, log_shares, cells, distances, slopes, gradients)
    return loss


@kernel
def _unpack(table: Array, weights: Array, layout: Layout, words: Array) -> tuple[Array, Array]:
    """Each word's variances, divided by its ω, and the logs of its mixture weights."""
    variances = np.empty((len(words), layout.first_logit - layout.first_variance), f32)
    log_shares = np.empty((len(words), layout.components), f32)
    for n, word in enumerate(words):
        for i in range(variances.shape[1]):
            variances[n, i] = exp(table[word, layout.first_variance + i]) / weights[word]
        mass = f32(0)
        for k in range(layout.components):
            mass += exp(table[word, layout.first_logit + k])
        for k in range(layout.components):
            log_shares[n, k] = table[word, layout.first_logit + k] - log(mass)
    return variances, log_shares


@kernel
def _score_cells(
    table: Array, layout: Layout, words: Array, pairs: Array, variances: Array, log_shares: Array
) -> tuple[Array, Array]:
    """log π + log π' + ξ for each (pair, cell), and each cell's squared Mahalanobis distance."""
    count, size, stride = layout.components, layout.variances, layout.stride
    shape = len(pairs), count * count
    cells, distances, sums = np.empty(shape, f32), np.empty(shape, f32), np.empty(shape, f32)
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        for i in range(count):
            for j in range(count):
                cell = np.uintp(i * count + j)
                cells[pair, cell] = log_shares[a, i] + log_shares[b, j]
                if size == 1:
                    sums[pair, cell] = variances[a, i] + variances[b, j]
                    distances[pair, cell] = _squared(table, words[a], words[b], i, j, stride)
                    continue
                left, right = table[words[a], i * stride :], table[words[b], j * stride :]
                ours, theirs = variances[a, i * size :], variances[b, j * size :]
                penalty = f32(0)
                for d in range(size):
                    both, gap = ours[d] + theirs[d], left[d] - right[d]
                    penalty += gap * gap / both + log(f32(2 * np.pi) * both)
                cells[pair, cell] -= f32(0.5) * penalty
    if size == 1:
        flat, squares, scales = cells.ravel(), distances.ravel(), sums.ravel()
        for n in range(len(flat)):
            squares[n] /= scales[n]
            volume = f32(layout.dimensions) * log(f32(2 * np.pi) * scales[n])
            flat[n] -= f32(0.5) * (squares[n] + volume)
    return cells, distances


@inlined
def _squared(table: Array, left: int, right: int, i: int, j: int, stride: int) -> np.float32:
    squares = spread(0)
    for d in range(0, stride, LANES):
        ours, theirs = load(table, left, i * stride + d), load(table, right, j * stride + d)
        gap = multiply_add(spread(-1), theirs, ours)
        squares = multiply_add(gap, gap, squares)
    return f32(total(squares))


@kernel
def _log_sum_exp(cells: Array) -> Array:
    """Each pair's log energy. `cells` become their shares of it."""
    energies = np.empty(len(cells), f32)
    for pair in range(len(cells)):
        highest = cells[pair, 0]
        for cell in range(cells.shape[1]):
            highest = max(highest, cells[pair, cell])
        for cell in range(cells.shape[1]):
            cells[pair, cell] -= highest
        energies[pair] = highest
    flat = cells.ravel()
    for n in range(len(flat)):
        flat[n] = exp(flat[n])
    for pair in range(len(cells)):
        mass = f32(0)
        for cell in range(cells.shape[1]):
            mass += cells[pair, cell]
        for cell in range(cells.shape[1]):
            cells[pair, cell] /= mass
        energies[pair] += log(mass)
    return energies


@kernel
def _pull(
    table: Array,
    layout: Layout,
    words: Array,
    pairs: Array,
    variances: Array,
    log_shares: Array,
    cells: Array,
    distances: Array,
    slopes: Array,
    gradients: Array,
) -> None:
    """Carry `slopes`, the loss's slope in each pair's energy, back to the parameters."""
    count, dimensions, stride, size, first_variance, first_logit = layout
    by_variance, by_share = np.zeros_like(variances), np.zeros_like(log_shares)
    forces, widenings = np.empty(size, f32), np.empty(size, f32)
    for pair in np.flatnonzero(slopes):
        a, b = pairs[pair, 0], pairs[pair, 1]
        for i in range(count):
            for j in range(count):
                cell = np.uintp(i * count + j)
                if cells[pair, cell] < _NEGLIGIBLE_SHARE:
                    continue
                slope = slopes[pair] * cells[pair, cell]
                by_share[a, i] += slope
                by_share[b, j] += slope
                if size == 1:
                    force = slope / (variances[a, i] + variances[b, j])
                    widening = f32(0.5) * force * (distances[pair, cell] - f32(dimensions))
                    by_variance[a, i] += widening
                    by_variance[b, j] += widening
                    _attract(table, words, gradients, a, b, i * stride, j * stride, stride, force)
                    continue
                left, right = table[words[a], i * stride :], table[words[b], j * stride :]
                ours, theirs = variances[a, i * size :], variances[b, j * size :]
                for d in range(size):
                    inverse, gap = f32(1) / (ours[d] + theirs[d]), left[d] - right[d]
                    forces[d] = slope * inverse * gap
                    widenings[d] = f32(0.5) * slope * inverse * (gap * gap * inverse - f32(1))
                _add(gradients[a, i * stride :], -1, forces)
                _add(gradients[b, j * stride :], 1, forces)
                _add(by_variance[a, i * size :], 1, widenings)
                _add(by_variance[b, j * size :], 1, widenings)
    for n in range(len(words)):
        for i in range(variances.shape[1]):
            gradients[n, first_variance + i] += by_variance[n, i] * variances[n, i]
        overall = f32(0)
        for k in range(count):
            overall += by_share[n, k]
        for k in range(count):
            gradients[n, first_logit + k] += by_share[n, k] - overall * exp(log_shares[n, k])


@inlined
def _attract(
    table: Array,
    words: Array,
    gradients: Array,
    a: int,
    b: int,
    i: int,
    j: int,
    stride: int,
    force: float,
) -> None:
    left, right = words[a], words[b]
    for d in range(0, stride, LANES):
        gap = multiply_add(spread(-1), load(table, right, j + d), load(table, left, i + d))
        store(gradients, a, i + d, multiply_add(spread(-force), gap, load(gradients, a, i + d)))
        store(gradients, b, j + d, multiply_add(spread(force), gap, load(gradients, b, j + d)))


@inlined
def _add(target: Array, sign: int, values: Array) -> None:
    for d in range(len(values)):
        target[d] += f32(sign) * values[d]
