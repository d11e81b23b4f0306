"""Give each view that is too large for one worker its solver, its workers and its cache."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

from dask.delayed import Delayed

from corpusvec.pipeline.classifier.curvature import Spectrum
from corpusvec.pipeline.classifier.linear import LinearView
from corpusvec.pipeline.classifier.primal import Problem
from corpusvec.pipeline.classifier.rounds import HELD_BYTES_A_ROW, bytes_a_row
from corpusvec.pipeline.classifier.sample import Survey
from corpusvec.pipeline.classifier.shards import Layout, load_shards, mixing_step
from corpusvec.pipeline.classifier.streamed import Fitting, fit_streamed, side_by_side
from corpusvec.pipeline.classifier.views import VECTORS
from corpusvec.pipeline.ragged import Array
from corpusvec.pipeline.settings import Settings

Progress = Callable[[str, int, int], None]
_CACHE_SHARE = 0.34  # of a worker's memory may hold a view's rows between passes
_DUALS_SHARE = 0.15  # of its memory may hold dual variables, which leave less for the rows
_TERMS_A_SHARD = 8_000_000  # on fewer, a round is mostly the weights' travel
_TERMS_A_PIECE = 3_000_000  # enough for the rows to outweigh their dictionary
_BYTES_A_TERM = 600  # of a worker's memory; a tenth of that is used while a piece is made


@dataclass(frozen=True)
class Plan:
    """What every view's fit shares."""

    survey: Survey
    settings: Settings
    threads: int
    chances: Array  # of a row of each class to be sampled
    class_weights: Array
    streamed: frozenset[str]  # the views that are too large for one worker
    warm: frozenset[str]  # the views that an older classifier can start
    memory: int
    hessian_stride: int
    words: int  # that the vectors are sums of; 0 if they must be read whole
    slots: list[str | None]

    @property
    def room(self) -> int:
        """The memory of one slot."""
        return self.memory * len(set(self.slots)) // len(self.slots)

    @property
    def dual_shards(self) -> int:
        """Rounds grow with the shards, so the two n-gram views each take half the slots."""
        worthwhile = max(
            self.survey.terms // _TERMS_A_SHARD,
            math.ceil(self._duals_bytes / (_DUALS_SHARE * self.room)),
        )
        return max(min(len(self.slots) // 2, worthwhile), 1)

    def in_rounds(self, view: str) -> bool:
        """Unlike L-BFGS, dual rounds cannot start from weights, and keep something for each row."""
        fits = self._duals_bytes <= _DUALS_SHARE * self.room * self.dual_shards
        return fits and view in self.streamed - self.warm - {VECTORS}

    def layout(self, fit: LinearView, blocks: int) -> Layout:
        cache = _CACHE_SHARE * self.room
        if not fit.table:
            size = 4 * self.survey.rows * len(fit.weights)
            worthwhile = self.words or size <= cache * len(self.slots)  # a few rows save little
            return Layout(fit.view, int(cache) if worthwhile else 0)
        terms = min(_TERMS_A_PIECE, self.room // _BYTES_A_TERM)
        together = max(terms * blocks // max(self.survey.terms, 1), 1)
        if not self.in_rounds(fit.view):
            return Layout(fit.view, int(cache), together)
        shards = self.dual_shards
        cache -= self._duals_bytes / shards
        return Layout(fit.view, int(cache), together, mixing_step(blocks, shards), HELD_BYTES_A_ROW)

    @property
    def _duals_bytes(self) -> int:
        return self.survey.rows * bytes_a_row(len(self.class_weights))


class Unfinished(NamedTuple):
    """A view's fit on the sample, and where an older classifier would start it."""

    fit: LinearView
    warm: Array | None
    spectrum: Spectrum | None


def finish_views(
    nodes: list[Delayed], views: list[Unfinished], plan: Plan, tell: Progress
) -> Iterator[LinearView]:
    slots = plan.slots
    dual = [view for view in views if plan.in_rounds(view.fit.view)]
    primal = [view for view in views if not plan.in_rounds(view.fit.view)]

    def stage(name: str) -> Callable[[], None]:
        passes = count(1)
        tell(f"train on {name}", 0, 0)
        return lambda: tell(f"train on {name}", next(passes), 0)

    def begin(view: Unfinished, own: list[Any], step: Callable[[], None]) -> Fitting:
        fit, rounds = view.fit, plan.in_rounds(view.fit.view)
        shards = load_shards(nodes, own, fit.table, plan.layout(fit, len(nodes)))
        point = fit.coefficients() if view.warm is None else view.warm
        stride, words = (0, 0) if fit.table else (plan.hessian_stride, plan.words)
        problem = Problem(range(len(point)), plan.class_weights, fit.c, hessian_stride=stride)
        return fit_streamed(shards, fit, point, problem, view.spectrum, rounds, words, step)

    for view in primal:
        step = stage(view.fit.view)
        yield from side_by_side([begin(view, slots, step)], step)
    if not dual:
        return
    step, each = stage("n-grams"), plan.dual_shards
    for first in range(0, len(dual), len(slots)):
        together = dual[first : first + len(slots)]
        pairs = zip(together, (slots[:each], slots[-each:]), strict=False)
        yield from side_by_side([begin(view, own, step) for view, own in pairs], step)
