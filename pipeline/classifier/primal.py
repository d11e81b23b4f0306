"""The SVM's objective as a sum over blocks, and its minimum by preconditioned L-BFGS.

A point is (columns, features + 1): the bias is the last feature, a constant 1.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from corpusvec.pipeline.classifier import composed
from corpusvec.pipeline.classifier.curvature import (
    Hessians,
    Preconditioner,
    Spectrum,
    preconditioner,
)
from corpusvec.pipeline.classifier.examples import signed_weights
from corpusvec.pipeline.classifier.lbfgs import minimise
from corpusvec.pipeline.classifier.rows import DenseRows, Rows, gains
from corpusvec.pipeline.lanes import padded
from corpusvec.pipeline.ragged import Array, Ragged
from corpusvec.pipeline.vectors.word_topics import WordTopics

TOLERANCE = 1e-3  # of the final objective's distance from the optimum, as a share of it
Piece = tuple[Rows, Ragged]
Loaded = Iterable[Piece]
Sums = tuple[Array, ...]


@dataclass(frozen=True)
class Problem:
    columns: range
    class_weights: Array
    c: float
    emphasis: Array | None = None
    hessian_stride: int = 0

    def targets(self, labels: Ragged) -> Array:
        return signed_weights(labels, self.columns, self.class_weights)


def to_point(weights: Array, biases: Array, emphasis: Array | None) -> Array:
    if emphasis is not None:
        weights = weights / np.sqrt(emphasis).clip(1e-6)
    return np.column_stack([weights.T, biases])


def from_point(point: Array, emphasis: Array | None) -> tuple[Array, Array]:
    """Weights (features, columns) with the emphasis folded in, and biases."""
    weights = point[:, :-1].T * (1 if emphasis is None else np.sqrt(emphasis))
    return np.ascontiguousarray(weights), point[:, -1].copy()


def loss_sums(
    blocks: Loaded,
    problem: Problem,
    point: Array,
    curvature: bool,
    topics: WordTopics | None = None,
) -> Sums:
    """The loss by column, its gradient and, on request, its Hessians or their diagonals.

    With `topics`, the true rows are the blocks' times those word-topic vectors.
    """
    emphasis = None if problem.emphasis is None else padded(problem.emphasis)
    weights, biases = from_point(point, problem.emphasis)
    weights, biases = padded(weights), padded(biases[None])
    stride = problem.hessian_stride if curvature else 0
    hessians = Hessians(len(weights), len(point), stride) if stride else None
    weights = composed.word_scores(topics, weights) if topics else weights
    losses = np.zeros(weights.shape[1])
    gradient, diagonal = np.zeros((2, len(weights) + 1, weights.shape[1]), np.float32)
    for rows, labels in blocks:
        targets, gain = padded(problem.targets(labels)), gains(rows, emphasis)
        shortfall = np.maximum(1 - np.sign(targets) * (rows.times(weights) * gain + biases), 0)
        pulls = -2 * problem.c * targets * shortfall
        losses += np.abs(pulls * shortfall).sum(axis=0, dtype=np.float64) / 2
        rows.add_transposed_times(pulls * gain, gradient[:-1])
        gradient[-1] += pulls.sum(axis=0)
        if curvature:
            costs = 2 * problem.c * np.abs(targets) * (shortfall > 0)
            if hessians:
                hessians.add(partial(_dense, rows, topics), costs)
            else:
                rows.squared().add_transposed_times(costs * gain**2, diagonal[:-1])
                diagonal[-1] += costs.sum(axis=0)
    if topics:
        gradient = _from_words(gradient, topics)
        if curvature and not hessians:  # as if a document's words shared no direction
            diagonal = _from_words(diagonal, topics.squared())
    sums = [table.T[: len(point)].copy() for table in (gradient, diagonal)[: 1 + curvature]]
    if problem.emphasis is not None:
        for table, power in zip(sums, (0.5, 1), strict=False):
            table[:, :-1] *= problem.emphasis.T**power
    if hessians:
        sums[1] = hessians.total()
    return losses[: len(point)], *sums


def _dense(rows: Rows, topics: WordTopics | None, numbers: Array) -> Array:
    if isinstance(rows, DenseRows):
        return np.asarray(rows.matrix[numbers])
    assert topics
    return composed.multiplied(rows.matrix.take(numbers), topics)


def _from_words(sums: Array, topics: WordTopics) -> Array:
    """Both tables end in the bias's row."""
    table = np.zeros((topics.width + 1, sums.shape[1]), np.float32)
    composed.add_from_words(topics, sums[:-1], table)
    table[-1] = sums[-1]
    return table


def descend(
    one_pass: Callable[[Array, bool], Sums], start: Array, spectrum: Spectrum | None
) -> Array:
    """The optimal point. `one_pass(point, curvature)` gives `loss_sums` over all blocks."""
    first: list[Preconditioner] = []

    def evaluate(point: Array) -> tuple[Array, Array]:
        losses, gradient, *curvature = one_pass(point, not first)
        first.extend(preconditioner(each, spectrum) for each in curvature)
        return losses + np.vecdot(point, point) / 2, gradient + point

    return minimise(evaluate, lambda gradient: first[0](gradient), start, TOLERANCE)
