"""Write result rows as they come. The file appears whole, or not at all."""

import gzip
import os
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import polars as pl

from corpusvec.storage.corpus.files import CorpusFile, locate, public_url
from corpusvec.storage.errors import RefusedError, StorageError

Write = Callable[[pl.DataFrame], None]

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_SUFFIXES = (".jsonl", ".ndjson", *_SEPARATORS, ".parquet")
_ROW_GROUP_BYTES = 32 << 20


@contextmanager
def writing(url: str) -> Iterator[None]:
    """Turn whatever a file system raises into a message that names the file and no secret."""
    try:
        yield
    except (BrokenPipeError, StorageError):
        raise
    except Exception as error:  # every fsspec backend has exceptions of its own
        reason = getattr(error, "strerror", None) or error
        raise StorageError(public_url(f"cannot write {url}: {reason}")) from None


@contextmanager
def replacing(url: str | os.PathLike[str]) -> Iterator[Path]:
    """A local path to write, which takes the place of `url` if no error comes first."""
    url = os.fspath(url)
    with writing(url):
        fs, path = locate(url)
        local = "file" in fs.protocol
        target = Path(os.path.realpath(path))
        if local and target.exists() and not target.is_file():
            raise OSError("it is not a plain file")
        folder = target.parent if local else Path(tempfile.gettempdir())
        folder.mkdir(parents=True, exist_ok=True)
        draft = folder / f".{uuid.uuid4().hex[:12]}{target.suffix}"
        draft.touch()
    try:
        yield draft
        with writing(url):
            if not local:
                fs.put_file(str(draft), path)
                return
            if target.exists():
                draft.chmod(target.stat().st_mode)
            with draft.open("rb") as written:
                os.fsync(written.fileno())
            draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def refuse_overwriting(out: str | os.PathLike[str], inputs: Iterable[CorpusFile]) -> None:
    """Results must replace neither an input file nor a folder that holds one."""

    def resolved(url: str) -> str:
        whole = public_url(url) if "://" in url else os.path.realpath(os.path.expanduser(url))
        return whole.rstrip("/") + "/"

    target = resolved(os.fspath(out).removeprefix("file://"))
    for file in inputs:
        if resolved(file.url).startswith(target):
            raise RefusedError(f"--out {target[:-1]} would overwrite the input {file.url}")


def table_suffix(url: str | os.PathLike[str]) -> str:
    """The format that a name asks for. Call it early, to refuse a bad name before the work."""
    name = os.fspath(url).lower()
    suffix = ".jsonl" if name == "-" else Path(name.removesuffix(".gz")).suffix
    if suffix not in _SUFFIXES or name.endswith(".parquet.gz"):
        raise StorageError(
            f"cannot write {public_url(os.fspath(url))}: "
            "the name must end in .jsonl, .csv or .tsv (then .gz, if wanted), or in .parquet"
        )
    return suffix


@contextmanager
def write_table(url: str | os.PathLike[str]) -> Iterator[Write]:
    """Give a function that appends a frame. The name `-` is JSON Lines on standard output."""
    suffix, url = table_suffix(url), os.fspath(url)
    if url == "-":
        yield lambda frame: print(frame.write_ndjson(), end="", file=sys.stdout, flush=True)
        return
    with replacing(url) as draft, ExitStack() as stack:
        file: Any = stack.enter_context(draft.open("wb"))
        if url.lower().endswith(".gz"):
            file = stack.enter_context(gzip.GzipFile("", "wb", compresslevel=3, fileobj=file))
        writer = _Parquet(file) if suffix == ".parquet" else _Text(file, _SEPARATORS.get(suffix))
        stack.callback(writer.close)

        def write(frame: pl.DataFrame) -> None:
            with writing(url):
                writer.write(frame)

        yield write
        with writing(url):
            stack.close()


class _Text:
    def __init__(self, file: IO[bytes], separator: str | None) -> None:
        self.file, self.separator, self.first = file, separator, True

    def write(self, frame: pl.DataFrame) -> None:
        if self.separator:
            text = _for_spreadsheets(frame).write_csv(
                separator=self.separator, include_header=self.first
            )
        else:
            text = frame.write_ndjson()
        self.file.write(text.encode())
        self.first = False

    def close(self) -> None:
        self.file.flush()


class _Parquet:
    """Gathers small frames into row groups of a useful size."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        self.writer: Any = None
        self.held: list[pl.DataFrame] = []

    def write(self, frame: pl.DataFrame) -> None:
        self.held.append(frame)
        if sum(held.estimated_size() for held in self.held) >= _ROW_GROUP_BYTES:
            self._flush()

    def _flush(self) -> None:
        import pyarrow.parquet as pq

        table = pl.concat(self.held or [pl.DataFrame()], how="vertical_relaxed").to_arrow()
        self.writer = self.writer or pq.ParquetWriter(self.file, table.schema, compression="zstd")
        self.held = []
        self.writer.write_table(table.cast(self.writer.schema))

    def close(self) -> None:
        if self.held or self.writer is None:
            self._flush()
        self.writer.close()


def _for_spreadsheets(frame: pl.DataFrame) -> pl.DataFrame:
    """Lists become JSON, and text that a spreadsheet would run as a formula gets an apostrophe."""
    frame = frame.with_columns(
        _as_json(name) for name, dtype in frame.schema.items() if dtype.is_nested()
    )
    frame = frame.with_columns(_inert(pl.col(pl.String)))
    frame.columns = pl.DataFrame([frame.columns]).select(_inert(pl.first())).to_series().to_list()
    return frame


def _as_json(name: str) -> pl.Expr:
    text = pl.struct(v=pl.col(name)).struct.json_encode().str.slice(len('{"v":')).str.head(-1)
    return pl.when(pl.col(name).is_not_null()).then(text).alias(name)


def _inert(cells: pl.Expr) -> pl.Expr:
    is_formula = cells.str.contains(r"^(\s*[-=+@－＝＋＠]|[\t\r])")
    is_number = cells.str.contains(
        r"^[-+]?\d+(\.\d+)?$"
    )  # the labels -1 and +1 keep their spelling
    return pl.when(is_formula & ~is_number).then(cells.str.replace("^", "'")).otherwise(cells)
