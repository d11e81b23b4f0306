"""Several readers share one large file."""

import gzip

import polars as pl
import pytest

from corpusvec.jobs import run
from corpusvec.storage import open_store
from corpusvec.storage.corpus import ReadOptions, parquet, plan, plan_corpus
from tests import news
from tests.stores import QUICK

TABLE = pl.DataFrame(news.records(400)).with_columns(pl.col("text").str.replace(" ", '\n"'))
LINES = TABLE["text"].str.replace("\n", " ")
FILES = {
    "a.jsonl": TABLE.write_ndjson(),
    "a.jsonl.gz": gzip.compress(TABLE.write_ndjson().encode()),
    "a.json": TABLE.write_json(),
    "a.csv": TABLE.write_csv(),
    "a.txt": "\n\n".join(LINES),
    "a.train": "\n".join("__label__" + TABLE["label"] + " " + LINES),
    "a.parquet": "",
}


@pytest.fixture(autouse=True)
def every_file_is_large(monkeypatch):
    monkeypatch.setattr(plan, "_SHARED_BYTES", 0)
    monkeypatch.setattr(parquet, "PIECE_BYTES", 257)


def in_turns(corpus, workers, rejects=None):
    turns = [list(corpus.read_turn(turn, 9, 10**6, rejects)) for turn in corpus.turns(workers)]
    assert all(turns)
    return [frame for _, frame in sorted(sum(turns, []), key=lambda pair: pair[0])]  # noqa: RUF017


@pytest.mark.parametrize("name", FILES)
def test_any_number_of_readers_find_the_same_frames(name, save, small_pieces):
    path = save(name, FILES[name])
    if name == "a.parquet":
        TABLE.write_parquet(path, row_group_size=30)
    corpus = plan_corpus(path)
    alone, shared = in_turns(corpus, 1), in_turns(corpus, 3)
    assert [frame.rows() for frame in alone] == [frame.rows() for frame in shared]
    assert pl.concat(shared).equals(pl.concat(corpus.read()))


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
def test_a_malformed_record_is_set_aside_once(name, save, small_pieces):
    lines = FILES[name].split("\n")
    for place in 301, 201, 5:
        lines.insert(place, "{,,,,oops")
    corpus, rejects = plan_corpus(save(name, "\n".join(lines)), ReadOptions(max_rejects=3)), []
    assert sum(map(len, in_turns(corpus, 3, rejects))) == len(TABLE)
    assert sorted(reject.line for reject in rejects) == [6, 203, 304]


def test_a_run_keeps_the_order_of_a_shared_file(tmp_path, client):
    rows = [row | {"unused": "-" * 50_000} for row in news.records(500)]
    run(news.write(tmp_path / "big.jsonl", rows), tmp_path / "store", **QUICK)
    assert open_store(tmp_path / "store").ids.tolist() == [row["id"] for row in rows]
