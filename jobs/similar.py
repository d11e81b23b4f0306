"""The stored documents nearest to some texts, or to other stored documents."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, chain
from typing import Any

import numpy as np
import polars as pl

from corpusvec.jobs.cluster import Cluster
from corpusvec.jobs.progress import Progress, Stage, note
from corpusvec.jobs.stored import load_part
from corpusvec.jobs.streaming import plan_like_training, split_options, workers_if_worthwhile
from corpusvec.pipeline.errors import DataError
from corpusvec.pipeline.nearest import Nearest
from corpusvec.pipeline.ragged import Array
from corpusvec.pipeline.vectors.model import VectorModel
from corpusvec.storage import open_store
from corpusvec.storage.corpus import Corpus, public_url
from corpusvec.storage.store.blocks import Block
from corpusvec.storage.store.files import Url
from corpusvec.storage.store.keys import keys_of
from corpusvec.storage.store.reader import Store
from corpusvec.storage.tables import Write, refuse_overwriting, write_table

_BATCH_NUMBERS = 8_000_000  # in the queries, or the matches, of one pass over the store
_EXCERPT = 200


@dataclass(frozen=True)
class _Queries:
    names: list[str]
    vectors: Array
    stored: bool = False  # the names are ids in the store, and none is to find itself


def similar(
    store: Url,
    texts: str | Sequence[str] = (),
    *,
    ids: str | Sequence[str] = (),
    queries: Url | Sequence[Url] = (),
    out: Url | None = None,
    top: int = 10,
    version: int | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Exact search by cosine. `queries` is a corpus; a text that is a stored id counts as that id.

    Matches are rows of query, rank, id, similarity and labels. They go to `out`, or else are
    returned with an excerpt. A query with no known word gets one row of nulls.
    `options` are reading options and the keywords of `open_cluster`.
    """
    if top < 1 or not (texts or ids or queries):
        raise DataError("give a text, --id or --queries, and a --top of at least 1")
    opened = open_store(store, version)
    if not len(opened):
        raise DataError(f"{opened.files} holds no documents to search")
    reading, where = split_options({"label_column": "none"} | options)
    top = min(top, len(opened))
    size = max(_BATCH_NUMBERS // max(opened.manifest.width, 10 * top), 1)
    batches = _typed(opened, _listed(texts), _listed(ids), size)
    if queries:
        corpus = plan_like_training(opened, queries, reading)
        refuse_overwriting(out or "-", corpus.files)
        batches = chain(batches, _read(opened, corpus, size))
    found: list[pl.DataFrame] = []
    keep: Write = found.append
    total = empty = 0
    with (
        write_table(out) if out else nullcontext(keep) as write,
        workers_if_worthwhile(opened, (), where) as cluster,  # BLAS uses every core of this machine
        Progress().stage("search") as stage,
    ):
        for batch in batches:
            nearest = _search(opened, batch.vectors, top + batch.stored, cluster, stage)
            write(_matches(opened, batch, nearest, top, excerpts=not out))
            total, empty = total + len(batch.names), empty + int((~batch.vectors.any(1)).sum())
    matches = [row for frame in found for row in frame.to_dicts()]
    result = {"version": opened.version, "model": opened.model_id, "queries": total, "empty": empty}
    return result | ({"out": public_url(str(out))} if out else {"matches": matches})


def _listed(values: str | Sequence[str]) -> list[str]:
    return [values] if isinstance(values, str) else list(values)


def _transform(store: Store, texts: list[str]) -> Array:
    return load_part(VectorModel, store.files, store.manifest.model).transform(texts)


def _typed(store: Store, texts: list[str], ids: list[str], size: int) -> Iterator[_Queries]:
    known = {id_ for block in store.find(keys_of(texts)) for id_ in block.ids()} if texts else set()
    if known:
        note(f"taken as the id of a stored document: {', '.join(sorted(known)[:5])}")
    ids = [text for text in texts if text in known] + ids
    texts = [text for text in texts if text not in known]
    for start in range(0, len(texts), size):
        yield _Queries(texts[start : start + size], _transform(store, texts[start : start + size]))
    for start in range(0, len(ids), size):
        yield _Queries(
            ids[start : start + size], store.vectors_for(ids[start : start + size]), True
        )


def _read(store: Store, corpus: Corpus, size: int) -> Iterator[_Queries]:
    """Queries are named by their ids, or else numbered from 1."""
    first = 1
    for frame in corpus.read(size):
        names = [id_ or str(number) for number, id_ in enumerate(frame["id"], first)]
        yield _Queries(names, _transform(store, frame["text"].to_list()))
        first += len(names)


def _starts(store: Store) -> list[int]:
    return list(accumulate(map(len, store.blocks), initial=0))


def _search(
    store: Store, queries: Array, top: int, cluster: Cluster | None, stage: Stage
) -> Nearest:
    numbered = list(zip(_starts(store), store.blocks, strict=False))
    if cluster is None:
        stage.update(0, len(numbered))
        return _scan(queries, numbered, top, stage.advance)
    from corpusvec.pipeline.tasks import constant, task

    shared, step = constant(queries), -(-len(numbered) // (2 * cluster.slots))
    runs = [numbered[start : start + step] for start in range(0, len(numbered), step)]
    stage.update(0, len(runs))
    tasks = [task(partial(_scan, blocks=run, top=top), shared) for run in runs]
    nearest = Nearest(len(queries), top)
    for other in stage.compute(cluster.client, tasks):
        nearest.merge(other)
    return nearest


def _scan(
    queries: Array,
    blocks: list[tuple[int, Block]],
    top: int,
    on_block: Callable[[], None] = lambda: None,
) -> Nearest:
    nearest = Nearest(len(queries), top)
    with ThreadPoolExecutor(1) as reader:  # the next block loads while this one is multiplied
        loading = reader.submit(blocks[0][1].vectors)
        for place, (start, _) in enumerate(blocks, 1):
            vectors = loading.result()
            if place < len(blocks):
                loading = reader.submit(blocks[place][1].vectors)
            nearest.scan(queries, vectors, start)
            on_block()
    return nearest


def _documents(store: Store, rows: Array, excerpts: bool) -> pl.DataFrame:
    """What to show of these ascending rows."""
    schema = {"row": pl.Int64, "id": pl.String, "labels": pl.List(pl.String), "excerpt": pl.String}
    columns: dict[str, list[Any]] = {"row": rows.tolist(), "id": [], "labels": []}
    shown = columns.setdefault("excerpt", []) if excerpts else []
    starts = _starts(store)
    parts = np.split(rows, rows.searchsorted(starts[1:-1]))
    for block, start, part in zip(store.blocks, starts, parts, strict=False):
        if len(part):
            chosen = block.take(part - start)
            columns["id"] += chosen.ids()
            columns["labels"] += chosen.labels()
            shown += [excerpt(text, _EXCERPT) for text in chosen.texts()] if excerpts else []
    return pl.DataFrame(columns, {name: schema[name] for name in columns})  # type: ignore[misc]


def excerpt(text: str, length: int) -> str:
    """The start of a text, on one line."""
    line = " ".join(text[: 10 * length].split())
    return line if len(line) <= length and len(text) <= 10 * length else line[:length] + "…"


def _matches(
    store: Store, queries: _Queries, nearest: Nearest, top: int, excerpts: bool
) -> pl.DataFrame:
    asked = pl.DataFrame({"query": pl.Series(queries.names, dtype=pl.String)}).with_row_index("n")
    numbers, places = np.nonzero(nearest.rows >= 0)
    rows = nearest.rows[numbers, places]
    scores = nearest.scores[numbers, places].astype(float).clip(-1, 1).round(6)
    pairs = pl.DataFrame({"n": numbers.astype(np.uint32), "row": rows, "similarity": scores})
    documents = _documents(store, np.unique(rows), excerpts)
    pairs = pairs.join(documents, "row", maintain_order="left")
    if queries.stored:
        pairs = pairs.filter(pl.col("id") != asked["query"].gather(pairs["n"]))
    pairs = pairs.with_columns(rank=pl.int_range(1, pl.len() + 1).over("n"))
    found = asked.join(
        pairs.filter(pl.col("rank") <= top), "n", "left", maintain_order="left_right"
    )
    names = ["query", "rank", "id", "similarity", *documents.columns[2:]]
    return found.select(*names, model=pl.lit(store.model_id))
