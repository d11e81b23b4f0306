"""Which files a corpus consists of, and what tells one state of a file from the next."""

import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from glob import has_magic
from typing import Any

import fsspec

from corpusvec.storage.errors import CorpusError, StorageError

_UNKNOWN = "unknown-"
_STAMPS = ("mtime", "created", "LastModified", "Last-Modified", "last_modified", "updated", "CRC")


def public_url(text: str) -> str:
    """The text, with the user, password and query taken out of every URL in it."""
    text = re.sub(r"(?<=://)[^/\s]*@|(?<=://)[^/\s:]*:(?!:|\d+/)[^\s:]*@", "", text)
    return re.sub(r"(https?://[^\s?'\"]*)\?[^\s'\"]*", r"\1", text)


@contextmanager
def naming(url: str) -> Iterator[None]:
    """Turn whatever a file system raises into a message that names the file and no secret."""
    try:
        yield
    except StorageError:
        raise
    except FileNotFoundError as error:
        raise CorpusError(
            f"{public_url(str(error.filename or url))}: no such file or folder"
        ) from None
    except Exception as error:  # every fsspec backend has exceptions of its own
        raise StorageError(public_url(f"{url}: {str(error) or type(error).__name__}")) from None


def locate(url: str) -> tuple[Any, str]:
    """The file system of a URL, and the path in it."""
    if re.search(r"s3a?://[^/]*:", url) and ":accesspoint/" not in url:
        # s3fs would take the secret for a part of the bucket's name, and quote it in its error.
        raise StorageError(
            f"{public_url(url)}: give S3 credentials in AWS_* variables, not the URL"
        )
    fs, path = fsspec.url_to_fs(url, **({"use_listings_cache": False} if "://" in url else {}))
    return fs, path


@dataclass(frozen=True, slots=True)
class CorpusFile:
    """`url` is safe to record. `fs` and `path` may hold credentials, and go only to workers."""

    url: str
    size: int
    fingerprint: str
    name: str  # relative to the folder or pattern that named it
    fs: Any = field(repr=False, compare=False)
    path: str = field(repr=False, compare=False)
    is_document: bool = False

    def check_unchanged(self) -> None:
        with naming(self.url):
            info = self.fs.info(self.path)
        if not self.fingerprint.startswith(_UNKNOWN) and _fingerprint(info) != self.fingerprint:
            raise CorpusError(f"{self.url} changed while it was read; run again once it is whole")


def _fingerprint(info: dict[str, Any]) -> str:
    # Locally `created` is the inode's change time, which a copy that keeps mtime cannot fake.
    stamps = [info["ETag"]] if info.get("ETag") else [info[key] for key in _STAMPS if key in info]
    if not stamps:  # nothing shows a change, so the file must never pass for unchanged
        return _UNKNOWN + uuid.uuid4().hex
    return "-".join(str(part).strip('"') for part in (info["size"], *stamps))


def list_files(url: str) -> tuple[list[CorpusFile], bool]:
    """The files that a path, folder or pattern names, in order, and whether it is a folder."""
    with naming(url):
        fs, path = locate(url)
        found, root, is_folder = _find(fs, path)
    if not found:
        raise CorpusError(f"{public_url(url)}: no files found")
    local = "file" in fs.protocol
    archive = "::" + url.partition("::")[2] if "::" in url else ""
    return [
        CorpusFile(
            url=_shown(os.path.normpath(name) if local else fs.unstrip_protocol(name) + archive),
            size=found[name]["size"] or 0,
            fingerprint=_fingerprint(found[name]),
            name=_shown(name)[len(_shown(root)) :].lstrip("/"),
            fs=fs,
            path=name,
        )
        for name in sorted(found)
    ], is_folder


def _shown(name: str) -> str:
    """A file's name need not be valid text, but its id must be."""
    if name.isascii() and "://" not in name:
        return name
    return public_url(os.fsencode(name).decode(errors="backslashreplace"))


def _find(fs: Any, path: str) -> tuple[dict[str, Any], str, bool]:
    if "http" in fs.protocol:  # a ? starts a query there, and a page is no folder
        return {path: fs.info(path)}, public_url(path).rpartition("/")[0], False
    if has_magic(path) and not fs.exists(path):
        root = re.split(r"[*?\[]", path)[0].rpartition("/")[0]
        return _files_in(fs, fs.glob(path, detail=True)), root, False
    info = fs.info(path)
    if info["type"] == "directory":
        return _files_in(fs, {path: info}), path, True
    return {path: info}, path.rpartition("/")[0], False


def _files_in(fs: Any, entries: dict[str, Any], above: tuple[str, ...] = ()) -> dict[str, Any]:
    """The files among and under these entries. Links are followed, but never in a circle."""
    found = {}
    for name, listed in entries.items():
        info = fs.info(name) if listed.get("islink") else listed
        if info["type"] != "directory":
            found[name] = info
        elif "file" not in fs.protocol:
            under = fs.find(name, detail=True)
            found |= {key: under[key] for key in under if not key.endswith("/")}
        elif (real := os.path.realpath(name)) not in above:
            children = {child["name"]: child for child in fs.ls(name, detail=True)}
            found |= _files_in(fs, children, (*above, real))
    return found
