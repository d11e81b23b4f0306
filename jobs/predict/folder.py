"""Predictions as a folder of Parquet files, which replace the last job's once all are written."""

import re
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import polars as pl

from corpusvec.storage.errors import RefusedError, StorageError
from corpusvec.storage.store.files import Files
from corpusvec.storage.tables import Write, write_table

ROWS_A_FILE = 1_000_000
_DONE = "_SUCCESS"
_OURS = re.compile(rf"predictions-\d+\.parquet|{_DONE}|_draft-[0-9a-f]{{32}}|\.DS_Store")


@contextmanager
def write_folder(url: str) -> Iterator[Write]:
    files, draft = Files.at(url), f"_draft-{uuid.uuid4().hex}"
    earlier = files.names()
    if foreign := [name for name in earlier if not _OURS.fullmatch(name)]:
        raise RefusedError(f"{files} holds {foreign[0]}, which is no prediction: change --out")
    try:
        with ExitStack() as stack:
            yield _Partitions(f"{files.url}/{draft}", stack).write
        files.delete([_DONE, *earlier])
        for name in files.names(draft):
            files.write({name: files.read(f"{draft}/{name}")})
        files.write({_DONE: b""})
    finally:
        with suppress(StorageError):  # which would hide the error that matters
            files.delete([draft])


class _Partitions:
    def __init__(self, url: str, open_file: ExitStack) -> None:
        self._url, self._open_file = url, open_file
        self._files, self._room = 0, 0

    def write(self, rows: pl.DataFrame) -> None:
        if self._room <= 0:
            self._open_file.close()
            table = write_table(f"{self._url}/predictions-{self._files:05}.parquet")
            self._append = self._open_file.enter_context(table)
            self._files, self._room = self._files + 1, ROWS_A_FILE
        self._append(rows)
        self._room -= len(rows)
