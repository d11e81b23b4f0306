"""How a delimited file parts and quotes its fields, and the exact split of its lines."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from corpusvec.storage.corpus.layout import filled, name_count, usual_width
from corpusvec.storage.corpus.source import MAX_RECORD_BYTES, Source

UNCLOSED = "opens a quote that is never closed"
WHOLE_LINE = "\x1e"  # the separator of a table with one column

_SEPARATORS = "\t,;|"
_SNIFFED_RECORDS = 300
_MOST_COLUMNS = 20_000

csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_RECORD_BYTES))


class Record(NamedTuple):
    start: int
    end: int
    cells: list[str]
    fault: str | None = None


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str = '"'
    escape: str | None = None
    # Writers of TSV seldom quote: a line with this many fields is a record, whatever its quotes.
    bare_width: int | None = None

    def split(self, lines: Sequence[str]) -> Iterator[Record]:
        at = 0
        while at < len(lines):
            cells = lines[at].rstrip("\r").split(self.separator)
            if self.quote not in lines[at] and not self.escape:
                record = Record(at, at + 1, cells)
            else:
                record = self._quoted(lines, at, cells)
            yield record
            at = record.end

    def _quoted(self, lines: Sequence[str], at: int, bare: list[str]) -> Record:
        fits = len(bare) == self.bare_width
        if (
            fits
            and at + 1 < len(lines)
            and lines[at + 1].count(self.separator) == len(bare) - 1 > 0
        ):
            return Record(at, at + 1, list(map(self._unquote, bare)))
        reader = csv.reader(
            (lines[number] + "\n" for number in range(at, len(lines))),
            delimiter=self.separator,
            quotechar=self.quote,
            escapechar=self.escape,
            skipinitialspace=True,
            strict=True,
        )
        try:
            cells = next(reader)
        except csv.Error as error:
            if "end of data" in str(error):
                return Record(at, at + 1, list(map(self._unquote, bare)), UNCLOSED)
            if fits:
                return Record(at, at + 1, list(map(self._unquote, bare)))
            padding = f"(?<={self.quote}) +(?={re.escape(self.separator)}|\r?$)"
            if (unpadded := re.sub(padding, "", lines[at])) != lines[at]:
                record = self._quoted([unpadded], 0, bare)
                if not record.fault:
                    return Record(at, at + 1, record.cells)
            return Record(at, at + 1, bare, f"has a stray quote or line break ({error})")
        return Record(at, at + reader.line_num, cells)

    def _unquote(self, cell: str) -> str:
        quote, inner = self.quote, cell[1:-1]
        if len(cell) > 1 and cell[0] == cell[-1] == quote not in inner.replace(quote * 2, ""):
            return inner.replace(quote * 2, quote)
        return cell


class _Fit(NamedTuple):
    """How well a dialect explains a file's first lines. Better fits compare greater."""

    names: int  # usual column names in one row
    even: float  # share of rows with the usual number of fields
    tight: bool  # no space follows the separator, as one does in prose
    parted: float  # share of rows with several fields
    classes: bool  # some column repeats a few values


def _head_lines(source: Source) -> list[str]:
    source.lengthen_head()
    lines = source.head.decode(errors="replace").split("\n", 10 * _SNIFFED_RECORDS)
    return lines if source.stream.is_short else lines[:-1] or lines


def _first_records(dialect: Dialect, lines: Sequence[str]) -> list[Record]:
    """Up to a quote that the sample leaves open: the lines after it are no records."""
    records: list[Record] = []
    for record in islice(dialect.split(lines), _SNIFFED_RECORDS):
        if record.fault == UNCLOSED and records:
            break
        too_wide = len(record.cells) > _MOST_COLUMNS  # the commas of a book
        records.append(record._replace(cells=record.cells[:1]) if too_wide else record)
    return [record for record in records if filled(record.cells)]


def _fit(dialect: Dialect, lines: Sequence[str], source: Source) -> _Fit:
    records = _first_records(dialect, lines)
    rows = [record.cells for record in records]
    width, total = usual_width(rows), max(len(rows), 1)
    even = [r.cells for r in records if len(r.cells) == width > 1 and not r.fault]
    names = max((name_count(row, source) for row in rows[:30] if filled(row) > 1), default=0)
    unspaced = re.compile(re.escape(dialect.separator) + "(?! )" * (dialect.separator != "\t"))
    return _Fit(
        names=names if names > 1 or (rows and name_count(rows[0], source)) else 0,
        even=len(even) / total,
        tight=sum(bool(unspaced.search(lines[r.end - 1] + lines[r.start])) for r in records)
        > total / 2,
        parted=sum(filled(row) > 1 for row in rows) / total,
        classes=any(len(set(cells)) <= len(even) / 2 for cells in zip(*even, strict=True)),
    )


def _best_separator(source: Source) -> tuple[str, _Fit] | None:
    lines = _head_lines(source)
    fits = {
        separator: _fit(_dialect_with(separator, lines), lines, source)
        for separator in _SEPARATORS
        if separator.encode() in source.head
    }
    return max(fits.items(), key=lambda item: item[1][:3], default=None)


def is_table(source: Source) -> bool:
    """Whether a file whose name promises no table is one all the same, and not lines of prose."""
    if (best := _best_separator(source)) is None:
        return False
    separator, fit = best
    evidence = (fit.classes and fit.tight) or (separator == "\t" and fit.parted >= 0.9)
    return (fit.names > 1 and fit.even >= 0.5) or (fit.even >= 0.9 and fit.parted > 0 and evidence)


def sniff_dialect(source: Source) -> Dialect:
    lines = _head_lines(source)
    if given := source.options.separator:
        return _dialect_with("\t" if given in ("tab", "\\t") else given, lines)
    if declared := re.fullmatch(r'"?sep=(.)"?\r?', lines[0]):
        return _dialect_with(declared[1], lines)
    if best := _best_separator(source):
        separator, fit = best
        named_alone = name_count([lines[0].strip('"\r')], source) and separator not in lines[0]
        regular = fit.even >= 0.8 and fit.classes
        if fit.names or (not named_alone and (regular or (fit.parted > 0.5 and fit.tight))):
            return _dialect_with(separator, lines)
    return Dialect(WHOLE_LINE, bare_width=1)


def _dialect_with(separator: str, lines: Sequence[str]) -> Dialect:
    """The way of quoting under which most lines have the same number of fields."""
    usual, text = Dialect(separator), "\n".join(lines)
    edge = re.escape(separator)
    candidates = [usual]
    if separator == "\t" and (width := usual_width([line.split("\t") for line in lines])) > 1:
        candidates.append(replace(usual, bare_width=width))
    if '\\"' in text or f"\\{separator}" in text:
        candidates.append(replace(usual, escape="\\"))
    if "'" in text and text.count('"') < text.count("'") + 2:
        singles = len(re.findall(f"(?m)(?:^|{edge})'[^\n]{{0,5000}}?'(?:{edge}|\r?$)", text))
        if singles:
            place = 0 if singles >= len(lines) / 2 else len(candidates)
            candidates.insert(place, replace(usual, quote="'"))
            candidates.append(replace(usual, quote="'", escape="\\"))
    return max(candidates, key=lambda d: _evenness(d, lines)) if len(candidates) > 1 else usual


def _evenness(dialect: Dialect, lines: Sequence[str]) -> tuple[int, bool]:
    records = _first_records(dialect, lines)
    width = usual_width([record.cells for record in records])
    odd = sum(len(r.cells) != width or r.fault not in (None, UNCLOSED) for r in records)
    return -odd, dialect.bare_width == width
