"""Formats with no columns to choose: a text a line, fastText's lines, and a text a file."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from corpusvec.storage.corpus.source import LIST_MARK, NOT_TEXT, Rows, Source, is_text

FASTTEXT_PREFIX = "__label__"


def _lines(source: Source) -> Iterator[tuple[list[int], list[str]]]:
    for first, chunk in source.chunks():
        text = chunk.decode(errors="surrogateescape")
        lines = text.replace("\r\n", "\n").split("\n")[:-1]
        numbers = list(range(first, first + len(lines)))
        if not is_text(text):
            for number, line in zip(numbers, lines, strict=True):
                if not is_text(line):
                    source.reject(number, NOT_TEXT, line)
            numbers = [number for number in numbers if is_text(lines[number - first])]
            lines = [lines[number - first] for number in numbers]
        yield numbers, lines


def read_lines(source: Source) -> Iterator[Rows]:
    """Row n is line n, so an empty line is an empty document, unless only such lines follow."""
    source.fix("text")
    held_numbers: list[int] = []
    held: list[str] = []
    for numbers, lines in _lines(source):
        end = len(lines)
        while end and not lines[end - 1].strip():
            end -= 1
        if end:
            yield source.rows(held_numbers + numbers[:end], {"text": held + lines[:end]}.get)
            held_numbers, held = [], []
        held_numbers += numbers[end:]
        held += lines[end:]


def read_fasttext(source: Source) -> Iterator[Rows]:
    source.fix("text", "label")
    label = rf"(?:^|\s){FASTTEXT_PREFIX}\S+"
    leading = rf"^\s*((?:{FASTTEXT_PREFIX}\S+\s*)*)"
    line = pl.col("text")
    for numbers, lines in _lines(source):
        frame = pl.DataFrame({"line": numbers, "text": pl.Series(lines, dtype=pl.String)})
        frame = frame.filter(line.str.strip_chars() != "")
        labels = line.str.extract_all(label).list.join(LIST_MARK)
        frame = frame.with_columns(
            label=labels.str.replace_all(FASTTEXT_PREFIX, "", literal=True),
            text=line.str.replace_all(f"{leading}|{label}", "").str.strip_chars(),
        )
        yield source.rows(frame["line"], frame.get_column)


def read_document(source: Source) -> Iterator[Rows]:
    """The file is the text, its path the id, and its first folder the label."""
    name = source.stream.file.name
    source.fix("text", "label", "id")
    data = bytearray()
    for piece in source.pieces():
        data += piece
        source.check_size(len(data), 1)
    text = data.decode(errors="surrogateescape")
    if not is_text(text):
        source.reject(1, NOT_TEXT, text)
        return
    folder = name.partition("/")[0] if "/" in name else None
    values: dict[str, Any] = {"text": [text], "label": [folder], "id": [name]}
    yield source.rows([1], values.get)
