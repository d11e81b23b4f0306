"""Which rows each round of cross-validation holds out."""

import numpy as np

from corpusvec.pipeline.errors import DataError
from corpusvec.pipeline.ragged import Array, Ragged, offsets_of
from corpusvec.pipeline.settings import Settings

# This many held-out rows pin accuracy to about half a point; more folds only cost time.
_ENOUGH_HELD_OUT = 4000


def held_out_rows(labels: Ragged, keys: Array | None, settings: Settings) -> list[Array]:
    """The row numbers of each fold that is worth evaluating. Every row must be labelled."""
    if settings.split == "stratified":
        folds = _stratified(labels, settings)
    elif keys is None:
        raise DataError(f"a split by {settings.split} needs a column: name it with --split-column")
    elif keys.min() == keys.max():
        raise DataError(f"a split by {settings.split} needs two different values in its column")
    elif settings.split == "time":
        return [np.flatnonzero(keys >= _start_of_last_period(keys, settings.folds))]
    else:
        groups = np.unique(keys, return_inverse=True)[1]
        folds = np.random.default_rng(settings.seed).permutation(groups.max() + 1)[groups]
    held_out = [np.flatnonzero(folds % settings.folds == fold) for fold in range(settings.folds)]
    held_out = [rows for rows in held_out if len(rows)]
    if settings.c_grid:  # an explicit grid gets the whole protocol
        return held_out
    sizes = np.cumsum([len(rows) for rows in held_out])
    return held_out[: int(sizes.searchsorted(_ENOUGH_HELD_OUT)) + 1]


def _stratified(labels: Ragged, settings: Settings) -> Array:
    """Cut each class into consecutive stretches, and make its last stretch the first fold.

    Neighbours in a file often share a thread, a day or a source. Shuffled folds would put them on
    both sides, and so reward a model for memorising what new text will not repeat.
    """
    classes = labels.values[labels.offsets[:-1]]
    sizes = np.bincount(classes)
    ranks = classes.argsort(kind="stable").argsort() - offsets_of(sizes)[classes]
    jitter = np.random.default_rng(settings.seed).random(len(sizes))  # spreads the tiny classes
    places = (ranks + jitter[classes]) / sizes[classes]
    return np.asarray(settings.folds - 1 - (places * settings.folds).astype(np.int64))


def _start_of_last_period(times: Array, periods: int) -> int:
    """Rows of one moment stay together, and the earliest moment always trains."""
    start = np.sort(times)[len(times) * (periods - 1) // periods]
    return int(max(start, times[times > times.min()].min()))
