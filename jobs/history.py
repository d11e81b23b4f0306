"""List, compare and restore the versions of a store."""

from typing import TYPE_CHECKING, Any

from msgspec import convert
from msgspec.structs import replace

from corpusvec.storage.corpus import public_url
from corpusvec.storage.errors import StorageError
from corpusvec.storage.store.files import Url
from corpusvec.storage.store.manifest import Manifest, id_of
from corpusvec.storage.store.reader import open_store
from corpusvec.storage.store.versions import CANDIDATE, numbers, read_candidate, read_version

if TYPE_CHECKING:
    from corpusvec.jobs.steps.job import Job


def versions(store: Url) -> dict[str, Any]:
    opened = open_store(store)
    held = read_candidate(opened.files)
    return {
        "versions": [_describe(manifest) for manifest in opened.history()],
        "held": held and {"model": id_of(held.model), "after": held.version, **held.summary},
    }


def _describe(manifest: Manifest) -> dict[str, Any]:
    return {
        **{name: getattr(manifest, name) for name in ("version", "created", "job", "documents")},
        "model": id_of(manifest.model),
        "classifier": manifest.classifier and id_of(manifest.classifier),
        "counts": manifest.summary.get("counts", {}),
    }


def changes(
    store: Url, since: int, *, version: int | None = None, out: Url | None = None
) -> dict[str, Any]:
    """The ids of each kind of change, or with `out` a table of them and only their counts."""
    import polars as pl

    from corpusvec.storage.store.intake import erased_keys
    from corpusvec.storage.tables import write_table

    new, old = open_store(store, version), open_store(store, since)
    kinds = new.changes_since(since)
    erased = [len(erased_keys(side.files, side.manifest.erased)) for side in (old, new)]
    result = {
        "since": since,
        "version": new.version,
        "model": new.model_id,
        "model_changed": new.model_id != old.model_id,
        "classifier_changed": new.classifier_id != old.classifier_id,
        "counts": {kind: sum(map(len, blocks)) for kind, blocks in kinds.items()},
        "erased": max(erased[1] - erased[0], 0),
    }
    if out is None:
        return result | {
            kind: [i for b in blocks for i in b.ids()] for kind, blocks in kinds.items()
        }
    with write_table(out) as write:
        write(pl.DataFrame(schema={"id": pl.String, "change": pl.String}))
        for kind, blocks in kinds.items():
            for block in blocks:
                write(pl.DataFrame({"id": block.ids(), "change": kind}))
    return result | {"out": public_url(str(out))}


def rollback(store: Url, version: int | None = None) -> dict[str, Any]:
    """Publish a kept version again under a new number: this one, or the last but one."""
    from corpusvec.jobs.steps.job import open_job

    with open_job("rollback", store) as job:
        kept, live = numbers(job.files), job.store.manifest
        if version is None and len(kept) < 2:
            raise StorageError(f"{job.files} keeps no version before {live.version}")
        target = read_version(job.files, kept[-2] if version is None else version)
        job.result["restored"] = target.version
        if target.version != live.version:
            job.publish(replace(target, erased=live.erased), restored=target.version)
    return job.result


def publish(store: Url, **cluster: Any) -> dict[str, Any]:
    """Publish the refit that was held back. Documents that came since then are not lost."""
    from corpusvec.jobs.steps.job import open_job

    with open_job("publish", store, cluster) as job:
        held, live = read_candidate(job.files), job.store.manifest
        if held is None:
            raise StorageError(f"{job.files} holds no unpublished refit")
        if held.version != live.version:
            held = _caught_up(job, held)
        job.publish(replace(held, erased=live.erased), **held.summary)
        job.files.delete([CANDIDATE])
    return job.result


def _caught_up(job: "Job", held: Manifest) -> Manifest:
    from corpusvec.jobs.steps.refit import one_segment
    from corpusvec.jobs.steps.vectorize import compose_segment
    from corpusvec.pipeline.settings import Settings

    settings = convert(held.settings, Settings)
    refs = one_segment(job, job.store.manifest, settings)
    segment, _ = compose_segment(job, refs, held.model, held.width, settings.dtype)
    return replace(held, segments=(segment,))
