"""Dual coordinate descent on n-gram rows across workers (CoCoA+, Ma et al. 2015).

In a round, each shard sweeps its own rows from the same weights, and the results are averaged.
Momentum holds the rounds to the root of the number of shards; rows that are not cached add more.
Every step is a pure task, so a lost worker's share is computed again, and the client sees only the
objective.
"""

from collections.abc import Generator
from typing import Any, NamedTuple

import numpy as np
from dask.delayed import Delayed

from corpusvec.pipeline.classifier.coordinates import (
    Solution,
    allowed_gap,
    catch_up,
    dual_terms,
    sweep,
    wake,
)
from corpusvec.pipeline.classifier.dual_rows import Duals, duals_of
from corpusvec.pipeline.classifier.primal import TOLERANCE, Piece, Problem, Sums, to_point
from corpusvec.pipeline.classifier.rows import CharacterRows, DenseRows
from corpusvec.pipeline.classifier.shards import Shard, total_of
from corpusvec.pipeline.lanes import LANES, padded
from corpusvec.pipeline.ragged import Array
from corpusvec.pipeline.tasks import compute, persist, task

HELD_BYTES_A_ROW = 4 * (3 * LANES + 1) + LANES + 8  # of `Duals` and their order, during a round
_MOST_ROUNDS = 60  # on one shard
_DRAG = 0.7  # one shard needs little momentum
_EASED = 0.08  # of the turns
_TURNS = 32  # pieces take turns, since each may hold one class only


class _Kept(NamedTuple):
    """What a piece carries from round to round."""

    alphas: Array
    earlier: Array  # the alphas of the round before, for momentum
    gains: Array | None
    squares: Array


class _Round(NamedTuple):
    number: int
    crowd: int  # of shards
    momentum: float


def bytes_a_row(classes: int) -> int:
    """Of the `_Kept` from this round and the last, which share all but their newest alphas."""
    return 4 * (min(classes, LANES) * 4 + 1)


def descend_in_rounds(
    shards: list[Delayed], problem: Delayed, shape: tuple[int, int]
) -> Generator[Delayed, None, tuple[Array, bool]]:
    """A point for `shape` (features, up to 8 columns), and whether it is optimal.

    It yields the task that ends each round, and is best resumed when that is done.
    """
    solution = last = task(_untrained, shape)
    kept: list[Any] = [{}] * len(shards)
    crowd, untrained, best, rising = len(shards), None, 0.0, 0
    for number in range(int(_MOST_ROUNDS * crowd**0.5)):
        this = _Round(number, crowd, min(max(rising - 1, 0) / (rising + 2), 1 - _DRAG / crowd))
        start = task(_ahead, solution, last, momentum=this.momentum)
        ends: list[Any] = [
            task(_sweep_shard, shard, own, problem, start, this=this)
            for shard, own in zip(shards, kept, strict=True)
        ]
        outcome: Any = task(_average, total_of([end[1] for end in ends]), start, problem, crowd)
        last, wanted = solution, [outcome[1], outcome[0], start, *(end[0] for end in ends)]
        bounds, solution, start, *kept = persist(wanted)
        yield bounds
        ((lowest, objective),) = compute([bounds])
        untrained = untrained or objective
        if optimal := objective - lowest <= allowed_gap(lowest, untrained, TOLERANCE):
            break
        rising, best = rising + 1 if lowest > best else 0, lowest
    return compute([task(_point, start, problem)])[0], optimal


def _untrained(shape: tuple[int, int]) -> Solution:
    return Solution(np.zeros(shape, np.float32), np.zeros(LANES, np.float32), np.zeros(LANES))


def _beyond(now: Array, before: Array, momentum: float) -> Array:
    return np.asarray(now + momentum * (now - before))


def _ahead(solution: Solution, last: Solution, momentum: float) -> Solution:
    return Solution(*(_beyond(*pair, momentum) for pair in zip(solution, last, strict=True)))


