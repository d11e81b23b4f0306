"""Table 8 of the first paper: the senses of three words, learnt from Wikipedia."""

import lzma
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.harness import Table
from benchmarks.trial import Split, Trial
from corpusvec.pipeline.topics import nearest_words

_PAPER = {
    "rock": "albums jazz song / crust sand rolling",
    "bank": "corner islet chester / banking monetary investment",
    "apple": "macintosh microsoft ibm / mint brandy apples",
}
_WCDV = {"method": "wcdv", "preset": "paper", "topics": 2, "window": 10, "epochs": 3}
_MODELS: dict[str, dict[str, Any]] = {
    "WCDV": _WCDV,
    "unweighted": _WCDV | {"point_weights": "none"},
    "`--multi-sense`": {"multi_sense": True, "epochs": 2},
}


def measure(corpora: Path) -> Iterator[Table]:
    with lzma.open(corpora / "enwiki" / "articles.txt.xz", "rt", encoding="utf-8") as articles:
        split = Split(list(articles), [], [], [])
    trial = Trial(split, min_count=20, letters_only=True, stop_words=["english"])
    rows = [[word, "paper", claim] for word, claim in _PAPER.items()]
    for name, chosen in _MODELS.items():
        model = trial.learn(**chosen)
        for word in _PAPER:
            senses = nearest_words(model, word, top=5).values()
            lists = (" ".join(other.split(":")[0] for other, _ in sense) for sense in senses)
            rows.append([word, name, " / ".join(lists)])
    yield Table(
        "Table 8: senses",
        "Each sense's nearest words, with senses parted by a slash. We train on 17M tokens of "
        "English Wikipedia in place of text8, with minimum count 20, and WCDV (two components, "
        "window 10) for 3 epochs in place of 10. `--multi-sense` is WSDV's, for 2 epochs.",
        ["word", "model", "nearest words"],
        sorted(rows, key=lambda row: list(_PAPER).index(row[0])),
    )
