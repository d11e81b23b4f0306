import json

import dask.array as da
import numpy as np
import pytest
import xarray
import zarr

from corpusvec.jobs import load_model, run
from corpusvec.jobs.steps import sizing
from corpusvec.pipeline.errors import DataError
from corpusvec.storage import open_store
from corpusvec.storage.errors import CorpusError, RefusedError, StorageError
from corpusvec.storage.store import compare
from tests.news import read, records
from tests.stores import QUICK, contents, expected

pytestmark = pytest.mark.usefixtures("client")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.zarr"


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(sizing, "_MOST_ROWS", 70)
    monkeypatch.setattr(compare, "_BYTES_A_ROW", 10**8)


@pytest.mark.usefixtures("small_blocks")
def test_one_row_for_each_document_in_order(feed, out):
    odd = ["", "qqq zzz", "oil\x00", "oil " * 200_000]
    rows = [*records(300), *({"id": f"00{n}", "text": text} for n, text in enumerate(odd))]
    test = feed([*records(50, first=900), *rows[:3]], "test.jsonl")
    result = run(
        [feed(rows[:100], "a.jsonl"), feed(rows[100:], "b.jsonl")], out, test=test, **QUICK
    )
    store = open_store(out)
    assert list(contents(out).items()) == list(expected(rows).items())
    assert len(store.blocks) > 4
    assert (result["documents"], result["empty"], result["test"]["overlap"]) == (304, 2, 3)
    assert result["test"]["scores"]["accuracy"] > 0.7
    assert store.labels.tolist() == [row.get("label") for row in rows]
    assert json.loads((out / result["record"]).read_text()) == json.loads(json.dumps(result))


def test_other_libraries_open_the_vectors(store):
    ours = open_store(store)
    path = store / ours.manifest.segments[0].vectors.path
    vectors = ours.vectors.compute()
    np.testing.assert_array_equal(zarr.open_group(path, mode="r")["vectors"][:], vectors)
    np.testing.assert_array_equal(da.from_zarr(path / "vectors").compute(), vectors)
    dataset = xarray.open_zarr(path, consolidated=False)
    np.testing.assert_array_equal(dataset.vectors.sel(id="17"), ours.vectors_for(["17"])[0])
    texts = zarr.open_group(store, mode="r")[ours.blocks[0].ref.texts]["text"]
    assert texts[:].tolist() == [row["text"] for row in records(300)]


def test_no_labels_give_vectors_only_and_float16_is_kept(feed, out):
    rows = [{"id": row["id"], "text": row["text"]} for row in records(60)]
    assert run(feed(rows), out, dtype="float16", **QUICK)["classifier"] is None
    assert open_store(out).vectors.dtype == np.float16
    assert contents(out) == expected(rows)


def test_spellings_of_a_label_are_one_class(feed, out):
    rows = list(records(120))
    for row in rows[::5]:
        row["label"] = f" {row['label'].upper()}"
    assert run(feed(rows), out, **QUICK)["classes"] == ["business", "science", "sport"]
    assert open_store(out).labels.tolist() == [row["label"] for row in records(120)]


@pytest.mark.usefixtures("small_blocks")
def test_a_repeated_id_is_found_across_files_and_blocks(feed, out):
    files = feed(records(200), "a.jsonl"), feed([*records(9, 500), *records(1, 150)], "b.jsonl")
    with pytest.raises(CorpusError, match=r"'150'.*a.jsonl, line 151 and .*b.jsonl, line 10"):
        run(files, out, **QUICK)
    with pytest.raises(StorageError, match="no published version"):
        open_store(out)
    (record,) = (out / "runs").iterdir()
    assert json.loads(record.read_text())["status"] == "failed"


