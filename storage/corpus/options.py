"""What the user says about a corpus, and what was decided where they said nothing."""

import re
import unicodedata
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

Format = Literal["jsonl", "json", "csv", "parquet", "excel", "fasttext", "lines", "documents"]

NO_COLUMN = "none"


def _about(description: str) -> Meta:
    return Meta(description=description)


class ReadOptions(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Each field is a flag of the same name. Whatever is unset is read off the files."""

    text_column: Annotated[
        tuple[str, ...], _about("column that holds the text, by name or number; repeat to join")
    ] = ()
    label_column: Annotated[str | None, _about("column that holds the label, or 'none'")] = None
    id_column: Annotated[str | None, _about("column that holds the id, or 'none'")] = None
    carry: Annotated[tuple[str, ...], _about("further input column to keep; repeatable")] = ()
    label_separator: Annotated[str | None, _about("what parts several labels in one cell")] = None
    input_format: Annotated[Format | None, _about("format of the input files")] = None
    encoding: Annotated[str | None, _about("encoding of text files, such as cp1251")] = None
    separator: Annotated[str | None, _about("field separator of CSV files, or 'tab'")] = None
    header: Annotated[Literal["yes", "no"] | None, _about("whether tables have a header")] = None
    sheet: Annotated[str | None, _about("Excel sheet to read")] = None
    max_rejects: Annotated[int, Meta(ge=0), _about("malformed records to set aside")] = 0


class Columns(msgspec.Struct, frozen=True):
    """The columns taken from a file. Those of a table with no header are named 1, 2, ..."""

    text: tuple[str, ...] = ("text",)
    label: str | None = None
    id: str | None = None
    unused: tuple[str, ...] = ()

    def __str__(self) -> str:
        label, id_ = self.label or NO_COLUMN, self.id or NO_COLUMN
        return f"text: {' + '.join(self.text)}; label: {label}; id: {id_}"


def label_key(label: str) -> str:
    """Labels with the same key are one class. pandas writes 3 as 3.0 once a row is unlabelled."""
    key = unicodedata.normalize("NFKC", label).strip().casefold()
    return key[:-2] if re.fullmatch(r"-?\d+\.0", key) else key


def carried(name: str) -> str:
    """The name in a frame of a carried input column, which may itself be called text or line."""
    return f"carry.{name}"
