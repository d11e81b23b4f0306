"""Train the classifier on stored blocks, and try one on labelled rows."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import msgspec
import numpy as np

from corpusvec.jobs.progress import Progress, Stage
from corpusvec.jobs.steps.blocks import TokenCache
from corpusvec.jobs.steps.examples import StoredExamples
from corpusvec.jobs.steps.job import Job
from corpusvec.jobs.stored import class_numbers, load_part, load_tokenizer
from corpusvec.pipeline.bundles import to_bundle
from corpusvec.pipeline.classifier.examples import membership
from corpusvec.pipeline.classifier.fit import fit_classifier
from corpusvec.pipeline.classifier.model import Classifier
from corpusvec.pipeline.errors import DataError
from corpusvec.pipeline.ragged import Array
from corpusvec.pipeline.settings import Settings
from corpusvec.pipeline.vectors.model import VectorModel
from corpusvec.storage.store.blocks import Block
from corpusvec.storage.store.labels import class_names, count_spellings
from corpusvec.storage.store.manifest import Manifest
from corpusvec.storage.store.parts import write_part
from corpusvec.storage.store.work import Work


class Labelled(msgspec.Struct, frozen=True):
    """The classes of some blocks, and the numbers of the blocks that have any."""

    classes: list[str]
    blocks: list[int]


class TrainedClassifier(msgspec.Struct, frozen=True):
    path: str
    facts: dict[str, Any]


def find_classes(job: Job, blocks: Sequence[Block], known: Sequence[str] = ()) -> Labelled:
    counts = job.compute("count labels", (partial(count_spellings, block) for block in blocks))
    total: Counter[str] = Counter()
    for count in counts:
        total.update(count)
    classes = sorted(class_names(total, known).values())
    return Labelled(classes, [number for number, count in enumerate(counts) if count])


def require_two_classes(classes: Sequence[str]) -> None:
    if len(classes) == 1:
        raise DataError(
            f"every labelled document has the one class {classes[0]!r}, and a classifier needs "
            "two; --label-column none gives vectors only"
        )


def train_classifier(
    job: Job,
    manifest: Manifest,
    blocks: Sequence[Block],
    classes: list[str],
    start: str | None = None,
) -> TrainedClassifier:
    """Learn from these blocks of `manifest`; `start` is a classifier of the same vector model."""
    settings, column = msgspec.convert(manifest.settings, Settings), manifest.reading.split_column

    def train() -> TrainedClassifier:
        cache = TokenCache(job.work, load_tokenizer(job.files, manifest.model))
        examples = [
            StoredExamples(block, cache, manifest.model, classes, settings.split, column)
            for block in blocks
        ]
        cluster, first = job.cluster, load_part(Classifier, job.files, start) if start else None
        with ExitStack() as stack:
            show = _Stages(job.progress, stack)
            classifier = fit_classifier(
                examples,
                classes,
                settings,
                memory=cluster.memory,
                threads=cluster.threads,
                start=first,
                progress=show,
            )
        return _save(job, classifier, blocks)

    rows = [(b.ref, b.array, None if b.only is None else b.only.tobytes()) for b in blocks]
    inputs = ["classifier", rows, classes, settings, column, start]
    return job.work.remember(inputs, TrainedClassifier, train)


class _Stages:
    """Turns the classifier's reports into one stage after another."""

    def __init__(self, progress: Progress, stack: ExitStack) -> None:
        self._progress, self._stack = progress, stack
        self._stage: Stage | None = None

    def __call__(self, name: str, done: int, total: int) -> None:
        if self._stage is None or self._stage.name != name:
            self._stack.close()
            self._stage = self._stack.enter_context(self._progress.stage(name, unit="steps"))
        self._stage.update(done, total)


def _save(job: Job, classifier: Classifier, blocks: Sequence[Block]) -> TrainedClassifier:
    """Mistakes are recorded by their ids' keys, which outlast compaction and reveal no id."""
    validation = dict(classifier.validation)
    by_block: dict[int, list[Any]] = {}
    for number, *mistake in validation.pop("mistakes", []):
        by_block.setdefault(number, []).append(mistake)
    mistakes = []
    for number, own in by_block.items():
        keys = blocks[number].hashes()[:, :2]
        for row, predicted, probability in own:
            mistakes.append([list(map(str, keys[row])), classifier.classes[predicted], probability])
    facts = {"classes": list(classifier.classes), "validation": validation, "mistakes": mistakes}
    path = write_part(job.files, "classifiers", *to_bundle(classifier))
    return TrainedClassifier(path, msgspec.json.decode(msgspec.json.encode(facts)))


def judge(job: Job, model: str, classifier: str, blocks: Sequence[Block]) -> Array:
    """For each labelled row, whether the classifier gives exactly its classes."""
    calls = (partial(_judge, job.work, model, classifier, block) for block in blocks)
    return np.concatenate([np.empty(0, bool), *job.compute("score new labels", calls, len)])


def _judge(work: Work, model_path: str, classifier_path: str, block: Block) -> Array:
    model = load_part(VectorModel, work.files, model_path)
    classifier = load_part(Classifier, work.files, classifier_path)
    truth = class_numbers(block, classifier.classes)
    labelled = np.flatnonzero(truth.lengths)
    tokens = TokenCache(work, model.tokenizer).of(block.take(labelled))
    predicted = classifier.decide(classifier.probabilities(tokens, model.compose(tokens)))
    columns = len(classifier.classes) + 1
    agree = membership(predicted, columns) == membership(truth.take(labelled), columns)
    return np.asarray(agree.all(axis=1))
