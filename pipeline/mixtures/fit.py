"""Word vectors to topics: choose the mixture that the settings name, fit it and moderate it."""

import numpy as np

from corpusvec.pipeline.mixtures.em import Mixture, one_hot, run_em
from corpusvec.pipeline.mixtures.gaussian import Gaussians
from corpusvec.pipeline.mixtures.kmeans import kmeans
from corpusvec.pipeline.ragged import Array
from corpusvec.pipeline.settings import Settings

_BASE_WEIGHT = 0.01
_NEGLIGIBLE_POSTERIOR = 1e-6  # keeping these would make every token cost K·d operations


def point_weights(frequencies: Array) -> Array:
    """ω(w) = p(w) + 0.01 (Eq. 2)."""
    return frequencies + _BASE_WEIGHT


def fit_mixture(points: Array, frequencies: Array, settings: Settings) -> Mixture:
    """A mixture of `settings.topics` components over (n, d) points."""
    assert settings.topics is not None
    weights = point_weights(frequencies)
    repeats = weights if settings.point_weights == "repeat" else None
    precisions = weights if settings.point_weights == "precision" else None
    rng = np.random.default_rng(settings.seed)
    iterations = settings.mixture_iterations
    if settings.method == "vmf-sc":
        from corpusvec.pipeline.mixtures.vmf import VonMisesFishers

        family = VonMisesFishers(points)
        # Spherical k-means is the whole fit, bar the one M-step that finds each κ.
        rounds, steps = (iterations, 1) if settings.vmf_fit == "kmeans" else (20, iterations)
        labels = kmeans(
            family.points, settings.topics, rng, weights=repeats, on_sphere=True, iterations=rounds
        )
        return run_em(family, one_hot(labels, settings.topics), steps, repeats)
    start = one_hot(kmeans(points, settings.topics, rng, weights=repeats), settings.topics)
    return run_em(Gaussians(points, settings.covariance, precisions), start, iterations, repeats)


def moderate(posteriors: Array, settings: Settings) -> Array:
    """Zero the posteriors under γ% of their mid-range (Eq. 5), or under the fixed floor."""
    mid_range = (posteriors.min() + posteriors.max()) / 2
    threshold = max(settings.moderation / 100 * mid_range, settings.min_posterior)
    # However flat its posteriors are, a word keeps its best topic.
    bars = np.minimum(max(threshold, _NEGLIGIBLE_POSTERIOR), posteriors.max(axis=0))
    return np.where(posteriors >= bars, posteriors, 0)
