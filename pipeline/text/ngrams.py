"""Keys of word n-grams and of the character n-grams inside words."""

import numpy as np

from corpusvec.pipeline.kernels import kernel
from corpusvec.pipeline.ragged import Array, Ragged
from corpusvec.pipeline.text.keys import pair_key, span_key
from corpusvec.pipeline.text.tokens import TokenBlock

_FIRST_WIDE_BYTE = 0xE3  # UTF-8 from U+3000 up: kana, Han and Hangul, a syllable to a character
_LONGEST_SPELT_OUT = 64  # bytes; a longer word is a URL or a checksum, and stands only for itself


def word_ngrams(block: TokenBlock) -> Ragged:
    """Each document's words and pairs of neighbouring words."""
    return Ragged(*_word_ngrams(block.keys, block.ids.values, block.ids.offsets))


@kernel
def _word_ngrams(word_keys: Array, ids: Array, offsets: Array) -> tuple[Array, Array]:
    keys, starts = np.empty(2 * len(ids), np.uint64), np.zeros_like(offsets)
    filled = 0
    for row in range(len(offsets) - 1):
        for position in range(offsets[row], offsets[row + 1]):
            keys[filled] = word_keys[ids[position]]
            filled += 1
            if position > offsets[row]:
                keys[filled] = pair_key(word_keys[ids[position - 1]], word_keys[ids[position]])
                filled += 1
        starts[row + 1] = filled
    return keys[:filled], starts


def character_ngrams(words: Ragged) -> Ragged:
    """Each word between spaces: whole, and in runs of 3 or 4 letters, or 1 or 2 syllables."""
    return Ragged(*_character_ngrams(words.values, words.offsets))


@kernel
def _character_ngrams(spellings: Array, offsets: Array) -> tuple[Array, Array]:
    room = 2 * (len(spellings) + 2 * len(offsets))
    keys, starts = np.empty(room, np.uint64), np.zeros_like(offsets)
    spaced = np.full(_LONGEST_SPELT_OUT + 2, ord(" "), np.uint8)
    edges = np.zeros(len(spaced) + 1, np.int64)  # of characters, in the UTF-8 bytes
    filled = 0
    for word in range(len(offsets) - 1):
        size, characters = offsets[word + 1] - offsets[word], 0
        keys[filled] = pair_key(span_key(spellings, offsets[word], offsets[word + 1]), np.uint64(0))
        filled += 1
        for byte in range(1, size + 3 if size <= _LONGEST_SPELT_OUT else 0):
            if byte < size + 2:
                spaced[byte] = spellings[offsets[word] + byte - 1] if byte <= size else ord(" ")
            if byte == size + 2 or spaced[byte] & 0xC0 != 0x80:
                characters += 1
                edges[characters] = byte
        shortest = 1 if spaced[1] >= _FIRST_WIDE_BYTE else 3
        for length in range(shortest, min(shortest + 2, characters)):
            for first in range(length == 1, characters - max(length - 1, 1)):
                keys[filled] = span_key(spaced, edges[first], edges[first + length])
                filled += 1
        starts[word + 1] = filled
    return keys[:filled], starts
