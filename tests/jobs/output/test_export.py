import dask.array as da
import numpy as np
import polars as pl
import pytest
import xarray as xr
import zarr
from gensim.models import KeyedVectors

from corpusvec.jobs import export, load_model
from corpusvec.jobs.stored import load_part
from corpusvec.pipeline.errors import DataError
from corpusvec.pipeline.vectors.model import VectorModel
from corpusvec.storage import exports, open_store
from corpusvec.storage.errors import DamagedStoreError, RefusedError
from corpusvec.storage.store.blocks import Block


def from_zarr(out):
    return zarr.open_group(out, mode="r")["id"][:], da.from_zarr(out, component="vectors")


def from_xarray(out):
    dataset = xr.open_zarr(out, consolidated=False)
    return dataset.id.values, dataset.vectors.values


def from_parquet(out):
    frame = pl.read_parquet(out)
    return frame["id"], frame["vector"].to_numpy()


def from_npy(out):
    return pl.read_ndjson(out.replace(".npy", ".ids.jsonl"))["id"], np.load(out)


@pytest.mark.parametrize(
    ("out", "load"),
    [
        ("{}/v.zarr", from_zarr),
        ("{}/v.zarr", from_xarray),
        ("memory://exports/v.zarr", from_zarr),
        ("{}/v.parquet", from_parquet),
        ("{}/v.npy", from_npy),
    ],
)
def test_live_vectors_open_without_corpusvec(store, records, tmp_path, monkeypatch, out, load):
    monkeypatch.setattr(exports, "_CHUNK_BYTES", 5000)
    out = out.format(tmp_path)
    export(store, out, version=1)
    assert export(store, out)["documents"] == len(records)
    ids, vectors = load(out)
    assert sorted(ids) == sorted(records)
    expected = load_model(store).transform([records[id_]["text"] for id_ in ids])
    np.testing.assert_array_equal(np.asarray(vectors), expected)


@pytest.mark.parametrize("name", ["v.zarr", "v.parquet", "v.npy"])
def test_a_failed_export_keeps_the_last(store, tmp_path, monkeypatch, name):
    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    def damaged(block):
        raise DamagedStoreError("a chunk is missing")

    export(store, tmp_path / name)
    before = contents()
    monkeypatch.setattr(Block, "vectors", damaged)
    with pytest.raises(DamagedStoreError):
        export(store, tmp_path / name)
    assert contents() == before


@pytest.mark.parametrize("name", ["w.txt", "w.bin", "w.kv"])
def test_word_vectors_load_in_gensim(store, tmp_path, name):
    (out,) = export(store, tmp_path / name, what="words")["files"]
    if name == "w.kv":
        keyed = KeyedVectors.load(out)
    else:
        keyed = KeyedVectors.load_word2vec_format(out, binary=name == "w.bin")
    opened = open_store(store)
    model = load_part(VectorModel, opened.files, opened.manifest.model)
    assert keyed.index_to_key == model.vocabulary.words.strings()
    np.testing.assert_allclose(keyed.vectors, model.words.vectors, atol=1e-6)


def test_the_model_alone_predicts_the_same(store, tmp_path):
    for _ in range(2):
        export(store, tmp_path / "m", what="model")
    texts = ["goal and team", "bank rates", "soup"]
    assert list(load_model(tmp_path / "m").predict(texts)) == list(load_model(store).predict(texts))
    assert (len(open_store(tmp_path / "m")), open_store(tmp_path / "m").version) == (0, 2)
    folders = {path.parts[-4] for path in (tmp_path / "m").glob("*/*/*/c*")}
    assert folders == {"models", "classifiers"}


@pytest.mark.parametrize("what", ["vectors", "model"])
def test_no_store_or_foreign_folder_is_replaced(store, tmp_path, what):
    (tmp_path / "mine.zarr").mkdir()
    (tmp_path / "mine.zarr/notes").write_text("mine")
    (tmp_path / "file.zarr").write_text("mine")
    for out in (store, tmp_path / "mine.zarr", tmp_path / "file.zarr"):
        with pytest.raises(RefusedError):
            export(store, out, what=what)


def test_an_unknown_suffix_lists_the_known(store, tmp_path):
    with pytest.raises(DataError, match=r"\.zarr, \.parquet, \.npy"):
        export(store, tmp_path / "v.csv")
