"""Skip-gram with negative sampling, on lock-free threads.

word2vec draws negatives for every (word, context) pair. Here a word draws one set for its whole
window, and weighs it by the number of pairs. The expected gradient is the same, and a step costs
about window + negatives dot products in place of window * negatives.
"""

from typing import NamedTuple

import numpy as np

from corpusvec.pipeline.embeddings.replicas import Replicas
from corpusvec.pipeline.embeddings.training import Training, epoch_count, run_epochs
from corpusvec.pipeline.kernels import in_threads, inlined, kernel
from corpusvec.pipeline.lanes import (
    LANES,
    load,
    multiply_add,
    padded,
    prefetch_row,
    spread,
    store,
    total,
)
from corpusvec.pipeline.ragged import Array, Ragged
from corpusvec.pipeline.settings import Settings

# Spherical vectors train at about the length that plain ones reach, so one rate suits both.
SPHERE_RADIUS = 3.0
# A word repeated many times in a row piles up steps. These two bounds keep that from diverging.
_LONGEST_VECTOR = 8.0
_LARGEST_STEP = 0.1
_DRAWS = 2  # for each negative asked for; with one, noise cost a point of accuracy on long texts
_AT_ONCE = 4  # targets that share each load of the word's vector
_FINAL_RATE = 1e-4
# A merge visits every word, so a thread first trains on this many tokens for each.
_TOKENS_A_WORD, _FEWEST_WORDS = 4, 5000


class Sampling(NamedTuple):
    """Which words, contexts and negatives a step sees."""

    keep: Array  # a word's chance to survive subsampling
    noise: Array  # shuffled words, in proportion to count ** 0.75
    window: int
    negatives: int

    @staticmethod
    def of(counts: Array, settings: Settings) -> "Sampling":
        # Thinning words of below-average count would leave a tiny vocabulary nothing to train on.
        ratio = max(settings.subsample * counts.sum(), counts.mean()) / counts
        keep = np.sqrt(ratio) + ratio if settings.subsample else np.ones(len(counts))
        mass = np.cumsum(counts**0.75)
        ends = np.round(mass / mass[-1] * max(2**19, 16 * len(counts))).astype(np.int64)
        noise = np.repeat(np.arange(len(counts), dtype=np.int32), np.diff(ends, prepend=0))
        np.random.default_rng(settings.seed).shuffle(noise)
        return Sampling(keep.astype(np.float32), noise, settings.window, settings.negatives)


