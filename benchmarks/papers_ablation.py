"""Each of WSDV's steps, switched the other way from its default."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.harness import Table
from benchmarks.trial import SEEDS, Split, Trial, summary
from corpusvec.pipeline.mixtures.kmeans import unit_rows

_CORPORA = ("20ng", "r8", "snippets")
_MIXTURE_STEPS: dict[str, dict[str, Any]] = {
    "no unit word vectors": {"unit_words": False},
    "no point weights": {"point_weights": "none"},
    "weights as precision": {"point_weights": "precision"},
    "no moderation": {"moderation": 0.0},
    "temperature 1": {"temperature": 1.0},
    "tied covariance": {"covariance": "tied"},
    "one topic": {"topics": 1},
}
_COMPOSER_STEPS: dict[str, dict[str, Any]] = {
    "no idf": {"idf": False},
    "SIF mean in place of log tf": {"pooling": "sif"},
    "component removal": {"remove_component": True},
    "no unit length": {"unit_length": False, "pooling": "sif"},
    "sparsity threshold 0.04": {"sparsity": 0.04},
}


def measure(corpora: Path) -> Iterator[Table]:
    names = ["defaults", *_MIXTURE_STEPS, *_COMPOSER_STEPS]
    rows = [[name] for name in names]
    for corpus in _CORPORA:
        trial = Trial(Split.load(corpora, corpus), c_grid=[1.0])
        default, *changed = zip(*(_scores(trial, seed) for seed in SEEDS), strict=True)
        rows[0].append(summary(list(default)))
        for row, scores in zip(rows[1:], changed, strict=True):
            gains = [score - base for score, base in zip(scores, default, strict=True)]
            row.append(f"{fmean(gains):+.1f} ({min(gains):+.1f} to {max(gains):+.1f})")
    yield Table(
        "WSDV's steps",
        "Test accuracy (%) of the vectors alone at C = 1, then each change from it: the mean and "
        "range of three seeds. A seed's rows share its skip-gram vectors. The row without unit "
        "length uses the SIF mean, since a sum would grow with the document.",
        ["change", *_CORPORA],
        rows,
    )


def _scores(trial: Trial, seed: int) -> list[float]:
    raw = trial.learn(seed=seed, unit_words=False)
    unit = replace(raw.words, embeddings=unit_rows(raw.words.vectors))
    models = [trial.regroup(unit, seed=seed)]
    for changes in _MIXTURE_STEPS.values():
        models.append(raw if "unit_words" in changes else trial.regroup(unit, seed=seed, **changes))
    for changes in _COMPOSER_STEPS.values():
        models.append(trial.recompose(models[0].words, seed=seed, **changes))
    return [trial.accuracy(model) for model in models]
