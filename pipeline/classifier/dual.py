"""The SVM on rows that fit in memory. The duality gap bounds the distance to the optimum."""

import numpy as np

from corpusvec.pipeline.classifier.coordinates import (
    Solution,
    allowed_gap,
    catch_up,
    products_of,
    sweep,
)
from corpusvec.pipeline.classifier.dual_rows import Duals, duals_of
from corpusvec.pipeline.classifier.sparse import Sparse
from corpusvec.pipeline.kernels import kernel
from corpusvec.pipeline.lanes import LANES, padded
from corpusvec.pipeline.ragged import Array

_MAX_EPOCHS = 400
_FULL_EPOCH_EVERY = 12  # the others leave out the rows that are asleep


class DualSolver:
    """Keeps its solution, so that the next value of C starts from the last."""

    def __init__(
        self, rows: Array | Sparse, width: int, targets: Array, emphasis: Array | None, seed: int
    ) -> None:
        self._columns, self._seed = targets.shape[1], seed
        self._duals = duals_of(rows, targets, None if emphasis is None else padded(emphasis))
        weights = np.zeros((LANES, width), np.float32)
        if isinstance(rows, Sparse):
            weights = padded(weights.reshape(width, LANES))
        self._solution = Solution(weights, np.zeros(LANES, np.float32), np.zeros(LANES))

    def solve(self, c: float, tolerance: float) -> bool:
        """Whether the objective came within `tolerance` of the best, as a share of it.

        That takes about (1 + 2·C·|x|²) · ln(1 / tolerance) epochs, however many rows there are.
        """
        untrained = float(c * np.abs(self._duals.targets).sum(dtype=np.float64))
        return _descend(self._duals, self._solution, float(c), untrained, tolerance, self._seed)

    def solution(self) -> tuple[Array, Array]:
        """Weights (features, columns) and biases."""
        weights, biases, _ = self._solution
        weights = weights.T if len(self._duals.dense) else weights
        return weights[:, : self._columns].copy(), biases[: self._columns].copy()

    def scores(self, rows: Array) -> Array:
        """(rows, columns) for the rows with these numbers."""
        duals, (weights, biases, _) = self._duals, self._solution
        wanted = np.broadcast_to(np.arange(LANES) < self._columns, duals.targets.shape)
        products = products_of(duals, rows, weights, wanted)
        return np.asarray((products * duals.gains[rows] + biases)[:, : self._columns])


@kernel
def _descend(
    duals: Duals, solution: Solution, c: float, untrained: float, tolerance: float, seed: int
) -> bool:
    np.random.seed(seed)
    _, biases, pulls = solution
    order = np.empty(len(duals.targets), np.int64)
    count, last_full, full = 0, 0, True
    for epoch in range(_MAX_EPOCHS):
        if full:
            count, last_full = _wake_all(duals.targets, duals.awake, order), epoch
        _shuffle(order, count)
        count, gap, mass = sweep(duals, order[:count], solution, c, 1.0, 1.0)
        for column in range(LANES):
            gap += (pulls[column] - biases[column]) ** 2 / 2
        allowed = allowed_gap(mass / 2, untrained, tolerance)  # the optimum is half the mass
        if gap <= allowed and full:
            return True
        catch_up(solution)
        full = gap <= allowed / 2 or epoch - last_full >= _FULL_EPOCH_EVERY
    return False


@kernel
def _wake_all(targets: Array, awake: Array, order: Array) -> int:
    count = 0
    for row in range(len(targets)):
        order[count] = row
        takes_part = False
        for column in range(LANES):
            awake[row, column] = targets[row, column] != 0
            takes_part |= awake[row, column]
        count += takes_part
    return count


@kernel
def _shuffle(order: Array, count: int) -> None:
    for last in range(count - 1, 0, -1):
        other = int(np.random.random() * (last + 1))
        order[last], order[other] = order[other], order[last]
