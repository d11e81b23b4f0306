"""Gaussian components with full, tied, diagonal or spherical covariance.

Points are (n, d) float32, shares and distances (K, n), means (K, d).
"""

import numpy as np
from scipy.linalg.blas import strmm
from scipy.linalg.lapack import dtrtri

from corpusvec.pipeline.mixtures.em import relative
from corpusvec.pipeline.ragged import Array
from corpusvec.pipeline.settings import Covariance

_NEGLIGIBLE_SHARE = 1e-6
_LARGEST_RIDGE_MASS = 10_000  # past this, the ridge would sink into float32 rounding
_CACHED_ROWS = 2048


class Gaussians:
    """Point i is drawn from N(mean, covariance / precisions[i]).

    Each covariance gains a ridge worth `regularisation` points of the data's own variance,
    so a component with fewer points than dimensions cannot collapse.
    """

    def __init__(
        self,
        points: Array,
        covariance: Covariance,
        precisions: Array | None = None,
        regularisation: float = 1.0,
    ) -> None:
        # Centring keeps the expanded squares below from cancelling in float32.
        self.points = np.asarray(points - points.mean(axis=0, dtype=np.float64), np.float32)
        self.covariance = covariance
        self.precisions = None if precisions is None else relative(precisions)
        self.squares = np.square(self.points) if covariance in ("diagonal", "spherical") else None
        variance = float(np.einsum("nd,nd->n", self.points, self.points).mean()) / points.shape[1]
        self.ridge = regularisation * max(variance, 1e-12)
        self._moment: Array | None = None

    def refit(self, shares: Array) -> Array:
        masses = np.maximum(shares.sum(axis=1, dtype=np.float64), 1e-10)
        pulls = shares if self.precisions is None else shares * self.precisions
        totals = np.maximum(pulls.sum(axis=1, dtype=np.float64), 1e-10)
        means = (pulls @ self.points) / totals[:, None]
        fit = {"full": self._full, "tied": self._tied}.get(self.covariance, self._axis_aligned)
        distances, log_determinants = fit(pulls, totals, masses, means)
        dimensions = self.points.shape[1]
        if self.precisions is not None:
            distances *= self.precisions
            distances -= dimensions * np.log(self.precisions)
        distances += (log_determinants + dimensions * np.log(2 * np.pi)).astype(np.float32)[:, None]
        distances *= -0.5
        return distances

    def _ridges(self, masses: Array) -> Array:
        return np.asarray(self.ridge / np.clip(masses, 1, _LARGEST_RIDGE_MASS))

    def _full(
        self, pulls: Array, totals: Array, masses: Array, means: Array
    ) -> tuple[Array, Array]:
        distances, log_determinants = np.empty_like(pulls), np.empty(len(means))
        for k, (mean, ridge) in enumerate(zip(means, self._ridges(masses), strict=True)):
            # A word sits in about one topic, so most points add nothing to this one's scatter.
            members = np.flatnonzero(pulls[k] > _NEGLIGIBLE_SHARE)
            spread = _scatter(self.points[members] - mean.astype(np.float32), pulls[k, members])
            whitener, log_determinants[k] = _whitener(spread / masses[k], ridge)
            distances[k] = _whitened_squares(self.points, mean, whitener)
        return distances, log_determinants

    def _tied(
        self, pulls: Array, totals: Array, masses: Array, means: Array
    ) -> tuple[Array, Array]:
        if self._moment is None:  # a point's shares always sum to the same weight
            self._moment = _scatter(self.points.astype(np.float64), pulls.sum(axis=0))
        mass = masses.sum(keepdims=True)
        spread = (self._moment - _scatter(means, totals)) / mass
        whitener, log_determinant = _whitener(spread, self._ridges(mass)[0])
        centres = means @ whitener.T
        distances = (-2 * centres @ whitener).astype(np.float32) @ self.points.T
        distances += np.square(centres).sum(axis=1, keepdims=True).astype(np.float32)
        distances += _whitened_squares(self.points, np.zeros(len(whitener)), whitener)
        return distances, np.full(len(means), log_determinant)

    def _axis_aligned(
        self, pulls: Array, totals: Array, masses: Array, means: Array
    ) -> tuple[Array, Array]:
        assert self.squares is not None
        spread = np.maximum(pulls @ self.squares - totals[:, None] * np.square(means), 0)
        if self.covariance == "spherical":
            spread[:] = spread.mean(axis=1, keepdims=True)
        variances = spread / masses[:, None] + self._ridges(masses)[:, None]
        distances = (1 / variances).astype(np.float32) @ self.squares.T
        distances -= (2 * means / variances).astype(np.float32) @ self.points.T
        distances += (np.square(means) / variances).sum(axis=1, keepdims=True).astype(np.float32)
        return distances, np.log(variances).sum(axis=1)


def _scatter(offsets: Array, weights: Array) -> Array:
    """The (d, d) weighted sum of outer products, in the form that BLAS knows is symmetric."""
    scaled = offsets * np.sqrt(weights)[:, None]
    return np.asarray(scaled.T @ scaled, np.float64)


def _whitener(spread: Array, ridge: float) -> tuple[Array, float]:
    """Lower triangular W with W'W the inverse covariance, and the covariance's log determinant."""
    factor = np.linalg.cholesky(spread + ridge * np.eye(len(spread)))
    return dtrtri(factor, lower=1)[0], 2 * float(np.log(factor.diagonal()).sum())


def _whitened_squares(points: Array, mean: Array, whitener: Array) -> Array:
    """|W (x - mean)|² for each point. A triangular product is half the work of a full one."""
    whitener, mean = np.asfortranarray(whitener, np.float32), mean.astype(np.float32)
    squares = np.empty(len(points), np.float32)
    for start in range(0, len(points), _CACHED_ROWS):
        rows = slice(start, start + _CACHED_ROWS)
        whitened = strmm(1.0, whitener, (points[rows] - mean).T, lower=1, overwrite_b=1).T
        squares[rows] = np.vecdot(whitened, whitened)
    return squares
