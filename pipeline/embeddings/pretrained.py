"""The user's own word vectors, matched to the corpus's vocabulary."""

import numpy as np

from corpusvec.pipeline.errors import DataError
from corpusvec.pipeline.ragged import Array
from corpusvec.pipeline.settings import Settings
from corpusvec.pipeline.text.tokenizer import Tokenizer
from corpusvec.pipeline.text.vocabulary import Vocabulary


def match_vectors(
    words: list[str], vectors: Array, vocabulary: Vocabulary, settings: Settings
) -> Array:
    """A row for each word of the vocabulary, zero where the user has none.

    An exact spelling wins. Failing that, the first entry that tokenizes to the word does,
    so that `Paris` serves for `paris` and `running` for the stem `run`.
    """
    block = Tokenizer.from_settings(settings)(words)
    encoded = vocabulary.encode(block)
    single = np.flatnonzero((block.ids.lengths == 1) & (encoded.lengths == 1))
    found, firsts = np.unique(encoded.values[encoded.offsets[single]], return_index=True)
    sources = np.full(len(vocabulary), -1)
    sources[found] = single[firsts]
    ids = {word: number for number, word in enumerate(vocabulary.words.strings())}
    for row, word in enumerate(words):
        if word in ids:
            sources[ids[word]] = row
    if (sources < 0).all():
        raise DataError(
            f"none of the {len(words):,} given word vectors is for a word of the corpus; "
            f"they start with {', '.join(map(repr, words[:3]))}"
        )
    return np.where(sources[:, None] >= 0, vectors[sources], 0).astype(np.float32)


def as_start(matched: Array, seed: int) -> Array:
    """Give the words without a vector a small random one, so that training can move them."""
    noise = np.random.default_rng(seed).random(matched.shape, np.float32) - np.float32(0.5)
    return np.where(matched.any(axis=1, keepdims=True), matched, noise / matched.shape[1])
