"""A block of tokenized documents."""

import string
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from corpusvec.pipeline.kernels import kernel
from corpusvec.pipeline.ragged import Array, Ragged, offsets_of
from corpusvec.pipeline.text.keys import number_keys, span_keys

# 0 separates tokens, 1 belongs to a word, and 2 to a run of punctuation. Such runs help the
# n-gram views, but they are not words: they get no vector and enter no word count.
BYTE_KINDS = np.array([min(byte, 1) + (chr(byte) in string.punctuation) for byte in range(256)])


@dataclass(frozen=True)
class TokenBlock:
    """Token ids with the block's own unfiltered dictionary, so no model is needed to make one."""

    ids: Ragged  # a row a document
    words: Ragged  # a row of UTF-8 a dictionary entry
    keys: Array  # the entries' hashes

    @classmethod
    def concat(cls, blocks: Sequence["TokenBlock"]) -> "TokenBlock":
        if len(blocks) == 1:
            return blocks[0]
        starts = offsets_of([len(block.keys) for block in blocks]).tolist()
        shifted = [
            Ragged(block.ids.values + start, block.ids.offsets)
            for block, start in zip(blocks, starts, strict=False)
        ]
        words = Ragged.concat([block.words for block in blocks])
        return cls.with_spellings(Ragged.concat(shifted), words)

    @classmethod
    def with_spellings(cls, ids: Ragged, words: Ragged) -> Self:
        """A block in which dictionary entries that are spelt alike become one."""
        keys = span_keys(words.values, words.offsets[:-1], words.offsets[1:])
        numbers, firsts, _ = number_keys(keys)
        return cls(ids.renumber(numbers), words.take(firsts), keys[firsts])

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: Array) -> "TokenBlock":
        whole = len(rows) == len(self) and np.array_equal(rows, np.arange(len(self)))
        return self if whole else self.with_ids(self.ids.take(rows))

    def with_ids(self, ids: Ragged) -> "TokenBlock":
        """Other documents over this dictionary, which keeps only the words that they use."""
        used = np.bincount(ids.values, minlength=len(self.keys)) > 0
        numbers = np.cumsum(used, dtype=np.int32) - 1
        kept = np.flatnonzero(used)
        return TokenBlock(ids.renumber(numbers), self.words.take(kept), self.keys[kept])

    @property
    def is_word(self) -> Array:
        """For each dictionary entry, whether it is more than punctuation."""
        word_bytes = self.words.row_numbers()[BYTE_KINDS[self.words.values] == 1]
        return np.bincount(word_bytes, minlength=len(self.keys)) > 0

    @property
    def word_count(self) -> int:
        return int(self.is_word[self.ids.values].sum())

    @cached_property
    def term_counts(self) -> tuple[Ragged, Array]:
        return count_terms(self.ids)


def count_terms(documents: Ragged) -> tuple[Ragged, Array]:
    """Each document's distinct terms in order of appearance, and how often each occurs.

    Negative ids are left out.
    """
    values, offsets, counts = _count_terms(documents.values, documents.offsets)
    return Ragged(values, offsets), counts


@kernel
def _count_terms(ids: Array, offsets: Array) -> tuple[Array, Array, Array]:
    distinct = np.empty(len(ids), np.int32)
    counts = np.zeros(len(ids), np.int32)
    starts = np.zeros(len(offsets), np.int64)
    # One hash table serves every row: an entry from before the row's start counts as empty.
    entries = np.full(1024, -1, np.int32)
    filled = 0
    for row in range(len(offsets) - 1):
        while len(entries) < 4 * (offsets[row + 1] - offsets[row]):
            entries = np.full(2 * len(entries), -1, np.int32)
        first, mask = filled, len(entries) - 1
        for position in range(offsets[row], offsets[row + 1]):
            term = ids[position]
            if term < 0:
                continue
            slot = (term * 0x9E3779B1 >> 8) & mask
            while entries[slot] >= first and distinct[entries[slot]] != term:
                slot = (slot + 1) & mask
            if entries[slot] < first:
                entries[slot], distinct[filled] = filled, term
                filled += 1
            counts[entries[slot]] += 1
        starts[row + 1] = filled
    return distinct[:filled], starts, counts[:filled]


@kernel
def log_counts(counts: Array) -> Array:
    """1 + ln(count): a word's tenth mention says less than its first."""
    damped = np.ones(len(counts), np.float32)
    for term in range(len(counts)):
        if counts[term] > 1:
            damped[term] += np.log(counts[term])
    return damped
