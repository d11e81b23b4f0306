"""Where a table starts in a CSV file or a sheet, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from corpusvec.storage.corpus.columns import is_usual_name, plain_name, word_count
from corpusvec.storage.corpus.source import SAMPLE_ROWS, Source

Row = Sequence[str]

_TITLE_ROWS = 30
_NUMBER = re.compile(r"\s*[-+]?\d[\d.,]*\s*")


@dataclass(frozen=True)
class Layout:
    names: list[str]
    header: Row | None
    start: int  # the first row of data


def filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def usual_width(rows: Sequence[Row]) -> int:
    widths = Counter(len(row) for row in rows if filled(row))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def name_count(row: Row, source: Source) -> int:
    """How many cells are a usual column name, or one that the user gave or trained on."""
    if any(len(cell) > 60 for cell in row):
        return 0
    options, before = source.options, source.remembered
    given = [*options.text_column, options.label_column, options.id_column]
    given += [*before.text, before.label, before.id] if before else []
    expected = {plain_name(name) for name in given if name and not name.isdecimal()} - {"none"}
    return sum(is_usual_name(cell) or plain_name(cell) in expected for cell in row)


def settle_layout(rows: Sequence[Row], source: Source) -> Layout:
    """Find the header among a table's first rows, and choose the columns."""
    width = usual_width(rows)
    at = None if source.options.header == "no" else _header_at(rows, width, source)
    if at is None:
        start = _title_end(rows, width)
        layout = Layout([str(number + 1) for number in range(width)], None, start)
    else:
        layout = Layout(_distinct_names(rows[at]), rows[at], at + 1)
    if titles := sum(filled(row) > 0 for row in rows[: layout.start if at is None else at]):
        source.notes.append(f"{source.url}: skipped {titles} title row(s) above the table")
    data = [row for row in rows[layout.start :][:SAMPLE_ROWS] if len(row) >= len(layout.names)]
    source.choose({name: [row[at] for row in data] for at, name in enumerate(layout.names)})
    return layout


def _distinct_names(header: Row) -> list[str]:
    names: dict[str, None] = {}
    for number, cell in enumerate(header, 1):
        name = cell.strip() or f"unnamed {number}"
        names[f"{name} {number}" if name in names else name] = None
    return list(names)


def _header_at(rows: Sequence[Row], width: int, source: Source) -> int | None:
    top = rows[:_TITLE_ROWS]
    least = min(2, max(map(filled, top), default=0))
    full = (at for at, row in enumerate(top) if len(row) >= width and filled(row) >= least)
    first = next(full, 0)
    counts = [name_count(row, source) if filled(row) >= least else 0 for row in top]
    if (most := max(counts, default=0)) > 0:
        at = counts.index(most)
        # One usual name far down is more likely a short document.
        placed = at <= first or most > 1 or not filled(rows[at - 1])
        if placed and (most > 1 or not _recurs(rows[at], rows[at + 1 :])):
            return at
    if source.options.header == "yes" or (rows and _unlike(rows[first], rows[first + 1 :])):
        return first
    return None


def _recurs(row: Row, below: Sequence[Row]) -> bool:
    """Whether a cell comes again in its column, as a label does and a name does not."""
    cells = {(at, cell) for at, cell in enumerate(row) if cell.strip()}
    return any(not cells.isdisjoint(enumerate(other)) for other in below if other != row)


def _unlike(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row of unfamiliar words is a header: short, and foreign to a column of classes."""
    if [cell for cell in row if cell] == [str(number) for number in range(filled(row))]:
        return bool(below)  # the names that pandas makes up
    if any(word_count(cell) > 3 or _NUMBER.fullmatch(cell) for cell in row) or _recurs(row, below):
        return False
    columns = zip(*(other for other in below if len(other) == len(row)), strict=True)
    return len(row) > 1 and any(map(_is_regular, columns))


def _is_regular(cells: Sequence[str]) -> bool:
    counts = Counter(cell for cell in cells if cell.strip())
    lone = sum(count == 1 for count in counts.values())
    return bool(counts) and (lone <= counts.total() / 5 or all(map(_NUMBER.fullmatch, counts)))


def _title_end(rows: Sequence[Row], width: int) -> int:
    """With no header, rows on top are a title only if marked, or set off by an empty row."""
    mostly_full = 2 * sum(filled(row) > 1 for row in rows) > len(rows)
    end = 0
    for at, row in enumerate(rows[:_TITLE_ROWS]):
        if not filled(row) or (len(row) < width and row[0].startswith(("#", "sep="))):
            end = at + 1
        elif len(row) >= width and not (at < 3 and filled(row) == 1 and mostly_full):
            break
    return end
