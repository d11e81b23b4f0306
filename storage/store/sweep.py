"""Delete what no manifest names. A retired manifest shields its files for a grace period."""

from datetime import UTC, datetime, timedelta

import msgspec

from corpusvec.storage.store import versions
from corpusvec.storage.store.checksums import digest
from corpusvec.storage.store.feed import STAGED
from corpusvec.storage.store.files import DRAFT, Files
from corpusvec.storage.store.lease import Lease
from corpusvec.storage.store.manifest import Manifest
from corpusvec.storage.store.work import CHECKPOINTS, DONE, TOKENS, WORK, Work


def age_of(manifest: Manifest) -> timedelta:
    return datetime.now(UTC) - datetime.fromisoformat(manifest.created)


def retire(files: Files, manifest: Manifest) -> None:
    """Start the grace period of a manifest that is about to be deleted or replaced."""
    path = f"retired/{digest(msgspec.json.encode(manifest))}.json"
    versions.write_manifest(files, path, msgspec.structs.replace(manifest, created=versions.now()))


def expire(files: Files, grace: timedelta) -> int:
    """Forget the retired manifests whose grace has run out, and count those that still wait."""
    paths = _retired(files)
    over = [path for path in paths if age_of(versions.read_manifest(files, path)) >= grace]
    files.delete(over)
    return len(paths) - len(over)


def manifests_in_use(files: Files) -> dict[str, Manifest]:
    """By path: every kept version, a refit that is held back, and the retired."""
    paths = [*map(versions.path_of, versions.numbers(files)), *_retired(files)]
    if versions.CANDIDATE in files.names():
        paths.append(versions.CANDIDATE)
    return {path: versions.read_manifest(files, path) for path in paths}


def sweep(work: Work, lease: Lease) -> int:
    """Gives the bytes freed. The lease rules out a running job, so leftovers go too."""
    files = work.files
    needed = set(versions.GROUPS)
    for manifest in manifests_in_use(files).values():
        needed.update(manifest.parts(), (segment.vectors.path for segment in manifest.segments))
    sizes = {
        path: size for folder in versions.FOLDERS for path, size in files.sizes(folder).items()
    }
    groups = {path: "/".join(path.split("/")[:2]) for path in sizes}
    unneeded = {path for path, group in groups.items() if group not in needed or DRAFT in path}
    lease.check()
    work.drop(DONE, STAGED, CHECKPOINTS)
    files.delete({path if groups[path] in needed else groups[path] for path in unneeded})
    live = {block.texts.rpartition("/")[2] for block in versions.read_version(files).blocks}
    cached = files.sizes(f"{WORK}/{TOKENS}")
    stale = [path for path in cached if path.rpartition("/")[2].partition("-")[0] not in live]
    files.delete(stale)
    return sum(sizes[path] for path in unneeded) + sum(cached[path] for path in stale)


def _retired(files: Files) -> list[str]:
    return [f"retired/{name}" for name in files.names("retired")]
