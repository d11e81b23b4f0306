"""How near the streamed solvers come to the optimum, and in how many passes."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.harness import Table, load_split
from corpusvec.jobs.cluster import open_cluster
from corpusvec.pipeline import WSDV
from corpusvec.pipeline.classifier import fit, large
from corpusvec.pipeline.classifier.examples import LoadedExamples
from corpusvec.pipeline.ragged import Ragged
from corpusvec.pipeline.settings import resolve_settings
from corpusvec.pipeline.tasks import task_slots

CORPORA, BLOCKS, SAMPLED = ("agnews", "r8", "20ng"), 16, 0.1
SHARDS = (1, 2, 8)  # of each n-gram view


def measure(corpora: Path) -> Iterator[Table]:
    with open_cluster(workers=2):
        rows = [row for name in CORPORA for row in _rows(name, *load_split(corpora, name, "train"))]
    method = (
        f"Each view at C = 1, forced to stream from a sample of {SAMPLED:.0%} of the rows: "
        f"{BLOCKS} blocks in file order on 2 workers. Excess is its objective over the in-memory "
        "solver's, as a share. The n-gram views run side by side, 8 classes at a time; their "
        "passes are the slower one's rounds in all, and their excess is the larger. Shards are "
        "forced too, as on a cluster of twice as many workers."
    )
    yield Table("The streamed SVM", method, ["corpus", "view", "shards", "passes", "excess"], rows)


def _rows(name: str, texts: list[str], labels: list[str]) -> Iterator[list[object]]:
    classes, numbers = np.unique(labels, return_inverse=True)
    model, blocks = WSDV().fit(texts).model_, []
    for rows in np.array_split(np.arange(len(texts)), BLOCKS):
        tokens = model.tokenizer([texts[row] for row in rows])
        own = Ragged.from_lists(numbers[rows, None].tolist())
        blocks.append(LoadedExamples(own, model.compose(tokens), tokens, model=model))
    signs, passes = np.where(numbers[:, None] == np.arange(len(classes)), 1, -1), {}

    def objectives(**chosen: Any) -> dict[str, float]:
        settings, found = resolve_settings(c_grid=[1], folds=2, **chosen), {}
        context: dict[str, Any] = {"memory": 2**33, "threads": 1}
        context["progress"] = lambda stage, done, _: passes.update({stage: done})
        for view in fit.fit_classifier(blocks, classes.tolist(), settings, **context).views:
            scores = np.vstack(
                [view.scores(b.tokens() if view.table else b.matrix) for b in blocks]
            )
            losses = np.square((1 - signs * scores).clip(0)).sum()
            found[view.view] = losses + np.square(view.coefficients()).sum(dtype=float) / 2
        return found

    best = objectives()
    for shards in SHARDS:
        with (
            patch.object(fit, "task_slots", return_value=task_slots() * shards),
            patch.object(large, "_TERMS_A_SHARD", 1),
        ):
            found = objectives(max_sample_rows=int(SAMPLED * len(texts)))
        excess = {view: value / best[view] - 1 for view, value in found.items()}
        vectors = excess.pop("vectors")
        if shards == 1:
            yield [name, "vectors", 2, passes["train on vectors"], f"{vectors:+.1e}"]
        yield [name, "n-grams", shards, passes["train on n-grams"], f"{max(excess.values()):+.1e}"]
