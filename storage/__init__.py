"""Bytes in and out: corpus readers, the Zarr store and result tables."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from corpusvec.storage.store.reader import Store, open_store

__all__ = ["Store", "open_store"]


def __getattr__(name: str) -> Any:
    """Loaded on first use, so that the command line starts without NumPy."""
    if name not in __all__:
        raise AttributeError(name)
    from corpusvec.storage.store import reader

    return getattr(reader, name)
