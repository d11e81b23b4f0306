"""Export a store's vectors, its word vectors, or its model alone."""

import os
from pathlib import PurePosixPath
from typing import Any, Literal

import numpy as np

from corpusvec.pipeline.errors import DataError
from corpusvec.storage import exports, open_store
from corpusvec.storage.corpus import public_url
from corpusvec.storage.store.files import Url
from corpusvec.storage.store.reader import Store

What = Literal["vectors", "words", "model"]

_VECTOR_WRITERS = {
    ".zarr": exports.export_zarr,
    ".parquet": exports.export_parquet,
    ".npy": exports.export_npy,
}
_WORD_SUFFIXES = (".txt", ".vec", ".bin", ".kv")


def export(
    store: Url, out: Url, *, what: What = "vectors", version: int | None = None
) -> dict[str, Any]:
    """Write to `out`, whose suffix sets the format of vectors and of words."""
    opened, out = open_store(store, version), os.fspath(out).rstrip("/")
    counts: dict[str, int] = {}
    if what == "model":
        files = exports.export_model(opened, out)
    elif what == "words":
        _suffix(out, _WORD_SUFFIXES)
        files, counts = _export_words(opened, out)
    elif what == "vectors":
        files = _VECTOR_WRITERS[_suffix(out, tuple(_VECTOR_WRITERS))](opened, out)
        counts = {"documents": len(opened), "width": opened.manifest.width}
    else:
        raise DataError(f"cannot export {what!r}: choose vectors, words or model")
    about = {"what": what, "version": opened.version, "model": opened.model_id}
    return about | counts | {"files": list(map(public_url, files))}


def _suffix(out: str, allowed: tuple[str, ...]) -> str:
    if (suffix := PurePosixPath(out).suffix.lower()) not in allowed:
        raise DataError(
            f"cannot tell a format from {public_url(out)}: end the name in {', '.join(allowed)}, "
            "or export something else with --what vectors|words|model"
        )
    return suffix


def _export_words(store: Store, out: str) -> tuple[list[str], dict[str, int]]:
    from corpusvec.jobs.stored import load_part
    from corpusvec.pipeline.vectors.model import VectorModel

    model = load_part(VectorModel, store.files, store.manifest.model)
    names, vectors = model.words.names(model.vocabulary.words.strings()), model.words.vectors
    present = np.flatnonzero(vectors.any(axis=1))  # frozen word vectors may lack a word
    files = exports.export_words([names[row] for row in present], vectors[present], out)
    return files, {"words": len(present), "width": vectors.shape[1]}
