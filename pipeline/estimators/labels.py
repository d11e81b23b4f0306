"""scikit-learn's forms of `y`, to and from lists of class numbers."""

from dataclasses import dataclass
from itertools import chain
from typing import Any, Literal, Self

import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from corpusvec.pipeline.classifier.examples import membership
from corpusvec.pipeline.ragged import Array, Ragged, offsets_of


@dataclass(frozen=True)
class LabelSet:
    classes: Array
    numbers: Ragged
    form: Literal["single", "lists", "indicator"]

    @classmethod
    def of(cls, y: Any) -> Self:
        """From a label a row (None for none), a list a row, or a matrix of zeros and ones."""
        shape: tuple[int, ...] = getattr(y, "shape", ())
        if len(shape) == 2 and shape[1] > 1:
            member = (y.toarray() if hasattr(y, "toarray") else np.asarray(y)) != 0
            numbers = Ragged(np.nonzero(member)[1].astype(np.int32), offsets_of(member.sum(axis=1)))
            return cls(np.arange(shape[1]), numbers, "indicator")
        rows = list(column_or_1d(y, warn=True) if len(shape) == 2 else y)
        several = any(isinstance(row, list | tuple | set | np.ndarray) for row in rows)
        lists = [
            [] if row is None else list(dict.fromkeys(row)) if several else [row] for row in rows
        ]
        flat = np.array(list(chain.from_iterable(lists)))
        check_classification_targets(flat)
        classes, values = np.unique(flat, return_inverse=True)
        numbers = Ragged(values.astype(np.int32), offsets_of(list(map(len, lists))))
        return cls(classes, numbers, "lists" if several else "single")

    @property
    def names(self) -> list[str]:
        return list(map(str, self.classes))


def as_given(numbers: Ragged, classes: Array, form: str) -> Array:
    """Predictions in the form that `y` had."""
    if form == "single":
        return np.asarray(classes[numbers.values])
    if form == "indicator":
        return membership(numbers, len(classes)).astype(np.int64)
    return numbers.lists_of(classes)
