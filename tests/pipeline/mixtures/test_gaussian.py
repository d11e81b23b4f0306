import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from corpusvec.pipeline.errors import DataError
from corpusvec.pipeline.mixtures.em import one_hot, run_em
from corpusvec.pipeline.mixtures.fit import fit_mixture, moderate
from corpusvec.pipeline.mixtures.gaussian import Gaussians
from corpusvec.pipeline.mixtures.kmeans import kmeans
from corpusvec.pipeline.settings import resolve_settings
from tests.needs import need_module

COVARIANCES = ["full", "tied", "diagonal", "spherical"]


def blobs(points=600, dimensions=5, distance=1.5):
    """Overlapping clusters, a start that has a fifth of them wrong, and whole weights."""
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=points)
    centres = distance * rng.normal(size=(3, dimensions))
    spread = rng.normal(size=(points, dimensions)) * rng.uniform(0.5, 1.5, (3, dimensions))[truth]
    start = np.where(rng.random(points) < 0.2, rng.integers(3, size=points), truth)
    return np.float32(centres[truth] + spread + 3), truth, start, rng.integers(1, 5, points)


def exact_em(points, covariance, start, iterations, repeats=None):
    family = Gaussians(points, covariance, regularisation=0)
    return run_em(family, one_hot(start, 3), iterations, repeats, tolerance=0)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("covariance", COVARIANCES)
def test_weights_equal_repeated_points_in_scikit_learn(covariance):
    points, _, start, repeats = blobs()

    class FromOurStart(GaussianMixture):
        def _initialize_parameters(self, data, *_, **__):
            self._initialize(data, np.eye(3)[np.repeat(start, repeats)])

    kind = covariance.replace("diagonal", "diag")
    oracle = FromOurStart(3, covariance_type=kind, max_iter=5, tol=0, reg_covar=0)
    repeated = np.repeat(points, repeats, axis=0).astype(float)
    oracle.fit(repeated)
    ours = exact_em(points, covariance, start, 6, repeats)
    np.testing.assert_allclose(ours.posteriors.T, oracle.predict_proba(points), atol=2e-4)
    assert ours.likelihoods[-1] == pytest.approx(oracle.score(repeated), abs=1e-4)


@pytest.mark.parametrize("covariance", ["full", "diagonal"])
def test_em_follows_pomegranate_from_the_same_start(covariance):
    need_module("pomegranate")
    from pomegranate.distributions import Normal
    from pomegranate.gmm import GeneralMixtureModel

    points, _, start, repeats = blobs()
    weights = np.float32(repeats / 7)
    parts = [
        Normal(covariance_type=covariance[:4]).fit(points[start == k], weights[start == k])
        for k in range(3)
    ]
    priors = np.float32(np.bincount(start, weights) / weights.sum())
    oracle = GeneralMixtureModel(parts, priors, max_iter=5, tol=-np.inf).fit(points, weights)
    ours = exact_em(points, covariance, start, 6, weights)
    np.testing.assert_allclose(ours.posteriors.T, oracle.predict_proba(points), atol=2e-3)


@pytest.mark.parametrize("covariance", COVARIANCES)
def test_the_reference_engine_agrees_with_ours(covariance):
    need_module("pomegranate")
    points, _, _, repeats = blobs(points=2000)
    ours, theirs = (
        fit_mixture(points, repeats, resolve_settings(topics=3, covariance=covariance, engine=name))
        for name in ("native", "reference")
    )
    np.testing.assert_allclose(ours.posteriors, theirs.posteriors, atol=0.05)


@pytest.mark.parametrize("covariance", ["full", "tied"])
def test_precision_weights_scale_each_points_covariance(covariance):
    points, _, start, repeats = blobs(points=200, dimensions=80)
    weights = repeats / repeats.mean()
    start = start % 2
    means = [np.average(points[start == k], 0, weights[start == k]) for k in range(2)]
    scatters = np.zeros((2, 80, 80))
    for point, k, weight in zip(points, start, weights, strict=True):
        scatters[k] += weight * np.outer(point - means[k], point - means[k])
    sizes, ridge = np.bincount(start), points.var(axis=0).mean() * np.eye(80)
    spreads = (scatters + ridge) / sizes[:, None, None]
    if covariance == "tied":
        spreads[:] = (scatters.sum(axis=0) + ridge) / 200
    expected = [
        [multivariate_normal.logpdf(points[n], means[k], spreads[k] / weights[n]) for n in range(9)]
        for k in range(2)
    ]
    ours = run_em(Gaussians(points, covariance, repeats), one_hot(start, 2), 1)
    np.testing.assert_allclose(ours.log_densities[:, :9], expected, rtol=1e-3)


@pytest.mark.parametrize("covariance", COVARIANCES)
def test_likelihood_never_falls(covariance):
    points, _, start, repeats = blobs(distance=0.5)
    rises = np.diff(exact_em(points, covariance, start, 20, repeats).likelihoods)
    assert rises.min() > -1e-5
    assert rises.sum() > 0.01


@pytest.mark.parametrize("engine", ["native", "reference"])
@pytest.mark.parametrize("covariance", COVARIANCES)
@pytest.mark.parametrize("distinct", [1, 2, 7])
def test_fewer_points_than_topics_or_dimensions(distinct, covariance, engine):
    if engine == "reference":
        need_module("pomegranate")
    points = np.tile(blobs(distinct, 30)[0], (2, 1))
    settings = resolve_settings(topics=9, covariance=covariance, engine=engine)
    mixture = fit_mixture(points, np.ones(len(points)), settings)
    assert np.isfinite(mixture.log_densities).all()
    np.testing.assert_allclose(mixture.posteriors.sum(axis=0), 1, rtol=1e-5)


def test_one_seed_gives_the_same_bits_on_any_number_of_threads():
    points, _, _, repeats = blobs()
    settings = resolve_settings(topics=4, covariance="full")
    one, two = (fit_mixture(points, repeats, settings, threads).posteriors for threads in (1, 2))
    np.testing.assert_array_equal(one, two)


def test_pomegranate_refuses_precision_weights():
    settings = resolve_settings(engine="reference", point_weights="precision")
    with pytest.raises(DataError, match="repeat counts"):
        fit_mixture(blobs()[0], np.ones(600), settings)


def test_kmeans_finds_distinct_clusters():
    points, truth, _, repeats = blobs(distance=8)
    labels = kmeans(points, 3, np.random.default_rng(0), 20, weights=repeats)
    assert adjusted_rand_score(truth, labels) == 1


def test_moderation_zeroes_what_is_under_gamma_percent_of_the_mid_range():
    posteriors = np.array([[1, 0.966, 0.964], [0, 0.034, 0.036]])
    kept = moderate(posteriors, resolve_settings(moderation=7))
    np.testing.assert_array_equal(kept, [[1, 0.966, 0.964], [0, 0, 0.036]])


def test_a_word_keeps_its_best_topic_under_the_floor():
    posteriors = np.array([[0.28, 0.26, 0.24, 0.22], [0.6, 0.31, 0.09, 0]]).T
    kept = moderate(posteriors, resolve_settings(moderation=0, min_posterior=0.3))
    np.testing.assert_array_equal(kept.T, [[0.28, 0, 0, 0], [0.6, 0.31, 0, 0]])
