"""Workers share the reading of one large file in `predict` and `evaluate`."""

import gzip
import os
import signal
from functools import partial

import polars as pl
import pytest
from distributed import Client, LocalCluster, get_worker
from polars.testing import assert_frame_equal

from corpusvec.jobs import evaluate, predict, streaming
from corpusvec.jobs.cluster import ClusterError, open_cluster
from corpusvec.jobs.turns import Cursor, is_worth_turns, map_in_turns
from corpusvec.storage.corpus import plan_corpus
from corpusvec.storage.corpus.source import Turn
from corpusvec.storage.errors import CorpusError
from tests import news as corpus

ROWS = [row | {"unused": "-" * 60_000} for row in corpus.records(1000)]  # eight stretches
IDS = [row["id"] for row in ROWS]
LIMITS = 50, 10**6
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://"}


@pytest.fixture(scope="module")
def big(tmp_path_factory):
    return corpus.write(tmp_path_factory.mktemp("turns") / "big.jsonl", ROWS)


def ids_of(frame):
    return frame["id"].to_list()


def worker_and_ids(frame):
    return get_worker().address, ids_of(frame)


def dying_at(id_, once, frame):
    if id_ in frame["id"] and not (once and once.exists()):
        if once:
            once.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return ids_of(frame)


def test_predictions_are_those_of_a_small_file(big, news, client, monkeypatch):
    small = corpus.write(news / "small.jsonl", corpus.records(1000))
    predict("news.zarr", small, "small.parquet")
    scores = evaluate("news.zarr", small)["scores"]
    monkeypatch.delattr(streaming, "_read")  # the client reads nothing
    predict("news.zarr", big, "big.parquet")
    # BLAS may round a probability otherwise in a batch of another size.
    assert_frame_equal(*map(pl.read_parquet, ["big.parquet", "small.parquet"]), abs_tol=1e-5)
    assert evaluate("news.zarr", big)["scores"]["confusion"] == scores["confusion"]


def test_a_malformed_line_is_named_and_nothing_is_written(big, news, client):
    lines = big.read_bytes().splitlines(keepends=True)
    (news / "bad.jsonl").write_bytes(b"".join([*lines[:700], b"{oops\n", *lines[700:]]))
    with pytest.raises(CorpusError, match="line 701"):
        predict("news.zarr", "bad.jsonl", "out.csv")
    assert not (news / "out.csv").exists()


def test_a_truncated_file_does_not_pass_for_a_short_one(big, tmp_path, client):
    (tmp_path / "cut.jsonl.gz").write_bytes(gzip.compress(big.read_bytes(), 1)[:-100])
    with pytest.raises(CorpusError, match="truncated"):
        list(map_in_turns(ids_of, plan_corpus(tmp_path / "cut.jsonl.gz"), client, *LIMITS))


def test_a_file_that_the_workers_see_otherwise_is_left_to_the_client(big, tmp_path, client):
    path = tmp_path / "copy.jsonl"
    path.write_bytes(big.read_bytes())
    part = plan_corpus(path)
    with open_cluster() as cluster:
        assert is_worth_turns(part, cluster)
        path.unlink()
        assert not is_worth_turns(part, cluster)


def test_a_row_group_of_any_size_is_left_to_the_client(big, tmp_path):
    pl.DataFrame(corpus.records(100)).write_parquet(tmp_path / "unnamed")
    assert plan_corpus(big).has_quick_stretches()
    assert not plan_corpus(tmp_path / "unnamed").has_quick_stretches()


def test_a_worker_that_joins_gets_turns(big):
    with (
        LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **LOOPBACK) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        results = map_in_turns(worker_and_ids, plan_corpus(big), client, *LIMITS)
        found = [next(results)]
        cluster.scale(2)
        client.wait_for_workers(2)
        found += results
    assert len({worker for worker, _ in found}) == 2
    assert [id_ for _, ids in found for id_ in ids] == IDS


def test_a_cursor_serves_stretches_in_any_order(big):
    cursor = Cursor(plan_corpus(big), *LIMITS, Turn(0, 1))
    found = {stretch: cursor.frames_of(stretch) for stretch in (1, 0, 7, 8, 3, 2, 6, 4, 5)}
    assert found.pop(8) is None
    assert ids_of(pl.concat(frame for _, own in sorted(found.items()) for frame in own)) == IDS


def test_a_lost_worker_costs_no_row_and_repeats_none(big, tmp_path):
    with open_cluster(workers=2) as cluster:
        function = partial(dying_at, "600", tmp_path / "died")
        found = list(map_in_turns(function, plan_corpus(big), cluster.client, *LIMITS))
    assert (tmp_path / "died").exists()
    assert [id_ for ids in found for id_ in ids] == IDS


def test_a_stretch_that_kills_every_worker_ends_the_job(big):
    with open_cluster(workers=1) as cluster, pytest.raises(ClusterError, match="--memory-limit"):
        list(map_in_turns(partial(dying_at, "0", None), plan_corpus(big), cluster.client, *LIMITS))
