"""Stored blocks as a classifier's examples."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import polars as pl

from corpusvec.jobs.steps.blocks import TokenCache
from corpusvec.jobs.stored import class_numbers, load_part
from corpusvec.pipeline.errors import DataError
from corpusvec.pipeline.ragged import Array, Ragged
from corpusvec.pipeline.text.tokens import TokenBlock
from corpusvec.pipeline.vectors.model import VectorModel
from corpusvec.storage.store.blocks import Block
from corpusvec.storage.store.keys import text_hashes


@dataclass(frozen=True)
class StoredExamples:
    block: Block
    cache: TokenCache
    model: str
    classes: Sequence[str]
    split: str
    split_column: str | None

    def labels(self) -> Ragged:
        return class_numbers(self.block, self.classes)

    def tokens(self) -> TokenBlock:
        return self.cache.of(self.block)

    def vectors(self) -> Array:
        return self.block.vectors()

    def vector_pieces(self) -> Iterable[Array]:
        return self.block.vector_pieces()

    def vector_model(self) -> VectorModel:
        return load_part(VectorModel, self.block.files, self.model)

    def split_keys(self) -> Array | None:
        name = self.split_column
        if name is None or self.split == "stratified":
            return None
        cells, ids = self.block.columns([name])[name], self.block.ids()
        if self.split == "group":  # a row without a group is a group of its own
            groups = ((cell or "").strip() or id_ for cell, id_ in zip(cells, ids, strict=True))
            return text_hashes(groups).view(np.int64)
        times = _times(pl.Series(cells, dtype=pl.String).str.strip_chars())
        for row in np.flatnonzero(times.is_null().to_numpy() & (self.labels().lengths > 0))[:1]:
            raise DataError(
                f"the document {ids[row]!r} has {cells[row]!r} in the column {name}: "
                "--split time needs a number, or a date that starts with the year"
            )
        bits = times.fill_null(0).to_numpy().view(np.int64)
        return np.where(bits < 0, bits ^ np.iinfo(np.int64).max, bits)  # in the floats' order


def _times(cells: pl.Series) -> pl.Series:
    """Numbers, or ISO dates as seconds. Day-first and month-first dates cannot be told apart."""
    numbers = cells.cast(pl.Float64, strict=False)
    dates = cells.str.replace_all("/", "-")
    return numbers.fill_null(pl.Series([_seconds(date) for date in dates], dtype=pl.Float64))


def _seconds(date: str | None) -> float | None:
    try:
        moment = datetime.fromisoformat(date or "")
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
