"""Parquet, a batch of the chosen columns at a time."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from corpusvec.storage.corpus.source import LIST_MARK, PIECES_A_STRETCH, SAMPLE_ROWS, Rows, Source
from corpusvec.storage.corpus.streams import PIECE_BYTES
from corpusvec.storage.errors import CorpusError


def read_parquet(source: Source) -> Iterator[Rows]:
    try:
        yield from _read(source)
    except (pa.ArrowException, OSError, pl.exceptions.PolarsError) as error:
        reason = str(error).splitlines()[0]
        raise CorpusError(f"{source.url} is truncated, damaged or not Parquet: {reason}") from None


def _read(source: Source) -> Iterator[Rows]:
    # With a buffer, a row group larger than memory is read a page at a time.
    file = pq.ParquetFile(
        source.stream.seekable(),
        buffer_size=PIECE_BYTES,
        pre_buffer=False,
        page_checksum_verification=True,
    )
    groups = [file.metadata.row_group(number) for number in range(file.num_row_groups)]
    row_bytes = max(
        (group.total_byte_size // max(group.num_rows, 1) for group in groups), default=0
    )
    batch_rows = min(max(2 * PIECE_BYTES // (row_bytes + 1), 1), 16_384)
    # Spark and Hive keep a partition's column in the path alone.
    in_path = dict(re.findall(r"([^/=]+)=([^/]*)/", source.stream.file.name))
    first = next(file.iter_batches(min(batch_rows, SAMPLE_ROWS), use_threads=False), None)
    sample = _frame(first or pa.RecordBatch.from_pylist([], file.schema_arrow), in_path)
    source.choose({cells.name: _spelled(cells, LIST_MARK).to_list() for cells in sample})
    wanted = [name for name in dict.fromkeys(source.roles.values()) if name not in in_path]
    for line, batch in _own_batches(file, groups, batch_rows, wanted, source):
        frame = _frame(batch, in_path)
        rows = source.rows(pl.int_range(line, line + frame.height, eager=True), frame.get_column)
        for role in source.roles:
            joint = {"label": LIST_MARK}.get(role, " " if role.startswith("text") else "|")
            rows[role] = _spelled(rows[role], joint)
        yield rows


def _own_batches(
    file: Any, groups: list[Any], rows: int, columns: list[str], source: Source
) -> Iterator[tuple[int, Any]]:
    """Each with the number of its first row."""
    end, size = 1, 0
    largest = PIECES_A_STRETCH * PIECE_BYTES  # or large groups might all fall to one reader
    for number, group in enumerate(groups):
        line, source.position = end, size // PIECE_BYTES
        end, size = end + group.num_rows, size + min(group.total_byte_size, largest)
        if source.is_own:
            for batch in file.iter_batches(rows, [number], columns, use_threads=False):
                yield line, batch
                line += batch.num_rows


def _frame(batch: Any, in_path: dict[str, str]) -> pl.DataFrame:
    table = pa.Table.from_batches([batch])
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    return pl.DataFrame(table).with_columns(
        pl.lit(None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value), pl.String).alias(
            name
        )
        for name, value in in_path.items()
    )


def _spelled(cells: pl.Series, joint: str) -> pl.Series:
    """As `spell` does for one value. What has no spelling, such as an image, is null."""
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    try:
        if cells.dtype.is_nested():
            return cells.cast(pl.List(pl.String)).list.join(joint)
        return cells.cast(pl.String)
    except pl.exceptions.PolarsError:
        if joint != LIST_MARK:
            raise
        return pl.Series([None] * len(cells), dtype=pl.String)
