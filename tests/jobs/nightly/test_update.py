import gzip
import json
import random

import pytest

from corpusvec.jobs import changes, load_model, prune, publish, rollback, run, update, versions
from corpusvec.pipeline.errors import DataError
from corpusvec.storage import open_store
from corpusvec.storage.errors import CorpusError, RefusedError, StorageError
from tests.news import records
from tests.stores import QUICK, contents, expected


def foreign(count, label="cooking"):
    chance, words = random.Random(1), ["flour", "oven", "butter", "bake", "sugar", "dough"]
    texts = (" ".join(chance.choices(words, k=12)) for _ in range(count))
    return [{"id": f"f{n}", "text": text, "label": label} for n, text in enumerate(texts)]


def test_adds_changes_and_relabels_under_the_frozen_model(store, feed, tmp_path):
    rows = [*records(300), *records(5, first=300)]
    rows[3]["text"], rows[4]["label"] = "team wins cup", "other"
    rows[5]["label"] = rows[5]["label"].upper()
    result = update(store, feed(rows[1:]))
    assert result["counts"] == {"added": 5, "changed": 1, "relabelled": 1, "deleted": 0}
    assert contents(store) == expected(rows) | expected([*records(6)][5:])
    assert contents(store, 1) == expected(records(300))
    since = changes(store, 1)
    assert (since["changed"], since["relabelled"], since["deleted"]) == (["3"], ["4"], [])
    assert (since["added"], since["model_changed"]) == ([*map(str, range(300, 305))], False)
    assert [block.ids() for block in open_store(store).changed_since(1)] == [["3", *since["added"]]]
    changes(store, 1, out=tmp_path / "changes.csv")
    assert "\n4,relabelled" in (tmp_path / "changes.csv").read_text()


def test_a_feed_without_labels_clears_none(store, feed):
    rows = list(records(300))
    rows[7]["text"] = "bank rates rise"
    result = update(store, feed({"id": row["id"], "text": row["text"]} for row in rows))
    assert result["counts"] == {"added": 0, "changed": 1, "relabelled": 0, "deleted": 0}
    assert contents(store) == expected(rows)


def test_sync_deletes_but_refuses_half_an_export(store, feed):
    half = feed(records(140))
    assert update(store, half)["status"] == "unchanged"
    with pytest.raises(RefusedError, match="160 of 300"):
        update(store, half, sync=True)
    assert update(store, half, sync=True, max_delete=0.6)["version"] == 2
    assert contents(store) == expected(records(140))


def test_unchanged_files_are_not_parsed_until_the_store_parts_from_them(store, feed):
    files = [feed(records(300), "a.jsonl"), feed(records(9, 300), "b.jsonl")]
    update(store, files)
    again = update(store, files, sync=True)
    assert (again["status"], again["files"]["read"], again["timings"]) == ("unchanged", 0, {})
    files.append(feed(records(9, 400), "c.jsonl"))
    assert update(store, files, sync=True)["files"] == {"read": 1, "skipped": 2}
    rollback(store, 1)
    assert update(store, files)["files"] == {"read": 2, "skipped": 1}
    assert len(contents(store)) == 318
    with pytest.raises(CorpusError, match="'301' is repeated"):
        update(store, [*files, feed(records(1, 301), "d.jsonl")])


@pytest.mark.usefixtures("client")
def test_ids_made_from_texts_survive_reordering(feed, tmp_path):
    rows = [{"text": row["text"], "label": row["label"]} for row in records(80)]
    rows += [rows[0], rows[0]]
    store = tmp_path / "store"
    run(feed(rows), store, **QUICK)
    before = contents(store)
    assert update(store, feed(rows[::-1]), sync=True)["status"] == "unchanged"
    assert (
        update(store, [tmp_path / "feed.jsonl", feed(rows[:1], "b.jsonl")])["counts"]["added"] == 1
    )
    (added,) = contents(store).keys() - before.keys()
    assert added == next(iter(before)).removesuffix("0") + "3"
    assert open_store(store).vectors_for([added]).any()
    with pytest.raises(CorpusError, match="--id-column"):
        update(store, feed(records(5)))


