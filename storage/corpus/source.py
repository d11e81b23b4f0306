"""What the reader of every format is given, and what it gives back."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from corpusvec.storage.corpus.columns import Sample, choose_columns, find_column
from corpusvec.storage.corpus.options import NO_COLUMN, Columns, ReadOptions, carried
from corpusvec.storage.corpus.streams import Stream, plain_newlines
from corpusvec.storage.errors import CorpusError

MAX_RECORD_BYTES = 128 << 20
SAMPLE_ROWS = 1000
PIECES_A_STRETCH = 4
LIST_MARK = "\x1f"  # parts the labels of one row while they are still one string
NOT_TEXT = "holds bytes that are not text in the file's encoding; --encoding sets another"

_HEAD_LINES, _LONGEST_HEAD = 10, 32 << 20

# Role -> a list or a Polars series: line, text0, text1, ..., label, id and the carried columns.
Rows = dict[str, Any]


class Reject(NamedTuple):
    source: str
    line: int
    reason: str
    record: str


class Turn(NamedTuple):
    """One of `readers` tasks that go through the same large file, and take stretches in turn."""

    number: int
    readers: int


def check_rejects(rejects: Sequence[Reject], options: ReadOptions) -> None:
    """Stop once more records are malformed than the user allowed."""
    if len(rejects) <= options.max_rejects:
        return
    source, line, reason, _ = rejects[options.max_rejects]
    advice = "--max-rejects N sets up to N such records aside"
    if options.max_rejects:
        advice = f"more than the {options.max_rejects:,} that --max-rejects allows"
    raise CorpusError(f"{source}, line {line}: the record {reason} ({advice})")


@dataclass
class Source:
    """One file as it is being read."""

    stream: Stream
    options: ReadOptions
    remembered: Columns | None
    rejects: list[Reject]
    turn: Turn | None = None
    position: int = 0  # in pieces; the content alone decides it, so all readers agree
    columns: Columns | None = None
    roles: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def url(self) -> str:
        return self.stream.file.url

    @property
    def stretch(self) -> int:
        return self.position // PIECES_A_STRETCH if self.turn else 0

    @property
    def is_own(self) -> bool:
        """Whether rows and rejects found now count. If not, a reader may skip the parsing."""
        return not self.turn or self.stretch % self.turn.readers == self.turn.number

    @cached_property
    def _text(self) -> tuple[bytes, Iterator[bytes]]:
        pieces = plain_newlines(self.stream.utf8(self.options.encoding))
        return next(pieces, b""), pieces

    @property
    def head(self) -> bytes:
        return self._text[0]

    def lengthen_head(self) -> None:
        """Make the head hold several lines, even if they are whole books."""
        head, rest = self._text
        while head.count(b"\n") < _HEAD_LINES and len(head) < _LONGEST_HEAD:
            if (piece := next(rest, None)) is None:
                break
            head += piece
        self.__dict__["_text"] = head, rest

    def pieces(self) -> Iterator[bytes]:
        for position, piece in enumerate(chain([self.head], self._text[1])):
            self.position = position
            yield piece

    def chunks(self) -> Iterator[tuple[int, bytes]]:
        """Whole lines, each ended by LF, with the number of the first."""
        if self.stream.is_short and self.head:
            yield 1, self.head.removesuffix(b"\n") + b"\n"
            return
        line, size = 1, 0
        waiting: list[bytes] = []
        for piece in self.pieces():
            cut = piece.rfind(b"\n") + 1
            self.check_size(size + (piece.find(b"\n") if cut else len(piece)), line)
            if cut:
                yield line, b"".join([*waiting, memoryview(piece)[:cut]])
                line, size, waiting = line + count_byte(piece, b"\n"), 0, []
            waiting.append(piece[cut:])
            size += len(waiting[-1])
        if size:
            yield line, b"".join([*waiting, b"\n"])

    def check_size(self, size: int, line: int) -> None:
        if size > MAX_RECORD_BYTES:
            limit = f"the limit of {MAX_RECORD_BYTES >> 20} MiB"
            raise CorpusError(f"{self.url}, line {line}: the record is longer than {limit}")

    def retry_size(self, size: int, line: int) -> int:
        """When to try an unfinished record again. Waiting until it doubles keeps time linear."""
        self.check_size(size, line)
        return min(2 * size, MAX_RECORD_BYTES + 1)

    def reject(self, line: int, reason: str, record: str) -> None:
        if not self.is_own:
            return
        shown = record.encode(errors="surrogateescape").decode(errors="backslashreplace")
        self.rejects.append(Reject(self.url, line, reason, shown.rstrip("\r\n")))
        check_rejects(self.rejects, self.options)

    def choose(self, sample: Sample) -> None:
        """Settle the columns from the first rows of each."""
        try:
            self.take(choose_columns(sample, self.options, self.remembered), list(sample))
        except CorpusError as error:
            raise CorpusError(f"{self.url}: {error}") from None

    def fix(self, *names: str) -> None:
        """Settle the columns of a format that offers no choice."""
        options = self.options
        label = "label" if "label" in names and options.label_column != NO_COLUMN else None
        id_ = "id" if "id" in names and options.id_column != NO_COLUMN else None
        self.take(Columns(("text",), label, id_), names)

    def take(self, columns: Columns, names: Sequence[str]) -> None:
        roles = {f"text{number}": name for number, name in enumerate(columns.text)}
        roles |= {carried(name): find_column(name, names, "--carry") for name in self.options.carry}
        optional = {"label": columns.label, "id": columns.id}
        self.roles = roles | {role: name for role, name in optional.items() if name is not None}
        self.columns = columns

    def rows(self, lines: Any, column: Callable[[str], Any]) -> Rows:
        return {"line": lines} | {role: column(name) for role, name in self.roles.items()}


def count_byte(data: bytes, byte: bytes, end: int | None = None) -> int:
    """As bytes.count, ten times as fast."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8)[:end] == ord(byte)))


def is_text(string: str) -> bool:
    """False where decoding with surrogateescape met a bad byte."""
    try:
        return string.isascii() or bool(string.encode())
    except UnicodeEncodeError:
        return False


def spell(value: Any, joint: str = LIST_MARK) -> str | None:
    """A typed value as its user would write it: 3.0 is the class 3, and NaN is nothing."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return None if value != value else str(int(value) if value.is_integer() else value)
    if isinstance(value, list):
        return joint.join(
            str(item) if isinstance(item, list) else spell(item) or "" for item in value
        )
    return None if isinstance(value, Mapping) else str(value)
