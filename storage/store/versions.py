"""The numbered manifests of a store."""

from datetime import UTC, datetime

import msgspec

from corpusvec.storage.errors import RefusedError, StorageError, StoreBusyError
from corpusvec.storage.store.checksums import group_document, read_sealed, seal
from corpusvec.storage.store.files import Files
from corpusvec.storage.store.manifest import FORMAT, Manifest

FOLDERS = ("texts", "ids", "labels", "dead", "vectors", "models", "classifiers", "erased")
GROUPS = ("zarr.json", *(f"{folder}/zarr.json" for folder in FOLDERS))
CANDIDATE = "candidate.json"

_MARK = "corpusvec_format"
_HARMLESS = {"lost+found", ".DS_Store"}


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def prepare(files: Files) -> None:
    """Make an empty store, or accept an existing one. Anything else is left untouched."""
    names = set(files.names()) - _HARMLESS
    if names and _MARK.encode() not in (files.get("zarr.json") or b""):
        raise RefusedError(f"{files} exists and is not a corpusvec store: choose another --out")
    if "runs" not in names:
        document = group_document(**{_MARK: FORMAT})
        files.write({"zarr.json": document})  # first, so that a half-made store is known for ours
        files.write(dict.fromkeys(GROUPS, document))


def numbers(files: Files) -> list[int]:
    stems = (name.removesuffix(".json") for name in files.names("versions"))
    return sorted(int(stem) for stem in stems if stem.isdigit())


def path_of(version: int) -> str:
    return f"versions/{version:08}.json"


def read_version(files: Files, version: int | None = None) -> Manifest:
    """The manifest with this number, or the latest."""
    kept = numbers(files)
    if not kept and files.names("runs"):
        raise StorageError(f"{files} has no published version: no `run` on it has finished")
    if not kept:
        raise StorageError(f"no corpusvec store at {files}")
    if version is not None and version not in kept:
        raise StorageError(f"{files} has no version {version}: it keeps {kept[0]} to {kept[-1]}")
    return read_manifest(files, path_of(kept[-1] if version is None else version))


def read_manifest(files: Files, path: str) -> Manifest:
    document = read_sealed(files, path)
    if document["format"] > FORMAT:
        raise StorageError(f"{files} has format {document['format']}: upgrade corpusvec to open it")
    return msgspec.convert(document, Manifest)


def read_candidate(files: Files) -> Manifest | None:
    """The refit that is held back. Its `version` is the one whose documents it holds."""
    return read_manifest(files, CANDIDATE) if CANDIDATE in files.names() else None


def write_manifest(files: Files, path: str, manifest: Manifest) -> None:
    files.write({path: _sealed(manifest)})


def create_version(files: Files, manifest: Manifest) -> None:
    if not files.create(path_of(manifest.version), _sealed(manifest)):
        raise StoreBusyError(f"another job published version {manifest.version} of {files} first")


def _sealed(manifest: Manifest) -> bytes:
    return seal(msgspec.to_builtins(manifest) | {"checksum": ""})
