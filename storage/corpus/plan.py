"""Plan a corpus on the client, from listings and its first rows; read its parts on workers."""

import atexit
import codecs
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import msgspec
import polars as pl

from corpusvec.storage.corpus.files import CorpusFile, list_files, public_url
from corpusvec.storage.corpus.folders import select_files
from corpusvec.storage.corpus.formats import format_by_name, format_of, open_source, read_rows
from corpusvec.storage.corpus.frames import gather, recut, to_frame
from corpusvec.storage.corpus.options import Columns, Format, ReadOptions
from corpusvec.storage.corpus.source import Reject, Rows, Turn
from corpusvec.storage.errors import CorpusError

Url = str | os.PathLike[str]

_FILE_COST = 16 << 10  # opening a file takes about as long as reading this many bytes
_PART_BYTES = (4 << 20, 256 << 20)
_SHARED_BYTES = 8 << 20
_MOST_READERS = 8  # of one file; each of them fetches and decompresses all of it


@dataclass(frozen=True)
class Part:
    """The files that one task reads, in order."""

    files: Sequence[CorpusFile]
    options: ReadOptions
    columns: Columns

    def read(
        self, rows: int = 50_000, size: int = 16 << 20, rejects: list[Reject] | None = None
    ) -> Iterator[pl.DataFrame]:
        """Frames of id, text, labels, source, line and carried columns; `size` bounds the text.

        A file that is truncated or has changed raises at its end. Malformed records go to
        `rejects`, as many as the options allow; with no list to hold them, the first one raises.
        """
        return (frame for _, frame in self.read_turn(None, rows, size, rejects))

    def turns(self, workers: int) -> Sequence[Turn | None]:
        """How the workers share this part. They get the same frames however many they are."""
        file = self.files[0]
        if len(self.files) > 1 or file.size < _SHARED_BYTES or format_by_name(file.name) == "excel":
            return [None]
        readers = min(workers, _MOST_READERS)
        return [Turn(number, readers) for number in range(readers)]

    def has_quick_stretches(self) -> bool:
        """Whether this is one file whose stretches are all small, and quick to pass over."""
        if len(self.files) > 1 or self.files[0].name.lower().endswith((".bz2", ".xz")):
            return False
        with open_source(self.files[0], self.options, self.columns, []) as source:
            return format_of(source) in ("jsonl", "csv", "fasttext", "lines")

    def read_turn(
        self, turn: Turn | None, rows: int, size: int, rejects: list[Reject] | None
    ) -> Iterator[tuple[int, pl.DataFrame]]:
        """This turn's frames, each with the number of its stretch of the file."""
        options = self.options
        if rejects is None:
            options, rejects = msgspec.structs.replace(options, max_rejects=0), []
        for stretch, found in groupby(self._rows(options, rejects, turn), lambda each: each[0]):
            frames = (to_frame(batch, options) for batch in gather(each[1:] for each in found))
            for frame in recut(frames, rows, size):
                yield stretch, frame

    def _rows(
        self, options: ReadOptions, rejects: list[Reject], turn: Turn | None
    ) -> Iterator[tuple[int, str, Rows]]:
        for file in self.files:
            with open_source(file, options, self.columns, rejects) as source:
                source.turn = turn
                for rows in read_rows(source, format_of(source)):
                    if source.is_own:
                        yield source.stretch, file.url, rows


@dataclass(frozen=True)
class Corpus(Part):
    """`columns` and `format` are those of the first file; `notes` are for the user."""

    format: Format
    notes: list[str]

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)

    def parts(self, workers: int, files: Sequence[CorpusFile] | None = None) -> list[Part]:
        """Runs of files of about equal work, a few for each worker."""
        files = self.files if files is None else files
        total = sum(file.size + _FILE_COST for file in files)
        target = min(max(total // (4 * workers), _PART_BYTES[0]), _PART_BYTES[1])
        groups: list[list[CorpusFile]] = []
        room = 0
        for file in files:
            if file.size + _FILE_COST > room:
                groups.append([])
                room = target
            groups[-1].append(file)
            room -= file.size + _FILE_COST
        return [Part(group, self.options, self.columns) for group in groups]


def plan_corpus(
    urls: Url | Sequence[Url], options: ReadOptions | None = None, remembered: Columns | None = None
) -> Corpus:
    """List the files and settle the columns. `remembered` are the columns of training."""
    options = options or ReadOptions()
    _check(options)
    given = [os.fspath(url) for url in ([urls] if isinstance(urls, str | os.PathLike) else urls)]
    if not given or not all(given):  # an unset shell variable must not stand for this folder
        raise CorpusError("the name of the corpus is empty")
    files: dict[str, CorpusFile] = {}
    skipped: list[CorpusFile] = []
    for url in given:
        kept, left_out = select_files(*_list(url), options)
        files |= {file.url + file.path: file for file in kept}
        skipped += left_out
    notes = [_skipped_note(skipped)] if skipped else []
    for file in files.values():
        with open_source(file, options, remembered, []) as source:
            format_ = format_of(source)
            found = source.stream.head.strip() or format_ in ("documents", "parquet", "excel")
            next(read_rows(source, format_), None)
        if source.stream.encoding != "utf_8" and not options.encoding:
            notes.append(f"{file.url}: read as {source.stream.encoding}")
        if found and source.columns:
            return Corpus([*files.values()], options, source.columns, format_, notes + source.notes)
    empty = f"{', '.join(map(public_url, given))}: no documents found"
    if remembered is None:
        raise CorpusError(empty)
    return Corpus([*files.values()], options, remembered, "lines", [*notes, empty])


def _check(options: ReadOptions) -> None:
    try:
        b"".decode(codecs.lookup(options.encoding or "utf_8").name)
    except LookupError:
        raise CorpusError(f"--encoding {options.encoding} is not a known encoding") from None
    separator = options.separator
    if separator not in (None, "tab", "\\t") and len(str(separator).encode()) != 1:
        raise CorpusError(f"--separator takes one ASCII character or 'tab', not {separator!r}")


def _list(url: str) -> tuple[list[CorpusFile], bool]:
    is_pipe = os.path.exists(url) and not os.path.isfile(url) and not os.path.isdir(url)
    if url not in ("-", "/dev/stdin") and not is_pipe:
        return list_files(url)
    # A pipe can be read only once, and only by this process.
    with (
        open(sys.stdin.fileno() if url == "-" else url, "rb", closefd=url != "-") as pipe,
        tempfile.NamedTemporaryFile(prefix="corpusvec-", delete=False) as copy,
    ):
        atexit.register(os.unlink, copy.name)
        shutil.copyfileobj(pipe, copy)
    (file,), _ = list_files(copy.name)
    return [replace(file, url="standard input" if url == "-" else url, name=url)], False


def _skipped_note(files: Sequence[CorpusFile]) -> str:
    names = ", ".join(file.name for file in files[:5]) + ", ..." * (len(files) > 5)
    return f"skipped {len(files):,} file(s) that are no part of the corpus: {names}"
