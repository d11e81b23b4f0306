"""Texts as callers hold them: in a list, an array, a series or a Dask collection."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from corpusvec.pipeline.errors import DataError
from corpusvec.pipeline.ragged import Array

if TYPE_CHECKING:
    from dask.delayed import Delayed


def as_texts(texts: Any) -> list[str]:
    """A list of strings from any one-dimensional collection or one-column table."""
    if isinstance(texts, str | bytes):
        raise DataError("expected a list of texts, and got one text: write [text]")
    if columns := getattr(texts, "shape", ())[1:]:
        if columns != (1,):
            raise DataError("expected one column of texts, and got a table")
        texts = np.asarray(texts)[:, 0]
    listed = list(texts)
    for row, text in enumerate(listed):
        if not isinstance(text, str):
            raise DataError(f"text {row} is {text!r:.40}, not a string")
    return listed


def lazy_partitions(collection: Any) -> list["Delayed"]:
    """A task for each partition of a Dask collection, which gives its list of texts."""
    from corpusvec.pipeline.tasks import task

    parts = collection.to_delayed()
    return [task(as_texts, part) for part in (parts.flat if hasattr(parts, "flat") else parts)]


def apply_to_texts(function: Callable[[Any, list[str]], Array], model: Any, texts: Any) -> Any:
    """`function(model, texts)`: at once for a list, and as a lazy array for a Dask collection."""
    if not hasattr(texts, "to_delayed"):
        return function(model, as_texts(texts))
    import dask.array as da

    from corpusvec.pipeline.tasks import constant, task

    like, shared = function(model, []), constant(model)
    shape = (np.nan, *like.shape[1:])
    parts = (task(function, shared, part) for part in lazy_partitions(texts))
    return da.concatenate([da.from_delayed(part, shape, meta=like) for part in parts])
