"""The one EM loop. Arrays over components and points are (K, n), so sums over K vectorize."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from corpusvec.pipeline.ragged import Array

TOLERANCE = 1e-3
# Smaller posteriors change nothing in float32, and their products are slow denormals.
_LOWEST_LOG_POSTERIOR = -40.0


class Family(Protocol):
    """A kind of component, bound to its n points."""

    def refit(self, shares: Array) -> Array:
        """Fit each component to its (K, n) shares of the points; return (K, n) log densities."""

    def remainder(self) -> Array | float:
        """What `refit` left out of each point's log densities: alike for all K, zero on average."""


@dataclass(frozen=True)
class Mixture:
    """What a fitted mixture says about its points."""

    log_densities: Array  # (K, n), without the mixing proportions
    posteriors: Array  # (K, n)
    likelihoods: list[float]  # the mean log-likelihood after each iteration


def softmax(scores: Array) -> tuple[Array, Array]:
    """Turn (K, n) log scores into posteriors in place; also return their (n,) log-sum-exp."""
    highest = scores.max(axis=0)
    scores -= highest
    np.exp(np.maximum(scores, _LOWEST_LOG_POSTERIOR, out=scores), out=scores)
    totals = scores.sum(axis=0)
    scores /= totals
    return scores, highest + np.log(totals)


def one_hot(labels: Array, components: int) -> Array:
    """(K, n) posteriors that put each point wholly in one component."""
    posteriors = np.zeros((components, len(labels)), np.float32)
    posteriors[labels, np.arange(len(labels))] = 1
    return posteriors


def relative(weights: Array) -> Array:
    """Weights with a mean of 1, so that a component's mass counts points."""
    return np.asarray(weights / weights.mean(), np.float32)


def run_em(
    family: Family,
    posteriors: Array,
    iterations: int,
    repeats: Array | None = None,
    tolerance: float = TOLERANCE,
) -> Mixture:
    """Alternate M and E steps from (K, n) posteriors. Point i counts `repeats[i]` times."""
    repeats = relative(np.ones(posteriors.shape[1]) if repeats is None else repeats)
    likelihoods: list[float] = []
    for _ in range(iterations):
        shares = posteriors * repeats
        proportions = np.maximum(shares.mean(axis=1, keepdims=True), 1e-30)
        log_densities = family.refit(shares)
        posteriors, evidence = softmax(log_densities + np.log(proportions))
        likelihoods.append(float(np.mean(evidence * repeats, dtype=np.float64)))
        if len(likelihoods) > 1 and abs(likelihoods[-1] - likelihoods[-2]) < tolerance:
            break
    return Mixture(log_densities + family.remainder(), posteriors, likelihoods)
