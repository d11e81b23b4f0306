"""Corpus readers. `plan_corpus` decides what to read, and `Part.read` yields Polars frames."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from corpusvec.storage.corpus.options import Columns, ReadOptions, carried, label_key

if TYPE_CHECKING:
    from corpusvec.storage.corpus.files import CorpusFile, public_url
    from corpusvec.storage.corpus.plan import Corpus, Part, plan_corpus
    from corpusvec.storage.corpus.source import Reject, check_rejects

__all__ = [
    "Columns",
    "Corpus",
    "CorpusFile",
    "Part",
    "ReadOptions",
    "Reject",
    "carried",
    "check_rejects",
    "label_key",
    "plan_corpus",
    "public_url",
]

# Loaded on first use, so that building the command line's flags does not import Polars.
_HOMES = {
    **dict.fromkeys(["CorpusFile", "public_url"], "files"),
    **dict.fromkeys(["Corpus", "Part", "plan_corpus"], "plan"),
    **dict.fromkeys(["Reject", "check_rejects"], "source"),
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
