"""Apply a feed to the live version, under its frozen models."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import msgspec
import polars as pl
from msgspec.structs import replace

from corpusvec.jobs.steps.blocks import TokenCache, store_selections
from corpusvec.jobs.steps.classify import find_classes, judge
from corpusvec.jobs.steps.drift import Arrivals, Usage, arrivals_since
from corpusvec.jobs.steps.job import Job
from corpusvec.jobs.steps.reading import Input, LastFeed
from corpusvec.jobs.steps.sizing import Limits, block_limits
from corpusvec.jobs.steps.vectorize import compose_segment
from corpusvec.jobs.stored import load_tokenizer
from corpusvec.pipeline.settings import Settings
from corpusvec.storage.errors import RefusedError
from corpusvec.storage.store.blocks import Block
from corpusvec.storage.store.compare import KINDS, blocks_at, shares_for
from corpusvec.storage.store.feed import FeedBlock
from corpusvec.storage.store.intake import Differences, Feed, compare_feed, new_labels, select
from corpusvec.storage.store.manifest import BlockRef, Manifest, Segment
from corpusvec.storage.store.rows import LABELS, revise_block


class Draft(NamedTuple):
    """The next version, not yet published. If `complete`, it holds only the feed's documents."""

    manifest: Manifest
    counts: dict[str, int]
    arrivals: Arrivals
    feed: Sequence[FeedBlock]
    complete: bool


def apply_feed(source: Input, max_delete: float | None) -> Draft:
    """With `max_delete`, documents that the feed lacks are deleted, up to that share."""
    job, last, sync = source.job, source.last(), max_delete is not None
    live, counts = job.store.manifest, dict.fromkeys(KINDS.categories, 0)
    same_files = (last.version, last.marks) == (live.version, frozenset(source.marks.values()))
    if same_files and (last.complete or not sync):
        job.result["files"] = {"read": 0, "skipped": len(last.marks)}
        return Draft(live, counts, Arrivals(), last.blocks, last.complete)
    limits = block_limits(job, msgspec.convert(live.settings, Settings))
    feed, found = _compare(source, limits, last, sync)
    counts |= dict(found.rows["kind"].value_counts().iter_rows())
    job.result["erased"] = found.erased
    if max_delete is not None and counts["deleted"] > max_delete * live.documents:
        raise RefusedError(
            f"--sync would delete {counts['deleted']:,} of {live.documents:,} documents, which is "
            f"over {max_delete:.0%}: if the export is whole, raise --max-delete"
        )
    manifest, arrivals = (
        (live, Arrivals()) if found.rows.is_empty() else _apply(job, feed, found.rows, limits)
    )
    return Draft(manifest, counts, arrivals, feed.blocks, sync or not found.absent)


def _compare(source: Input, limits: Limits, last: LastFeed, sync: bool) -> tuple[Feed, Differences]:
    """An unchanged file is parsed after all if the store has parted from it, as by a rollback."""
    job, skip = source.job, last.marks & set(source.marks.values())
    while True:
        feed = source.read(limits, last, skip)
        rows = len(job.store) + sum(block.rows for block in feed.blocks)
        shares = shares_for(rows, job.task_memory // 2)
        calls = (partial(compare_feed, feed, job.store.blocks, sync, share) for share in shares)
        frames, absent, erased = zip(*job.compute("compare", calls), strict=True)
        found = Differences(pl.concat(frames), sum(absent), sum(erased))
        if not (needed := skip & set(found.rows["file"].unique())):
            return feed, found
        skip -= needed


def _apply(job: Job, feed: Feed, rows: pl.DataFrame, limits: Limits) -> tuple[Manifest, Arrivals]:
    live = job.store.manifest
    revised = _revise_blocks(job, feed, rows)
    kept = (replace(s, blocks=tuple(revised.get(b, b) for b in s.blocks)) for s in live.segments)
    segments = [segment for segment in kept if segment.live]
    added, usage = _add_segment(
        job, feed, rows.filter(pl.col("kind").is_in(["added", "changed"])), limits
    )
    now = [Block(job.files, revised.get(block.ref, block.ref)) for block in job.store.blocks]
    labelled = blocks_at(rows.filter(kind="relabelled"), now, "_old")
    labelled += [Block(job.files, ref) for segment in added for ref in segment.blocks]
    arrivals = _assess(job, usage, labelled)
    since = msgspec.json.decode(msgspec.json.encode(arrivals_since(live.fit) + arrivals))
    return replace(live, segments=(*segments, *added), fit=live.fit | {"since": since}), arrivals


def _revise_blocks(job: Job, feed: Feed, rows: pl.DataFrame) -> dict[BlockRef, BlockRef]:
    """Mark superseded and deleted rows, and rewrite labels. Texts and vectors are not touched."""
    moved = rows.filter(kind="relabelled").partition_by("block")
    calls = (partial(new_labels, feed.work, feed.blocks[own["block"][0]], own) for own in moved)
    dead = rows.filter(pl.col("kind").is_in(["changed", "deleted"]))
    dead = dead.select("block_old", "row_old", labels=pl.lit(None, LABELS))
    edits = pl.concat([dead, *job.compute("read new labels", calls)]).partition_by("block_old")
    stored = job.store.blocks
    blocks = [stored[own["block_old"][0]] for own in edits]
    refs = job.compute(
        "revise blocks", (partial(_revise, *pair) for pair in zip(blocks, edits, strict=True))
    )
    return {block.ref: ref for block, ref in zip(blocks, refs, strict=True)}


def _revise(block: Block, edits: pl.DataFrame) -> BlockRef:
    dead = edits.filter(pl.col("labels").is_null())["row_old"].to_numpy()
    return revise_block(
        block, dead, dict(edits.drop_nulls().select("row_old", "labels").iter_rows())
    )


def _add_segment(
    job: Job, feed: Feed, rows: pl.DataFrame, limits: Limits
) -> tuple[list[Segment], Usage]:
    if rows.is_empty():
        return [], Usage()
    live = job.store.manifest
    tokens = TokenCache(job.work, load_tokenizer(job.files, live.model))
    selections = select(feed.blocks, rows, rest=False)
    refs = store_selections(job, selections, limits, tokens, job.next_version)
    segment, usage = compose_segment(job, refs, live.model, live.width, live.settings["dtype"])
    return [segment], usage


def _assess(job: Job, usage: Usage, blocks: list[Block]) -> Arrivals:
    """Try the live classifier on the labels that have just come."""
    live = job.store.manifest
    known = live.fit["classes"]
    found = find_classes(job, blocks, known)
    new_classes = tuple(name for name in found.classes if name not in known)
    if not live.classifier:
        return Arrivals(usage, new_classes=new_classes)
    correct = judge(job, live.model, live.classifier, [blocks[number] for number in found.blocks])
    return Arrivals(usage, len(correct), int(correct.sum()), new_classes)
