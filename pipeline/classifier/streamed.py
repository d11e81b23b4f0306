"""The SVM over shards. Only weights and gradients travel."""

from collections.abc import Callable, Generator
from dataclasses import replace
from functools import partial

import numpy as np
from dask.delayed import Delayed

from corpusvec.pipeline.classifier import primal
from corpusvec.pipeline.classifier.curvature import Spectrum
from corpusvec.pipeline.classifier.linear import LinearView
from corpusvec.pipeline.classifier.primal import Loaded, Problem, Sums
from corpusvec.pipeline.classifier.rounds import descend_in_rounds
from corpusvec.pipeline.classifier.rows import WordRows, emphasis_of
from corpusvec.pipeline.classifier.shards import total_of
from corpusvec.pipeline.classifier.views import WORDS
from corpusvec.pipeline.lanes import LANES, padded
from corpusvec.pipeline.ragged import Array
from corpusvec.pipeline.tasks import compute, constant, persist, task

Fitting = Generator[None, None, LinearView]  # yields while a round is under way on the workers
_CELLS_AT_ONCE = 2**22 + 2**10  # coefficients in one solve; L-BFGS keeps about twenty copies


def fit_streamed(
    shards: list[Delayed],
    fit: LinearView,
    start: Array,
    whole: Problem,
    spectrum: Spectrum | None,
    in_rounds: bool,
    on_pass: Callable[[], None],
) -> Fitting:
    """The optimum over all shards by L-BFGS from `start` or first by dual rounds."""

    def one_pass(problem: Delayed, point: Array, curvature: bool) -> Sums:
        sums = _sum_over(shards, primal.loss_sums, problem, constant(point), curvature)
        on_pass()
        return sums

    width, classes = fit.weights.shape
    emphasis = np.empty_like(fit.weights) if fit.view == WORDS else None
    at_once = LANES if in_rounds else max(_CELLS_AT_ONCE // (width + 1), 1)
    for first in range(0, classes, at_once):
        part, optimal = slice(first, first + at_once), False
        problem = replace(whole, columns=whole.columns[part])
        if emphasis is not None:
            (counts,) = _sum_over(shards, _class_counts, constant(problem), width)
            emphasis[:, part] = emphasis_of(counts)
            problem = replace(problem, emphasis=emphasis[:, part].copy())
        (on_workers,) = persist([constant(problem)])
        if in_rounds:
            shape = width, len(problem.columns)
            start[part], optimal = yield from descend_in_rounds(shards, on_workers, shape)
        if not optimal:
            start[part] = primal.descend(partial(one_pass, on_workers), start[part], spectrum)
    weights, biases = primal.from_point(start, emphasis)
    return replace(fit, weights=weights, biases=biases, emphasis=emphasis)


def side_by_side(fittings: list[Fitting], on_round: Callable[[], None]) -> list[LinearView]:
    fits = []
    while fittings:
        for fitting in list(fittings):
            try:
                next(fitting)
            except StopIteration as end:
                fits.append(end.value)
                fittings.remove(fitting)
        if fittings:
            on_round()
    return fits


def _sum_over(shards: list[Delayed], function: Callable[..., Sums], *arguments: object) -> Sums:
    sums: Sums = compute([total_of([task(function, shard, *arguments) for shard in shards])])[0]
    return sums


def _class_counts(blocks: Loaded, problem: Problem, width: int) -> Sums:
    counts = padded(np.zeros((width, len(problem.columns) + 1), np.float32))
    for rows, labels in blocks:
        assert isinstance(rows, WordRows)
        rows.add_class_counts(problem.targets(labels), counts)
    return (counts[:, : len(problem.columns) + 1].copy(),)
