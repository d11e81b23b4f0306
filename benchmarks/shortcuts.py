"""What each large-corpus shortcut costs in accuracy, when forced on real corpora."""

import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.harness import Table, split_path
from benchmarks.trial import SEEDS
from corpusvec.jobs import info, load_model, run
from corpusvec.jobs.cluster import open_cluster
from corpusvec.jobs.steps import sizing
from corpusvec.pipeline.classifier import views
from corpusvec.pipeline.text import counts

CORPORA, BLOCKS = ("20ng", "agnews", "r8"), 32


def measure(corpora: Path) -> Iterator[Table]:
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        found = list(pool.map(partial(_accuracies, corpora), product(CORPORA, SEEDS)))
    titles = list(found[0])
    scores = np.array([list(each.values()) for each in found])
    means = scores.reshape(len(CORPORA), len(SEEDS), len(titles), 2).mean(axis=1)
    rows: list[list[object]] = [[titles[0], *("{:.2f} ({:.2f})".format(*m) for m in means[:, 0])]]
    for row, title in enumerate(titles[1:], 1):
        changes = means[:, row] - means[:, 0]
        rows.append([title, *("{:+.2f} ({:+.2f})".format(*change) for change in changes)])
    method = (
        "Test accuracy of the default classifier, and in brackets of the vectors alone, then each "
        f"shortcut's change to it: means of {len(SEEDS)} seeds, on one training thread. Counts are "
        f"pruned at each merge of {BLOCKS} blocks: words with no headroom over the vocabulary, and "
        "n-grams so that half of the word n-grams keep a weight. The last two rows are caps that "
        "the user sets. agnews has a third of its training rows."
    )
    yield Table("Shortcuts, forced", method, ["shortcut", *CORPORA], rows)


def _accuracies(corpora: Path, case: tuple[str, int]) -> dict[str, list[float]]:
    train, test = (split_path(corpora, case[0], split) for split in ("train", "test"))
    with open_cluster(workers=1) as cluster, tempfile.TemporaryDirectory() as store:

        def accuracy(**settings: Any) -> list[float]:
            report = run(train, store, test=test, train_threads=1, seed=case[1], **settings)["test"]
            return [100 * report[kind]["accuracy"] for kind in ("scores", "vectors_alone")]

        found, whole = {"none": accuracy()}, info(store)
        words = load_model(store).classifier.words
        assert words
        found["C from a quarter of the rows, then streamed"] = accuracy(
            max_sample_rows=whole["documents"] // 4
        )
        found["float16 vectors"] = accuracy(dtype="float16")
        caps = {
            "`--max-vocabulary` at half the words": accuracy(
                max_vocabulary=whole["vocabulary"] // 2
            ),
            "`--max-train-tokens` at half the tokens": accuracy(
                max_train_tokens=whole["tokens"] // 2
            ),
        }
        # No setting reaches these limits, which only a large corpus meets.
        cluster.client.run(setattr, views, "_MOST_FEATURES", len(words.weights) // 2)
        with (
            patch.object(counts, "HEADROOM", 1),
            patch.object(sizing, "_MOST_ROWS", whole["documents"] // BLOCKS + 1),
        ):
            found["pruned counts"] = accuracy(max_vocabulary=whole["vocabulary"])
        pruned = load_model(store).classifier.words
        assert pruned
        assert len(pruned.weights) <= len(words.weights) // 2
    return found | caps
