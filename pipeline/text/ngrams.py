"""Keys of word n-grams and of the character n-grams inside words."""

import numpy as np

from corpusvec.pipeline.kernels import inlined, kernel
from corpusvec.pipeline.ragged import Array, Ragged
from corpusvec.pipeline.text.keys import pair_key, span_key
from corpusvec.pipeline.text.tokens import TokenBlock

# UTF-8 from U+3000 to U+FFFF: kana, Han and Hangul, a syllable to a character of three bytes.
_FIRST_WIDE_BYTE, _LAST_WIDE_BYTE, _WIDE = 0xE3, 0xEF, 3
_LONGEST_SPELT_OUT = 64  # bytes; a longer word is a URL or a checksum, and stands only for itself


def word_ngrams(block: TokenBlock) -> Ragged:
    """Each document's words and pairs of neighbouring words.

    Where a character is a syllable, word edges are a guess, so syllables and their pairs count too.
    """
    return traced_word_ngrams(block, trace=False)[0]


def traced_word_ngrams(block: TokenBlock, trace: bool = True) -> tuple[Ragged, Array]:
    """Also each n-gram's last token times 2, plus 1 if it starts in the token before."""
    ids, words = block.ids, block.words
    keys, starts, origins = _word_ngrams(
        block.keys, ids.values, ids.offsets, words.values, words.offsets, trace
    )
    return Ragged(keys, starts), origins


@kernel
def _word_ngrams(
    word_keys: Array, ids: Array, offsets: Array, spellings: Array, edges: Array, trace: bool
) -> tuple[Array, Array, Array]:
    syllables = np.zeros(len(word_keys), np.int32)
    for word in range(len(word_keys)):
        first, size = edges[word], edges[word + 1] - edges[word]
        for start in range(first, first + size if size % _WIDE == 0 else 0, _WIDE):
            if not _FIRST_WIDE_BYTE <= spellings[start] <= _LAST_WIDE_BYTE:
                break
            syllables[word] += 1
    room = 2 * len(ids)
    for position in range(len(ids) if syllables.any() else 0):
        room += 2 * syllables[ids[position]]
    keys, origins = np.empty(room, np.uint64), np.empty(room if trace else 0, np.int64)
    starts, filled, before = np.zeros_like(offsets), 0, np.uint64(0)
    for row in range(len(offsets) - 1):
        for position in range(offsets[row], offsets[row + 1]):
            word, opened, follows = ids[position], filled, position > offsets[row]
            if follows:
                keys[filled] = pair_key(word_keys[ids[position - 1]], word_keys[word])
                filled += 1
            if syllables[word] and follows and syllables[ids[position - 1]]:
                keys[filled] = pair_key(before, _syllable_key(spellings, edges[word], 0))
                filled += 1
            spanning = filled
            keys[filled] = word_keys[word]
            filled += 1
            for number in range(syllables[word]):
                key = _syllable_key(spellings, edges[word], number)
                if number:
                    keys[filled] = pair_key(before, key)
                    filled += 1
                keys[filled] = before = key
                filled += 1
            for entry in range(opened, filled if trace else 0):
                origins[entry] = 2 * position + (entry < spanning)
        starts[row + 1] = filled
    return keys[:filled], starts, origins[:filled]


@inlined
def _syllable_key(spellings: Array, word_start: int, number: int) -> np.uint64:
    return span_key(spellings, word_start + number * _WIDE, word_start + (number + 1) * _WIDE)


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