def _sweep_shard(
    shard: Shard, last: dict[int, _Kept], problem: Problem, start: Solution, this: _Round
) -> tuple[dict[int, _Kept], Sums]:
    """The shard's new solution, its share of the dual objective there, and its loss at `start`."""
    columns, chance = len(problem.columns), np.random.default_rng(this.number)
    fixed = start._replace(weights=padded(start.weights))
    moving = Solution(padded(start.weights), start.biases.copy(), start.pulls.copy())
    emphasis = None if problem.emphasis is None else padded(problem.emphasis)
    kept, shares = {}, np.zeros(2)

    def resume(number: int, piece: Piece) -> tuple[Duals, Array]:
        duals = _resume(piece, last.get(number), problem, emphasis, this.momentum)
        loss, awake = wake(duals, piece[0].times(fixed.weights), fixed.biases, problem.c)
        shares[1] += loss
        return duals, chance.permutation(awake)

    def keep(number: int, duals: Duals) -> None:
        shares[0] += dual_terms(duals, problem.c)
        alphas = duals.alphas[:, :columns].copy()
        gains = None if emphasis is None or number in last else duals.gains[:, :columns].copy()
        old = last.get(number, _Kept(alphas, alphas, gains, duals.squares))
        kept[number] = old._replace(alphas=alphas, earlier=old.alphas)

    held = [resume(number, piece) for number, (piece,) in enumerate(shard.kept)]
    # In the same order every round, the descent would take several times as many.
    # A negative turn takes some rows of every piece that is held; any other reads a batch.
    unread = range(len(held), len(shard.batches))
    turns = chance.permutation([*range(-_TURNS if held else 0, 0), *unread]).tolist()
    for turn, left in zip(turns, range(len(turns), 0, -1), strict=True):
        # Common n-grams follow the last few rows, so smaller steps at the end leave less noise.
        how = moving, problem.c, float(this.crowd), min((left - 0.5) / (_EASED * len(turns)), 1.0)
        if turn < 0:
            for duals, order in held:
                sweep(duals, np.sort(order[turn % _TURNS :: _TURNS]), *how)
            continue
        (piece,) = shard.read(shard.batches[turn])
        duals, order = resume(turn, piece)
        sweep(duals, order, *how)
        keep(turn, duals)
    for number, (duals, _) in enumerate(held):
        keep(number, duals)
    return kept, (moving.weights[:, :columns].copy(), moving.biases, moving.pulls, shares)


def _resume(
    piece: Piece, kept: _Kept | None, problem: Problem, emphasis: Array | None, momentum: float
) -> Duals:
    rows, labels = piece
    assert not isinstance(rows, DenseRows)
    spellings = rows.spellings if isinstance(rows, CharacterRows) else None
    gains = kept.gains if kept else None
    duals = duals_of(rows.matrix, problem.targets(labels), emphasis, spellings, gains)
    if kept:
        alphas = _beyond(kept.alphas, kept.earlier, momentum)  # the sweep mends negative ones
        duals.alphas[:, : len(problem.columns)], duals.squares[:] = alphas, kept.squares
    return duals


def _average(
    total: Sums, start: Solution, problem: Problem, crowd: int
) -> tuple[Solution, tuple[float, float]]:
    """The new solution. The optimum lies between its dual objective and the primal at `start`."""
    solution = Solution(*(part / crowd for part in total[:3]))
    catch_up(solution)

    def penalty(weights: Array, biases: Array) -> float:
        squares = np.square(weights)
        if problem.emphasis is not None:
            squares /= problem.emphasis.clip(1e-12)
        return float(squares.sum(dtype=np.float64) + biases @ biases) / 2

    lowest = total[3][0] - penalty(solution.weights, solution.pulls)
    return solution, (float(lowest), float(total[3][1] + penalty(start.weights, start.biases)))


def _point(solution: Solution, problem: Problem) -> Array:
    return to_point(solution.weights, solution.biases[: len(problem.columns)], problem.emphasis)
