"""Each method on its tuned defaults, on the corpora of its paper."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Table
from benchmarks.trial import SEEDS, Split, Trial, summary

_VMF = {"method": "vmf-sc", "spherical": True, "topics": 200}
_RUNS = [
    ("`--method wcdv`", {"method": "wcdv"}, {"snippets": 72.7, "twitter": 89.4}),
    ("`--method vmf-sc --spherical`", _VMF, {"20ng 80/20": 81.73, "reuters": 83.84}),
]


def measure(corpora: Path) -> Iterator[Table]:
    rows: list[list[object]] = []
    for name, chosen, claims in _RUNS:
        for corpus, claim in claims.items():
            trial = Trial(Split.load(corpora, corpus), **chosen)
            scores = [trial.accuracy(trial.learn(seed=seed)) for seed in SEEDS]
            rows.append([name, corpus, summary(scores), claim])

    trial = Trial(Split.load(corpora, "20ng"), multi_sense=True)
    wsdv, scdv = [], []
    for seed in SEEDS:
        model = trial.learn(seed=seed)
        wsdv.append(trial.accuracy(model))
        scdv.append(trial.accuracy(trial.regroup(model.words, method="scdv-ms", seed=seed)))
    rows.append(["`--multi-sense`", "20ng", summary(wsdv), "-"])
    rows.append(["`--method scdv-ms`", "20ng", summary(scdv), "-"])
    yield Table(
        "Tuned defaults",
        "Test accuracy (%) of the vectors alone: the mean and range of three seeds. The last two "
        "rows share each seed's sense vectors, which they would train alike.",
        ["settings", "corpus", "ours", "paper"],
        rows,
    )
