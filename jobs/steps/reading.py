"""Read a corpus on the workers, skipping the files that the last job already read."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from heapq import merge
from itertools import islice
from operator import attrgetter, itemgetter

import msgspec
import polars as pl

from corpusvec.jobs.progress import note
from corpusvec.jobs.steps.job import Job
from corpusvec.jobs.steps.sizing import Limits
from corpusvec.storage.corpus import Corpus, Reject, check_rejects, public_url
from corpusvec.storage.errors import StorageError
from corpusvec.storage.store.feed import PRINTED, STAGED, FeedBlock, parse
from corpusvec.storage.store.files import Url
from corpusvec.storage.store.intake import Feed
from corpusvec.storage.tables import write_table

_LAST_FEED = "last-feed"
_READERS = 32  # fixed, so that blocks come out the same on any cluster


class LastFeed(msgspec.Struct, frozen=True):
    """The files that `version` agrees with. If `complete`, it holds no other documents."""

    version: int = 0
    complete: bool = False
    marks: frozenset[int] = frozenset()
    blocks: tuple[FeedBlock, ...] = ()


@dataclass
class Input:
    """A corpus. A file's mark changes with its content, or with the way that it is read."""

    job: Job
    corpus: Corpus
    rejects_url: Url | None

    @cached_property
    def marks(self) -> dict[str, int]:
        corpus, key = self.corpus, self.job.work.key
        way = key(corpus.options, corpus.columns.text, corpus.columns.label, corpus.columns.id)
        return {f.url: int(key(way, f.url, f.name, f.fingerprint)[:15], 16) for f in corpus.files}

    def last(self) -> LastFeed:
        last = self.job.work.load_value(_LAST_FEED, LastFeed) or LastFeed()
        printed = set(self.job.files.names(f"work/{PRINTED}"))
        return last if all(block.name in printed for block in last.blocks) else LastFeed()

    def read(self, limits: Limits, last: LastFeed, skip: Collection[int] = ()) -> Feed:
        """Parse every file but those marked in `skip`, for which `last` speaks."""
        job, marks = self.job, self.marks
        files = [file for file in self.corpus.files if marks[file.url] not in skip]
        parts = self.corpus.parts(_READERS, files)
        turns = [part.turns(job.cluster.slots) for part in parts]
        calls = (
            partial(parse, job.work, part, turn, {f.url: marks[f.url] for f in part.files}, *limits)
            for part, own in zip(parts, turns, strict=True)
            for turn in own
        )
        results = iter(job.compute("read", calls, lambda p: sum(b.rows for _, b in p.blocks)))
        blocks: list[FeedBlock] = []
        rejects: list[Reject] = []
        for own in turns:
            parsed = list(islice(results, len(own)))
            blocks += [block for _, block in merge(*(p.blocks for p in parsed), key=itemgetter(0))]
            rejects += merge(*(p.rejects for p in parsed), key=attrgetter("line"))
        self._set_aside(rejects)
        job.result["files"] = {"read": len(files), "skipped": len(marks) - len(files)}
        for block in last.blocks:
            if counted := tuple(mark for mark in block.files if mark in skip):
                blocks.append(msgspec.structs.replace(block, files=counted))
        names = {mark: url for url, mark in marks.items()}
        return Feed(job.work, blocks, names, job.erased)

    def remember(self, blocks: Sequence[FeedBlock], version: int, complete: bool) -> None:
        """Called once the version is published, so nothing here may fail the job."""
        work = self.job.work
        last = LastFeed(version, complete, frozenset(self.marks.values()), tuple(blocks))
        with suppress(StorageError):
            work.save_value(_LAST_FEED, last)
            stale = set(work.files.names(f"work/{PRINTED}")) - {block.name for block in blocks}
            work.drop(STAGED, *(f"{PRINTED}/{name}" for name in stale))

    def _set_aside(self, rejects: list[Reject]) -> None:
        check_rejects(rejects, self.corpus.options)
        self.job.result["rejected"] = len(rejects)
        if rejects:
            url = self.rejects_url or f"{self.job.files.url}/rejects/{self.job.run_id}.jsonl"
            with write_table(url) as write:
                write(pl.DataFrame(rejects, Reject._fields, orient="row"))
            self.job.result["rejects"] = public_url(str(url))
            note(f"set {len(rejects):,} malformed record(s) aside in {public_url(str(url))}")


@contextmanager
def open_input(job: Job, corpus: Corpus, rejects: Url | None) -> Iterator[Input]:
    for line in (*corpus.notes, f"columns: {corpus.columns}"):
        note(line)
    columns = msgspec.json.decode(msgspec.json.encode(corpus.columns))
    job.result |= {"columns": columns, "notes": list(corpus.notes), "rejected": 0}
    try:
        yield Input(job, corpus, rejects)
    finally:
        if job.erased:  # the feed may still hold them, so no retry may reuse it
            with suppress(StorageError):
                job.work.drop(STAGED)
