"""A flat map of a sample of document vectors, in which neighbours stay neighbours."""

import numpy as np

from corpusvec.pipeline.kernels import kernel
from corpusvec.pipeline.nearest import Nearest
from corpusvec.pipeline.ragged import Array

_NEIGHBOURS = 15
_STEPS = 400
_EXAGGERATED_STEPS = 100


def project(vectors: Array, seed: int = 0) -> Array:
    """(n, d) to (n, 2) within the unit square, by t-SNE with equal weights on nearest neighbours.

    Each step visits every pair, so this is for a few thousand rows.
    """
    count = len(vectors)
    if count < 3:
        return np.linspace(0.25, 0.75, 2 * count).reshape(count, 2)
    nearest = Nearest(count, min(_NEIGHBOURS, count // 3) + 1)
    nearest.scan(vectors, vectors, 0)
    points = _principal_plane(np.asarray(vectors, np.float32), np.random.default_rng(seed))
    velocity = np.zeros_like(points)
    for step in range(_STEPS):
        exaggeration, momentum = (8.0, 0.5) if step < _EXAGGERATED_STEPS else (1.0, 0.85)
        push = _forces(points, nearest.rows, exaggeration)
        velocity = momentum * velocity + np.float32(count / exaggeration / 2) * push
        points += velocity
    points -= (points.min(axis=1, keepdims=True) + points.max(axis=1, keepdims=True)) / 2
    placed: Array = points.T / max(2 * np.abs(points).max(), 1e-12) + 0.5
    return placed


def _principal_plane(vectors: Array, rng: np.random.Generator) -> Array:
    """(2, n), tiny: starting from the principal components keeps far topics far apart."""
    centred = vectors - vectors.mean(axis=0)
    plane = rng.standard_normal((len(vectors), 2), np.float32)
    for _ in range(8):
        plane = np.linalg.qr(centred @ (centred.T @ plane))[0]
    return np.ascontiguousarray(1e-2 * plane.T, np.float32)


@kernel
def _forces(points: Array, neighbours: Array, exaggeration: float) -> Array:
    """Minus the gradient of the divergence: neighbours attract, and all pairs repel."""
    xs, ys = points[0], points[1]
    forces, total = np.zeros_like(points), 0.0
    for i in range(len(xs)):
        push_x = push_y = closeness = np.float32(0)
        for j in range(len(xs)):
            dx, dy = xs[i] - xs[j], ys[i] - ys[j]
            near = np.float32(1) / (np.float32(1) + dx * dx + dy * dy)
            closeness += near
            push_x += near * near * dx
            push_y += near * near * dy
        forces[0, i], forces[1, i] = push_x, push_y
        total += float(closeness) - 1
    forces /= np.float32(total)
    weight = exaggeration / (2 * len(xs) * (neighbours.shape[1] - 1))
    for i in range(len(xs)):
        for j in neighbours[i]:
            if j >= 0:
                dx, dy = xs[i] - xs[j], ys[i] - ys[j]
                pull = weight / (1 + dx * dx + dy * dy)
                forces[0, i] -= pull * dx
                forces[1, i] -= pull * dy
                forces[0, j] += pull * dx
                forces[1, j] += pull * dy
    return forces
