"""Write rows as blocks, from a feed or from other blocks, and keep their tokens at hand."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl

from corpusvec.jobs.steps.job import Job
from corpusvec.jobs.steps.sizing import Limits
from corpusvec.pipeline.bundles import from_bundle, to_bundle
from corpusvec.pipeline.text.tokenizer import Tokenizer
from corpusvec.pipeline.text.tokens import TokenBlock
from corpusvec.storage.store.blocks import Block
from corpusvec.storage.store.intake import Selection, cut
from corpusvec.storage.store.manifest import BlockRef
from corpusvec.storage.store.rows import read_block, write_block
from corpusvec.storage.store.work import TOKENS, SavedBundle, Work


@dataclass(frozen=True)
class TokenCache:
    """Each block is tokenized once, and its tokens are kept in the store's scratch space."""

    work: Work
    tokenizer: Tokenizer

    def of(self, block: Block) -> TokenBlock:
        saved = self._saved(block.ref).load()
        tokens = (
            from_bundle(TokenBlock, *saved) if saved else self.add(block.ref, block.whole().texts())
        )
        return tokens if len(block) == block.ref.rows else tokens.take(block.rows())

    def add(self, ref: BlockRef, texts: list[str]) -> TokenBlock:
        tokens = self.tokenizer(texts)
        self._saved(ref).save(to_bundle(tokens))
        return tokens

    def _saved(self, ref: BlockRef) -> SavedBundle:
        name = f"{ref.texts.rpartition('/')[2]}-{self.work.key(self.tokenizer)}"
        return SavedBundle(self.work, f"{TOKENS}/{name}")


def store_selections(
    job: Job, selections: Sequence[Selection], limits: Limits, tokens: TokenCache, arrived: int
) -> list[BlockRef]:
    calls = (
        partial(_store, tokens, arrived, [(selections[source], rows) for source, rows in pieces])
        for pieces in cut([selection.size for selection in selections], *limits)
    )
    return job.compute("store and tokenize", calls, lambda ref: ref.rows)


def _store(tokens: TokenCache, arrived: int, pieces: list[tuple[Selection, slice]]) -> BlockRef:
    frame = pl.concat(selection.read(tokens.work)[rows] for selection, rows in pieces)
    ref = write_block(tokens.work.files, frame.with_columns(arrived=arrived))
    tokens.add(ref, frame["text"].to_list())
    return ref


def repack(job: Job, blocks: Sequence[Block], limits: Limits) -> list[BlockRef]:
    """The live rows of these blocks, in order, in blocks of even size."""
    sizes = [(len(b), b.ref.text_bytes * len(b) // b.ref.rows) for b in blocks]
    calls: list[Callable[[], BlockRef]] = [
        partial(_repack, [(blocks[source], rows) for source, rows in pieces])
        for pieces in cut(sizes, *limits)
    ]
    return job.compute("compact", calls, lambda ref: ref.rows)


def _repack(pieces: list[tuple[Block, slice]]) -> BlockRef:
    frame = pl.concat(read_block(block.at(block.rows()[rows])) for block, rows in pieces)
    return write_block(pieces[0][0].files, frame)
