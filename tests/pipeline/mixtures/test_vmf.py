import numpy as np
import pytest
from scipy.special import gammaln, ive
from scipy.stats import vonmises_fisher
from sklearn.metrics import adjusted_rand_score

from corpusvec.pipeline.mixtures.em import one_hot, run_em
from corpusvec.pipeline.mixtures.fit import fit_mixture
from corpusvec.pipeline.mixtures.vmf import VonMisesFishers, concentration, log_density
from corpusvec.pipeline.settings import resolve_settings


def clusters(kappa, dimensions=10):
    parts = [vonmises_fisher(axis, kappa, seed=k) for k, axis in enumerate(np.eye(dimensions)[:3])]
    return np.float32(np.concatenate([part.rvs(200) for part in parts])), np.arange(600) // 200


@pytest.mark.parametrize("dimensions", [2, 3, 50, 300])
@pytest.mark.parametrize("kappa", [5.0, 300.0, 1e4, 1e6])
def test_density_and_concentration_match_scipy(dimensions, kappa):
    direction = np.full(dimensions, dimensions**-0.5)
    oracle = vonmises_fisher(direction, kappa, seed=0)
    points = oracle.rvs(50)
    ours = log_density(points, direction[None], np.array([kappa]))[0]
    np.testing.assert_allclose(ours, oracle.logpdf(points), rtol=1e-7, atol=1e-6)
    resultant = ive(dimensions / 2, kappa) / ive(dimensions / 2 - 1, kappa)
    assert concentration(np.array([resultant]), dimensions)[0] == pytest.approx(kappa, rel=1e-4)


def test_a_tiny_kappa_in_many_dimensions_is_uniform():
    axes = np.eye(300)
    uniform = gammaln(150) - np.log(2) - 150 * np.log(np.pi)
    np.testing.assert_allclose(log_density(axes, axes[:1], np.array([1e-4])), uniform, atol=2e-4)


@pytest.mark.parametrize("fit", ["kmeans", "em"])
def test_both_fits_find_the_clusters_whatever_the_lengths(fit):
    points, truth = clusters(kappa=60)
    points *= np.random.default_rng(0).uniform(0.1, 10, (600, 1))
    settings = resolve_settings(method="vmf-sc", topics=3, vmf_fit=fit)
    posteriors = fit_mixture(points, np.ones(600), settings).posteriors
    assert adjusted_rand_score(truth, posteriors.argmax(axis=0)) == 1


def test_likelihood_never_falls():
    points, _ = clusters(kappa=8)
    family = VonMisesFishers(points, regularisation=0)
    rises = np.diff(run_em(family, one_hot(np.arange(600) % 3, 3), 30, tolerance=0).likelihoods)
    assert rises.min() > -1e-5
    assert rises.sum() > 0.1
