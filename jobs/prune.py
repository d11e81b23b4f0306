"""Drop old versions, compact the latest, and delete what no one can still need."""

from datetime import timedelta
from typing import Any

import msgspec
import numpy as np

from corpusvec.jobs.steps.blocks import repack
from corpusvec.jobs.steps.job import Job, open_job
from corpusvec.jobs.steps.sizing import block_limits
from corpusvec.jobs.steps.vectorize import copy_segment
from corpusvec.pipeline.errors import DataError
from corpusvec.pipeline.settings import Settings
from corpusvec.storage.store import versions
from corpusvec.storage.store.blocks import blocks_of
from corpusvec.storage.store.files import Url
from corpusvec.storage.store.manifest import Manifest
from corpusvec.storage.store.sweep import age_of, expire, retire, sweep

_SMALL_BYTES = 1 << 30  # of vectors: such a store is simply rewritten whole
_MOST_DEAD = 0.1


def prune(
    store: Url,
    *,
    keep: int | None = None,
    keep_days: float | None = None,
    grace_hours: float = 12,
    **cluster: Any,
) -> dict[str, Any]:
    """A version stays if either rule keeps it, or if there is no rule. The latest always stays.

    Readers hold no lease, so a dropped version's files wait for a prune `grace_hours` later.
    """
    if (keep is not None and keep < 1) or (keep_days or 0) < 0 or grace_hours < 0:
        raise DataError("--keep must be at least 1, and --keep-days and --grace-hours at least 0")
    with open_job("prune", store, cluster) as job:
        dropped = _unwanted(job.store.history(), keep, keep_days)
        compacted = _compact(job)
        job.lease.check()
        for manifest in dropped:
            retire(job.files, manifest)
            job.files.delete([versions.path_of(manifest.version)])
        waiting = expire(job.files, timedelta(hours=grace_hours))
        with job.progress.stage("delete"):
            freed = sweep(job.work, job.lease)
        job.result |= {
            "status": "pruned" if dropped or compacted or freed else "unchanged",
            "dropped": [manifest.version for manifest in dropped],
            "kept": versions.numbers(job.files),
            "compacted": compacted,
            "waiting": waiting,
            "freed_bytes": freed,
        }
    return job.result


def _unwanted(history: list[Manifest], keep: int | None, days: float | None) -> list[Manifest]:
    if keep is None and days is None:
        return []
    older = history[: -(keep or 1)]
    return [each for each in older if days is None or age_of(each) > timedelta(days=days)]


def _compact(job: Job) -> int:
    """Merge the last segments into one, and say how many. The version keeps its rows and number."""
    live = job.store.manifest
    first = _first_to_merge(live)
    if first is None:
        return 0
    blocks = [block for block in blocks_of(job.files, live.segments[first:]) if len(block)]
    merged = []
    if blocks:
        refs = repack(job, blocks, block_limits(job, msgspec.convert(live.settings, Settings)))
        merged.append(copy_segment(job, refs, blocks))
    job.lease.check()
    retire(job.files, live)
    job.live = msgspec.structs.replace(live, segments=(*live.segments[:first], *merged))
    versions.write_manifest(job.files, versions.path_of(live.version), job.live)
    return len(live.segments) - first


def _first_to_merge(manifest: Manifest) -> int | None:
    """A large segment is rewritten when much of it is dead, or when the later ones outgrow it."""
    itemsize = np.dtype(manifest.settings["dtype"]).itemsize
    for number, segment in enumerate(manifest.segments):
        rows, later = segment.vectors.rows, sum(s.live for s in manifest.segments[number + 1 :])
        small = (rows + later) * manifest.width * itemsize < _SMALL_BYTES
        dead = 1 - segment.live / rows
        if (dead or later) if small else (dead > _MOST_DEAD or later >= rows):
            return number
    return None
