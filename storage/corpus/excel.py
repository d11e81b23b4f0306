"""Excel and OpenDocument workbooks. A sheet is held whole: it has at most a million rows."""

import zipfile
from collections.abc import Iterator
from typing import Any

import fastexcel
import polars as pl

from corpusvec.storage.corpus.layout import filled, name_count, settle_layout
from corpusvec.storage.corpus.source import SAMPLE_ROWS, Rows, Source
from corpusvec.storage.errors import CorpusError

MAX_WORKBOOK_BYTES = 4 << 30


def read_excel(source: Source) -> Iterator[Rows]:
    try:
        frame = _sheet(_workbook(source), source)
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        reason = str(error).splitlines()[0]
        raise CorpusError(
            f"{source.url} is no readable workbook ({reason}); if it is an archive, unpack it"
        ) from None
    if frame is None:
        return
    layout = settle_layout(frame.head(SAMPLE_ROWS).rows(), source)
    is_data = frame.select(pl.any_horizontal(pl.all() != "")).to_series()
    places = is_data.arg_true().cast(pl.Int64)
    places = places.filter(places >= layout.start)
    data = frame[places]
    yield source.rows(places + 1, lambda name: data[:, layout.names.index(name)])


def _workbook(source: Source) -> Any:
    whole = source.stream.seekable()
    if source.stream.head.startswith(b"PK"):
        with zipfile.ZipFile(whole) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
                limit = f"the limit of {MAX_WORKBOOK_BYTES >> 30} GiB"
                raise CorpusError(f"{source.url} unpacks to more than {limit}; save it as CSV")
        whole.seek(0)
    return fastexcel.read_excel(whole.read())


def _sheet(book: Any, source: Source) -> pl.DataFrame | None:
    """The sheet asked for, else the only one with a table, else the only one with usual names."""
    asked = source.options.sheet
    if asked is not None and asked not in book.sheet_names:
        sheets = ", ".join(map(repr, book.sheet_names))
        raise CorpusError(f"{source.url}: no sheet {asked!r}; the sheets are {sheets}")
    frames = {name: _cells(book, name) for name in ([asked] if asked else book.sheet_names)}
    tops = {name: frame.head(30).rows() for name, frame in frames.items()}
    used = [name for name, rows in tops.items() if any(map(filled, rows))]
    tables = [name for name in used if sum(filled(row) > 1 for row in tops[name]) > 1] or used
    named = [name for name in used if any(name_count(row, source) > 1 for row in tops[name])]
    candidates = named or tables
    if len(candidates) > 1:
        sheets = ", ".join(map(repr, candidates))
        raise CorpusError(f"{source.url}: the corpus could be on {sheets}; choose with --sheet")
    if len(used) > 1:
        source.notes.append(f"{source.url}: read only the sheet {candidates[0]!r}")
    return frames[candidates[0]] if candidates else None


def _cells(book: Any, name: str) -> pl.DataFrame:
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
    frame: pl.DataFrame = sheet.to_polars()
    return frame.select(pl.all().fill_null("").str.replace_all("_x000D_", "\r").str.strip_chars())
