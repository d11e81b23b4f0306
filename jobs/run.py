"""The main job: a corpus becomes vectors in a store, and a classifier if it has labels."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import msgspec
import polars as pl

from corpusvec.jobs.evaluate import evaluate
from corpusvec.jobs.options import remembered_options, sort_options, suffix_of
from corpusvec.jobs.progress import note
from corpusvec.jobs.steps.blocks import TokenCache, store_selections
from corpusvec.jobs.steps.classify import find_classes, require_two_classes
from corpusvec.jobs.steps.fitting import fit_vectors, with_classifier
from corpusvec.jobs.steps.job import Job, open_job
from corpusvec.jobs.steps.reading import Input, LastFeed, open_input
from corpusvec.jobs.steps.sizing import Limits, block_limits
from corpusvec.pipeline.errors import DataError
from corpusvec.pipeline.settings import Settings, resolve_settings
from corpusvec.pipeline.text.tokenizer import Tokenizer
from corpusvec.storage.corpus import ReadOptions, plan_corpus
from corpusvec.storage.errors import CorpusError
from corpusvec.storage.store.blocks import Block
from corpusvec.storage.store.compare import shares_for
from corpusvec.storage.store.feed import STAGED, FeedBlock
from corpusvec.storage.store.files import Url
from corpusvec.storage.store.intake import irregular_rows, select
from corpusvec.storage.store.manifest import BlockRef, Manifest, Reading
from corpusvec.storage.store.versions import CANDIDATE


class _Ingested(msgspec.Struct):
    refs: list[BlockRef]
    feed: list[FeedBlock]
    result: dict[str, Any]


def run(
    corpus: Url | Sequence[Url],
    out: Url,
    *,
    test: Url | Sequence[Url] | None = None,
    split_column: str | None = None,
    rejects: Url | None = None,
    **options: Any,
) -> dict[str, Any]:
    """`options` are settings, reading options and the keywords of `open_cluster`.

    A store that is already at `out` gains a version, and keeps its earlier ones.
    """
    reading, where, chosen = sort_options(options)
    settings = resolve_settings(**chosen)
    tokenizer = Tokenizer.from_settings(settings)
    source = plan_corpus(corpus, _carrying(reading, split_column, settings))
    how = Reading(
        columns=source.columns,
        options=source.options,
        suffix=suffix_of(corpus),
        split_column=split_column,
    )
    testing = _checked_test(test, how) if test else {}
    with open_job("run", out, where) as job, open_input(job, source, rejects) as feed:
        limits = block_limits(job, settings)
        ingest = partial(_ingest, feed, limits, TokenCache(job.work, tokenizer))
        inputs = ["ingest", list(feed.marks.values()), limits, job.erased]
        ingested = job.work.remember(inputs, _Ingested, ingest)
        job.work.drop(STAGED)
        job.result |= ingested.result
        labelled = find_classes(job, [Block(job.files, ref) for ref in ingested.refs])
        require_two_classes(labelled.classes)
        if test and not labelled.classes:
            raise DataError("--test needs labels to train on: name them with --label-column")
        manifest = fit_vectors(job, ingested.refs, settings, how, labelled.classes)
        _publish(job, with_classifier(job, manifest, labelled, seen=0))
        feed.remember(ingested.feed, job.store.version, complete=True)
        if test:
            job.result["test"] = evaluate(out, test, version=job.store.version, **testing)
    return job.result


def _carrying(reading: ReadOptions, split_column: str | None, settings: Settings) -> ReadOptions:
    if (settings.split == "stratified") == bool(split_column):
        raise DataError("--split group and --split time go together with --split-column")
    if not split_column or split_column in reading.carry:
        return reading
    return msgspec.structs.replace(reading, carry=(*reading.carry, split_column))


def _checked_test(test: Url | Sequence[Url], how: Reading) -> dict[str, Any]:
    """The options to read the test corpus with. Its faults show now, before any training."""
    options = remembered_options(how, test, ReadOptions())
    corpus = plan_corpus(test, options, how.columns)
    if not sum(frame["labels"].count() for frame in corpus.read()):
        raise CorpusError(f"the test corpus {corpus.files[0].url} has no labels")
    return msgspec.structs.asdict(options)


def _ingest(source: Input, limits: Limits, tokens: TokenCache) -> _Ingested:
    job, feed = source.job, source.read(limits, LastFeed())
    shares = shares_for(sum(block.rows for block in feed.blocks), job.task_memory // 2)
    irregular = pl.concat(
        job.compute("check ids", (partial(irregular_rows, feed, s) for s in shares))
    )
    selections = select(feed.blocks, irregular, rest=True)
    if not selections:
        raise CorpusError(f"{source.corpus.files[0].url}: no documents found")
    refs = store_selections(job, selections, limits, tokens, arrived=0)
    result = {name: job.result[name] for name in ("rejected", "rejects") if name in job.result}
    return _Ingested(refs, list(feed.blocks), result | {"erased": int(irregular["erased"].sum())})


def _publish(job: Job, manifest: Manifest) -> None:
    live, fit = job.live, manifest.fit
    job.result |= {
        name: fit[name] for name in ("empty", "vocabulary", "steps", "classes", "validation")
    }
    fields = ("segments", "model", "classifier", "settings", "reading")
    if live and all(getattr(live, name) == getattr(manifest, name) for name in fields):
        return
    job.publish(manifest, counts={"added": manifest.documents})
    if live:
        job.files.delete([CANDIDATE])
        note(f"version {live.version} is kept, and `corpusvec rollback` brings it back")
