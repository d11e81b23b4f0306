"""L-BFGS on several independent convex problems at once, a row of the arrays each."""

from collections import deque
from collections.abc import Callable

import numpy as np

from corpusvec.pipeline.ragged import Array

_HISTORY = 6
_MAX_PASSES = 300
_FEWEST_WATCHED = 4  # passes, since a few failed steps in a row look like convergence
_SAFETY = 0.7


def minimise(
    evaluate: Callable[[Array], tuple[Array, Array]],
    precondition: Callable[[Array], Array],
    point: Array,
    tolerance: float,
) -> Array:
    """`evaluate` gives each row's objective and gradient, and costs one pass over the data.

    There is no line search. A step that fails is not taken, but its curvature is remembered,
    so no pass is wasted and workers keep no state.
    """
    values, gradient = evaluate(point)
    history: deque[tuple[Array, Array, Array]] = deque(maxlen=_HISTORY)
    totals, caution = [values.sum()], np.ones(len(point), np.float32)
    for _ in range(_MAX_PASSES):
        step = -_newton_step(gradient, history, precondition)
        promised = -_dots(step, gradient).sum() / 2
        if promised <= tolerance * totals[-1] / 2 and _has_settled(totals, tolerance):
            break
        step *= caution[:, None]
        trial_values, trial_gradient = evaluate(point + step)
        change = trial_gradient - gradient
        history.append((step, change, 1 / _dots(step, change).clip(1e-20)))
        better = trial_values <= values
        point[better] += step[better]
        values[better], gradient[better] = trial_values[better], trial_gradient[better]
        caution = np.where(better, np.float32(1), caution / 2)
        totals.append(values.sum())
    return point


def _has_settled(objectives: list[float], tolerance: float) -> bool:
    """Whether what is left to gain is within the tolerance, if gains go on shrinking as of late."""
    watched = max(len(objectives) // 6, _FEWEST_WATCHED)
    if len(objectives) <= watched:
        return False
    last = np.ptp(objectives[-watched - 1 :])
    before = np.ptp(objectives[-2 * watched - 1 : -watched])
    rate = np.clip(last / max(before, 1e-30), 0.5, 0.9)
    return bool(last * rate / (1 - rate) <= _SAFETY * tolerance * objectives[-1])


def _dots(left: Array, right: Array) -> Array:
    return np.asarray(np.vecdot(left, right)[:, None])


def _newton_step(
    gradient: Array,
    history: deque[tuple[Array, Array, Array]],
    precondition: Callable[[Array], Array],
) -> Array:
    """The two-loop recursion: the estimated inverse Hessian times the gradient."""
    direction, shares = gradient.copy(), []
    for step, change, inverse in reversed(history):
        shares.append(inverse * _dots(step, direction))
        direction -= shares[-1] * change
    direction = precondition(direction)
    if history:
        _, change, inverse = history[-1]
        direction /= (inverse * _dots(change, precondition(change))).clip(1e-6)
    for step, change, inverse in history:
        direction += (shares.pop() - inverse * _dots(change, direction)) * step
    return direction
