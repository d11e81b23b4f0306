import csv
import json

import fsspec
import polars as pl
import pytest

from corpusvec.storage.errors import StorageError
from corpusvec.storage.tables import write_table

FRAME = pl.DataFrame({"id": ["007", "b"], "label": ['x, "y"\nz', None], "p": [0.5, 0.25]})
READERS = {
    "jsonl": pl.read_ndjson,
    "jsonl.gz": pl.read_ndjson,
    "CSV": pl.read_csv,
    "tsv": lambda path: pl.read_csv(path, separator="\t"),
    "parquet": pl.read_parquet,
}


@pytest.mark.parametrize("suffix", READERS)
def test_frames_are_appended(tmp_path, suffix):
    path = tmp_path / "new" / f"out.{suffix}"
    with write_table(path) as write:
        for frame in (FRAME.clear(), FRAME, FRAME):
            write(frame)
        assert not path.exists()
    assert READERS[suffix](path).equals(pl.concat([FRAME, FRAME]))


@pytest.mark.parametrize("suffix", READERS)
def test_a_failure_keeps_the_old_file(tmp_path, suffix):
    path = tmp_path / f"out.{suffix}"
    path.write_text("old")

    def fail():
        with write_table(path) as write:
            write(FRAME)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail()
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]


def test_csv_holds_no_formula(tmp_path):
    cells = ["=1+1", " @SUM(A1)", "+cmd", "-2+3", "\tx", "-1", "+1", "a=b"]
    with write_table(tmp_path / "out.csv") as write:
        write(pl.DataFrame({"=name": cells, "labels": [["=a", "b"]] * len(cells)}))
    with (tmp_path / "out.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=name", "labels"]
    assert [row[0] for row in rows] == [f"'{cell}" for cell in cells[:5]] + cells[5:]
    assert json.loads(rows[0][1]) == ["=a", "b"]


def test_urls_and_standard_output(capsys):
    for url in ("memory://tables/out.jsonl", "-"):
        with write_table(url) as write:
            write(FRAME)
    written = fsspec.filesystem("memory").cat("tables/out.jsonl").decode()
    assert written == capsys.readouterr().out == FRAME.write_ndjson()


@pytest.mark.parametrize(
    ("name", "reason"), [("out.xlsx", "must end in"), ("folder.csv", "not a plain file")]
)
def test_a_bad_target_is_refused_at_once(tmp_path, name, reason):
    (tmp_path / "folder.csv").mkdir()
    with pytest.raises(StorageError, match=reason), write_table(tmp_path / name):
        pytest.fail("the work began")
