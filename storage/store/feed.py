"""A corpus on its way into the store: parsed once into scratch blocks, then known by hashes.

A scratch block's rows are dropped when the job ends. Its hashes stay, and speak for its files
for as long as they do not change.
"""

import io
from collections.abc import Mapping, Sequence

import msgspec
import polars as pl

from corpusvec.storage.corpus import Part as CorpusPart
from corpusvec.storage.corpus import Reject
from corpusvec.storage.corpus.source import Turn
from corpusvec.storage.errors import CorpusError, StorageError
from corpusvec.storage.store.checksums import digest
from corpusvec.storage.store.compare import PLACE, PRINTS, Share
from corpusvec.storage.store.rows import HASHES, KEY, label_codes, label_hashes, with_hashes
from corpusvec.storage.store.work import Work

STAGED = "staged"
PRINTED = "prints"

_ORIGIN = {"file": pl.UInt64, "line": pl.Int64, "derived": pl.Boolean}


class FeedBlock(msgspec.Struct, frozen=True):
    """`files` are the marks of the input files whose rows in this block count."""

    name: str
    rows: int
    text_bytes: int
    files: tuple[int, ...]


class Parsed(msgspec.Struct, frozen=True):
    blocks: list[tuple[int, FeedBlock]]  # each after the number of its stretch
    rejects: list[Reject]


def parse(
    work: Work,
    part: CorpusPart,
    turn: Turn | None,
    marks: Mapping[str, int],
    rows: int,
    size: int,
) -> Parsed:
    """Read a turn at a part into scratch blocks. `marks` stand for its files' present state."""

    def read() -> Parsed:
        rejects: list[Reject] = []
        frames = part.read_turn(turn, rows, size, rejects)
        return Parsed([(stretch, _stage(work, f, marks)) for stretch, f in frames], rejects)

    return work.once(f"{STAGED}/{work.key(list(marks.values()), turn, rows, size)}", Parsed, read)


def _stage(work: Work, frame: pl.DataFrame, marks: Mapping[str, int]) -> FeedBlock:
    derived = frame["id"].is_null()
    frame = with_hashes(frame)
    files = {url: marks[url] for url in frame["source"].unique(maintain_order=True)}
    prints = frame.select(
        *HASHES,
        label_hash=label_hashes(label_codes(frame["labels"])),
        file=pl.col("source").replace_strict(files, return_dtype=pl.UInt64),
        line="line",
        derived=derived,
    )
    data = _packed(prints)
    name = digest(data)
    work.save(f"{STAGED}/{name}", _packed(frame.drop("source", "line")))
    work.save(f"{PRINTED}/{name}", data)
    size = int(frame["text"].str.len_bytes().cast(pl.Int64).sum())
    return FeedBlock(name, len(frame), size, tuple(files.values()))


def staged_rows(work: Work, block: FeedBlock, columns: list[str] | None = None) -> pl.DataFrame:
    return _unpacked(work, f"{STAGED}/{block.name}", columns)


def feed_prints(
    work: Work, blocks: Sequence[FeedBlock], files: Mapping[int, str], share: Share
) -> pl.DataFrame:
    """The hashes of the feed's rows in this share. `files` has each mark's name, in input order.

    `copy` counts the earlier rows that also lack an id and have the same text.
    """
    frames = [pl.DataFrame(schema=PRINTS | _ORIGIN | PLACE)]
    for number, block in enumerate(blocks):
        frame = _unpacked(work, f"{PRINTED}/{block.name}")
        frame = frame.with_columns(
            block=pl.lit(number, pl.UInt32), row=pl.int_range(pl.len(), dtype=pl.UInt32)
        )
        counted = pl.col("file").is_in(pl.Series(block.files, dtype=pl.UInt64).implode())
        frames.append(share.filter(frame).filter(counted))
    prints = pl.concat(frames).with_columns(copy=pl.lit(0, pl.UInt64))
    is_twin = prints["high"].is_duplicated()
    if not is_twin.any():
        return prints
    marks = pl.Series(list(files), dtype=pl.UInt64)
    order = pl.col("file").replace_strict(marks, pl.int_range(len(marks), eager=True))
    copy = pl.int_range(pl.len(), dtype=pl.UInt64).over(*KEY, "derived") * pl.col("derived")
    twins = prints.filter(is_twin).sort(order, "block", "row").with_columns(copy=copy)
    twins = twins.with_columns(pl.col("low") + pl.col("copy"))
    _refuse_repeats(work, blocks, files, twins.filter(pl.struct(KEY).is_duplicated()))
    return pl.concat([prints.filter(~is_twin), twins])


def _refuse_repeats(
    work: Work, blocks: Sequence[FeedBlock], files: Mapping[int, str], repeats: pl.DataFrame
) -> None:
    if repeats.is_empty():
        return
    same = repeats.join(repeats.head(1).select(KEY), on=KEY, maintain_order="left").to_dicts()
    places = " and ".join(f"{files[row['file']]}, line {row['line']}" for row in same[:2])
    staged = set(work.files.names(f"work/{STAGED}"))
    row = next(row for row in same if blocks[row["block"]].name in staged)
    id_ = staged_rows(work, blocks[row["block"]], ["id"])["id"][row["row"]]
    raise CorpusError(
        f"the id {id_!r} is repeated: {places}. Ids must be unique; "
        "--id-column none makes them from the texts"
    )


def _packed(frame: pl.DataFrame) -> bytes:
    file = io.BytesIO()
    # The oldest layout holds exactly the frame's own strings, and none of a buffer that it shares.
    frame.write_ipc(file, compat_level=pl.CompatLevel.oldest())
    return file.getvalue()


def _unpacked(work: Work, name: str, columns: list[str] | None = None) -> pl.DataFrame:
    if (data := work.load(name)) is None:
        work.drop(STAGED, PRINTED)
        raise StorageError(f"{work.files} lost a scratch file; run the job again")
    return pl.read_ipc(bytes(data), columns=columns)
