"""A JSON array, or records spread over many lines, read a piece at a time."""

import codecs
import json
import re
from collections.abc import Iterator
from itertools import accumulate, chain
from typing import Any

from corpusvec.storage.corpus.json_records import (
    STRICT_ERRORS,
    TOO_DEEP,
    decode_leniently,
    decode_strictly,
    rows_of,
    syntax_fault,
)
from corpusvec.storage.corpus.source import NOT_TEXT, Rows, Source, is_text
from corpusvec.storage.errors import CorpusError

_GAP = re.compile(r"[\s,]*")

Found = tuple[list[Any], list[int]]


def read_json(source: Source) -> Iterator[Rows]:
    scanner, waiting, retry_at = _Scanner(source), bytearray(), 0
    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    for piece in chain(source.pieces(), [None]):
        waiting += piece or b""
        if piece is None or len(scanner.text) + len(waiting) >= retry_at:
            scanner.text += decoder.decode(waiting, piece is None)
            waiting.clear()
            yield from rows_of(*scanner.take_regular(), source)
            yield from rows_of(*scanner.take_each(final=piece is None), source)
            retry_at = source.retry_size(len(scanner.text), scanner.line)
    if scanner.in_array:
        raise scanner.error(scanner.line, "the file ends before its array does")


class _Scanner:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.text, self.line = "", 1
        self.in_array, self.first = False, True
        self.joint = ""  # what stood between the last two records of the array

    def error(self, line: int, reason: str) -> CorpusError:
        return CorpusError(f"{self.source.url}, line {line}: {reason}")

    def take_regular(self) -> Found:
        """All records up to the last joint, in one call: they parse only if it ends a record."""
        joint = "}" + self.joint + "{"
        *parts, rest = self.text.split(joint) if self.joint else [""]
        if not (parts and self.in_array and self.text.startswith("{")):
            return [], []
        try:
            records = decode_strictly(f"[{self.text[: -len(rest) - len(joint) + 1]}]")
        except STRICT_ERRORS:
            return [], []
        if len(records) != len(parts):
            return [], []
        between = joint.count("\n")
        lines = list(accumulate([part.count("\n") + between for part in parts], initial=self.line))
        self.text, self.line = "{" + rest, lines.pop()
        return records, lines

    def take_each(self, final: bool) -> Found:
        records: list[Any] = []
        lines: list[int] = []
        text, end = self.text, 0
        while gap := _GAP.match(text, end):
            at = end = gap.end()
            self.line += gap[0].count("\n")
            if at == len(text):
                break
            if text[at] == "[]"[self.in_array]:
                self.in_array, end = not self.in_array, at + 1
                continue
            if (decoded := self._decode(at, final)) is None:
                break
            value, end = decoded
            if "," in gap[0]:
                self.joint = gap[0]
            if is_text(text[at:end]):
                found = _unwrap(value) if self.first and not self.in_array else [value]
                records += found
                lines += [self.line] if len(found) == 1 else range(1, len(found) + 1)
            else:
                self.source.reject(self.line, NOT_TEXT, text[at:end])
            self.line, self.first = self.line + text.count("\n", at, end), False
        self.text = text[end:]
        return records, lines

    def _decode(self, at: int, final: bool) -> tuple[Any, int] | None:
        try:
            value, end = decode_leniently(self.text, at)
        except json.JSONDecodeError as error:
            cut_short = "Unterminated" in error.msg or error.pos > len(self.text) - 16
            if cut_short and not final:
                return None
            line = self.line + self.text.count("\n", at, error.pos)
            raise self.error(line, f"the record {syntax_fault(error)}") from None
        except ValueError:
            raise self.error(self.line, "the record holds a number that is too long") from None
        except RecursionError:
            raise self.error(self.line, f"the record {TOO_DEEP}") from None
        return (value, end) if final or end < len(self.text) else None


def _unwrap(value: Any) -> list[Any]:
    """The records of a file that is one object: {"data": [...]}, or a column under each key."""
    if not isinstance(value, dict) or isinstance(value.get("text"), str):
        return [value]
    fields = list(value.values())
    tables = [field for field in fields if isinstance(field, list) and dict in map(type, field)]
    if len(tables) == 1:
        return tables[0]
    if all(isinstance(field, dict) for field in fields) and fields:
        if not all(key.isdecimal() for key in fields[0]):
            return [{"id": key} | record for key, record in value.items()]
        return [{name: value[name].get(key) for name in value} for key in fields[0]]
    if all(isinstance(field, list) for field in fields) and len(set(map(len, fields))) == 1:
        return [dict(zip(value, row, strict=True)) for row in zip(*fields, strict=True)]
    return [value]
