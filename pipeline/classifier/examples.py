"""The blocks that a classifier learns from."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from corpusvec.pipeline.ragged import Array, Ragged
from corpusvec.pipeline.text.tokens import TokenBlock
from corpusvec.pipeline.vectors.model import VectorModel


class Examples(Protocol):
    """One block. It travels to a worker, which loads only the parts that it needs."""

    def labels(self) -> Ragged:
        """Class numbers, a list a row. A row with none is ignored."""

    def tokens(self) -> TokenBlock: ...

    def vectors(self) -> Array: ...

    def vector_pieces(self) -> Iterable[Array]:
        """The same, a few rows after another."""

    def vector_model(self) -> VectorModel | None:
        """What makes the vectors from the tokens, where that is quicker than fetching them."""

    def split_keys(self) -> Array | None:
        """An integer a row: the same within a group, or rising with time."""


@dataclass(frozen=True)
class LoadedExamples:
    """A block that is already in memory."""

    label_lists: Ragged
    matrix: Array
    block: TokenBlock | None = None
    keys: Array | None = None
    model: VectorModel | None = None

    def labels(self) -> Ragged:
        return self.label_lists

    def tokens(self) -> TokenBlock:
        assert self.block is not None
        return self.block

    def vectors(self) -> Array:
        return self.matrix

    def vector_pieces(self) -> Iterable[Array]:
        return [self.matrix]

    def vector_model(self) -> VectorModel | None:
        return self.model

    def split_keys(self) -> Array | None:
        return self.keys


def membership(labels: Ragged, classes: int) -> Array:
    """(rows, classes): whether each row carries each label."""
    member = np.zeros((len(labels), classes), np.bool_)
    member[labels.row_numbers(), labels.values] = True
    return member


def signed_weights(labels: Ragged, columns: range, class_weights: Array) -> Array:
    """One-vs-rest targets: +weight for a class's own rows, -1 for others, 0 for unlabelled ones."""
    targets = np.repeat(-np.sign(labels.lengths).astype(np.float32)[:, None], len(columns), axis=1)
    if len(class_weights) == 2:  # the rest is then one class, which has a weight of its own
        targets *= class_weights[::-1][columns]
    inside = (labels.values >= columns.start) & (labels.values < columns.stop)
    classes = labels.values[inside]
    targets[labels.row_numbers()[inside], classes - columns.start] = class_weights[classes]
    return targets
