"""A corpus split run through the jobs' own block functions, in one process and on one thread.

One thread makes a seed repeatable, and holding the word vectors lets variants share them.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness import load_split
from corpusvec.pipeline import LinearSVM
from corpusvec.pipeline.embeddings.training import Training
from corpusvec.pipeline.ragged import Array
from corpusvec.pipeline.settings import Settings, resolve_settings, settle_topics
from corpusvec.pipeline.text.counts import Counts, choose_vocabulary
from corpusvec.pipeline.text.tokenizer import Tokenizer
from corpusvec.pipeline.vectors.fit import complete_model
from corpusvec.pipeline.vectors.methods import group_words, learn_words
from corpusvec.pipeline.vectors.model import VectorModel
from corpusvec.pipeline.vectors.word_model import WordModel

SEEDS = (0, 1, 2)


@dataclass(frozen=True)
class Split:
    train: list[str]
    train_labels: list[str]
    test: list[str]
    test_labels: list[str]

    @staticmethod
    def load(corpora: Path, name: str) -> "Split":
        """A corpus's own split, or for `20ng 80/20` a seeded one of all its documents."""
        folder, _, resplit = name.partition(" ")
        parts = *load_split(corpora, folder, "train"), *load_split(corpora, folder, "test")
        if not resplit:
            return Split(*parts)
        texts, labels = parts[0] + parts[2], parts[1] + parts[3]
        order = np.random.default_rng(0).permutation(len(texts))
        sides = np.split(order, [len(order) * 4 // 5])
        return Split(
            *([column[row] for row in side] for side in sides for column in (texts, labels))
        )


class Trial:
    """Only the training side reaches the vocabulary, the word model and the SVM."""

    def __init__(self, split: Split, **chosen: Any) -> None:
        self.split, self.chosen = split, chosen
        settings = resolve_settings(**chosen)
        tokenizer = Tokenizer.from_settings(settings)
        self.train, self.test = tokenizer(split.train), tokenizer(split.test)
        self.vocabulary = choose_vocabulary(Counts.of_words(self.train), settings)
        self.settings = self.settings_with()
        self.documents = self.vocabulary.encode(self.train)

    def settings_with(self, **changes: Any) -> Settings:
        length = self.vocabulary.tokens / self.vocabulary.documents
        classes = len(set(self.split.train_labels))
        return settle_topics(resolve_settings(**self.chosen | changes), classes, length)

    def learn(self, **changes: Any) -> VectorModel:
        settings = self.settings_with(**changes)
        with threadpool_limits(1):
            words = learn_words(self.documents, self.vocabulary, settings, Training())
        return self.recompose(words, **changes)

    def regroup(self, words: WordModel, **changes: Any) -> VectorModel:
        """Another mixture over the same word vectors."""
        frequencies, senses = self.vocabulary.frequencies, words.senses
        if senses:
            frequencies = frequencies[senses.word_of] * senses.shares
        grouped = group_words(words.vectors, frequencies, self.settings_with(**changes))
        return self.recompose(replace(grouped, senses=senses), **changes)

    def recompose(self, words: WordModel, **changes: Any) -> VectorModel:
        """Other composing steps over the same word model."""
        with threadpool_limits(1):
            settings = self.settings_with(**changes)
            return complete_model(words, self.documents, self.vocabulary, settings)

    def predict(self, model: VectorModel) -> Array:
        settings = model.settings
        svm = LinearSVM(list(settings.c_grid) or None, folds=settings.folds, seed=settings.seed)
        svm.fit(model.compose(self.train), self.split.train_labels)
        return np.asarray(svm.predict(model.compose(self.test)))

    def accuracy(self, model: VectorModel) -> float:
        return accuracy(self.predict(model), self.split)


def accuracy(predicted: Array, split: Split) -> float:
    return 100 * float(np.mean(predicted == np.array(split.test_labels)))


def summary(scores: list[float]) -> str:
    """The mean over seeds, and its range."""
    return f"{fmean(scores):.1f} ({min(scores):.1f}-{max(scores):.1f})"
