"""The `predict` job: choose the rows, predict where it pays, and write in input order."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import PurePath
from typing import Any

import polars as pl

from corpusvec.jobs.model import ModelRef
from corpusvec.jobs.predict.folder import write_folder
from corpusvec.jobs.predict.ids import CopyCounter, with_derived_ids
from corpusvec.jobs.predict.rows import Predictor
from corpusvec.jobs.progress import Progress, note
from corpusvec.jobs.streaming import (
    map_corpus,
    map_frames,
    plan_like_training,
    split_options,
    stored_loads,
    workers_if_worthwhile,
)
from corpusvec.pipeline.errors import DataError
from corpusvec.storage.corpus import Corpus, carried, public_url
from corpusvec.storage.store.blocks import Block
from corpusvec.storage.store.files import Url
from corpusvec.storage.store.reader import Store, open_store
from corpusvec.storage.tables import Write, refuse_overwriting, write_table


def predict(
    store: Url,
    corpus: Url | Sequence[Url] = (),
    out: Url = "-",
    *,
    version: int | None = None,
    since: int | None = None,
    top_k: int | None = None,
    min_confidence: float = 0.0,
    probabilities: bool = False,
    explain: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Write a row for each document of `corpus`; without one, for each of the store's own.

    `options` are reading options and the keywords of `open_cluster`.
    """
    opened, out = open_store(store, version), os.fspath(out)
    reading, where = split_options({"label_column": "none"} | options)
    models = ModelRef.of(opened).require_classifier()
    predictor = Predictor(models, top_k, min_confidence, probabilities, explain, reading.carry)
    if corpus and since is not None:
        raise DataError("--since chooses among stored rows, so it takes no corpus")
    source = plan_like_training(opened, corpus, reading) if corpus else _stored_rows(opened, since)
    total = None if isinstance(source, Corpus) else sum(map(len, source))
    counts = Counter(documents=0, empty=0, abstained=0)
    with (
        _writer(out, source) as write,
        workers_if_worthwhile(opened, source, where) as cluster,
        Progress().stage("predict", total, "documents") as stage,
    ):
        if isinstance(source, Corpus):
            results = map_corpus(partial(_predict, predictor), source, cluster)
        else:
            loads = stored_loads(source, reading.carry)
            results = map_frames(partial(_predict, predictor), loads, cluster)
        for rows in map(CopyCounter(), results):
            write(rows)
            counts.update(_count(rows))
            stage.advance(len(rows))
        if not counts["documents"]:
            write(predictor(_no_rows(reading.carry)))  # the columns appear even so
    ids = {"version": opened.version, "model": opened.model_id, "classifier": opened.classifier_id}
    return {**counts, **ids, "out": public_url(out)}


def _predict(predictor: Predictor, frame: pl.DataFrame) -> pl.DataFrame:
    return with_derived_ids(predictor(frame), frame["text"])


def _stored_rows(store: Store, since: int | None) -> list[Block]:
    if since is None:
        return store.blocks
    if ModelRef.of(open_store(store.files.url, since)) == ModelRef.of(store):
        return store.changed_since(since)
    note(f"the models changed after version {since}, so every prediction is renewed")
    return store.blocks


def _writer(out: str, source: Corpus | Sequence[Block]) -> AbstractContextManager[Write]:
    refuse_overwriting(out, source.files if isinstance(source, Corpus) else ())
    is_folder = out.endswith("/") or os.path.isdir(out) or not PurePath(out).suffix
    return write_folder(out) if is_folder and out != "-" else write_table(out)


def _count(rows: pl.DataFrame) -> dict[str, int]:
    label = rows["label"]
    abstained = label.list.len() == 0 if label.dtype.is_nested() else label.is_null()
    sums = {"empty": rows["empty"].sum(), "abstained": abstained.sum()}
    return {"documents": len(rows)} | {name: int(count) for name, count in sums.items()}


def _no_rows(carry: Iterable[str]) -> pl.DataFrame:
    return pl.DataFrame(schema=dict.fromkeys(["id", "text", *map(carried, carry)], pl.String))
