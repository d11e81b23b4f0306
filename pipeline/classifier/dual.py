"""Dual coordinate descent for rows that fit in memory, eight one-vs-rest columns at a time.

Each column minimises  |w|²/2 + b²/2 + Σ cost · max(0, 1 - sign · (w·x + b))²,  as LinearSVC does.
The duality gap bounds the distance to that minimum, and decides when to stop.
"""

from typing import NamedTuple

import numpy as np

from corpusvec.pipeline.classifier.sparse import Sparse, inverse_roots
from corpusvec.pipeline.kernels import inlined, kernel
from corpusvec.pipeline.lanes import LANES, load, multiply_add, padded, prefetch_row, spread, store
from corpusvec.pipeline.ragged import Array

_MAX_EPOCHS = 400
_SLACK = 0.1  # a row this far beyond the margin rests until the next full epoch
_FULL_EPOCH_EVERY = 12
# As a plain feature, the bias would double every row's curvature and so halve every step. It
# moves at this share of its pace instead, and catches up between epochs (a proximal step).
_BIAS_PACE = 0.1
_NO_MATRIX = np.empty((0, 0), np.float32)
_NO_SPARSE = np.empty(0, np.int64), np.empty(0, np.int32), np.empty(0, np.float32)


class _Rows(NamedTuple):
    dense: Array
    offsets: Array
    terms: Array
    values: Array
    emphasis: Array


class DualSolver:
    """Keeps its solution, so that the next value of C starts from the last.

    `targets` (rows, up to 8) holds each row's sign times its weight; a zero leaves the row out.
    With `emphasis` (features, columns), each column sees sparse rows with feature f scaled by
    the root of `emphasis[f]`, and then brought to unit length; the rows must be binary.
    """

    def __init__(
        self, rows: Array | Sparse, width: int, targets: Array, emphasis: Array | None, seed: int
    ) -> None:
        self._columns, self._seed = targets.shape[1], seed
        self._targets = padded(targets)
        self._gains = np.ones_like(self._targets)
        if isinstance(rows, Sparse):
            table = _NO_MATRIX if emphasis is None else padded(emphasis)
            self._rows = _Rows(_NO_MATRIX, *rows.arrays, table)
            self._weights = padded(np.zeros((width, LANES), np.float32))
            if emphasis is not None:
                self._gains = inverse_roots(rows.times(table))
        else:
            self._rows = _Rows(rows, *_NO_SPARSE, _NO_MATRIX)
            self._weights = np.zeros((LANES, width), np.float32)
        self._squares = np.full(len(targets), np.nan, np.float32)  # filled on the first visit
        self._alphas = np.zeros_like(self._targets)
        self._biases = np.zeros(LANES, np.float32)

    def solve(self, c: float, tolerance: float) -> bool:
        """Whether the objective came within `tolerance` of the best, as a share of it.

        That takes about (1 + 2·C·|x|²) · ln(1 / tolerance) epochs, however many rows there are.
        """
        problem = self._rows, self._squares, self._gains, self._targets
        state = self._alphas, self._weights, self._biases
        return _descend(*problem, *state, float(c), tolerance, self._seed)

    def solution(self) -> tuple[Array, Array]:
        """Weights (features, columns) and biases."""
        weights = self._weights.T if len(self._rows.dense) else self._weights
        return weights[:, : self._columns].copy(), self._biases[: self._columns].copy()

    def scores(self, rows: Array) -> Array:
        """(rows, columns) for the rows with these numbers."""
        wanted = np.broadcast_to(np.arange(LANES) < self._columns, self._targets.shape)
        products = _products(self._rows, rows, self._weights, wanted)
        return np.asarray((products * self._gains[rows] + self._biases)[:, : self._columns])


@kernel
def _products(rows: _Rows, numbers: Array, weights: Array, wanted: Array) -> Array:
    products, one = np.empty((len(numbers), LANES), np.float32), np.zeros((1, LANES), np.float32)
    for turn in range(len(numbers)):
        _multiply(rows, numbers[turn], weights, wanted, one)
        store(products, turn, 0, load(one, 0, 0))
    return products


