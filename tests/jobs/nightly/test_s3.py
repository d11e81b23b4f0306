import json
from concurrent.futures import ThreadPoolExecutor

import fsspec
import pytest

from corpusvec.jobs import erase, prune, rollback, run, update, verify
from corpusvec.jobs.cluster import open_cluster
from corpusvec.storage.errors import DamagedStoreError, StorageError, StoreBusyError
from corpusvec.storage.store.files import Files
from corpusvec.storage.store.lease import hold_lease
from tests.news import records
from tests.s3 import SECRET, s3  # noqa: F401
from tests.stores import QUICK, contents, expected


@pytest.fixture(scope="module")
def server(s3):  # noqa: F811
    """Workers start after the server, so that they inherit its settings."""
    with open_cluster(workers=2):
        yield s3


def upload(name, rows):
    with fsspec.open(f"s3://bucket/{name}", "wt") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return f"s3://bucket/{name}"


def test_a_store_lives_its_life_on_s3(server):
    store, first = "s3://bucket/life.zarr", upload("first.jsonl", records(200))
    run(first, store, **QUICK)
    assert update(store, first)["files"] == {"read": 0, "skipped": 1}
    second = upload("second.jsonl", [*list(records(200))[20:], *records(20, first=200)])
    with server.outage(), pytest.raises(StorageError, match=r"cannot list s3://bucket/life\.zarr"):
        update(store, second)
    update(store, second, sync=True)
    assert len(contents(store)) == 200
    rollback(store)
    erase(store, ["199"])
    assert prune(store, keep=1, grace_hours=0)["freed_bytes"]
    assert contents(store) == expected(records(199))
    verify(store)
    files = Files.at(store)
    assert not any(SECRET.encode() in files.read(path) for path in files.sizes("runs"))
    files.delete([next(path for path in files.sizes("vectors") if path.endswith("c.0.0"))])
    with pytest.raises(DamagedStoreError, match="is missing"):
        contents(store)


@pytest.mark.usefixtures("server")
@pytest.mark.parametrize("place", ["disk", "s3"])
def test_of_many_rivals_exactly_one_wins(place, tmp_path):
    files = Files.at("s3://bucket/race" if place == "s3" else tmp_path)
    with ThreadPoolExecutor(8) as pool:
        won = list(pool.map(lambda n: files.create("versions/1", b"%d" % n), range(8)))
    assert won.count(True) == 1
    assert files.read("versions/1") == b"%d" % won.index(True)
    with hold_lease(files, "run"), pytest.raises(StoreBusyError, match="`run` is writing"):
        hold_lease(files, "update").__enter__()
    with hold_lease(files, "update") as lease:
        lease.check()
