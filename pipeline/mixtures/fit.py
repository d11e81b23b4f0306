"""Word vectors to topics: choose the mixture that the settings name, fit it and moderate it."""

import numpy as np
from threadpoolctl import threadpool_limits

from corpusvec.pipeline.errors import DataError
from corpusvec.pipeline.mixtures.em import Family, Mixture, one_hot, run_em
from corpusvec.pipeline.mixtures.gaussian import Gaussians
from corpusvec.pipeline.mixtures.kmeans import kmeans, unit_rows
from corpusvec.pipeline.ragged import Array
from corpusvec.pipeline.settings import Settings

_BASE_WEIGHT = 0.01
_START_ROUNDS = 20
_NEGLIGIBLE_POSTERIOR = 1e-6  # keeping these would make every token cost K·d operations


def point_weights(frequencies: Array) -> Array:
    """ω(w) = p(w) + 0.01 (Eq. 2)."""
    return frequencies + _BASE_WEIGHT


def fit_mixture(points: Array, weights: Array, settings: Settings, threads: int = 1) -> Mixture:
    """A mixture of `settings.topics` components over (n, d) points with (n,) point weights."""
    repeats = weights if settings.point_weights == "repeat" else None
    # NumPy and SciPy each bring a pool of BLAS threads, and the two would starve each other.
    with threadpool_limits(1, "blas"):
        if settings.method == "vmf-sc":
            return _fit_vmf(unit_rows(points), repeats, settings)
        family = _gaussians(points, weights, settings, threads)
        start = _start(points, repeats, settings)
        return run_em(family, start, settings.mixture_iterations, repeats)


def _gaussians(points: Array, weights: Array, settings: Settings, threads: int) -> Family:
    precisions = weights if settings.point_weights == "precision" else None
    if settings.engine == "native":
        return Gaussians(points, settings.covariance, precisions, threads=threads)
    if precisions is not None:
        raise DataError("pomegranate takes point weights as repeat counts, or none")
    from corpusvec.pipeline.mixtures.on_pomegranate import PomegranateGaussians

    return PomegranateGaussians(points, settings.covariance)


def _fit_vmf(points: Array, repeats: Array | None, settings: Settings) -> Mixture:
    from corpusvec.pipeline.mixtures.vmf import VonMisesFishers

    if settings.point_weights == "precision":
        raise DataError("vMF components take point weights as repeat counts, or none")
    # Spherical k-means needs one M-step more, to find each κ.
    iterations = settings.mixture_iterations
    rounds, steps = (iterations, 1) if settings.vmf_fit == "kmeans" else (_START_ROUNDS, iterations)
    return run_em(
        VonMisesFishers(points), _start(points, repeats, settings, rounds), steps, repeats
    )


def _start(
    points: Array, repeats: Array | None, settings: Settings, rounds: int = _START_ROUNDS
) -> Array:
    assert settings.topics is not None
    rng, on_sphere = np.random.default_rng(settings.seed), settings.method == "vmf-sc"
    labels = kmeans(points, settings.topics, rng, rounds, weights=repeats, on_sphere=on_sphere)
    return one_hot(labels, settings.topics)


def moderate(posteriors: Array, settings: Settings) -> Array:
    """Zero the posteriors under γ% of their mid-range (Eq. 5), or under the fixed floor."""
    mid_range = (posteriors.min() + posteriors.max()) / 2
    threshold = max(settings.moderation / 100 * mid_range, settings.min_posterior)
    # However flat its posteriors are, a word keeps its best topic.
    bars = np.minimum(max(threshold, _NEGLIGIBLE_POSTERIOR), posteriors.max(axis=0))
    return np.where(posteriors >= bars, posteriors, 0)
