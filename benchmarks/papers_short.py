"""Table 7 and Figure 5 of the first paper: WCDV on short texts."""

from collections.abc import Iterator
from pathlib import Path

from sklearn.metrics import f1_score

from benchmarks.harness import Table
from benchmarks.trial import Split, Trial

# The minimum count, then the paper's WCDV and its best baseline, TRNMF: accuracy, and F1 at K = 10.
_PAPER = {"snippets": (10, (72.7, 56.9), (60.7, 55.1)), "twitter": (5, (89.4, 79.9), (90.1, 80.4))}


def measure(corpora: Path) -> Iterator[Table]:
    accuracies, f1s = [], []
    for corpus, (min_count, their_accuracy, their_f1) in _PAPER.items():
        split = Split.load(corpora, corpus)
        trial = Trial(split, method="wcdv", preset="paper", min_count=min_count)
        ours = [trial.accuracy(trial.learn(point_weights=kind)) for kind in ("precision", "none")]
        accuracies.append([corpus, *(f"{score:.1f}" for score in ours), *their_accuracy])
        predicted = trial.predict(trial.learn(topics=10))
        f1 = 100 * f1_score(split.test_labels, predicted, average="macro")
        f1s.append([corpus, f"{f1:.1f}", *their_f1])
    yield Table(
        "Table 7: short texts",
        "Test accuracy (%) with `--method wcdv --preset paper`, one seed; minimum count 10 on "
        "snippets. Unweighted is word2gm's objective, `--point-weights none`.",
        ["corpus", "ours", "ours, unweighted", "paper", "paper's best baseline"],
        accuracies,
    )
    yield Table(
        "Figure 5: F1 with ten components",
        "The same with `--topics 10`. Ours is macro F1 (%); the paper does not name its average.",
        ["corpus", "ours", "paper", "paper's best baseline"],
        f1s,
    )
