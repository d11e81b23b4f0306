"""WCDV's training: each word is a Gaussian mixture, moved by Adagrad on lock-free threads."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from corpusvec.pipeline.embeddings.energy import Layout, add_gradients
from corpusvec.pipeline.embeddings.skipgram import Sampling
from corpusvec.pipeline.embeddings.training import Training, epoch_count, run_epochs
from corpusvec.pipeline.errors import DataError
from corpusvec.pipeline.kernels import in_threads, kernel
from corpusvec.pipeline.lanes import padded
from corpusvec.pipeline.mixtures.em import softmax
from corpusvec.pipeline.ragged import Array, Ragged
from corpusvec.pipeline.settings import Settings

LOG_LIMIT = 12.0  # on log variances and logits, so that their exponentials stay in range
_FIRST_SQUARES = 1e-4
_SPAN = 32  # words that share one update
_CHUNK_TOKENS = 200_000


@dataclass(frozen=True)
class MixtureWords:
    """The state of a training run, which either engine can advance."""

    layout: Layout
    table: Array  # a row of parameters a word
    squares: Array  # Adagrad's sums of squared gradients
    weights: Array  # ω, by which a word's variances are divided
    sampling: Sampling
    rate: float


def train_wcdv(
    documents: Ragged,
    counts: Array,
    weights: Array,
    settings: Settings,
    training: Training,
    start: Array | None = None,
) -> tuple[Array, Array]:
    """The (words, K, d) means and (words, K) mixture weights, from documents of word ids."""
    words = _initial_words(counts, weights, settings, start)
    advance: Callable[[Ragged, np.random.Generator], None] = partial(_advance, words)
    threads = training.threads_for(settings)
    if settings.engine == "reference":
        from corpusvec.pipeline.embeddings.on_tensorflow import TensorFlowTrainer

        advance, threads = TensorFlowTrainer(words), 1
    chunks = threads * -(-len(documents.values) // (threads * _CHUNK_TOKENS))

    def train_epoch(epoch: int) -> None:
        order = np.random.default_rng([settings.seed, epoch]).permutation(len(documents))

        def train_chunk(chunk: int) -> None:
            rng = np.random.default_rng([settings.seed, epoch, chunk + 1])
            advance(_subsample(documents.take(order[chunk::chunks]), words.sampling, rng), rng)

        in_threads(train_chunk, range(chunks), threads)

    state = {"table": words.table, "squares": words.squares}
    run_epochs(state, epoch_count(settings, len(documents.values)), train_epoch, training, "wcdv")
    means, _, logits = words.layout.split(words.table)
    return means.copy(), softmax(logits.T.copy())[0].T.copy()


def _initial_words(
    counts: Array, weights: Array, settings: Settings, start: Array | None
) -> MixtureWords:
    """As word2gm starts: means uniform in ±√(3/d), equal variances, equal mixture weights."""
    if settings.covariance not in ("spherical", "diagonal"):
        raise DataError(f"WCDV's covariance is spherical or diagonal, not {settings.covariance}")
    components = settings.components or settings.topics
    assert components is not None
    dimensions = settings.dimensions if start is None else start.shape[1]
    layout = Layout.of(components, dimensions, settings.covariance == "diagonal")
    table = padded(np.zeros((len(counts), layout.first_logit + components), np.float32))
    means, log_variances, _ = layout.split(table)
    means[:] = np.random.default_rng(settings.seed).random(means.shape, np.float32) - 0.5
    means *= 2 * np.sqrt(3 / dimensions)
    if start is not None:
        means += start[:, None]
    log_variances[:] = np.log(settings.variance)
    weights = np.ones(len(counts)) if settings.point_weights == "none" else weights
    squares, sampling = np.full_like(table, _FIRST_SQUARES), Sampling.of(counts, settings)
    rate = settings.learning_rate
    return MixtureWords(layout, table, squares, weights.astype(np.float32), sampling, rate)


def _subsample(documents: Ragged, sampling: Sampling, rng: np.random.Generator) -> Ragged:
    chances = sampling.keep[documents.values]
    kept = np.flatnonzero(rng.random(len(chances), np.float32) < chances)
    return Ragged(documents.values[kept], kept.searchsorted(documents.offsets))


def draw_contexts(
    documents: Ragged, sampling: Sampling, rng: np.random.Generator
) -> tuple[Array, Array]:
    """For each token, how many of those before it in its document it pairs with; and a negative."""
    tokens = len(documents.values)
    places = np.arange(tokens) - np.repeat(documents.offsets[:-1], documents.lengths)
    reaches = np.minimum(rng.integers(1, sampling.window + 1, tokens), places)
    return reaches, sampling.noise[rng.integers(len(sampling.noise), size=tokens)]


def _advance(words: MixtureWords, documents: Ragged, rng: np.random.Generator) -> None:
    reaches, negatives = draw_contexts(documents, words.sampling, rng)
    model = words.table, words.squares, words.weights, words.layout
    _train(*model, documents.values, reaches, negatives, words.sampling.window, words.rate)


@kernel
def _train(
    table: Array,
    squares: Array,
    weights: Array,
    layout: Layout,
    tokens: Array,
    reaches: Array,
    negatives: Array,
    window: int,
    rate: float,
) -> None:
    """One step for each span of tokens, in which a word's pairs share its one negative."""
    span = max(_SPAN, 4 * window)
    words = np.empty(2 * (span + window), np.int64)
    pairs = np.empty(((span + 1) * (window + 1), 2), np.int64)
    gradients = np.zeros((len(words), table.shape[1]), np.float32)
    for start in range(0, len(tokens), span):
        first = end = start
        while end < min(start + span, len(tokens)):
            first = min(first, end - reaches[end])
            end += 1
        size = used = end - first
        for n in range(size):
            words[n], words[size + n] = tokens[first + n], negatives[first + n]
            pairs[n, 0], pairs[n, 1] = n, size + n
        for n in range(start - first, size):
            for other in range(n - reaches[first + n], n):
                pairs[used, 0], pairs[used, 1] = other, n
                used += 1
        add_gradients(table, weights, layout, words[: 2 * size], pairs[:used], gradients)
        _descend(table, squares, layout.first_variance, words[: 2 * size], gradients, rate)


@kernel
def _descend(
    table: Array, squares: Array, first_log: int, words: Array, gradients: Array, rate: float
) -> None:
    """Take Adagrad's step, and clear the gradients."""
    step, limit = np.float32(rate), np.float32(LOG_LIMIT)
    for n, word in enumerate(words):
        for i in range(table.shape[1]):
            gradient = gradients[n, i]
            squares[word, i] += gradient * gradient
            table[word, i] -= step * gradient / np.sqrt(squares[word, i])
            gradients[n, i] = 0
        for i in range(first_log, table.shape[1]):
            table[word, i] = min(max(table[word, i], -limit), limit)
