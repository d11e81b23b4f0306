"""Fit both models on a set of blocks: what `run` and a refit have in common."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from corpusvec.jobs.steps.blocks import TokenCache
from corpusvec.jobs.steps.classify import Labelled, train_classifier
from corpusvec.jobs.steps.job import Job
from corpusvec.jobs.steps.vectorize import compose_segment
from corpusvec.jobs.steps.words import recorded, train_vector_model
from corpusvec.pipeline.settings import Settings
from corpusvec.pipeline.text.tokenizer import Tokenizer
from corpusvec.storage.store.blocks import Block
from corpusvec.storage.store.manifest import BlockRef, Manifest, Reading
from corpusvec.storage.store.reader import Store


def fit_vectors(
    job: Job, refs: list[BlockRef], settings: Settings, reading: Reading, classes: Sequence[str]
) -> Manifest:
    """A version, not yet published, of one segment under a new vector model."""
    blocks = [Block(job.files, ref) for ref in refs]
    tokens = TokenCache(job.work, Tokenizer.from_settings(settings))
    model = train_vector_model(job, blocks, tokens, settings, len(classes))
    segment, usage = compose_segment(job, refs, model.path, model.width, settings.dtype)
    settings = replace(recorded(settings), **model.settled)  # so that a refit keeps the width
    fit: dict[str, Any] = {
        "usage": msgspec.to_builtins(usage),
        "empty": usage.empty,
        "timings": job.progress.timings,
        "classes": [],
        "validation": None,
    }
    return Manifest(
        segments=(segment,),
        model=model.path,
        classifier=None,
        erased=job.erased,
        width=model.width,
        settings=msgspec.json.decode(msgspec.json.encode(settings)),
        reading=reading,
        fit=fit | model.facts,
    )


def with_classifier(
    job: Job, manifest: Manifest, labelled: Labelled, seen: int, start: str | None = None
) -> Manifest:
    """Learn from every label. `seen` is the last version whose rows the models have met."""
    fit = manifest.fit | {"version": seen}
    if len(labelled.classes) < 2:
        return replace(manifest, fit=fit)
    blocks = Store(job.files, manifest).blocks
    chosen = [blocks[number] for number in labelled.blocks]
    trained = train_classifier(job, manifest, chosen, labelled.classes, start)
    return replace(manifest, classifier=trained.path, fit=fit | trained.facts)
