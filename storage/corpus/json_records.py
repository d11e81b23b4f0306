"""JSON Lines, and the step from parsed JSON records to rows."""

import json
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any

import msgspec

from corpusvec.storage.corpus.options import NO_COLUMN
from corpusvec.storage.corpus.source import (
    LIST_MARK,
    NOT_TEXT,
    SAMPLE_ROWS,
    Rows,
    Source,
    is_text,
    spell,
)

TOO_DEEP = "is nested too deeply (500 levels are always read)"
STRICT_ERRORS = (msgspec.DecodeError, UnicodeError, RecursionError)

decode_strictly = msgspec.json.Decoder().decode
# Takes what Python's json module writes beyond the standard: NaN and half a surrogate pair.
_lenient = json.JSONDecoder(strict=False)

_MISSING: Any = object()
_PLAIN = {str, type(None)}
_NAMED_LEVELS = 3


def decode_leniently(text: str, start: int) -> tuple[Any, int]:
    value, end = _lenient.raw_decode(text, start)
    if "\\ud" in text[start:end].lower():
        value = json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    return value, end


def syntax_fault(error: json.JSONDecodeError) -> str:
    return f"is not valid JSON: {error.msg.removesuffix(' at').removesuffix(' starting')}"


def read_json_lines(source: Source) -> Iterator[Rows]:
    for line, chunk in source.chunks():
        if source.columns and not source.is_own:
            continue
        lines = chunk.split(b"\n")[:-1]
        try:
            records, numbers = list(map(decode_strictly, lines)), range(line, line + len(lines))
            yield from rows_of(records, numbers, source)
        except STRICT_ERRORS:
            found = dict(_decode_each(lines, line, source))
            yield from rows_of(list(found.values()), list(found), source)


def _decode_each(lines: Sequence[bytes], first: int, source: Source) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines, first):
        try:
            yield number, decode_strictly(line)
            continue
        except STRICT_ERRORS:
            text = line.decode(errors="surrogateescape").strip().removeprefix("\ufeff")
        if not text:
            continue
        try:
            record, end = decode_leniently(text, 0)
            fault = (
                f"goes on after its end, at column {end + 1}" if text[end:].strip(", ") else None
            )
        except json.JSONDecodeError as error:
            fault = f"{syntax_fault(error)} at column {error.pos + 1}"
        except ValueError:
            fault = "holds a number that is too long"
        except RecursionError:
            fault = TOO_DEEP
        if fault := fault if is_text(text) else NOT_TEXT:
            source.reject(number, fault, text)
        else:
            yield number, record


def rows_of(records: list[Any], lines: Sequence[int], source: Source) -> Iterator[Rows]:
    if set(map(type, records)) != {dict}:
        records = [{"text": record} if isinstance(record, str) else record for record in records]
        faults = {at: "is not an object" for at, r in enumerate(records) if type(r) is not dict}
        records, lines = _without(faults, records, lines, source)
    if not records:
        return
    if source.columns is None:
        _choose(records[:SAMPLE_ROWS], source)
    rows = source.rows(list(lines), lambda name: _values(records, name))
    odd = [role for role in source.roles if not set(map(type, rows[role])) <= _PLAIN]
    if faults := _faults(rows, odd, source):
        yield from rows_of(*_without(faults, records, lines, source), source)
        return
    for role in odd:
        joint = {"label": LIST_MARK}.get(role, " " if role.startswith("text") else "|")
        rows[role] = [None if value is _MISSING else spell(value, joint) for value in rows[role]]
    yield rows


def _choose(records: Sequence[dict[str, Any]], source: Source) -> None:
    flat = [dict(_flatten(record, "", _NAMED_LEVELS)) for record in records]
    names = dict.fromkeys(name for record in flat for name in record)
    source.choose({name: [spell(r[name]) for r in flat if name in r] for name in names})
    # In a partly labelled file, the first record with a label may come much later.
    expected = (source.remembered and source.remembered.label) or "label"
    wanted = source.options.label_column != NO_COLUMN and expected not in names
    if wanted and source.columns and not source.columns.label and not source.stream.is_short:
        source.take(msgspec.structs.replace(source.columns, label=expected), list(names))


def _flatten(record: dict[str, Any], prefix: str, levels: int) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict) and levels > 1:
            yield from _flatten(value, f"{prefix}{key}.", levels - 1)
        else:
            yield prefix + key, value


def _values(records: Sequence[dict[str, Any]], name: str) -> list[Any]:
    if "." in name:
        return [dict(_flatten(record, "", _NAMED_LEVELS)).get(name, _MISSING) for record in records]
    return list(map(dict.get, records, repeat(name), repeat(_MISSING)))


def _faults(rows: Rows, odd: Sequence[str], source: Source) -> dict[int, str]:
    faults = {}
    for role in odd:
        for at, value in enumerate(rows[role]):
            if type(value) is dict or (type(value) is list and dict in map(type, value)):
                faults[at] = f"has an object in {source.roles[role]!r}"
    texts = [role for role in source.roles if role.startswith("text")]
    if set(texts) <= set(odd):
        for at, values in enumerate(zip(*(rows[role] for role in texts), strict=True)):
            if values.count(_MISSING) == len(texts):
                faults[at] = f"has no {source.roles['text0']!r}"
    return faults


def _without(
    faults: dict[int, str], records: list[Any], lines: Sequence[int], source: Source
) -> tuple[list[Any], list[int]]:
    for at in sorted(faults):
        source.reject(lines[at], faults[at], json.dumps(records[at], ensure_ascii=False))
    kept = [at for at in range(len(records)) if at not in faults]
    return [records[at] for at in kept], [lines[at] for at in kept]
