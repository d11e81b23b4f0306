"""Ids for rows that came without one, the same as a store would give them."""

import tempfile

import numpy as np
import polars as pl

from corpusvec.pipeline.ragged import Array
from corpusvec.storage.store.keys import derived_id

TEXT_KEY = "\0text key"  # no input column has this name
_IN_MEMORY = 1 << 20


def with_derived_ids(rows: pl.DataFrame, texts: pl.Series) -> pl.DataFrame:
    """Fill in each missing id up to its copy number, which only the whole input can tell."""
    missing = rows["id"].is_null().arg_true()
    if missing.is_empty():
        return rows
    stems = pl.Series([derived_id(text.encode())[:-1] for text in texts.gather(missing).to_list()])
    keys = pl.repeat(None, len(rows), dtype=pl.Int64, eager=True).alias(TEXT_KEY)
    return rows.with_columns(
        rows["id"].scatter(missing, stems),
        keys.scatter(missing, stems.str.head(15).str.to_integer(base=16)),
    )


class CopyCounter:
    """Completes those ids. It keeps the keys so far in sorted runs, the long ones on disk."""

    def __init__(self) -> None:
        self._runs: list[Array] = []

    def __call__(self, rows: pl.DataFrame) -> pl.DataFrame:
        if TEXT_KEY not in rows.columns:
            return rows
        keys = rows[TEXT_KEY].fill_null(-1).to_numpy()
        order = keys.argsort(kind="stable")
        keys = keys[order]
        earlier = np.arange(len(keys)) - keys.searchsorted(keys)
        for run in self._runs:
            earlier += run.searchsorted(keys, "right") - run.searchsorted(keys)
        self._remember(keys)
        copies = pl.Series(earlier[order.argsort()]).cast(pl.String)
        numbered = pl.when(pl.col(TEXT_KEY).is_null()).then("id").otherwise(pl.col("id") + copies)
        return rows.with_columns(id=numbered).drop(TEXT_KEY)

    def _remember(self, run: Array) -> None:
        while self._runs and len(self._runs[-1]) < 2 * len(run):
            parts = [self._runs.pop(), run]
            run = np.concatenate(parts, out=_room(sum(map(len, parts))))
            run.sort()
        self._runs.append(run)


def _room(length: int) -> Array:
    if length <= _IN_MEMORY:
        return np.empty(length, np.int64)
    with tempfile.TemporaryFile() as file:
        return np.memmap(file, np.int64, "w+", shape=length)
