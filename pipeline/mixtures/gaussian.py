"""Gaussian components with full, tied, diagonal or spherical covariance.

Points are (n, d) float32, shares and distances (K, n), means (K, d).
"""

import numpy as np
from scipy.linalg.lapack import dtrtri

from corpusvec.pipeline.kernels import in_threads
from corpusvec.pipeline.mixtures.em import relative
from corpusvec.pipeline.ragged import Array
from corpusvec.pipeline.settings import Covariance

_NEGLIGIBLE_SHARE = 1e-6
_LARGEST_RIDGE_MASS = 10_000  # past this, the ridge would sink into float32 rounding
_CACHED_ROWS = 1024
_BAND = 72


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
        threads: int = 1,
    ) -> None:
        # Centring keeps the expanded squares below from cancelling in float32.
        self.points = np.asarray(points - points.mean(axis=0, dtype=np.float64), np.float32)
        self.covariance = covariance
        self.precisions = None if precisions is None else relative(precisions)
        self.squares = np.square(self.points) if covariance in ("diagonal", "spherical") else None
        variance = float(np.einsum("nd,nd->n", self.points, self.points).mean()) / points.shape[1]
        self.ridge = regularisation * max(variance, 1e-12)
        self.threads = threads
        self._moment: Array | None = None
        self._averaged: tuple[Array, float] | None = None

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

    def remainder(self) -> Array | float:
        if self._averaged is None:
            return 0.0
        whitener, average = self._averaged
        excess = _whitened_squares(self.points, np.zeros(1, np.float32), whitener) - average
        return -0.5 * (excess if self.precisions is None else excess * self.precisions)

    def _ridges(self, masses: Array) -> Array:
        return np.asarray(self.ridge / np.clip(masses, 1, _LARGEST_RIDGE_MASS))

    def _full(
        self, pulls: Array, totals: Array, masses: Array, means: Array
    ) -> tuple[Array, Array]:
        distances, ridges = np.empty_like(pulls), self._ridges(masses)

        def fit(k: int) -> float:
            # A word sits in about one topic, so most points add nothing to this one's scatter.
            members = np.flatnonzero(pulls[k] > _NEGLIGIBLE_SHARE)
            mean = means[k].astype(np.float32)
            spread = _scatter(self.points[members] - mean, pulls[k, members])
            whitener, log_determinant = _whitener(spread / masses[k], ridges[k])
            distances[k] = _whitened_squares(self.points, mean, whitener)
            return log_determinant

        return distances, np.array(in_threads(fit, range(len(means)), self.threads))

    def _tied(
        self, pulls: Array, totals: Array, masses: Array, means: Array
    ) -> tuple[Array, Array]:
        if self._moment is None:  # a point's shares always sum to the same weight
            self._moment = _scatter(self.points.astype(np.float64), pulls.sum(axis=0))
        mass = masses.sum(keepdims=True)
        spread = (self._moment - _scatter(means, totals)) / mass
        whitener, log_determinant = _whitener(spread, self._ridges(mass)[0])
        # A point's own |Wx|² is the same for every component. Its average keeps the E-step linear.
        average = float(np.vdot(whitener @ self._moment, whitener) / totals.sum())
        self._averaged = whitener, average
        centres = means @ whitener.T
        distances = (-2 * centres @ whitener).astype(np.float32) @ self.points.T
        distances += (np.square(centres).sum(axis=1, keepdims=True) + average).astype(np.float32)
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
    """|W (x - mean)|² for each point, in bands of W that skip most of its zeros."""
    bands = [
        np.ascontiguousarray(whitener[first : first + _BAND, : first + _BAND].T, np.float32)
        for first in range(0, len(whitener), _BAND)
    ]
    squares = np.zeros(len(points), np.float32)
    for first in range(0, len(points), _CACHED_ROWS):
        offsets = points[first : first + _CACHED_ROWS] - mean
        for band in bands:
            whitened = offsets[:, : len(band)] @ band
            squares[first : first + _CACHED_ROWS] += np.einsum("nd,nd->n", whitened, whitened)
    return squares
