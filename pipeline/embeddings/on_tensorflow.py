"""WCDV on TensorFlow, the reference engine: autodiff and XLA, on a GPU where there is one."""

from typing import Any

import numpy as np

from corpusvec.pipeline.embeddings.energy import MARGIN, Layout
from corpusvec.pipeline.embeddings.wcdv import LOG_LIMIT, MixtureWords, draw_contexts
from corpusvec.pipeline.extras import import_extra
from corpusvec.pipeline.ragged import Array, Ragged, offsets_of

tf = import_extra("tensorflow")

_BATCH = 256
_BATCHES_A_CALL = 64  # XLA compiles for one shape


class TensorFlowTrainer:
    """Advances the words over documents, in batches of (word, context, negative) triples."""

    def __init__(self, words: MixtureWords) -> None:
        self.words = words
        self.table, self.squares = tf.Variable(words.table), tf.Variable(words.squares)
        self.weights = tf.constant(words.weights)
        self.run = tf.function(self._run, jit_compile=True)

    def __call__(self, documents: Ragged, rng: np.random.Generator) -> None:
        self.table.assign(self.words.table)  # which a checkpoint may have restored
        self.squares.assign(self.words.squares)
        triples, size = self._triples(documents, rng), _BATCHES_A_CALL * _BATCH
        for first in range(0, len(triples), size):
            part = triples[first : first + size]
            # A filler's context is its negative, so its gradient is zero.
            filled = np.pad(part, ((0, size - len(part)), (0, 0))).reshape(-1, _BATCH, 3)
            self.run(filled, tf.constant(-(-len(part) // _BATCH)))
        self.words.table[:], self.words.squares[:] = self.table.numpy(), self.squares.numpy()

    def _triples(self, documents: Ragged, rng: np.random.Generator) -> Array:
        reaches, _ = draw_contexts(documents, self.words.sampling, rng)
        later = np.repeat(np.arange(len(reaches)), reaches)
        earlier = later - 1 - (np.arange(len(later)) - offsets_of(reaches)[later])
        pairs = documents.values[np.r_[np.c_[earlier, later], np.c_[later, earlier]]]
        triples = np.c_[pairs, rng.choice(self.words.sampling.noise, len(pairs))]
        return np.asarray(triples[rng.permutation(len(triples))])

    def _run(self, batches: Any, count: Any) -> None:
        def step(number: Any, table: Any, squares: Any) -> tuple[Any, Any, Any]:
            triples = batches[number]
            rows = tf.gather(table, triples)
            with tf.GradientTape() as tape:
                tape.watch(rows)
                loss = hinge_loss(rows, tf.gather(self.weights, triples), self.words.layout)
            gradients, places = tape.gradient(loss, rows), triples[..., None]
            squares = tf.tensor_scatter_nd_add(squares, places, gradients**2)
            moves = self.words.rate * gradients * tf.math.rsqrt(tf.gather(squares, triples))
            return number + 1, tf.tensor_scatter_nd_sub(table, places, moves), squares

        state = 0, self.table.value(), self.squares.value()
        _, table, squares = tf.while_loop(lambda number, *_: number < count, step, state)
        first_log = self.words.layout.first_variance
        logs = tf.clip_by_value(table[:, first_log:], -LOG_LIMIT, LOG_LIMIT)
        self.table.assign(tf.concat([table[:, :first_log], logs], axis=1))
        self.squares.assign(squares)


def hinge_loss(rows: Any, weights: Any, layout: Layout) -> Any:
    """Eq. 19, summed over (n, 3, row) parameters of word, context and negative."""
    shape = -1, 3, layout.components
    means = tf.reshape(rows[..., : layout.first_variance], (*shape, layout.stride))
    logs = rows[..., layout.first_variance : layout.first_logit]
    variances = tf.exp(tf.reshape(logs, (*shape, layout.variances))) / weights[..., None, None]
    log_shares = tf.nn.log_softmax(rows[..., layout.first_logit :][..., : layout.components])
    means = means[..., : layout.dimensions]

    def log_energy(other: int) -> Any:
        ours, theirs = means[:, 0], means[:, other]
        both = variances[:, 0, :, None] + variances[:, other, None]
        if layout.variances == 1:  # as a matrix product, which XLA runs faster
            lengths = tf.reduce_sum(ours**2, -1)[:, :, None] + tf.reduce_sum(theirs**2, -1)[:, None]
            squares = (lengths - 2 * tf.matmul(ours, theirs, transpose_b=True))[..., None]
        else:
            squares = (ours[:, :, None] - theirs[:, None]) ** 2
        volumes = layout.dimensions / layout.variances * tf.math.log(2 * np.pi * both)
        partial = -0.5 * tf.reduce_sum(squares / both + volumes, -1)
        cells = log_shares[:, 0, :, None] + log_shares[:, other, None] + partial
        return tf.reduce_logsumexp(cells, (1, 2))

    return tf.reduce_sum(tf.nn.relu(MARGIN - log_energy(1) + log_energy(2)))
