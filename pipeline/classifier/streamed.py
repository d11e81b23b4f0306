"""The SVM over blocks that stay on their workers. Only weights and gradients travel."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np
from dask.delayed import Delayed

from corpusvec.pipeline.classifier import primal
from corpusvec.pipeline.classifier.examples import Examples
from corpusvec.pipeline.classifier.linear import LinearView
from corpusvec.pipeline.classifier.primal import Loaded, Problem, Spectrum, Sums
from corpusvec.pipeline.classifier.rows import Rows, WordRows, emphasis_of
from corpusvec.pipeline.classifier.views import WORDS, NgramTable, view_rows
from corpusvec.pipeline.lanes import padded
from corpusvec.pipeline.ragged import Array, Ragged
from corpusvec.pipeline.tasks import compute, constant, persist, reduce_tree, task
from corpusvec.pipeline.text.tokens import TokenBlock

_CELLS_AT_ONCE = 2**22 + 2**10  # coefficients in one solve; L-BFGS keeps about twenty copies


class _Shard:
    """The blocks of one task. As many as fit are kept as rows; the rest are read on each pass."""

    def __init__(
        self, blocks: list[Examples], table: NgramTable | None, view: str, cache_bytes: int
    ) -> None:
        self._table, self._view, self._unread = table, view, list(blocks)
        self._kept: list[tuple[Rows, Ragged]] = []
        self._bytes = 0
        while self._unread and self._bytes < cache_bytes:
            pieces = list(self._read(self._unread.pop()))
            self._kept += pieces
            self._bytes += sum(rows.nbytes for rows, _ in pieces)

    def __sizeof__(self) -> int:
        return self._bytes  # or Dask would think it cheap to move between workers

    def __iter__(self) -> Iterator[tuple[Rows, Ragged]]:
        return chain(self._kept, *map(self._read, self._unread))

    def _read(self, block: Examples) -> Iterator[tuple[Rows, Ragged]]:
        labels, first = block.labels(), 0
        if not len(labels.values):
            return
        sources: Iterable[Array | TokenBlock]
        sources = [block.tokens()] if self._table else block.vector_pieces()
        for source in sources:
            own = labels.take(np.arange(first, first + len(source)))
            first += len(source)
            yield view_rows(self._view, self._table, source), own


def load_shards(
    groups: Sequence[Sequence[Delayed]], fit: LinearView, cache_bytes: int
) -> list[Delayed]:
    """A node for each group of blocks, which stays on its worker."""
    table = constant(fit.table) if fit.table else None
    load = partial(task, _Shard, view=fit.view, cache_bytes=cache_bytes)
    return persist([load(list(blocks), table) for blocks in groups])


def fit_streamed(
    shards: list[Delayed],
    fit: LinearView,
    start: Array,
    class_weights: Array,
    spectrum: Spectrum | None,
    on_pass: Callable[[], None],
) -> LinearView:
    """Carry the point `start` to the optimum over all shards, at `fit.c`."""

    def one_pass(problem: Delayed, point: Array, curvature: bool) -> Sums:
        sums = _sum_over(shards, primal.loss_sums, problem, constant(point), curvature)
        on_pass()
        return sums

    width, classes = fit.weights.shape
    emphasis = np.empty_like(fit.weights) if fit.view == WORDS else None
    at_once = max(_CELLS_AT_ONCE // (width + 1), 1)
    for first in range(0, classes, at_once):
        part = slice(first, first + at_once)
        problem = Problem(range(classes)[part], class_weights, fit.c)
        if emphasis is not None:
            (counts,) = _sum_over(shards, _class_counts, constant(problem), width)
            emphasis[:, part] = emphasis_of(counts)
            problem = replace(problem, emphasis=emphasis[:, part].copy())
        (on_workers,) = persist([constant(problem)])
        start[part] = primal.descend(partial(one_pass, on_workers), start[part], spectrum)
    weights, biases = primal.from_point(start, emphasis)
    return replace(fit, weights=weights, biases=biases, emphasis=emphasis)


def _sum_over(shards: list[Delayed], function: Callable[..., Sums], *arguments: object) -> Sums:
    parts = [task(function, shard, *arguments) for shard in shards]
    sums: Sums = compute([reduce_tree(_add, parts)])[0]
    return sums


def _add(parts: list[Sums]) -> Sums:
    return tuple(sum(arrays[1:], arrays[0]) for arrays in zip(*parts, strict=True))


def _class_counts(blocks: Loaded, problem: Problem, width: int) -> Sums:
    counts = padded(np.zeros((width, len(problem.columns) + 1), np.float32))
    for rows, labels in blocks:
        assert isinstance(rows, WordRows)
        rows.add_class_counts(problem.targets(labels), counts)
    return (counts[:, : len(problem.columns) + 1].copy(),)
