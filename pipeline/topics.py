"""What a vector model says about words: each topic's top words, and a word's neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Self

import numpy as np

from corpusvec.pipeline.errors import DataError
from corpusvec.pipeline.mixtures.kmeans import unit_rows
from corpusvec.pipeline.ragged import Array
from corpusvec.pipeline.text.tokens import TokenBlock
from corpusvec.pipeline.text.vocabulary import Vocabulary
from corpusvec.pipeline.vectors.model import VectorModel

_RERANKED_SHARE = 0.25  # of a topic's words, the most typical
_RERANKED_FEWEST = 100


@dataclass(frozen=True)
class Topic:
    number: int
    share: float  # of the training tokens
    words: list[str]  # by density
    reranked: list[str]  # the typical words, by corpus frequency


def top_words(model: VectorModel, top: int = 10) -> list[Topic]:
    """The topics that hold a word, the largest first."""
    words, counts = model.words, model.vocabulary.counts
    word_of = words.senses.word_of if words.senses else np.arange(len(counts))
    uses = words.senses.shares * counts[word_of] if words.senses else counts
    spellings = model.vocabulary.words.strings()

    def spell(rows: Array) -> list[str]:
        return [spellings[word] for word in list(dict.fromkeys(word_of[rows].tolist()))[:top]]

    topics = []
    for number in np.unique(words.homes[words.homes >= 0]).tolist():
        members = np.flatnonzero(words.homes == number)
        members = members[(-words.typicality[members]).argsort(kind="stable")]
        typical = members[: max(int(_RERANKED_SHARE * len(members)), _RERANKED_FEWEST, top)]
        reranked = typical[(-uses[typical]).argsort(kind="stable")]
        share = float(uses[members].sum() / uses.sum())
        topics.append(Topic(number, share, spell(members), spell(reranked)))
    return sorted(topics, key=lambda topic: -topic.share)


@dataclass(frozen=True)
class Cooccurrences:
    """For each list of words, how many documents hold each two of them. Blocks add up."""

    counts: list[Array]
    documents: int

    @classmethod
    def of(cls, block: TokenBlock, vocabulary: Vocabulary, lists: Sequence[Array]) -> Self:
        from scipy.sparse import csr_array

        documents = vocabulary.encode(block)
        entries = np.ones(len(documents.values), bool), documents.values, documents.offsets
        present = csr_array(entries, (len(documents), len(vocabulary))).tocsc()
        present.sum_duplicates()
        columns = (present[:, words].astype(np.int64) for words in lists)
        return cls([(part.T @ part).toarray() for part in columns], len(documents))

    def __add__(self, other: "Cooccurrences") -> "Cooccurrences":
        counts = [ours + theirs for ours, theirs in zip(self.counts, other.counts, strict=True)]
        return Cooccurrences(counts, self.documents + other.documents)

    def coherences(self) -> list[float | None]:
        """Each list's mean pointwise mutual information; None for a list of one word.

        Every count is raised by one, so a pair that never meets has a finite score.
        """
        scores: list[float | None] = []
        for counts in self.counts:
            chances = (counts + 1) / (self.documents + 1)
            pmi = np.log(chances / np.outer(chances.diagonal(), chances.diagonal()))
            scores.append(float(pmi[np.triu_indices(len(pmi), 1)].mean()) if len(pmi) > 1 else None)
        return scores


def nearest_words(
    model: VectorModel, word: str, top: int = 10
) -> dict[str, list[tuple[str, float]]]:
    """For each sense or Gaussian of a word, the nearest other words by cosine, each once."""
    spellings = model.vocabulary.words.strings()
    number = _find(model, spellings, word)
    names, vectors, word_of = _senses(model, spellings)
    present = vectors.any(axis=1)
    rows = np.flatnonzero(present & (word_of == number))
    if not len(rows):
        raise DataError(f"{word!r} has no vector: the frozen word vectors lack it")
    others = np.flatnonzero(present & (word_of != number))
    neighbours = {}
    for row in rows:
        cosines = vectors @ vectors[row]
        ranked = others[(-cosines[others]).argsort(kind="stable")]
        best = ranked[np.sort(np.unique(word_of[ranked], return_index=True)[1])[:top]]
        neighbours[names[row]] = [(names[other], float(cosines[other])) for other in best]
    return neighbours


def _find(model: VectorModel, spellings: list[str], word: str) -> int:
    block = model.tokenizer([word])
    if block.word_count > 1:
        raise DataError(f"{word!r} is {block.word_count} words to this model: give one")
    known = model.vocabulary.encode(block).values
    if not len(known):
        close = get_close_matches(word.lower(), spellings)
        hint = f"; close spellings: {', '.join(close)}" if close else ""
        raise DataError(f"{word!r} is not in the vocabulary of {len(spellings):,} words{hint}")
    return int(known[0])


def _senses(model: VectorModel, spellings: list[str]) -> tuple[list[str], Array, Array]:
    """The name, unit vector and word of every sense."""
    words, numbers = model.words, np.arange(len(spellings))
    if words.component_weights is None:
        word_of = words.senses.word_of if words.senses else numbers
        return words.names(spellings), unit_rows(words.vectors), word_of
    count = words.component_weights.shape[1]
    names = [f"{word}:{component}" for word in spellings for component in range(count)]
    return names, unit_rows(words.topics.table), np.repeat(numbers, count)
