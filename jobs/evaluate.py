"""Score a store's classifier on a labelled corpus."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np
import polars as pl

from corpusvec.jobs.model import ModelRef
from corpusvec.jobs.progress import Progress
from corpusvec.jobs.streaming import (
    map_corpus,
    plan_like_training,
    split_options,
    workers_if_worthwhile,
)
from corpusvec.pipeline.classifier.metrics import Tally, score_report
from corpusvec.pipeline.ragged import Array, Ragged, offsets_of
from corpusvec.storage.corpus import label_key
from corpusvec.storage.errors import CorpusError
from corpusvec.storage.store.blocks import Block
from corpusvec.storage.store.files import Url
from corpusvec.storage.store.keys import text_hashes
from corpusvec.storage.store.reader import Store, open_store


@dataclass(frozen=True)
class _Scored:
    """The labelled rows of one frame. `truth` numbers `spellings`; the others, the classes."""

    spellings: list[str]
    truth: Ragged
    predicted: Ragged
    vectors_alone: Ragged
    hashes: Array
    empty: int
    unlabelled: int


def evaluate(
    store: Url, corpus: Url | Sequence[Url], *, version: int | None = None, **options: Any
) -> dict[str, Any]:
    """`options` are reading options and the keywords of `open_cluster`."""
    opened = open_store(store, version)
    models = ModelRef.of(opened).require_classifier()
    reading, where = split_options(options)
    source = plan_like_training(opened, corpus, reading)
    scored = []
    with (
        workers_if_worthwhile(opened, source, where) as cluster,
        Progress().stage("evaluate", unit="documents") as stage,
    ):
        for frame in map_corpus(partial(_score, models), source, cluster):
            scored.append(frame)
            stage.advance(len(frame.truth) + frame.unlabelled)
    if not any(len(frame.truth) for frame in scored):
        raise CorpusError(f"{source.files[0].url} has no labels: name them with --label-column")
    return _reports(scored, opened.manifest.fit["classes"]) | {
        "documents": stage.done,
        "unlabelled": sum(frame.unlabelled for frame in scored),
        "empty": sum(frame.empty for frame in scored),
        "overlap": _overlap(opened, np.concatenate([frame.hashes for frame in scored])),
        "version": opened.version,
        "model": opened.model_id,
        "classifier": opened.classifier_id,
    }


def _score(models: ModelRef, frame: pl.DataFrame) -> _Scored:
    model, labelled = models.load(), frame.filter(pl.col("labels").is_not_null())
    classifier, texts = model.classifier, labelled["text"].to_list()
    predicted, alone, empty = [], [], 0
    for tokens, vectors in model.vector_model.batches(texts):
        predicted.append(classifier.decide(classifier.probabilities(tokens, vectors)))
        alone.append(classifier.decide(classifier.probabilities(tokens, vectors, True), True))
        empty += int((model.vector_model.known_tokens(tokens) == 0).sum())
    flat = labelled["labels"].explode().drop_nulls()
    spellings = flat.unique().sort()
    numbers = (flat.rank("dense") - 1).to_numpy()
    truth = Ragged(numbers, offsets_of(labelled["labels"].list.len().to_numpy()))
    decisions = Ragged.concat(predicted), Ragged.concat(alone)
    unlabelled = len(frame) - len(labelled)
    return _Scored(spellings.to_list(), truth, *decisions, text_hashes(texts), empty, unlabelled)


def _reports(scored: list[_Scored], classes: list[str]) -> dict[str, Any]:
    """A class that training never saw takes a number after those it did."""
    names = {label_key(name): name for name in classes}
    for spelling in sorted({spelling for frame in scored for spelling in frame.spellings}):
        names.setdefault(label_key(spelling), spelling)
    number_of = {key: number for number, key in enumerate(names)}

    def report(column: str) -> dict[str, Any]:
        def tally(frame: _Scored) -> Tally:
            numbers = np.array([number_of[label_key(name)] for name in frame.spellings], np.int32)
            return Tally.of(frame.truth.renumber(numbers), getattr(frame, column), len(names))

        return score_report(reduce(add, map(tally, scored)), [*names.values()])

    unseen = [*names.values()][len(classes) :]
    return {
        "scores": report("predicted"),
        "vectors_alone": report("vectors_alone"),
        "unseen_classes": unseen,
    }


def _overlap(store: Store, hashes: Array) -> int:
    """How many of these texts were in the store when its models were fitted."""
    distinct, copies = np.unique(hashes, return_counts=True)
    found = np.zeros(len(distinct), bool)
    for block in store.blocks:
        trained = _trained_hashes(block, store.manifest.fit["version"])
        places = distinct.searchsorted(trained).clip(max=len(distinct) - 1)
        found[places[distinct[places] == trained]] = True
    return int(copies[found].sum())


def _trained_hashes(block: Block, fitted: int) -> Array:
    return np.sort(block.hashes()[block.arrived() <= fitted, 2])
