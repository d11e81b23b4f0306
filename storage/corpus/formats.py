"""Which format a file is in, and the reader for it."""

import importlib
import json
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from corpusvec.storage.corpus.dialect import is_table
from corpusvec.storage.corpus.files import CorpusFile
from corpusvec.storage.corpus.options import Columns, Format, ReadOptions
from corpusvec.storage.corpus.source import Reject, Rows, Source
from corpusvec.storage.corpus.streams import COMPRESSED, Stream
from corpusvec.storage.errors import CorpusError

_SUFFIXES: dict[str, Format] = {
    **dict.fromkeys(["jsonl", "ndjson"], "jsonl"),
    **dict.fromkeys(["csv", "tsv", "tab", "psv"], "csv"),
    **dict.fromkeys(["parquet", "pq"], "parquet"),
    **dict.fromkeys(["xlsx", "xlsm", "xlsb", "xls", "ods"], "excel"),
    "json": "json",
}

_FASTTEXT = re.compile(rb"(?:[^\n]*\n){0,3}?(?:[^\n]*[ \t])?__label__\S")
_FASTTEXT_START = re.compile(rb"__label__[^\s,;|]+ ")

# By name, so that a file imports only the libraries of its own format.
_READERS: dict[Format, tuple[str, str]] = {
    "jsonl": ("json_records", "read_json_lines"),
    "json": ("json_array", "read_json"),
    "csv": ("delimited", "read_delimited"),
    "parquet": ("parquet", "read_parquet"),
    "excel": ("excel", "read_excel"),
    "fasttext": ("lines", "read_fasttext"),
    "lines": ("lines", "read_lines"),
    "documents": ("lines", "read_document"),
}


def format_by_name(name: str) -> Format | None:
    _, dot, suffix = COMPRESSED.sub("", name).rpartition(".")
    return _SUFFIXES.get(suffix.lower()) if dot else None


@contextmanager
def open_source(
    file: CorpusFile, options: ReadOptions, remembered: Columns | None, rejects: list[Reject]
) -> Iterator[Source]:
    try:
        with ExitStack() as stack:
            yield Source(Stream(file, stack), options, remembered, rejects)
    except CorpusError:
        file.check_unchanged()  # a file that is being written looks malformed; say the real cause
        raise
    file.check_unchanged()


def format_of(source: Source) -> Format:
    file, raw = source.stream.file, source.stream.head
    if file.is_document:
        return "documents"
    if source.options.input_format:
        return source.options.input_format
    named = format_by_name(file.name)
    if raw.startswith(b"PAR1\x15") or named == "parquet":
        return "parquet"
    if raw.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")) or (
        named == "excel" and raw[:1] in b"<"
    ):
        return "excel"
    if raw[257:262] == b"ustar" and 0 in raw[:257]:
        raise CorpusError(f"{file.url} is a tar archive; unpack it and give the folder")
    head = source.head.lstrip()
    if named in ("json", "jsonl") or re.match(rb'\{\s*"[^"\n]*"\s*:|\[\s*\{\s*"', head):
        return _json_format(head, named)
    if (_FASTTEXT_START if named else _FASTTEXT).match(head):
        return "fasttext"
    options = source.options
    return "csv" if named or options.separator or options.header or is_table(source) else "lines"


def _json_format(head: bytes, named: Format | None) -> Format:
    first, _, rest = head.partition(b"\n")
    if re.fullmatch(rb"\[\s*[^{\s].*\]\s*", first) and rest.strip():
        return "jsonl"  # an array a line, which is no list of texts
    if first.startswith(b"[") or first.strip() == b"{":
        return "json"
    if named == "jsonl":
        return "jsonl"
    try:
        json.loads(first.decode(errors="replace"))
    except (ValueError, RecursionError):
        return "jsonl" if rest.startswith(b"{") else "json"
    return "jsonl" if rest.strip() else "json"


def read_rows(source: Source, format_: Format) -> Iterator[Rows]:
    module, function = _READERS[format_]
    reader = getattr(importlib.import_module(f"corpusvec.storage.corpus.{module}"), function)
    yield from reader(source)