def test_a_truncated_gzip_publishes_nothing(store, tmp_path):
    data = gzip.compress("\n".join(map(json.dumps, records(3000))).encode())
    (tmp_path / "feed.jsonl.gz").write_bytes(data[:-200])
    with pytest.raises(CorpusError, match=r"feed\.jsonl\.gz"):
        update(store, tmp_path / "feed.jsonl.gz")
    assert open_store(store).version == 1


def test_drift_is_quiet_on_more_of_the_same_and_adds_up_over_small_nights(store, feed):
    drift = update(store, feed(records(40, first=300)), refit="auto")["drift"]
    assert (drift["refit_due"], drift["unknown_rate"]) == (False, 0)
    truth = [row["label"] for row in records(40, first=300)]
    guesses = load_model(store).predict([row["text"] for row in records(40, first=300)])
    assert drift["accuracy"] == (guesses == truth).mean()
    drift = update(store, feed(foreign(20, None)))["drift"]
    assert (drift["refit_due"], drift["unknown_rate"]) == (True, 1)


def test_a_refit_learns_new_words_from_the_store_alone(store, feed):
    model = open_store(store).model_id
    result = update(store, feed(foreign(120)), refit="auto")
    assert (result["version"], result["refit"]["measure"]) == (2, "held-out accuracy")
    assert result["refit"]["candidate"] > 0.9 > result["refit"]["live"]
    assert result["model"] != model
    assert contents(store) == expected([*records(300), *foreign(120)])
    assert load_model(store).predict(["butter dough oven"]).tolist() == ["cooking"]
    assert not update(store, feed(foreign(120)), refit="auto")["drift"]["refit_due"]


def test_retraining_takes_new_classes_and_keeps_the_vectors(store, feed):
    rows = [row | {"label": row["label"].replace("sport", "games")} for row in records(300)]
    result = update(store, feed(rows), retrain=True)
    assert load_model(store).predict(["team match goal coach"]).tolist() == ["games"]
    assert (
        open_store(store).manifest.segments[0].vectors
        == open_store(store, 1).manifest.segments[0].vectors
    )
    assert update(store, feed(rows), retrain=True)["version"] == result["version"]


def test_a_worse_refit_is_held_and_costs_no_night(store, feed):
    ruin = {"max_vocabulary": 1}
    with pytest.raises(DataError, match="needs --refit"):
        update(store, feed(records(5)), **ruin)
    result = update(store, feed(records(60, first=300)), refit=True, **ruin)
    assert (result["status"], result["documents"]) == ("held", 360)
    assert result["model"] == open_store(store, 1).model_id
    update(store, feed(records(5, first=400)))
    prune(store, keep=1, grace_hours=0)
    held = versions(store)["held"]["model"]
    assert publish(store)["model"] == held
    assert len(contents(store)) == 365
    with pytest.raises(StorageError, match="no unpublished refit"):
        publish(store)


def test_with_no_new_labels_a_refit_is_judged_by_estimates(store, feed):
    result = update(store, feed(records(300)), refit=True, max_vocabulary=1)
    assert (result["status"], result["refit"]["measure"]) == ("held", "cross-validated accuracy")
    assert publish(store)["version"] == 2


@pytest.mark.usefixtures("client")
def test_with_no_labels_a_refit_is_judged_by_coverage(feed, tmp_path):
    path, store = feed(records(100)), tmp_path / "store"
    run(path, store, label_column="none", **QUICK)
    result = update(store, path, refit=True, max_vocabulary=5)
    assert (result["status"], result["refit"]["measure"]) == ("held", "vocabulary coverage")
    assert update(store, path, refit=True, seed=3)["status"] == "published"
    assert versions(store)["held"] is None
