"""How far new documents have moved from those that the models were fitted on."""

import math
from collections.abc import Sequence
from typing import Any, Self

import msgspec
import numpy as np

from corpusvec.pipeline.text.tokens import TokenBlock
from corpusvec.pipeline.vectors.model import VectorModel

UNKNOWN_RISE = 0.10  # in the share of tokens that have no vector
TOPIC_SHIFT = 0.20  # share of the tokens that would have to change topic
ACCURACY_DROP = 0.05
FEWEST_DOCUMENTS = 30  # fewer say more of chance than of the feed


class Usage(msgspec.Struct, frozen=True):
    """What a vector model made of some documents."""

    documents: int = 0
    empty: int = 0
    tokens: int = 0
    unknown: int = 0
    topic_mass: tuple[float, ...] = ()

    @classmethod
    def of(cls, model: VectorModel, block: TokenBlock) -> Self:
        known, tokens = model.known_tokens(block), block.word_count
        mass = tuple(model.topic_mass(block).tolist())
        return cls(len(block), int((known == 0).sum()), tokens, tokens - int(known.sum()), mass)

    def __add__(self, other: "Usage") -> "Usage":
        if not (self.documents and other.documents):
            return self if self.documents else other
        return Usage(
            self.documents + other.documents,
            self.empty + other.empty,
            self.tokens + other.tokens,
            self.unknown + other.unknown,
            tuple(np.add(self.topic_mass, other.topic_mass).tolist()),
        )

    @property
    def unknown_rate(self) -> float | None:
        return self.unknown / self.tokens if self.tokens else None

    def shift_from(self, other: "Usage") -> float | None:
        """The total variation distance between the two spreads over topics."""
        ours, theirs = np.abs(self.topic_mass), np.abs(other.topic_mass)
        if not (ours.sum() and theirs.sum()):
            return None
        return float(np.abs(ours / ours.sum() - theirs / theirs.sum()).sum() / 2)


class Arrivals(msgspec.Struct, frozen=True):
    """New texts and new labels: tonight's, or all since the fit."""

    usage: Usage = Usage()
    labelled: int = 0
    correct: int = 0
    new_classes: tuple[str, ...] = ()

    def __add__(self, other: "Arrivals") -> "Arrivals":
        classes = tuple(sorted({*self.new_classes, *other.new_classes}))
        labelled, correct = self.labelled + other.labelled, self.correct + other.correct
        return Arrivals(self.usage + other.usage, labelled, correct, classes)


def arrivals_since(fit: dict[str, Any]) -> Arrivals:
    return msgspec.convert(fit.get("since", {}), Arrivals)


def drift_report(fit: dict[str, Any], tonight: Arrivals) -> dict[str, Any]:
    """Tonight's figures. `fit` already counts tonight, so many small nights add up to a reason."""
    baseline = msgspec.convert(fit["usage"], Usage)
    expected = fit["validation"] and fit["validation"]["scores"].get("accuracy")
    reasons = _reasons(arrivals_since(fit), baseline, expected) | _reasons(
        tonight, baseline, expected
    )
    if classes := arrivals_since(fit).new_classes:
        reasons["classes"] = f"the classifier does not know the class(es) {_some(classes)}"
    judged = tonight.labelled and fit["classes"]
    return {
        "new_texts": tonight.usage.documents,
        "unknown_rate": tonight.usage.unknown_rate,
        "baseline_unknown_rate": baseline.unknown_rate,
        "topic_shift": tonight.usage.shift_from(baseline),
        "new_labels": tonight.labelled,
        "accuracy": tonight.correct / tonight.labelled if judged else None,
        "expected_accuracy": expected,
        "refit_due": bool(reasons),
        "reasons": list(reasons.values()),
    }


def _reasons(new: Arrivals, baseline: Usage, expected: float | None) -> dict[str, str]:
    reasons = {}
    if new.usage.documents >= FEWEST_DOCUMENTS:
        rate, usual = new.usage.unknown_rate or 0, baseline.unknown_rate or 0
        if rate > usual + UNKNOWN_RISE:
            reasons["words"] = (
                f"{rate:.0%} of new tokens are unknown, against {usual:.0%} at the fit"
            )
        if (shift := new.usage.shift_from(baseline) or 0) > TOPIC_SHIFT:
            reasons["topics"] = f"{shift:.0%} of the topic mass has moved"
    if expected and new.labelled >= FEWEST_DOCUMENTS:
        accuracy = new.correct / new.labelled
        if clearly_below(
            accuracy, expected, ACCURACY_DROP, accuracy * (1 - accuracy) / new.labelled
        ):
            reasons["labels"] = f"accuracy on new labels is {accuracy:.0%}, against {expected:.0%}"
    return reasons


def clearly_below(score: float, standard: float, margin: float, variance: float) -> bool:
    """By more than the margin, and by more than two standard errors."""
    return standard - score > max(margin, 2 * math.sqrt(variance))


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + ", ..." * (len(names) > 5)
