"""Dual coordinate descent on n-gram rows across workers (CoCoA+, Ma et al. 2015).

In a round, each shard sweeps its own rows from the same weights, and the results are averaged.
Unlike the passes of L-BFGS, the rounds needed do not grow with the corpus. Every step is a pure
task, so a lost worker's share is computed again, and the client sees only the objective.
"""

from collections.abc import Generator
from typing import Any, NamedTuple

import numpy as np
from dask.delayed import Delayed

from corpusvec.pipeline.classifier.coordinates import (
    BIAS_PACE,
    SLACK,
    Duals,
    Solution,
    duals_of,
    sweep,
)
from corpusvec.pipeline.classifier.lbfgs import has_settled
from corpusvec.pipeline.classifier.primal import TOLERANCE, Piece, Problem, Sums, to_point
from corpusvec.pipeline.classifier.rows import CharacterRows, DenseRows
from corpusvec.pipeline.classifier.shards import Shard, total_of
from corpusvec.pipeline.lanes import LANES, padded
from corpusvec.pipeline.ragged import Array
from corpusvec.pipeline.tasks import compute, persist, task

BYTES_A_ROW = 2 * 4 * (LANES + 1)  # a row's `_Kept`, from this round and the last
_MOST_ROUNDS = 60
_TREND_TOLERANCE = TOLERANCE / 4  # rounds slow down near the end, which a trend does not foresee
_TURNS = 32  # blocks take turns, since each may hold one class only


class _Kept(NamedTuple):
    """What a piece carries from round to round."""

    alphas: Array
    squares: Array


def descend_in_rounds(
    shards: list[Delayed], problem: Delayed, shape: tuple[int, int]
) -> Generator[None, None, tuple[Array, bool]]:
    """A point for `shape` (features, up to 8 columns), and whether it is optimal.

    It yields while each round is under way.
    """
    solution, objectives = task(_untrained, shape), []
    kept: list[Any] = [{}] * len(shards)
    for number in range(_MOST_ROUNDS):
        ends: list[Any] = [
            task(_round, shard, own, problem, solution, crowd=len(shards), seed=number)
            for shard, own in zip(shards, kept, strict=True)
        ]
        total = total_of([end[1] for end in ends])
        bounds = task(_bounds, total, solution, problem)
        averaged = task(_average, total, crowd=len(shards))
        bounds, averaged, *kept = persist([bounds, averaged, *(end[0] for end in ends)])
        yield
        ((lowest, objective),) = compute([bounds])
        objectives.append(objective)
        certain = objective - lowest <= TOLERANCE * lowest
        if optimal := certain or has_settled(objectives, _TREND_TOLERANCE):
            break
        solution = averaged
    return compute([task(_point, solution, problem)])[0], optimal


def _untrained(shape: tuple[int, int]) -> Solution:
    return Solution(np.zeros(shape, np.float32), np.zeros(LANES, np.float32), np.zeros(LANES))


def _round(
    shard: Shard, last: dict[int, _Kept], problem: Problem, start: Solution, crowd: int, seed: int
) -> tuple[dict[int, _Kept], Sums]:
    """The shard's new solution, and its rows' share of both objectives at `start`."""
    columns, chance = len(problem.columns), np.random.default_rng(seed)
    fixed = start._replace(weights=padded(start.weights))
    moving = Solution(padded(start.weights), start.biases.copy(), start.pulls.copy())
    emphasis = None if problem.emphasis is None else padded(problem.emphasis)
    kept, shares = {}, np.zeros(2)

    def resume(number: int, piece: Piece) -> tuple[Duals, Array]:
        duals = _resume(piece, last.get(number), problem, emphasis, fixed, shares)
        return duals, chance.permutation(np.flatnonzero(duals.awake.any(axis=1)))

    def keep(number: int, duals: Duals) -> None:
        kept[number] = _Kept(duals.alphas[:, :columns].copy(), duals.squares)

    held = [resume(number, piece) for number, piece in enumerate(shard.kept)]
    # In the same order every round, the descent would take several times as many.
    for turn in chance.permutation(np.arange(-len(shard.unread), _TURNS)).tolist():
        if turn >= 0:
            for duals, order in held:
                sweep(duals, np.sort(order[turn::_TURNS]), moving, problem.c, float(crowd))
            continue
        for piece in shard.read(shard.unread[turn]):  # a block of tokens is one piece
            duals, order = resume(turn, piece)
            sweep(duals, order, moving, problem.c, float(crowd))
            keep(turn, duals)
    for number, (duals, _) in enumerate(held):
        keep(number, duals)
    return kept, (moving.weights[:, :columns].copy(), moving.biases, moving.pulls, shares)


def _resume(
    piece: Piece,
    kept: _Kept | None,
    problem: Problem,
    emphasis: Array | None,
    start: Solution,
    shares: Array,
) -> Duals:
    """A piece's duals, with the rows near the margin awake. Adds its terms to `shares`."""
    (rows, labels), columns = piece, len(problem.columns)
    assert not isinstance(rows, DenseRows)
    spellings = rows.spellings if isinstance(rows, CharacterRows) else None
    duals = duals_of(rows.matrix, problem.targets(labels), emphasis, spellings)
    if kept:
        duals.alphas[:, :columns], duals.squares[:] = kept
    elif spellings:
        duals.squares[:] = rows.explicit().squared().row_sums()
    margins = np.sign(duals.targets) * (rows.times(start.weights) * duals.gains + start.biases)
    costs, alphas = problem.c * np.abs(duals.targets), duals.alphas
    duals.awake[:] &= (alphas > 0) | (margins < 1 + SLACK)
    shares[0] += (alphas - alphas**2 / (4 * costs).clip(1e-20)).sum(dtype=np.float64)
    shares[1] += (costs * np.maximum(1 - margins, 0) ** 2).sum(dtype=np.float64)
    return duals


def _average(total: Sums, crowd: int) -> Solution:
    weights, biases, pulls = (part / crowd for part in total[:3])
    return Solution(weights, (biases + BIAS_PACE * (pulls - biases)).astype(np.float32), pulls)


def _bounds(total: Sums, solution: Solution, problem: Problem) -> Array:
    """The dual and the primal objective, between which the optimum lies."""
    penalty = np.square(_point(solution, problem)[:, :-1]).sum(dtype=np.float64)
    _, biases, pulls = solution
    return np.asarray(
        total[3] + np.array([-penalty - pulls @ pulls, penalty + biases @ biases]) / 2
    )


def _point(solution: Solution, problem: Problem) -> Array:
    return to_point(solution.weights, solution.biases[: len(problem.columns)], problem.emphasis)
