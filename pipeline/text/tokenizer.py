"""Texts to a block of token ids, with no Python object per token."""

import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Self

import numpy as np

from corpusvec.pipeline.errors import DataError
from corpusvec.pipeline.kernels import kernel
from corpusvec.pipeline.ragged import Array, Ragged, offsets_of
from corpusvec.pipeline.settings import Settings
from corpusvec.pipeline.text.keys import KeyIndex, number_keys, span_keys
from corpusvec.pipeline.text.scripts import space_words
from corpusvec.pipeline.text.stop_words import ENGLISH
from corpusvec.pipeline.text.tokens import BYTE_KINDS, TokenBlock

_ONE_KIND = BYTE_KINDS.clip(0, 1)


@dataclass(frozen=True)
class Tokenizer:
    """Saved with a model, stop words included, so new text is split as the old was."""

    letters_only: bool = False
    stop_words: tuple[str, ...] = ()
    stem: str | None = None
    pretokenized: bool = False

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        lists = (ENGLISH if word == "english" else (word,) for word in settings.stop_words)
        stop_words = tuple(sorted({word for words in lists for word in words}))
        if settings.stem:
            _stemmer(settings.stem)  # refuse an unknown language before any work
        return cls(settings.letters_only, stop_words, settings.stem, settings.pretokenized)

    def __call__(self, texts: Sequence[str]) -> TokenBlock:
        block = self._split(texts)
        if self.stop_words:
            stopped = self._stop_index.find(block.keys) >= 0
            numbers = np.where(stopped, -1, np.arange(len(stopped), dtype=np.int32))
            block = block.with_ids(block.ids.renumber(numbers))
        if self.stem:
            stems = Ragged.from_strings(map(_stemmer(self.stem), block.words.strings()))
            block = TokenBlock.with_spellings(block.ids, stems)
        return block

    def _split(self, texts: Sequence[str]) -> TokenBlock:
        encoded = [text.encode() if text.isascii() else self._encode(text) for text in texts]
        encoded.append(b"")  # so that a separator ends the last text too
        folded = np.frombuffer(b" ".join(encoded).translate(self._byte_table), np.uint8)
        starts, ends = _find_tokens(folded, _ONE_KIND if self.pretokenized else BYTE_KINDS)
        text_starts = offsets_of([len(text) + 1 for text in encoded[:-1]])
        keys = span_keys(folded, starts, ends)
        numbers, firsts, _ = number_keys(keys)
        words = Ragged.from_spans(folded, starts[firsts], ends[firsts])
        return TokenBlock(Ragged(numbers, starts.searchsorted(text_starts)), words, keys[firsts])

    def _encode(self, text: str) -> bytes:
        if self.pretokenized:
            return " ".join(text.split()).encode(errors="replace")
        return space_words(text, self.letters_only).encode()

    @cached_property
    def _byte_table(self) -> bytes:
        """Maps separators to 0 and capitals to lower case."""
        if self.pretokenized:
            return bytes(0 if byte <= ord(" ") else byte for byte in range(256))
        others = "" if self.letters_only else string.digits + string.punctuation
        kept = (string.ascii_letters + others).encode()
        return bytes(byte if byte in kept or byte > 127 else 0 for byte in range(256)).lower()

    @cached_property
    def _stop_index(self) -> KeyIndex:
        return KeyIndex(self._split(self.stop_words).keys)


@kernel
def _find_tokens(folded: Array, kinds: Array) -> tuple[Array, Array]:
    """Where each run of bytes of one kind starts and ends. The last byte must be a separator."""
    starts, ends = np.empty(len(folded), np.int64), np.empty(len(folded), np.int64)
    opened = closed = previous = 0
    for position in range(len(folded)):
        kind = kinds[folded[position]]
        # Written always and kept only at an edge, so there is no branch to mispredict.
        starts[opened] = ends[closed] = position
        opened += (kind != previous) & (kind != 0)
        closed += (kind != previous) & (previous != 0)
        previous = kind
    return starts[:opened], ends[:closed]


@cache
def _stemmer(language: str) -> Callable[[str], str]:
    from nltk.stem.snowball import SnowballStemmer

    if language.lower() not in SnowballStemmer.languages:
        raise DataError(f"no stemmer for {language!r}: use {', '.join(SnowballStemmer.languages)}")
    return lru_cache(2**18)(SnowballStemmer(language.lower()).stem)
