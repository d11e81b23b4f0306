"""From the views' scores to calibrated probabilities and decisions, fitted on held-out rows."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from corpusvec.pipeline.classifier.metrics import f1_scores
from corpusvec.pipeline.ragged import Array, Ragged, offsets_of

# Held-out rows resemble the training rows more than tomorrow's will, which flatters n-grams.
# So the fitted view weights go only this far from equal ones.
_TRUST = 0.5
_RIDGE = 0.01  # keeps the slopes finite when every held-out row is right
_NEWTON_STEPS = 30


@dataclass(frozen=True)
class Blend:
    """Logits are `slopes · scores`. Multi-label ones add a share of the best and an offset."""

    slopes: Array  # one a view
    rivalry: float = 0.0
    offset: float = 0.0
    thresholds: Array | None = None  # a probability for each class, where a row may have several

    def probabilities(self, scores: Array) -> Array:
        """(rows, classes) from scores (views, rows, classes)."""
        logits = np.einsum("v,vrc->rc", self.slopes, scores)
        if self.thresholds is None:
            return _softmax(logits)
        return _sigmoid(logits + self.rivalry * logits.max(axis=1, keepdims=True) + self.offset)

    def decide(self, probabilities: Array) -> Ragged:
        """The best class, and with thresholds each other that reaches its own, likeliest first."""
        if self.thresholds is None:
            best = probabilities.argmax(axis=1).astype(np.int32)
            return Ragged(best, np.arange(len(best) + 1))
        chosen = _choose(probabilities, self.thresholds)
        rows, classes = np.nonzero(chosen)
        order = np.lexsort((-probabilities[rows, classes], rows))
        return Ragged(classes[order].astype(np.int32), offsets_of(chosen.sum(axis=1)))


def fit_blend(scores: Array, member: Array, class_sizes: Array, multi_label: bool) -> Blend:
    """`scores` (views, rows, classes) are held out, and `member` (rows, classes) is the truth."""
    shares = np.full(len(scores), 1 / len(scores))
    ones = np.ones_like(scores[:1])
    if len(scores) > 1:
        terms = np.concatenate([scores, ones]) if multi_label else scores
        fitted = _logistic_fit(terms, member, multi_label)[: len(scores)].clip(1e-9)
        shares += _TRUST * (fitted / fitted.sum() - shares)
    mixed = np.einsum("v,vrc->rc", shares.astype(np.float32), scores)[None]
    terms = mixed
    if multi_label:
        terms = np.concatenate([mixed, mixed.max(axis=2, keepdims=True) * ones, ones])
    slope, *others = _logistic_fit(terms, member, multi_label).tolist()
    slope = max(slope, 0.1)  # a handful of rows can suggest reversing the ranking
    slopes = (slope * shares).astype(np.float32)
    if not multi_label:
        return Blend(slopes)
    blend = Blend(slopes, others[0] / slope, others[1], np.full(member.shape[1], 0.5))
    thresholds = _tune_thresholds(blend.probabilities(scores), member, class_sizes)
    return replace(blend, thresholds=thresholds)


def _softmax(logits: Array) -> Array:
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))


def _sigmoid(logits: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-logits.clip(-60, 60))))


def _logistic_fit(terms: Array, member: Array, independent: bool) -> Array:
    """The weights of `terms` with the best likelihood, by Newton's method from zero."""
    weights = np.zeros(len(terms))
    flat = terms.reshape(len(terms), -1)
    for _ in range(_NEWTON_STEPS):
        logits = (weights.astype(np.float32) @ flat).reshape(member.shape)
        chances = _sigmoid(logits) if independent else _softmax(logits)
        if independent:
            hessian = (flat * (chances * (1 - chances)).ravel()) @ flat.T
        else:
            centred = (terms - (terms * chances).sum(axis=2, keepdims=True)).reshape(flat.shape)
            hessian = (centred * chances.ravel()) @ centred.T
        gradient = flat @ (chances - member).ravel() + _RIDGE * weights
        step = np.linalg.solve(hessian + _RIDGE * np.eye(len(terms)), gradient)
        weights -= step / max(np.abs(step).max(), 1)  # a full step overshoots with many classes
        if np.abs(step).max() < 1e-3:
            break
    return weights


def _choose(probabilities: Array, thresholds: Array) -> Array:
    chosen: Array = probabilities >= thresholds
    chosen[np.arange(len(chosen)), probabilities.argmax(axis=1)] = True
    return chosen


def _tune_thresholds(probabilities: Array, member: Array, class_sizes: Array) -> Array:
    """The best micro plus macro F1 among thresholds that fall with a class's rarity.

    Two numbers set them all: a threshold of its own would overfit a class with few rows.
    """
    sizes, actual = class_sizes.clip(1) / class_sizes.max(), member.sum(axis=0)

    def quality(thresholds: Array) -> float:
        chosen = _choose(probabilities, thresholds)
        micro, by_class = f1_scores((chosen & member).sum(axis=0), actual, chosen.sum(axis=0))
        return micro + float(by_class.mean()) / 4

    grid = product((0.5, 0.6, 0.4, 0.33, 0.27, 0.2, 0.15), (0, 0.05, 0.1, 0.2))
    return np.asarray(max((level * sizes**power for level, power in grid), key=quality), np.float32)
