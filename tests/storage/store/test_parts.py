import numpy as np
import pytest
import zarr

from corpusvec.storage.errors import StorageError
from corpusvec.storage.store import parts, versions
from corpusvec.storage.store.checksums import seal
from corpusvec.storage.store.files import Files
from corpusvec.storage.store.intake import cut
from corpusvec.storage.store.keys import derived_id, keys_of
from corpusvec.storage.store.work import SavedBundle, Work

VALUES = {"checksum": "", "text": '"checksum":"'}
NUMBERS = {
    "table": np.arange(600, dtype=np.float32).reshape(-1, 3),
    "zeros": np.zeros(5, np.int64),
    "nan": np.full(3, np.nan, np.float16),
    "no.rows": np.empty((0, 4), np.uint8),
    "scalar": np.array(2.5),
}


def test_a_part_is_plain_zarr_and_reads_back(tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "_CHUNK_BYTES", 500)
    arrays = NUMBERS | {"words": parts.strings(["", "é\0", "007"])}
    path = parts.write_part(Files.at(tmp_path), "models", VALUES, arrays)
    assert path == parts.write_part(Files.at(tmp_path), "models", VALUES, arrays)
    values, found = parts.Part(Files.at(tmp_path), path).bundle()
    assert values == VALUES
    for name, array in arrays.items():
        wanted = array if name in NUMBERS else array.astype(object)
        np.testing.assert_array_equal(found[name], wanted, strict=True)
        np.testing.assert_array_equal(zarr.open_group(tmp_path / path, mode="r")[name][...], array)


def test_a_checkpoint_reads_back_for_the_same_code_only(tmp_path):
    work = Work(Files.at(tmp_path), "one")
    SavedBundle(work, work.key("model")).save((VALUES, NUMBERS))
    np.testing.assert_equal(SavedBundle(work, work.key("model")).load(), (VALUES, NUMBERS))
    assert SavedBundle(work, Work(work.files, "two").key("model")).load() is None


def test_a_later_format_is_refused(tmp_path):
    Files.at(tmp_path).write({versions.path_of(1): seal({"format": 99, "checksum": ""})})
    with pytest.raises(StorageError, match="upgrade corpusvec"):
        versions.read_version(Files.at(tmp_path))


def test_ids_that_resemble_derived_ones_stay_distinct():
    stem = derived_id(b"text").removesuffix("0")
    ids = [stem, stem[:-1], *(stem + tail for tail in ("0", "00", "1", "01", "10"))]
    assert len(np.unique(keys_of(ids), axis=0)) == len(ids)


@pytest.mark.parametrize("seed", range(20))
def test_cutting_keeps_every_row_once_and_in_order(seed):
    random = np.random.default_rng(seed)
    counts = random.integers(1, 300, random.integers(1, 60))
    sizes = [(int(rows), int(rows * random.choice([0, 10, 5000]))) for rows in counts]
    blocks = [
        [(source, row) for source, rows in pieces for row in range(rows.start, rows.stop)]
        for pieces in cut(sizes, rows=100, size=50_000)
    ]
    every = [(source, row) for source, rows in enumerate(counts) for row in range(rows)]
    assert [place for block in blocks for place in block] == every
    assert all(0 < len(block) <= 101 for block in blocks)


def test_files_from_an_iterator_appear_only_once_all_are_made(tmp_path):
    files, large = Files.at(tmp_path), bytes(5 << 20)

    def contents(fails):
        yield "a/large", [memoryview(large), b"end"]
        if fails:
            raise KeyboardInterrupt
        yield "a/small", b"small"

    with pytest.raises(KeyboardInterrupt):
        files.write(contents(fails=True))
    assert not files.sizes("a")
    files.write(contents(fails=False))
    assert (files.read("a/large"), files.read("a/small")) == (large + b"end", b"small")
