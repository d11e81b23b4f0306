"""CSV and TSV. Polars takes the chunks that are regular; the csv module takes the others."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import polars as pl

from corpusvec.storage.corpus.dialect import UNCLOSED, Dialect, Record, sniff_dialect
from corpusvec.storage.corpus.layout import Layout, settle_layout
from corpusvec.storage.corpus.source import NOT_TEXT, Rows, Source, count_byte, is_text

_Parsed = tuple[pl.DataFrame, pl.Series, int]  # cells, each record's first line, bytes taken


def read_delimited(source: Source) -> Iterator[Rows]:
    table = _Table(source, sniff_dialect(source))
    quote = table.dialect.quote.encode()
    line, waiting, retry_at, stuck = 1, bytearray(), 0, False
    for _, chunk in chain(source.chunks(), [(0, b"")]):
        waiting += chunk
        stuck = stuck and quote not in chunk  # only a quote can close the open one
        if stuck:
            source.check_size(len(waiting), table.open_line)
        if not waiting or (chunk and (stuck or len(waiting) < retry_at)):
            continue
        data = bytes(waiting)
        rows, used = table.parse_regular(data, line) or table.parse_exact(data, line, not chunk)
        if rows:
            yield rows
        line += count_byte(data, b"\n", used)
        del waiting[:used]
        retry_at = source.retry_size(len(waiting), line)
        stuck = table.open_line > 0 and not used


class _Table:
    def __init__(self, source: Source, dialect: Dialect) -> None:
        self.source, self.dialect = source, dialect
        self.layout: Layout | None = None
        self.open_line = 0  # where the last exact parse stopped at an open quote, if it did

    def parse_exact(self, data: bytes, line: int, final: bool) -> tuple[Rows | None, int]:
        """The rows of these lines, and how many bytes they took."""
        text = data.decode(errors="surrogateescape")
        lines, records, used = text.split("\n")[:-1], [], len(data)
        for record in self.dialect.split(lines):
            self.open_line = line + record.start if record.fault == UNCLOSED and not final else 0
            if self.open_line:
                used -= len("\n".join(lines[record.start :]).encode(errors="surrogateescape")) + 1
                break
            records.append(record)
        if self.layout is None:
            sample = [record.cells for record in records[:1100]]
            if not any(map("".join, sample)) or (len(sample) < 5 and not final):
                return None, len(data) if final else 0
            self.layout = settle_layout(sample, self.source)
            records = records[self.layout.start :]
        kept = list(self._sound(records, lines, line, self.layout, is_text(text)))
        place = self.layout.names.index

        def column(name: str) -> list[str]:
            at = place(name)
            return [record.cells[at].strip() for record in kept]

        return self.source.rows([line + record.start for record in kept], column), used

    def _sound(
        self, records: Sequence[Record], lines: list[str], line: int, layout: Layout, clean: bool
    ) -> Iterator[Record]:
        """Leave out empty rows and repeats of the header, and reject malformed records."""
        width = len(layout.names)
        needed = max(
            (at + 1 for at, name in enumerate(layout.names) if not name.startswith("unnamed ")),
            default=width,
        )
        for record in records:
            start, end, cells, fault = record
            if cells == layout.header or not "".join(cells).strip():
                if width == 1 and lines[start].strip() == '""':  # an empty text, not an empty row
                    yield record
                continue
            if fault == UNCLOSED and len(cells) == self.dialect.bare_width != 1:
                fault = None
            if len(cells) != width and not fault:
                if len(cells) < needed or "".join(cells[width:]).strip():
                    fault = f"has {len(cells)} field(s) where the table has {width}"
                cells += [""] * (width - len(cells))
            if not clean and not all(map(is_text, cells)):
                fault = NOT_TEXT
            if fault:
                self.source.reject(line + start, fault, "\n".join(lines[start:end]))
            else:
                yield record

    def parse_regular(self, data: bytes, line: int) -> tuple[Rows, int] | None:
        """The same, at speed, if a regular expression proves that every record is well formed."""
        layout, dialect = self.layout, self.dialect
        if layout is None or dialect.escape or not 1 < len(layout.names) < 500:
            return None
        width = len(layout.names)
        parsed = _parse_bare(data, dialect) if dialect.bare_width == width else None
        if not (parsed := parsed or _parse_quoted(data, dialect, width)):
            return None
        frame, starts, used = parsed
        frame = frame.select(pl.all().fill_null("").str.strip_chars())
        is_data = pl.any_horizontal(pl.all() != "")
        if layout.header:
            names = zip(frame.columns, layout.header, strict=True)
            is_data &= pl.any_horizontal(pl.col(own) != name.strip() for own, name in names)
        frame = frame.with_columns(keep=is_data, line=starts + line).filter("keep")
        return self.source.rows(frame["line"], lambda n: frame[:, layout.names.index(n)]), used


def _parse_bare(data: bytes, dialect: Dialect) -> _Parsed | None:
    """A record a line, in which a quote counts only around a whole field."""
    quote = dialect.quote
    if data.count(quote.encode(), data.rfind(b"\n", 0, -1) + 1) % 2:
        return None  # the last line may open a field that the next chunk closes
    frame = _parse(data, "[^\t\r\n]*", dialect.bare_width or 0, "\t", None)
    if frame is None:
        return None
    if quote.encode() in data:
        quoted = pl.all().str.contains(f"^{quote}(?:[^{quote}]|{quote * 2})*{quote}$")
        inner = pl.all().str.slice(1).str.head(-1).str.replace_all(quote * 2, quote)
        frame = frame.select(pl.when(quoted).then(inner).otherwise(pl.all()))
    return frame, pl.int_range(frame.height, eager=True), len(data)


def _parse_quoted(data: bytes, dialect: Dialect, width: int) -> _Parsed | None:
    """Records end at the line ends that follow an even number of quotes."""
    separator, quote, codes = dialect.separator, dialect.quote, np.frombuffer(data, np.uint8)
    line_ends = np.flatnonzero(codes == ord("\n"))
    last_lines = np.flatnonzero(
        np.flatnonzero(codes == ord(quote)).searchsorted(line_ends) % 2 == 0
    )
    if not len(last_lines):
        return None
    used, edge = int(line_ends[last_lines[-1]]) + 1, _escaped(separator)
    inside = f"[^{quote}{edge if dialect.bare_width else ''}]"
    field = f"(?:{quote}(?:{inside}|{quote * 2})*{quote}|[^{quote}{edge}\r\n]*)"
    frame = _parse(data[:used], field, width, separator, quote)
    return None if frame is None else (frame, pl.Series(np.append(0, last_lines[:-1] + 1)), used)


def _escaped(separator: str) -> str:
    return f"\\x{ord(separator):02x}"


def _parse(
    data: bytes, field: str, width: int, separator: str, quote: str | None
) -> pl.DataFrame | None:
    pattern = f"^(?:{field}(?:{_escaped(separator)}{field}){{{width - 1}}}\r?\n)+$"
    try:
        if not pl.Series([data]).cast(pl.String).str.contains(pattern).item():
            return None
    except pl.exceptions.PolarsError:  # bytes that are not UTF-8
        return None
    return pl.read_csv(
        data, has_header=False, separator=separator, quote_char=quote, infer_schema=False
    )
