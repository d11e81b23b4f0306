import gzip
import json
import shutil

import polars as pl
import pytest
import xlsxwriter

from corpusvec.storage.corpus import plan_corpus
from corpusvec.storage.errors import CorpusError


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
    return path


def test_lines_keep_their_places(save, read, small_pieces):
    texts = ["Well, first", "", "[x] second\u2028half", *[""] * 900, "last, at last"]
    path = save("a.txt", "\r\n".join(texts) + "\n" * 900)
    assert read(path, "line text") == list(enumerate(texts, 1))


@pytest.mark.parametrize("text", ["Yes, it is number {}", "a;b;{}", "\tindented {}", "text"])
def test_prose_is_not_taken_for_a_table(save, read, text):
    texts = [text.format(n) for n in range(1 if ";" in text else 30)]
    assert read(save("a.txt", "\n".join(texts))) == [(text, None) for text in texts]


def test_fasttext(save, read):
    path = save("a.valid", "__label__a __label__b-c some text\n\nlast __label__007\nno label\n")
    assert read(path) == [("some text", ["a", "b-c"]), ("last", ["007"]), ("no label", None)]


def test_lists_of_labels_in_a_cell(save, read):
    path = save("a.csv", "text,label\nx,\"['a', 'b, c']\"\ny,[]\nz,a|b\nw,[spam]\n")
    assert read(path, "labels") == [(["a", "b, c"],), (None,), (["a|b"],), (["[spam]"],)]
    assert read(path, "labels", label_separator="|")[2] == (["a", "b"],)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ([1.0, float("nan")], [["1"], None]),
        ([[1, 2], []], [["1", "2"], None]),
        (pl.Series(["NA", None], dtype=pl.Categorical), [["NA"], None]),
    ],
)
def test_parquet_types(tmp_path, read, labels, expected):
    columns = {"id": [7, 8], "doc": [{"body": "some words"}, None], "image": [b"\xff", b""]}
    pl.DataFrame(columns | {"label": labels}).write_parquet(tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet", "id text labels line") == [
        ("7", "some words", expected[0], 1),
        ("8", "", expected[1], 2),
    ]


def test_parquet_partitioned_compressed_and_cut(tmp_path, save, read):
    pl.DataFrame({"text": ["a b"]}).write_parquet(tmp_path / "a.parquet")
    data = (tmp_path / "a.parquet").read_bytes()
    save("spark/label=x%20y/part-0.parquet", data)
    save("spark/_SUCCESS", "")
    assert read(tmp_path / "spark") == [("a b", ["x y"])]
    assert read(save("b.parquet.gz", gzip.compress(data))) == [("a b", None)]
    with pytest.raises(CorpusError, match=r"c\.parquet is truncated"):
        read(save("c.parquet", data[:-5]))


def test_excel(tmp_path, read):
    rows = [[], ["Export"], ["id", "text", "label"], ["007", "a b", 1], [], [8, "c d", "NA"]]
    path = workbook(tmp_path / "a.xlsx", Notes=[["Made on Monday"]], Data=rows)
    assert read(path, "id text labels line") == [("007", "a b", ["1"], 4), ("8", "c d", ["NA"], 6)]
    path = workbook(tmp_path / "b.xlsx", Train=rows, Test=rows[:4])
    with pytest.raises(CorpusError, match="'Train', 'Test'; choose with --sheet"):
        read(path)
    assert len(read(path, sheet="Test")) == 1


def test_a_folder_per_class(tmp_path, save, read):
    save("c/sport/1", "two\nlines")
    save("c/sport/deep/2.txt", "")
    save("c/money/1.txt", "a café here".encode("cp1252"))
    for name in ["README.md", "notes.csv", ".git/config", "sport/.DS_Store"]:
        save(f"c/{name}", "no document")
    assert read(tmp_path / "c", "id text labels") == [
        ("money/1.txt", "a café here", ["money"]),
        ("sport/1", "two\nlines", ["sport"]),
        ("sport/deep/2.txt", "", ["sport"]),
    ]
    (note,) = [note for note in plan_corpus(tmp_path / "c").notes if "skipped 4" in note]
    assert "README.md" in note


def test_a_flat_folder_is_unlabelled_and_links_are_followed_once(tmp_path, save, read):
    save("c/a.txt", "one")
    (tmp_path / "c/b.txt").symlink_to(save("elsewhere", "two"))
    (tmp_path / "c/loop").symlink_to(tmp_path / "c")
    assert read(tmp_path / "c") == [("one", None), ("two", None)]


def test_splits_are_not_taken_for_classes(tmp_path, save, read):
    save("c/train/pos/1.txt", "one")
    save("c/test/pos/1.txt", "two")
    with pytest.raises(CorpusError, match="look like splits"):
        read(tmp_path / "c")


def test_shards_without_a_suffix(tmp_path, save, read):
    save("c/part-00000", (json.dumps({"text": "a"}) + "\n") * 2)
    save("c/part-00001", json.dumps({"text": "b"}) + "\n")
    assert read(tmp_path / "c", "text") == [("a",), ("a",), ("b",)]


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_is_refused(tmp_path, save, read, kind):
    save("c/a.txt", "one")
    with pytest.raises(CorpusError, match="unpack it"):
        read(shutil.make_archive(tmp_path / "a", kind, tmp_path / "c"))
