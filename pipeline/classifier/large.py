"""Give each view that is too large for one worker its solver, its workers and its cache."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

from dask.delayed import Delayed

from corpusvec.pipeline.classifier.curvature import Spectrum
from corpusvec.pipeline.classifier.linear import LinearView
from corpusvec.pipeline.classifier.primal import Problem
from corpusvec.pipeline.classifier.rounds import BYTES_A_ROW
from corpusvec.pipeline.classifier.sample import Survey
from corpusvec.pipeline.classifier.shards import load_shards
from corpusvec.pipeline.classifier.streamed import Fitting, fit_streamed, side_by_side
from corpusvec.pipeline.classifier.views import VECTORS
from corpusvec.pipeline.ragged import Array
from corpusvec.pipeline.settings import Settings
from corpusvec.pipeline.tasks import task_slots

Progress = Callable[[str, int, int], None]
_CACHE_SHARE = 0.3  # of a worker's memory may hold a view's rows between passes
_DUALS_SHARE = 0.15  # and their dual variables
# On fewer slots than this, the extra rounds cost more than the slots save, and one does it all.
_FEWEST_SHARDS = 8


@dataclass(frozen=True)
class Plan:
    """What every view's fit shares."""

    survey: Survey
    settings: Settings
    threads: int
    chances: Array  # of a row of each class to be sampled
    class_weights: Array
    streamed: frozenset[str]  # the views that are too large for one worker
    memory: int
    hessian_stride: int


class Unfinished(NamedTuple):
    """A view's fit on the sample, and where an older classifier would start it."""

    fit: LinearView
    warm: Array | None
    spectrum: Spectrum | None


def finish_views(
    nodes: list[Delayed], views: list[Unfinished], plan: Plan, tell: Progress
) -> Iterator[LinearView]:
    """Dual rounds gain little from more shards, so the two n-gram views run side by side."""
    slots = task_slots()
    room = plan.memory * len(set(slots))
    each = len(slots) // 2 if len(slots) // 2 >= _FEWEST_SHARDS else 1
    # Dual rounds cannot start from weights, and unlike L-BFGS keep something for every row.
    duals_fit = plan.survey.rows * BYTES_A_ROW <= _DUALS_SHARE * room * each / len(slots)
    dual: list[Unfinished] = []
    primal: list[Unfinished] = []
    for view in views:
        (dual if view.fit.table and view.warm is None and duals_fit else primal).append(view)

    def stage(name: str) -> Callable[[], None]:
        passes = count(1)
        tell(f"train on {name}", 0, 0)
        return lambda: tell(f"train on {name}", next(passes), 0)

    def begin(view: Unfinished, own: list[Any], rounds: bool, step: Callable[[], None]) -> Fitting:
        fit, cached = view.fit, _CACHE_SHARE * room
        if fit.view == VECTORS and plan.survey.rows * fit.weights[:, 0].nbytes > cached:
            cached = 0  # vectors are quick to read again, so keeping a few is not worth the memory
        shards = load_shards(nodes, own, fit, int(cached / len(slots)))
        point = fit.coefficients() if view.warm is None else view.warm
        stride = plan.hessian_stride if fit.view == VECTORS else 0
        problem = Problem(range(len(point)), plan.class_weights, fit.c, hessian_stride=stride)
        return fit_streamed(shards, fit, point, problem, view.spectrum, rounds, step)

    for view in primal:
        step = stage(view.fit.view)
        yield from side_by_side([begin(view, slots, False, step)], step)
    if not dual:
        return
    step = stage("n-grams")
    for first in range(0, len(dual), len(slots)):
        together = dual[first : first + len(slots)]
        pairs = zip(together, (slots[:each], slots[-each:]), strict=False)
        yield from side_by_side([begin(view, own, True, step) for view, own in pairs], step)
