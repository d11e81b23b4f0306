"""Check every published file of a store against its checksum."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from corpusvec.jobs.progress import Progress
from corpusvec.storage.errors import DamagedStoreError
from corpusvec.storage.store import versions
from corpusvec.storage.store.checksums import read_sealed
from corpusvec.storage.store.files import Files, Url
from corpusvec.storage.store.manifest import Manifest
from corpusvec.storage.store.parts import Part
from corpusvec.storage.store.vectors import check_chunk, check_metadata

_READERS = 8
_LISTED = 20


def verify(store: Url, *, version: int | None = None) -> dict[str, Any]:
    """Raises `DamagedStoreError`, which names the damaged files and the versions that are whole."""
    files = Files.at(store)
    kept = versions.numbers(files)
    if not kept or version not in (None, *kept):
        versions.read_version(files, version)  # raises, and says why
    paths = {versions.path_of(n): n for n in (kept if version is None else [version])}
    held = [versions.CANDIDATE] if version is None and files.get(versions.CANDIDATE) else []
    checks: dict[str, Callable[[], object]] = {
        p: partial(read_sealed, files, p) for p in versions.GROUPS
    }
    needs: dict[str, set[str]] = {}
    for path in [*paths, *held]:
        own = {path: partial(versions.read_manifest, files, path)}
        checks |= own
        needs[path] = {path}
        if not _fault(own[path]):
            theirs = _checks_of(files, own[path]())
            checks |= theirs
            needs[path] |= set(theirs)
    faults = _faults(checks)
    if faults:
        whole = [number for path, number in paths.items() if not needs[path] & set(faults)]
        listed = "\n  ".join([*faults.values()][:_LISTED])
        raise DamagedStoreError(
            f"{len(faults):,} damaged file(s); whole versions: {whole or 'none'}\n  {listed}"
        )
    return {
        "status": "whole",
        "store": str(files),
        "versions": [*paths.values()],
        "checked": len(checks),
    }


def _checks_of(files: Files, manifest: Manifest) -> dict[str, Callable[[], object]]:
    checks: dict[str, Callable[[], object]] = {
        p: partial(_check_part, files, p) for p in manifest.parts()
    }
    for segment in manifest.segments:
        array = segment.vectors
        checks[array.path] = partial(check_metadata, files, array)
        for number in range(math.ceil(array.rows / array.chunk_rows)):
            checks[f"{array.path}/{number}"] = partial(check_chunk, files, array, number)
    return checks


def _check_part(files: Files, path: str) -> None:
    part = Part(files, path)
    for file in part.hashes:
        part.read(file)


def _faults(checks: dict[str, Callable[[], object]]) -> dict[str, str]:
    faults = {}
    with (
        Progress().stage("verify", len(checks), "parts") as stage,
        ThreadPoolExecutor(_READERS) as pool,
    ):
        for name, fault in zip(checks, pool.map(_fault, checks.values()), strict=True):
            stage.advance()
            if fault:
                faults[name] = fault
    return faults


def _fault(check: Callable[[], object]) -> str | None:
    try:
        check()
    except DamagedStoreError as error:
        return str(error)
    return None
