"""Exact nearest neighbours by cosine, a block of vectors at a time."""

import numpy as np

from corpusvec.pipeline.kernels import kernel
from corpusvec.pipeline.ragged import Array

_TILE = (1024, 2048)  # queries by rows: the scores of one matrix product stay in cache


def _inverse_lengths(vectors: Array) -> Array:
    """NaN for a zero vector, which has no direction and so is near to nothing."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    inverse: Array = 1 / np.where(lengths > 0, lengths, np.float32("nan"))
    return inverse


class Nearest:
    """The best rows so far for each query, best first. Of equal rows the lower number wins.

    `scores` and `rows` are (queries, top); places not yet filled hold -inf and -1.
    """

    def __init__(self, queries: int, top: int) -> None:
        self.scores: Array = np.full((queries, top), -np.inf, np.float32)
        self.rows: Array = np.full((queries, top), -1, np.int64)

    def scan(self, queries: Array, vectors: Array, first_row: int) -> None:
        """Take in a block, whose rows are numbered from `first_row`. Blocks come in order."""
        queries = np.asarray(queries, np.float32)
        queries = queries * _inverse_lengths(queries)[:, None]
        for start in range(0, len(vectors), _TILE[1]):
            tile = np.asarray(vectors[start : start + _TILE[1]], np.float32)
            scales = _inverse_lengths(tile)
            for at in range(0, len(queries), _TILE[0]):
                part = slice(at, at + _TILE[0])
                products = queries[part] @ tile.T
                _keep_best(products, scales, first_row + start, self.scores[part], self.rows[part])

    def merge(self, other: "Nearest") -> None:
        scores, rows = np.hstack([self.scores, other.scores]), np.hstack([self.rows, other.rows])
        best = np.lexsort((rows, -scores))[:, : self.rows.shape[1]]
        self.scores, self.rows = (np.take_along_axis(both, best, 1) for both in (scores, rows))


@kernel
def _keep_best(products: Array, scales: Array, first_row: int, scores: Array, rows: Array) -> None:
    last = scores.shape[1] - 1
    for query in range(len(products)):
        floor = scores[query, last]
        for row in range(len(scales)):
            score = products[query, row] * scales[row]
            if score > floor:
                place = last
                while place > 0 and scores[query, place - 1] < score:
                    scores[query, place] = scores[query, place - 1]
                    rows[query, place] = rows[query, place - 1]
                    place -= 1
                scores[query, place], rows[query, place] = score, first_row + row
                floor = scores[query, last]
