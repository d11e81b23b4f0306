"""Private copies of a table that threads would otherwise fight over, merged now and then.

Cores that share no cache pass a written row back and forth so slowly that two threads on one
table of output vectors can take longer than one.
"""

import numpy as np

from corpusvec.pipeline.kernels import in_threads, kernel
from corpusvec.pipeline.lanes import padded
from corpusvec.pipeline.ragged import Array

MOST_COPIES = 4  # further threads share them, which bounds the memory and the cost of a merge


class Replicas:
    """`merged` is the table as of the last merge. A copy has a spare row for each thread."""

    def __init__(self, rows: int, columns: int, threads: int) -> None:
        self._threads, count = threads, min(threads, MOST_COPIES)
        copies = padded(np.zeros((count * (rows + threads), columns), np.float32))
        self._copies = copies.reshape(count, rows + threads, -1)
        self.merged = self._copies[0, :rows].copy() if count > 1 else self._copies[0, :rows]

    def of(self, thread: int) -> Array:
        return np.asarray(self._copies[thread % len(self._copies)])

    def reset(self) -> None:
        """Take up a change to `merged`."""
        self._copies[:, : len(self.merged)] = self.merged

    def merge(self) -> None:
        def merge_share(thread: int) -> None:
            first, end = (len(self.merged) * t // self._threads for t in (thread, thread + 1))
            _merge(self.merged, self._copies, first, end)

        if len(self._copies) > 1:
            in_threads(merge_share, range(self._threads), self._threads)


@kernel
def _merge(merged: Array, copies: Array, first: int, end: int) -> None:
    """A row's changes add up where they are unrelated, and average where they say the same."""
    summed = np.empty(merged.shape[1], np.float32)
    for row in range(first, end):
        apart = together = np.float32(0)
        summed[:] = 0
        for copy in range(len(copies)):
            for column in range(len(summed)):
                change = copies[copy, row, column] - merged[row, column]
                summed[column] += change
                apart += change * change
        for column in range(len(summed)):
            together += summed[column] * summed[column]
        share = apart / together if together > apart else np.float32(1)
        for column in range(len(summed)):
            merged[row, column] += share * summed[column]
        for copy in range(len(copies)):
            for column in range(len(summed)):
                copies[copy, row, column] = merged[row, column]
