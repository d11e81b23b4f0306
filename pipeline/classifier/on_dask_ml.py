"""The reference classifier: dask-ml's `Incremental` over scikit-learn's SGD, block after block."""

from dataclasses import replace

import dask.array as da
import numpy as np
from dask.delayed import Delayed
from dask_ml.wrappers import Incremental
from sklearn.linear_model import SGDClassifier

from corpusvec.pipeline.classifier.examples import Examples
from corpusvec.pipeline.classifier.linear import LinearView
from corpusvec.pipeline.classifier.sample import Survey
from corpusvec.pipeline.errors import DataError
from corpusvec.pipeline.ragged import Array
from corpusvec.pipeline.tasks import compute, task

_EPOCHS = 5
_FEWEST_UPDATES = 50_000


def fit_on_dask_ml(
    nodes: list[Delayed], fit: LinearView, class_weights: Array, survey: Survey, seed: int
) -> LinearView:
    """Approximate the same objective at `fit.c`. The client holds one number a labelled row."""
    if survey.multi_label:
        raise DataError("the reference classifier takes one label a row: drop --engine reference")
    labels = compute([task(_labels, node) for node in nodes])
    blocks = [
        da.from_delayed(task(_vectors, node), (len(part), len(fit.weights)), np.float64)
        for node, part in zip(nodes, labels, strict=True)
        if len(part)
    ]
    # SGD forgets the early classes of a file that is sorted by class.
    order = np.random.default_rng(seed).permutation(survey.rows)
    vectors = da.concatenate(blocks)[order].persist()
    truth = da.from_array(np.concatenate(labels)[order], vectors.chunks[:1])
    descent = SGDClassifier(
        "modified_huber",  # the squared hinge, but linear far on the wrong side
        alpha=1 / (fit.c * survey.rows),
        learning_rate="constant",
        eta0=0.1 / float((vectors**2).sum(axis=1).max().compute() + 1),
        average=True,
        class_weight=dict(enumerate(class_weights.tolist())),
        random_state=seed,
    )
    model = Incremental(descent, random_state=seed)
    for _ in range(min(max(_EPOCHS, _FEWEST_UPDATES // survey.rows), 10 * _EPOCHS)):
        model.partial_fit(vectors, truth, classes=np.arange(len(class_weights)))
    weights, biases = model.coef_.T, model.intercept_
    if len(class_weights) == 2:  # scikit-learn keeps only the second class's column
        weights, biases = np.hstack([-weights, weights]), np.hstack([-biases, biases])
    return replace(fit, weights=weights.astype(np.float32), biases=biases.astype(np.float32))


def _labels(block: Examples) -> Array:
    return block.labels().values


def _vectors(block: Examples) -> Array:
    return block.vectors()[block.labels().lengths > 0].astype(np.float64)
