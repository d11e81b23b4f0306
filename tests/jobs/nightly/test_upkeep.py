import random

import numpy as np
import pytest
import zarr

from corpusvec.jobs import changes, erase, load_model, prune, rollback, run, update, verify
from corpusvec.jobs.steps import sizing
from corpusvec.storage import open_store
from corpusvec.storage.errors import DamagedStoreError, StorageError
from tests.news import records
from tests.stores import QUICK, contents, expected, flip_bit


@pytest.mark.parametrize("seed", range(2))
def test_any_sequence_of_jobs_equals_a_dict(store, feed, seed, monkeypatch):
    monkeypatch.setattr(sizing, "_MOST_ROWS", 100)
    chance, history = random.Random(seed), {1: expected(records(300))}
    for step in range(12):
        live = history[max(history)]
        action = chance.choice(["merge", "merge", "sync", "sync", "rollback", "prune"])
        if action == "prune":
            keep = chance.randint(1, 3)
            prune(store, keep=keep, grace_hours=0)
            history = dict(list(history.items())[-keep:])
            assert {n: contents(store, n) for n in history} == history
            continue
        if action == "rollback":
            target = chance.choice(list(history))
            state, result = history[target], rollback(store, target)
        else:
            rows, state = _tonight(chance, live, step, action == "sync")
            result = update(store, feed(rows), sync=action == "sync")
            assert (result["version"] in history) == (state == live)
        history[result["version"]] = state
        assert contents(store) == state
        _check_changes(store, since := chance.choice(list(history)), history[since], state)
    verify(store)


def _tonight(chance, live, step, sync):
    rows = [{"id": id_, "text": text, "label": labels[0]} for id_, (text, labels) in live.items()]
    rows = chance.sample(rows, int(len(rows) * (0.9 if sync else 0.3)))
    for row in chance.sample(rows, chance.randint(0, 9)):
        row["text"] += " club"
    for row in chance.sample(rows, chance.randint(0, 9)):
        row["label"] = chance.choice(["sport", "new", None])
    rows += records(chance.choice([0, 3, 120]), first=1000 * (step + 1))
    state = {} if sync else dict(live)
    for id_, (text, labels) in expected(rows).items():
        state[id_] = text, labels or live[id_][1]
    return rows, state


def _check_changes(store, since, old, new):
    found, both = changes(store, since), old.keys() & new.keys()
    assert set(found["added"]) == new.keys() - old.keys()
    assert set(found["deleted"]) == old.keys() - new.keys()
    assert set(found["changed"]) == {id_ for id_ in both if old[id_][0] != new[id_][0]}
    assert {*found["relabelled"], *found["changed"]} == {i for i in both if old[i] != new[i]}


def test_prune_compacts_and_waits_for_readers(store, feed):
    update(store, feed([*records(290), *records(20, first=300)]), sync=True)
    reader, before = open_store(store, 1), contents(store)
    assert prune(store, keep_days=1)["dropped"] == []
    assert prune(store, keep=1)["dropped"] == [1]
    assert (len(open_store(store).manifest.segments), open_store(store).version) == (1, 2)
    assert len(reader.vectors.compute()) == 300
    with pytest.raises(StorageError, match="no version 1"):
        open_store(store, 1)
    assert prune(store, grace_hours=0)["freed_bytes"] > 0
    assert list(contents(store).items()) == list(before.items())
    with pytest.raises(DamagedStoreError, match="is missing"):
        reader.vectors.compute()
    assert update(store, feed(records(1, first=900)))["version"] == 3


def test_an_emptied_store_fills_again(store, feed):
    update(store, feed([]), sync=True, max_delete=1)
    prune(store, keep=1, grace_hours=0)
    assert contents(store) == {}
    update(store, feed(records(3)))
    assert contents(store) == expected(records(3))


def _published_files(store):
    scratch = ("work", "runs", "leases")
    files = (path for path in sorted(store.rglob("*")) if path.is_file())
    return [path for path in files if path.relative_to(store).parts[0] not in scratch]


def test_verify_finds_a_flipped_bit_in_every_published_file(store, feed):
    update(store, feed(records(290)), sync=True)
    assert verify(store)["versions"] == [1, 2]
    chance = random.Random(0)
    for path in _published_files(store):
        position = chance.randrange(path.stat().st_size)
        flip_bit(path, position)
        with pytest.raises(DamagedStoreError, match=str(path.relative_to(store))):
            verify(store)
        flip_bit(path, position)


@pytest.mark.parametrize("harm", [flip_bit, lambda p: p.unlink(), lambda p: p.write_bytes(b"")])
@pytest.mark.parametrize("pattern", ["vectors/*/vectors/c.1.0", "texts/*/text/c.0", "ids/*/id/c.0"])
def test_a_damaged_chunk_is_an_error_and_never_zeros(store, harm, pattern):
    harm(next(store.glob(pattern)))
    for read in contents, verify:
        with pytest.raises(DamagedStoreError):
            read(store)


def test_a_damaged_cache_is_rebuilt(store, feed):
    for path in (store / "work").rglob("*"):
        if path.is_file():
            flip_bit(path)
    assert update(store, feed(records(300)), refit=True)["status"] == "published"
    assert contents(store) == expected(records(300))


def _holds(store, word):
    """Whether any file has the word, as it lies or once Zarr has decoded it."""
    for path in store.rglob("*"):
        if path.is_file() and word.encode() in path.read_bytes():
            return True
        if path.name == "zarr.json" and isinstance(
            array := zarr.open(path.parent, mode="r"), zarr.Array
        ):
            values = np.asarray(array[...])
            data = str(values.tolist()).encode() if values.dtype.kind == "T" else values.tobytes()
            if word.encode() in data:
                return True
    return False


@pytest.mark.usefixtures("client")
def test_erased_documents_leave_every_version_and_stay_out(feed, tmp_path):
    store, rows = tmp_path / "store", [row | {"by": "someone"} for row in records(100)]
    secret = {"id": "xylo-id", "text": "xylophone oil", "label": "sport", "by": "xylo-author"}
    run(feed([*rows, secret]), store, carry=["by"], **QUICK)
    rows.insert(9, secret | {"text": "xylophones oil oil", "label": "science"})
    update(store, feed(rows))
    prune(store)
    old_vector = open_store(store, 1).vectors_for(["xylo-id"]).tobytes()
    assert _holds(store, "xylo")
    result = erase(store, ["xylo-id", "never-there"])
    assert (result["erased"], result["not_found"], result["documents"]) == (1, 1, 100)
    assert not any(old_vector in path.read_bytes() for path in store.glob("vectors/*/vectors/*"))
    assert changes(store, 2)["erased"] == 2
    rollback(store, 1)
    assert update(store, feed(rows))["erased"] == 1
    assert run(feed(rows), store, carry=["by"], **QUICK)["erased"] == 1
    assert not _holds(store, "xylo")
    for version in verify(store)["versions"]:
        assert contents(store, version) == expected(records(100))
    assert load_model(store, 1).predict(["team match goal"]).tolist() == ["sport"]
