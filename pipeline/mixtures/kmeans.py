"""Weighted k-means, plain or on the sphere: the start of every mixture."""

import numpy as np

from corpusvec.pipeline.mixtures.em import one_hot
from corpusvec.pipeline.ragged import Array

_SETTLED_SHARE = 0.002  # stop once fewer of the points change cluster


def unit_rows(vectors: Array) -> Array:
    """Rows scaled to length 1. A zero row stays zero."""
    lengths = np.sqrt(np.einsum("...d,...d->...", vectors, vectors))[..., None]
    return np.asarray(vectors / np.maximum(lengths, 1e-20), np.float32)


def kmeans(
    points: Array,
    clusters: int,
    rng: np.random.Generator,
    iterations: int,
    *,
    weights: Array | None = None,
    on_sphere: bool = False,
) -> Array:
    """The cluster of each of (n, d) points. With too few distinct points, some stay empty."""
    weights = np.ones(len(points), np.float32) if weights is None else weights.astype(np.float32)
    centres = _spread_centres(points, clusters, weights, rng)
    labels = _nearest(points, centres)
    for _ in range(iterations):
        shares = one_hot(labels, clusters) * weights
        masses = shares.sum(axis=1)
        filled = masses > 0
        centres[filled] = (shares @ points)[filled] / masses[filled, None]
        previous, labels = labels, _nearest(points, unit_rows(centres) if on_sphere else centres)
        if np.mean(labels != previous) <= _SETTLED_SHARE:
            break
    return labels


def _nearest(points: Array, centres: Array) -> Array:
    scores = points @ centres.T
    scores -= np.square(centres).sum(axis=1) / 2
    return np.asarray(scores.argmax(axis=1))


def _spread_centres(
    points: Array, clusters: int, weights: Array, rng: np.random.Generator
) -> Array:
    """Greedy k-means++: of a few far candidates, keep the one that lowers the cost most."""
    squares = np.einsum("nd,nd->n", points, points)
    trials = 2 + int(np.log(clusters))
    costs = np.full(len(points), np.inf, np.float32)
    chosen: list[int] = []
    for _ in range(clusters):
        odds = np.cumsum(weights * costs if chosen else weights, dtype=np.float64)
        candidates = odds.searchsorted(rng.random(trials if chosen else 1) * odds[-1])
        distances = squares[candidates, None] - 2 * points[candidates] @ points.T + squares
        outcomes = np.clip(distances, 0, costs)
        best = (outcomes @ weights).argmin()
        costs = outcomes[best]
        chosen.append(candidates[best])
    return points[chosen]
