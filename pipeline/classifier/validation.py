"""What held-out scores tell: how to blend the views, and how well the blend does."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from corpusvec.pipeline.classifier.blend import Blend, fit_blend
from corpusvec.pipeline.classifier.examples import membership
from corpusvec.pipeline.classifier.folds import held_out_rows
from corpusvec.pipeline.classifier.metrics import Tally, score_report
from corpusvec.pipeline.classifier.sample import Sample, Survey
from corpusvec.pipeline.classifier.search import Search
from corpusvec.pipeline.settings import Settings

_MISTAKES = 50


def validate(
    searches: Sequence[Search],
    sample: Sample,
    views: Sequence[str],
    classes: Sequence[str],
    survey: Survey,
    settings: Settings,
) -> tuple[Blend, Blend, dict[str, Any]]:
    """The blend of all views, that of the vectors alone, and a JSON-ready report."""
    folds = held_out_rows(sample.labels, sample.split_keys, settings)
    rows = np.concatenate(folds)
    truth = sample.labels.take(rows)
    member, scores = membership(truth, len(classes)), np.array([view.scores for view in searches])

    def assess(view_count: int) -> tuple[Blend, dict[str, Any]]:
        blend = fit_blend(scores[:view_count], member, survey.class_sizes, survey.multi_label)
        predicted = blend.decide(blend.probabilities(scores[:view_count]))
        return blend, score_report(Tally.of(truth, predicted, len(classes)), classes)

    vectors_blend, vectors_report = assess(1)
    blend, report = assess(len(views)) if len(views) > 1 else (vectors_blend, vectors_report)
    probabilities = blend.probabilities(scores)
    best, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
    wrong = np.flatnonzero(~member[np.arange(len(rows)), best])
    worst = wrong[np.argsort(-confidence[wrong], kind="stable")[:_MISTAKES]]
    validation = {
        "scores": report,
        "vectors_alone": {
            name: value for name, value in vectors_report.items() if name != "confusion"
        },
        "rows": len(rows),
        "folds": len(folds),
        "split": settings.split,
        "c": {view: search.c for view, search in zip(views, searches, strict=True)},
        "c_curves": {view: search.curve for view, search in zip(views, searches, strict=True)},
        "view_weights": dict(zip(views, (blend.slopes / blend.slopes.sum()).tolist(), strict=True)),
        "mistakes": [
            [*sample.places[rows[row]].tolist(), int(best[row]), float(confidence[row])]
            for row in worst
        ],
    }
    return blend, vectors_blend, validation
