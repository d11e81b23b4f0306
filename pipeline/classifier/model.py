"""The trained classifier: a linear SVM for each view, blended into probabilities."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from corpusvec.pipeline.classifier.blend import Blend
from corpusvec.pipeline.classifier.explain import strongest_words
from corpusvec.pipeline.classifier.linear import LinearView
from corpusvec.pipeline.ragged import Array, Ragged
from corpusvec.pipeline.text.tokens import TokenBlock

if TYPE_CHECKING:
    from corpusvec.pipeline.vectors.model import VectorModel


@dataclass(frozen=True)
class Classifier:
    classes: tuple[str, ...]
    blend: Blend
    vectors_blend: Blend  # for the vectors alone
    validation: dict[str, Any]
    vectors: LinearView
    words: LinearView | None = None
    characters: LinearView | None = None

    @property
    def views(self) -> list[LinearView]:
        return [view for view in (self.vectors, self.words, self.characters) if view]

    @property
    def multi_label(self) -> bool:
        return self.blend.thresholds is not None

    @property
    def needs_tokens(self) -> bool:
        return len(self.views) > 1

    def probabilities(
        self, tokens: TokenBlock | None, vectors: Array, vectors_alone: bool = False
    ) -> Array:
        """(documents, classes). Rows sum to 1 unless the classifier is multi-label."""
        scores = [self.vectors.scores(vectors)]
        if vectors_alone or not self.needs_tokens:
            return self.vectors_blend.probabilities(np.array(scores))
        assert tokens is not None
        scores += [view.scores(tokens) for view in self.views[1:]]
        return self.blend.probabilities(np.array(scores))

    def probabilities_of_texts(self, texts: list[str], vector_model: "VectorModel") -> Array:
        return np.concatenate([self.probabilities(*batch) for batch in vector_model.batches(texts)])

    def decide(self, probabilities: Array, vectors_alone: bool = False) -> Ragged:
        """Each document's class numbers, likeliest first."""
        return (self.vectors_blend if vectors_alone else self.blend).decide(probabilities)

    def explain(
        self, tokens: TokenBlock, vector_model: "VectorModel", chosen: Array, top: int = 5
    ) -> list[list[tuple[str, float]]]:
        """The words that added most to each document's logit for its `chosen` class."""
        return strongest_words(self.views, self.blend.slopes, vector_model, tokens, chosen, top)
