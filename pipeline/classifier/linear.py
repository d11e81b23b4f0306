"""One view's trained SVM."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from corpusvec.pipeline.classifier.primal import to_point
from corpusvec.pipeline.classifier.rows import gains
from corpusvec.pipeline.classifier.views import NgramTable, view_rows
from corpusvec.pipeline.lanes import padded
from corpusvec.pipeline.ragged import Array
from corpusvec.pipeline.text.keys import KeyIndex
from corpusvec.pipeline.text.tokens import TokenBlock


@dataclass(frozen=True)
class LinearView:
    """`weights` is (features, classes). Where there is an `emphasis`, its root is folded in."""

    view: str
    table: NgramTable | None
    weights: Array
    biases: Array
    emphasis: Array | None
    c: float

    @cached_property
    def padded_tables(self) -> tuple[Array, Array | None]:
        return padded(self.weights), None if self.emphasis is None else padded(self.emphasis)

    def scores(self, source: Array | TokenBlock) -> Array:
        """(documents, classes), from their vectors or tokens."""
        rows = view_rows(self.view, self.table, source)
        weights, emphasis = self.padded_tables
        products = rows.times(weights) * gains(rows, emphasis)
        return np.asarray(products[:, : len(self.biases)] + self.biases)

    def coefficients(self) -> Array:
        """(classes, features + 1): what the objective regularises, with the bias last."""
        return to_point(self.weights, self.biases, self.emphasis)

    def start_from(self, older: "LinearView", older_columns: Array) -> Array:
        """These coefficients, overwritten where an older fit had the same feature and class."""
        start, theirs = self.coefficients(), older.coefficients()
        features = np.arange(start.shape[1])
        if self.table and older.table:
            found = KeyIndex(older.table.keys).find(self.table.keys)
            features = np.append(found, len(older.table.keys))
        mine = np.flatnonzero(older_columns >= 0), np.flatnonzero(features >= 0)
        start[np.ix_(*mine)] = theirs[np.ix_(older_columns[mine[0]], features[mine[1]])]
        return start
