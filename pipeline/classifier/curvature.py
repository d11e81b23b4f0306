"""Estimates of the objective's Hessian, to precondition L-BFGS with.

A few columns of dense rows get a Hessian each. Many share one spectrum, which takes two or three
times the passes. Sparse or very wide rows get the diagonal.
"""

import math
from collections.abc import Callable

import numpy as np

from corpusvec.pipeline.ragged import Array

Spectrum = tuple[Array, Array]
Preconditioner = Callable[[Array], Array]

_MOST_HESSIAN_CELLS = 2**25 + 2**16
_ROWS_A_FEATURE = 60  # enter the Hessians, of which only those inside a margin count
_ROWS_AT_ONCE = 4096
_ROUNDING = 1e-4  # added to a Hessian's diagonal, so that sums in float32 stay positive definite
_MOST_EIGENVECTORS = 4096  # wider vectors take longer to decompose than to pass over
# N-grams overlap, so the diagonal overstates the curvature along most directions.
_DIAGONAL_SHARE = 0.01


def hessian_stride(rows: int, width: int, columns: int) -> int:
    """One row in this many enters the Hessians; 0 if they would take too much memory."""
    fitting = columns * (width + 1) ** 2 <= _MOST_HESSIAN_CELLS
    return math.ceil(rows / (_ROWS_A_FEATURE * width)) if fitting else 0


class Hessians:
    """For each column, an estimate of Σ cost · x·xᵀ, where x ends in the bias's 1."""

    def __init__(self, width: int, columns: int, stride: int) -> None:
        self._sums = np.zeros((columns, width + 1, width + 1), np.float32)
        self._stride, self._seen = stride, 0
        self._rows: list[Array] = []
        self._costs: list[Array] = []

    def add(self, dense: Callable[[Array], Array], costs: Array) -> None:
        """`dense` gives the rows with some numbers."""
        taken = np.arange(-self._seen % self._stride, len(costs), self._stride)
        self._seen += len(costs)
        self._rows.append(np.pad(dense(taken), [(0, 0), (0, 1)], constant_values=1))
        self._costs.append(costs[taken] * self._stride)
        if sum(map(len, self._rows)) >= _ROWS_AT_ONCE:
            self.total()

    def total(self) -> Array:
        if self._rows:
            rows, costs = np.concatenate(self._rows), np.concatenate(self._costs).T
            self._rows, self._costs = [], []
            for hessian, own in zip(self._sums, costs, strict=False):
                scaled = rows[own > 0] * np.sqrt(own[own > 0, None])
                hessian += scaled.T @ scaled
        return self._sums


def spectrum_of(vectors: Array) -> Spectrum | None:
    """Eigenvalues and eigenvectors of the mean of x·xᵀ."""
    if vectors.shape[1] > _MOST_EIGENVECTORS:
        return None
    means = vectors.mean(axis=0)
    moments = np.block([[vectors.T @ vectors / len(vectors), means[:, None]], [means, 1]])
    values, directions = np.linalg.eigh(moments)
    return values.clip(0).astype(np.float32), directions.astype(np.float32)


def preconditioner(curvature: Array, spectrum: Spectrum | None) -> Preconditioner:
    """`curvature` holds each column's Hessian of the loss, or only its diagonal."""
    if curvature.ndim == 3:
        return _by_hessians(curvature)
    if spectrum is None:
        return lambda gradient: gradient / (1 + _DIAGONAL_SHARE * curvature)
    values, directions = spectrum
    # The bias's curvature is the total cost of the rows inside the margin.
    scales = 1 + curvature[:, -1:] * values
    return lambda gradient: (gradient @ directions / scales) @ directions.T


def _by_hessians(hessians: Array) -> Preconditioner:
    from scipy.linalg import cho_solve, cholesky

    factors = [
        cholesky(own + np.diag(1 + _ROUNDING * own.diagonal().astype(float))).astype(np.float32)
        for own in hessians
    ]
    return lambda gradient: np.array(
        [
            cho_solve((factor, False), own, check_finite=False)
            for factor, own in zip(factors, gradient, strict=True)
        ]
    )
