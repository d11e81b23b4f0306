"""One sweep of dual coordinate descent over some rows, eight one-vs-rest columns at a time.

Each column minimises  |w|²/2 + b²/2 + Σ cost · max(0, 1 - sign · (w·x + b))²,  as LinearSVC does.
Its dual has one variable a row, alpha, and w is the sum of alpha · sign · x.
"""

from typing import NamedTuple

import numpy as np

from corpusvec.pipeline.classifier.sparse import Sparse, inverse_roots
from corpusvec.pipeline.kernels import inlined, kernel
from corpusvec.pipeline.lanes import LANES, load, multiply_add, padded, prefetch_row, spread, store
from corpusvec.pipeline.ragged import Array

# As a plain feature, the bias would double every row's curvature and so halve every step. It
# moves at this share of its pace instead, and catches up between sweeps (a proximal step).
_BIAS_PACE = 0.1
_SLACK = 0.1  # a row this far beyond the margin falls asleep
_NO_MATRIX = np.empty((0, 0), np.float32)
_NO_SPARSE = np.empty(0, np.int64), np.empty(0, np.int32), np.empty(0, np.float32)


class Duals(NamedTuple):
    """Some rows and their dual variables. Build it with `duals_of`."""

    dense: Array
    offsets: Array
    terms: Array
    values: Array
    spelling_offsets: Array
    spelling_terms: Array
    spelling_values: Array
    emphasis: Array
    targets: Array
    gains: Array
    squares: Array  # NaN until a row's first visit
    alphas: Array
    awake: Array


class Solution(NamedTuple):
    weights: Array  # (lanes, features) for dense rows, else (features, lanes)
    biases: Array
    pulls: Array  # the sums of alpha · sign, which the biases equal at the optimum


def duals_of(
    rows: Array | Sparse,
    targets: Array,
    emphasis: Array | None,
    spellings: Sparse | None = None,
    gains: Array | None = None,
) -> Duals:
    """`targets` (rows, up to 8) holds each row's sign times its weight; a zero leaves the row out.

    With a padded `emphasis`, each column sees sparse rows with feature f scaled by the root of
    `emphasis[f]`, and then brought to unit length by `gains`; the rows must be binary. With
    `spellings`, the true rows are the product of the two sparse matrices.
    """
    targets = padded(targets)
    if isinstance(rows, Sparse):
        matrices = (_NO_MATRIX, *rows.arrays, *(spellings.arrays if spellings else _NO_SPARSE))
        if gains is None and emphasis is not None:
            gains = inverse_roots(rows.times(emphasis))
    else:
        matrices = (rows, *_NO_SPARSE, *_NO_SPARSE)
    gains = np.ones_like(targets) if gains is None else padded(gains)
    table = _NO_MATRIX if emphasis is None else emphasis
    squares = np.full(len(targets), np.nan, np.float32)
    state = squares, np.zeros_like(targets), targets != 0
    return Duals._make([*matrices, table, targets, gains, *state])


@kernel
def sweep(
    duals: Duals, order: Array, solution: Solution, c: float, crowd: float
) -> tuple[int, float, float]:
    """Step on these rows, and move those that stay awake to the front of `order`.

    Returns their count, and the duality gap and the sum of alphas that were met on the way.
    `crowd` is how many sweeps run at once on copies of `solution`, each as if all moved alike.
    """
    targets, alphas, awake, gains = duals.targets, duals.alphas, duals.awake, duals.gains
    weights, biases, pulls = solution
    products, steps = np.zeros((1, LANES), np.float32), np.zeros((1, LANES), np.float32)
    count, gap, mass = 0, 0.0, 0.0
    for turn in range(len(order)):
        row = order[turn]
        prefetch_row(duals.dense, order[min(turn + 1, len(order) - 1)])
        if np.isnan(duals.squares[row]):
            duals.squares[row] = _square(duals, row)
        _multiply(duals, row, weights, awake, products)
        moved = stays = False
        for column in range(LANES):
            steps[0, column] = 0
            if not awake[row, column]:
                continue
            sign, cost = np.sign(targets[row, column]), c * abs(targets[row, column])
            alpha, gain = alphas[row, column], gains[row, column]
            excess = sign * (gain * products[0, column] + biases[column]) - 1
            gap += cost * min(excess, 0) ** 2 + alpha * (excess + alpha / (4 * cost))
            curvature = crowd * (duals.squares[row] + _BIAS_PACE) + 0.5 / cost
            change = max(-(excess + 0.5 * alpha / cost) / curvature, -alpha)
            alphas[row, column] += change
            mass += alpha + change
            biases[column] += crowd * _BIAS_PACE * sign * change
            pulls[column] += crowd * sign * change
            steps[0, column] = crowd * sign * change * gain
            moved |= change != 0
            awake[row, column] = alpha > 0 or excess < _SLACK
            stays |= awake[row, column]
        if moved:
            _add(duals, row, weights, steps)
        order[count] = row
        count += stays
    return count, gap, mass


