"""One sweep of dual coordinate descent over some rows, eight one-vs-rest columns at a time.

Each column minimises  |w|²/2 + b²/2 + Σ cost · max(0, 1 - sign · (w·x + b))²,  as LinearSVC does.
Its dual has one variable a row, alpha, and w is the sum of alpha · sign · x.
"""

from typing import NamedTuple

import numpy as np

from corpusvec.pipeline.classifier.dual_rows import (
    Duals,
    add_row,
    entries_of,
    foresee,
    multiply_row,
    square_of,
)
from corpusvec.pipeline.kernels import kernel
from corpusvec.pipeline.lanes import (
    LANES,
    load,
    store,
)
from corpusvec.pipeline.ragged import Array

# As a plain feature, the bias would double every row's curvature and so halve every step. It
# moves at this share of its pace instead, and catches up between sweeps (a proximal step).
_BIAS_PACE = 0.1
_SLACK = 0.1  # a row this far beyond the margin falls asleep


class Solution(NamedTuple):
    weights: Array  # (lanes, features) for dense rows, else (features, lanes)
    biases: Array
    pulls: Array  # the sums of alpha · sign, which the biases equal at the optimum


@kernel
def sweep(
    duals: Duals, order: Array, solution: Solution, c: float, crowd: float, pace: float
) -> tuple[int, float, float]:
    """Step on these rows, and move those that stay awake to the front of `order`.

    Returns their count, and the duality gap and the sum of alphas that were met on the way.
    `crowd` is how many sweeps run at once on copies of `solution`, each as if all moved alike.
    `pace` is the share of each step that is taken.
    """
    targets, alphas, awake, gains = duals.targets, duals.alphas, duals.awake, duals.gains
    weights, biases, pulls = solution
    products, steps = np.zeros((1, LANES), np.float32), np.zeros((1, LANES), np.float32)
    count, gap, mass = 0, 0.0, 0.0
    for turn in range(len(order)):
        row = order[turn]
        foresee(duals, order[min(turn + 1, len(order) - 1)], weights)
        terms, values = entries_of(duals, row)
        if np.isnan(duals.squares[row]):
            duals.squares[row] = square_of(duals, row, terms, values)
        multiply_row(duals.dense, row, terms, values, weights, awake, products)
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
            change = max(-pace * (excess + 0.5 * alpha / cost) / curvature, -alpha)
            alphas[row, column] += change
            mass += alpha + change
            biases[column] += crowd * _BIAS_PACE * sign * change
            pulls[column] += crowd * sign * change
            steps[0, column] = crowd * sign * change * gain
            moved |= change != 0
            awake[row, column] = alpha > 0 or excess < _SLACK
            stays |= awake[row, column]
        if moved:
            add_row(duals.dense, row, terms, values, duals.emphasis, weights, steps)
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
        terms, values = entries_of(duals, numbers[turn])
        multiply_row(duals.dense, numbers[turn], terms, values, weights, wanted, one)
        store(products, turn, 0, load(one, 0, 0))
    return products