def train_skipgram(
    documents: Ragged,
    counts: Array,
    settings: Settings,
    training: Training,
    start: Array | None = None,
) -> tuple[Array, Array]:
    """Input and output embeddings, each (words, dimensions), from documents of word ids."""
    words, dimensions = len(counts), settings.dimensions
    if start is None:
        start = np.random.default_rng(settings.seed).uniform(-1, 1, (words, dimensions))
        start /= dimensions
    threads = training.threads_for(settings)
    inputs = padded(start)
    outputs = Replicas(words, dimensions, threads)
    sampling = Sampling.of(counts, settings)
    epochs = epoch_count(settings, len(documents.values))
    merged_after = _TOKENS_A_WORD * max(words, _FEWEST_WORDS) * threads
    rounds = -(-len(documents.values) // merged_after) if threads > 1 else 1
    rates = np.linspace(settings.learning_rate, _FINAL_RATE, epochs * rounds + 1)
    bounds = (SPHERE_RADIUS, SPHERE_RADIUS) if settings.spherical else (0.0, _LONGEST_VECTOR)

    def train_share(job: tuple[int, int, Array, np.uint64]) -> None:
        step, thread, order, seed = job
        # The spare output row fills the last group of targets, at zero weight.
        tables = inputs, outputs.of(thread), words + thread
        share, schedule = (documents.values, documents.offsets, order), rates[step : step + 2]
        _train(*tables, *share, sampling, (schedule[0], schedule[1]), bounds, seed)

    def train_epoch(epoch: int) -> None:
        random = np.random.default_rng([settings.seed, epoch])
        shares = iter(_even_shares(documents, random.permutation(len(documents)), rounds * threads))
        outputs.reset()  # a checkpoint may have been loaded
        for step in range(epoch * rounds, (epoch + 1) * rounds):
            seeds = random.integers(1, 2**63, threads, np.uint64)
            jobs = [(step, thread, next(shares), seed) for thread, seed in enumerate(seeds)]
            in_threads(train_share, jobs, threads)
            outputs.merge()

    state = {"inputs": inputs, "outputs": outputs.merged}
    run_epochs(state, epochs, train_epoch, training, f"skip-gram of {words} words")
    if settings.spherical:
        inputs /= np.linalg.norm(inputs, axis=1, keepdims=True)
        outputs.merged *= SPHERE_RADIUS
    return inputs[:, :dimensions].copy(), outputs.merged[:, :dimensions].copy()


def _even_shares(documents: Ragged, order: Array, count: int) -> list[Array]:
    ends = documents.lengths[order].cumsum()
    return np.split(order, ends.searchsorted(np.arange(1, count) * ends[-1] // count))


@kernel
def _advance(state: np.uint64) -> tuple[np.uint64, int]:
    """The next state of a linear congruential generator, and 24 random bits."""
    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return state, int(np.int64(state >> np.uint64(40)))


@kernel
def _train(
    inputs: Array,
    outputs: Array,
    spare: int,
    ids: Array,
    offsets: Array,
    order: Array,
    sampling: Sampling,
    schedule: tuple[float, float],
    bounds: tuple[float, float],
    state: np.uint64,
) -> None:
    keep, noise, window, negatives = sampling
    draws = _DRAWS * negatives
    lengths = offsets[order + 1] - offsets[order]
    kept = np.empty(lengths.max() if len(order) else 0, np.int32)
    targets = np.empty(2 * window + draws + LANES, np.int64)
    steps = np.zeros(len(targets), np.float32)
    change = np.zeros((1, inputs.shape[1]), np.float32)
    rate, decay = schedule[0], (schedule[0] - schedule[1]) / max(lengths.sum(), 1)
    for document in order:
        length = 0
        for position in range(offsets[document], offsets[document + 1]):
            state, bits = _advance(state)
            kept[length] = ids[position]
            length += bits < keep[ids[position]] * 2**24
        state, bits = _advance(state)
        cursor = bits % len(noise)
        for centre in range(length if length > 1 else 0):
            state, bits = _advance(state)
            reach = 1 + (bits * window >> 24)
            contexts = 0
            for position in range(max(centre - reach, 0), min(centre + reach + 1, length)):
                targets[contexts] = kept[position]
                contexts += position != centre
            used = contexts + draws
            for target in range(contexts, used):
                cursor = cursor + 1 if cursor + 1 < len(noise) else 0
                targets[target] = noise[cursor]
            for target in range(used, used + _AT_ONCE):
                targets[target] = spare
            prefetch_row(inputs, kept[min(centre + 2, length - 1)])
            for ahead in range(cursor + 1, min(cursor + 1 + draws, len(noise))):
                prefetch_row(outputs, noise[ahead])
            _score(inputs, kept[centre], outputs, targets, used, steps)
            _size_steps(steps, contexts, used, np.float32(rate))
            _update(inputs, kept[centre], outputs, targets, used, steps, change)
            _bound_length(inputs, kept[centre], bounds)
        rate -= decay * (offsets[document + 1] - offsets[document])


@kernel
def _sigmoid(score: np.float32) -> np.float32:
    """Within 0.003 of the logistic function; unlike `exp`, it vectorizes."""
    power = np.float32(1) - min(max(score, np.float32(-12)), np.float32(12)) * np.float32(1 / 256)
    for _ in range(8):
        power *= power
    return np.float32(1) / (np.float32(1) + power)


@inlined
def _size_steps(steps: Array, contexts: int, used: int, rate: np.float32) -> None:
    """Turn scores into step sizes: contexts come first, then negatives, then spares."""
    weight, largest = rate * np.float32(contexts / _DRAWS), np.float32(_LARGEST_STEP)
    for target in range(-(-used // LANES) * LANES):
        chance = _sigmoid(steps[target])
        step = rate - rate * chance if target < contexts else -min(weight * chance, largest)
        steps[target] = step if target < used else np.float32(0)


@inlined
def _score(inputs: Array, word: int, outputs: Array, targets: Array, used: int, out: Array) -> None:
    for first in range(0, used, _AT_ONCE):
        a, b, c, d = targets[first], targets[first + 1], targets[first + 2], targets[first + 3]
        sum_a = sum_b = sum_c = sum_d = spread(0)
        for column in range(0, inputs.shape[1], LANES):
            vector = load(inputs, word, column)
            sum_a = multiply_add(vector, load(outputs, a, column), sum_a)
            sum_b = multiply_add(vector, load(outputs, b, column), sum_b)
            sum_c = multiply_add(vector, load(outputs, c, column), sum_c)
            sum_d = multiply_add(vector, load(outputs, d, column), sum_d)
        out[first], out[first + 1] = total(sum_a), total(sum_b)
        out[first + 2], out[first + 3] = total(sum_c), total(sum_d)


@inlined
def _update(
    inputs: Array, word: int, outputs: Array, targets: Array, used: int, steps: Array, change: Array
) -> None:
    """Move each target along the word's vector, then the word along theirs."""
    for first in range(0, used, _AT_ONCE):
        rows = targets[first], targets[first + 1], targets[first + 2], targets[first + 3]
        sizes = steps[first], steps[first + 1], steps[first + 2], steps[first + 3]
        for column in range(0, inputs.shape[1], LANES):
            vector, gathered = load(inputs, word, column), load(change, 0, column)
            for member in range(_AT_ONCE):
                target, size = load(outputs, rows[member], column), spread(sizes[member])
                gathered = multiply_add(size, target, gathered)
                store(outputs, rows[member], column, multiply_add(size, vector, target))
            store(change, 0, column, gathered)
    for column in range(0, inputs.shape[1], LANES):
        moved = multiply_add(spread(1), load(change, 0, column), load(inputs, word, column))
        store(inputs, word, column, moved)
        store(change, 0, column, spread(0))


@inlined
def _bound_length(inputs: Array, word: int, bounds: tuple[float, float]) -> None:
    squares = spread(0)
    for column in range(0, inputs.shape[1], LANES):
        squares = multiply_add(load(inputs, word, column), load(inputs, word, column), squares)
    length = np.sqrt(total(squares))
    if length > bounds[1] or 0 < length < bounds[0]:
        scale = spread(min(max(length, bounds[0]), bounds[1]) / length)
        for column in range(0, inputs.shape[1], LANES):
            store(inputs, word, column, multiply_add(scale, load(inputs, word, column), spread(0)))
