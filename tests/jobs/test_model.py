import pickle
import shutil

import dask.bag
import numpy as np
import pytest

from corpusvec.jobs import load_model, run
from corpusvec.pipeline.errors import DataError
from corpusvec.storage import open_store
from tests import news as corpus


def test_a_loaded_model_gives_the_stored_vectors_without_the_store(news):
    model, stored = load_model("news.zarr"), open_store("news.zarr").vectors.compute()
    shutil.rmtree("news.zarr")
    texts = [row["text"] for row in corpus.read(news / "train.jsonl")]
    np.testing.assert_array_equal(model.transform(iter(texts)), stored)
    np.testing.assert_array_equal(model.transform(texts[7:8]), stored[7:8])
    assert pickle.loads(pickle.dumps(model)).predict(["bank shares rise"]).tolist() == ["business"]
    assert model.predict([]).shape == (0,)
    assert model.predict_proba([]).shape == (0, 3)


@pytest.mark.parametrize("method", ["transform", "predict", "predict_proba"])
def test_a_bag_gives_what_a_list_gives(method, news, client):
    apply = getattr(load_model("news.zarr"), method)
    texts = [row["text"] for row in corpus.read(news / "test.jsonl")]
    found = apply(dask.bag.from_sequence(texts, npartitions=3).filter(bool)).compute()
    if method == "predict_proba":
        np.testing.assert_allclose(found, apply(texts), atol=1e-6)
    else:
        np.testing.assert_array_equal(found, apply(texts))


@pytest.mark.parametrize(
    ("texts", "cause"), [("oil", "one text"), (["oil", None], "text 1 is None")]
)
def test_what_is_not_a_list_of_texts_is_named(texts, cause, news):
    with pytest.raises(DataError, match=cause):
        load_model("news.zarr").predict(texts)


def test_a_store_without_labels_only_transforms(news, client):
    run("train.jsonl", "bare.zarr", label_column="none")
    model = load_model("bare.zarr")
    assert model.transform(["oil prices"]).any()
    with pytest.raises(DataError, match="no classifier"):
        model.predict(["oil prices"])
