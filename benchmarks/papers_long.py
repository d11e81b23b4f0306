"""Tables 2 to 6 of the first paper: WSDV and its relatives on long texts."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import fmean
from time import process_time

import numpy as np
from sklearn.metrics import f1_score

from benchmarks.harness import Table
from benchmarks.trial import Split, Trial, accuracy
from corpusvec.pipeline.bundles import to_bundle
from corpusvec.pipeline.topics import Cooccurrences, top_words
from corpusvec.pipeline.vectors.model import VectorModel

# Table 2: WSDV, and the best model it is compared with.
_ACCURACY = {"agnews": (97.83, "94.04 (BERT)"), "20ng": (86.05, "85.78 (BERT)")}
_ACCURACY["r8"] = (98.67, "97.62 (BERT)")
# Table 3, in percent and in the classes' alphabetical order.
_F1 = {
    "WSDV": "81.9 75.0 75.4 71.3 81.2 80.9 84.5 89.9 94.0 94.7 "
    "97.8 92.8 75.1 88.6 92.3 86.9 81.6 94.3 69.5 64.7",
    "SCDV": "79.0 73.8 73.9 72.4 83.2 81.2 83.5 90.7 93.1 93.1 "
    "96.8 92.8 73.8 88.6 91.1 87.6 81.9 94.7 67.2 61.7",
    "SCDV-MS": "82.2 75.3 72.8 68.5 78.4 78.8 76.7 86.7 92.8 93.7 "
    "97.0 91.2 74.2 86.2 87.8 85.8 81.3 95.2 71.4 63.1",
}
# Tables 4 and 5: vocabulary, clustering seconds, and the zeros in word-topic and document vectors.
_COSTS = {
    "WSDV": (16_676, 22.36, 94.85, 63.54),
    "SCDV": (16_676, 19.52, 0.01, 66.19),
    "WSDV, multi-sense": (25_465, 104.6, 95.04, 65.50),
    "SCDV-MS": (25_465, 40.19, 95.04, 27.16),
}
_THEMES = ("hockey", "windows", "car")
_SHORT_GRID = {"c_grid": (0.1, 0.5, 1.5, 6.9), "folds": 3}


def measure(corpora: Path) -> Iterator[Table]:
    paper = partial(Trial, preset="paper", **_SHORT_GRID)
    news = paper(Split.load(corpora, "20ng"))
    models, seconds = _four_models(news)
    predictions = {name: news.predict(models[name]) for name in _F1}

    rows = []
    for corpus, claims in _ACCURACY.items():
        trial = news if corpus == "20ng" else paper(Split.load(corpora, corpus))
        predicted = predictions["WSDV"] if trial is news else trial.predict(trial.learn())
        rows.append([corpus, f"{accuracy(predicted, trial.split):.1f}", *claims])
    yield Table(
        "Table 2: long texts",
        "Test accuracy (%) of WSDV with `--preset paper`, one seed, but with C from "
        "{0.1, 0.5, 1.5, 6.9} by 3-fold cross-validation. Our agnews has a third of the "
        "training rows.",
        ["corpus", "ours", "paper", "paper's best baseline"],
        rows,
    )

    columns = [[*sorted(set(news.split.test_labels)), "mean"]]
    for name, claimed in _F1.items():
        ours = 100 * f1_score(news.split.test_labels, predictions[name], average=None)
        pairs = [*zip(ours, map(float, claimed.split()), strict=True)]
        pairs.append(tuple(map(fmean, zip(*pairs, strict=True))))
        columns.append([f"{first:.1f} / {second:.1f}" for first, second in pairs])
    method = "F1 (%) on 20ng, ours / paper, with the settings of Table 2."
    yield Table("Table 3: F1 by class", method, ["class", *_F1], list(zip(*columns, strict=True)))
    yield _costs(news, models, seconds)
    yield _topics(news, models)


def _four_models(news: Trial) -> tuple[dict[str, VectorModel], dict[str, float]]:
    models, seconds = {}, {}
    for multi_sense, methods in (
        (False, {"WSDV": "wsdv", "SCDV": "scdv"}),
        (True, {"WSDV, multi-sense": "wsdv", "SCDV-MS": "scdv-ms"}),
    ):
        words = news.learn(multi_sense=multi_sense, method="scdv", mixture_iterations=1).words
        for name, method in methods.items():
            start = process_time()
            models[name] = news.regroup(words, method=method)
            seconds[name] = process_time() - start
    return models, seconds


def _costs(news: Trial, models: dict[str, VectorModel], seconds: dict[str, float]) -> Table:
    rows = []
    for name, (vocabulary, clustering, word_zeros, document_zeros) in _COSTS.items():
        topics = models[name].words.topics
        filled = len(topics.weights) / len(topics.slots) / topics.slot_count
        zeros = np.mean(models[name].compose(news.test) == 0)
        size = sum(array.nbytes for array in to_bundle(topics)[1].values())
        rows.append(
            [
                name,
                f"{len(topics.slots):,} / {vocabulary:,}",
                f"{seconds[name]:.0f} / {clustering:.0f}",
                f"{size / 1e6:.0f}",
                f"{100 * (1 - filled):.1f} / {word_zeros:.1f}",
                f"{100 * zeros:.1f} / {document_zeros:.1f}",
            ]
        )
    return Table(
        "Tables 4 and 5: cost and sparsity",
        "On 20ng, 4,000 dimensions, ours / paper. Our seconds are processor time on one thread, "
        "for the mixture and the composer's statistics; theirs are from another machine. We keep "
        "no mixture to size or predict with, only the word-topic table.",
        [
            "model",
            "words",
            "clustering, s",
            "table, MB",
            "word-topic zeros, %",
            "document zeros, %",
        ],
        rows,
    )


def _topics(news: Trial, models: dict[str, VectorModel]) -> Table:
    ids = {word: number for number, word in enumerate(news.vocabulary.words.strings())}
    rows = []
    for theme in _THEMES:
        for name, order in (("SCDV", "words"), ("WSDV", "words"), ("WSDV", "reranked")):
            home = models[name].words.homes[ids[theme]]
            (topic,) = (topic for topic in top_words(models[name]) if topic.number == home)
            words = getattr(topic, order)
            lists = [np.array([ids[word] for word in words])]
            (pmi,) = Cooccurrences.of(news.train, news.vocabulary, lists).coherences()
            label = name + ", re-ranked" * (order == "reranked")
            rows.append([theme, label, " ".join(words), f"{pmi:.2f}"])
    return Table(
        "Table 6: topics",
        "The 20ng topic that holds each word. Coherence is the mean PMI of its ten top words in "
        "the training documents. The paper's scores, about -380 and after re-ranking -210, are "
        "on a scale that it does not define.",
        ["topic of", "model", "top words", "coherence"],
        rows,
    )
