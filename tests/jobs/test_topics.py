import numpy as np
import pytest

from corpusvec import jobs
from corpusvec.pipeline.errors import DataError
from corpusvec.storage import open_store
from tests.command import corpusvec_json
from tests.needs import need_module

pytestmark = pytest.mark.usefixtures("client", "news")


def test_coherence_is_counted_over_the_stores_texts():
    found = jobs.topics("news.zarr", top=2)["topics"]
    texts = [text for block in open_store("news.zarr").blocks for text in block.texts()]
    documents = [set(text.lower().replace(".", " ").split()) for text in texts]

    def chance(*words):
        return (1 + sum(set(words) <= document for document in documents)) / (1 + len(documents))

    a, b = found[0]["reranked"]
    expected = np.log(chance(a, b) / chance(a) / chance(b))
    assert found[0]["reranked_coherence"] == pytest.approx(expected)


def test_neighbors_from_the_command_line():
    (sense,) = corpusvec_json("neighbors", "news.zarr", "Oil", "--top", "3")["senses"]
    model = jobs.load_model("news.zarr")
    words = [neighbour["word"] for neighbour in sense["neighbors"]]
    assert sense["sense"] == "oil"
    assert list(model.predict(words)) == ["business"] * 3


def test_top_must_be_positive():
    with pytest.raises(DataError, match="--top must be"):
        jobs.neighbors("news.zarr", "oil", top=0)


@pytest.mark.parametrize(
    "settings",
    [
        {"method": "wcdv"},
        {"method": "scdv-ms", "topics": 4},
        {"method": "vmf-sc", "spherical": True},
        {"method": "average", "word_vectors": "glove.txt"},
        {"engine": "reference", "topics": 3},
    ],
    ids=str,
)
def test_each_method_runs_through_the_jobs(settings):
    if "engine" in settings:
        need_module("pomegranate")
    with open("glove.txt", "w") as file:
        file.write("oil 1 0 0 0 0 0 0 0\nTeam 0 1 0 0 0 0 0 0\n")
    result = jobs.run("train.jsonl", "out.zarr", test="test.jsonl", features="vectors", **settings)
    assert result["test"]["scores"]["accuracy"] > 0.9
    store = open_store("out.zarr")
    text = store.blocks[0].texts()[3]
    np.testing.assert_array_equal(
        jobs.load_model("out.zarr").transform([text])[0], store.vectors[3]
    )
    assert jobs.topics("out.zarr")["topics"]
    senses = [sense["sense"] for sense in jobs.neighbors("out.zarr", "oil")["senses"]]
    split = settings.get("method") in ("wcdv", "scdv-ms") or settings.get("multi_sense")
    assert senses == ["oil"] or (split and senses == [f"oil:{n}" for n in range(len(senses))])
    assert len(senses) == 2 or settings.get("method") != "wcdv"
