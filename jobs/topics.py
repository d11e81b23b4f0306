"""`topics` and `neighbors`: what a store's vector model has learnt about words."""

from collections.abc import Sequence
from functools import reduce
from operator import add
from statistics import fmean
from typing import Any, Unpack

import numpy as np

from corpusvec.jobs.cluster import ClusterOptions, open_cluster
from corpusvec.jobs.progress import Progress
from corpusvec.jobs.stored import load_part
from corpusvec.pipeline.errors import DataError
from corpusvec.pipeline.ragged import Array
from corpusvec.pipeline.tasks import task
from corpusvec.pipeline.topics import Cooccurrences, nearest_words, top_words
from corpusvec.pipeline.vectors.model import VectorModel
from corpusvec.storage.store.blocks import Block
from corpusvec.storage.store.files import Url
from corpusvec.storage.store.reader import open_store

_TASKS = 32
_MOST_WORDS = 1000


def topics(
    store: Url, *, version: int | None = None, top: int = 10, **cluster: Unpack[ClusterOptions]
) -> dict[str, Any]:
    """Each topic's top words, by density and re-ranked, with their coherence in the live texts."""
    opened = open_store(store, version)
    model = load_part(VectorModel, opened.files, opened.manifest.model)
    found = top_words(model, _checked(top))
    ids = {word: number for number, word in enumerate(model.vocabulary.words.strings())}
    wordings = [words for topic in found for words in (topic.words, topic.reranked)]
    lists = [np.array([ids[word] for word in words]) for words in wordings]
    groups = (opened.blocks[first::_TASKS] for first in range(min(len(opened.blocks), _TASKS)))
    tasks = [
        task(_count, blocks=group, model=opened.manifest.model, lists=lists) for group in groups
    ]
    with open_cluster(**cluster) as where, Progress().stage("coherence") as stage:
        where.require_visible(opened.files.url)
        counted = stage.compute(where.client, tasks)
    scores = reduce(add, counted).coherences() if counted else [None] * len(lists)
    plain, reranked = scores[::2], scores[1::2]
    return {
        "topics": [
            {"topic": topic.number, "share": topic.share, "words": topic.words}
            | {"reranked": topic.reranked, "coherence": first, "reranked_coherence": second}
            for topic, first, second in zip(found, plain, reranked, strict=True)
        ],
        "coherence": _mean(plain),
        "reranked_coherence": _mean(reranked),
    }


def neighbors(
    store: Url, word: str, *, version: int | None = None, top: int = 10
) -> dict[str, Any]:
    """The words nearest to `word`, for each of its senses."""
    opened = open_store(store, version)
    model = load_part(VectorModel, opened.files, opened.manifest.model)
    senses = [
        {"sense": sense, "neighbors": [{"word": w, "similarity": cosine} for w, cosine in nearest]}
        for sense, nearest in nearest_words(model, word, _checked(top)).items()
    ]
    return {"word": word, "senses": senses}


def _checked(top: int) -> int:
    if not 1 <= top <= _MOST_WORDS:
        raise DataError(f"--top must be from 1 to {_MOST_WORDS:,}, not {top:,}")
    return top


def _count(blocks: list[Block], model: str, lists: list[Array]) -> Cooccurrences:
    loaded = load_part(VectorModel, blocks[0].files, model)
    tokens = (loaded.tokenizer(block.texts()) for block in blocks)
    return reduce(add, (Cooccurrences.of(block, loaded.vocabulary, lists) for block in tokens))


def _mean(scores: Sequence[float | None]) -> float | None:
    known = [score for score in scores if score is not None]
    return fmean(known) if known else None
