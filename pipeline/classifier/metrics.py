"""Accuracy, precision, recall and F1 from counts that add up across blocks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from corpusvec.pipeline.classifier.examples import membership
from corpusvec.pipeline.ragged import Array, Ragged


@dataclass(frozen=True)
class Tally:
    documents: int
    exact: int  # documents whose labels were all right
    hits: Array
    actual: Array
    predicted: Array
    confusion: Array  # [true, predicted], of the rows with one of each

    @classmethod
    def of(cls, truth: Ragged, predicted: Ragged, classes: int) -> Self:
        """Count the labelled rows."""
        labelled = np.flatnonzero(truth.lengths)
        truth, predicted = truth.take(labelled), predicted.take(labelled)
        actual, chosen = membership(truth, classes), membership(predicted, classes)
        single = np.flatnonzero((truth.lengths == 1) & (predicted.lengths == 1))
        pairs = truth.take(single).values.astype(np.int64) * classes + predicted.take(single).values
        return cls(
            len(labelled),
            int((actual == chosen).all(axis=1).sum()),
            (actual & chosen).sum(axis=0),
            actual.sum(axis=0),
            chosen.sum(axis=0),
            np.bincount(pairs, minlength=classes**2).reshape(classes, classes),
        )

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(**{name: value + vars(other)[name] for name, value in vars(self).items()})


def f1_scores(hits: Array, actual: Array, predicted: Array) -> tuple[float, Array]:
    """Micro F1, and the F1 of each class that occurs or was predicted."""
    sizes = actual + predicted
    return float(2 * hits.sum() / max(sizes.sum(), 1)), 2 * hits[sizes > 0] / sizes[sizes > 0]


def score_report(tally: Tally, names: Sequence[str]) -> dict[str, Any]:
    """Scores from 0 to 1. Precision, recall and F1 are macro averages, as in scikit-learn."""
    seen = np.flatnonzero(tally.actual + tally.predicted).tolist()
    micro_f1, f1 = f1_scores(tally.hits, tally.actual, tally.predicted)
    columns = {
        "precision": tally.hits[seen] / np.maximum(tally.predicted[seen], 1),
        "recall": tally.hits[seen] / np.maximum(tally.actual[seen], 1),
        "f1": f1,
    }
    per_class = {
        names[number]: {name: float(column[row]) for name, column in columns.items()}
        | {"support": int(tally.actual[number])}
        for row, number in enumerate(seen)
    }
    return {
        "documents": tally.documents,
        "accuracy": tally.exact / max(tally.documents, 1),
        **{name: float(column.sum() / max(len(seen), 1)) for name, column in columns.items()},
        "micro_f1": micro_f1,
        "per_class": per_class,
        "confusion": {
            "labels": [names[number] for number in seen],
            "counts": tally.confusion[np.ix_(seen, seen)].tolist(),
        },
    }
