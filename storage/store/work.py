"""The store's scratch space. No version needs it, and a damaged file counts as absent."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec
import numpy as np

from corpusvec.storage.store.checksums import digest, with_trailer, without_trailer
from corpusvec.storage.store.files import Files
from corpusvec.storage.store.parts import Bundle

T = TypeVar("T")

WORK = "work"
DONE = "done"
TOKENS = "tokens"
CHECKPOINTS = "checkpoints"


@dataclass(frozen=True)
class Work:
    """`code` names the program, since what one release computed is stale for the next."""

    files: Files
    code: str

    def key(self, *inputs: Any) -> str:
        return digest(msgspec.json.encode([self.code, inputs], order="deterministic"))

    def save(self, name: str, data: bytes | memoryview) -> None:
        self.files.write({f"{WORK}/{name}": with_trailer(data)}, durable=False)

    def load(self, name: str) -> memoryview | None:
        data = self.files.get(f"{WORK}/{name}")
        return without_trailer(data) if data else None

    def drop(self, *names: str) -> None:
        self.files.delete([f"{WORK}/{name}" for name in names])

    def save_value(self, name: str, value: Any) -> None:
        self.save(name, msgspec.json.encode(value))

    def load_value(self, name: str, kind: type[T]) -> T | None:
        data = self.load(name)
        return None if data is None else msgspec.json.decode(data, type=kind)

    def once(self, name: str, kind: type[T], compute: Callable[[], T]) -> T:
        """`compute()`, unless an earlier attempt got as far as recording its result."""
        value = self.load_value(name, kind)
        if value is None:
            value = compute()
            self.save_value(name, value)
        return value

    def remember(self, inputs: Any, kind: type[T], compute: Callable[[], T]) -> T:
        """`once` for a step that writes parts. Whoever deletes parts drops these records first."""
        return self.once(f"{DONE}/{self.key(inputs)}", kind, compute)


@dataclass(frozen=True)
class SavedBundle:
    """One file of JSON values and arrays: cached tokens, or a training checkpoint."""

    work: Work
    name: str

    def save(self, bundle: Bundle) -> None:
        values, arrays = bundle
        file = io.BytesIO()
        file.write(msgspec.json.encode([values, list(arrays)]) + b"\n")
        for array in arrays.values():
            np.save(file, array, allow_pickle=False)
        self.work.save(self.name, file.getbuffer())

    def load(self) -> Bundle | None:
        if (data := self.work.load(self.name)) is None:
            return None
        file = io.BytesIO(data)
        values, names = msgspec.json.decode(file.readline())
        return values, {name: np.load(file, allow_pickle=False) for name in names}
