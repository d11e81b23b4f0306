"""Our trainers against the papers' libraries, side by side and on every core."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness import Table, timed
from benchmarks.trial import Split, Trial
from corpusvec.pipeline.embeddings.skipgram import train_skipgram
from corpusvec.pipeline.embeddings.training import Training
from corpusvec.pipeline.embeddings.wcdv import train_wcdv
from corpusvec.pipeline.mixtures.em import one_hot, run_em
from corpusvec.pipeline.mixtures.fit import point_weights
from corpusvec.pipeline.mixtures.gaussian import Gaussians
from corpusvec.pipeline.mixtures.kmeans import kmeans
from corpusvec.pipeline.ragged import Array
from corpusvec.pipeline.settings import Covariance
from corpusvec.pipeline.vectors.methods import group_components

_THREADS = os.cpu_count() or 1
_ITERATIONS = 10
_TOPICS = 10  # more leave one too small for a full covariance with no ridge, as pomegranate's is


def measure(corpora: Path) -> Iterator[Table]:
    news = Trial(Split.load(corpora, "20ng"), preset="paper", epochs=3, min_count=5)
    vectors = news.learn(method="average", dimensions=200, train_threads=_THREADS).words.vectors
    weights = point_weights(news.vocabulary.frequencies)
    rows = [
        _wcdv(Trial(Split.load(corpora, "snippets"), method="wcdv", preset="paper", min_count=10)),
        _mixture(vectors, weights, "full"),
        _mixture(vectors, weights, "diagonal"),
        _spherical(news),
    ]
    yield Table(
        "Training speed",
        f"Seconds on {_THREADS} cores. WCDV: snippets with the paper preset, timed from the end "
        "of the first of its 10 epochs, which compiles. Others: the best of 2-3 runs. Mixtures: "
        f"{len(vectors):,} word vectors of 20ng, 200 dimensions, {_TOPICS} components, "
        f"{_ITERATIONS} iterations from one start, against pomegranate's own loop. Skip-gram: "
        "3 epochs of 20ng with the paper preset and minimum count 5.",
        ["task", "ours", "peer", "peer's time", "speed-up", "same result?"],
        [
            [task, f"{a:.2f}", peer, f"{b:.2f}", f"{b / a:.1f}x", note]
            for task, a, peer, b, note in rows
        ],
    )


def _wcdv(trial: Trial) -> tuple[str, float, str, float, str]:
    def train(engine: str) -> tuple[float, float]:
        ends: list[float] = []
        training = Training(_THREADS, on_epoch=lambda *_: ends.append(perf_counter()))
        settings, frequencies = trial.settings_with(engine=engine), trial.vocabulary.frequencies
        corpus = trial.documents, trial.vocabulary.counts, point_weights(frequencies)
        words = group_components(*train_wcdv(*corpus, settings, training), frequencies, settings)
        return ends[-1] - ends[0], trial.accuracy(trial.recompose(words, c_grid=[]))

    (ours, accuracy), (theirs, their_accuracy) = train("native"), train("reference")
    note = f"accuracy {accuracy:.1f} and {their_accuracy:.1f}"
    return "WCDV", ours, "TensorFlow with XLA", theirs, note


def _mixture(
    points: Array, weights: Array, covariance: Covariance
) -> tuple[str, float, str, float, str]:
    from pomegranate.distributions import Normal
    from pomegranate.gmm import GeneralMixtureModel

    weights = weights.astype(np.float32)
    labels = kmeans(points, _TOPICS, np.random.default_rng(0), 20)
    # A fifth of the points start elsewhere, because a small cluster crashes pomegranate.
    labels[::5] = np.arange(len(labels[::5])) % _TOPICS

    def ours() -> Array:
        with threadpool_limits(1, "blas"):
            family = Gaussians(points, covariance, regularisation=0, threads=_THREADS)
            return run_em(family, one_hot(labels, _TOPICS), _ITERATIONS, weights, 0).posteriors.T

    def theirs() -> Any:
        parts = [
            Normal(covariance_type=covariance[:4]).fit(points[labels == k], weights[labels == k])
            for k in range(_TOPICS)
        ]
        priors = (np.bincount(labels, weights) / weights.sum(dtype=float)).astype(np.float32)
        model = GeneralMixtureModel(parts, priors, max_iter=_ITERATIONS - 1, tol=-np.inf)
        return model.fit(points, weights).predict_proba(points).numpy()

    (a, first), (b, second) = (
        min((timed(run) for _ in range(2)), key=lambda r: r[0]) for run in (ours, theirs)
    )
    agreement = np.mean(first.argmax(axis=1) == second.argmax(axis=1))
    return f"mixture, {covariance}", a, "pomegranate", b, f"{agreement:.1%} in the same topic"


def _spherical(trial: Trial) -> tuple[str, float, str, float, str]:
    train = partial(train_skipgram, trial.documents, trial.vocabulary.counts)
    both = trial.settings_with(spherical=True), trial.settings
    rounds = [[timed(partial(train, one, Training(_THREADS)))[0] for one in both] for _ in range(3)]
    spherical, plain = map(min, zip(*rounds, strict=True))
    return "spherical skip-gram", spherical, "our plain skip-gram", plain, "-"