@kernel
def catch_up(solution: Solution) -> None:
    """Move the biases on, between sweeps."""
    for column in range(LANES):
        solution.biases[column] += _BIAS_PACE * (solution.pulls[column] - solution.biases[column])


@kernel
def allowed_gap(optimum: float, untrained: float, tolerance: float) -> float:
    """Under a tiny C, what there is to gain is far less than the objective."""
    return tolerance * min(optimum, abs(untrained - optimum))


@kernel
def wake(duals: Duals, products: Array, biases: Array, c: float) -> tuple[float, Array]:
    """Wake the rows that are near the margin or have an alpha. Gives the loss, and those rows."""
    loss, count, rows = 0.0, 0, np.empty(len(products), np.int64)
    for row in range(len(products)):
        wanted = False
        for column in range(LANES):
            target = duals.targets[row, column]
            score = products[row, column] * duals.gains[row, column] + biases[column]
            excess = np.sign(target) * score - 1
            loss += abs(target) * min(excess, 0) ** 2
            awake = (target != 0) & ((duals.alphas[row, column] != 0) | (excess < _SLACK))
            duals.awake[row, column] = awake
            wanted |= awake
        rows[count] = row
        count += wanted
    return c * loss, rows[:count]


@kernel
def dual_terms(duals: Duals, c: float) -> float:
    """These rows' share of the dual objective."""
    total = 0.0
    for row in range(len(duals.alphas)):
        for column in range(LANES):
            alpha, cost = duals.alphas[row, column], c * abs(duals.targets[row, column])
            total += alpha - alpha**2 / max(4 * cost, 1e-20)
    return total


@kernel
def products_of(duals: Duals, numbers: Array, weights: Array, wanted: Array) -> Array:
    products, one = np.empty((len(numbers), LANES), np.float32), np.zeros((1, LANES), np.float32)
    for turn in range(len(numbers)):
        _multiply(duals, numbers[turn], weights, wanted, one)
        store(products, turn, 0, load(one, 0, 0))
    return products


@inlined
def _dot(left: Array, left_row: int, right: Array, right_row: int) -> np.float32:
    total = np.float32(0)
    for feature in range(left.shape[1]):
        total += left[left_row, feature] * right[right_row, feature]
    return total


@inlined
def _square(duals: Duals, row: int) -> np.float32:
    if len(duals.emphasis):
        return np.float32(1)
    if len(duals.dense):
        return _dot(duals.dense, row, duals.dense, row)
    total = np.float32(0)
    for entry in range(duals.offsets[row], duals.offsets[row + 1]):
        total += duals.values[entry] * duals.values[entry]
    return total


@inlined
def _multiply(duals: Duals, row: int, weights: Array, awake: Array, products: Array) -> None:
    if len(duals.dense):
        for column in range(LANES):
            if awake[row, column]:
                products[0, column] = _dot(duals.dense, row, weights, column)
        return
    sums, edges = spread(0), duals.spelling_offsets
    for entry in range(duals.offsets[row], duals.offsets[row + 1]):
        term = duals.terms[entry]
        if len(edges):
            weight = spread(0)
            for part in range(edges[term], edges[term + 1]):
                own = load(weights, duals.spelling_terms[part], 0)
                weight = multiply_add(spread(duals.spelling_values[part]), own, weight)
        else:
            weight = load(weights, term, 0)
        sums = multiply_add(spread(duals.values[entry]), weight, sums)
    store(products, 0, 0, sums)


@inlined
def _add(duals: Duals, row: int, weights: Array, steps: Array) -> None:
    if len(duals.dense):
        for column in range(LANES):
            step = steps[0, column]
            for feature in range(weights.shape[1] if step else 0):
                weights[column, feature] += step * duals.dense[row, feature]
        return
    sizes, emphasised, edges = load(steps, 0, 0), len(duals.emphasis) > 0, duals.spelling_offsets
    for entry in range(duals.offsets[row], duals.offsets[row + 1]):
        term, value = duals.terms[entry], duals.values[entry]
        if len(edges):
            for part in range(edges[term], edges[term + 1]):
                ngram, share = duals.spelling_terms[part], value * duals.spelling_values[part]
                store(
                    weights, ngram, 0, multiply_add(spread(share), sizes, load(weights, ngram, 0))
                )
        else:
            direction = load(duals.emphasis, term, 0) if emphasised else spread(value)
            store(weights, term, 0, multiply_add(direction, sizes, load(weights, term, 0)))
