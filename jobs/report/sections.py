"""What each section of the report shows, as plain values for the template."""

import json
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from corpusvec.jobs.report.charts import line_chart
from corpusvec.jobs.similar import excerpt
from corpusvec.pipeline.projection import project
from corpusvec.pipeline.ragged import Array
from corpusvec.pipeline.topics import Topic
from corpusvec.pipeline.vectors.model import VectorModel
from corpusvec.storage.corpus import label_key
from corpusvec.storage.store.manifest import id_of
from corpusvec.storage.store.reader import Store

MAP_POINTS = 2000
MAP_BLOCKS = 48
COLOURS = 20
MATRIX_CLASSES = 30
PAIRS = 12
VERSIONS = 30


def recorded_test(store: Store) -> dict[str, Any] | None:
    """The scores that `run --test` gave this classifier, if its record is still there."""
    for name in reversed(store.files.names("runs")):
        if "-run-" in name:
            with suppress(ValueError):  # a power cut can leave a record empty
                test = json.loads(store.files.read(f"runs/{name}")).get("test")
                if test and test["classifier"] == store.classifier_id:
                    return dict(test["scores"])
    return None


def confusion(scores: dict[str, Any]) -> dict[str, Any] | None:
    """The matrix of the most confused classes, and the most confused pairs."""
    labels, counts = scores["confusion"]["labels"], np.array(scores["confusion"]["counts"])
    if not counts.sum():
        return None
    totals = counts.sum(axis=1)
    wrong = counts * ~np.eye(len(labels), dtype=bool)
    shown = np.sort((-(wrong + wrong.T).sum(axis=1)).argsort(kind="stable")[:MATRIX_CLASSES])
    worst = np.divmod((-wrong).argsort(axis=None, kind="stable")[:PAIRS], len(labels))
    return {
        "labels": [labels[number] for number in shown],
        "classes": len(labels),
        "rows": [[(counts[a, b], counts[a, b] / max(totals[a], 1)) for b in shown] for a in shown],
        "pairs": [
            (labels[a], labels[b], wrong[a, b], wrong[a, b] / totals[a])
            for a, b in zip(*worst, strict=True)
            if wrong[a, b]
        ],
    }


def document_map(store: Store, model: VectorModel, topics: Sequence[Topic]) -> dict[str, Any]:
    """A sample's places, coloured by class, or by strongest topic where there are no labels."""
    ids, texts, labels, vectors = _sample(store)
    spelling = {label_key(name): name for name in store.manifest.fit.get("classes", ())}
    groups = [spelling.setdefault(label_key(row[0]), row[0]) if row else None for row in labels]
    slots = model.words.topics.slot_count
    by_topic = not any(groups) and slots > 1 and len(ids) > 0
    if by_topic:
        names = {topic.number: ", ".join(topic.reranked[:3]) for topic in topics}
        strongest = np.square(vectors).reshape(len(ids), slots, -1).sum(axis=2).argmax(axis=1)
        groups = [names.get(number) for number in strongest.tolist()]
    legend = Counter(filter(None, groups)).most_common(COLOURS)
    colours = {name: number for number, (name, _) in enumerate(legend)}
    points = [
        (x, y, colours.get(group or "", "none"), f"{id_} · {group or 'no label'}\n{text}")
        for (x, y), id_, group, text in zip(project(vectors), ids, groups, texts, strict=True)
    ]
    rest = len(points) - sum(count for _, count in legend)
    return {"points": points, "legend": legend, "rest": rest, "by_topic": by_topic}


def _sample(store: Store) -> tuple[list[str], list[str], list[list[str]], Array]:
    """Random rows of blocks spread over the store. Zero vectors have no place on a map."""
    rng = np.random.default_rng(0)
    blocks = store.blocks[:: -(-len(store.blocks) // MAP_BLOCKS) or 1]
    share = min(MAP_POINTS / max(sum(map(len, blocks)), 1), 1)
    ids, texts, labels = [], [], []
    vectors = [np.empty((0, store.manifest.width), np.float32)]
    for block in blocks:
        chosen = block.take(np.sort(rng.choice(len(block), round(share * len(block)), False)))
        values = chosen.vectors()
        placed = np.flatnonzero(values.any(axis=1))
        chosen = chosen.take(placed)
        ids += chosen.ids()
        texts += [excerpt(text, 140) for text in chosen.texts()]
        labels += chosen.labels()
        vectors.append(values[placed])
    return ids, texts, labels, np.concatenate(vectors)


def history(store: Store) -> dict[str, Any]:
    rows: list[dict[str, Any]] = [
        {
            "version": manifest.version,
            "created": manifest.created,
            "job": manifest.job,
            "documents": manifest.documents,
            "model": id_of(manifest.model),
            "drift": manifest.summary.get("drift") or {},
        }
        for manifest in store.history()
        if manifest.version <= store.version
    ]

    def series(key: str) -> list[tuple[float, float]]:
        points = ((row["version"], row["drift"].get(key)) for row in rows)
        return [(x, y) for x, y in points if y is not None]

    shifts = {"unknown words": series("unknown_rate"), "topic shift": series("topic_shift")}
    scores = {"on new labels": series("accuracy"), "expected": series("expected_accuracy")}
    return {
        "rows": rows[::-1][:VERSIONS],
        "count": len(rows),
        "shifts": line_chart(shifts),
        "accuracy": line_chart(scores) if scores["on new labels"] else None,
    }
