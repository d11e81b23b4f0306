"""Von Mises-Fisher components for points on the unit sphere. Bessel terms stay in log space."""

import numpy as np
from scipy.special import gammaln, hyp0f1, ive

from corpusvec.pipeline.mixtures.kmeans import unit_rows
from corpusvec.pipeline.ragged import Array

_NEWTON_STEPS = 3


class VonMisesFishers:
    """Each component counts `regularisation` extra points of no direction, which bounds κ."""

    def __init__(self, points: Array, regularisation: float = 1.0) -> None:
        self.points = points
        self.regularisation = regularisation

    def refit(self, shares: Array) -> Array:
        sums = shares @ self.points
        masses = shares.sum(axis=1, dtype=np.float64) + self.regularisation
        kappas = concentration(np.linalg.norm(sums, axis=1) / masses, self.points.shape[1])
        return log_density(self.points, unit_rows(sums), kappas)

    def remainder(self) -> float:
        return 0.0


def log_density(points: Array, directions: Array, kappas: Array) -> Array:
    """(K, n) log densities of (n, d) unit points under (K, d) mean directions."""
    order = points.shape[1] / 2 - 1
    at_mode = order * np.log(kappas) - (order + 1) * np.log(2 * np.pi) - _log_ive(order, kappas)
    densities: Array = directions @ points.T
    densities -= 1
    densities *= kappas.astype(densities.dtype)[:, None]
    densities += at_mode.astype(densities.dtype)[:, None]
    return densities


def concentration(resultants: Array, dimensions: int) -> Array:
    """The most likely κ for mean resultant lengths: Banerjee's estimate, then Newton's method."""
    lengths = np.clip(resultants.astype(np.float64), 1e-6, 1 - 2e-7)
    kappas: Array = lengths * (dimensions - lengths**2) / (1 - lengths**2)
    for _ in range(_NEWTON_STEPS):
        expected = np.exp(_log_ive(dimensions / 2, kappas) - _log_ive(dimensions / 2 - 1, kappas))
        slope = np.maximum(1 - expected**2 - (dimensions - 1) / kappas * expected, 1e-20)
        kappas = np.clip(kappas - (expected - lengths) / slope, kappas / 2, kappas * 2)
    return kappas


def _log_ive(order: float, kappas: Array) -> Array:
    """log(I(order, κ) exp(-κ)). The series takes over where a small κ makes that underflow."""
    scaled = ive(order, kappas)
    tiny = scaled < 1e-280
    logs = np.log(np.where(tiny, 1, scaled))
    small = kappas[tiny]
    series = np.log(hyp0f1(order + 1, small**2 / 4))
    logs[tiny] = order * np.log(small / 2) - gammaln(order + 1) + series - small
    return np.asarray(logs)
