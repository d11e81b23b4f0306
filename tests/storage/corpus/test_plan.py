import functools
import http.server
import json
import os
import pickle
import subprocess
import sys
import threading

import pytest

from corpusvec.storage.corpus import Columns, plan_corpus, public_url
from corpusvec.storage.errors import CorpusError


def jsonl(texts):
    return "".join(json.dumps({"text": text}) + "\n" for text in texts)


def test_files_of_different_formats_keep_their_order(tmp_path, save, read):
    save("d/2.csv", "Label,Text\nx,c d\n")
    save("d/1.jsonl", jsonl(["a b"]))
    save("d/0.jsonl", "")
    first = save("z[1].txt", "first")
    rows = read([first, tmp_path / "d/*", tmp_path / "d"], "text labels source")
    assert rows == [
        ("first", None, str(first)),
        ("a b", None, str(tmp_path / "d/1.jsonl")),
        ("c d", ["x"], str(tmp_path / "d/2.csv")),
    ]


def test_small_files_are_grouped_into_picklable_parts(tmp_path, save):
    texts = [f"document {n}" for n in range(1000)]
    for n, text in enumerate(texts):
        save(f"d/{n:04}.jsonl", jsonl([text]))
    corpus = plan_corpus(tmp_path / "d")
    parts = pickle.loads(pickle.dumps(corpus.parts(workers=2)))
    frames = [frame for part in parts for frame in part.read()]
    assert 2 <= len(parts) == len(frames) <= 9
    assert [text for frame in frames for text in frame["text"]] == texts
    assert [list(part.files) for part in corpus.parts(2, corpus.files[:2])] == [corpus.files[:2]]


@pytest.mark.parametrize(("rows", "size"), [(7, 10**6), (1000, 50), (3, 20), (1, 1)])
def test_frames_are_bounded_and_full(save, small_pieces, rows, size):
    texts = ["x" * (n * 7 % 31) for n in range(100)]
    frames = [
        f["text"].to_list() for f in plan_corpus(save("a.jsonl", jsonl(texts))).read(rows, size)
    ]
    expected = [[]]
    for text in texts:
        last = expected[-1]
        if last and (len(last) == rows or len("".join(last) + text) > size):
            expected.append([])
        expected[-1].append(text)
    assert frames == expected


@pytest.mark.parametrize(
    ("name", "form"),
    [("a.jsonl", '{{"text": "{}"}}\n'), ("a.json", '[{{"text": "{}"}}]'), ("a.txt", "{}"),
     ("a.csv", 'text,label\n"{}",x\n')],
)  # fmt: skip
def test_a_million_tokens_are_read_whole(save, read, name, form):
    text = "token, " * 1_000_000 + "end"
    assert read(save(name, form.format(text)), "text") == [(text,)]


@pytest.mark.parametrize("added", [jsonl(["more"]), '{"text": "half'])
def test_a_file_that_changes_while_it_is_read(save, small_pieces, added):
    path = save("a.jsonl", jsonl(["some words"] * 5000))
    frames = plan_corpus(path).read()
    with path.open("a") as file:
        file.write(added)
    with pytest.raises(CorpusError, match="changed while it was read"):
        list(frames)


def test_the_fingerprint_follows_the_file(save):
    path = save("a.txt", "one")
    before, stat = plan_corpus(path).files, path.stat()
    assert plan_corpus(path).files == before
    while path.stat().st_ctime == stat.st_ctime:  # until the file system's clock has ticked
        path.write_text("two")
        os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert plan_corpus(path).files[0].fingerprint != before[0].fingerprint


def test_missing_and_empty_input(tmp_path, save, read):
    with pytest.raises(CorpusError, match=r"nope\.csv: no such file"):
        read(tmp_path / "nope.csv")
    with pytest.raises(CorpusError, match="no files found"):
        read(tmp_path / "*.csv")
    with pytest.raises(CorpusError, match="no documents"):
        read(save("a.csv", "\n"))
    assert read(tmp_path / "a.csv", remembered=Columns()) == []


@pytest.mark.parametrize(
    ("url", "public"),
    [
        ("s3://key:se/cr+et@bucket/a.csv", "s3://bucket/a.csv"),
        ("https://me:p@ss@host:80/a.csv?token=x", "https://host:80/a.csv"),
        ("zip://a.csv::sftp://me:pw@host/b.zip", "zip://a.csv::sftp://host/b.zip"),
        ("s3://bucket/mail/me@work.txt", "s3://bucket/mail/me@work.txt"),
        ("/data/what?/me@work", "/data/what?/me@work"),
    ],
)
def test_public_url(url, public):
    assert public_url(url) == public


def test_http_records_no_secret(tmp_path, save):
    save("a.jsonl", jsonl(["a b"] * 100_000))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        host = f"127.0.0.1:{server.server_port}"
        try:
            corpus = plan_corpus(f"http://me:SECRET@{host}/a.jsonl?token=SECRET")
            sources = [source for frame in corpus.read() for source in frame["source"]]
            with pytest.raises(CorpusError, match="no such file") as missing:
                plan_corpus(f"http://me:SECRET@{host}/b.jsonl?token=SECRET")
        finally:
            server.shutdown()
    assert sources == [f"http://{host}/a.jsonl"] * 100_000
    assert "SECRET" not in repr(corpus) + str(missing.value)


def test_standard_input_is_read_without_heavy_imports():
    script = (
        "import sys; from corpusvec.storage.corpus import plan_corpus;"
        "print(next(plan_corpus('-').read())['text'][0],"
        " {'pyarrow', 'pandas', 'dask', 'zarr', 'charset_normalizer'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", script], input=b"one line\n")
    assert output == b"one line set()\n"
