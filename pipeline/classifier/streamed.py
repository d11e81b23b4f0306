"""The SVM over shards. Only weights and gradients travel."""

from collections import Counter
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
from corpusvec.pipeline.classifier.shards import Shard, total_of
from corpusvec.pipeline.classifier.views import WORDS
from corpusvec.pipeline.lanes import LANES, padded
from corpusvec.pipeline.ragged import Array
from corpusvec.pipeline.tasks import compute, constant, first_done, persist, task

Fitting = Generator[Delayed, None, LinearView]  # yields each round that it has set going
_CELLS_AT_ONCE = 2**22 + 2**10  # coefficients in one solve; L-BFGS keeps about twenty copies
_WORD_CELLS_AT_ONCE = 2**24  # words' scores in one pass over composed rows


def fit_streamed(
    shards: list[Delayed],
    fit: LinearView,
    start: Array,
    whole: Problem,
    spectrum: Spectrum | None,
    in_rounds: bool,
    words: int,
    on_pass: Callable[[], None],
) -> Fitting:
    """The optimum over all shards by L-BFGS from `start` or first by dual rounds.

    `words` is the width of the shards' rows if they are composed, or else 0.
    """

    def one_pass(problem: Delayed, point: Array, curvature: bool) -> Sums:
        sums = _sum_over(shards, _loss_sums, problem, constant(point), curvature)
        on_pass()
        return sums

    width, classes = fit.weights.shape
    emphasis = np.empty_like(fit.weights) if fit.view == WORDS else None
    fitting = min(_CELLS_AT_ONCE // (width + 1), _WORD_CELLS_AT_ONCE // (words + 1))
    at_once = LANES if in_rounds else max(fitting, 1)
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
    """Resume whichever is ready. `on_round` follows the one that is furthest on."""
    fits: list[LinearView] = []
    awaited: dict[Fitting, Delayed] = {}
    rounds: Counter[Fitting] = Counter()
    while fittings or awaited:
        if fittings:
            fitting = fittings.pop()
        else:
            fitting = list(awaited)[first_done(list(awaited.values()))]
            if rounds[fitting] == max(rounds.values(), default=0):
                on_round()
            rounds[fitting] += 1
            del awaited[fitting]
        try:
            awaited[fitting] = next(fitting)
        except StopIteration as end:
            fits.append(end.value)
    return fits


def _loss_sums(shard: Shard, problem: Problem, point: Array, curvature: bool) -> Sums:
    return primal.loss_sums(shard, problem, point, curvature, shard.topics)


def _sum_over(shards: list[Delayed], function: Callable[..., Sums], *arguments: object) -> Sums:
    sums: Sums = compute([total_of([task(function, shard, *arguments) for shard in shards])])[0]
    return sums


def _class_counts(blocks: Loaded, problem: Problem, width: int) -> Sums:
    counts = padded(np.zeros((width, len(problem.columns) + 1), np.float32))
    for rows, labels in blocks:
        assert isinstance(rows, WordRows)
        rows.add_class_counts(problem.targets(labels), counts)
    return (counts[:, : len(problem.columns) + 1].copy(),)
