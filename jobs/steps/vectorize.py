"""Write a segment's vectors: composed under a model, or copied from older segments."""

from collections.abc import Iterator, Sequence
from functools import partial, reduce
from itertools import pairwise
from operator import add

import numpy as np

from corpusvec.jobs.steps.blocks import TokenCache
from corpusvec.jobs.steps.drift import Usage
from corpusvec.jobs.steps.job import Job
from corpusvec.jobs.steps.sizing import require_disk
from corpusvec.jobs.stored import load_part
from corpusvec.pipeline.ragged import offsets_of
from corpusvec.pipeline.text.tokens import TokenBlock
from corpusvec.pipeline.vectors.model import VectorModel
from corpusvec.storage.store.blocks import Block
from corpusvec.storage.store.intake import overlaps
from corpusvec.storage.store.manifest import BlockRef, Segment, VectorsRef
from corpusvec.storage.store.vectors import create_vectors, write_rows
from corpusvec.storage.store.work import Work

Pieces = list[tuple[Block, slice]]


def compose_segment(
    job: Job, refs: list[BlockRef], model: str, width: int, dtype: str
) -> tuple[Segment, Usage]:
    array = create_vectors(job.files, refs, model, width, dtype)
    written = job.files.sizes(array.path)  # by an earlier attempt
    require_disk(job, array.rows * width * np.dtype(dtype).itemsize - sum(written.values()))
    spans = _spans(array, [Block(job.files, ref) for ref in refs])
    calls = (partial(_compose, job.work, model, array, start, pieces) for start, pieces in spans)
    usages = job.compute("compose vectors", calls, lambda usage: usage.documents)
    return Segment(tuple(refs), array), reduce(add, usages)


def copy_segment(job: Job, refs: list[BlockRef], sources: Sequence[Block]) -> Segment:
    """`refs` hold the live rows of `sources`, in the same order."""
    assert job.live
    dtype = job.live.settings["dtype"]
    array = create_vectors(job.files, refs, job.live.model, job.live.width, dtype)
    require_disk(job, array.rows * array.width * np.dtype(dtype).itemsize)
    cuts = [ref.rows for ref in refs]
    calls = (partial(_copy, array, *span) for span in _spans(array, sources, cuts))
    job.compute("copy vectors", calls, lambda rows: rows)
    return Segment(tuple(refs), array)


def _spans(
    array: VectorsRef, sources: Sequence[Block], cuts: Sequence[int] = ()
) -> Iterator[tuple[int, Pieces]]:
    """Runs of whole chunks, about a block long, and the rows of `sources` that fill each."""
    starts = offsets_of([len(block) for block in sources])
    edges = -(-(offsets_of(cuts) if cuts else starts) // array.chunk_rows) * array.chunk_rows
    for first, end in pairwise(np.unique(edges.clip(max=array.rows)).tolist()):
        yield first, [(sources[source], rows) for source, rows in overlaps(starts, first, end)]


def _compose(work: Work, path: str, array: VectorsRef, start: int, pieces: Pieces) -> Usage:
    def compose() -> Usage:
        model, blocks = load_part(VectorModel, work.files, path), _blocks(pieces)
        tokens = TokenBlock.concat([*map(TokenCache(work, model.tokenizer).of, blocks)])
        documents, ids = model.vocabulary.encode(tokens), _ids(blocks)
        write_rows(
            work.files, array, start, ids, lambda rows: model.vectors_of(documents.take(rows))
        )
        return Usage.of(model, tokens)

    return work.remember(["compose", array, start], Usage, compose)


def _copy(array: VectorsRef, start: int, pieces: Pieces) -> int:
    blocks = _blocks(pieces)
    vectors = np.concatenate([block.vectors() for block in blocks])
    write_rows(blocks[0].files, array, start, _ids(blocks), vectors.__getitem__)
    return len(vectors)


def _blocks(pieces: Pieces) -> list[Block]:
    return [block.at(block.rows()[rows]) for block, rows in pieces]


def _ids(blocks: list[Block]) -> list[str]:
    return [id_ for block in blocks for id_ in block.ids()]
