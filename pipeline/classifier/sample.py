"""One look at every block, and a stratified sample of rows that fits one worker."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from corpusvec.pipeline.classifier.examples import Examples
from corpusvec.pipeline.classifier.views import (
    CHARACTERS,
    VECTORS,
    count_ngrams,
    merge_ngram_counts,
)
from corpusvec.pipeline.errors import DataError
from corpusvec.pipeline.ragged import Array, Ragged
from corpusvec.pipeline.settings import Settings
from corpusvec.pipeline.text.counts import Counts
from corpusvec.pipeline.text.tokens import TokenBlock

_MEMORY_SHARE = 0.3  # for one view's rows; solvers and other tasks need the rest
_BYTES_A_NUMBER = 8  # vectors are held twice while they are joined
_BYTES_A_TERM = 120  # of a document's distinct word, spelt out as character n-grams
_SEARCHED_ROWS = 60_000
_FEWEST_OF_A_CLASS = 10


@dataclass(frozen=True)
class Survey:
    """Totals over labelled rows."""

    rows: int
    class_sizes: Array
    terms: int  # distinct words, summed over documents

    @property
    def multi_label(self) -> bool:
        return bool(self.class_sizes.sum() > self.rows)

    def require_two_classes(self, names: Sequence[str]) -> None:
        present = [name for name, size in zip(names, self.class_sizes, strict=False) if size]
        if len(present) < 2:
            found = f"there is only one class, {present[0]!r}" if present else "there are no labels"
            raise DataError(f"a classifier needs at least two classes, but {found}")

    def class_weights(self, settings: Settings) -> Array:
        """What a class's own rows cost in its column, as in LinearSVC's one-vs-rest."""
        sizes = self.class_sizes
        if settings.class_weight == "none":
            return np.ones(len(sizes), np.float32)
        return np.asarray(sizes.sum() / np.count_nonzero(sizes) / sizes.clip(1), np.float32)

    def fits(self, view: str, width: int, memory: int, settings: Settings) -> bool:
        """Whether one worker may solve this view on all rows."""
        return self._share(view, width, memory, settings) >= 1

    def _share(self, view: str, width: int, memory: int, settings: Settings) -> float:
        dense, sparse = _BYTES_A_NUMBER * width * self.rows, _BYTES_A_TERM * self.terms
        size = dense if view == VECTORS else max(sparse, 1)
        return min(settings.max_sample_rows / self.rows, _MEMORY_SHARE * memory / size)

    def chances(self, width: int, memory: int, settings: Settings) -> Array:
        """Each class's chance to have a row sampled. Rare classes are kept whole."""
        shares = (self._share(view, width, memory, settings) for view in (VECTORS, CHARACTERS))
        share = min(_SEARCHED_ROWS / self.rows, *shares)
        return np.asarray(np.clip(_FEWEST_OF_A_CLASS / self.class_sizes.clip(1), share, 1))


def survey(block: Examples, classes: int, ngrams: bool) -> tuple[Survey, dict[str, Counts]]:
    labels = block.labels()
    labelled = np.flatnonzero(labels.lengths)
    class_sizes = np.bincount(labels.values, minlength=classes)
    if not ngrams:
        return Survey(len(labelled), class_sizes, 0), {}
    tokens = block.tokens().take(labelled)
    terms = len(tokens.term_counts[0].values)
    return Survey(len(labelled), class_sizes, terms), count_ngrams(tokens)


def merge_surveys(
    parts: list[tuple[Survey, dict[str, Counts]]],
) -> tuple[Survey, dict[str, Counts]]:
    surveys, counts = zip(*parts, strict=True)
    totals: dict[str, Any] = {
        name: sum(vars(part)[name] for part in surveys) for name in vars(surveys[0])
    }
    return Survey(**totals), merge_ngram_counts(list(counts))


@dataclass(frozen=True)
class Sample:
    labels: Ragged
    split_keys: Array | None
    places: Array  # (rows, 2): each row's block, and its number there


def choose_rows(block: Examples, number: int, chances: Array, settings: Settings) -> Sample:
    labels = block.labels()
    chance = np.zeros(len(labels))
    np.maximum.at(chance, labels.row_numbers(), chances[labels.values])
    rows = np.flatnonzero(
        np.random.default_rng([settings.seed, number]).random(len(chance)) < chance
    )
    keys = None if settings.split == "stratified" else block.split_keys()
    places = np.column_stack([np.full(len(rows), number), rows])
    return Sample(labels.take(rows), None if keys is None else keys[rows], places)


def join_samples(parts: list[Sample]) -> Sample:
    keys = [part.split_keys for part in parts if part.split_keys is not None]
    return Sample(
        Ragged.concat([part.labels for part in parts]),
        np.concatenate(keys) if keys else None,
        np.concatenate([part.places for part in parts]),
    )


def sampled_vectors(block: Examples, sample: Sample) -> Array:
    if model := block.vector_model():
        return model.compose(sampled_tokens(block, sample))
    vectors = block.vectors()
    return vectors if len(sample.places) == len(vectors) else vectors[sample.places[:, 1]]


def sampled_tokens(block: Examples, sample: Sample) -> TokenBlock:
    return block.tokens().take(sample.places[:, 1])
