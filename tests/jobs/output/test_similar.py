import json
import sys

import numpy as np
import polars as pl
import pytest
from sklearn.metrics.pairwise import cosine_similarity

from corpusvec.jobs import load_model, similar
from corpusvec.pipeline.errors import DataError
from corpusvec.storage import open_store
from corpusvec.storage.errors import RefusedError, StorageError


def brute_force(store, records, text):
    """Every id and its cosine, from the texts alone."""
    model = load_model(store)
    ids = [id_ for id_ in records if id_ != "empty"]
    vectors = model.transform([records[id_]["text"] for id_ in ids])
    cosines = cosine_similarity(model.transform([text]), vectors)[0]
    return dict(zip(ids, cosines, strict=True))


def check(matches, cosines, top):
    found = [match["similarity"] for match in matches]
    np.testing.assert_allclose(found, sorted(cosines.values())[::-1][:top], atol=1e-5)
    np.testing.assert_allclose(found, [cosines[match["id"]] for match in matches], atol=1e-5)
    assert [match["rank"] for match in matches] == list(range(1, len(matches) + 1))


@pytest.mark.parametrize(("top", "where"), [(1, {}), (7, {}), (10**9, {}), (7, {"workers": 1})])
def test_a_text_finds_what_brute_force_finds(store, records, top, where):
    matches = similar(store, "the team and the bank", top=top, **where)["matches"]
    check(matches, brute_force(store, records, "the team and the bank"), top)
    record = records[matches[0]["id"]]
    assert matches[0]["labels"] == [record["label"]]
    assert record["text"].startswith(matches[0]["excerpt"].rstrip("…"))


def test_a_document_does_not_find_itself(store, records):
    cosines = brute_force(store, records, records["d30"]["text"])
    del cosines["d30"]
    matches = similar(store, ids=["d30"], top=5)["matches"]
    check(matches, cosines, 5)
    assert similar(store, "d30", top=5)["matches"] == matches


def test_an_earlier_version(store):
    found = {match["id"] for match in similar(store, "goal", top=999, version=1)["matches"]}
    assert found == set(open_store(store, 1).ids) - {"empty"}


def test_a_batch_keeps_its_order_and_its_empty_queries(store, records, tmp_path, monkeypatch):
    monkeypatch.setattr(sys.modules[similar.__module__], "_BATCH_NUMBERS", 100)
    texts = ["goal match", "qqq zzz", "bank bond", "soup", "goal match"]
    queries = tmp_path / "q.jsonl"
    queries.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    result = similar(store, queries=queries, out=tmp_path / "o.parquet", top=2)
    rows = pl.read_parquet(tmp_path / "o.parquet")
    assert (result["queries"], result["empty"]) == (5, 1)
    assert "".join(rows["query"]) == "112334455"
    assert rows["id"][2] is None
    check(rows[3:5].to_dicts(), brute_force(store, records, "bank bond"), 2)
    with pytest.raises(RefusedError, match="would overwrite"):
        similar(store, queries=queries, out=queries)


def test_bad_requests(store):
    with pytest.raises(StorageError, match="no document with the id 'gone'"):
        similar(store, ids="gone")
    with pytest.raises(DataError, match="give a text"):
        similar(store)
