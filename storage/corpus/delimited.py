"""CSV and TSV. Polars takes the chunks that are regular; the csv module takes the others."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

import polars as pl

from corpusvec.storage.corpus.dialect import UNCLOSED, Dialect, Record, sniff_dialect
from corpusvec.storage.corpus.layout import Layout, settle_layout
from corpusvec.storage.corpus.source import NOT_TEXT, Rows, Source, count_byte, is_text


def read_delimited(source: Source) -> Iterator[Rows]:
    table = _Table(source, sniff_dialect(source))
    line, waiting, retry_at = 1, bytearray(), 0
    for _, chunk in chain(source.chunks(), [(0, b"")]):
        waiting += chunk
        # An open quote is tried again only once the bytes have doubled, which keeps time linear.
        if not waiting or (chunk and len(waiting) < retry_at):
            continue
        data = bytes(waiting)
        rows, used = table.parse_regular(data, line) or table.parse_exact(data, line, not chunk)
        if rows:
            yield rows
        line += count_byte(data, b"\n", used)
        del waiting[:used]
        retry_at = 2 * len(waiting)
        source.check_size(len(waiting), line)


class _Table:
    def __init__(self, source: Source, dialect: Dialect) -> None:
        self.source, self.dialect = source, dialect
        self.layout: Layout | None = None

    def parse_exact(self, data: bytes, line: int, final: bool) -> tuple[Rows | None, int]:
        """The rows of these lines, and how many bytes they took."""
        text = data.decode(errors="surrogateescape")
        lines, records, used = text.split("\n")[:-1], [], len(data)
        for record in self.dialect.split(lines):
            if record.fault == UNCLOSED and not final:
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
        bare = dialect.bare_width == len(layout.names)
        frame, used = self._frame(data, layout.names, bare=True) if bare else (None, 0)
        if frame is None:
            frame, used = self._frame(data, layout.names, bare=False)
        if frame is None:
            return None
        spans = pl.repeat(1, pl.len(), dtype=pl.Int64)
        if frame.height != count_byte(data, b"\n", used):
            spans += pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
        lines = frame.select(spans.cum_sum() - spans + line).to_series()
        frame = frame.select(pl.all().fill_null("").str.strip_chars())
        is_data = pl.any_horizontal(pl.all() != "")
        if layout.header:
            names = zip(frame.columns, layout.header, strict=True)
            is_data &= pl.any_horizontal(pl.col(own) != name.strip() for own, name in names)
        keep = frame.select(is_data).to_series()
        if not keep.all():
            frame, lines = frame.filter(keep), lines.filter(keep)
        return self.source.rows(lines, lambda name: frame[:, layout.names.index(name)]), used

    def _frame(self, data: bytes, names: list[str], bare: bool) -> tuple[pl.DataFrame | None, int]:
        separator, quote = self.dialect.separator, self.dialect.quote
        edge, used = f"\\x{ord(separator):02x}", len(data)
        if bare:
            field = f"[^{edge}\r\n]*"
            if data.count(quote.encode(), data.rfind(b"\n", 0, -1) + 1) % 2:
                return None, 0  # the last line may open a field that the next chunk closes
        else:
            inside = f"[^{quote}{edge if self.dialect.bare_width else ''}]"
            field = f"(?:{quote}(?:{inside}|{quote * 2})*{quote}|[^{quote}{edge}\r\n]*)"
            used = _last_record_end(data, quote.encode())
        pattern = f"^(?:{field}(?:{edge}{field}){{{len(names) - 1}}}\r?\n)+$"
        data = data[:used]
        try:
            if not pl.Series([data]).cast(pl.String).str.contains(pattern).item():
                return None, 0
        except pl.exceptions.PolarsError:  # bytes that are not UTF-8
            return None, 0
        frame = pl.read_csv(
            data,
            has_header=False,
            separator=separator,
            quote_char=None if bare else quote,
            infer_schema=False,
        )
        if bare and quote.encode() in data:
            quoted = pl.all().str.contains(f"^{quote}(?:[^{quote}]|{quote * 2})*{quote}$")
            inner = pl.all().str.slice(1).str.head(-1).str.replace_all(re.escape(quote * 2), quote)
            frame = frame.select(pl.when(quoted).then(inner).otherwise(pl.all()))
        return frame, used


def _last_record_end(data: bytes, quote: bytes) -> int:
    """The end of the last line that leaves no quote open."""
    end, odd = len(data), count_byte(data, quote) % 2
    while odd and end:
        start = data.rfind(b"\n", 0, end - 1) + 1
        end, odd = start, (odd + data.count(quote, start, end)) % 2
    return end
