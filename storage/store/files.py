"""A folder on a disk or an object store, in which a file is either whole or absent."""

import os
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self

from corpusvec.storage.corpus.files import public_url
from corpusvec.storage.errors import DamagedStoreError, StorageError

Url = str | os.PathLike[str]
Content = bytes | list[bytes | memoryview]  # in pieces, it need not be copied

DRAFT = ".draft-"
_BULK_BYTES = 4 << 20


@dataclass(frozen=True, repr=False)
class Files:
    """Paths are relative to `url`, which is absolute so that workers can use it too."""

    url: str

    @classmethod
    def at(cls, url: Url) -> Self:
        url = os.fspath(url).removeprefix("file://")
        return cls(url.rstrip("/") if "://" in url else os.path.abspath(os.path.expanduser(url)))

    def __repr__(self) -> str:
        return public_url(self.url)

    @property
    def is_local(self) -> bool:
        return "://" not in self.url

    def get(self, path: str) -> bytes | None:
        with self._trying("read", path) as (fs, full), suppress(*_ABSENT):
            return bytes(fs.cat_file(full))
        return None

    def read(self, path: str) -> bytes:
        if (data := self.get(path)) is None:
            raise self.damaged(path, "is missing")
        return data

    def damaged(self, path: str, how: str = "fails its checksum") -> DamagedStoreError:
        return DamagedStoreError(f"{self}/{path} {how}")

    def write(
        self, contents: Mapping[str, bytes] | Iterable[tuple[str, Content]], durable: bool = True
    ) -> None:
        """Replace these files. Durable ones outlast a power cut once this returns.

        From an iterator, a disk takes each file while the next is being made.
        """
        pairs = contents.items() if isinstance(contents, Mapping) else contents
        if self.is_local:
            self._write_to_disk(pairs, durable)
            return
        held = {path: b"".join(_pieces(data)) for path, data in pairs}

        def upload(path: str) -> None:
            with self._trying("write", path) as (fs, full):
                fs.pipe_file(full, held[path])

        _together(upload, held)

    def _write_to_disk(self, pairs: Iterable[tuple[str, Content]], durable: bool) -> None:
        drafts: dict[str, Path] = {}

        def replace(path: str) -> None:
            with self._trying("write", path) as (_, full):
                if durable:
                    _sync(drafts[path])
                drafts[path].replace(full)

        with ExitStack() as stack:
            for path, data in pairs:
                with self._trying("write", path) as (_, full):
                    drafts[path] = stack.enter_context(_draft(Path(full), data, durable))
            _together(replace, drafts)
        if durable:
            self._sync_folders(drafts)

    def create(self, path: str, data: bytes) -> bool:
        """Write a file only if it is absent. Of several rivals, exactly one gets True."""
        with self._trying("write", path) as (fs, full):
            try:
                if self.is_local:
                    with _draft(Path(full), data, durable=True) as draft:
                        _sync(draft)
                        os.link(draft, full)
                else:
                    fs.pipe_file(full, data, mode="create")
            except OSError:  # S3's refusal comes as no particular kind
                if (found := self.get(path)) is None:
                    raise
                return found == data  # a retried request meets its own first attempt
        self._sync_folders([path])
        return True

    def names(self, folder: str = "") -> list[str]:
        """What a folder holds directly, without half-written files."""
        with self._trying("list", folder) as (fs, full), suppress(*_ABSENT):
            names = (name.rstrip("/").rpartition("/")[2] for name in fs.ls(full, detail=False))
            return sorted(name for name in names if not name.startswith(DRAFT))
        return []

    def sizes(self, folder: str) -> dict[str, int]:
        """Every file under a folder."""
        with self._trying("list", folder) as (fs, full):
            found = fs.find(full, detail=True)
        return {folder + name[len(full) :]: info["size"] for name, info in found.items()}

    def delete(self, paths: Collection[str]) -> None:
        """Remove files or whole folders, if they are there."""

        def remove(path: str) -> None:
            with self._trying("delete", path) as (fs, full), suppress(FileNotFoundError):
                fs.rm(full, recursive=True)

        _together(remove, paths)

    def _sync_folders(self, paths: Iterable[str]) -> None:
        def sync(folder: str) -> None:
            with self._trying("write", folder) as (_, full):
                descriptor = os.open(full, os.O_RDONLY)
                try:
                    os.fsync(descriptor)
                finally:
                    os.close(descriptor)

        if self.is_local and os.name == "posix":
            _together(sync, {str(folder) for path in paths for folder in Path(path).parents})

    @contextmanager
    def _trying(self, action: str, path: str) -> Iterator[tuple[Any, str]]:
        import fsspec

        try:
            fs, root = fsspec.url_to_fs(self.url, use_listings_cache=False)
            yield fs, f"{root}/{path}".rstrip("/")
        except StorageError:
            raise
        except Exception as error:  # every fsspec backend has exceptions of its own
            reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
            raise StorageError(public_url(f"cannot {action} {self}/{path}: {reason}")) from None


_ABSENT = (FileNotFoundError, NotADirectoryError)


def _together(action: Callable[[str], None], paths: Collection[str]) -> None:
    """Requests that wait side by side share a journal commit, or a network round trip."""
    with ThreadPoolExecutor(16) as pool:
        list((pool.map if len(paths) > 1 else map)(action, paths))


def _pieces(data: Content) -> list[bytes | memoryview]:
    return data if isinstance(data, list) else [data]


@contextmanager
def _draft(target: Path, data: Content, durable: bool) -> Iterator[Path]:
    os.makedirs(target.parent, exist_ok=True)
    draft = target.with_name(DRAFT + uuid.uuid4().hex)
    try:
        with draft.open("wb") as file:
            file.writelines(_pieces(data))
            if durable:
                _release(file)
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def _sync(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())
        _release(file)


def _release(file: IO[bytes]) -> None:
    """Start writing a large file out, and free the cache of what is written.

    Reusing those pages is far quicker than filling the machine's memory with vectors.
    """
    if hasattr(os, "posix_fadvise") and file.seek(0, os.SEEK_END) >= _BULK_BYTES:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
