"""Quick settings for small stores, and ways to look into one."""

import numpy as np

from corpusvec.jobs import load_model
from corpusvec.storage import open_store

QUICK = {"dimensions": 8, "topics": 3, "epochs": 8, "features": "vectors", "c_grid": (1.0,)}
QUICK_FLAGS = ["--dimensions=8", "--topics=3", "--epochs=8", "--features=vectors", "--c-grid=1"]


def contents(url, version=None):
    """Each live id's text and labels, once its vector has proved to be that of its text."""
    store = open_store(url, version)
    texts = [text for block in store.blocks for text in block.texts()]
    labels = [row for block in store.blocks for row in block.labels()]
    vectors = store.vectors.compute(scheduler="sync")
    np.testing.assert_array_equal(vectors, load_model(url, version).transform(texts))
    assert len(set(store.ids)) == len(store)
    return dict(zip(store.ids, zip(texts, labels, strict=True), strict=True))


def expected(rows):
    return {row["id"]: (row["text"], [row["label"]] if row.get("label") else []) for row in rows}


def flip_bit(path, position=None):
    data = bytearray(path.read_bytes())
    data[len(data) // 2 if position is None else position] ^= 1
    path.write_bytes(data)
