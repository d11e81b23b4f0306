"""Choose one view's C by cross-validation on rows in memory, then fit those rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise, product

import numpy as np

from corpusvec.pipeline.classifier import primal
from corpusvec.pipeline.classifier.curvature import Spectrum, spectrum_of
from corpusvec.pipeline.classifier.dual import DualSolver
from corpusvec.pipeline.classifier.examples import membership, signed_weights
from corpusvec.pipeline.classifier.metrics import f1_scores
from corpusvec.pipeline.classifier.rows import Rows, WordRows
from corpusvec.pipeline.classifier.sparse import Sparse
from corpusvec.pipeline.kernels import in_threads
from corpusvec.pipeline.lanes import LANES
from corpusvec.pipeline.ragged import Array, Ragged

_SEARCH_TOLERANCE = 3e-2  # the gap is about ten times the true distance, which ranks C well
_USUAL_C = 1.0  # suits rows of unit length
_SMALLER_C = (0.3, 0.1, 0.03)
_LARGER_C = (3.0, 10.0, 30.0, 100.0)
# A larger C is slow to try, and gains about a third of what the last step did. Views that are
# summed make up for each other's shortfall, and gain less still.
_PROMISING_ALONE, _PROMISING_IN_A_SUM = 0.008, 0.025


@dataclass(frozen=True)
class Search:
    c: float
    curve: list[tuple[float, float]]  # C and its held-out score
    scores: Array  # of the held-out rows, fold after fold, at the chosen C


@dataclass(frozen=True)
class InMemory:
    """One view of labelled rows, with a weight for each class."""

    rows: Rows
    labels: Ragged
    class_weights: Array
    seed: int
    threads: int

    def fit(self, c: float) -> tuple[Array, Array, Array | None]:
        """Weights (features, classes), biases and emphasis, from every row."""

        def fit_columns(columns: range) -> tuple[Array, Array, Array | None]:
            solver, emphasis = self._solver(columns, np.empty(0, np.int64))
            if solver.solve(c, primal.TOLERANCE):
                return *solver.solution(), emphasis
            # Long rows or a huge C stall the dual method, but not a preconditioned primal one.
            problem = primal.Problem(columns, self.class_weights, c, emphasis)
            one_pass = partial(primal.loss_sums, [(self.rows, self.labels)], problem)
            start = np.zeros((len(columns), self.rows.width + 1), np.float32)
            point = primal.descend(one_pass, start, self.spectrum)
            return *primal.from_point(point, emphasis), emphasis

        parts = in_threads(fit_columns, self._column_groups(folds=1), self.threads)
        weights, biases, emphases = zip(*parts, strict=True)
        emphasis = None if emphases[0] is None else np.hstack(emphases)
        return np.hstack(weights), np.hstack(biases), emphasis

    def search(
        self, folds: list[Array], grid: Sequence[float], multi_label: bool, alone: bool = True
    ) -> Search:
        """Take the best of a grid. With none, leave the usual C only while that clearly pays."""
        member = membership(self.labels.take(np.concatenate(folds)), len(self.class_weights))
        quality: dict[float, float] = {}
        scores: dict[float, Array] = {}

        def try_values(values: Sequence[float]) -> None:
            scores.update(zip(values, self._held_out_scores(folds, values), strict=True))
            quality.update((c, _quality(scores[c], member, multi_label)) for c in values)

        def follow(path: Sequence[float], gain: float, promising: float) -> float:
            for last, c in pairwise([_USUAL_C, *path]):
                if gain < promising:
                    return last
                if c not in scores:
                    try_values([c])
                changed = np.count_nonzero(scores[c].argmax(axis=1) != scores[last].argmax(axis=1))
                gain = quality[c] - quality[last]
                if gain <= np.sqrt(changed) / len(member):  # a standard error
                    return last
            return path[-1]

        try_values(sorted(set(grid)) or (_SMALLER_C[0], _USUAL_C))
        if grid:
            chosen = max(quality, key=quality.__getitem__)
        elif (rise := quality[_USUAL_C] - quality[_SMALLER_C[0]]) > 0:
            chosen = follow(_LARGER_C, rise, _PROMISING_ALONE if alone else _PROMISING_IN_A_SUM)
        else:
            chosen = follow(_SMALLER_C, -rise, 0)
        return Search(chosen, sorted(quality.items()), scores[chosen])

    def _held_out_scores(self, folds: list[Array], grid: Sequence[float]) -> Array:
        """(values of C, held-out rows, classes)."""
        ends = np.cumsum([len(rows) for rows in folds])
        scores = np.empty((len(grid), ends[-1], len(self.class_weights)), np.float32)

        def follow_path(job: tuple[int, range]) -> None:
            fold, columns = job
            solver = self._solver(columns, folds[fold])[0]
            place = slice(ends[fold] - len(folds[fold]), ends[fold])
            for step, c in enumerate(grid):
                solver.solve(c, _SEARCH_TOLERANCE)
                scores[step, place, columns.start : columns.stop] = solver.scores(folds[fold])

        jobs = product(range(len(folds)), self._column_groups(len(folds)))
        in_threads(follow_path, jobs, self.threads)
        return scores

    def _solver(self, columns: range, held_out: Array) -> tuple[DualSolver, Array | None]:
        targets = signed_weights(self.labels, columns, self.class_weights)
        targets[held_out] = 0  # before the emphasis, which is computed from labels
        emphasis = self.rows.emphasis(targets) if isinstance(self.rows, WordRows) else None
        return DualSolver(self._matrix, self.rows.width, targets, emphasis, self.seed), emphasis

    def _column_groups(self, folds: int) -> list[range]:
        """Sparse rows fill all lanes at no cost. Dense ones are split to keep threads busy."""
        classes = len(self.class_weights)
        groups = -(-classes // LANES)
        if not isinstance(self._matrix, Sparse):
            groups = min(max(groups, -(-self.threads // folds)), classes)
        edges = [classes * group // groups for group in range(groups + 1)]
        return list(map(range, edges[:-1], edges[1:]))

    @cached_property
    def spectrum(self) -> Spectrum | None:
        return None if isinstance(self._matrix, Sparse) else spectrum_of(self._matrix)

    @cached_property
    def _matrix(self) -> Array | Sparse:
        return self.rows.explicit()


def _quality(scores: Array, member: Array, multi_label: bool) -> float:
    """Accuracy, or with several labels a row the micro F1 of the best and all positive scores."""
    chosen = np.arange(scores.shape[1]) == scores.argmax(axis=1)[:, None]
    if multi_label:
        chosen |= scores > 0
    return f1_scores((chosen & member).sum(axis=0), member.sum(axis=0), chosen.sum(axis=0))[0]
