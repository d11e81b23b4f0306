import gzip
import random
from collections import Counter

import numpy as np
import polars as pl
import pytest

from corpusvec.jobs import load_model, predict, run, streaming, update
from corpusvec.jobs.predict import folder, ids
from corpusvec.pipeline.errors import DataError
from corpusvec.storage import open_store
from corpusvec.storage.errors import CorpusError, RefusedError
from tests import news as corpus


def texts_of(path):
    return [row["text"] for row in corpus.read(path)]


def test_rows_match_the_model_in_input_order(news):
    rows = [*corpus.read(news / "test.jsonl"), {"id": "007", "text": ""}, {"id": "x", "text": "zz"}]
    corpus.write(news / "new.jsonl", rows)
    options = {"top_k": 2, "probabilities": True, "explain": True, "carry": ["label", "text"]}
    result = predict("news.zarr", "new.jsonl", "out.parquet", **options)
    out, model, texts = (
        pl.read_parquet("out.parquet"),
        load_model("news.zarr"),
        texts_of(news / "new.jsonl"),
    )
    probabilities = model.predict_proba(texts)
    assert (result["documents"], result["empty"]) == (202, 2)
    assert out["id"].to_list() == [row["id"] for row in rows]
    assert out["input_label"].to_list() == [row.get("label") for row in rows]
    assert out["text"].to_list() == texts
    assert out["label"].to_list() == model.predict(texts).tolist()
    assert out["empty"].to_list() == [False] * 200 + [True] * 2
    assert set(out["model"]) == {open_store("news.zarr").model_id}
    columns = [f"probability_{name}" for name in model.classes]
    np.testing.assert_allclose(out[columns].to_numpy(), probabilities, atol=1e-5)
    for row, expected in zip(out.iter_rows(named=True), probabilities, strict=True):
        best = [each["probability"] for each in row["top"]]
        np.testing.assert_allclose(best, sorted(expected)[:-3:-1], atol=1e-5)
        assert row["top"][0] == {"label": row["label"], "probability": row["probability"]}
        assert {each["word"] for each in row["words"]} <= set(row["text"].split())
    assert all(out["words"][:200].list.len() > 0)


def test_it_abstains_under_the_threshold(news):
    result = predict("news.zarr", "test.jsonl", "out.csv", min_confidence=0.9)
    out = pl.read_csv("out.csv")
    assert out["label"].is_null().equals(out["probability"] < 0.9)
    assert 0 < result["abstained"] == out["label"].null_count() < 200


def test_no_documents_give_only_a_header(news):
    (news / "none.jsonl").touch()
    assert predict("news.zarr", "none.jsonl", "out.csv", top_k=2, explain=True)["documents"] == 0
    assert (news / "out.csv").read_text().startswith("id,label,probability,empty,top,words")


def test_a_malformed_line_leaves_the_last_output_alone(news):
    (news / "bad.jsonl").write_text((news / "test.jsonl").read_text() + "{oops\n")
    predict("news.zarr", "test.jsonl", "out")
    before = {path: path.read_bytes() for path in (news / "out").iterdir()}
    with pytest.raises(CorpusError, match="201"):
        predict("news.zarr", "bad.jsonl", "out")
    assert {path: path.read_bytes() for path in (news / "out").iterdir()} == before


def test_a_foreign_folder_is_refused(news):
    with pytest.raises(RefusedError):
        predict("news.zarr", "test.jsonl", "news.zarr")
    assert len(open_store("news.zarr")) == 600


@pytest.mark.parametrize("seed", range(5))
def test_copies_are_numbered_like_a_counter_would(seed, monkeypatch):
    monkeypatch.setattr(ids, "_IN_MEMORY", 20)
    chance, counter, seen = random.Random(seed), ids.CopyCounter(), Counter()
    for _ in range(30):
        texts = chance.choices("abcdefgh", k=chance.randint(1, 15))
        given = chance.choices([None, None, "own"], k=len(texts))
        frame = pl.DataFrame({"id": given}, {"id": pl.String})
        found = counter(ids.with_derived_ids(frame, pl.Series(texts)))["id"]
        for text, own, id_ in zip(texts, given, found, strict=True):
            assert id_ == own if own else id_.endswith(f"-{seen[text]}")
            seen[text] += not own


@pytest.mark.parametrize("files", [1, 12])
def test_workers_give_what_one_process_gives(files, news, client, monkeypatch):
    monkeypatch.setattr(streaming, "_FRAME_ROWS", 7)
    monkeypatch.setattr("corpusvec.storage.corpus.plan._PART_BYTES", (1, 1))
    lines = (news / "train.jsonl").read_bytes().splitlines(keepends=True)
    for number, part in enumerate(np.array_split(np.array(lines, object), files)):
        (news / f"part{number:02}.jsonl.gz").write_bytes(gzip.compress(b"".join(part)))
    predict("news.zarr", "part*.gz", "out.jsonl")
    out = corpus.read(news / "out.jsonl")
    assert [row["id"] for row in out] == list(map(str, range(600)))
    expected = load_model("news.zarr").predict(texts_of(news / "train.jsonl"))
    assert [row["label"] for row in out] == expected.tolist()


def test_stored_rows_all_then_changed(news, client, monkeypatch):
    monkeypatch.setattr(folder, "ROWS_A_FILE", 100)
    changed = [{"id": "5", "text": "coach team cup final"}, *corpus.records(3, first=900)]
    update("news.zarr", corpus.write(news / "feed.jsonl", changed))
    predict("news.zarr", out="out")
    assert len(list((news / "out").glob("*.parquet"))) > 1
    assert pl.read_parquet("out")["id"].to_list() == open_store("news.zarr").ids.tolist()
    predict("news.zarr", out="out", since=1)
    out = pl.read_parquet("out")
    assert sorted(out["id"]) == ["5", "900", "901", "902"]
    assert out.filter(id="5")["label"].item() == "sport"
    assert predict("news.zarr", out="out", since=2)["documents"] == len(pl.read_parquet("out")) == 0
    update("news.zarr", "feed.jsonl", retrain=True)
    assert predict("news.zarr", out="out", since=2)["documents"] == 603
    with pytest.raises(DataError, match="--since"):
        predict("news.zarr", "test.jsonl", "out", since=1)


def test_multi_label_rows_without_ids_and_with_a_carried_column(tmp_path, client):
    singles = list(corpus.records(600))
    rows = [
        {
            "text": f"{a['text']} {b['text']}",
            "label": sorted({a["label"], b["label"]}),
            "day": a["id"],
        }
        for a, b in zip(singles[::2], singles[1::2], strict=True)
    ]
    path, store = corpus.write(tmp_path / "both.jsonl", rows + rows[:3]), tmp_path / "both.zarr"
    run(path, store, carry=["day"])
    predict(store, path, tmp_path / "read.parquet", carry=["day"], explain=True)
    predict(store, out=tmp_path / "stored.parquet", carry=["day"], explain=True)
    out = pl.read_parquet(tmp_path / "read.parquet")
    assert out.equals(pl.read_parquet(tmp_path / "stored.parquet"))
    assert out["label"].to_list() == load_model(store).predict(texts_of(path)).tolist()
    assert out["label"].list.len().equals(out["probability"].list.len())
    right = [
        sorted(labels) == row["label"] for labels, row in zip(out["label"], rows, strict=False)
    ]
    assert np.mean(right) > 0.7
