"""What a night costs on a large store, and what a hundred of them do to reading."""

import random
import shutil
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from benchmarks.generate import grow, write
from benchmarks.harness import Table, cli, load_split, timed
from corpusvec import jobs
from corpusvec.jobs.cluster import open_cluster
from corpusvec.storage import open_store

LARGE, SMALL, NIGHTS = 1_200_000, 60_000, 100
SHARE = 0.01


def measure(corpora: Path) -> Iterator[Table]:
    seed = load_split(corpora, "agnews", "train")
    with tempfile.TemporaryDirectory() as folder:
        yield _one_night(Path(folder), seed, LARGE)
    with tempfile.TemporaryDirectory() as folder:
        yield _many_nights(Path(folder), seed, SMALL)


def _edited(records: Iterator[dict[str, str]], every: int) -> Iterator[dict[str, str]]:
    for number, row in enumerate(records):
        yield row if number % every else row | {"text": row["text"] + " (updated)"}


def _one_night(folder: Path, seed: tuple[list[str], list[str]], documents: int) -> Table:
    store, export, half = folder / "store", folder / "export.jsonl", int(documents * SHARE / 2)
    full, _ = cli("run", write(grow(*seed), documents, export), "--out", store)
    stream = grow(*seed)
    write(_edited(stream, documents // half), documents + half, export)
    extra = write(stream, 2 * half, folder / "extra.jsonl")
    rows: list[list[object]] = [["full `run`", f"{documents:,}", f"{full:.1f}", ""]]
    nights = {
        "a whole new export in one file, with `--sync`": [export, "--sync"],
        "the same export, and one new file": [export, extra, "--sync"],
        "no file changed": [export, extra, "--sync"],
    }
    for name, words in nights.items():
        seconds, result = cli("update", store, *words)
        changed = sum(result["counts"].values())
        rows.append([name, f"{changed:,}", f"{seconds:.1f}", f"{full / seconds:.0f}x"])
    return Table(
        "One night",
        f"Whole processes with default settings, on {documents:,} documents grown from AG News. "
        "In the new export, half of the changes are edits spread evenly through the file, and half "
        "are new documents.",
        ["job", "new or changed documents", "seconds", "against the full run"],
        rows,
    )


def _many_nights(folder: Path, seed: tuple[list[str], list[str]], documents: int) -> Table:
    store, stream, chance = folder / "store", grow(*seed), random.Random(0)
    records, half = list(islice(stream, documents)), int(documents * SHARE / 2)
    feed, settings = folder / "feed.jsonl", {"label_column": "none", "epochs": 1}
    with open_cluster():
        jobs.run(write(iter(records), documents, feed), store, **settings)
        for night in range(NIGHTS):
            edits = [
                row | {"text": f"{row['text']} {night}"} for row in chance.sample(records, half)
            ]
            new = list(islice(stream, half))
            records += new
            jobs.update(store, write(iter(edits + new), 2 * half, feed))
        pruned = shutil.copytree(store, folder / "pruned")
        jobs.prune(pruned, keep=1, grace_hours=0)
        jobs.run(write(iter(records), len(records), feed), folder / "fresh", **settings)
    stores = {"fresh": folder / "fresh", f"after {NIGHTS} updates": store, "and `prune`": pruned}
    rounds = [[_reading_seconds(url) for url in stores.values()] for _ in range(5)]
    seconds = list(map(min, zip(*rounds, strict=True)))
    return Table(
        f"Reading after {NIGHTS} nights",
        f"A store of {documents:,} documents gets {half} edits and {half} new documents a night, "
        f"and ends with {len(records):,}. Each reading opens the store, loads all ids and sums all "
        "vectors with Dask's threads, from the page cache; best of five.",
        ["store", "seconds", "speed against the fresh one"],
        [
            [name, f"{s:.2f}", f"{seconds[0] / s:.2f}x"]
            for name, s in zip(stores, seconds, strict=True)
        ],
    )


def _reading_seconds(url: Path) -> float:
    def read() -> object:
        store = open_store(url)
        return store.ids, store.vectors.sum(axis=0).compute(scheduler="threads")

    return timed(read)[0]
