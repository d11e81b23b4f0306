import gzip

import fsspec
import polars as pl
import pytest

from corpusvec.storage.corpus import plan_corpus
from corpusvec.storage.errors import CorpusError, StorageError
from corpusvec.storage.tables import write_table
from tests.s3 import s3  # noqa: F401

pytestmark = pytest.mark.usefixtures("s3")


def put(path, data):
    fsspec.filesystem("s3").pipe_file(f"bucket/{path}", data)


def test_folders_and_patterns(read):
    put("feed/1.csv.gz", gzip.compress(b"text,label\na b,x\n"))
    with write_table("s3://bucket/feed/2.parquet") as write:
        write(pl.DataFrame({"text": ["c d"], "label": ["y"]}))
    expected = [("a b", "s3://bucket/feed/1.csv.gz"), ("c d", "s3://bucket/feed/2.parquet")]
    for url in ("s3://bucket/feed", "s3://bucket/feed/", "s3://bucket/fe*/*"):
        assert read(url, "text source") == expected
    put("classes/x/1.txt", b"one")
    put("classes/y/1.txt", b"")
    assert read("s3://bucket/classes", "id labels") == [("x/1.txt", ["x"]), ("y/1.txt", ["y"])]


def test_an_object_that_is_replaced():
    put("night/a.txt", b"one")
    corpus = plan_corpus("s3://bucket/night")
    assert (
        plan_corpus("s3://bucket/night/a.txt").files[0].fingerprint == corpus.files[0].fingerprint
    )
    put("night/a.txt", b"two")
    with pytest.raises(CorpusError, match="changed while it was read"):
        list(corpus.read())
    assert plan_corpus("s3://bucket/night").files != corpus.files


@pytest.mark.parametrize(
    ("url", "reason"), [("s3://bucket/nope", "no such file"), ("s3://me:SEC/RET@bucket/a", "AWS_")]
)
def test_errors_name_the_cause_and_no_secret(url, reason):
    with pytest.raises(StorageError, match=reason) as error:
        plan_corpus(url)
    assert "SEC" not in str(error.value)
