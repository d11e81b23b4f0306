"""Remove documents from every version and cache, and keep later feeds from adding them back."""

import os
from collections.abc import Sequence
from typing import Any

import fsspec
import msgspec
import numpy as np

from corpusvec.jobs.steps.job import Job, open_job
from corpusvec.pipeline.errors import DataError
from corpusvec.storage.corpus.files import naming
from corpusvec.storage.store.files import Url
from corpusvec.storage.store.intake import erased_keys
from corpusvec.storage.store.keys import keys_of
from corpusvec.storage.store.parts import write_part
from corpusvec.storage.store.scrub import Scrubber
from corpusvec.storage.store.sweep import manifests_in_use, sweep
from corpusvec.storage.store.versions import write_manifest
from corpusvec.storage.store.work import WORK


def erase(store: Url, ids: Sequence[str] = (), *, ids_file: Url | None = None) -> dict[str, Any]:
    """An id that no version holds is barred all the same, and counted under `not_found`."""
    wanted = [ids] if isinstance(ids, str) else list(map(str, ids))
    wanted = list(dict.fromkeys(wanted + (_read_ids(ids_file) if ids_file else [])))
    if not wanted:
        raise DataError("name the documents to erase, with --ids or --ids-file")
    with open_job("erase", store) as job:
        live, keys = job.store.manifest, keys_of(wanted)
        barred = np.unique(np.concatenate([erased_keys(job.files, live.erased), keys]), axis=0)
        erased = write_part(job.files, "erased", {}, {"keys": barred})
        scrubber = Scrubber(job.files, keys)
        if erased != live.erased:
            scrubbed = msgspec.structs.replace(scrubber.scrub(live), erased=erased)
            job.publish(scrubbed, counts={"erased": live.documents - scrubbed.documents})
        with job.progress.stage("erase"):
            _rewrite_history(job, scrubber)
            _clear_traces(job, wanted)
        job.result |= {
            "erased": len(scrubber.found),
            "not_found": len(wanted) - len(scrubber.found),
        }
    return job.result


def _read_ids(url: Url) -> list[str]:
    with naming(os.fspath(url)), fsspec.open(url, "rt", encoding="utf-8-sig") as file:
        return [line.strip() for line in file if line.strip()]


def _rewrite_history(job: Job, scrubber: Scrubber) -> None:
    for path, manifest in manifests_in_use(job.files).items():
        if (scrubbed := scrubber.scrub(manifest)) != manifest:
            job.lease.check()
            write_manifest(job.files, path, scrubbed)
    scrubber.blank_vectors()


def _clear_traces(job: Job, ids: list[str]) -> None:
    """Rejected records have no ids to go by, so all go. An error message may quote an id."""
    job.files.delete([WORK, "rejects"])
    sweep(job.work, job.lease)
    for name in job.files.names("runs"):
        record = job.files.read(f"runs/{name}")
        if b'"error"' in record:
            fields = msgspec.json.decode(record)
            if any(repr(id_) in fields.get("error", "") for id_ in ids):
                job.files.write({f"runs/{name}": msgspec.json.encode(fields | {"error": "erased"})})
