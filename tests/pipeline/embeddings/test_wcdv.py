import sys

import numpy as np
import pytest
from scipy.integrate import trapezoid
from scipy.special import softmax
from scipy.stats import norm

from corpusvec.pipeline.embeddings import training as training_module
from corpusvec.pipeline.embeddings.energy import Layout, add_gradients
from corpusvec.pipeline.embeddings.training import Training
from corpusvec.pipeline.embeddings.wcdv import train_wcdv
from corpusvec.pipeline.errors import DataError
from corpusvec.pipeline.extras import import_extra
from corpusvec.pipeline.lanes import padded
from corpusvec.pipeline.ragged import Ragged
from corpusvec.pipeline.settings import resolve_settings
from tests.needs import need_module


def random_words(words, components, dimensions, diagonal, seed=0):
    rng = np.random.default_rng(seed)
    layout = Layout.of(components, dimensions, diagonal)
    table = padded(np.zeros((words, layout.first_logit + components)))
    for part in layout.split(table):
        part[:] = 0.4 * rng.normal(size=part.shape)
    return table, np.float32(rng.uniform(0.5, 2, words)), layout


@pytest.mark.parametrize("diagonal", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_the_loss_matches_numerical_integration(diagonal, seed):
    table, weights, layout = random_words(4, 3, 2, diagonal, seed)
    means, log_variances, logits = layout.split(table.astype(float))
    axis = np.linspace(-12, 12, 301)
    deviations = np.sqrt(np.exp(log_variances) / weights[:, None, None])
    marginals = norm.pdf(axis, means[..., None], deviations[..., None])
    shares = softmax(logits, axis=1)
    densities = np.einsum("wk,wkx,wky->wxy", shares, marginals[:, :, 0], marginals[:, :, 1])

    def log_kernel(a, b):
        return np.log(trapezoid(trapezoid(densities[a] * densities[b], axis), axis))

    expected = sum(max(1 - log_kernel(0, 1) + log_kernel(word, word + 2), 0) for word in (0, 1))
    pairs = np.array([[0, 2], [1, 3], [0, 1]])
    loss = add_gradients(table, weights, layout, np.arange(4), pairs, np.zeros_like(table))
    assert loss == pytest.approx(expected, abs=1e-4)
    assert loss > 0


@pytest.mark.parametrize("diagonal", [False, True])
@pytest.mark.parametrize(("components", "dimensions"), [(1, 8), (3, 11)])
def test_gradients_match_autodiff(diagonal, components, dimensions):
    need_module("tensorflow")
    from corpusvec.pipeline.embeddings.on_tensorflow import hinge_loss, tf

    table, weights, layout = random_words(9, components, dimensions, diagonal)
    words = np.random.default_rng(1).integers(9, size=16)
    together = [(a, b) for b in range(8) for a in range(max(b - 3, 0), b)]
    pairs = np.array([(n, n + 8) for n in range(8)] + together)
    triples = words[[(a, b, a + 8) for pair in together for a, b in (pair, pair[::-1])]]
    by_position = np.zeros((16, table.shape[1]), np.float32)
    loss = add_gradients(table, weights, layout, words, pairs, by_position)
    gradients = np.zeros_like(table)
    np.add.at(gradients, words, by_position)

    variable = tf.Variable(table)
    with tf.GradientTape() as tape:
        expected = hinge_loss(tf.gather(variable, triples), tf.gather(weights, triples), layout)
    assert loss == pytest.approx(float(expected), rel=1e-4)
    oracle = tf.convert_to_tensor(tape.gradient(expected, variable)).numpy()
    assert np.abs(oracle).max() > 1
    np.testing.assert_allclose(gradients, oracle, atol=5e-3)


def train(training=Training(), **chosen):  # noqa: B008
    """On documents that use either the even words or the odd ones."""
    rng = np.random.default_rng(0)
    documents = Ragged.from_lists([2 * rng.integers(10, size=n % 70) + n % 2 for n in range(200)])
    counts = np.bincount(documents.values)
    small = {"dimensions": 10, "components": 2, "epochs": 4, "subsample": 0}
    settings = resolve_settings(method="wcdv", **small | chosen)
    return train_wcdv(documents, counts, counts / counts.sum() + 0.01, settings, training)


@pytest.mark.parametrize(
    "chosen",
    [
        {},
        {"covariance": "diagonal"},
        {"point_weights": "none", "components": 1},
        {"engine": "reference"},
        {"train_threads": 2},
    ],
    ids=str,
)
def test_words_that_occur_together_end_up_together(chosen):
    if "engine" in chosen:
        need_module("tensorflow")
    means, shares = train(**chosen)
    centres = np.einsum("wk,wkd->wd", shares, means)
    distances = np.linalg.norm(centres[:, None] - centres, axis=2) + 1e9 * np.eye(20)
    assert (distances.argmin(axis=1) % 2 == np.arange(20) % 2).all()
    np.testing.assert_allclose(shares.sum(axis=1), 1, rtol=1e-5)


def test_a_resumed_run_gives_the_same_bits(monkeypatch):
    class KeepFirst:
        bundle = None

        def load(self):
            return self.bundle

        def save(self, bundle):
            self.bundle = self.bundle or (bundle[0], {k: v.copy() for k, v in bundle[1].items()})

    monkeypatch.setattr(training_module, "CHECKPOINT_SECONDS", 0)
    seen = []
    training = Training(checkpoints=KeepFirst(), on_epoch=lambda done, _: seen.append(done))
    whole, resumed = train(training), train(training)
    assert seen == [1, 2, 3, 4, 2, 3, 4]
    np.testing.assert_array_equal(whole[0], resumed[0])


def test_full_covariance_is_refused():
    with pytest.raises(DataError, match="spherical or diagonal"):
        train(covariance="full")


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    with pytest.raises(DataError, match=r"pip install 'corpusvec\[tensorflow\]'"):
        import_extra("tensorflow")
