"""Read and tokenize the same documents from each input format."""

import gzip
import json
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks.harness import Table, split_path, timed
from corpusvec.pipeline.settings import resolve_settings
from corpusvec.pipeline.text.tokenizer import Tokenizer
from corpusvec.storage.corpus import plan_corpus

COPIES = {"agnews": 4, "20ng": 2}
ROUNDS = 3
SMALL_FILES = 100_000


def _one_line(frame: pl.DataFrame, prefix: pl.Expr) -> bytes:
    lines = frame.select(prefix + pl.col("text").str.replace_all(r"\s", " ")).to_series()
    return "\n".join(lines).encode()


FORMATS: dict[str, tuple[str, Callable[[pl.DataFrame], bytes] | None]] = {
    "JSON Lines": ("jsonl", lambda f: f.write_ndjson().encode()),
    "JSON Lines, gzip": ("jsonl.gz", lambda f: gzip.compress(f.write_ndjson().encode(), 1)),
    "JSON array, indented": ("json", lambda f: json.dumps(f.to_dicts(), indent=2).encode()),
    "CSV": ("csv", lambda f: f.write_csv().encode()),
    "CSV, UTF-16": ("16.csv", lambda f: f.write_csv().encode("utf-16")),
    "TSV, unquoted": ("tsv", lambda f: _one_line(f, pl.col("label") + "\t")),
    "fastText": ("train", lambda f: _one_line(f, "__label__" + pl.col("label") + " ")),
    "plain lines": ("txt", lambda f: _one_line(f, pl.lit(""))),
    "Parquet": ("parquet", None),
}


def measure(corpora: Path) -> Iterator[Table]:
    tokenizer = Tokenizer.from_settings(resolve_settings())
    tokenizer(["compiled before the clock starts"])
    columns = []
    with tempfile.TemporaryDirectory() as folder:
        for name, copies in COPIES.items():
            frame = pl.concat([pl.read_ndjson(split_path(corpora, name, "train"))] * copies)
            seconds = _times(frame, Path(folder), tokenizer)
            columns.append([f"{len(frame) / s:,.0f} ({seconds[0] / s:.2f}x)" for s in seconds])
        yield Table(
            "Reading and tokenizing, by format",
            "Documents a second in one process, and the ratio to JSON Lines; the best of "
            f"{ROUNDS} interleaved rounds. The files hold each training split, repeated: "
            + ", ".join(f"{name} {copies} times" for name, copies in COPIES.items())
            + ".",
            ["format", *COPIES],
            list(zip(FORMATS, *columns, strict=True)),
        )
        yield _small_files(corpora, Path(folder) / "small")


def _times(frame: pl.DataFrame, folder: Path, tokenizer: Tokenizer) -> list[float]:
    paths = [folder / f"corpus.{suffix}" for suffix, _ in FORMATS.values()]
    for path, (_, encode) in zip(paths, FORMATS.values(), strict=True):
        if encode:
            path.write_bytes(encode(frame))
        else:
            frame.write_parquet(path)
    rounds = [[timed(partial(_tokenize, p, tokenizer)) for p in paths] for _ in range(ROUNDS)]
    assert {count for results in rounds for _, count in results} == {len(frame)}
    return [min(seconds for seconds, _ in results) for results in zip(*rounds, strict=True)]


def _tokenize(path: Path, tokenizer: Tokenizer) -> int:
    return sum(len(tokenizer(frame["text"].to_list())) for frame in plan_corpus(path).read())


def _small_files(corpora: Path, folder: Path) -> Table:
    texts = pl.read_ndjson(split_path(corpora, "agnews", "train"))["text"].to_list()
    for number in range(100):
        (folder / str(number)).mkdir(parents=True)
    for number in range(SMALL_FILES):
        (folder / f"{number % 100}/{number}.txt").write_text(texts[number % len(texts)], "utf-8")
    planning, corpus = timed(lambda: plan_corpus(folder))
    reading, count = timed(lambda: sum(map(len, corpus.read())))
    return Table(
        "Many small files",
        "A folder per class on a local disk, one AG News text a file, in one process. "
        "A job plans on the client and shares the reading among its workers.",
        ["files", "planning, s", "reading, s"],
        [[f"{count:,}", f"{planning:.1f}", f"{reading:.1f}"]],
    )