def test_malformed_records_stop_the_job_or_are_set_aside(feed, out):
    path = feed(records(60))
    path.write_text(path.read_text() + "{broken\n{too\n")
    for allowed in 0, 1:
        with pytest.raises(CorpusError, match=f"line {61 + allowed}"):
            run(path, out, max_rejects=allowed, **QUICK)
    result = run(path, out, max_rejects=2, rejects=path.with_name("bad.jsonl"), **QUICK)
    assert (result["documents"], result["rejected"], result["version"]) == (60, 2, 1)
    assert [row["line"] for row in read(path.with_name("bad.jsonl"))] == [61, 62]


def test_faults_are_named_before_training(feed, out):
    path = feed(records(30))
    with pytest.raises(CorpusError, match="typo"):
        run(path, out, test=path.with_name("typo.jsonl"))
    with pytest.raises(DataError, match="--topics"):
        run(path, out, dimensions=100_000, topics=100_000)
    with pytest.raises(DataError, match="one class 'same'"):
        run(feed([row | {"label": "same"} for row in records(30)]), out)
    assert not list((out / "models").glob("*/*"))


def test_a_foreign_folder_or_file_is_left_alone(feed, out):
    path = feed(records(30))
    zarr.create_array(out, shape=3, dtype="i4")
    for foreign in out, path, path.parent:
        with pytest.raises(RefusedError, match="not a corpusvec store"):
            run(path, foreign)
    assert [file.name for file in out.iterdir()] == ["zarr.json"]
    assert read(path) == list(records(30))


def test_a_rerun_redoes_only_what_is_stale(feed, out):
    path = feed(records(100))
    first, again = run(path, out, **QUICK), run(path, out, **QUICK)
    assert (again["status"], again["version"]) == ("unchanged", 1)
    assert not {"read", "train word vectors", "choose C"} & set(again["timings"])
    other_c = run(path, out, **QUICK | {"c_grid": (0.1,)})
    assert (other_c["version"], other_c["model"]) == (2, first["model"])
    assert other_c["classifier"] != first["classifier"]
    assert run(path, out, seed=1, **QUICK)["model"] != first["model"]
    assert run(feed(records(80, first=7)), out, **QUICK)["documents"] == 80
    assert contents(out, 1) == expected(records(100))


def test_one_seed_and_one_thread_give_the_same_bits_on_any_cluster(feed, tmp_path):
    path, options = feed(records(200)), QUICK | {"train_threads": 1}
    two, one = run(path, tmp_path / "a", **options), run(path, tmp_path / "b", workers=1, **options)
    assert (one["model"], one["classifier"]) == (two["model"], two["classifier"])


def test_a_group_split_keeps_twins_together(feed, tmp_path):
    """Labels that only a group's own word gives away can be learnt by leakage alone."""
    random = np.random.default_rng(0)
    labels = random.choice(["a", "b"], 60).tolist()
    rows = [{"text": f"w{n} w{n} the", "label": labels[n], "user": n} for n in [*range(60)] * 4]
    path, options = feed(rows), QUICK | {"features": "all"}
    leaky = run(path, tmp_path / "a", **options)
    honest = run(path, tmp_path / "b", split="group", split_column="user", **options)
    assert leaky["validation"]["scores"]["accuracy"] > 0.9
    assert honest["validation"]["scores"]["accuracy"] < 0.75


def test_a_time_split_holds_out_the_latest_rows(feed, out):
    rows = [row | {"day": f"{2000 + n % 20}-03-01"} for n, row in enumerate(records(200))]
    for row in rows:
        row["label"] = "late" if row["day"] > "2019" else row["label"]
    options = QUICK | {"split": "time", "split_column": "day"}
    scores = run(feed(rows), out, **options)["validation"]["scores"]
    assert {mistake["labels"][0] for mistake in open_store(out).mistakes()} >= {"late"}
    assert scores["documents"] < 200
    assert load_model(out).classes.tolist() == ["business", "late", "science", "sport"]
    with pytest.raises(DataError, match="03/01/2020"):
        run(feed([*rows, rows[0] | {"id": "x", "day": "03/01/2020"}]), out, **options)
