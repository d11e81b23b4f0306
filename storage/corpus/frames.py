"""From the rows of any format to frames of one shape and of bounded size."""

from collections.abc import Iterable, Iterator

import polars as pl

from corpusvec.storage.corpus.options import ReadOptions, carried
from corpusvec.storage.corpus.source import LIST_MARK, Rows

_GATHERED_ROWS = 2000
_GATHERED_BYTES = 1 << 20
# A list of labels as pandas or JSON writes one into a cell: ['a', 'b'] or [1, 2].
_QUOTED = r"""'[^']*'|"[^"]*"|\d+"""
_LISTED = rf"^\[\s*(?:(?:{_QUOTED})[\s,]*)*\]$"


def gather(batches: Iterable[tuple[str, Rows]]) -> Iterator[Rows]:
    """Join the rows of small files, since each frame has a cost of its own."""
    held: Rows = {}
    size = 0
    for url, rows in batches:
        count = len(rows["line"])
        small = isinstance(rows["line"], list) and count < _GATHERED_ROWS
        rows["source"] = [url] * count if small else url
        if held and (not small or held.keys() != rows.keys() or size > _GATHERED_BYTES):
            yield held
            held, size = {}, 0
        if small and count:
            for role, values in rows.items():
                held.setdefault(role, []).extend(values)
            texts = (rows[role] for role in rows if role.startswith("text"))
            size += sum(len(text or "") + 100 for column in texts for text in column)
        elif count:
            yield rows
    if held:
        yield held


def to_frame(rows: Rows, options: ReadOptions) -> pl.DataFrame:
    columns = {
        role: pl.Series(values, dtype=pl.Int64 if role == "line" else pl.String)
        for role, values in rows.items()
        if not isinstance(values, str)
    }
    frame = pl.DataFrame(columns)
    texts = [pl.col(role) for role in rows if role.startswith("text")]
    if len(texts) > 1:
        texts = [pl.concat_str(map(_or_null, texts), separator="\n", ignore_nulls=True)]
    nothing = pl.lit(None, pl.String)
    frame = frame.select(
        id=_or_null(pl.col("id").str.strip_chars()) if "id" in rows else nothing,
        text=texts[0].fill_null(""),
        labels=pl.col("label") if "label" in rows else nothing,
        source=pl.col("source") if "source" in columns else pl.lit(rows["source"]),
        line=pl.col("line"),
        **{carried(name): pl.col(carried(name)) for name in options.carry},
    )
    return frame.with_columns(_label_lists(frame["labels"], options.label_separator))


def _or_null(cells: pl.Expr) -> pl.Expr:
    return pl.when(cells != "").then(cells)


def _label_lists(cells: pl.Series, separator: str | None) -> pl.Series:
    """Each distinct cell is parted once, however many rows hold it."""
    distinct = cells.drop_nulls().unique()
    cell = pl.first().str.strip_chars()
    listed = cell.str.extract_all(_QUOTED).list.eval(pl.element().str.strip_chars("'\""))
    marked = cell.str.replace_all(separator, LIST_MARK, literal=True) if separator else cell
    parts = pl.when(cell.str.contains(_LISTED)).then(listed).otherwise(marked.str.split(LIST_MARK))
    label = pl.element().str.strip_chars().str.normalize("NFC")
    labels = parts.list.eval(label.filter(label != "")).list.unique(maintain_order=True)
    lists = distinct.to_frame().select(labels).to_series()
    lists = lists.to_frame().select(pl.when(pl.first().list.len() > 0).then(pl.first())).to_series()
    places = cells.replace_strict(
        distinct, range(len(distinct)), default=None, return_dtype=pl.UInt32
    )
    return lists.gather(places).alias(cells.name)


def recut(frames: Iterable[pl.DataFrame], rows: int, size: int) -> Iterator[pl.DataFrame]:
    """Frames of at most this many rows and bytes of text. A longer document gets its own."""
    held: list[pl.DataFrame] = []
    rows_left, size_left = rows, size
    for frame in frames:
        ends, start, before = frame["text"].str.len_bytes().cast(pl.Int64).cum_sum(), 0, 0
        while start < frame.height:
            end = min(ends.search_sorted(before + size_left, "right"), start + rows_left)
            end = max(end, start + (not held))
            if end > start:
                held.append(frame[start:end])
                rows_left, size_left = (
                    rows_left - (end - start),
                    size_left - (ends[end - 1] - before),
                )
                start, before = end, ends[end - 1]
            if start < frame.height or not rows_left:
                yield pl.concat(held, rechunk=True)
                held, rows_left, size_left = [], rows, size
    if held:
        yield pl.concat(held, rechunk=True)
