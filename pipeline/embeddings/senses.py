"""Word senses as clusters of the contexts in which a word occurs."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from corpusvec.pipeline.kernels import kernel
from corpusvec.pipeline.mixtures.em import one_hot
from corpusvec.pipeline.mixtures.kmeans import kmeans, unit_rows
from corpusvec.pipeline.ragged import Array, Ragged, offsets_of
from corpusvec.pipeline.settings import Settings

_CANDIDATES_PER_SPLIT = 5
_SAMPLED_OCCURRENCES = 400
_FEWEST_OCCURRENCES = 25  # that make a sense
_SMALLEST_SHARE = 0.08
_SAME_SENSE_COSINE = 0.35


@dataclass(frozen=True)
class Senses:
    """An occurrence takes the sense whose centre is nearest to the sum of its context."""

    contexts: Array  # (words, d): what a word adds to its neighbours' contexts
    centres: Array  # unit rows; word w owns offsets[w]:offsets[w + 1], none unless it is split
    offsets: Array
    window: int
    shares: Array  # of its word's occurrences, for every sense

    @cached_property
    def firsts(self) -> Array:
        """Word w has the sense ids from firsts[w] to firsts[w + 1], the commonest first."""
        return offsets_of(np.maximum(np.diff(self.offsets), 1))

    @cached_property
    def word_of(self) -> Array:
        return np.repeat(np.arange(len(self.contexts), dtype=np.int32), np.diff(self.firsts))

    def tag(self, documents: Ragged) -> Ragged:
        """Replace word ids by sense ids. A context never crosses into another document."""
        tags = self.firsts.astype(np.int32)[documents.values]
        arrays = self.contexts, self.centres, self.offsets
        _add_senses(documents.values, documents.offsets, *arrays, self.window, tags)
        return Ragged(tags, documents.offsets)


class _Split(NamedTuple):
    centres: Array
    shares: Array
    polysemy: float


def find_senses(documents: Ragged, vectors: Array, idf: Array, settings: Settings) -> Senses:
    """Split the frequent words whose contexts fall most clearly into distinct groups."""
    contexts = unit_rows(vectors) * idf.astype(np.float32)[:, None]
    counts = np.bincount(documents.values, minlength=len(vectors))
    contexts -= (counts / max(counts.sum(), 1)).astype(np.float32) @ contexts
    frequent = (-counts).argsort(kind="stable")[: _CANDIDATES_PER_SPLIT * settings.sense_words]
    candidates = frequent[counts[frequent] >= 2 * _FEWEST_OCCURRENCES]
    rng = np.random.default_rng(settings.seed)
    splits: dict[int, _Split] = {}
    for word, places in _sample_occurrences(documents.values, candidates, counts, rng).items():
        around = _contexts_at(
            places, documents.values, documents.offsets, contexts, settings.window
        )
        split = _split(unit_rows(around), settings.max_senses, rng)
        if len(split.centres) > 1:
            splits[word] = split
    chosen = sorted(sorted(splits, key=lambda word: -splits[word].polysemy)[: settings.sense_words])
    lengths = np.zeros(len(vectors), np.int64)
    lengths[chosen] = [len(splits[word].centres) for word in chosen]
    centres = np.concatenate([contexts[:0], *(splits[word].centres for word in chosen)])
    shares = np.concatenate([splits[w].shares if n else [1.0] for w, n in enumerate(lengths)])
    return Senses(contexts, centres, offsets_of(lengths), settings.window, shares)


def _sample_occurrences(
    tokens: Array, words: Array, counts: Array, rng: np.random.Generator
) -> dict[int, Array]:
    """A bounded number of each word's positions, drawn from the whole corpus."""
    chances = np.zeros(len(counts), np.float32)
    chances[words] = _SAMPLED_OCCURRENCES / counts[words]
    places = np.flatnonzero(rng.random(len(tokens), np.float32) < chances[tokens])
    places = places[tokens[places].argsort(kind="stable")]
    found, starts = np.unique(tokens[places], return_index=True)
    return dict(zip(found.tolist(), np.split(places, starts)[1:], strict=True))


def _split(contexts: Array, most: int, rng: np.random.Generator) -> _Split:
    """A word's senses: start from `most` clusters, and merge those that are alike or small."""
    members = one_hot(kmeans(contexts, most, rng, iterations=8, on_sphere=True), most)
    sums, sizes = members @ contexts, members.sum(axis=1)
    smallest = max(_FEWEST_OCCURRENCES, _SMALLEST_SHARE * len(contexts))
    while len(sums) > 1:
        cosines = unit_rows(sums) @ unit_rows(sums).T
        np.fill_diagonal(cosines, -2)
        merged = sizes.argmin() if sizes.min() < smallest else cosines.max(axis=1).argmax()
        into = cosines[merged].argmax()
        if sizes[merged] >= smallest and cosines[merged, into] < _SAME_SENSE_COSINE:
            break
        sums[into] += sums[merged]
        sizes[into] += sizes[merged]
        sums, sizes = np.delete(sums, merged, axis=0), np.delete(sizes, merged)
    # A function word's contexts gain from splitting too, but they share no direction to begin with.
    together = float(np.linalg.norm(sums.sum(axis=0))) / len(contexts)
    apart = float(np.linalg.norm(sums, axis=1).sum()) / len(contexts)
    polysemy = (apart - together) / max(len(sums) - 1, 1) * together**2
    order = (-sizes).argsort(kind="stable")
    return _Split(unit_rows(sums[order]), sizes[order] / len(contexts), polysemy)


@kernel
def _sum_context(document: Array, place: int, contexts: Array, window: int, total: Array) -> None:
    total[:] = 0
    for other in range(max(place - window, 0), min(place + window + 1, len(document))):
        if document[other] != document[place]:
            context = contexts[document[other]]
            for i in range(len(total)):
                total[i] += context[i]


@kernel
def _contexts_at(
    places: Array, tokens: Array, offsets: Array, contexts: Array, window: int
) -> Array:
    totals = np.empty((len(places), contexts.shape[1]), np.float32)
    for n, place in enumerate(places):
        row = np.searchsorted(offsets, place, side="right") - 1
        document = tokens[offsets[row] : offsets[row + 1]]
        _sum_context(document, place - offsets[row], contexts, window, totals[n])
    return totals


@kernel
def _add_senses(
    tokens: Array,
    offsets: Array,
    contexts: Array,
    centres: Array,
    centre_offsets: Array,
    window: int,
    tags: Array,
) -> None:
    total = np.empty(contexts.shape[1], np.float32)
    for row in range(len(offsets) - 1):
        document = tokens[offsets[row] : offsets[row + 1]]
        for place, word in enumerate(document):
            first, end = centre_offsets[word], centre_offsets[word + 1]
            if first == end:
                continue
            _sum_context(document, place, contexts, window, total)
            best, best_score = first, np.float32(-np.inf)
            for centre in range(first, end):
                score = np.float32(0)
                for i in range(len(total)):
                    score += centres[centre, i] * total[i]
                if score > best_score:
                    best, best_score = centre, score
            tags[offsets[row] + place] += best - first