@kernel
def _descend(
    rows: _Rows,
    squares: Array,
    gains: Array,
    targets: Array,
    alphas: Array,
    weights: Array,
    biases: Array,
    c: float,
    tolerance: float,
    seed: int,
) -> bool:
    np.random.seed(seed)
    products, steps = np.zeros((1, LANES), np.float32), np.zeros((1, LANES), np.float32)
    awake = np.zeros(targets.shape, np.bool_)
    order = np.empty(len(targets), np.int64)
    pulls = (alphas * np.sign(targets)).astype(np.float64).sum(axis=0)  # the optimal biases
    untrained = c * np.abs(targets).astype(np.float64).sum()
    count, last_full, full = 0, 0, True
    for epoch in range(_MAX_EPOCHS):
        if full:
            count, last_full = _wake_all(targets, awake, order), epoch
        _shuffle(order, count)
        gap = mass = 0.0
        visited, count = count, 0
        for turn in range(visited):
            row = order[turn]
            prefetch_row(rows.dense, order[min(turn + 1, visited - 1)])
            if np.isnan(squares[row]):
                squares[row] = _square(rows, row)
            _multiply(rows, row, weights, awake, products)
            moved = stays = False
            for column in range(LANES):
                steps[0, column] = 0
                if not awake[row, column]:
                    continue
                sign, cost = np.sign(targets[row, column]), c * abs(targets[row, column])
                alpha, gain = alphas[row, column], gains[row, column]
                excess = sign * (gain * products[0, column] + biases[column]) - 1
                gap += cost * min(excess, 0) ** 2 + alpha * (excess + alpha / (4 * cost))
                curvature = squares[row] + _BIAS_PACE + 0.5 / cost
                change = max(-(excess + 0.5 * alpha / cost) / curvature, -alpha)
                alphas[row, column] += change
                mass += alpha + change
                biases[column] += _BIAS_PACE * sign * change
                pulls[column] += sign * change
                steps[0, column] = sign * change * gain
                moved |= change != 0
                awake[row, column] = alpha > 0 or excess < _SLACK
                stays |= awake[row, column]
            if moved:
                _add(rows, row, weights, steps)
            order[count] = row
            count += stays
        gap += ((pulls - biases) ** 2).sum() / 2
        # The optimum is half the mass. Under a tiny C, what there is to gain is far less than that.
        allowed = tolerance * min(mass / 2, abs(untrained - mass / 2))
        settled = gap <= allowed
        if settled and full:
            return True
        biases += _BIAS_PACE * (pulls - biases)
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


@inlined
def _dot(left: Array, left_row: int, right: Array, right_row: int) -> np.float32:
    total = np.float32(0)
    for feature in range(left.shape[1]):
        total += left[left_row, feature] * right[right_row, feature]
    return total


@inlined
def _square(rows: _Rows, row: int) -> np.float32:
    if len(rows.emphasis):
        return np.float32(1)
    if len(rows.dense):
        return _dot(rows.dense, row, rows.dense, row)
    total = np.float32(0)
    for entry in range(rows.offsets[row], rows.offsets[row + 1]):
        total += rows.values[entry] * rows.values[entry]
    return total


@inlined
def _multiply(rows: _Rows, row: int, weights: Array, awake: Array, products: Array) -> None:
    if len(rows.dense):
        for column in range(LANES):
            if awake[row, column]:
                products[0, column] = _dot(rows.dense, row, weights, column)
        return
    sums = spread(0)
    for entry in range(rows.offsets[row], rows.offsets[row + 1]):
        sums = multiply_add(spread(rows.values[entry]), load(weights, rows.terms[entry], 0), sums)
    store(products, 0, 0, sums)


@inlined
def _add(rows: _Rows, row: int, weights: Array, steps: Array) -> None:
    if len(rows.dense):
        for column in range(LANES):
            step = steps[0, column]
            for feature in range(weights.shape[1] if step else 0):
                weights[column, feature] += step * rows.dense[row, feature]
        return
    sizes, emphasised = load(steps, 0, 0), len(rows.emphasis) > 0
    for entry in range(rows.offsets[row], rows.offsets[row + 1]):
        term = rows.terms[entry]
        direction = load(rows.emphasis, term, 0) if emphasised else spread(rows.values[entry])
        store(weights, term, 0, multiply_add(direction, sizes, load(weights, term, 0)))
