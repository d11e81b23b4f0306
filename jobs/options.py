"""Sort the flat keywords of a job, and decide what a store remembers of them."""

import os
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

import msgspec

from corpusvec.jobs.cluster import ClusterOptions
from corpusvec.storage.corpus import ReadOptions
from corpusvec.storage.errors import CorpusError
from corpusvec.storage.store.files import Url
from corpusvec.storage.store.manifest import Reading

_OF_THE_FORMAT = ("input_format", "encoding", "separator", "header", "sheet")


def sort_options(options: Mapping[str, Any]) -> tuple[ReadOptions, dict[str, Any], dict[str, Any]]:
    """Reading options, the keywords of `open_cluster`, and the rest."""
    rest = dict(options)
    reading = {name: rest.pop(name) for name in ReadOptions.__struct_fields__ if name in rest}
    where = {name: rest.pop(name) for name in ClusterOptions.__annotations__ if name in rest}
    for name in "text_column", "carry":
        if isinstance(reading.get(name), str):
            reading[name] = [reading[name]]
    try:
        return msgspec.convert(reading, ReadOptions), where, rest
    except msgspec.ValidationError as error:
        raise CorpusError(f"bad reading option: {error}".replace("`$.", "`")) from None


def suffix_of(urls: Url | Sequence[Url]) -> str:
    first = urls if isinstance(urls, str | os.PathLike) else next(iter(urls), "")
    return PurePosixPath(os.fspath(first).partition("?")[0]).suffix.lower()


def remembered_options(
    reading: Reading, urls: Url | Sequence[Url], given: ReadOptions
) -> ReadOptions:
    """`given`, filled in from the first run. How files were laid out holds for their kind only."""
    names = ["label_separator"]
    if suffix_of(urls) == reading.suffix:
        names += _OF_THE_FORMAT
    earlier = {name: getattr(reading.options, name) for name in names}
    return msgspec.structs.replace(given, **{k: getattr(given, k) or v for k, v in earlier.items()})
